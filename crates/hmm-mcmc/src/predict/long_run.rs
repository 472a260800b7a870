//! Where the hidden chain spends its time, and how quickly it moves.

use hmm_core::{Error, Parameters, markov};
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::draws::{check_states, mean_states, quantile, thin};

/// Nanoseconds of work that the draws are thinned to.
const BUDGET: f64 = 2e8;

/// A posterior median with its 90% interval. There is no mean, since a dwell time may have none.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Interval {
    /// The 5% quantile.
    pub q5: f64,
    /// The median.
    pub q50: f64,
    /// The 95% quantile.
    pub q95: f64,
}

impl Interval {
    /// `None` if the interval has no finite end.
    pub(super) fn of(values: impl Iterator<Item = f64>) -> Option<Self> {
        let mut values: Vec<f64> = values.filter(|value| !value.is_nan()).collect();
        values.sort_unstable_by(f64::total_cmp);
        values.first()?;
        let [q5, q50, q95] = [0.05, 0.5, 0.95].map(|level| quantile(&values, level));
        q95.is_finite().then_some(Self { q5, q50, q95 })
    }
}

/// One state's long-run behaviour.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct StateInTheLongRun {
    /// The share of time spent in it; `None` if that depends on where the chain starts.
    pub stationary: Option<Interval>,
    /// The mean number of steps in one visit; `None` if the state may never be left.
    pub dwell_time: Option<Interval>,
}

/// The long-run behaviour of the hidden chain.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct LongRun {
    /// Each state's.
    pub states: Vec<StateInTheLongRun>,
    /// The steps over which the chain forgets its state, 1 / (1 − |λ₂|); `None` if it never does.
    pub relaxation_time: Option<Interval>,
}

/// Summarises relabelled draws of one number of states, at the centres of any covariates.
pub fn long_run(draws: &[Parameters]) -> Result<LongRun, Error> {
    let cost = 1000.0 + 30.0 * mean_states(draws)?.powi(3);
    let states = draws[0].states();
    check_states(draws, states)?;
    let draws = thin(draws, BUDGET / cost, 200, 20_000);
    let of_draw = |draw: &&Parameters| {
        let mut stationary = vec![0.0; states];
        if markov::stationary(draw.transition(), &mut stationary).is_err() {
            stationary.fill(f64::NAN);
        }
        (stationary, markov::relaxation_time(draw.transition()))
    };
    let (stationary, relaxation): (Vec<_>, Vec<_>) = draws.par_iter().map(of_draw).unzip();
    let of_state = |state: usize| {
        // Summing the ways out keeps the digits that 1 − P(stay) would lose.
        let dwell_time = |draw: &&Parameters| {
            let exits = (0..states).filter(|&to| to != state).map(|to| draw.row(state)[to]);
            exits.sum::<f64>().abs().recip()
        };
        StateInTheLongRun {
            stationary: Interval::of(stationary.iter().map(|shares| shares[state])),
            dwell_time: Interval::of(draws.iter().map(dwell_time)),
        }
    };
    Ok(LongRun {
        states: (0..states).map(of_state).collect(),
        relaxation_time: Interval::of(relaxation.into_iter()),
    })
}
