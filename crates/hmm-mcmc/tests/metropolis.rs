//! The Metropolis rule and the adaptive kernel against closed forms.
//!
//! Each comparison allows five standard errors. There are under 200, so the chance of any false
//! alarm is about 1e-4, or a few times that since the errors are themselves estimated.

#[expect(dead_code, reason = "only the example prints the comparison")]
#[path = "../examples/line/mod.rs"]
mod line;

use hmm_mcmc::diagnostics::Estimate;
use hmm_mcmc::metropolis::{AdaptiveMetropolis, CovarianceError, accept};
use nalgebra::DMatrix;
use rand::{RngExt, SeedableRng};
use rand_distr::StandardNormal;
use rand_xoshiro::Xoshiro256PlusPlus;

fn seeded(seed: u64) -> Xoshiro256PlusPlus {
    Xoshiro256PlusPlus::seed_from_u64(seed)
}

fn has_mean(draws: &[f64], mean: f64) -> bool {
    let estimate = Estimate::of(&[draws]);
    estimate.ess_bulk.is_some_and(|ess| ess > 100.0)
        && estimate.mcse.is_some_and(|mcse| (estimate.mean - mean).abs() < 5.0 * mcse)
}

fn has_moments(draws: &[f64], mean: f64, sd: f64) -> bool {
    let squares: Vec<f64> = draws.iter().map(|x| (x - mean).powi(2)).collect();
    has_mean(draws, mean) && has_mean(&squares, sd * sd)
}

fn column(rows: &[f64], index: usize, width: usize) -> Vec<f64> {
    rows.iter().skip(index).step_by(width).copied().collect()
}

fn standard_normal(x: &[f64]) -> f64 {
    -0.5 * x.iter().map(|x| x * x).sum::<f64>()
}

/// Adapts for `steps`, freezes, and returns the rows and acceptance rate of as many more.
fn run(
    kernel: &mut AdaptiveMetropolis,
    start: &[f64],
    target: impl Fn(&[f64]) -> f64,
    steps: usize,
) -> (Vec<f64>, f64) {
    let mut rng = seeded(1);
    let (mut position, mut log_density) = (start.to_vec(), target(start));
    for _ in 0..steps {
        kernel.step(&mut position, &mut log_density, &target, &mut rng);
    }
    kernel.freeze();
    let (mut rows, mut rate) = (Vec::new(), 0.0);
    for _ in 0..steps {
        rate += kernel.step(&mut position, &mut log_density, &target, &mut rng).probability;
        rows.extend(&position);
    }
    assert_eq!(log_density, target(&position));
    (rows, rate / steps as f64)
}

#[test]
fn acceptance_has_the_stated_probability() {
    let mut rng = seeded(1);
    let mut rate =
        |log_ratio| (0..100_000).filter(|_| accept(log_ratio, &mut rng)).count() as f64 / 1e5;
    assert_eq!(
        [f64::NAN, f64::NEG_INFINITY, 0.0, f64::INFINITY].map(&mut rate),
        [0.0, 0.0, 1.0, 1.0]
    );
    for p in [0.01, 0.3, 0.9_f64] {
        assert!((rate(p.ln()) - p).abs() < 5.0 * (p * (1.0 - p) / 1e5).sqrt());
    }
}

#[test]
fn the_regression_is_found_from_far_away() {
    for seed in 0..20 {
        let mut rng = seeded(seed);
        let regression = line::Regression::simulate(&mut rng);
        let rows = regression.sample(&mut rng);
        for (index, exact) in regression.exact().iter().enumerate() {
            assert!(has_moments(&column(&rows, index, 2), exact.mean, exact.sd), "seed {seed}");
        }
    }
}

#[test]
fn a_planted_bias_towards_acceptance_is_caught() {
    let passes = |bias: f64| {
        let mut rng = seeded(1);
        let mut kernel = AdaptiveMetropolis::new(1);
        kernel.freeze();
        let mut position = [0.0];
        let draw = |_| {
            let mut log_density = standard_normal(&position) - bias;
            kernel.step(&mut position, &mut log_density, standard_normal, &mut rng);
            position[0]
        };
        has_moments(&(0..200_000).map(draw).collect::<Vec<_>>(), 0.0, 1.0)
    };
    assert!(passes(0.0) && !passes(0.2));
}

