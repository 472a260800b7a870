use std::f64::consts::TAU;
use std::sync::Arc;

use rand::RngExt;
use statrs::function::gamma::{checked_gamma_lr, ln_gamma};

use super::resolution::Scales;
use super::{Family, Link, Name, Pair, Regression, Support, normal_cdf, spread_about};
use crate::simd::{add_each, add_shifted, shifted_scores, weighted_sums};
use crate::{Cells, Error, Generator, Panel, random};

/// Real values that are Normal(`mean`, `sd`²).
///
/// The prior is mean ~ Normal(m, s²) and, independently, variance ~ InverseGamma(shape, scale) or
/// [Lomax](Self::lomax)(shape, scale), cut off below at a [smallest sd](Self::with_floor) if there is one.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Gaussian {
    centre: f64,
    reach: f64,
    shape: f64,
    scale: f64,
    is_lomax: bool,
    floor: f64,
    band: Option<Band>,
    /// NaN where unused, since no value equals NaN.
    heaps: [f64; Self::MAX_HEAPS],
    log_normalizer: f64,
}

/// A higher floor for states whose mean lies in a range, as where only those values are rounded.
#[derive(Clone, Copy, Debug, PartialEq, serde::Serialize, serde::Deserialize)]
pub struct Band {
    /// The least and the greatest such mean.
    pub means: [f64; 2],
    /// The smallest sd there.
    pub floor: f64,
}

impl Gaussian {
    /// The most [heaps](Self::with_heaps) a channel can have.
    pub(super) const MAX_HEAPS: usize = 2;

    /// The family with exactly this prior.
    pub fn new(m: f64, s: f64, shape: f64, scale: f64) -> Result<Self, Error> {
        if !m.is_finite() {
            return Err(Error::Range { what: "the prior's m", allowed: "finite", value: m });
        }
        let family = Self {
            centre: m,
            reach: Error::check_positive("the prior's s", s)?,
            shape: Error::check_shape("the prior's shape", shape)?,
            scale: Error::check_positive("the prior's scale", scale)?,
            is_lomax: false,
            floor: 0.0,
            band: None,
            heaps: [f64::NAN; Self::MAX_HEAPS],
            log_normalizer: 0.0,
        };
        family.with_floor(0.0)
    }

    /// The family whose variance has the density (1 + variance / scale)^−(shape + 1), up to a constant.
    ///
    /// That is an inverse gamma whose scale is itself exponential. It does not vanish toward 0, so a
    /// state can be far quieter than the scale suggests.
    pub fn lomax(m: f64, s: f64, shape: f64, scale: f64) -> Result<Self, Error> {
        Self { is_lomax: true, ..Self::new(m, s, shape, scale)? }.with_floor(0.0)
    }

    /// The default for a channel: a weak prior that follows the data's units and origin, and under
    /// which rounded or heaped values grow no false states.
    ///
    /// # Panics
    /// If the panel has no such channel.
    pub fn for_data(panel: &Panel, channel: usize) -> Result<Self, Error> {
        let scales = Scales::of(panel, channel).ok_or(Error::NoSpread)?;
        let band = scales.relief.map(|relief| Band { means: relief.band, floor: scales.floor });
        Self::lomax(scales.mean, scales.reach, 1.0, scales.typical_sd().powi(2))?
            .with_floor(scales.relief.map_or(scales.floor, |relief| relief.floor))?
            .with_band(band)?
            .with_heaps(&scales.heaps)
    }

    /// Rules out states with an sd below `floor`.
    pub fn with_floor(self, floor: f64) -> Result<Self, Error> {
        Self { floor, ..self }.normalized()
    }

    /// Rules out more states within a band of means.
    pub fn with_band(self, band: Option<Band>) -> Result<Self, Error> {
        Self { band, ..self }.normalized()
    }

    /// The log constant of the variance's prior density if it is cut off at `floor`.
    fn log_constant_above(&self, floor: f64) -> Result<f64, Error> {
        let (shape, scale, least) = (self.shape, self.scale, floor * floor);
        let constant = if self.is_lomax {
            (shape / scale).ln() + shape * (least / scale).ln_1p()
        } else {
            // With no floor the cut-off is infinite, which the function refuses.
            let kept = checked_gamma_lr(shape, scale / least).unwrap_or(1.0);
            shape * scale.ln() - ln_gamma(shape) - kept.ln()
        };
        if floor >= 0.0 && floor.is_finite() && constant.is_finite() {
            return Ok(constant);
        }
        let (what, allowed) = ("the smallest sd", "at least 0 and within the prior's reach");
        Err(Error::Range { what, allowed, value: floor })
    }

