//! Positive values whose logarithms are Gaussian.

use hmm_data::FamilyKind;

use crate::forms::departure::Definition;

pub const LOGNORMAL: Definition = Definition {
    name: "lognormal",
    about: "Log-normal values, with a mass at any exact zeros",
    finding: "values are log-normal",
    needs: "a real channel with no negative value, with no family or prior named",
    excludes: Some("skew"),
    is_given: |_| false,
    takes: |draft, channel| {
        draft.extent(channel).least >= 0.0 && draft.can_become(channel, FamilyKind::LOGNORMAL)
    },
    apply: |draft, channels| {
        for &channel in channels {
            draft.set_family(channel, FamilyKind::LOGNORMAL);
        }
    },
};
