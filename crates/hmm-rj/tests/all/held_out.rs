//! Held-out densities and their errors, against closed forms for counts.

use hmm_core::family::{Binomial, Poisson};
use hmm_core::{Channel, Engine, Model, Panel, Parameters, random, simplex};
use hmm_mcmc::predict::{HeldOut, Unreliable, held_out};
use hmm_rj::{LogDensity, Settings, held_out_by_evidence};
use statrs::distribution::{ChiSquared, ContinuousCDF};
use statrs::function::beta::ln_beta;
use statrs::function::factorial::{ln_binomial, ln_factorial};
use statrs::function::gamma::ln_gamma;

use crate::support::{NEVER, Z, converge, settings, simulate};

/// The Gamma prior of each state's rate.
const SHAPE: f64 = 1.0;
const RATE: f64 = 0.02;
const FITTED: [u8; 10] = [4, 7, 5, 3, 6, 5, 8, 2, 5, 4];

fn model() -> Model {
    Model::new(Poisson::new(SHAPE, RATE).unwrap())
}

fn one_state(rate: f64) -> Parameters {
    Parameters::new(&model(), &[1.0], &[[1.0]], &[[rate]]).unwrap()
}

/// log p(sequences, path | K) in closed form. The path runs through all sequences.
fn log_joint(sequences: &[&[f64]], path: &[usize], k: usize) -> f64 {
    let (mut urns, mut rates) = (vec![vec![1.0; k]; k + 1], vec![(SHAPE, RATE); k]);
    let (mut sum, mut path) = (0.0, path.iter());
    for sequence in sequences {
        // The last urn is that of the first states.
        let mut from = k;
        for (&count, &state) in sequence.iter().zip(&mut path) {
            let (shape, rate) = rates[state];
            sum += (urns[from][state] / urns[from].iter().sum::<f64>()).ln();
            sum += ln_gamma(shape + count) - ln_gamma(shape) - ln_factorial(count as u64);
            sum += shape * rate.ln() - (shape + count) * (rate + 1.0).ln();
            urns[from][state] += 1.0;
            (rates[state], from) = ((shape + count, rate + 1.0), state);
        }
    }
    sum
}

fn log_evidence_of_one_state(sequences: &[&[f64]]) -> f64 {
    log_joint(sequences, &vec![0; sequences.concat().len()], 1)
}

/// Whether the estimates lie about `exact` as their errors, times `factor`, say they should.
///
/// True errors fail for 1 seed in 1,000.
fn errors_are_true(estimates: &[LogDensity], exact: f64, factor: f64) -> bool {
    let squares: f64 = estimates.iter().map(|own| (own.value - exact).powi(2)).sum();
    let stated: f64 = estimates.iter().map(|own| (factor * own.mcse).powi(2)).sum();
    let count = estimates.len() as f64;
    let level = ChiSquared::new(count).unwrap().cdf(count * squares / stated);
    println!("the spread is {:.2} of the stated error", (squares / stated).sqrt());
    (0.0005..0.9995).contains(&level)
}

#[test]
fn the_error_allows_for_shared_and_repeated_draws() {
    let fitted = FITTED.map(f64::from);
    let sequences = [[7.0, 6.0, 8.0], [6.0, 9.0, 5.0], [8.0, 7.0, 7.0]];
    let new = Panel::from_sequences(&sequences).unwrap().with_weights(vec![1, 3, 2]).unwrap();
    let mut exact = 0.0;
    for (sequence, &weight) in sequences.iter().zip(new.weights()) {
        let together = log_evidence_of_one_state(&[&fitted, sequence]);
        exact += weight as f64 * (together - log_evidence_of_one_state(&[&fitted]));
    }
    let (shape, rate) = (SHAPE + fitted.iter().sum::<f64>(), RATE + fitted.len() as f64);
    let mut estimates = Vec::new();
    for seed in 0..200 {
        let (rng, mut draws) = (&mut random::stream(seed, &[]), Vec::new());
        for _ in 0..500 {
            draws.extend(vec![one_state(random::gamma(shape, rng) / rate); 4]);
        }
        let found = held_out(&new, &model(), &draws).unwrap();
        assert_eq!(found.unreliable, []);
        estimates.push(LogDensity { value: found.log_density, mcse: found.mcse });
    }
    assert!(errors_are_true(&estimates, exact, 1.0));
    // Taking the draws, or the sequences, for independent would give errors about this small.
    assert!(!errors_are_true(&estimates, exact, 0.6));
}

