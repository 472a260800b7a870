//! Values that follow the last one, whatever state it came from.

use crate::ForChannel;
use crate::forms::departure::Definition;
use crate::terms::A_MEAN;

pub const LAG: Definition = Definition {
    name: "lag",
    about: "Each state's own regression on the last value",
    finding: "each value depends on the last",
    needs: A_MEAN.words,
    excludes: None,
    is_given: |draft| draft.base.options.have_memory(),
    takes: |draft, channel| A_MEAN.is_met_by(draft.specimen(channel)),
    apply: |draft, _| draft.options.lags.insert(0, ForChannel { channel: None, value: 1 }),
};
