//! Channels that move together within a state.

use hmm_data::FamilyKind;

use crate::forms::departure::Definition;
use crate::forms::draft::Draft;

pub const CORRELATION: Definition = Definition {
    name: "correlation",
    about: "Each state's own correlations among the Gaussian channels",
    finding: "channels are correlated",
    needs: "two or more gaussian channels",
    excludes: None,
    is_given: |_| false,
    takes: |draft, channel| {
        is_gaussian(draft, channel)
            && draft.channels().any(|other| other != channel && is_gaussian(draft, other))
    },
    apply: |draft, channels| draft.correlated = channels.to_vec(),
};

fn is_gaussian(draft: &Draft, channel: usize) -> bool {
    draft.family(channel) == FamilyKind::GAUSSIAN && !draft.is_claimed(channel)
}
