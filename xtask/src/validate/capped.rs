//! Fits and evidences under a time limit, and how far two answers lie apart.

use std::ops::RangeInclusive;
use std::time::Instant;

use cpu_time::{ProcessTime, ThreadTime};
use hmm_core::Engine;
use hmm_rj::{Evidence, Fit, Posterior, Settings, StateProbability};

use crate::Result;

/// The standard errors that two answers may differ by: 7 false alarms in a million comparisons.
pub const ALLOWED: f64 = 4.5;
/// A K that the chains visited a few times or never has an error too rough to use alone.
const SMALLEST_ERROR: f64 = 0.002;

/// A limit in seconds of the clock, or of the CPU for a fit on one thread.
#[derive(Clone, Copy)]
pub struct Cap(pub u64);

pub struct Timed {
    pub fit: Fit,
    pub posterior: Posterior,
    pub seconds: f64,
    pub cpu_seconds: f64,
}

/// Whether all work stays on this thread, as in [`parallel::each`](super::parallel::each).
fn is_alone() -> bool {
    rayon::current_num_threads() == 1 && rayon::current_thread_index().is_some()
}

/// The CPU seconds so far of this thread if it works alone, and else of the process.
fn cpu_seconds() -> f64 {
    let used =
        if is_alone() { ThreadTime::now().as_duration() } else { ProcessTime::now().as_duration() };
    used.as_secs_f64()
}

impl Cap {
    /// Says whether the time has passed since this call.
    pub fn stop(self) -> impl Fn() -> bool + Sync {
        let (clock, cpu, is_alone) = (Instant::now(), cpu_seconds(), is_alone());
        // The clock is asked first because it is cheaper.
        move || {
            clock.elapsed().as_secs() >= self.0
                && (!is_alone || cpu_seconds() - cpu >= self.0 as f64)
        }
    }

    /// The default fit over `states`.
    pub fn fit(self, engine: &Engine, states: RangeInclusive<usize>, seed: u64) -> Result<Timed> {
        self.fit_with(engine, &Settings { states, seed, ..Settings::default() })
    }

    pub fn fit_with(self, engine: &Engine, settings: &Settings) -> Result<Timed> {
        let (clock, cpu) = (Instant::now(), cpu_seconds());
        let mut fit = Fit::new(engine.clone(), settings)?;
        // A fit that is cut short says so in its posterior.
        _ = fit.run(&self.stop());
        Ok(Timed {
            posterior: fit.posterior(),
            seconds: clock.elapsed().as_secs_f64(),
            cpu_seconds: cpu_seconds() - cpu,
            fit,
        })
    }

    pub fn evidence(
        self,
        engine: &Engine,
        states: RangeInclusive<usize>,
        seed: u64,
    ) -> Result<Evidence> {
        let settings = Settings { states, seed, precision: 0.02, ..Settings::default() };
        Ok(hmm_rj::evidence(engine, &settings, &self.stop(), |_| ())?)
    }
}

/// The K from one below the smaller of two to one above the larger, within the default range.
pub fn around(first: usize, second: usize) -> RangeInclusive<usize> {
    (first.min(second) - 1).max(1)..=(first.max(second) + 1).min(*Settings::default().states.end())
}

/// P(K | y) by evidence; `None` unless every K got one.
pub fn probabilities(evidence: &Evidence) -> Option<Vec<StateProbability>> {
    let states = evidence.states.iter();
    states
        .map(|state| {
            Some(StateProbability {
                k: state.k,
                probability: state.probability?,
                mcse: state.mcse?,
            })
        })
        .collect()
}

/// The largest gap in standard errors, given that K is one of those in `reference`.
pub fn largest_gap(found: &[StateProbability], reference: &[StateProbability]) -> f64 {
    let pairs = || {
        let partner = |ours: &StateProbability| reference.iter().find(|theirs| theirs.k == ours.k);
        found.iter().filter_map(move |ours| Some((ours, partner(ours)?)))
    };
    let total: f64 = pairs().map(|(ours, _)| ours.probability).sum();
    let gap = |(ours, theirs): (&StateProbability, &StateProbability)| {
        let error = (ours.mcse / total).hypot(theirs.mcse).max(SMALLEST_ERROR);
        (ours.probability / total - theirs.probability).abs() / error
    };
    if total > 0.0 { pairs().map(gap).fold(0.0, f64::max) } else { f64::INFINITY }
}

/// The median and the largest, as two cells.
pub fn median_and_largest(values: impl Iterator<Item = f64>) -> String {
    let values: Vec<f64> = values.collect();
    let median = hmm_mcmc::diagnostics::Estimate::of(&[&values]).q50;
    format!("{median:.1} | {:.1}", values.into_iter().fold(0.0, f64::max))
}
