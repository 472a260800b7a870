use statrs::function::gamma::checked_gamma_lr;

use super::math::{gamma_peak, ln};
use super::resolution::Scales;
use super::{Distribution, Link, Prior, normal_cdf};
use crate::{Error, Generator, Panel, random};

/// Above this shape, the cube root of a value is normal to 10⁻⁶, and the exact distribution function slow.
const LARGE_SHAPE: f64 = 1e4;

/// Positive values from the gamma distribution with a `mean` and an `sd`.
#[derive(Debug)]
pub struct Gamma;

impl Distribution<2> for Gamma {
    const NAME: &'static str = "gamma";
    const ABOUT: &'static str = "Positive amounts; exact zeros get a mass of their own";
    const PARAMETERS: [&'static str; 2] = ["mean", "sd"];
    const BOUNDS: [f64; 2] = [0.0, f64::INFINITY];
    /// Covariates scale the mean and the sd alike.
    const SHIFTED: usize = 2;

    #[inline(always)]
    fn links([least, most]: [f64; 2]) -> [Link; 2] {
        [Link::LOG, Link::between(least, most)]
    }

    fn default_prior(panel: &Panel, channel: usize) -> Result<Prior, Error> {
        let (scales, logs) = Scales::of_positive(panel, channel).ok_or(Error::NoSpread)?;
        let numbers = [logs.mean.exp(), logs.reach.min(3.0), scales.typical_sd(), 2.0];
        Ok(Prior::guarded(numbers, scales))
    }

    #[inline(always)]
    fn log_density([mean, sd]: [f64; 2]) -> impl Fn(f64) -> f64 + Copy {
        let (shape, per_mean) = ((mean / sd).powi(2), mean.recip());
        let peak = gamma_peak(shape).0 - ln(mean);
        #[inline(always)]
        move |value| {
            let log = ln(value * per_mean);
            peak + shape * (log - (value * per_mean - 1.0)) - log
        }
    }

    #[inline(always)]
    fn score([mean, sd]: [f64; 2]) -> impl Fn(f64) -> [f64; 2] + Copy {
        let (shape, per_mean, per_sd) = ((mean / sd).powi(2), mean.recip(), sd.recip());
        let offset = gamma_peak(shape).1;
        #[inline(always)]
        move |value| {
            let excess = value * per_mean - 1.0;
            let in_log_sd = -2.0 * shape * (offset + (ln(value * per_mean) - excess));
            [(shape * excess - in_log_sd) * per_mean, in_log_sd * per_sd]
        }
    }

    fn information([mean, sd]: [f64; 2]) -> [f64; 2] {
        let shape = (mean / sd).powi(2);
        let of_log_sd = 2.0 + 2.0 / (1.0 + 2.5 * shape);
        [(shape + of_log_sd) / (mean * mean), of_log_sd / (sd * sd)]
    }

    fn draw([mean, sd]: [f64; 2], rng: &mut Generator) -> f64 {
        random::gamma((mean / sd).powi(2), rng) * sd * sd / mean
    }

    fn moments([mean, sd]: [f64; 2]) -> (f64, f64) {
        (mean, sd * sd)
    }

    fn cdf([mean, sd]: [f64; 2], value: f64) -> f64 {
        let shape = (mean / sd).powi(2);
        if shape > LARGE_SHAPE {
            let variance = (9.0 * shape).recip();
            return normal_cdf(((value / mean).cbrt() - 1.0 + variance) / variance.sqrt());
        }
        // The library takes any smaller argument for 0, which a small shape makes untrue.
        let (least, scaled) = (1e-14, value * shape / mean);
        let below = (scaled / least).min(1.0).powf(shape);
        below * checked_gamma_lr(shape, scaled.max(least)).unwrap_or(1.0)
    }
}
