//! Noise that lingers about the state's mean.

use crate::ForChannel;
use crate::forms::departure::Definition;
use crate::terms::REAL_VALUES;

pub const AR: Definition = Definition {
    name: "ar",
    about: "Each state's own autoregressive noise of order 1 about its mean",
    finding: "the noise is autocorrelated",
    needs: REAL_VALUES.words,
    excludes: Some("lag"),
    is_given: |draft| draft.base.options.have_memory(),
    takes: |draft, channel| REAL_VALUES.is_met_by(draft.specimen(channel)),
    apply: |draft, _| draft.options.ar.insert(0, ForChannel { channel: None, value: 1 }),
};
