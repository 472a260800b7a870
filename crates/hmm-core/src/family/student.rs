use std::f64::consts::PI;

use statrs::function::beta::checked_beta_reg;

use super::math::{digamma, ln, ln_gamma};
use super::resolution::Scales;
use super::{Distribution, Link, Prior};
use crate::{Error, Generator, Panel, random};

/// Below the first the values have no mean, and above the second they are as good as Gaussian.
const DEGREES: Link = Link::between(1.0, 1e4);

/// Real values that are `location` + `scale` × Student's t with `df` degrees of freedom.
#[derive(Debug)]
pub struct Student;

impl Distribution<3> for Student {
    const NAME: &'static str = "student";
    const ABOUT: &'static str = "Measurements with heavy tails";
    const PARAMETERS: [&'static str; 3] = ["location", "scale", "df"];

    #[inline(always)]
    fn links([least, most]: [f64; 2]) -> [Link; 3] {
        [Link::Identity, Link::between(least, most), DEGREES]
    }

    fn default_prior(panel: &Panel, channel: usize) -> Result<Prior, Error> {
        let scales = Scales::of(panel, channel).ok_or(Error::NoSpread)?;
        Ok(Prior::guarded([scales.mean, scales.reach, scales.typical_sd(), 1.5, 8.0, 1.0], scales))
    }

    #[inline(always)]
    fn log_density([location, scale, df]: [f64; 3]) -> impl Fn(f64) -> f64 + Copy {
        let (power, per_width) = (0.5 * (df + 1.0), (scale * df.sqrt()).recip());
        let peak = ln_gamma(power) - ln_gamma(0.5 * df) + (per_width / PI.sqrt()).ln();
        #[inline(always)]
        move |value| peak - power * ln(1.0 + ((value - location) * per_width).powi(2))
    }

    #[inline(always)]
    fn score([location, scale, df]: [f64; 3]) -> impl Fn(f64) -> [f64; 3] + Copy {
        let (per_scale, per_df) = (scale.recip(), df.recip());
        let offset = digamma(0.5 * (df + 1.0)) - digamma(0.5 * df);
        #[inline(always)]
        move |value| {
            let z = (value - location) * per_scale;
            let pull = z * (df + 1.0) / (df + z * z);
            let excess = pull * z - 1.0;
            let of_df = offset - ln(1.0 + z * z * per_df) + excess * per_df;
            [pull * per_scale, excess * per_scale, 0.5 * of_df]
        }
    }

    fn information([_, scale, df]: [f64; 3]) -> [f64; 3] {
        let base = (scale * scale * (df + 3.0)).recip();
        [(df + 1.0) * base, 2.0 * df * base, 3.5 / (df * (df + 1.5)).powi(2)]
    }

    fn draw([location, scale, df]: [f64; 3], rng: &mut Generator) -> f64 {
        location + scale * random::normal(rng) * (0.5 * df / random::gamma(0.5 * df, rng)).sqrt()
    }

    fn moments([location, scale, df]: [f64; 3]) -> (f64, f64) {
        (location, scale * scale * df / (df - 2.0).max(0.0))
    }

    fn cdf([location, scale, df]: [f64; 3], value: f64) -> f64 {
        let z = (value - location) / scale;
        let tail = 0.5 * checked_beta_reg(0.5 * df, 0.5, df / (df + z * z)).unwrap_or(f64::NAN);
        if z < 0.0 { tail } else { 1.0 - tail }
    }
}
