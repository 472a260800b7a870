//! The 90% intervals of a fit at the true K, against the truth.

use hmm_core::Parameters;
use hmm_mcmc::Quantity;
use hmm_mcmc::diagnostics::Estimate;

use super::case::{Case, Emitter, Kind, TRIALS};
use super::climb::smoothed;
use crate::Result;

// With a fixed truth, an interval owes its nominal coverage only where the data outweigh the prior.
// These say where that is. None of them looks at the fit.

/// The fewest steps in a state.
const FEWEST_VISITS: f64 = 30.0;
/// The least mean probability that the true parameters give a state at its own steps.
const LEAST_CLARITY: f64 = 0.8;
/// The fewest expected events behind a rate or a probability.
const FEWEST_EVENTS: f64 = 10.0;
/// The most standard errors by which a flat prior may pull a probability. It costs 0.01 of coverage.
const LARGEST_PULL: f64 = 0.25;

/// An interval that reaches another state's value, and is this many times as wide as it would be
/// with the path known, is of two states.
const ABSURD_WIDTH: f64 = 10.0;
/// The posterior sds between a truth and its median that chance does not explain, even among
/// thousands of parameters with the tails of 30 observations.
const ABSURD_MISS: f64 = 7.0;
/// The width of a normal 90% interval, in sds.
const NORMAL_WIDTH: f64 = 3.29;

#[derive(Default)]
pub struct Coverage {
    pub intervals: usize,
    pub covered: usize,
    /// The first interval that is plainly wrong.
    pub fault: Option<String>,
}

/// The standard error of a probability among so many `outcomes`, if its interval should cover.
fn error_of_probability(chance: f64, trials: f64, outcomes: usize) -> Option<f64> {
    let error = (chance * (1.0 - chance) / trials).sqrt();
    let pull = (1.0 - outcomes as f64 * chance).abs() / trials;
    (trials * chance.min(1.0 - chance) >= FEWEST_EVENTS && pull <= LARGEST_PULL * error)
        .then_some(error)
}

/// For each true value whose interval should cover, its standard error if the path were known.
fn known_path_errors(case: &Case) -> Result<Vec<Option<f64>>> {
    let (truth, model, k) = (&case.truth, case.engine.model(), case.truth.states());
    let weights = smoothed(&mut case.engine.clone(), truth)?;
    let (mut visits, mut recognised) = (vec![0.0; k], vec![0.0; k]);
    for (step, &state) in case.path.iter().enumerate() {
        visits[usize::from(state)] += 1.0;
        recognised[usize::from(state)] += weights[step * k + usize::from(state)];
    }
    let visits_if_clear = |state: usize| {
        let is_clear = recognised[state] >= LEAST_CLARITY * visits[state];
        (is_clear && visits[state] >= FEWEST_VISITS).then_some(visits[state])
    };
    let error = |(quantity, &value): (Quantity, &f64)| match quantity {
        Quantity::Transition(from, to) => {
            visits_if_clear(to)?;
            error_of_probability(value, visits_if_clear(from)?, k)
        }
        Quantity::Emission { state, channel, name } => {
            let visits = visits_if_clear(state)?;
            let own = &truth.emission(state)[model.slots()[channel].parameters()];
            match case.emitters[channel] {
                // A stuck state is not Gaussian.
                Emitter::Gaussian if case.kind == Kind::Stuck && state == 0 => None,
                Emitter::Gaussian if name.stem == "mean" => Some(own[1] / visits.sqrt()),
                Emitter::Gaussian => Some(own[1] / (2.0 * visits).sqrt()),
                Emitter::Poisson => {
                    (value * visits >= FEWEST_EVENTS).then(|| (value / visits).sqrt())
                }
                Emitter::Bernoulli => error_of_probability(value, visits, 2),
                Emitter::Binomial => error_of_probability(value, visits * TRIALS as f64, 2),
                Emitter::Categorical => error_of_probability(value, visits, own.len()),
            }
        }
        _ => None,
    };
    Ok(Quantity::all(model, k).into_iter().zip(truth.values()).map(error).collect())
}

/// Calls `visit` with every order of the states from `fixed` on.
fn each_order(order: &mut [usize], fixed: usize, visit: &mut impl FnMut(&[usize])) {
    if fixed == order.len() {
        visit(order);
    }
    for other in fixed..order.len() {
        order.swap(fixed, other);
        each_order(order, fixed + 1, visit);
        order.swap(fixed, other);
    }
}

/// The estimates, with their states in the order that best matches the truth.
fn matched<'a>(truth: &Parameters, estimates: &'a [Estimate]) -> Vec<&'a Estimate> {
    // Renumbering parameters that hold their own places tells where each estimate goes.
    let (k, mut places) = (truth.states(), truth.clone());
    let parts = places.parts_mut();
    let values = parts.initial.iter_mut().chain(parts.transition).chain(parts.emissions);
    values.zip(0_u32..).for_each(|(value, place)| *value = f64::from(place));

    let (mut moved, mut best, mut least) = (places.clone(), places.clone(), f64::INFINITY);
    each_order(&mut (0..k).collect::<Vec<_>>(), 0, &mut |order| {
        moved.permute_from(&places, order);
        let mut distance = 0.0;
        for (&place, value) in moved.values().iter().zip(truth.values()) {
            let Estimate { q50, sd, .. } = estimates[place as usize];
            // The logarithm keeps one hopeless parameter from deciding the match.
            distance += ((q50 - value) / sd).powi(2).ln_1p();
        }
        if distance < least {
            (best, least) = (moved.clone(), distance);
        }
    });
    best.values().iter().map(|&place| &estimates[place as usize]).collect()
}

/// Judges the `estimates` of a fit at the true K.
pub fn judge(case: &Case, estimates: &[Estimate]) -> Result<Coverage> {
    let mut coverage = Coverage::default();
    // Rounding widens each state, so the fitted model has no true parameters.
    if case.kind == Kind::Rounded {
        return Ok(coverage);
    }
    let (truth, model, k) = (&case.truth, case.engine.model(), case.truth.states());
    let (quantities, estimates) = (Quantity::all(model, k), matched(truth, estimates));
    for (place, error) in known_path_errors(case)?.into_iter().enumerate() {
        let Some(error) = error else { continue };
        let (value, &Estimate { q5, q50, q95, sd, .. }) = (truth.values()[place], estimates[place]);
        coverage.intervals += 1;
        coverage.covered += usize::from((q5..=q95).contains(&value));

        let absurd = ABSURD_WIDTH * NORMAL_WIDTH * error;
        let reaches_another = place.checked_sub(k + k * k).is_some_and(|among_emissions| {
            let others = (0..k).map(|state| truth.emission(state)[among_emissions % model.width()]);
            // A mixed interval may stop just short of the other value, so halfway counts.
            others
                .filter(|other| (other - value).abs() > absurd)
                .any(|other| (q5..=q95).contains(&(0.5 * (value + other))))
        });
        let fault = if reaches_another && q95 - q5 > absurd {
            "mixes two states"
        } else if (q50 - value).abs() > ABSURD_MISS * sd {
            "is far off"
        } else {
            continue;
        };
        let name = quantities[place];
        coverage.fault.get_or_insert(format!("{name} {fault}: {q5:.4} to {q95:.4} for {value:.4}"));
    }
    Ok(coverage)
}
