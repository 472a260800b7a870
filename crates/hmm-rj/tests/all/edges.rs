//! Fits at the limits of what data and settings can be.

use hmm_core::family::Categorical;
use hmm_core::{Initial, Model, Panel};
use hmm_rj::{Length, Sampler, Settings};

use crate::exact;
use crate::support::*;

fn for_both_samplers(settings: Settings) -> [Settings; 2] {
    [Sampler::Auto, Sampler::Textbook].map(|sampler| Settings { sampler, ..settings.clone() })
}

#[test]
fn data_that_say_nothing_about_k_return_its_prior() {
    let one_label = Model::new(Categorical::new(1, 1.0).unwrap());
    for (name, panel, model) in [
        ("no data", no_data(&bernoulli()), bernoulli()),
        ("all missing", Panel::from_sequences(&[[f64::NAN; 5]; 2]).unwrap(), bernoulli()),
        ("one value", Panel::from_sequences(&[[1]]).unwrap(), bernoulli()),
        ("one label", Panel::from_sequences(&[[0; 5]; 2]).unwrap(), one_label),
    ] {
        for settings in for_both_samplers(settings(1..=3, 0.02)) {
            let found = probabilities(&converge(panel.clone(), &model, &settings));
            let prior = [Measured { value: 1.0 / 3.0, se: 0.0 }; 3];
            assert_agree(&found, &prior, (name, settings.sampler));
        }
    }
}

#[test]
fn one_state_and_sequences_of_one_step_give_the_beta_posterior() {
    let panel = Panel::from_sequences(&[[1], [1], [0], [1]]).unwrap();
    for settings in for_both_samplers(settings(1..=1, 0.02)) {
        let at = converge(panel.clone(), &bernoulli(), &settings).parameters.unwrap();
        let theta = &at.draws.estimates()[2];
        let found = Measured { value: theta.mean, se: theta.mcse.unwrap() };
        assert_agree(&[found], &[Measured { value: 4.0 / 6.0, se: 0.0 }], settings);
    }
}

#[test]
fn one_chain_gives_the_exact_posterior() {
    for settings in for_both_samplers(Settings { chains: 1, ..settings(1..=3, 0.02) }) {
        let found = probabilities(&converge(exact::panel(), &bernoulli(), &settings));
        assert_agree(&found, &exact::posterior(&bernoulli(), 3), settings);
    }
}

#[test]
fn the_shortest_runs_finish_and_say_that_they_have_not_converged() {
    for (warmup, draws, states) in [(0, 1, 1..=3), (0, 1, 2..=2), (1, 3, 1..=3), (0, 10, 1..=1)] {
        let length = Some(Length { warmup, draws });
        for settings in for_both_samplers(Settings { length, ..settings(states, 0.01) }) {
            let posterior = finish(exact::panel(), &bernoulli(), &settings);
            assert!(!posterior.converged(), "{settings:?}");
            assert!(
                posterior.traces.iter().all(|trace| trace.states.len() == draws),
                "{settings:?}"
            );
            assert!(posterior.parameters.is_some(), "{settings:?}");
        }
    }
}

#[test]
fn a_tiny_alpha_gives_finite_draws() {
    let length = Some(Length { warmup: 50, draws: 100 });
    for (alpha, initial) in [(1e-3, Initial::Stationary), (1e-9, Initial::Free)] {
        for settings in for_both_samplers(Settings { length, ..settings(1..=2, 0.01) }) {
            let model = with_prior(bernoulli(), alpha, 0.0, initial);
            let posterior = finish(exact::panel(), &model, &settings);
            let total: f64 = posterior.states.iter().map(|state| state.probability).sum();
            assert!((total - 1.0).abs() < 1e-9);
            let mut densities = posterior.traces.iter().flat_map(|trace| &trace.log_posterior);
            assert!(
                densities.all(|density| density.is_finite()),
                "{alpha} {initial:?} {settings:?}"
            );
        }
    }
}
