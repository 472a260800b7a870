//! What the chains say about K, and whether the odds known from elsewhere bear it out.

use hmm_mcmc::bridge::LogRatio;
use hmm_mcmc::diagnostics::{self, Estimate};
use hmm_mcmc::{Boost, Trace};

use super::{MIN_ESS, Problem, StateProbability, judge, summarise};
use crate::Settings;
use crate::survey::Survey;

/// Chains that have arrived at a K this often have measured its odds themselves.
const WELL_TRAVELLED: f64 = 40.0;
/// A probability's error allows for an unseen visit this many times the longest seen.
const TAIL: f64 = 3.0;
/// The largest boost. It bounds how slow chains become if they find real mass where they are boosted.
const MAX_BOOST: f64 = 40.0;

/// How many draws the longest visit to a K has beyond what memoryless visits would give. Visits to a
/// spare state have a heavy tail, and one long visit shows that longer ones may not have been seen.
fn longest_excess(traces: &[Trace], k: usize) -> f64 {
    let visits = traces.iter().flat_map(|trace| trace.states.chunk_by(u8::eq));
    let lengths = visits.filter(|visit| usize::from(visit[0]) == k).map(|visit| visit.len() as f64);
    let (count, total, longest) = lengths
        .fold((0.0, 0.0, 0.0), |(count, total, longest), length| {
            (count + 1.0, total + length, length.max(longest))
        });
    let usual = (total - longest) / f64::max(count - 1.0, 1.0);
    (longest - 1.0 - (usual - 1.0).max(0.0) * f64::ln_1p(count)).max(0.0)
}

/// How often chains of equal length were at each K.
#[derive(Clone, Debug)]
pub(crate) struct Visits {
    pub states: Vec<StateProbability>,
    pub selected: usize,
    pub k: Estimate,
    pub log_likelihood: Estimate,
    draws: f64,
    /// For each K, its share of all steps, recorded or not, and each chain's arrivals.
    travels: Vec<(f64, Vec<u64>)>,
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
        let mut states: Vec<StateProbability> = settings.states.clone().map(share).collect();
        let selected =
            states.iter().rev().max_by(|a, b| a.probability.total_cmp(&b.probability))?.k;
        let mut largest = 0.0_f64;
        for state in states.iter_mut().filter(|state| state.k != selected) {
            let unseen = (TAIL * longest_excess(traces, state.k) / draws).min(0.5);
            (state.mcse, largest) = (state.mcse.hypot(unseen).min(0.5), largest.max(unseen));
        }
        let chosen = &mut states[selected - settings.states.start()];
        chosen.mcse = chosen.mcse.hypot(largest).min(0.5);
        let k = summarise(traces, |trace| trace.states.iter().map(|&k| f64::from(k)).collect());
        let iterations =
            |k: usize| traces.iter().map(|trace| trace.tally(k).iterations).sum::<f64>();
        let total: f64 = settings.states.clone().map(iterations).sum();
        let travels = |k: usize| {
            (iterations(k) / total, traces.iter().map(|trace| trace.tally(k).arrivals).collect())
        };
        Some(Self {
            travels: settings.states.clone().map(travels).collect(),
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

    /// How many times longer the chains must run to measure the odds of a K by their own visits.
    pub fn shortfall(&self, k: usize) -> f64 {
        let arrivals = &self.travels[k - self.states[0].k].1;
        let shortfall = WELL_TRAVELLED / arrivals.iter().sum::<u64>() as f64;
        if arrivals.contains(&0) { shortfall.max(2.0) } else { shortfall }
    }

    /// The boost that would give the rare K above the common ones a fair share of the steps.
    pub fn boost(&self) -> Boost {
        let above = self.travels[self.selected + 1 - self.states[0].k..].iter();
        let beyond: f64 = above.map(|travels| travels.0).sum();
        let factor = 0.6 * (1.0 - beyond) / beyond.max(1e-9);
        Boost::new(self.selected, factor.min(MAX_BOOST))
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
            let uncertain = (self.shortfall(k) > 1.0).then_some(Problem::UncertainNeighbour(k));
            let Some(LogRatio { value, se }) = evidences.odds(k, self.selected) else {
                return uncertain;
            };
            let least = self.at(self.selected).probability * (value - 3.0 * se).exp();
            if least > self.at(k).probability + self.margin(k, settings) {
                Some(Problem::MissedStates(k))
            } else {
                uncertain.filter(|_| value + 2.0 * se > self.ceiling(k, settings))
            }
        };
        self.rivals(survey, settings).into_iter().filter_map(doubt).collect()
    }

    /// The probabilities of a run that has no odds to go by. A few visits may have been missed.
    pub fn with_floor(mut self) -> Vec<StateProbability> {
        let chosen = self.selected - self.states[0].k;
        self.states[chosen].mcse = self.states[chosen].mcse.max((3.0 / self.draws).min(0.5));
        self.states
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
            (state.probability, state.mcse) = if self.shortfall(k) <= 1.0 {
                let share = self.travels[k - self.states[0].k].0;
                (share, share)
            } else {
                (implied(value).min(3.0 / self.draws), implied(value + se).min(0.5))
            };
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
