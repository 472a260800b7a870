//! A set of chains with the recipe they follow.

use hmm_core::{Engine, Parameters};
use hmm_mcmc::chart::{self, Chart};
use hmm_mcmc::{Chains, Stop, Stopped, Workspace};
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
    /// Whether its first warm-up is over.
    pub is_warm: bool,
}

impl Run {
    /// The iterations of each chain since warm-up.
    pub fn iterations(&self) -> usize {
        self.chains.draws() * self.chains.thinning()
    }

    /// Whether it has draws that are not warm-up.
    pub fn is_sampling(&self) -> bool {
        self.is_warm && self.chains.draws() > 0
    }

    /// The work that those took.
    pub fn work(&self) -> f64 {
        self.iterations() as f64 * self.chains.iteration_work().unwrap_or(0.0)
    }

    /// Goal: each chain has made `iterations` since warm-up.
    pub fn extend(
        &mut self,
        iterations: usize,
        engine: &Engine,
        stop: Stop<'_>,
    ) -> Result<bool, Stopped> {
        let (thinning, chains) = (self.chains.thinning(), &mut self.chains);
        let wanted = iterations.div_ceil(thinning).saturating_sub(chains.draws());
        if wanted > 0 && chains.draws() >= self.capacity {
            chains.thin();
        } else if wanted > 0 {
            let slice = chains
                .iteration_work()
                .map_or(5.0, |work| SLICE_WORK / (work + 1e3) / thinning as f64);
            let draws = wanted.min(self.capacity - chains.draws()).min((slice as usize).max(2));
            chains.extend(draws, engine, || self.recipe.sweep(), stop)?;
        }
        Ok(wanted == 0)
    }
}

/// The region that certainly holds the most mass among `states`, with a lower bound on that mass.
pub(super) fn heaviest(
    survey: &Survey,
    states: impl Iterator<Item = usize>,
) -> Option<(&Region, f64)> {
    let bound =
        |region: &Region| region.mass.map_or(f64::NEG_INFINITY, |mass| mass.value - 2.0 * mass.se);
    states
        .flat_map(|states| survey.regions_at(states))
        .map(|region| (region, bound(region)))
        .reduce(|best, next| if next.1 > best.1 { next } else { best })
}

/// Whether a chain is in a mode that has negligible mass beside `best`.
pub(super) fn is_stranded(
    position: &Parameters,
    (best, mass): (&Region, f64),
    survey: &Survey,
    engine: &Engine,
) -> bool {
    let regions: Vec<&Region> = survey.regions_at(position.states()).collect();
    let charts: Vec<Chart> = regions.iter().map(|region| region.pilot.chart.clone()).collect();
    let Some(owner) = chart::owner(&charts, engine.model(), position) else {
        return survey.is_ruled_out(position.states(), best.states(), engine);
    };
    let is_light =
        regions[owner].mass.is_some_and(|own| own.value + 2.0 * own.se < mass - NEGLIGIBLE);
    // Far below every draw of the region that owns it, it is in some other mode, which has no chart.
    let (mean, sd) = regions[owner].pilot.level;
    is_light || Workspace::new(engine).log_likelihood(position) < mean - 6.0 * sd - 4.0
}
