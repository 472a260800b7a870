//! A set of chains with the recipe they follow.

use hmm_core::{Engine, MAX_STATES, Parameters};
use hmm_mcmc::chart::{self, Chart};
use hmm_mcmc::{Chains, Draws, Stop, Stopped, Trace, Workspace};
use serde::{Deserialize, Serialize};

use crate::survey::{NEGLIGIBLE, Region, Survey};
use crate::sweep::Recipe;

/// The work of all chains between two chances to save.
const SLICE_WORK: f64 = 5e8;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Run {
    pub chains: Chains,
    pub recipe: Recipe,
    /// Draws are thinned so that a chain never holds more than this many.
    pub capacity: usize,
    /// How often it has been reviewed since it started.
    pub reviews: usize,
    /// Whether its warm-up is over.
    pub is_warm: bool,
    /// Whether its draws have passed a review, which need then not be repeated.
    pub has_passed: bool,
    /// The draws before its last new start, to show if it is stopped before it has others.
    pub former: Vec<Trace>,
    /// Its relabelled draws as they passed, which are dear to compute again.
    #[serde(skip)]
    pub judged: Option<Draws>,
}

impl Run {
    /// The iterations of each chain since warm-up.
    pub fn iterations(&self) -> usize {
        self.chains.draws() * self.chains.thinning()
    }

    /// The best draws that it has to show, if any.
    pub fn traces(&self) -> &[Trace] {
        let is_ahead = self.is_warm && self.chains.draws() > 0;
        if is_ahead { self.chains.traces() } else { &self.former }
    }

    /// Makes all draws so far warm-up, and what follows warm-up too until it is [warm](Self::warm).
    pub fn cool(&mut self) {
        self.former = self.traces().to_vec();
        (self.is_warm, self.has_passed, self.judged) = (false, false, None);
        self.chains.discard();
    }

    /// Ends warm-up.
    pub fn warm(&mut self) {
        self.is_warm = true;
        self.chains.discard();
    }

    /// How often each chain's K differs from its last draw's.
    pub fn changes(&self) -> impl Iterator<Item = f64> {
        let changes = |trace: &Trace| {
            trace.states.windows(2).filter(|pair| pair[0] != pair[1]).count() as f64
        };
        self.chains.traces().iter().map(changes)
    }

    /// Whether the chains all change K, and often enough to need no help.
    pub fn is_lively(&self) -> bool {
        let draws = (self.chains.draws() * self.chains.traces().len()) as f64;
        self.changes().all(|changes| changes > 0.0)
            && self.changes().sum::<f64>() > 0.08 * draws * (self.chains.thinning() as f64).sqrt()
    }

    /// Whether it has made far more steps than so many iterations should take. Chains that find real
    /// mass where they are boosted crawl, and need a new boost.
    pub fn has_overrun(&self, iterations: usize) -> bool {
        let (boost, traces) = (self.chains.boost(), self.chains.traces());
        let steps = |trace: &Trace| {
            (1..=MAX_STATES).map(|k| trace.tally(k).iterations * boost.at(k)).sum::<f64>()
        };
        traces.iter().map(steps).sum::<f64>() / traces.len() as f64
            > 6.0 * iterations as f64 + 2.0 * boost.at(MAX_STATES)
    }

    /// The work since warm-up.
    pub fn work(&self) -> f64 {
        self.iterations() as f64 * self.chains.iteration_work().unwrap_or(0.0)
    }

    /// Goal: each chain has made `iterations` since warm-up, or they have overrun.
    pub fn extend(
        &mut self,
        iterations: usize,
        engine: &Engine,
        stop: Stop<'_>,
    ) -> Result<bool, Stopped> {
        let has_overrun = self.has_overrun(iterations);
        let (thinning, chains) = (self.chains.thinning(), &mut self.chains);
        let wanted = if has_overrun {
            0
        } else {
            iterations.div_ceil(thinning).saturating_sub(chains.draws())
        };
        if wanted > 0 && chains.draws() >= self.capacity {
            chains.thin();
        } else if wanted > 0 {
            let slice = chains
                .iteration_work()
                .map_or(5.0, |work| SLICE_WORK / (work + 1e3) / thinning as f64);
            let draws = wanted.min(self.capacity - chains.draws()).min((slice as usize).max(2));
            chains.extend(draws, engine, || self.recipe.sweep(), stop)?;
        }
        if wanted == 0 && self.is_warm {
            self.former.clear();
        }
        Ok(wanted == 0)
    }
}

/// Whether a chain is in a mode that has negligible mass beside the heaviest at its own K.
pub(super) fn is_in_light_mode(position: &Parameters, survey: &Survey, engine: &Engine) -> bool {
    let regions: Vec<&Region> = survey.regions_at(position.states()).collect();
    let charts: Vec<Chart> = regions.iter().map(|region| region.pilot.chart.clone()).collect();
    let Some(owner) = chart::owner(&charts, engine.model(), position) else { return false };
    let masses =
        regions[owner].mass.zip(survey.heaviest(position.states()).and_then(|best| best.mass));
    let is_light = masses.is_some_and(|(own, best)| {
        own.value + 2.0 * own.se.hypot(best.se) < best.value - NEGLIGIBLE
    });
    // Far below every draw of the region that owns it, it is in some other mode, which has no chart.
    let (mean, sd) = regions[owner].pilot.level;
    is_light || Workspace::new(engine).log_likelihood(position) < mean - 8.0 * sd - 6.0
}
