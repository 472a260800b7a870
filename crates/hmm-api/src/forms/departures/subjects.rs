//! Sequences that differ in level. The terms refuse this for a single one.

use crate::forms::departure::Definition;
use crate::terms::A_MEAN;

pub const SUBJECTS: Definition = Definition {
    name: "subjects",
    about: "A level of its own for each sequence",
    finding: "sequences differ in level",
    needs: A_MEAN.words,
    excludes: None,
    is_given: |draft| !draft.base.options.subjects.is_empty(),
    takes: |draft, channel| A_MEAN.is_met_by(draft.specimen(channel)),
    apply: |draft, channels| {
        if draft.options.subjects.is_empty() {
            draft.options.subjects = channels.iter().map(|&channel| draft.name(channel)).collect();
        }
    },
};
