use std::f64::consts::TAU;

use super::math::ln;
use super::resolution::Scales;
use super::{Distribution, Link, Prior, normal_cdf};
use crate::{Error, Generator, Panel, random};

/// Positive values whose logarithm is Normal(`meanlog`, `sdlog`²).
#[derive(Debug)]
pub struct LogNormal;

impl Distribution<2> for LogNormal {
    const NAME: &'static str = "lognormal";
    const ABOUT: &'static str =
        "Positive amounts with a long tail; exact zeros get a mass of their own";
    const PARAMETERS: [&'static str; 2] = ["meanlog", "sdlog"];
    const BOUNDS: [f64; 2] = [0.0, f64::INFINITY];

    #[inline(always)]
    fn links([least, most]: [f64; 2]) -> [Link; 2] {
        [Link::Identity, Link::between(least, most)]
    }

    fn regressor(value: f64) -> f64 {
        value.ln()
    }

    fn default_prior(panel: &Panel, channel: usize) -> Result<Prior, Error> {
        let (scales, logs) = Scales::of_positive(panel, channel).ok_or(Error::NoSpread)?;
        Ok(Prior {
            numbers: vec![logs.mean, logs.reach, logs.typical_sd(), 1.5],
            floor: logs.floor,
            // Without one, a spare state's mean would be infinite, and so would every forecast's.
            ceiling: Some(logs.reach + logs.floor),
            heaps: scales.heaps,
            ..Prior::default()
        })
    }

    #[inline(always)]
    fn log_density([mean, sd]: [f64; 2]) -> impl Fn(f64) -> f64 + Copy {
        let (per_sd, peak) = (sd.recip(), -(sd * TAU.sqrt()).ln());
        #[inline(always)]
        move |value| peak - 0.5 * ((ln(value) - mean) * per_sd).powi(2)
    }

    fn log_constant(value: f64) -> f64 {
        -value.ln()
    }

    #[inline(always)]
    fn score([mean, sd]: [f64; 2]) -> impl Fn(f64) -> [f64; 2] + Copy {
        let per_sd = sd.recip();
        #[inline(always)]
        move |value| {
            let z = (ln(value) - mean) * per_sd;
            [z * per_sd, (z * z - 1.0) * per_sd]
        }
    }

    fn information([_, sd]: [f64; 2]) -> [f64; 2] {
        [1.0, 2.0].map(|factor| factor / (sd * sd))
    }

    fn draw([mean, sd]: [f64; 2], rng: &mut Generator) -> f64 {
        (mean + sd * random::normal(rng)).exp()
    }

    fn moments([mean, sd]: [f64; 2]) -> (f64, f64) {
        let average = (mean + 0.5 * sd * sd).exp();
        (average, average * average * (sd * sd).exp_m1())
    }

    fn cdf([mean, sd]: [f64; 2], value: f64) -> f64 {
        normal_cdf((value.ln() - mean) / sd)
    }
}
