//! Heavy tails, of one weight in all states.

use hmm_data::FamilyKind;

use crate::forms::departure::Definition;

pub const TAILS: Definition = Definition {
    name: "tails",
    about: "Student t values, with degrees of freedom that the states share",
    finding: "values have heavy tails",
    needs: "a real channel with no family or prior named",
    excludes: None,
    is_given: |_| false,
    takes: |draft, channel| draft.can_become(channel, FamilyKind::STUDENT),
    apply: |draft, channels| {
        for &channel in channels {
            draft.set_family(channel, FamilyKind::STUDENT);
            draft.share(channel, "df");
        }
    },
};
