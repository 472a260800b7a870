use statrs::function::beta::checked_beta_reg;

use super::math::{digamma, ln, ln_gamma};
use super::resolution::Scales;
use super::{Distribution, Link, Prior, normal_cdf};
use crate::{Error, Generator, Panel, random};

/// Beyond this precision the density's terms cancel.
const LARGEST_PRECISION: f64 = 1e9;
/// With both shapes above this the exact distribution function is out of the library's reach.
const LARGE_SHAPE: f64 = 1e4;

/// Values between 0 and 1 from Beta(`mean` × `precision`, (1 − `mean`) × `precision`).
#[derive(Debug)]
pub struct Beta;

impl Distribution<2> for Beta {
    const NAME: &'static str = "beta";
    const ABOUT: &'static str = "Shares between 0 and 1";
    const PARAMETERS: [&'static str; 2] = ["mean", "precision"];
    const BOUNDS: [f64; 2] = [0.0, 1.0];
    const COST: f64 = 9.0;

    /// The spread is the sd that a state would have at a mean of a half.
    #[inline(always)]
    fn links([least, _]: [f64; 2]) -> [Link; 2] {
        [Link::Logit, Link::between(0.0, (0.25 / (least * least)).min(LARGEST_PRECISION))]
    }

    fn default_prior(panel: &Panel, channel: usize) -> Result<Prior, Error> {
        let scales = Scales::of(panel, channel).ok_or(Error::NoSpread)?;
        let (mean, variance) = (scales.mean, scales.mean * (1.0 - scales.mean));
        let numbers = [mean, 1.5, variance / scales.typical_sd().powi(2), 2.5];
        // Near a bound, a precision gives a smaller sd than it does at a half.
        let floor = scales.floor * 0.5 / variance.sqrt();
        Ok(Prior { floor, ..Prior::guarded(numbers, scales) })
    }

    #[inline(always)]
    fn log_density([mean, precision]: [f64; 2]) -> impl Fn(f64) -> f64 + Copy {
        let (a, b) = (mean * precision, (1.0 - mean) * precision);
        let offset = ln_gamma(precision) - ln_gamma(a) - ln_gamma(b);
        #[inline(always)]
        move |value| offset + (a - 1.0) * ln(value) + (b - 1.0) * ln(1.0 - value)
    }

    #[inline(always)]
    fn score([mean, precision]: [f64; 2]) -> impl Fn(f64) -> [f64; 2] + Copy {
        let offset = |share: f64| digamma(precision) - digamma(share * precision);
        let offsets = [offset(mean), offset(1.0 - mean)];
        #[inline(always)]
        move |value| {
            let (in_a, in_b) = (ln(value) + offsets[0], ln(1.0 - value) + offsets[1]);
            [precision * (in_a - in_b), mean * in_a + (1.0 - mean) * in_b]
        }
    }

    fn information([mean, precision]: [f64; 2]) -> [f64; 2] {
        let variance = mean * (1.0 - mean);
        [(precision + 0.5 / variance) / variance, 0.75 / (precision * precision)]
    }

    fn draw([mean, precision]: [f64; 2], rng: &mut Generator) -> f64 {
        random::beta(mean * precision, (1.0 - mean) * precision, rng)
    }

    fn moments([mean, precision]: [f64; 2]) -> (f64, f64) {
        (mean, mean * (1.0 - mean) / (1.0 + precision))
    }

    fn cdf(parameters @ [mean, precision]: [f64; 2], value: f64) -> f64 {
        let (a, b) = (mean * precision, (1.0 - mean) * precision);
        if a.min(b) > LARGE_SHAPE {
            return normal_cdf((value - mean) / Self::moments(parameters).1.sqrt());
        }
        checked_beta_reg(a, b, value).unwrap_or(f64::NAN)
    }
}
