//! The judge's own way to a mode, and bounds on mass. It shares no search with the sampler.

use std::f64::consts::{E, TAU};

use hmm_core::{Counts, Engine, Parameters};
use hmm_rj::MIN_ESS;
use nalgebra::{DMatrix, DVector};
use statrs::function::factorial::ln_factorial;

use super::case::Case;
use super::tally::{Tally, log_share_of_simplex, shares};
use crate::Result;

/// A climb that ends early makes the judge lenient, never unjust.
const MOST_ITERATIONS: usize = 200;
const SMALLEST_GAIN: f64 = 1e-3;

/// Where a climb ended.
pub struct Summit {
    /// The [`height`] there.
    pub height: f64,
    /// A lower bound on log p(y | K), from this mode under one numbering of its states.
    pub log_mass: f64,
}

/// The log posterior density, up to the evidence.
pub fn height(engine: &mut Engine, parameters: &Parameters) -> f64 {
    engine.log_likelihood(parameters) + engine.model().log_prior(parameters)
}

/// Each state's probability at each step, given all the data: a row a step.
pub fn smoothed(engine: &mut Engine, parameters: &Parameters) -> Result<Vec<f64>> {
    let mut filtered = vec![0.0; engine.panel().steps() * parameters.states()];
    let mut smoothed = filtered.clone();
    engine.add_state_probabilities(parameters, &mut filtered, &mut smoothed)?;
    Ok(smoothed)
}

/// One step of EM. It returns the new parameters and the bound on the mass.
///
/// For any distribution q of the paths, Jensen's inequality gives
/// log p(y | K) ≥ log ∫ exp(E_q log p(y, path | θ)) p(θ) dθ + entropy(q). At a mode, with q the
/// paths' distribution there, this is the log-likelihood plus each tally's log share. It is
/// Cheeseman and Stutz's approximation, and is close when the paths are nearly known.
fn step(
    case: &Case,
    engine: &mut Engine,
    here: &Parameters,
    wants_mass: bool,
) -> Result<(Parameters, f64)> {
    let (k, mut counts, mut next) = (here.states(), Counts::default(), here.clone());
    let mut log_mass = engine.expected_counts(here, &mut counts);
    let weights = smoothed(engine, here)?;
    let (model, parts) = (engine.model(), next.parts_mut());

    parts.initial.copy_from_slice(&shares(counts.initial()));
    log_mass += log_share_of_simplex(counts.initial());
    for state in 0..k {
        parts.transition[state * k..][..k].copy_from_slice(&shares(counts.row(state)));
        log_mass += log_share_of_simplex(counts.row(state));
        for (channel, slot) in model.slots().iter().enumerate() {
            let values = engine.panel().channels()[channel].values().iter().copied();
            let cells = values.zip(weights[state..].iter().copied().step_by(k));
            let own = &mut parts.emissions[state * model.width()..][slot.parameters()];
            let tally =
                Tally::of(case.emitters[channel], own.len(), cells.filter(|cell| !cell.0.is_nan()));
            tally.maximise(slot.family(), own);
            if wants_mass {
                log_mass += tally.log_share(slot.family(), own);
            }
        }
    }
    Ok((next, log_mass))
}

/// Climbs from `start` by EM.
pub fn climb(case: &Case, start: &Parameters) -> Result<Summit> {
    let engine = &mut case.engine.clone();
    let (mut here, mut reached) = (start.clone(), f64::NEG_INFINITY);
    for _ in 0..MOST_ITERATIONS {
        here = step(case, engine, &here, false)?.0;
        let before = std::mem::replace(&mut reached, height(engine, &here));
        if reached - before < SMALLEST_GAIN {
            break;
        }
    }
    // Away from a mode the shares are of a higher peak than `here`, which only lowers the bound.
    Ok(Summit { height: reached, log_mass: step(case, engine, &here, true)?.1 })
}

/// An upper bound on the log of the mass that relabelled `draws` explore, under all numberings.
///
/// The log mass is the draws' mean log density plus their entropy, and no distribution has more
/// entropy than the normal with its covariance.
pub fn most_log_mass(engine: &Engine, draws: &[Parameters]) -> Result<f64> {
    let (engine, count) = (&mut engine.clone(), draws.len() as f64);
    let (mut points, mut mean_density) = (Vec::new(), 0.0);
    for draw in draws {
        mean_density += (height(engine, draw) + engine.model().log_jacobian(draw)) / count;
        let mut free = Vec::new();
        engine.model().to_free(draw, &mut free);
        points.push(DVector::from_vec(free));
    }
    let mut centred = DMatrix::from_columns(&points);
    let mean = centred.column_mean();
    centred.column_iter_mut().for_each(|mut point| point -= &mean);
    let covariance = &centred * centred.transpose() / count;
    let root = covariance.cholesky().ok_or("the draws do not vary in every direction")?;
    let dimension = mean.len() as f64;
    let entropy = 0.5 * (dimension * (TAU * E).ln() + root.ln_determinant());
    // A covariance from few effective draws understates the entropy by about this much.
    let shortfall = dimension * (dimension + 1.0) / (4.0 * MIN_ESS);
    Ok(mean_density + entropy + shortfall + ln_factorial(draws[0].states() as u64))
}
