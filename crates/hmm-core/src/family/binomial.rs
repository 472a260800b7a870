use rand_distr::Distribution;
use statrs::function::beta::{checked_beta_reg, ln_beta};

use super::{
    Family, LARGE_COUNT, Name, Pair, Support, is_count, large_count_cdf, peak_log_probability,
    relative_log_probability, spread_about, times,
};
use crate::simd::{add_each, weighted_sums};
use crate::{Cells, Error, Generator, random, simplex};

/// A value of 1 with probability `theta`, and otherwise 0. The prior of `theta` is Beta(a, b).
pub type Bernoulli = Successes<false>;

/// The successes in each cell's [trials](crate::Channel::with_trials), each with probability
/// `theta`. The prior of `theta` is Beta(a, b).
pub type Binomial = Successes<true>;

/// [`Bernoulli`] and [`Binomial`], which differ only in whether a cell has its own trials.
///
/// The default prior is uniform.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Successes<const TRIALS: bool> {
    a: f64,
    b: f64,
    log_beta: f64,
}

impl<const TRIALS: bool> Default for Successes<TRIALS> {
    fn default() -> Self {
        Self { a: 1.0, b: 1.0, log_beta: 0.0 }
    }
}

impl<const TRIALS: bool> Successes<TRIALS> {
    /// The family with a Beta(`a`, `b`) prior.
    pub fn new(a: f64, b: f64) -> Result<Self, Error> {
        let (a, b) = (
            Error::check_positive("the prior's a", a)?,
            Error::check_positive("the prior's b", b)?,
        );
        Ok(Self { a, b, log_beta: ln_beta(a, b) })
    }

    /// The prior's a and b.
    pub fn prior(&self) -> [f64; 2] {
        [self.a, self.b]
    }

    fn trials(given: f64) -> f64 {
        if TRIALS { given } else { 1.0 }
    }
}

/// 1 − `theta`, or 0 where rounding has eaten its digits. Coordinates end there, so that kernels that
/// use them neither enter nor leave a region that a prior with a tiny b can fill.
fn failure_chance(theta: f64) -> f64 {
    if 1.0 - theta > 1e-12 { 1.0 - theta } else { 0.0 }
}

fn spread(theta: f64) -> f64 {
    (theta * (1.0 - theta)).sqrt()
}

