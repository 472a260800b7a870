//! More zeros among counts than their family gives.

use hmm_core::family::Blend;

use crate::forms::departure::Definition;
use crate::forms::draft::Draft;

pub const ZEROS: Definition = Definition {
    name: "zeros",
    about: "Each state's own extra chance of a 0 among counts",
    finding: "counts have extra zeros",
    needs: "a channel of counts that has zeros and no trials",
    excludes: None,
    is_given: |draft| {
        draft.channels().any(|channel| draft.has_zero_mass(channel))
            && !draft.channels().any(|channel| takes(draft, channel))
    },
    takes,
    apply: |draft, channels| {
        for &channel in channels {
            draft.add_zeros(channel);
        }
    },
};

/// Positive values that have zeros have their mass at 0 in every form.
fn takes(draft: &Draft, channel: usize) -> bool {
    Blend::takes_zeros(draft.specimen(channel))
        && draft.extent(channel).has_zeros
        && !draft.has_zero_mass(channel)
}
