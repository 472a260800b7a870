//! What the commands that use a saved run share.

use std::slice;
use std::time::Duration;

use hmm_core::Parameters;
use hmm_rj::{AtStates, Posterior};

use super::options::{self, DEFAULT_MAX_TIME};
use crate::output::terminal::path as shown;
pub use crate::run::DRAWS;
use crate::run::{self, Run};
use crate::{Failure, tell};

/// Which K's parameters to use.
#[derive(Debug, clap::Args)]
pub struct Choice {
    /// Use this number of states, not the most probable. It is sampled once, and saved with the run
    #[arg(long, value_name = "K", value_parser = options::states)]
    pub states: Option<usize>,
    /// The longest that sampling them may take
    #[arg(long, value_name = "SECONDS", default_value = DEFAULT_MAX_TIME, value_parser = options::seconds)]
    max_time: Duration,
    #[command(flatten)]
    pub threads: options::Threads,
}

impl Choice {
    /// The pooled posterior, with the chosen K's parameters.
    pub fn posterior(&self, runs: &[Run]) -> Result<Posterior, Failure> {
        run::posterior(runs, self.states, self.max_time)
    }

    /// The chosen K's parameters, with a warning if they have not converged.
    pub fn parameters(&self, run: &Run) -> Result<AtStates, Failure> {
        let mut posterior = self.posterior(slice::from_ref(run))?;
        let remedy = || self.remedy(slice::from_ref(run));
        let at = posterior.parameters.take().ok_or_else(|| no_draws(run, &remedy()))?;
        warn(&posterior, remedy);
        mention_heaps(run);
        Ok(at)
    }

    /// How to get on with runs whose answer has not converged.
    pub fn remedy(&self, runs: &[Run]) -> String {
        let is_done = |run: &&Run| run.fit.is_finished() && run.fit.posterior().converged();
        match runs.iter().find(|run| !is_done(run)) {
            Some(run) => remedy(run),
            None if self.states.is_some() => {
                "Repeat this command to sample further, or fit this K alone with --states.".into()
            }
            None => "Each run converged alone, but they disagree: fit more seeds.".into(),
        }
    }
}

/// How to get on with a run that has not converged.
pub fn remedy(run: &Run) -> String {
    format!("Continue with: {}", run.resume_command())
}

/// Draws with each K in its posterior share, with a warning if they have not converged.
pub fn draws_over_states(run: &Run) -> Result<Vec<Parameters>, Failure> {
    let posterior = run.fit.posterior();
    let draws = posterior.sample(DRAWS);
    if draws.is_empty() {
        return Err(no_draws(run, &remedy(run)));
    }
    warn(&posterior, || remedy(run));
    mention_heaps(run);
    Ok(draws)
}

fn mention_heaps(run: &Run) {
    run.manifest
        .priors
        .notes(&run.data)
        .iter()
        .for_each(|note| tell(format_args!("note: {note}.")));
}

fn no_draws(run: &Run, remedy: &str) -> Failure {
    Failure::Unconverged(format!("{} has no such draws yet. {remedy}", shown(&run.path)))
}

/// Says so if the run has not converged.
pub fn warn(posterior: &Posterior, remedy: impl FnOnce() -> String) {
    if let Some(problem) = posterior.problems.first() {
        tell(format_args!("warning: the run has not converged: {problem}. {}", remedy()));
    }
}
