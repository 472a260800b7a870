//! A straight-line regression with known noise and a flat prior, whose posterior is Gaussian.

use hmm_mcmc::diagnostics::Estimate;
use hmm_mcmc::metropolis::AdaptiveMetropolis;
use nalgebra::{Matrix2, Vector2};
use rand::{Rng, RngExt};
use rand_distr::StandardNormal;

/// Slope and intercept, far from the truth of (2, 2).
pub const START: [f64; 2] = [10_000.0, -10_000.0];
pub const STEPS: usize = 10_000;
pub const WARM_UP: usize = STEPS / 2;
const POINTS: usize = 1_000;
const NOISE_SD: f64 = 10.0;

#[derive(Clone)]
pub struct Point {
    pub x: f64,
    pub y: f64,
    /// The noise that the likelihood assumes.
    pub sd: f64,
}

#[derive(Clone)]
pub struct Regression {
    pub points: Vec<Point>,
}

/// The exact posterior of one coefficient.
pub struct Normal {
    pub mean: f64,
    pub sd: f64,
}

impl Regression {
    /// Draws y = 2x + 2 + noise, with x uniform on 0..100.
    pub fn simulate(rng: &mut impl Rng) -> Self {
        let point = |_| {
            let x = rng.random_range(0.0..100.0);
            let noise = NOISE_SD * rng.sample::<f64, _>(StandardNormal);
            Point { x, y: 2.0 * x + 2.0 + noise, sd: NOISE_SD }
        };
        Self { points: (0..POINTS).map(point).collect() }
    }

    pub fn log_density(&self, line: &[f64]) -> f64 {
        let residuals = self.points.iter().map(|p| (p.y - line[0] * p.x - line[1]) / p.sd);
        -0.5 * residuals.map(|residual| residual * residual).sum::<f64>()
    }

    /// Slope and intercept in closed form, by weighted least squares.
    pub fn exact(&self) -> [Normal; 2] {
        let (mut precision, mut moment) = (Matrix2::zeros(), Vector2::zeros());
        for point in &self.points {
            let row = Vector2::new(point.x, 1.0) / point.sd;
            precision += row * row.transpose();
            moment += row * (point.y / point.sd);
        }
        let covariance = precision.try_inverse().expect("the points differ in x");
        let mean = covariance * moment;
        [0, 1].map(|i| Normal { mean: mean[i], sd: covariance[(i, i)].sqrt() })
    }

    /// Rows of slope and intercept, from the steps after warm-up.
    pub fn sample(&self, rng: &mut impl Rng) -> Vec<f64> {
        let target = |line: &[f64]| self.log_density(line);
        let mut kernel = AdaptiveMetropolis::new(2);
        let (mut line, mut log_density) = (START, target(&START));
        for _ in 0..WARM_UP {
            kernel.step(&mut line, &mut log_density, target, rng);
        }
        kernel.freeze();
        let draw = |_| {
            kernel.step(&mut line, &mut log_density, target, rng);
            line
        };
        (WARM_UP..STEPS).flat_map(draw).collect()
    }

    /// A Markdown table of `draws` beside the closed form.
    pub fn comparison(&self, draws: &[f64]) -> String {
        let mut table = String::from(
            "| Coefficient | Exact mean | Sampled mean | Monte Carlo error | Exact sd | Sampled sd |\n\
             |---|--:|--:|--:|--:|--:|\n",
        );
        let posteriors = self.exact().into_iter().zip(Estimate::of_columns(&[draws], 2));
        for (name, (exact, sampled)) in ["slope", "intercept"].into_iter().zip(posteriors) {
            let mcse = sampled.mcse.unwrap_or(f64::NAN);
            table += &format!(
                "| {name} | {:.4} | {:.4} | {mcse:.4} | {:.4} | {:.4} |\n",
                exact.mean, sampled.mean, exact.sd, sampled.sd
            );
        }
        table
    }
}
