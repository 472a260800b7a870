//! A set of chains with the recipe they follow.

use hmm_core::{Engine, Model};
use hmm_mcmc::{Chains, Draws, Stop, Stopped, Trace};
use serde::{Deserialize, Serialize};

use super::task::Target;
use crate::Settings;
use crate::survey::OVERHEAD;
use crate::sweep::Recipe;

/// The work of all chains between two chances to save, and their draws before that work is known.
const SLICE_WORK: f64 = 5e8;
const FIRST_SLICE: f64 = 5.0;
/// Chains at one K keep this many numbers in all, within these limits on each chain's draws.
const STORED_VALUES: f64 = 4e6;
const DRAWS_AT_ONE_K: (f64, f64) = (1000.0, 10_000.0);
/// The limits on the draws of a chain over K.
const DRAWS_OVER_K: (f64, f64) = (4000.0, 2e6);
/// Chains whose K changes at this share of their iterations need no help.
const LIVELY: f64 = 0.08;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Run {
    pub chains: Chains,
    /// `None` until chains that were saved without their tuning move again.
    pub recipe: Option<Recipe>,
    /// Draws are thinned so that a chain never holds more than this many.
    pub capacity: usize,
    /// How often it has been reviewed since it started.
    pub reviews: usize,
    /// Whether its warm-up is over.
    pub is_warm: bool,
    /// Whether its draws have passed a review, which need then not be repeated.
    pub has_passed: bool,
    /// Whether its draws are stored as they were relabelled.
    pub is_numbered: bool,
    /// The draws before its last new start, to show if it is stopped before it has others.
    pub former: Vec<Trace>,
    /// Its relabelled draws as they passed, which are dear to compute again.
    #[serde(skip)]
    pub judged: Option<Draws>,
}

impl Run {
    pub fn new(chains: Chains, target: Target, model: &Model, settings: &Settings) -> Self {
        let count = settings.chains as f64;
        let (chains, capacity, (fewest, most)) = match target {
            Target::At(states) => {
                let values = count * (1 + model.dimension(states)) as f64;
                (chains, STORED_VALUES / values, DRAWS_AT_ONE_K)
            }
            // Even independent draws need this many for the precision.
            _ => (chains.sparse(), settings.precision.powi(-2) / count, DRAWS_OVER_K),
        };
        let needed = settings.length.map_or(0, |length| length.draws).max(chains.draws());
        Self {
            chains,
            recipe: None,
            capacity: (capacity.clamp(fewest, most) as usize).max(needed).next_multiple_of(2),
            reviews: 0,
            is_warm: false,
            has_passed: false,
            is_numbered: false,
            former: Vec::new(),
            judged: None,
        }
    }

    /// The iterations of each chain since warm-up.
    pub fn iterations(&self) -> usize {
        self.chains.draws() * self.chains.thinning()
    }

    /// Whether it has draws from after its warm-up.
    pub fn is_sampling(&self) -> bool {
        self.is_warm && self.chains.draws() > 0
    }

    /// The best draws that it has to show, if any.
    pub fn traces(&self) -> &[Trace] {
        if self.is_sampling() { self.chains.traces() } else { &self.former }
    }

    /// Those draws relabelled, if its chains are held at one K.
    pub fn draws(&self, model: &Model) -> Option<Draws> {
        match &self.judged {
            Some(draws) => Some(draws.clone()),
            None if self.is_numbered => Draws::numbered(model, self.traces().to_vec()),
            None => Draws::new(model, self.traces().to_vec()),
        }
    }

    /// Makes all draws so far warm-up, and what follows warm-up too until it is [warm](Self::warm).
    pub fn cool(&mut self) {
        self.former = self.traces().to_vec();
        (self.is_warm, self.has_passed, self.is_numbered, self.judged) =
            (false, false, false, None);
        self.chains.discard();
    }

    /// Ends warm-up.
    pub fn warm(&mut self) {
        self.is_warm = true;
        self.chains.discard();
    }

    /// How often K differs from the last draw's, in all chains.
    pub fn changes(&self) -> f64 {
        self.chains.traces().iter().map(changes).sum()
    }

    /// Whether the chains all change K, and often enough to need no help.
    pub fn is_lively(&self) -> bool {
        let traces = self.chains.traces();
        // Thinned draws of a random walk lie as far apart as the root of the thinning.
        let steps =
            (self.chains.draws() * traces.len()) as f64 * (self.chains.thinning() as f64).sqrt();
        traces.iter().all(|trace| changes(trace) > 0.0) && self.changes() > LIVELY * steps
    }

    /// The work since warm-up.
    pub fn work(&self) -> f64 {
        self.iterations() as f64 * self.chains.iteration_work().unwrap_or(0.0)
    }

    /// Goal: each chain has made `iterations` since warm-up. It must have a recipe.
    pub fn extend(
        &mut self,
        iterations: usize,
        engine: &Engine,
        stop: Stop<'_>,
    ) -> Result<bool, Stopped> {
        let (thinning, chains) = (self.chains.thinning(), &mut self.chains);
        let wanted = iterations.div_ceil(thinning).saturating_sub(chains.draws());
        if wanted == 0 {
            if self.is_warm {
                self.former.clear();
            }
            return Ok(true);
        }
        if chains.draws() >= self.capacity {
            chains.thin();
        } else {
            let slice = (chains.iteration_work())
                .map_or(FIRST_SLICE, |work| SLICE_WORK / (work + OVERHEAD) / thinning as f64);
            let draws = wanted.min(self.capacity - chains.draws()).min((slice as usize).max(2));
            let recipe = self.recipe.as_ref().expect("chains get a recipe before they move");
            chains.extend(draws, engine, || recipe.sweep(), stop)?;
        }
        (self.has_passed, self.is_numbered, self.judged) = (false, false, None);
        Ok(false)
    }
}

fn changes(trace: &Trace) -> f64 {
    trace.states.windows(2).filter(|pair| pair[0] != pair[1]).count() as f64
}