#[test]
fn a_long_sequence_with_a_new_state_gets_a_true_error() {
    let (fitted, model) = (FITTED.map(f64::from), model());
    let rows = [[0.9, 0.1], [0.2, 0.8]];
    let truth = Parameters::new(&model, &[0.5; 2], &rows, &[[5.0], [200.0]]).unwrap();
    let new = simulate(&model, &truth, &[300], 1);

    // The fitted counts alone need every path. With the new ones, one path and its mirror image have
    // all the mass, and one state has none.
    let mut terms = vec![log_evidence_of_one_state(&[&fitted])];
    for code in 0..1_usize << fitted.len() {
        let path: Vec<usize> = (0..fitted.len()).map(|step| code >> step & 1).collect();
        terms.push(log_joint(&[&fitted], &path, 2));
    }
    let both = [&fitted, new.channels()[0].values()];
    let path: Vec<usize> = both.concat().iter().map(|&count| usize::from(count > 50.0)).collect();
    let exact = 2_f64.ln() + log_joint(&both, &path, 2) - simplex::normalize_logs(&mut terms);

    let panel = Panel::from_sequences(&[fitted]).unwrap();
    let draws = converge(panel.clone(), &model, &settings(1..=2, 0.01)).sample(4000);
    let by_draws = held_out(&new, &model, &draws).unwrap();
    assert_eq!(by_draws.unreliable.len(), 1);

    let engine = Engine::new(panel, &model).unwrap();
    let score = |seed, stop| {
        let settings = Settings { seed, ..settings(1..=2, 0.01) };
        held_out_by_evidence(&by_draws, &new, &engine, &settings, stop, |_| ()).unwrap()
    };
    let estimates: Vec<LogDensity> = (0..40).map(|seed| score(seed, NEVER).unwrap()).collect();
    assert!(errors_are_true(&estimates, exact, 1.0));
    assert!(!errors_are_true(&estimates, exact, 0.3));
    assert_eq!(score(0, &|| true), None);
}

#[test]
fn weights_and_trials_reach_the_evidence() {
    let panel = |successes: &[f64], trials: &[f64], weights| {
        let channel = Channel::with_trials(successes.to_vec(), trials.to_vec()).unwrap();
        Panel::new(&[1, 1], vec![channel]).unwrap().with_weights(weights).unwrap()
    };
    // In all, 7 successes and 11 failures.
    let fitted = panel(&[1.0, 4.0], &[4.0, 6.0], vec![3, 1]);
    let new = panel(&[0.0, 900.0], &[1.0, 1000.0], vec![1, 5]);
    let one_copy = ln_binomial(1000, 900) + ln_beta(908.0, 112.0) - ln_beta(8.0, 12.0);

    let unreliable = vec![Unreliable { sequence: 1, weight: 5.0, log_density: f64::NAN }];
    let by_draws = HeldOut { log_density: -0.5, mcse: 0.0, unreliable };
    let engine = Engine::new(fitted, &Model::new(Binomial::default())).unwrap();
    let found = held_out_by_evidence(&by_draws, &new, &engine, &settings(1..=1, 0.01), NEVER, drop);
    let LogDensity { value, mcse } = found.unwrap().unwrap();
    let exact = 5.0 * one_copy - 0.5;
    assert!((value - exact).abs() <= Z * mcse && mcse < 0.5, "{value} ± {mcse} is not {exact}");
}
