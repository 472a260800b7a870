//! Choosing as many draws as a job can afford, and small sums over them.

use hmm_core::{Error, Model, Parameters};

/// Refuses an empty set of draws, and returns their mean number of states.
pub(super) fn mean_states(draws: &[Parameters]) -> Result<f64, Error> {
    let count = Error::check_positive("the number of draws", draws.len() as f64)?;
    Ok(draws.iter().map(|draw| draw.states() as f64).sum::<f64>() / count)
}

/// Refuses draws that do not all have `states` states.
pub(super) fn check_states(draws: &[Parameters], states: usize) -> Result<(), Error> {
    draws.iter().find(|draw| draw.states() != states).map_or(Ok(()), |draw| {
        Err(Error::Size { what: "states in a draw", expected: states, found: draw.states() })
    })
}

/// `count` evenly spaced draws, with repeats if there are fewer.
pub(super) fn spaced(draws: &[Parameters], count: usize) -> Vec<&Parameters> {
    (0..count).map(|index| &draws[(2 * index + 1) * draws.len() / (2 * count)]).collect()
}

/// The draws that can be afforded, within the given bounds, or all if there are fewer.
pub(super) fn thin(
    draws: &[Parameters],
    affordable: f64,
    fewest: usize,
    most: usize,
) -> Vec<&Parameters> {
    spaced(draws, (affordable as usize).clamp(fewest, most).min(draws.len()))
}

/// Rough nanoseconds for the state probabilities of one step under one draw.
pub(super) fn step_cost(model: &Model, states: f64) -> f64 {
    /// The passes over a subject that its levels take.
    const LEVELS: f64 = 40.0;
    let terms = model.terms();
    if !terms.are_stepwise() {
        return 8.0 + states * (3.0 + 0.2 * states + model.slots().len() as f64);
    }
    let edges = states.powi(terms.noise_order().max(1) as i32 + 1);
    (60.0 + 50.0 * edges) * if terms.has_subjects() { LEVELS } else { 1.0 }
}

/// The value at a share of the way through sorted values, of which there must be some.
pub(super) fn quantile(sorted: &[f64], level: f64) -> f64 {
    sorted[(level * (sorted.len() - 1) as f64).round() as usize]
}

/// Writes the distribution of the state one step after `now`.
pub(super) fn advance(draw: &Parameters, now: &[f64], next: &mut [f64]) {
    next.fill(0.0);
    for (from, share) in now.iter().enumerate() {
        next.iter_mut().zip(draw.row(from)).for_each(|(next, chance)| *next += share * chance);
    }
}
