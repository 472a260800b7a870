//! What the draws at one K say about covariates and subjects.

use hmm_core::{Engine, Error, Model, Panel, Parameters, Role, Variable, markov};
use nalgebra::{DMatrix, DVector};
use rayon::prelude::*;

use super::draws::{check_states, mean_states, step_cost, thin};
use super::long_run::Interval;

/// Nanoseconds of work that the draws are thinned to.
const BUDGET: f64 = 2e9;
/// A covariance needs this many draws for each coefficient.
const DRAWS_A_COEFFICIENT: usize = 10;

/// The log Bayes factor for the coefficients of `variables` against their all being 0, given K.
///
/// It is Savage and Dickey's ratio of the prior to the posterior density at 0, with the posterior taken as
/// normal. So it is rough where it is large. `draws` are [relabelled](crate::Draws). `None` if they are
/// too few, or a variable is no coefficient with a normal prior, or with one state there is nothing to test.
pub fn log_bayes_factor(
    model: &Model,
    draws: &[Parameters],
    variables: &[&Variable],
) -> Option<f64> {
    let (states, mut places, mut log_prior) = (draws.first()?.states(), Vec::new(), 0.0);
    for variable in variables {
        let mut own: Vec<usize> = variable.elements.iter().map(|element| element.place).collect();
        let sd = model.prior_sd(variable)?;
        if let Role::InitialSlope(_) = variable.role {
            // Differences from the first state's slope have the covariance sd² (I + 1 1ᵀ).
            own.remove(0);
            log_prior -= 0.5 * (states as f64).ln();
        }
        log_prior -= own.len() as f64 * sd.ln();
        places.extend(own);
    }
    (!places.is_empty() && draws.len() >= DRAWS_A_COEFFICIENT * places.len()).then_some(())?;
    let mut table =
        DMatrix::from_fn(places.len(), draws.len(), |row, draw| draws[draw].values()[places[row]]);
    let mean: DVector<f64> = table.column_mean();
    table.column_iter_mut().for_each(|mut column| column -= &mean);
    let covariance = (&table * table.transpose() / (draws.len() - 1) as f64).cholesky()?;
    Some(log_prior + 0.5 * (covariance.ln_determinant() + mean.dot(&covariance.solve(&mean))))
}

/// The hidden chain where the covariates stay at some values.
#[derive(Clone, Debug, PartialEq)]
pub struct ChainAt {
    /// The chance of each move, row by row.
    pub transition: Vec<Interval>,
    /// The long-run share of each state; `None` if that depends on where the chain starts.
    pub stationary: Vec<Option<Interval>>,
}

/// The chain under relabelled `draws`, where each of the panel's covariates has this `value`.
pub fn chain_at(
    model: &Model,
    draws: &[Parameters],
    value: impl Fn(usize) -> f64,
) -> Result<ChainAt, Error> {
    let states = mean_states(draws).map(|_| draws[0].states())?;
    check_states(draws, states)?;
    let (mut matrices, mut shares) = (Vec::new(), Vec::new());
    for draw in draws {
        let (matrix, mut stationary) = (model.transition_at(draw, &value), vec![0.0; states]);
        shares.extend(markov::stationary(&matrix, &mut stationary).is_ok().then_some(stationary));
        matrices.push(matrix);
    }
    let interval =
        |rows: &[Vec<f64>], place: usize| Interval::of(rows.iter().map(|row| row[place]));
    let transition: Option<Vec<Interval>> =
        (0..states * states).map(|entry| interval(&matrices, entry)).collect();
    Ok(ChainAt {
        transition: transition
            .ok_or_else(|| Error::Term("the covariates must be finite".into()))?,
        stationary: (0..states).map(|state| interval(&shares, state)).collect(),
    })
}

/// One sequence's level in one channel, on the channel's link scale.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct SubjectLevel {
    /// The sequence, from 0.
    pub sequence: usize,
    /// The channel, from 0.
    pub channel: usize,
    /// The posterior mean.
    pub mean: f64,
    /// The posterior sd.
    pub sd: f64,
}

/// The level of each sequence in each channel that has such levels, averaged over 8 to 400 of `draws`.
pub fn subject_levels(
    panel: &Panel,
    model: &Model,
    draws: &[Parameters],
) -> Result<Vec<SubjectLevel>, Error> {
    let cost = panel.steps() as f64 * step_cost(model, mean_states(draws)?);
    let (draws, engine) = (thin(draws, BUDGET / cost, 8, 400), Engine::new(panel.clone(), model)?);
    let moments: Vec<_> = draws.par_iter().map(|draw| engine.levels(draw)).collect();
    let moments = moments.into_iter().collect::<Result<Vec<_>, _>>()?;
    // With one state, an emission follows one initial and one transition probability.
    let spreads = model.variables(1).into_iter().filter(|variable| variable.role == Role::Subjects);
    let spreads: Vec<(usize, usize)> =
        spreads.filter_map(|own| Some((own.channel?, own.elements[0].place - 2))).collect();
    let mut levels = Vec::new();
    for sequence in 0..panel.sequences() {
        for &(channel, place) in &spreads {
            let (mut mean, mut square) = (0.0, 0.0);
            for (draw, moments) in draws.iter().zip(&moments) {
                let (spread, [centre, variance]) = (draw.emission(0)[place], moments[sequence]);
                mean += spread * centre / draws.len() as f64;
                square += spread * spread * (variance + centre * centre) / draws.len() as f64;
            }
            levels.push(SubjectLevel {
                sequence,
                channel,
                mean,
                sd: (square - mean * mean).max(0.0).sqrt(),
            });
        }
    }
    Ok(levels)
}
