//! A posterior with all that it rests on: what the summary, the report and predictions are made from.

use std::sync::{Arc, OnceLock};

use hmm_core::{Error, Model};
use hmm_data::Dataset;
use hmm_mcmc::predict::{self, Checks, LongRun};
use hmm_rj::{Note, Posterior, Settings};

use crate::priors::Priors;
use crate::terms;

/// More draws than any prediction averages over.
pub const DRAWS: usize = 4000;

#[derive(Debug)]
pub struct Answer {
    pub data: Arc<Dataset>,
    pub priors: Priors,
    pub model: Model,
    /// Those of the first run, if several are pooled.
    pub settings: Settings,
    /// Its parameters may be at any K, or absent.
    pub posterior: Posterior,
    pub derived: Derived,
}

/// What is costly, and so is worked out when it is first wanted.
#[derive(Debug, Default)]
pub struct Derived {
    checks: OnceLock<Result<Checks, Error>>,
    long_run: OnceLock<Result<LongRun, Error>>,
}

/// What `cell` holds, after filling it if it is empty. The work is done outside its lock, since a thread
/// that waits in rayon may pick up another call for the same value.
pub fn once<T>(cell: &OnceLock<T>, work: impl FnOnce() -> T) -> &T {
    cell.get().unwrap_or_else(|| {
        let value = work();
        cell.get_or_init(|| value)
    })
}

impl Answer {
    /// The model checks, if there are parameters: the fit's own, unless it made none at this K.
    pub fn checks(&self) -> Option<&Result<Checks, Error>> {
        let draws = &self.posterior.parameters.as_ref()?.draws;
        let (panel, seed) = (&self.data.panel, self.settings.seed);
        Some(once(&self.derived.checks, || match &self.posterior.checks {
            Some(checks) => Ok(checks.clone()),
            None => predict::check(panel, &self.model, &draws.sample(DRAWS), seed),
        }))
    }

    /// Stationary probabilities and dwell times, if there are parameters.
    pub fn long_run(&self) -> Option<&Result<LongRun, Error>> {
        let draws = &self.posterior.parameters.as_ref()?.draws;
        Some(once(&self.derived.long_run, || predict::long_run(&draws.sample(DRAWS))))
    }

    /// What else to know, each with the option that acts on it.
    pub fn notes(&self) -> Vec<String> {
        /// A wider range has half as many states again, and at least this many more.
        const LEAST_WIDENING: usize = 5;
        let advise = |note: &Note| match note {
            Note::AtLargest(largest) if largest.k < self.model.most_states() => {
                let least = self.settings.states.start();
                let most =
                    (largest.k + (largest.k / 2).max(LEAST_WIDENING)).min(self.model.most_states());
                format!("{note}: fit again with --states {least}..{most}")
            }
            Note::RareMode { .. } => format!("{note} (--seed)"),
            _ => note.to_string(),
        };
        let of_terms = terms::notes(&self.data, &self.model, &self.settings);
        let of_fit = self.posterior.notes.iter().map(advise);
        of_fit.chain(self.priors.notes(&self.data)).chain(of_terms).collect()
    }
}
