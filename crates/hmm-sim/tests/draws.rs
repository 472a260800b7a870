//! Simulated data against their model.

use hmm_core::family::{Bernoulli, Binomial, Categorical, Gaussian, Poisson};
use hmm_core::{ChainPrior, Initial, Model, Parameters, random};
use hmm_sim::{Simulated, Simulator, from_prior};

const TRIALS: u64 = 9;

fn model() -> Model {
    Model::new(Bernoulli::default())
        .with_channel(Binomial::default())
        .with_channel(Categorical::new(3, 1.0).unwrap())
        .with_channel(Poisson::new(1.0, 1.0).unwrap())
        .with_channel(Gaussian::new(0.0, 1.0, 1.0, 1.0).unwrap())
}

fn truth(stay: f64, rate: f64) -> Parameters {
    let emissions =
        [[0.2, 0.1, 0.5, 0.3, 0.2, rate, -1.0, 0.5], [0.7, 0.4, 0.1, 0.0, 0.9, 4.0, 2.0, 3.0]];
    Parameters::new(&model(), &[0.3, 0.7], &[[stay, 1.0 - stay], [0.25, 0.75]], &emissions).unwrap()
}

fn simulate(parameters: &Parameters, lengths: &[usize]) -> Simulated {
    let rng = &mut random::stream(1, &[]);
    Simulator::new(&model(), parameters).with_trials(1, TRIALS).panel(lengths, rng).unwrap()
}

/// Within five standard errors: a false alarm once in a million calls.
fn fits(outcomes: impl Iterator<Item = bool>, chance: f64) -> bool {
    let (draws, hits) =
        outcomes.fold((0.0, 0.0), |(draws, hits), hit| (draws + 1.0, hits + f64::from(hit)));
    (hits - draws * chance).abs() <= 5.0 * (draws * chance * (1.0 - chance)).sqrt() + 3.0
}

fn follows(Simulated { panel, states }: &Simulated, parameters: &Parameters) -> bool {
    let mut fit = fits(states.chunks(10).map(|path| path[0] == 0), parameters.initial()[0]);
    for state in 0..2 {
        let moves = states.chunks(10).flat_map(|path| path.windows(2));
        let from_here = moves.filter(|pair| usize::from(pair[0]) == state);
        fit &= fits(from_here.map(|pair| pair[1] == 0), parameters.row(state)[0]);
        for (slot, channel) in model().slots().iter().zip(panel.channels()) {
            let here =
                channel.values().iter().zip(states).filter(|(_, at)| usize::from(**at) == state);
            for cut in [-1.0, 0.0, 1.0, 2.0, 4.0] {
                let own = &parameters.emission(state)[slot.parameters()];
                let chance = slot.family().cdf(own, cut, TRIALS as f64);
                fit &= fits(here.clone().map(|(&value, _)| value <= cut), chance);
            }
        }
    }
    fit
}

#[test]
fn data_follow_their_model_and_no_other() {
    let simulated = simulate(&truth(0.9, 1.0), &[10; 10_000]);
    assert!(follows(&simulated, &truth(0.9, 1.0)));
    assert!(!follows(&simulated, &truth(0.88, 1.0)));
    assert!(!follows(&simulated, &truth(0.9, 1.1)));
}

#[test]
fn prior_rows_are_sticky_dirichlet() {
    let model = model().with_chain_prior(ChainPrior::new(1.0, 3.0, Initial::Stationary).unwrap());
    let rng = &mut random::stream(1, &[]);
    let draws: Vec<_> = (0..10_000).map(|_| from_prior(&model, 2, rng).unwrap()).collect();
    for cut in [0.5_f64, 0.8, 0.95] {
        // Beta(4, 1).
        assert!(fits(draws.iter().map(|draw| draw.row(1)[1] < cut), cut.powi(4)));
    }
    for draw in &draws {
        let [out, back] =
            [(0, 1), (1, 0)].map(|(from, to)| draw.initial()[from] * draw.row(from)[to]);
        assert!((out - back).abs() < 1e-14);
    }
}

/// A saved seed must keep giving the same data.
#[test]
fn draws_are_pinned() {
    let Simulated { panel, states } = simulate(&truth(0.9, 1.0), &[2, 2]);
    let rounded = |value: &f64| (value * 1e6).round() / 1e6;
    let values: Vec<Vec<f64>> = panel
        .channels()
        .iter()
        .map(|channel| channel.values().iter().map(rounded).collect())
        .collect();
    assert_eq!(states, [1, 1, 0, 1]);
    assert_eq!(values[..2], [[1.0, 1.0, 0.0, 0.0], [5.0, 3.0, 2.0, 1.0]]);
    assert_eq!(values[2..4], [[2.0, 2.0, 1.0, 2.0], [3.0, 3.0, 1.0, 5.0]]);
    assert_eq!(values[4], [-2.513297, 0.159221, -1.357879, 1.395437]);
}
