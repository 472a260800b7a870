//! What the chains say about K, and every reason not to believe it yet.

use hmm_core::Model;
use hmm_mcmc::bridge::LogRatio;
use hmm_mcmc::diagnostics::{self, Estimate};
use hmm_mcmc::{Draws, Quantity, Trace};
use serde::{Deserialize, Serialize};

use crate::Settings;
use crate::survey::Survey;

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
}

impl Problem {
    /// The K whose odds are in doubt.
    pub(crate) fn states(&self) -> Option<usize> {
        if let Self::UncertainNeighbour(k) | Self::MissedStates(k) = self { Some(*k) } else { None }
    }
}

impl std::fmt::Display for Problem {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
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
    let named = Quantity::all(model, states)
        .into_iter()
        .zip(draws.estimates())
        .map(|(quantity, estimate)| (quantity.to_string(), estimate.clone()));
    // Some quantities cannot vary, such as the chain's probabilities with one state.
    let is_fixed = |estimate: &Estimate| {
        estimate.sd == 0.0
            && draws.traces()[0].states.len() as f64 * draws.traces().len() as f64 >= MIN_ESS
    };
    judge(named.chain([log_posterior]).filter(|(_, estimate)| !is_fixed(estimate)))
}

/// How often chains of equal length were at each K.
#[derive(Clone, Debug)]
pub(crate) struct Visits {
    pub states: Vec<StateProbability>,
    pub selected: usize,
    pub k: Estimate,
    pub log_likelihood: Estimate,
    draws: f64,
}

impl Visits {
    /// `None` without draws.
    pub fn of(traces: &[Trace], settings: &Settings) -> Option<Self> {
        let draws = Some(traces.iter().map(|trace| trace.states.len()).sum::<usize>() as f64)
            .filter(|&draws| draws > 0.0)?;
        let share = |k: usize| {
            let visits: Vec<Vec<f64>> = traces
                .iter()
                .map(|trace| {
                    trace.states.iter().map(|&at| f64::from(usize::from(at) == k)).collect()
                })
                .collect();
            let probability = visits.iter().flatten().sum::<f64>() / draws;
            let mcse =
                diagnostics::mcse_mean(&visits.iter().map(Vec::as_slice).collect::<Vec<_>>());
            StateProbability {
                k,
                probability,
                mcse: mcse.unwrap_or_else(|| (probability * (1.0 - probability)).sqrt()),
            }
        };
        let states: Vec<StateProbability> = settings.states.clone().map(share).collect();
        let selected =
            states.iter().rev().max_by(|a, b| a.probability.total_cmp(&b.probability))?.k;
        let k = summarise(traces, |trace| trace.states.iter().map(|&k| f64::from(k)).collect());
        Some(Self {
            states,
            selected,
            k,
            log_likelihood: summarise(traces, |trace| trace.log_likelihood.clone()),
            draws,
        })
    }

    pub fn at(&self, k: usize) -> StateProbability {
        self.states[k - self.states[0].k]
    }

    /// The probability with the largest error.
    pub fn least_precise(&self) -> StateProbability {
        *self.states.iter().max_by(|a, b| a.mcse.total_cmp(&b.mcse)).expect("some K is allowed")
    }

    /// The problems that more draws would mend.
    pub fn problems(&self, settings: &Settings) -> Vec<Problem> {
        let imprecise = Some(self.least_precise())
            .filter(|worst| worst.mcse > settings.precision)
            .map(Problem::Imprecise);
        // K's tails are often constant, and a few short visits elsewhere give it few effective draws
        // however well its probabilities are known, so only its R-hat counts.
        let k = Estimate { ess_bulk: Some(MIN_ESS), ess_tail: None, ..self.k.clone() };
        let varies = self.log_likelihood.sd > 1e-9 || self.draws < MIN_ESS;
        let log_likelihood = varies.then(|| {
            (
                "the log-likelihood".to_owned(),
                Estimate { ess_tail: None, ..self.log_likelihood.clone() },
            )
        });
        imprecise
            .into_iter()
            .chain(judge([("K".to_owned(), k)].into_iter().chain(log_likelihood)))
            .collect()
    }