    fn normalized(self) -> Result<Self, Error> {
        let (variance, mut kept) = (self.log_constant_above(self.floor)?, 1.0);
        if let Some(Band { means, floor }) = self.band {
            let [below, above] = means.map(|mean| normal_cdf((mean - self.centre) / self.reach));
            let cut = -(variance - self.log_constant_above(floor.max(self.floor))?).exp_m1();
            kept -= (above - below).max(0.0) * cut;
        }
        let log_normalizer = variance + (2.0 / (kept * self.reach * TAU.sqrt())).ln();
        Ok(Self { log_normalizer, ..self })
    }

    /// The smallest sd of a state with this mean.
    fn floor_at(&self, mean: f64) -> f64 {
        let band = self.band.filter(|band| (band.means[0]..=band.means[1]).contains(&mean));
        band.map_or(self.floor, |band| band.floor.max(self.floor))
    }

    /// Names values that get recorded whatever the state, such as exact zeros among returns. Like
    /// missing cells, they say nothing about the state. There can be two at most.
    pub fn with_heaps(self, heaps: &[f64]) -> Result<Self, Error> {
        if heaps.len() > Self::MAX_HEAPS {
            return Err(Error::Range {
                what: "the number of heaps",
                allowed: "at most 2",
                value: heaps.len() as f64,
            });
        }
        Ok(Self {
            heaps: std::array::from_fn(|index| heaps.get(index).copied().unwrap_or(f64::NAN)),
            ..self
        })
    }

    /// The prior's m, s, shape and scale.
    pub fn prior(&self) -> [f64; 4] {
        [self.centre, self.reach, self.shape, self.scale]
    }

    /// Whether the variance's prior is [Lomax](Self::lomax).
    pub fn is_lomax(&self) -> bool {
        self.is_lomax
    }

    /// The smallest sd that the prior allows.
    pub fn floor(&self) -> f64 {
        self.floor
    }

    /// The band of means that has a higher floor, if there is one.
    pub fn band(&self) -> Option<Band> {
        self.band
    }

    /// The values that say nothing about the state.
    pub fn heaps(&self) -> &[f64] {
        &self.heaps[..self.heaps.iter().take_while(|heap| !heap.is_nan()).count()]
    }

    /// The variance above the floor's.
    fn excess(&self, sd: f64) -> f64 {
        ((sd - self.floor) * (sd + self.floor)).max(f64::MIN_POSITIVE)
    }

    /// The derivative of the variance's log prior density in the log of the sd.
    fn prior_slope(&self, sd: f64) -> f64 {
        let (variance, power) = (sd * sd, self.shape + 1.0);
        if self.is_lomax {
            -2.0 * power * variance / (self.scale + variance)
        } else {
            2.0 * (self.scale / variance - power)
        }
    }

    /// The scale of the inverse gamma that the variance follows: under a Lomax prior, a draw given `sd`.
    fn inverse_gamma_scale(&self, sd: f64, rng: &mut Generator) -> f64 {
        if self.is_lomax {
            random::gamma(self.shape + 1.0, rng) / (self.scale.recip() + (sd * sd).recip())
        } else {
            self.scale
        }
    }

    /// Draws the sd whose precision is Gamma(`shape`, `rate`), cut off by a floor.
    fn draw_sd(floor: f64, shape: f64, rate: f64, rng: &mut Generator) -> f64 {
        let limit = rate / (floor * floor);
        loop {
            let draw = if limit > shape - shape.sqrt() && limit > 1.0 {
                random::gamma(shape, rng).max(1e-200)
            } else {
                // Far in the lower tail: reject from the power law that touches the density at the limit.
                let tilt = if limit > 1.0 { limit } else { 0.0 };
                let log_share = (1.0 - rng.random::<f64>()).ln() / (shape - tilt);
                let draw = limit * log_share.exp();
                if rng.random::<f64>().ln() > tilt - draw + tilt * log_share {
                    continue;
                }
                draw.max(1e-200)
            };
            if draw <= limit || limit.is_nan() {
                return (rate / draw).sqrt().max(floor.next_up());
            }
        }
    }
}

