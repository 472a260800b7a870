//! Models, data and comparisons that the tests share.

use hmm_core::family::{Bernoulli, Binomial, Categorical, Gaussian, Poisson};
use hmm_core::{Channel, Engine, Generator, Model, Panel, Parameters, VectorLevel, random};
use hmm_sim::{Simulator, from_prior};
use rand::RngExt;

pub const TRIALS: u64 = 12;

pub fn rng(key: usize) -> Generator {
    random::stream(1, &[key as u64])
}

pub fn bernoulli() -> Model {
    Model::new(Bernoulli::default())
}

pub fn categorical(labels: usize) -> Model {
    Model::new(Categorical::new(labels, 1.0).unwrap())
}

pub fn gaussian() -> Model {
    Model::new(Gaussian::new(0.0, 1.0, 3.0, 3.0).unwrap())
}

/// One channel of each family, none with a flat prior.
pub fn mixed() -> Model {
    Model::new(Bernoulli::new(2.0, 3.0).unwrap())
        .with_channel(Binomial::new(3.0, 1.5).unwrap())
        .with_channel(Categorical::new(3, 2.0).unwrap())
        .with_channel(Poisson::new(4.0, 1.5).unwrap())
        .with_channel(Gaussian::new(1.0, 2.0, 3.0, 2.0).unwrap().with_floor(0.6).unwrap())
}

/// Parameters from the prior and data from them, with a share of the cells missing.
pub fn simulate(
    model: &Model,
    states: usize,
    lengths: &[usize],
    missing: f64,
) -> (Parameters, Panel) {
    let rng = &mut rng(states + 100 * lengths.len());
    let parameters = from_prior(model, states, rng).unwrap();
    let panel = simulate_from(model, &parameters, lengths, missing);
    (parameters, panel)
}

pub fn simulate_from(model: &Model, truth: &Parameters, lengths: &[usize], missing: f64) -> Panel {
    let rng = &mut rng(lengths.len());
    let simulator = (0..model.slots().len())
        .fold(Simulator::new(model, truth), |simulator, channel| {
            simulator.with_trials(channel, TRIALS)
        });
    let full = simulator.panel(lengths, rng).unwrap().panel;
    let thin = |channel: &Channel| {
        let cells = channel.all();
        let keep = |&value: &f64| if rng.random_bool(missing) { f64::NAN } else { value };
        let values: Vec<f64> = cells.values.iter().map(keep).collect();
        Channel::with_trials(values.clone(), cells.trials.to_vec()).unwrap_or(Channel::new(values))
    };
    Panel::new(lengths, full.channels().iter().map(thin).collect()).unwrap()
}

/// An engine at each vector level.
pub fn engines(panel: &Panel, model: &Model) -> Vec<Engine> {
    let engine = Engine::new(panel.clone(), model).unwrap();
    VectorLevel::available().into_iter().map(|level| engine.clone().with_level(level)).collect()
}

/// Within `tolerance`, which is relative for numbers above 1.
#[track_caller]
pub fn assert_close(found: f64, expected: f64, tolerance: f64) {
    assert!(
        (found - expected).abs() <= tolerance * expected.abs().max(1.0),
        "found {found}, expected {expected}"
    );
}

#[track_caller]
pub fn assert_all_close(found: &[f64], expected: &[f64], tolerance: f64) {
    assert_eq!(found.len(), expected.len());
    for (&found, &expected) in found.iter().zip(expected) {
        assert_close(found, expected, tolerance);
    }
}

/// Whether `hits` of `draws` fit `chance`. The bound of six standard errors and a few counts gives a
/// false alarm about once in 10⁸ calls.
pub fn fits_chance(hits: f64, draws: f64, chance: f64) -> bool {
    (hits - draws * chance).abs() <= 6.0 * (draws * chance * (1.0 - chance)).abs().sqrt() + 5.0
}

/// The derivatives of `function`, a column an argument, by central differences.
pub fn differences(
    at: &[f64],
    mut function: impl FnMut(&[f64]) -> Vec<f64>,
) -> nalgebra::DMatrix<f64> {
    const STEP: f64 = 1e-6;
    let column = |index: usize| {
        let mut moved = |by: f64| {
            let mut point = at.to_vec();
            point[index] += by;
            nalgebra::DVector::from_vec(function(&point))
        };
        (moved(STEP) - moved(-STEP)) / (2.0 * STEP)
    };
    nalgebra::DMatrix::from_columns(&(0..at.len()).map(column).collect::<Vec<_>>())
}
