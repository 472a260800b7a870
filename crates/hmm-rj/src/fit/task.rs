//! The pieces of work that a fit is made of.

use hmm_core::{ChainPrior, Engine};
use hmm_mcmc::Stopped;
use hmm_mcmc::mode::Objective;
use hmm_mcmc::predict::{self, Checks, Finding};
use serde::{Deserialize, Serialize};

use super::Checkpoint;
use super::run::Run;
use crate::survey::{Job, Leads};

/// The error to which the masses of rival modes at one K are measured.
const RANKING_ERROR: f64 = 0.3;
/// More draws than a check averages over.
const CHECKED_DRAWS: usize = 4000;

/// Which set of chains.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(super) enum Target {
    /// Over all allowed K.
    Across,
    /// At one K.
    At(usize),
    /// Over all allowed K, with α halved.
    Halved,
    /// Over all allowed K, with α doubled.
    Doubled,
}

impl Target {
    /// The prior of the hidden chain that these chains sample under.
    pub fn prior(self, engine: &Engine) -> ChainPrior {
        let prior = *engine.model().chain_prior();
        let factor = match self {
            Self::Halved => 0.5,
            Self::Doubled => 2.0,
            Self::Across | Self::At(_) => 1.0,
        };
        // At the limits of α the run repeats the prior, and says so by the α that it reports.
        ChainPrior::new(factor * prior.alpha(), prior.sticky(), prior.initial()).unwrap_or(prior)
    }
}

/// The outcome of the model checks at one K.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(super) struct Checked {
    /// `None` if the data cannot be checked.
    pub checks: Option<Checks>,
    pub leads: Option<Leads>,
}

/// Budgets are in nominal work, and are counted down as it is done.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) enum Task {
    /// Search wherever it matters, and also at this K.
    Search(Option<usize>),
    /// Have the search go on from this K.
    Widen(usize, Leads),
    Chart(usize),
    /// Measure a K's evidence to this error.
    Weigh {
        states: usize,
        se: f64,
        budget: f64,
    },
    /// Weigh a K's modes, if it has several.
    Rank {
        states: usize,
        budget: f64,
    },
    /// See [`Survey::bound`](crate::survey::Survey::bound).
    Bound {
        pair: [usize; 2],
        ceiling: f64,
        se: f64,
        budget: f64,
    },
    Start(Target),
    /// Reach this many iterations since warm-up.
    Extend(Target, usize),
    /// Climb from where the chains are.
    Inspect(Target),
    /// Move stranded chains, take up what the survey has learnt, and make all draws so far warm-up.
    Retune(Target),
    /// End warm-up.
    Discard(Target),
    /// Find the posterior mode at a K.
    Summit(usize),
    /// Check the model at a K against the data.
    Check(usize),
    /// Reweight P(K | y) to other priors.
    Reweigh,
}

impl std::fmt::Display for Task {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Search(_) | Self::Widen(..) | Self::Inspect(_) | Self::Summit(_) => {
                write!(out, "searching for modes")
            }
            Self::Chart(states) => write!(out, "tuning at K = {states}"),
            Self::Weigh { states, .. } | Self::Rank { states, .. } => {
                write!(out, "weighing K = {states}")
            }
            Self::Bound { pair: [states, reference], .. } => {
                write!(out, "comparing K = {states} with {reference}")
            }
            Self::Check(_) => write!(out, "checking the model"),
            Self::Reweigh => write!(out, "varying the priors"),
            Self::Start(target)
            | Self::Extend(target, _)
            | Self::Retune(target)
            | Self::Discard(target) => match target {
                Target::Across => write!(out, "sampling K"),
                Target::At(states) => write!(out, "sampling parameters at K = {states}"),
                Target::Halved | Target::Doubled => write!(out, "varying alpha"),
            },
        }
    }
}

impl Task {
    /// Does one piece of the task, and returns whether it is complete.
    pub fn perform(&mut self, fit: &mut Checkpoint, job: Job<'_>) -> Result<bool, Stopped> {
        let survey = &mut fit.survey;
        match self {
            Self::Search(also) => return survey.search(&fit.settings.states, *also, job),
            Self::Chart(states) => return survey.chart(*states, job),
            Self::Weigh { states, se, budget } => return survey.weigh(*states, *se, budget, job),
            Self::Rank { states, budget } => {
                let is_alone = survey.regions_at(*states).count() < 2;
                return Ok(is_alone || survey.weigh(*states, RANKING_ERROR, budget, job)?);
            }
            Self::Bound { pair, ceiling, se, budget } => {
                return survey.bound(*pair, *ceiling, *se, budget, job);
            }
            Self::Extend(target, iterations) => return fit.extend(*target, *iterations, job),
            Self::Widen(states, leads) => {
                survey.widen(*states, *leads);
                fit.widened.insert(*states);
            }
            Self::Start(target) => fit.start(*target, job),
            Self::Inspect(target) => survey.inspect(fit.runs[target].chains.current(), job)?,
            Self::Retune(target) => fit.retune(*target, job),
            Self::Discard(target) => _ = fit.runs.entry(*target).and_modify(Run::warm),
            Self::Summit(states) => {
                let ends = fit.runs[&Target::At(*states)].chains.current();
                let summit = survey.summit(*states, Objective::Posterior, ends, job)?;
                fit.summits.extend(summit.map(|summit| (*states, summit)));
            }
            Self::Check(states) => _ = fit.checks.insert(*states, fit.check(*states, job)),
            Self::Reweigh => fit.reweighted = fit.reweigh(job)?,
        }
        Ok(true)
    }
}

impl Checkpoint {
    fn check(&self, states: usize, job: Job<'_>) -> Checked {
        let (panel, model) = (job.engine.panel(), job.engine.model());
        let draws = self.runs[&Target::At(states)].draws(model);
        let sample = draws.map_or_else(Vec::new, |draws| draws.sample(CHECKED_DRAWS));
        let Ok(checks) = predict::check(panel, model, &sample, self.settings.seed) else {
            return Checked::default();
        };
        let findings = checks.findings();
        let is_dynamic =
            |finding: &Finding| matches!(finding, Finding::Autocorrelation | Finding::RunLengths);
        let leads = Leads {
            dynamics: findings.iter().any(is_dynamic),
            emissions: !findings.iter().all(is_dynamic),
        };
        Checked { leads: (!checks.passed).then_some(leads), checks: Some(checks) }
    }
}
