//! What one channel's values say about one state, when each has a weight.

use hmm_core::Family;
use statrs::function::gamma::ln_gamma;

use super::case::{Emitter, TRIALS};

/// Keeps probabilities positive, and the means of an empty state defined.
const TINY: f64 = 1e-12;
/// An integral runs over so many sds on each side. What it leaves out only lowers it.
const REACH: f64 = 6.0;

/// Sufficient statistics. Probabilities have flat priors, as they do by default; the other priors
/// are asked of the family.
pub enum Tally {
    /// The weight of each outcome, such as a row of transition counts.
    Outcomes(Vec<f64>),
    Counts {
        weight: f64,
        sum: f64,
    },
    Reals {
        weight: f64,
        mean: f64,
        squares: f64,
    },
}

/// A peak of `height` near `start`, by steps that grow while they gain and shrink when they do not.
fn peak(start: f64, mut step: f64, height: impl Fn(f64) -> f64) -> f64 {
    let (mut here, mut best) = (start, height(start));
    for _ in 0..60 {
        let higher = [here + step, here - step].into_iter().find(|&next| height(next) > best);
        match higher {
            Some(next) => (here, best, step) = (next, height(next), 2.0 * step),
            None => step /= 4.0,
        }
    }
    here
}

/// The log of the integral of exp(`height`) around `centre`, by the midpoint rule.
fn log_integral(centre: f64, sd: f64, points: u32, height: impl Fn(f64) -> f64) -> f64 {
    let step = 2.0 * REACH * sd / f64::from(points);
    let at = |point: u32| height(centre - REACH * sd + (f64::from(point) + 0.5) * step);
    let heights: Vec<f64> = (0..points).map(at).collect();
    let top = heights.iter().copied().fold(f64::MIN, f64::max);
    top + (step * heights.iter().map(|height| (height - top).exp()).sum::<f64>()).ln()
}

pub fn shares(weights: &[f64]) -> Vec<f64> {
    let total: f64 = weights.iter().map(|weight| weight + TINY).sum();
    weights.iter().map(|weight| (weight + TINY) / total).collect()
}

/// The log of the outcomes' likelihood averaged over a flat prior, less its peak.
pub fn log_share_of_simplex(weights: &[f64]) -> f64 {
    let (outcomes, total) = (weights.len() as f64, weights.iter().sum::<f64>());
    let mut sum = ln_gamma(outcomes) - ln_gamma(outcomes + total);
    for (weight, share) in weights.iter().zip(shares(weights)) {
        sum += ln_gamma(weight + 1.0) - weight * share.ln();
    }
    sum
}

impl Tally {
    /// From pairs of a value and its weight, for a family with `width` parameters.
    pub fn of(
        emitter: Emitter,
        width: usize,
        cells: impl Iterator<Item = (f64, f64)> + Clone,
    ) -> Self {
        let total = |term: &dyn Fn(f64) -> f64| -> f64 {
            cells.clone().map(|(value, weight)| weight * term(value)).sum()
        };
        let (weight, sum) = (total(&|_| 1.0), total(&|value| value));
        match emitter {
            Emitter::Gaussian => {
                let mean = sum / weight.max(TINY);
                Self::Reals { weight, mean, squares: total(&|value| (value - mean).powi(2)) }
            }
            Emitter::Poisson => Self::Counts { weight, sum },
            Emitter::Bernoulli => Self::Outcomes(vec![sum, total(&|value| 1.0 - value)]),
            Emitter::Binomial => Self::Outcomes(vec![sum, total(&|value| TRIALS as f64 - value)]),
            Emitter::Categorical => {
                let of_label = |label: usize| total(&|value| f64::from(value == label as f64));
                Self::Outcomes((0..width).map(of_label).collect())
            }
        }
    }

    /// The weighted log-likelihood of counts or reals, up to a constant.
    fn log_likelihood(&self, own: &[f64]) -> f64 {
        match *self {
            Self::Outcomes(_) => unreachable!("outcomes have closed forms"),
            Self::Counts { weight, sum } => sum * own[0].ln() - weight * own[0],
            Self::Reals { weight, mean, squares } => {
                let about_own = squares + weight * (mean - own[0]).powi(2);
                -weight * own[1].ln() - 0.5 * about_own / own[1].powi(2)
            }
        }
    }

    /// EM's M step: moves `own` to the peak of the weighted likelihood times the prior.
    pub fn maximise(&self, family: &dyn Family, own: &mut [f64]) {
        let height = |own: &[f64]| self.log_likelihood(own) + family.log_prior(own);
        match *self {
            Self::Outcomes(ref weights) => {
                // A chance of success is the first of two shares.
                for (own, share) in own.iter_mut().zip(shares(weights)) {
                    *own = share.min(1.0 - TINY);
                }
            }
            Self::Counts { weight, sum } => {
                let start = ((sum + TINY) / (weight + TINY)).ln();
                own[0] = peak(start, 0.1, |log| height(&[log.exp()])).exp().max(TINY);
            }
            Self::Reals { weight, mean, .. } => {
                // A true sd may lie below the prior's floor.
                while family.log_prior(own) == f64::NEG_INFINITY && own[1].is_finite() {
                    own[1] *= 2.0;
                }
                let start = if weight > TINY { mean } else { own[0] };
                own[0] = peak(start, own[1], |mean| height(&[mean, own[1]]));
                own[1] = peak(own[1].ln(), 0.1, |log| height(&[own[0], log.exp()])).exp();
            }
        }
    }

    /// The log of the weighted likelihood averaged over the prior, less its value at the peak `own`.
    pub fn log_share(&self, family: &dyn Family, own: &[f64]) -> f64 {
        let height =
            |at: &[f64]| self.log_likelihood(at) - self.log_likelihood(own) + family.log_prior(at);
        match *self {
            Self::Outcomes(ref weights) => log_share_of_simplex(weights),
            Self::Counts { weight, sum } => {
                let centre = own[0].max(1.0 / (weight + 1.0)).ln();
                log_integral(centre, (sum + 1.0).powf(-0.5), 100, |log| height(&[log.exp()]) + log)
            }
            Self::Reals { weight, .. } => {
                let per_sd = (weight + 1.0).powf(-0.5);
                let over_means =
                    |sd: f64| log_integral(own[0], sd * per_sd, 24, |mean| height(&[mean, sd]));
                // The grid is fine because the density is steep where a floor cuts it off.
                log_integral(own[1].ln(), per_sd, 1000, |log| over_means(log.exp()) + log)
            }
        }
    }
}
