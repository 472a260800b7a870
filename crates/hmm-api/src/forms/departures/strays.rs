//! A few values that have nothing to do with the state.

use hmm_core::family::Blend;

use crate::forms::departure::Definition;
use crate::priors::Strays;

/// The Beta prior of their share. Its mean is 3%, so that strays cannot stand in for a wide state.
const SHAPES: [f64; 2] = [1.0, 30.0];

pub const STRAYS: Definition = Definition {
    name: "strays",
    about: "A share of stray values, the same in all states",
    finding: "some values are strays",
    needs: "a gaussian or student channel",
    excludes: None,
    is_given: |_| false,
    takes: |draft, channel| {
        !draft.is_claimed(channel) && Blend::takes_strays(draft.specimen(channel))
    },
    apply: |draft, channels| {
        for &channel in channels {
            let range = Strays::range_for(&draft.base.data.panel, channel);
            draft.add_strays(channel, Strays { shapes: SHAPES, range });
            draft.share(channel, "stray");
        }
    },
};
