//! Whole fits of real values under the default prior.

use hmm_core::family::Gaussian;
use hmm_core::{Model, Panel, Parameters};
use hmm_rj::{Posterior, Settings};

use crate::support::*;

/// A series from two sticky states, each given as its mean and sd.
fn series(emissions: [[f64; 2]; 2], length: usize) -> Vec<f64> {
    let model = &Model::new(Gaussian::new(0.0, 1.0, 1.0, 1.0).unwrap());
    let truth = Parameters::new(model, &[0.5; 2], &[[0.96, 0.04], [0.04, 0.96]], &emissions);
    simulate(model, &truth.unwrap(), &[length], 1).channels()[0].values().to_vec()
}

fn fit(values: impl Iterator<Item = f64>, settings: &Settings) -> Posterior {
    let panel = Panel::from_sequences(&[values.collect::<Vec<_>>()]).unwrap();
    let model = Model::new(Gaussian::for_data(&panel, 0).unwrap());
    converge(panel, &model, settings)
}

#[test]
fn units_and_origin_do_not_move_the_posterior() {
    let values = series([[0.0, 1.0], [1.5, 1.0]], 40);
    let [plain, large, small] = [(1.0, 0.0), (1e6, 1e11), (-1e-7, 3e-4)].map(|(unit, origin)| {
        probabilities(&fit(
            values.iter().map(|value| value * unit + origin),
            &settings(1..=3, 0.015),
        ))
    });
    assert!(plain.iter().all(|share| share.value < 0.95), "too sure to show a change: {plain:?}");
    assert_agree(&large, &plain, "large");
    assert_agree(&small, &plain, "small");
}

#[test]
fn rounded_and_heaped_values_grow_no_false_states() {
    let (noise, settings) = (series([[0.0, 1.0]; 2], 600), &settings(1..=2, 0.03));
    let rounded = noise.iter().map(|value| (2.0 * value).round() / 2.0);
    assert_eq!(fit(rounded, settings).selected, 1);
    let heaped = noise.iter().enumerate().map(|(at, &value)| if at % 7 == 0 { 0.0 } else { value });
    assert_eq!(fit(heaped, settings).selected, 1);
}

#[test]
fn regimes_that_differ_only_in_variance_are_found_and_numbered_by_it() {
    let values = series([[0.0, 1.0], [0.0, 4.0]], 400);
    // Mirroring the data swaps the order of the two estimated means.
    for sign in [1.0, -1.0] {
        let posterior = fit(values.iter().map(|value| sign * value), &settings(1..=3, 0.03));
        assert_eq!(posterior.selected, 2);
        let at = posterior.parameters.unwrap();
        for draw in at.draws.sample(usize::MAX).iter().chain([&at.mode]) {
            assert!(draw.emission(0)[1] < 2.0 && draw.emission(1)[1] > 2.0, "{draw:?}");
        }
    }
}

/// Many of the pairs are equal, which a state with a correlation of 1 would fit without bound.
#[test]
fn rounded_correlated_noise_has_one_state() {
    let rng = &mut hmm_core::random::stream(1, &[]);
    let mut normal = || hmm_core::random::normal(rng);
    let pair = |_| {
        let common = 2.0 * normal();
        ((common + normal()).round(), (common + normal()).round())
    };
    let (first, second) = (0..600).map(pair).unzip();
    let panel = Panel::new(&[600], [first, second].map(hmm_core::Channel::new).into()).unwrap();
    let [first, second] = [0, 1].map(|channel| Gaussian::for_data(&panel, channel).unwrap());
    let terms = hmm_core::Terms { correlated: vec![0, 1], ..Default::default() };
    let model = Model::new(first).with_channel(second).with_terms(terms).unwrap();
    let posterior = converge(panel, &model, &settings(1..=2, 0.05));
    assert_eq!(posterior.selected, 1, "{:?}", posterior.states);
}