impl Family for Gaussian {
    fn name(&self) -> &'static str {
        "gaussian"
    }

    fn names(&self) -> Vec<Name> {
        vec!["mean".into(), "sd".into()]
    }

    fn dimension(&self) -> usize {
        2
    }

    fn statistics(&self) -> usize {
        3
    }

    fn support(&self) -> Support {
        Support::Real
    }

    fn is_informative(&self, value: f64) -> bool {
        !self.heaps.contains(&value)
    }

    fn validate(&self, parameters: &mut [f64]) -> Result<(), Error> {
        Error::check_positive("an sd", parameters[1])?;
        let value = parameters[0];
        if value.is_finite() {
            Ok(())
        } else {
            Err(Error::Range { what: "a mean", allowed: "finite", value })
        }
    }

    fn add_log_density(&self, parameters: &[f64], cells: Cells<'_>, out: &mut [f64]) {
        let (mean, per_sd, peak) =
            (parameters[0], 0.5_f64.sqrt() / parameters[1], -(parameters[1] * TAU.sqrt()).ln());
        let density = move |value: f64, _| peak - ((value - mean) * per_sd).powi(2);
        add_each(cells, out, density, |_, _| false, density);
    }

    /// The statistics are moments of the standardised values, so no offset can cancel their digits.
    fn accumulate(
        &self,
        parameters: &[f64],
        cells: Cells<'_>,
        weights: &[f64],
        statistics: &mut [f64],
    ) {
        let (mean, per_sd) = (parameters[0], parameters[1].recip());
        weighted_sums(cells, weights, statistics, move |value, _| {
            let z = (value - mean) * per_sd;
            [1.0, z, z * z]
        });
    }

    fn log_prior(&self, parameters: &[f64]) -> f64 {
        let (z, sd) = ((parameters[0] - self.centre) / self.reach, parameters[1]);
        if sd < self.floor_at(parameters[0]) {
            return f64::NEG_INFINITY;
        }
        let of_sd = if self.is_lomax {
            sd.ln() - (self.shape + 1.0) * (sd * sd / self.scale).ln_1p()
        } else {
            -(2.0 * self.shape + 1.0) * sd.ln() - self.scale / (sd * sd)
        };
        self.log_normalizer - 0.5 * z * z + of_sd
    }

    fn marginal(&self, index: usize, parameters: &[f64]) -> Option<[f64; 2]> {
        let (z, reach) = ((parameters[0] - self.centre) / self.reach, self.reach.ln());
        let of_mean = [-0.5 * (z * z + TAU.ln()) - reach, reach];
        let of_sd =
            [self.log_prior(parameters) - of_mean[0], self.log_jacobian(parameters) - reach];
        self.band.is_none().then_some([of_mean, of_sd][index])
    }

    fn regression(&self) -> Option<&dyn Regression> {
        Some(self)
    }

    fn widened(&self, factor: f64) -> Option<Arc<dyn Family>> {
        let (reach, scale) = (self.reach * factor, self.scale * factor * factor);
        Some(Arc::new(Self { reach, scale, ..*self }.with_floor(self.floor).ok()?))
    }

    fn draw_prior(&self, rng: &mut Generator, parameters: &mut [f64]) {
        loop {
            parameters[0] = self.centre + self.reach * random::normal(rng);
            parameters[1] = if self.is_lomax {
                let (least, tail) = (self.floor * self.floor, 1.0 - rng.random::<f64>());
                let excess = (self.scale + least) * (-tail.ln() / self.shape).exp_m1();
                (least + excess.min(1e200)).sqrt().max(self.floor.next_up())
            } else {
                Self::draw_sd(self.floor, self.shape, self.scale, rng)
            };
            if parameters[1] >= self.floor_at(parameters[0]) {
                return;
            }
        }
    }

    fn draw_conditional(&self, statistics: &[f64], rng: &mut Generator, parameters: &mut [f64]) {
        let (mean, sd, count) = (parameters[0], parameters[1], statistics[0]);
        if count == 0.0 {
            return self.draw_prior(rng, parameters);
        }
        let prior_count = (sd / self.reach).powi(2);
        let precision = count + prior_count;
        let shift = (statistics[1] + prior_count * (self.centre - mean) / sd) / precision
            + random::normal(rng) / precision.sqrt();
        // A mean where this sd is ruled out is refused, as Metropolis and Hastings would.
        let shift =
            if self.band.is_some() && sd < self.floor_at(mean + shift * sd) { 0.0 } else { shift };
        let squares =
            (statistics[2] - 2.0 * shift * statistics[1] + count * shift * shift).max(0.0);
        parameters[0] = mean + shift * sd;
        let rate = self.inverse_gamma_scale(sd, rng) + 0.5 * squares * sd * sd;
        parameters[1] =
            Self::draw_sd(self.floor_at(parameters[0]), self.shape + 0.5 * count, rate, rng);
    }

    fn to_free(&self, parameters: &[f64], free: &mut [f64]) {
        free[0] = (parameters[0] - self.centre) / self.reach;
        free[1] = 0.5 * (self.excess(parameters[1]) / self.scale).ln();
    }

    fn from_free(&self, free: &[f64], parameters: &mut [f64]) {
        parameters[0] = self.centre + self.reach * free[0];
        parameters[1] = (self.floor * self.floor + self.scale * (2.0 * free[1]).exp())
            .sqrt()
            .max(self.floor.next_up());
    }

    fn log_jacobian(&self, parameters: &[f64]) -> f64 {
        (self.reach * (self.excess(parameters[1]) / parameters[1])).ln()
    }

    fn gradient(&self, parameters: &[f64], statistics: &[f64], out: &mut [f64]) {
        let (mean, sd) = (parameters[0], parameters[1]);
        out[0] = statistics[1] * self.reach / sd - (mean - self.centre) / self.reach;
        let in_log_sd = statistics[2] - statistics[0] + self.prior_slope(sd);
        out[1] = in_log_sd * self.excess(sd) / (sd * sd) + 2.0;
    }

    fn precondition(&self, parameters: &[f64], statistics: &[f64], gradient: &mut [f64]) {
        let sd = parameters[1];
        gradient[0] /= statistics[0] * (self.reach / sd).powi(2) + 1.0;
        let of_prior = if self.is_lomax { self.shape + 1.0 } else { 4.0 * self.shape };
        gradient[1] /= (statistics[0] + statistics[2]) * self.excess(sd) / (sd * sd) + of_prior;
    }

    /// Keeps the mixture's mean and variance. The first gap sets how much of the variance lies
    /// between the two means, and the second is the log ratio of the two sds.
    fn split(&self, parent: &[f64], gap: &[f64], pair: Pair<&mut [f64]>) -> Option<f64> {
        let (sd, share) = (parent[1], pair.share);
        let balance = (share * (1.0 - share)).sqrt();
        let apart = (gap[0] * balance).sinh();
        let within = sd * sd / (1.0 + apart * apart);
        (pair.first[0], pair.second[0]) =
            spread_about(parent[0], apart * within.sqrt() / balance, share);
        let ratio = (2.0 * gap[1]).exp();
        pair.first[1] = (within / (share + (1.0 - share) * ratio)).sqrt();
        pair.second[1] = pair.first[1] * ratio.sqrt();
        let (first, second) = (pair.first[1], pair.second[1]);
        (first > self.floor && second > self.floor && second.is_finite())
            .then(|| first.ln() + second.ln())
    }

    fn merge(&self, pair: Pair<&[f64]>, parent: &mut [f64], gap: &mut [f64]) -> Option<f64> {
        let (first, second, share) = (pair.first[1], pair.second[1], pair.share);
        let balance = (share * (1.0 - share)).sqrt();
        let (mean, distance) = pair.mean_and_gap(0);
        let within = share * first * first + (1.0 - share) * second * second;
        (parent[0], parent[1]) = (mean, (within + (balance * distance).powi(2)).sqrt());
        (gap[0], gap[1]) =
            ((balance * distance / within.sqrt()).asinh() / balance, (second / first).ln());
        Some(first.ln() + second.ln())
    }

    fn draw_value(&self, parameters: &[f64], _: f64, rng: &mut Generator) -> f64 {
        parameters[0] + parameters[1] * random::normal(rng)
    }

    fn moments(&self, parameters: &[f64], _: f64) -> (f64, f64) {
        (parameters[0], parameters[1] * parameters[1])
    }

    fn cdf(&self, parameters: &[f64], value: f64, _: f64) -> f64 {
        normal_cdf((value - parameters[0]) / parameters[1])
    }
}

