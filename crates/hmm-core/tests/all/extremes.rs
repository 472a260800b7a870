//! Models and data at which scaled recursions fail.

use hmm_core::family::{Binomial, Gaussian, Poisson};
use hmm_core::{Channel, Counts, Engine, Error, Model, Panel, Parameters};

use crate::reference::Case;
use crate::support::*;

#[test]
fn exact_zeros() {
    let model = &bernoulli();
    let left_to_right = [[0.9, 0.1, 0.0], [0.0, 0.8, 0.2], [0.0, 0.0, 1.0]];
    let full = [[0.8, 0.1, 0.1], [0.1, 0.7, 0.2], [0.3, 0.3, 0.4]];
    for transition in [left_to_right, full] {
        let parameters =
            &Parameters::new(model, &[1.0, 0.0, 0.0], &transition, &[[0.0], [0.5], [1.0]]).unwrap();
        let panel = &simulate_from(model, parameters, &[6, 1, 5, 6, 6], 0.1);
        Case { model, parameters, panel }.check(Case::by_enumeration);
        Case { model, parameters, panel }.check_sampled_counts(500);
        for lengths in [&[3000][..], &[12; 400]] {
            let panel = &simulate_from(model, parameters, lengths, 0.1);
            Case { model, parameters, panel }.check(Case::by_recursion);
        }
    }
}

#[test]
fn impossible_data_say_where() {
    let model = &bernoulli();
    let parameters = &Parameters::new(model, &[0.5; 2], &[[0.5; 2]; 2], &[[0.0]; 2]).unwrap();
    let panel = Panel::from_sequences(&[vec![0, 0], vec![0, 0, 1, 0]]).unwrap();
    for mut engine in engines(&panel, model) {
        assert_eq!(engine.log_likelihood(parameters), f64::NEG_INFINITY);
        assert_eq!(engine.expected_counts(parameters, &mut Counts::default()), f64::NEG_INFINITY);
        assert_eq!(engine.score(parameters), Err(Error::Impossible { sequence: 1, step: 2 }));
        assert_eq!(engine.viterbi(parameters), Err(Error::Impossible { sequence: 1, step: 2 }));
    }
}

#[test]
fn far_outliers() {
    let model = &gaussian();
    let transition = [[0.9, 0.1], [0.2, 0.8]];
    let parameters =
        &Parameters::new(model, &[1.0, 0.0], &transition, &[[0.0, 1.0], [3.0, 2.0]]).unwrap();
    for (length, place) in [(6, 0), (6, 3), (3000, 0), (3000, 1500)] {
        let mut values =
            simulate_from(model, parameters, &[length], 0.0).channels()[0].values().to_vec();
        values[place] = 400.0;
        let panel = &Panel::from_sequences(&[values]).unwrap();
        Case { model, parameters, panel }.check(Case::by_recursion);
    }
}

/// Each change of value costs a factor of `leak`, so the weights fall as fast as they can.
#[test]
fn data_that_the_model_all_but_rules_out() {
    let model = &bernoulli();
    let (_, short) = simulate(model, 3, &[10; 600], 0.0);
    let (_, deep) = simulate(model, 3, &[250; 40], 0.0);
    let (_, long) = simulate(model, 3, &[5000], 0.0);
    for leak in [1e-4, 1e-12, 1e-25, 1e-60, 1e-99, 1e-200] {
        let transition = [[1.0, leak], [leak, 1.0]];
        let parameters =
            &Parameters::new(model, &[0.5; 2], &transition, &[[leak * leak], [1.0]]).unwrap();
        for panel in [&short, &deep, &long] {
            Case { model, parameters, panel }.check(Case::by_recursion);
        }
    }
}

#[test]
fn two_hundred_channels() {
    let family = Gaussian::new(0.0, 3.0, 3.0, 3.0).unwrap();
    let model = &(1..200).fold(Model::new(family), |model, _| model.with_channel(family));
    let (parameters, panel) = &simulate(model, 3, &[5, 30, 1], 0.1);
    Case { model, parameters, panel }.check(Case::by_recursion);
}

/// So large a count is Gaussian to a part in a million.
#[test]
fn counts_of_a_trillion() {
    let poisson = (Model::new(Poisson::new(1.0, 1e-12).unwrap()), 1e12, 1e12);
    let binomial = (Model::new(Binomial::default()), 0.25, 0.75e12);
    for (model, parameter, variance) in [poisson, binomial] {
        let channel = Channel::with_trials(vec![1e12 + 1e6], vec![4e12]).unwrap();
        let parameters = Parameters::new(&model, &[1.0], &[[1.0]], &[[parameter]]).unwrap();
        let mut engine = Engine::new(Panel::new(&[1], vec![channel]).unwrap(), &model).unwrap();
        let expected = -0.5 * (std::f64::consts::TAU * variance).ln() - 0.5e12 / variance;
        assert_close(engine.log_likelihood(&parameters), expected, 1e-6);
    }
}

#[test]
fn a_bad_value_is_located() {
    let panel = Panel::from_sequences(&[vec![0, 1], vec![1, 2]]).unwrap();
    let expected =
        Error::Value { family: "bernoulli", channel: 0, sequence: 1, step: 1, value: 2.0 };
    assert_eq!(Engine::new(panel, &bernoulli()).unwrap_err(), expected);
}

#[test]
fn the_same_with_many_states() {
    let model = &bernoulli();
    let (_, panel) = &simulate(model, 3, &[400], 0.0);
    for leak in [1e-4, 1e-25, 1e-90] {
        let row = |from| (0..18).map(|to| if from == to { 1.0 } else { leak }).collect();
        let transition: Vec<Vec<f64>> = (0..18).map(row).collect();
        let thetas = [[leak * leak], [1.0]].repeat(9);
        let parameters = &Parameters::new(model, &[1.0 / 18.0; 18], &transition, &thetas).unwrap();
        Case { model, parameters, panel }.check(Case::by_recursion);
    }
}

#[test]
fn a_rare_outcome_among_very_many_trials_has_the_right_distribution() {
    // A power of two, so that 1 − theta is exact.
    let (trials, theta) = (1e12_f64, 0.5_f64.powi(38));
    let (mut term, mut sum) = ((trials * (-theta).ln_1p()).exp(), 0.0);
    for count in (0..12).map(f64::from) {
        sum += term;
        term *= (trials - count) / (count + 1.0) * theta / (1.0 - theta);
        let cdf =
            |theta, value| hmm_core::Family::cdf(&Binomial::default(), &[theta], value, trials);
        assert_close(cdf(theta, count), sum, 1e-9);
        assert_close(1.0 - cdf(1.0 - theta, trials - count - 1.0), sum, 1e-9);
    }
}
