//! Whole fits against exact posteriors and against figures computed without reversible jump.

use hmm_core::family::Poisson;
use hmm_core::{Engine, Model, Panel, Parameters};
use hmm_rj::{Fit, Length, Note, Posterior, Sampler, Settings};

use crate::exact;
use crate::support::*;

const SAMPLERS: [Sampler; 2] = [Sampler::Auto, Sampler::Textbook];

fn rows(text: &str, header: usize) -> Vec<Vec<f64>> {
    let row = |line: &str| line.split(',').map(|cell| cell.parse().unwrap()).collect();
    text.lines().skip(header).map(row).collect()
}

/// The reference evidences, from sequential Monte Carlo, leave 0.04 of a probability to chance.
fn check_states(panel: &Panel, expected: [f64; 6]) {
    for sampler in SAMPLERS {
        let settings = Settings { sampler, ..settings(1..=6, 0.01) };
        let found = probabilities(&converge(panel.clone(), &bernoulli(), &settings));
        let is_near = |(found, expected): (&Measured, f64)| (found.value - expected).abs() < 0.04;
        assert!(found.iter().zip(expected).all(is_near), "{sampler:?}: {found:?}");
    }
}

#[test]
fn both_samplers_give_the_exact_posterior_of_a_tiny_panel() {
    for model in &priors() {
        let expected = exact::posterior(model, 4);
        for sampler in SAMPLERS {
            let settings = Settings { sampler, ..settings(1..=4, 0.008) };
            let found = probabilities(&converge(exact::panel(), model, &settings));
            assert_agree(&found, &expected, (sampler, model.chain_prior()));
        }
    }
}

#[test]
fn the_geyser_has_the_reference_posterior() {
    let series = rows(include_str!("../../../../examples/geyser_binary.csv"), 1).concat();
    check_states(&Panel::from_sequences(&[series]).unwrap(), [0.0, 0.943, 0.055, 0.002, 0.0, 0.0]);
}

#[test]
fn the_wheeze_panel_has_the_reference_posterior() {
    let rows = rows(include_str!("../../../../examples/ohio_wheeze.csv"), 1);
    let children = rows.chunk_by(|a, b| a[1] == b[1]);
    let children: Vec<Vec<f64>> =
        children.map(|years| years.iter().map(|year| year[0]).collect()).collect();
    let panel = Panel::from_sequences(&children).unwrap();
    check_states(&panel, [0.0, 0.876, 0.117, 0.007, 0.0, 0.0]);
    // Some of these glimpse a K that has no saved draw, which must not cost them every figure.
    for seed in 0..4 {
        let posterior =
            converge(panel.clone(), &bernoulli(), &Settings { seed, ..Settings::default() });
        assert!(!posterior.sensitivity.is_empty(), "seed {seed}");
    }
}

#[test]
fn the_papers_parameters_match_stan() {
    let panel = Panel::from_sequences(&rows(include_str!("../../../../examples/paper.csv"), 0));
    let posterior = converge(panel.unwrap(), &bernoulli(), &settings(2..=2, 0.01));
    let draws = posterior.parameters.unwrap().draws;
    // The place, mean and sd of initial[1], both chances of staying and both θ, from 100,000 draws.
    let stan = [
        (0, 0.579, 0.121),
        (2, 0.891, 0.059),
        (5, 0.856, 0.077),
        (6, 0.343, 0.041),
        (7, 0.671, 0.056),
    ];
    for (place, value, sd) in stan {
        let estimate = &draws.estimates()[place];
        let found = Measured { value: estimate.mean, se: estimate.mcse.unwrap() };
        assert_agree(&[found], &[Measured { value, se: 0.01 * sd }], place);
        assert!((estimate.sd / sd - 1.0).abs() < 0.2, "{place}: {estimate:?}");
    }
}

/// One series says next to nothing about the initial distribution, which must not number the states.
#[test]
fn the_states_of_a_short_series_are_told_apart_by_their_rates() {
    let rows = rows(include_str!("../../../../examples/discoveries.csv"), 1);
    let panel =
        Panel::from_sequences(&[rows.iter().map(|row| row[1]).collect::<Vec<_>>()]).unwrap();
    let model = Model::new(Poisson::for_data(&panel, 0).unwrap());
    for seed in 0..4 {
        let settings = Settings { seed, ..settings(2..=2, 0.01) };
        let at = converge(panel.clone(), &model, &settings).parameters.unwrap();
        let rises = |draw: &&Parameters| draw.emission(0) < draw.emission(1);
        assert!(at.draws.sample(1000).iter().filter(rises).count() > 950 && rises(&&at.mode));
    }
}

#[test]
fn pooling_keeps_every_converged_fit_and_names_one_that_it_leaves_out() {
    let engine = Engine::new(exact::panel(), &bernoulli()).unwrap();
    let fit = |seed, precision, length| {
        let settings = Settings { seed, length, ..settings(1..=3, precision) };
        let mut fit = Fit::new(engine.clone(), &settings).unwrap();
        fit.run(NEVER).unwrap();
        fit
    };
    let (long, short) = (fit(1, 0.004, None), fit(2, 0.05, None));
    let stub = fit(3, 0.05, Some(Length { warmup: 4, draws: 4 }));
    let draws = |fit: &Fit| fit.posterior().traces[0].states.len();
    assert!(draws(&long) > 3 * draws(&short));
    let pooled = Posterior::pool(&[&short, &long, &stub], None).unwrap();
    assert_eq!(pooled.traces.len(), 8);
    assert!(pooled.notes.contains(&Note::LeftOut { seed: 3 }));
    assert!(Posterior::pool(&[&long, &long], None).is_err() && Posterior::pool(&[], None).is_err());
}
