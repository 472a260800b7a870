//! How well a posterior predicts new data.

use hmm_core::{Error, Model, Panel, Parameters, simplex};
use rayon::prelude::*;

use super::draws::{mean_states, step_cost, thin};
use super::sequences::{Group, engine_for, renumber};

/// Nanoseconds of work that the draws are thinned to.
const BUDGET: f64 = 5e9;

/// The log predictive density of new sequences: Σₛ wₛ log(mean over draws of p(yₛ | draw)).
///
/// Each sequence is predicted whole, from the initial distribution, and no sequence informs the
/// prediction of another; so a weight w equals w copies. The draws may differ in their number of
/// states, and 100 to 4,000 of them are used. A sequence that no draw allows is an error.
pub fn log_predictive_density(
    panel: &Panel,
    model: &Model,
    draws: &[Parameters],
) -> Result<f64, Error> {
    model.check(panel)?;
    let group = Group::gather(panel, 0, usize::MAX);
    let mut weights = vec![0.0; group.distinct.len()];
    for (&kind, &weight) in group.kinds.iter().zip(panel.weights()) {
        weights[kind] += weight as f64;
    }
    let cost = group.distinct_steps(panel) * step_cost(model, mean_states(draws)?)
        + 200.0 * weights.len() as f64;
    let draws = thin(draws, BUDGET / cost, 100, 4000);
    let term = |(&sequence, &weight): (&usize, &f64)| -> Result<f64, Error> {
        if weight == 0.0 {
            return Ok(0.0);
        }
        let mut engine = engine_for(panel, model, [sequence])?;
        let mut logs: Vec<f64> = draws.iter().map(|draw| engine.log_likelihood(draw)).collect();
        let log_total = simplex::normalize_logs(&mut logs);
        if !log_total.is_finite() {
            engine.score(draws[0]).map_err(|error| renumber(error, |_| sequence))?;
        }
        Ok(weight * (log_total - (draws.len() as f64).ln()))
    };
    let terms: Vec<_> = group.distinct.par_iter().zip(&weights).map(term).collect();
    terms.into_iter().sum()
}
