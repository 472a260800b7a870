//! What the chains say about K.

use hmm_mcmc::Trace;
use hmm_mcmc::diagnostics::{self, Estimate};

use super::{MIN_ESS, Problem, StateProbability, judge, summarise};
use crate::Settings;

/// Chains that have arrived at a K this often have measured its odds themselves.
const WELL_TRAVELLED: f64 = 40.0;
/// A chain that has never arrived at a K must run at least this many times as long.
const NEVER_ARRIVED: f64 = 2.0;
/// A probability's error allows for an unseen visit this many times the longest seen.
const TAIL: f64 = 3.0;
/// No probability has a larger error.
pub(super) const MOST_ERROR: f64 = 0.5;
/// A log-likelihood whose sd is below this is constant but for rounding.
const CONSTANT: f64 = 1e-9;

/// The lengths, in draws, of one chain's visits to a K.
fn visits(trace: &Trace, k: usize) -> impl Iterator<Item = f64> {
    let visits = trace.states.chunk_by(u8::eq).filter(move |visit| usize::from(visit[0]) == k);
    visits.map(|visit| visit.len() as f64)
}

/// How many draws the longest visit to a K has beyond what memoryless visits would give. Visits to a
/// spare state have a heavy tail, and one long visit shows that longer ones may not have been seen.
fn longest_excess(traces: &[Trace], k: usize) -> f64 {
    let (mut count, mut total, mut longest) = (0.0, 0.0, 0.0_f64);
    for length in traces.iter().flat_map(|trace| visits(trace, k)) {
        (count, total, longest) = (count + 1.0, total + length, longest.max(length));
    }
    let usual = (total - longest) / f64::max(count - 1.0, 1.0);
    (longest - 1.0 - (usual - 1.0).max(0.0) * f64::ln_1p(count)).max(0.0)
}

/// The share of the draws at a K, and its error.
fn share(traces: &[Trace], k: usize, draws: f64) -> StateProbability {
    let indicator =
        |trace: &Trace| trace.states.iter().map(|&at| f64::from(usize::from(at) == k)).collect();
    let chains: Vec<Vec<f64>> = traces.iter().map(indicator).collect();
    let probability = chains.iter().flatten().sum::<f64>() / draws;
    let mcse = diagnostics::mcse_mean(&chains.iter().map(Vec::as_slice).collect::<Vec<_>>());
    let mcse = mcse.unwrap_or_else(|| (probability * (1.0 - probability)).sqrt());
    StateProbability { k, probability, mcse }
}

/// How often chains of equal length were at each K.
#[derive(Clone, Debug)]
pub(crate) struct Visits {
    pub states: Vec<StateProbability>,
    /// The K with the most draws.
    pub leader: usize,
    pub k: Estimate,
    log_likelihood: Estimate,
    pub(super) draws: f64,
    /// For each K, how often each chain came there from another.
    arrivals: Vec<Vec<usize>>,
}

impl Visits {
    /// `None` without draws.
    pub fn of(traces: &[Trace], settings: &Settings) -> Option<Self> {
        let draws = traces.iter().map(|trace| trace.states.len()).sum::<usize>() as f64;
        if draws == 0.0 {
            return None;
        }
        let mut states: Vec<_> = settings.states.clone().map(|k| share(traces, k, draws)).collect();
        let leader = states.iter().rev().max_by(|a, b| a.probability.total_cmp(&b.probability))?.k;
        let unseen = |k: usize| TAIL * longest_excess(traces, k) / draws;
        let others = settings.states.clone().filter(|&k| k != leader);
        let largest = others.map(unseen).fold(0.0, f64::max);
        for state in &mut states {
            let unseen = if state.k == leader { largest } else { unseen(state.k) };
            state.mcse = state.mcse.hypot(unseen).min(MOST_ERROR);
        }
        let arrivals = |k: usize| {
            let began_there = |trace: &Trace| trace.states.first() == Some(&(k as u8));
            let count = |trace: &Trace| visits(trace, k).count() - usize::from(began_there(trace));
            traces.iter().map(count).collect()
        };
        Some(Self {
            arrivals: settings.states.clone().map(arrivals).collect(),
            states,
            leader,
            k: summarise(traces, |trace| trace.states.iter().map(|&k| f64::from(k)).collect()),
            log_likelihood: summarise(traces, |trace| trace.log_likelihood.clone()),
            draws,
        })
    }

    pub fn at(&self, k: usize) -> StateProbability {
        self.states[k - self.states[0].k]
    }

    /// How often the chains came to a K from another.
    pub fn arrivals(&self, k: usize) -> usize {
        self.arrivals[k - self.states[0].k].iter().sum()
    }

    /// How many times longer the chains must run to measure the odds of a K by their own visits.
    pub fn shortfall(&self, k: usize) -> f64 {
        let shortfall = WELL_TRAVELLED / self.arrivals(k) as f64;
        let has_absentee = self.arrivals[k - self.states[0].k].contains(&0);
        if has_absentee { shortfall.max(NEVER_ARRIVED) } else { shortfall }
    }

    /// The probability with the largest error.
    pub fn least_precise(&self) -> StateProbability {
        *self.states.iter().max_by(|a, b| a.mcse.total_cmp(&b.mcse)).expect("some K is allowed")
    }

    /// The problems that more draws would mend.
    pub fn problems(&self, precision: f64) -> Vec<Problem> {
        let imprecise = Some(self.least_precise()).filter(|worst| worst.mcse > precision);
        // K's tails are often constant, and a few short visits elsewhere give it few effective draws
        // however well its probabilities are known, so only its R-hat counts.
        let k = Estimate { ess_bulk: Some(MIN_ESS), ess_tail: None, ..self.k.clone() };
        let mut estimates = vec![("K".to_owned(), k)];
        if self.log_likelihood.sd > CONSTANT || self.draws < MIN_ESS {
            let bulk = Estimate { ess_tail: None, ..self.log_likelihood.clone() };
            estimates.push(("the log-likelihood".to_owned(), bulk));
        }
        imprecise.map(Problem::Imprecise).into_iter().chain(judge(estimates.into_iter())).collect()
    }
}
