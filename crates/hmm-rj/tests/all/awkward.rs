//! Default fits to data whose right answer is plain to see and easy to miss.
//!
//! Tolerances are at least five posterior sds.

use hmm_core::family::{Gaussian, Poisson};
use hmm_core::{Engine, Generator, Model, Panel, random};
use hmm_rj::{Note, Posterior};
use rand::RngExt;
use rand_distr::Distribution;

use crate::support::*;

fn series(length: usize, mut value: impl FnMut(usize, &mut Generator) -> f64) -> Panel {
    let rng = &mut random::stream(1, &[]);
    Panel::from_sequences(&[(0..length).map(|step| value(step, rng)).collect::<Vec<_>>()]).unwrap()
}

fn normal(mean: f64, sd: f64, rng: &mut Generator) -> f64 {
    mean + sd * random::normal(rng)
}

fn count(rate: f64, rng: &mut Generator) -> f64 {
    rand_distr::Poisson::new(rate).unwrap().sample(rng)
}

fn gaussian(panel: &Panel) -> Model {
    Model::new(Gaussian::for_data(panel, 0).unwrap())
}

fn poisson(panel: &Panel) -> Model {
    Model::new(Poisson::for_data(panel, 0).unwrap())
}

fn fit(panel: Panel, model: fn(&Panel) -> Model) -> Posterior {
    let model = model(&panel);
    converge(panel, &model, &settings(1..=8, 0.03))
}

/// Requires as many states as values, and each state's parameter to be near its value in every draw.
#[track_caller]
fn assert_states(posterior: &Posterior, parameter: usize, expected: &[(f64, f64)]) {
    assert_eq!(posterior.selected, expected.len(), "{:?}", posterior.states);
    for draw in posterior.parameters.as_ref().unwrap().draws.sample(200) {
        for (state, (value, tolerance)) in expected.iter().enumerate() {
            assert!((draw.emission(state)[parameter] - value).abs() < *tolerance, "{draw:?}");
        }
    }
}

fn every_fifth() -> Panel {
    series(4000, |step, rng| normal(f64::from(step % 5 == 0), 1.0, rng))
}

#[test]
fn a_cycle_is_found_though_no_smaller_k_hints_at_it() {
    let posterior = fit(every_fifth(), gaussian);
    assert_states(
        &posterior,
        0,
        &[(0.0, 0.25), (0.0, 0.25), (0.0, 0.25), (0.0, 0.25), (1.0, 0.25)],
    );
    // Four states differ only in their place in the cycle, and must keep it in every draw.
    let at = posterior.parameters.unwrap();
    let transitions = &at.draws.estimates()[5..30];
    assert_eq!(transitions.iter().filter(|entry| entry.q5 > 0.9).count(), 5);
}

#[test]
fn a_cycle_is_not_taken_for_its_harmonic() {
    let panel = series(6000, |step, rng| normal(1.3 * f64::from(step % 8 == 0), 1.0, rng));
    assert_eq!(fit(panel, gaussian).selected, 8);
}

#[test]
fn a_cycle_is_found_beside_a_wild_value_and_within_a_regime() {
    let cycle = |step: usize, rng: &mut Generator| {
        normal(1.2 * f64::from(step.is_multiple_of(5)), 1.0, rng)
    };
    let wild = series(3000, |step, rng| if step == 1234 { 1e4 } else { cycle(step, rng) });
    let regime = series(
        3300,
        |step, rng| if step < 3000 { cycle(step, rng) } else { normal(6.0, 1.0, rng) },
    );
    assert_eq!([wild, regime].map(|panel| fit(panel, gaussian).selected), [6, 6]);
}

#[test]
fn quiet_states_and_rounded_noise_are_both_right_in_one_column() {
    let panel = series(800, |step, rng| match step / 8 % 10 {
        level @ 0..2 => normal(0.3 * level as f64, 0.01, rng),
        _ => 5.0 * normal(20.0, 2.0, rng).round(),
    });
    assert_states(&fit(panel, gaussian), 1, &[(0.01, 0.006), (0.01, 0.006), (10.0, 2.0)]);
}