    /// The K whose odds against the selected one must be known from outside the chains: its
    /// neighbours, and any other that is seldom visited though it has sharp or heavy modes.
    fn rivals(&self, survey: &Survey, settings: &Settings) -> Vec<usize> {
        let contenders = survey.contenders(self.selected, settings);
        let looks_heavy = |k: usize| {
            survey
                .rough_mass(k)
                .zip(survey.rough_mass(self.selected))
                .is_some_and(|(ours, theirs)| ours > theirs - 4.0)
        };
        let is_rival = |&k: &usize| {
            k.abs_diff(self.selected) == 1
                || (self.at(k).probability < 0.01 && (looks_heavy(k) || contenders.contains(&k)))
        };
        settings.states.clone().filter(is_rival).collect()
    }

    /// How far the probability that the odds imply for a K may exceed its share of the visits.
    fn margin(&self, k: usize, settings: &Settings) -> f64 {
        let (visited, selected) = (self.at(k), self.at(self.selected));
        settings.precision
            + 3.0 * (visited.mcse + selected.mcse * visited.probability / selected.probability)
    }

    /// The log odds against the selected K that a K must be known to lie below.
    pub fn ceiling(&self, k: usize, settings: &Settings) -> f64 {
        ((2.0 * self.at(k).probability + self.margin(k, settings))
            / self.at(self.selected).probability)
            .ln()
    }

    /// Whether the odds of a K, though not yet sure, suggest that it gets too few visits.
    pub fn is_underrated(&self, k: usize, survey: &Survey, settings: &Settings) -> bool {
        let odds = survey.evidences(true).odds(k, self.selected);
        odds.is_some_and(|odds| {
            odds.se < 0.7 && odds.value - 0.3 * odds.se > self.ceiling(k, settings) - 0.4
        })
    }

    /// Compares the visits with the survey's odds.
    pub fn doubts(&self, survey: &Survey, settings: &Settings) -> Vec<Problem> {
        let evidences = survey.evidences(true);
        let doubt = |k: usize| {
            let Some(LogRatio { value, se }) = evidences.odds(k, self.selected) else {
                return Some(Problem::UncertainNeighbour(k));
            };
            let least = self.at(self.selected).probability * (value - 3.0 * se).exp();
            if least > self.at(k).probability + self.margin(k, settings) {
                Some(Problem::MissedStates(k))
            } else {
                (value + 2.0 * se > self.ceiling(k, settings))
                    .then_some(Problem::UncertainNeighbour(k))
            }
        };
        self.rivals(survey, settings).into_iter().filter_map(doubt).collect()
    }

    /// The probabilities to report. A K that was never visited gets what the survey's odds give it,
    /// so that a K that never moved is not reported as certain.
    pub fn probabilities(&self, survey: &Survey, settings: &Settings) -> Vec<StateProbability> {
        let evidences = survey.evidences(true);
        let (mut states, selected) = (self.states.clone(), self.at(self.selected).probability);
        let mut unseen = 0.0_f64;
        for k in
            self.rivals(survey, settings).into_iter().filter(|&k| self.at(k).probability == 0.0)
        {
            let (value, se) = evidences
                .odds(k, self.selected)
                .map_or((f64::NEG_INFINITY, 0.0), |odds| (odds.value, odds.se));
            let implied = |log_odds: f64| selected * log_odds.min(0.0).exp();
            let state = &mut states[k - self.states[0].k];
            // Odds that the chains contradict widen the errors, but do not become the estimate.
            (state.probability, state.mcse) =
                (implied(value).min(3.0 / self.draws), implied(value + se).min(0.5));
            unseen = unseen.hypot(state.mcse);
        }
        let total: f64 = states.iter().map(|state| state.probability).sum();
        states.iter_mut().for_each(|state| state.probability /= total);
        let floor = if states.len() > 1 { self.draws.recip() } else { 0.0 };
        let chosen = &mut states[self.selected - self.states[0].k];
        chosen.mcse = chosen.mcse.max(unseen).max(floor);
        states
    }
}
