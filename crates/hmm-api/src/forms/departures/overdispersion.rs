//! Counts that vary more than a Poisson's do.

use hmm_data::FamilyKind;

use crate::forms::departure::Definition;

pub const OVERDISPERSION: Definition = Definition {
    name: "overdispersion",
    about: "Negative binomial counts",
    finding: "counts are overdispersed",
    needs: "a channel of counts with no family or prior named",
    excludes: None,
    is_given: |_| false,
    takes: |draft, channel| draft.can_become(channel, FamilyKind::NEGATIVE_BINOMIAL),
    apply: |draft, channels| {
        for &channel in channels {
            draft.set_family(channel, FamilyKind::NEGATIVE_BINOMIAL);
        }
    },
};
