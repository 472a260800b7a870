//! A whole model's prior, coordinates and gradient.

use hmm_core::{ChainPrior, Counts, Engine, Initial, Model, Parameters};
use statrs::distribution::{Beta, Continuous};

use crate::support::*;

fn chain_priors() -> impl Iterator<Item = ChainPrior> {
    let shapes = [(1.0, 0.0), (1.7, 4.0)].into_iter();
    shapes.flat_map(|(alpha, sticky)| {
        [Initial::Free, Initial::Stationary]
            .map(|start| ChainPrior::new(alpha, sticky, start).unwrap())
    })
}

fn at(model: &Model, states: usize, free: &[f64]) -> Parameters {
    let mut parameters = Parameters::neutral(model, states).unwrap();
    model.from_free(states, free, &mut parameters);
    parameters
}

#[test]
fn coordinates_round_trip_and_the_gradient_matches_differences() {
    for (prior, states) in
        chain_priors().flat_map(|prior| [1, 2, 4, 9].map(|states| (prior, states)))
    {
        let model = &mixed().with_chain_prior(prior);
        let (parameters, panel) = simulate(model, states, &[7, 1, 12, 3], 0.2);
        let (mut engine, mut free) = (Engine::new(panel, model).unwrap(), Vec::new());
        model.to_free(&parameters, &mut free);
        assert_all_close(at(model, states, &free).values(), parameters.values(), 1e-12);

        let (mut counts, mut gradient) = (Counts::default(), free.clone());
        engine.expected_counts(&parameters, &mut counts);
        model.gradient(&parameters, &counts, &mut gradient);
        let slopes = differences(&free, |free| {
            let point = &at(model, states, free);
            vec![engine.log_likelihood(point) + model.log_prior(point) + model.log_jacobian(point)]
        });
        assert_all_close(&gradient, slopes.as_slice(), 1e-6);
    }
}

#[test]
fn extreme_coordinates_give_valid_parameters() {
    let model = &bernoulli();
    let free: Vec<f64> =
        (0..model.dimension(4)).map(|index| [900.0, -900.0, 3.0, 0.0][index % 4]).collect();
    let parameters = at(model, 4, &free);
    assert!(parameters.values().iter().all(|&value| value > 0.0 && value <= 1.0));
    (0..4).for_each(|state| assert_close(parameters.row(state).iter().sum(), 1.0, 1e-14));
    // A theta that rounds to 1 lies beyond the coordinates' reach, and kernels must refuse it.
    assert_eq!(model.log_jacobian(&parameters), f64::NEG_INFINITY);
    let (chain, thetas) = free.split_at(free.len() - 4);
    let reachable: Vec<f64> =
        chain.iter().copied().chain(thetas.iter().map(|logit| logit.min(25.0))).collect();
    assert!(model.log_jacobian(&at(model, 4, &reachable)).is_finite());
}

#[test]
fn the_chain_prior_has_its_constants() {
    for prior in chain_priors() {
        let model = &bernoulli().with_chain_prior(prior);
        let (parameters, _) = simulate(model, 2, &[], 0.0);
        let stay = Beta::new(prior.alpha() + prior.sticky(), prior.alpha()).unwrap();
        let expected = stay.ln_pdf(parameters.row(0)[0]) + stay.ln_pdf(parameters.row(1)[1]);
        assert_close(model.log_prior(&parameters), expected, 1e-12);
    }
    // Four flat densities on a triangle of area ½.
    assert_close(bernoulli().log_prior(&simulate(&bernoulli(), 3, &[], 0.0).0), 16_f64.ln(), 1e-12);
}