#[test]
fn an_imputed_value_does_not_unsettle_rounded_noise() {
    let panel =
        series(600, |step, rng| if step == 7 { 19.98 } else { normal(20.0, 0.4, rng).round() });
    assert_eq!(Gaussian::for_data(&panel, 0).unwrap().heaps(), []);
    assert_eq!(fit(panel, gaussian).selected, 1);
}

#[test]
fn the_evidence_finds_the_cycle_too_and_never_exceeds_the_likelihood() {
    let panel = every_fifth();
    let engine = Engine::new(panel.clone(), &gaussian(&panel)).unwrap();
    let evidence = hmm_rj::evidence(&engine, &settings(4..=5, 0.03), NEVER, |_| ()).unwrap();
    assert!(evidence.states[1].probability.unwrap() > 0.999, "{evidence:?}");
    assert!(evidence.states.iter().all(|state| state.max_log_likelihood > state.log_evidence));
}

#[test]
fn weekly_counts_have_seven_states() {
    let panel = series(364, |day, rng| count(if day % 7 > 4 { 10.0 } else { 50.0 }, rng));
    let expected = [&[(10.0, 4.0); 2][..], &[(50.0, 8.0); 5]].concat();
    assert_states(&fit(panel, poisson), 0, &expected);
}

#[test]
fn a_wide_state_does_not_mix_up_narrow_ones() {
    for wide in [100.0, 1e5] {
        let states = [(0.0, 0.1), (1.0, 0.1), (5.0 * wide, wide)];
        let panel =
            series(600, |step, rng| normal(states[step / 20 % 3].0, states[step / 20 % 3].1, rng));
        assert_states(&fit(panel, gaussian), 0, &[(0.0, 0.06), (1.0, 0.06), (5.0 * wide, wide)]);
    }
    let panel = series(600, |step, rng| count([0.2, 3.0, 1e5][step / 20 % 3], rng));
    assert_states(&fit(panel, poisson), 0, &[(0.2, 0.3), (3.0, 1.0), (1e5, 200.0)]);
}

#[test]
fn quiet_states_keep_their_sd_beside_a_loud_one() {
    for quiet in [0.05, 2e-5] {
        let value = |step: usize, rng: &mut Generator| match step / 50 % 10 {
            level @ 0..2 => normal(level as f64, quiet, rng),
            _ => normal(100.0, 20.0, rng),
        };
        let expected = [(quiet, 0.6 * quiet), (quiet, 0.6 * quiet), (20.0, 4.0)];
        assert_states(&fit(series(1000, value), gaussian), 1, &expected);
    }
}

#[test]
fn set_points_that_are_often_hit_exactly_are_one_state_each() {
    let levels = [0.0, 60.0, 100.0, 1500.0];
    for spell in [20, 1] {
        let panel = series(800, |step, rng| {
            let level = levels[[0, 1, 2, 3, 1, 0, 2, 1, 3, 2, 0, 3][step / spell % 12]];
            let level = if spell == 1 { levels[rng.random_range(0..4)] } else { level };
            let is_exact = level == 0.0 || rng.random_bool(0.6);
            level + if is_exact { 0.0 } else { normal(0.0, 20.0, rng).round() / 10.0 }
        });
        let posterior = fit(panel, gaussian);
        assert_states(&posterior, 0, &levels.map(|level| (level, 1.5)));
        assert_states(&posterior, 1, &[(0.0, 5.0); 4]);
    }
}

#[test]
fn exact_levels_are_not_blurred_by_the_floor() {
    let panel = series(300, |step, _| [0.0, 1.0, 2.0][step / 25 % 3]);
    assert_states(&fit(panel, gaussian), 0, &[(0.0, 0.01), (1.0, 0.01), (2.0, 0.01)]);
}

/// About one series in 60 shows dependence by chance, so two among five is a false alarm of 0.3%.
#[test]
fn coin_flips_show_no_sign_of_more_than_one_state() {
    let (rng, mut single) = (&mut random::stream(1, &[]), 0);
    for _ in 0..5 {
        let posterior = fit(series(300, |_, _| f64::from(rng.random_bool(0.3))), |_| bernoulli());
        if posterior.is_flat && posterior.selected == 1 {
            assert_states(&posterior, 0, &[(0.3, 0.25)]);
            assert!(!posterior.notes.iter().any(|note| matches!(note, Note::AtLargest(_))));
            single += 1;
        }
    }
    assert!(single >= 4);
}
