//! A tutorial's adaptive Metropolis regression, and what each fault in its script does.

use hmm_mcmc::diagnostics::Estimate;
use hmm_mcmc::metropolis::accept;
use nalgebra::{Matrix2, Vector2};
use rand::{Rng, RngExt, SeedableRng};
use rand_distr::StandardNormal;
use rand_xoshiro::Xoshiro256PlusPlus;

use super::line::{Regression, START, STEPS, WARM_UP};

const DATA_SETS: usize = 25;
/// A right answer has each mean within this many exact sds, and each sd within this share.
const TOLERANCE: f64 = 0.25;

#[derive(Clone, Copy)]
struct Faults {
    /// The acceptance uniform is multiplied by 0.01.
    small_uniform: bool,
    /// Each point's noise sd is taken to be |N(0, 1)|.
    random_sds: bool,
    /// The scale itself adapts, not its logarithm.
    additive_scale: bool,
}

const NONE: Faults = Faults { small_uniform: false, random_sds: false, additive_scale: false };
const ALL: Faults = Faults { small_uniform: true, random_sds: true, additive_scale: true };
const SCRIPTS: [(&str, Faults); 5] = [
    ("Script, faults mended", NONE),
    ("Uniform × 0.01", Faults { small_uniform: true, ..NONE }),
    ("Random σ", Faults { random_sds: true, ..NONE }),
    ("Additive scale", Faults { additive_scale: true, ..NONE }),
    ("All three, as published", ALL),
];

pub fn report(seed: u64) {
    let mut rng = Xoshiro256PlusPlus::seed_from_u64(seed);
    let regression = Regression::simulate(&mut rng);
    println!("## Adaptive Metropolis for a regression\n");
    println!("{}", regression.comparison(&regression.sample(&mut rng)));

    let data: Vec<_> = (0..DATA_SETS).map(|_| Regression::simulate(&mut rng)).collect();
    println!(
        "| Sampler | Right answers | Median intercept error | Largest intercept error \
         | Median sd ÷ exact sd | Median acceptance | Scale went negative |\n|---|--:|--:|--:|--:|--:|--:|"
    );
    print_row("`AdaptiveMetropolis`", &data, |regression| Run {
        rows: regression.sample(&mut rng),
        scale_went_negative: false,
    });
    for (name, faults) in SCRIPTS {
        print_row(name, &data, |regression| run_script(regression.clone(), faults, &mut rng));
    }
}

struct Run {
    /// Slope and intercept at each step after warm-up.
    rows: Vec<f64>,
    scale_went_negative: bool,
}

/// The tutorial's own recursion, which adapts to the end.
fn run_script(mut regression: Regression, faults: Faults, rng: &mut impl Rng) -> Run {
    if faults.random_sds {
        for point in &mut regression.points {
            point.sd = rng.sample::<f64, _>(StandardNormal).abs();
        }
    }
    let leniency = if faults.small_uniform { 100_f64.ln() } else { 0.0 };
    let (mut line, mut log_density) = (Vector2::from(START), f64::NEG_INFINITY);
    // The script starts its running mean at the true line.
    let (mut mean, mut covariance) = (Vector2::repeat(2.0), Matrix2::identity() * 0.1);
    let mut scale = 1.0_f64;
    let mut run = Run { rows: Vec::new(), scale_went_negative: false };
    for step in 0..STEPS {
        // NumPy factors a covariance by singular values, so a negative scale acts as its size.
        let eigen = (covariance * scale).symmetric_eigen();
        let noise =
            eigen.eigenvalues.map(|v| v.abs().sqrt() * rng.sample::<f64, _>(StandardNormal));
        let proposal = line + eigen.eigenvectors * noise;
        let proposed = regression.log_density(proposal.as_slice());
        let accepted = accept(proposed - log_density + leniency, rng);
        if accepted {
            (line, log_density) = (proposal, proposed);
        }
        let gain = 10.0 / (step as f64 + 102.0);
        let deviation = line - mean;
        mean += gain * deviation;
        covariance += gain * (deviation * deviation.transpose() - covariance);
        let change = gain * (f64::from(accepted) - 0.243);
        scale = if faults.additive_scale { scale + change } else { scale * change.exp() };
        run.scale_went_negative |= scale < 0.0;
        if step >= WARM_UP {
            run.rows.extend(&line);
        }
    }
    run
}

/// One run against the exact posterior of its data.
struct Outcome {
    is_right: bool,
    intercept_error: f64,
    intercept_sd_ratio: f64,
    acceptance: f64,
}

impl Outcome {
    fn of(regression: &Regression, rows: &[f64]) -> Self {
        let (exact, sampled) = (regression.exact(), Estimate::of_columns(&[rows], 2));
        let errors = [0, 1].map(|i| (sampled[i].mean - exact[i].mean).abs());
        let ratios = [0, 1].map(|i| sampled[i].sd / exact[i].sd);
        let (lines, _) = rows.as_chunks::<2>();
        let moves = lines.windows(2).filter(|pair| pair[0] != pair[1]).count();
        Self {
            is_right: (0..2).all(|i| {
                errors[i] < TOLERANCE * exact[i].sd && (ratios[i] - 1.0).abs() < TOLERANCE
            }),
            intercept_error: errors[1],
            intercept_sd_ratio: ratios[1],
            acceptance: moves as f64 / (lines.len() - 1) as f64,
        }
    }
}

fn print_row(name: &str, data: &[Regression], sample: impl FnMut(&Regression) -> Run) {
    let runs: Vec<_> = data.iter().map(sample).collect();
    let outcomes: Vec<_> =
        data.iter().zip(&runs).map(|(one, run)| Outcome::of(one, &run.rows)).collect();
    let median = |field: fn(&Outcome) -> f64| {
        Estimate::of(&[&outcomes.iter().map(field).collect::<Vec<_>>()]).q50
    };
    println!(
        "| {name} | {} of {} | {:.2} | {:.2} | {:.3} | {:.3} | {} |",
        outcomes.iter().filter(|outcome| outcome.is_right).count(),
        outcomes.len(),
        median(|outcome| outcome.intercept_error),
        outcomes.iter().map(|outcome| outcome.intercept_error).fold(0.0, f64::max),
        median(|outcome| outcome.intercept_sd_ratio),
        median(|outcome| outcome.acceptance),
        runs.iter().filter(|run| run.scale_went_negative).count(),
    );
}