impl<const TRIALS: bool> Family for Successes<TRIALS> {
    fn name(&self) -> &'static str {
        if TRIALS { "binomial" } else { "bernoulli" }
    }

    fn names(&self) -> Vec<Name> {
        vec!["theta".into()]
    }

    fn dimension(&self) -> usize {
        1
    }

    fn statistics(&self) -> usize {
        2
    }

    fn support(&self) -> Support {
        if TRIALS { Support::Counts } else { Support::Labels(2) }
    }

    fn needs_trials(&self) -> bool {
        TRIALS
    }

    fn supports(&self, value: f64, trials: f64) -> bool {
        is_count(value) && is_count(Self::trials(trials)) && value <= Self::trials(trials)
    }

    fn validate(&self, parameters: &mut [f64]) -> Result<(), Error> {
        let value = parameters[0];
        if (0.0..=1.0).contains(&value) {
            Ok(())
        } else {
            Err(Error::Range { what: "theta", allowed: "from 0 to 1", value })
        }
    }

    fn add_log_density(&self, parameters: &[f64], cells: Cells<'_>, out: &mut [f64]) {
        let theta = parameters[0];
        let (success, failure) = (theta.ln(), (-theta).ln_1p());
        add_each(
            cells,
            out,
            move |value, trials| {
                times(value, success) + times(Self::trials(trials) - value, failure)
            },
            |_, trials| Self::trials(trials) > LARGE_COUNT,
            |value, trials| {
                relative_log_probability(value, trials * theta)
                    + relative_log_probability(trials - value, trials * (1.0 - theta))
            },
        );
    }

    fn log_constant(&self, value: f64, trials: f64) -> f64 {
        if !TRIALS {
            return 0.0;
        }
        let peak = peak_log_probability(value) + peak_log_probability(trials - value)
            - peak_log_probability(trials);
        let best_fit = |count: f64| times(count, (count / trials).ln());
        if trials > LARGE_COUNT { peak } else { peak - best_fit(value) - best_fit(trials - value) }
    }

    fn accumulate(&self, _: &[f64], cells: Cells<'_>, weights: &[f64], statistics: &mut [f64]) {
        weighted_sums(cells, weights, statistics, |value, trials| {
            [value, Self::trials(trials) - value]
        });
    }

    fn log_prior(&self, parameters: &[f64]) -> f64 {
        let theta = parameters[0];
        let power =
            |shape: f64, base: f64| if shape == 1.0 { 0.0 } else { (shape - 1.0) * base.ln() };
        power(self.a, theta) + power(self.b, 1.0 - theta) - self.log_beta
    }

    fn draw_prior(&self, rng: &mut Generator, parameters: &mut [f64]) {
        self.draw_conditional(&[0.0; 2], rng, parameters);
    }

    fn draw_conditional(&self, statistics: &[f64], rng: &mut Generator, parameters: &mut [f64]) {
        parameters[0] = random::beta(self.a + statistics[0], self.b + statistics[1], rng);
    }

    fn to_free(&self, parameters: &[f64], free: &mut [f64]) {
        free[0] = (parameters[0] / failure_chance(parameters[0])).ln();
    }

    fn from_free(&self, free: &[f64], parameters: &mut [f64]) {
        parameters[0] =
            (1.0 + (-free[0]).exp()).recip().clamp(simplex::SMALLEST, 1.0 - f64::EPSILON / 2.0);
    }

    fn log_jacobian(&self, parameters: &[f64]) -> f64 {
        (parameters[0] * failure_chance(parameters[0])).ln()
    }

    fn gradient(&self, parameters: &[f64], statistics: &[f64], out: &mut [f64]) {
        out[0] = (self.a + statistics[0]) * (1.0 - parameters[0])
            - (self.b + statistics[1]) * parameters[0];
    }

    fn precondition(&self, parameters: &[f64], statistics: &[f64], gradient: &mut [f64]) {
        let total = self.a + self.b + statistics[0] + statistics[1];
        simplex::precondition(&[1.0 - parameters[0], parameters[0]], 0, total, gradient);
    }

    fn split(&self, parent: &[f64], gap: &[f64], pair: Pair<&mut [f64]>) -> Option<f64> {
        let spread = spread(parent[0]);
        (pair.first[0], pair.second[0]) = spread_about(parent[0], gap[0] * spread, pair.share);
        [pair.first[0], pair.second[0]]
            .iter()
            .all(|&theta| theta > 0.0 && theta < 1.0)
            .then(|| spread.ln())
    }

    fn merge(&self, pair: Pair<&[f64]>, parent: &mut [f64], gap: &mut [f64]) -> Option<f64> {
        (parent[0], gap[0]) = pair.mean_and_gap(0);
        let spread = spread(parent[0]);
        gap[0] /= spread;
        (spread > 0.0).then(|| spread.ln())
    }

    fn draw_value(&self, parameters: &[f64], trials: f64, rng: &mut Generator) -> f64 {
        if !TRIALS {
            return f64::from(rand::RngExt::random::<f64>(rng) < parameters[0]);
        }
        rand_distr::Binomial::new(trials as u64, parameters[0])
            .map_or(f64::NAN, |binomial| binomial.sample(rng) as f64)
    }

    fn moments(&self, parameters: &[f64], trials: f64) -> (f64, f64) {
        let mean = Self::trials(trials) * parameters[0];
        (mean, mean * (1.0 - parameters[0]))
    }

    fn cdf(&self, parameters: &[f64], value: f64, trials: f64) -> f64 {
        let (theta, value, trials) = (parameters[0], value.floor(), Self::trials(trials));
        let moments = self.moments(parameters, trials);
        if value < 0.0 || value >= trials {
            f64::from(value >= trials)
        } else if moments.1 > 1e4 {
            large_count_cdf(value, moments, (1.0 - 2.0 * theta) / moments.1.sqrt())
        } else {
            checked_beta_reg(trials - value, value + 1.0, 1.0 - theta).unwrap_or(f64::NAN)
        }
    }
}
