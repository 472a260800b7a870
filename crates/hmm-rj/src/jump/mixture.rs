//! The default sampler's choice among jumps.

use hmm_core::{Generator, Parameters, random};
use hmm_mcmc::Workspace;
use hmm_mcmc::chart::Chart;

use super::{BirthDeath, Detour, Guided, Proposal, SplitMerge};

/// Picks a split, a detour or a birth at random, in shares that suit the amount of data.
#[derive(Debug)]
pub struct Mixture<'a> {
    shares: [f64; 5],
    last: usize,
    split: SplitMerge,
    detour: Detour,
    guided_split: Guided<'a, SplitMerge>,
    guided_detour: Guided<'a, Detour>,
}

impl<'a> Mixture<'a> {
    /// The jumps for data with so many observations. Some of those up from one of `charts` are guided.
    pub fn new(charts: &'a [Chart], observations: f64) -> Self {
        // A state from the prior has no chance against much data, and little data need no shift.
        let births = 0.1 * (2e3 / observations).clamp(0.02, 1.0);
        let guided = (observations / 2e5 - 0.1).clamp(0.0, 1.0);
        let (split, detour) =
            (SplitMerge::for_observations(observations), Detour::for_observations(observations));
        Self {
            shares: [1.0, 0.2, births, 0.3 * guided, 0.15 * guided],
            last: 0,
            guided_split: Guided::new(split.clone(), charts),
            guided_detour: Guided::new(detour.clone(), charts),
            split,
            detour,
        }
    }
}

impl Proposal for Mixture<'_> {
    fn propose(
        &mut self,
        upward: bool,
        from: &Parameters,
        rng: &mut Generator,
        workspace: &mut Workspace,
    ) -> Option<f64> {
        let jumps: [&mut dyn Proposal; 5] = [
            &mut self.split,
            &mut self.detour,
            &mut BirthDeath,
            &mut self.guided_split,
            &mut self.guided_detour,
        ];
        self.last = random::choose(&self.shares, rng);
        jumps[self.last].propose(upward, from, rng, workspace)
    }

    fn name(&self) -> &'static str {
        ["split", "detour", "birth", "guided split", "guided detour"][self.last]
    }
}