impl Regression for Gaussian {
    fn link(&self) -> Link {
        Link::Identity
    }

    fn stray(&self, parameters: &[f64]) -> f64 {
        parameters[1]
    }

    fn regressor(&self, value: f64, _: f64) -> f64 {
        value
    }

    fn add_shifted_log_density(
        &self,
        parameters: &[f64],
        cells: Cells<'_>,
        shifts: &[f64],
        out: &mut [f64],
    ) {
        let (mean, per_sd) = (parameters[0], 0.5_f64.sqrt() / parameters[1]);
        let peak = -(parameters[1] * TAU.sqrt()).ln();
        add_shifted(cells, shifts, out, move |value, _, shift| {
            peak - ((value - mean - shift) * per_sd).powi(2)
        });
    }

    fn accumulate_shifted(
        &self,
        parameters: &[f64],
        cells: Cells<'_>,
        shifts: &[f64],
        weights: &[f64],
        statistics: &mut [f64],
        scores: &mut [f64],
    ) {
        let (mean, per_sd) = (parameters[0], parameters[1].recip());
        shifted_scores(cells, [shifts, weights], statistics, scores, move |value, _, shift| {
            let z = (value - mean - shift) * per_sd;
            ([1.0, z, z * z], z * per_sd)
        });
    }
}
