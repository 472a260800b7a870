use rand_distr::Distribution as _;
use statrs::function::beta::checked_beta_reg;

use super::math::{digamma, ln_1p, ln_gamma};
use super::resolution::mean_and_variance;
use super::{Distribution, Link, Prior, Support};
use crate::{Error, Generator, Panel, random};

/// Beyond this size the density's terms cancel, and the counts are as good as Poisson.
const LARGEST_SIZE: f64 = 1e7;

/// Counts with a `mean`, and the variance mean + mean² / `size`.
#[derive(Debug)]
pub struct NegativeBinomial;

impl Distribution<2> for NegativeBinomial {
    const NAME: &'static str = "negbin";
    const ABOUT: &'static str = "Counts that vary more than Poisson ones";
    const PARAMETERS: [&'static str; 2] = ["mean", "size"];
    const SUPPORT: Support = Support::Counts;
    const COST: f64 = 15.0;

    #[inline(always)]
    fn links(_: [f64; 2]) -> [Link; 2] {
        [Link::LOG, Link::between(0.0, LARGEST_SIZE)]
    }

    fn default_prior(panel: &Panel, channel: usize) -> Result<Prior, Error> {
        let logs = panel.observed(channel).map(|(count, weight)| ((count + 0.5).ln(), weight));
        let (centre, variance) = mean_and_variance(logs).ok_or(Error::NoSpread)?;
        Ok(Prior::new([centre.exp(), (1.5 * variance.sqrt()).max(1.0), 10.0, 2.0]))
    }

    #[inline(always)]
    fn log_density([mean, size]: [f64; 2]) -> impl Fn(f64) -> f64 + Copy {
        let (at_zero, per_count) = (-size * ln_1p(mean / size), -ln_1p(size / mean));
        let offset = at_zero - ln_gamma(size);
        #[inline(always)]
        move |count| ln_gamma(count + size) + offset + count * per_count
    }

    fn log_constant(count: f64) -> f64 {
        -ln_gamma(count + 1.0)
    }

    #[inline(always)]
    fn score([mean, size]: [f64; 2]) -> impl Fn(f64) -> [f64; 2] + Copy {
        let (offset, per_total) = (digamma(size) + ln_1p(mean / size), (mean + size).recip());
        #[inline(always)]
        move |count| {
            let residual = (count - mean) * per_total;
            [residual * (size / mean), digamma(count + size) - offset - residual]
        }
    }

    fn information([mean, size]: [f64; 2]) -> [f64; 2] {
        [size / (mean * (mean + size)), 0.5 * (mean / (size * (mean + size))).powi(2)]
    }

    fn draw([mean, size]: [f64; 2], rng: &mut Generator) -> f64 {
        let rate = (random::gamma(size, rng) * mean / size).min(1e15);
        rand_distr::Poisson::new(rate).map_or(0.0, |poisson| poisson.sample(rng))
    }

    fn moments([mean, size]: [f64; 2]) -> (f64, f64) {
        (mean, mean + mean * mean / size)
    }

    fn cdf([mean, size]: [f64; 2], count: f64) -> f64 {
        checked_beta_reg(size, count.floor() + 1.0, size / (size + mean)).unwrap_or(f64::NAN)
    }
}
