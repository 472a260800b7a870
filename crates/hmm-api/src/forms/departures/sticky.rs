//! States that last far longer than a flat prior on the transitions expects.

use hmm_core::ChainPrior;

use crate::forms::departure::Definition;
use crate::forms::draft::Draft;

/// The prior expects about this many changes of state in the longest sequence. With fewer, a state that
/// never occurs would cost next to nothing.
const CHANGES: usize = 10;
/// Shorter stays are no surprise to the flat prior.
const SHORTEST_STAY: usize = 10;

pub const STICKY: Definition = Definition {
    name: "sticky",
    about: "A prior under which a stay lasts about a tenth of the longest sequence",
    finding: "states last very long",
    needs: "a sequence of 100 steps or more",
    excludes: None,
    is_given: |draft| draft.base.chain.sticky() > 0.0,
    takes: |draft, _| draft.base.chain.sticky() == 0.0 && stay(draft) >= SHORTEST_STAY,
    apply: |draft, _| {
        let chain = ChainPrior::new(draft.chain.alpha(), stay(draft) as f64, draft.chain.initial());
        draft.chain = chain.expect("a stay is a valid weight");
        draft.least_stay = stay(draft) as f64 / 2.0;
    },
};

fn stay(draft: &Draft) -> usize {
    draft.base.data.panel.spans().map(|(span, _)| span.len()).max().unwrap_or(0) / CHANGES
}