#[test]
fn an_exponential_is_sampled_up_to_its_edge() {
    for outside in [f64::NEG_INFINITY, f64::NAN] {
        let target = |x: &[f64]| if x[0] > 0.0 { -1e6 * x[0] } else { outside };
        let (draws, rate) = run(&mut AdaptiveMetropolis::new(1), &[1.0], target, 100_000);
        assert!(has_moments(&draws, 1e-6, 1e-6));
        assert!((rate - 0.44).abs() < 0.05, "{rate}");
    }
}

#[test]
fn scales_and_correlations_are_learnt() {
    // A random walk in disguise: coordinate i has variance (i + 1) times its unit squared.
    let units = [1e-3, 1.0, 1e3, 0.1, 10.0];
    let target = |x: &[f64]| {
        let level = |i: usize| x[i] / units[i];
        standard_normal(&[0, 1, 2, 3, 4].map(|i| level(i) - if i > 0 { level(i - 1) } else { 0.0 }))
    };
    let (rows, rate) = run(&mut AdaptiveMetropolis::new(5), &[1.0; 5], target, 50_000);
    for (i, unit) in units.iter().enumerate() {
        assert!(has_moments(&column(&rows, i, 5), 0.0, unit * (i as f64 + 1.0).sqrt()), "{i}");
    }
    assert!((rate - 0.234).abs() < 0.05, "{rate}");
}

#[test]
fn a_good_covariance_survives_adaptation_in_200_dimensions() {
    let mut rng = seeded(2);
    let start: Vec<f64> = (0..200).map(|_| rng.sample(StandardNormal)).collect();
    let mut kernel = AdaptiveMetropolis::with_covariance(&DMatrix::identity(200, 200)).unwrap();
    let (rows, _) = run(&mut kernel, &start, standard_normal, 20_000);
    let jumps = rows.iter().zip(&rows[200..]).map(|(a, b)| (a - b).powi(2));
    // The best possible mean squared jump is 2.38² × 0.234.
    assert!(jumps.sum::<f64>() / 20_000.0 > 0.9 * 1.325);
    let rows = DMatrix::from_column_slice(200, 20_000, &rows);
    let moves = rows.columns(1, 19_999) - rows.columns(0, 19_999);
    let spread = (&moves * moves.transpose()).symmetric_eigenvalues();
    // Sampling noise alone gives a ratio of about 2.3, so no direction has collapsed.
    assert!(spread.max() < 5.0 * spread.min());
}

#[test]
fn a_saved_kernel_continues_exactly_and_a_frozen_one_never_changes() {
    let advance = |kernel: &mut AdaptiveMetropolis| {
        let (mut position, mut log_density, mut rng) = ([0.0; 3], 0.0, seeded(1));
        for _ in 0..500 {
            kernel.step(&mut position, &mut log_density, standard_normal, &mut rng);
        }
        serde_json::to_string(kernel).unwrap()
    };
    let mut kernel = AdaptiveMetropolis::new(3);
    let mut restored = serde_json::from_str(&advance(&mut kernel)).unwrap();
    assert_eq!(advance(&mut restored), advance(&mut kernel));
    kernel.freeze();
    assert_eq!(advance(&mut kernel), advance(&mut kernel));
}

#[test]
fn bad_covariances_are_refused() {
    let error = |matrix| AdaptiveMetropolis::with_covariance(&matrix).unwrap_err();
    assert_eq!(error(DMatrix::zeros(2, 3)), CovarianceError::NotSquare(2, 3));
    assert_eq!(error(DMatrix::repeat(2, 2, f64::NAN)), CovarianceError::NotFinite);
    assert_eq!(error(DMatrix::repeat(2, 2, 1.0)), CovarianceError::NotPositiveDefinite);
}
