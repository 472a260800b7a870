//! How well a posterior predicts new data.

use hmm_core::{Error, Model, Panel, Parameters, simplex};
use rayon::prelude::*;

use super::draws::{mean_states, step_cost, thin};
use super::sequences::{Group, engine_for, renumber};

/// Nanoseconds of work that the draws are thinned to.
const BUDGET: f64 = 5e9;
/// Nanoseconds for one draw on one sequence, apart from its steps.
const OVERHEAD: f64 = 200.0;
const FEWEST_DRAWS: usize = 100;
const MOST_DRAWS: usize = 4000;
/// Errors come from so many runs of consecutive draws, which allows for autocorrelation. An error is
/// then itself good to a tenth.
const BATCHES: usize = 50;
/// The largest relative error of one sequence's density that can be believed. It takes about 25
/// effective draws. With fewer, the draws that matter most may be ones that were never made.
const LARGEST_ERROR: f64 = 0.2;
/// The sequences scored at a time, which bounds the memory.
const CHUNK: usize = 4096;

/// A sequence whose density rests on a few draws.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Unreliable {
    /// Its index in the panel.
    pub sequence: usize,
    /// Its weight, with those of any identical sequences.
    pub weight: f64,
    /// The estimate for one copy. It tends to be too low, by an unknown amount.
    pub log_density: f64,
}

/// The log predictive density of new sequences, in the part that has an error and the part that has none.
#[derive(Clone, Debug, PartialEq)]
pub struct HeldOut {
    /// The weighted sum over all sequences but the unreliable ones.
    pub log_density: f64,
    /// Its Monte Carlo error, including the bias of a logarithm of a mean.
    pub mcse: f64,
    /// The sequences left out. `hmm_rj::held_out_by_evidence` scores them by other means.
    pub unreliable: Vec<Unreliable>,
}

impl HeldOut {
    /// The sum over all sequences, reliable or not.
    pub fn total(&self) -> f64 {
        let rest = self.unreliable.iter().map(|own| own.weight * own.log_density);
        self.log_density + rest.sum::<f64>()
    }
}

/// One sequence's likelihood, averaged over draws.
struct Average {
    log_density: f64,
    /// Each batch's share of the likelihood, less its share of the draws.
    surpluses: [f64; BATCHES],
}

/// The squared relative error of a mean whose batches have these surpluses.
fn relative_variance(surpluses: &[f64; BATCHES]) -> f64 {
    let squares: f64 = surpluses.iter().map(|surplus| surplus * surplus).sum();
    squares * BATCHES as f64 / (BATCHES - 1) as f64
}

fn average(
    panel: &Panel,
    model: &Model,
    sequence: usize,
    draws: &[&Parameters],
) -> Result<Average, Error> {
    let mut engine = engine_for(panel, model, [sequence])?;
    let mut shares: Vec<f64> = draws.iter().map(|draw| engine.log_likelihood(draw)).collect();
    let log_total = simplex::normalize_logs(&mut shares);
    if !log_total.is_finite() {
        engine.score(draws[0]).map_err(|error| renumber(error, |_| sequence))?;
    }
    let (count, mut surpluses) = (draws.len() as f64, [0.0; BATCHES]);
    for (index, share) in shares.iter().enumerate() {
        surpluses[index * BATCHES / draws.len()] += share - 1.0 / count;
    }
    Ok(Average { log_density: log_total - count.ln(), surpluses })
}

/// The weighted sum over the reliable sequences. They share their draws, so their errors are dependent.
struct Sum {
    log_density: f64,
    surpluses: [f64; BATCHES],
    bias: f64,
}

impl Sum {
    /// Adds the sequences that these draws serve, and returns the rest.
    fn add(
        &mut self,
        panel: &Panel,
        model: &Model,
        waiting: &[Unreliable],
        draws: &[&Parameters],
    ) -> Result<Vec<Unreliable>, Error> {
        let mut rest = Vec::new();
        for chunk in waiting.chunks(CHUNK) {
            let averages: Vec<_> =
                chunk.par_iter().map(|own| average(panel, model, own.sequence, draws)).collect();
            for (own, average) in chunk.iter().zip(averages) {
                let Average { log_density, surpluses } = average?;
                let variance = relative_variance(&surpluses);
                if draws.len() < BATCHES || variance > LARGEST_ERROR.powi(2) {
                    rest.push(Unreliable { log_density, ..*own });
                    continue;
                }
                self.log_density += own.weight * log_density;
                self.bias += own.weight * variance / 2.0;
                for (sum, surplus) in self.surpluses.iter_mut().zip(surpluses) {
                    *sum += own.weight * surplus;
                }
            }
        }
        Ok(rest)
    }
}

/// One sequence of each kind that has any weight, not yet scored.
fn distinct_sequences(panel: &Panel) -> Vec<Unreliable> {
    let group = Group::gather(panel, 0, usize::MAX);
    let unscored = |&sequence| Unreliable { sequence, weight: 0.0, log_density: f64::NAN };
    let mut distinct: Vec<_> = group.distinct.iter().map(unscored).collect();
    for (&kind, &weight) in group.kinds.iter().zip(panel.weights()) {
        distinct[kind].weight += weight as f64;
    }
    distinct.retain(|own| own.weight > 0.0);
    distinct
}

/// The log predictive density of new sequences, Σₛ wₛ log(mean over draws of p(yₛ | draw)), with its error.
///
/// Each sequence is predicted whole, from the initial distribution, and no sequence informs the
/// prediction of another; so a weight w equals w copies. The draws may differ in their number of
/// states, and must be in the order of their chains. 100 to 4,000 of them are used. A sequence that
/// no draw allows is an error.
pub fn held_out(panel: &Panel, model: &Model, draws: &[Parameters]) -> Result<HeldOut, Error> {
    model.check(panel)?;
    let step_cost = step_cost(model, mean_states(draws)?);
    let mut sum = Sum { log_density: 0.0, surpluses: [0.0; BATCHES], bias: 0.0 };
    let (mut waiting, mut used) = (distinct_sequences(panel), 0);
    // The few sequences that a first round leaves may afford more draws.
    for _ in 0..2 {
        let cost = |own: &Unreliable| panel.span(own.sequence).len() as f64 * step_cost + OVERHEAD;
        let affordable = BUDGET / waiting.iter().map(cost).sum::<f64>();
        let thinned = thin(draws, affordable, FEWEST_DRAWS, MOST_DRAWS);
        if thinned.len() > used {
            waiting = sum.add(panel, model, &waiting, &thinned)?;
            used = thinned.len();
        }
    }
    let mcse = relative_variance(&sum.surpluses).sqrt().hypot(sum.bias);
    Ok(HeldOut { log_density: sum.log_density, mcse, unreliable: waiting })
}

/// The [total](HeldOut::total) of [`held_out`], with no word on whether it can be trusted.
pub fn log_predictive_density(
    panel: &Panel,
    model: &Model,
    draws: &[Parameters],
) -> Result<f64, Error> {
    Ok(held_out(panel, model, draws)?.total())
}
