//! Every reason not to believe a run yet.

mod headline;
mod rivals;
mod visits;

use hmm_core::Model;
use hmm_mcmc::diagnostics::Estimate;
use hmm_mcmc::{Draws, Trace};
use serde::{Deserialize, Serialize};

pub(crate) use self::headline::start_of_plateau;
pub(crate) use self::visits::Visits;

/// The largest R-hat of a converged run.
pub const MAX_R_HAT: f64 = 1.01;
/// The smallest effective sample size of a converged run.
pub const MIN_ESS: f64 = 400.0;

/// The posterior probability of one number of states.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct StateProbability {
    /// The number of states.
    pub k: usize,
    /// P(K | y).
    pub probability: f64,
    /// Its Monte Carlo standard error.
    pub mcse: f64,
}

/// A reason that a run has not converged.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum Problem {
    /// It stopped before the chains over K had draws.
    NoDraws,
    /// It stopped before the chains at this K had draws.
    NoParameters(usize),
    /// It stopped with work still planned.
    Unfinished,
    /// A probability's error is above the precision asked for.
    Imprecise(StateProbability),
    /// The chains disagree about a quantity.
    Disagreement {
        /// Its name.
        quantity: String,
        /// Its R-hat.
        r_hat: f64,
    },
    /// A quantity has too few effective draws.
    TooFewDraws {
        /// Its name.
        quantity: String,
        /// The smaller of its bulk and tail effective sample sizes.
        ess: f64,
    },
    /// The chains seldom visit this K, and it is not yet known that they are right not to.
    UncertainNeighbour(usize),
    /// This K has clearly more mass than the chains gave it.
    MissedStates(usize),
    /// A mode at this K has clearly more mass than the one that some chain is in.
    MissedMode(usize),
    /// One of these, in the words that it was [recorded](crate::record) in.
    Recorded(String),
}

impl std::fmt::Display for Problem {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Recorded(words) => write!(out, "{words}"),
            Self::NoDraws => write!(out, "the run stopped before it had any draws"),
            Self::NoParameters(k) => {
                write!(out, "the run stopped before it had draws of the parameters at K = {k}")
            }
            Self::Unfinished => write!(out, "the run stopped before its last checks"),
            Self::Imprecise(StateProbability { k, mcse, .. }) => {
                write!(out, "P(K = {k}) is only known to ±{mcse:.3}")
            }
            Self::Disagreement { quantity, r_hat } if r_hat.is_finite() => write!(
                out,
                "the chains disagree about {quantity} (R-hat {r_hat:.3}, above {MAX_R_HAT})"
            ),
            Self::Disagreement { quantity, .. } => {
                write!(out, "the chains are stuck at different values of {quantity}")
            }
            Self::TooFewDraws { quantity, ess } => {
                write!(out, "{quantity} has {ess:.0} effective draws, fewer than {MIN_ESS}")
            }
            Self::UncertainNeighbour(k) => write!(
                out,
                "the odds of K = {k} are not yet known well enough to trust how seldom the chains visit it"
            ),
            Self::MissedStates(k) => {
                write!(out, "K = {k} has clearly more mass than the chains gave it")
            }
            Self::MissedMode(k) => write!(
                out,
                "a mode at K = {k} has clearly more mass than the one that a chain is in"
            ),
        }
    }
}

/// The worst R-hat and the worst effective sample size, where they fail.
fn judge(estimates: impl Iterator<Item = (String, Estimate)>) -> Vec<Problem> {
    let (mut worst_r_hat, mut worst_ess) = ((String::new(), MAX_R_HAT), (String::new(), MIN_ESS));
    for (quantity, estimate) in estimates {
        let ess = [estimate.ess_bulk, estimate.ess_tail]
            .into_iter()
            .flatten()
            .reduce(f64::min)
            .unwrap_or(0.0);
        if let Some(r_hat) = estimate.r_hat.filter(|&r_hat| r_hat > worst_r_hat.1) {
            worst_r_hat = (quantity.clone(), r_hat);
        }
        if ess < worst_ess.1 {
            worst_ess = (quantity, ess);
        }
    }
    let ((quantity, r_hat), (other, ess)) = (worst_r_hat, worst_ess);
    let disagreement = (r_hat > MAX_R_HAT).then_some(Problem::Disagreement { quantity, r_hat });
    disagreement
        .into_iter()
        .chain((ess < MIN_ESS).then_some(Problem::TooFewDraws { quantity: other, ess }))
        .collect()
}

fn summarise(traces: &[Trace], value: impl Fn(&Trace) -> Vec<f64>) -> Estimate {
    let chains: Vec<Vec<f64>> = traces.iter().map(value).collect();
    Estimate::of(&chains.iter().map(Vec::as_slice).collect::<Vec<_>>())
}

/// The problems of chains at one K.
pub(crate) fn judge_parameters(model: &Model, draws: &Draws) -> Vec<Problem> {
    let states = draws.states();
    let log_posterior = (
        "the log posterior".to_owned(),
        summarise(draws.traces(), |trace| trace.log_posterior.clone()),
    );
    let labels = model.labels(states).into_iter();
    let named = labels.map(|(place, label)| (label, draws.estimates()[place].clone()));
    // Some quantities cannot vary, such as the chain's probabilities with one state.
    let is_fixed = |estimate: &Estimate| {
        estimate.sd == 0.0
            && draws.traces()[0].states.len() as f64 * draws.traces().len() as f64 >= MIN_ESS
    };
    judge(named.chain([log_posterior]).filter(|(_, estimate)| !is_fixed(estimate)))
}
