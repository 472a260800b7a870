//! Positive values that lean to the right.

use hmm_data::FamilyKind;

use crate::forms::departure::Definition;

pub const SKEW: Definition = Definition {
    name: "skew",
    about: "Gamma values, with a mass at any exact zeros",
    finding: "values are positive and skewed",
    needs: "a real channel with no negative value, with no family or prior named",
    excludes: None,
    is_given: |_| false,
    takes: |draft, channel| {
        draft.extent(channel).least >= 0.0 && draft.can_become(channel, FamilyKind::GAMMA)
    },
    apply: |draft, channels| {
        for &channel in channels {
            draft.set_family(channel, FamilyKind::GAMMA);
        }
    },
};
