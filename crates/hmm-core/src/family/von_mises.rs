use std::f64::consts::{PI, TAU};
use std::sync::Arc;

use rand::RngExt;

use super::math::{sin_and_versine, wrap};
use super::resolution::Scales;
use super::{Family, Link, Name, Pair, Prior, Support, coordinates, normal_cdf};
use crate::simd::{add_each, weighted_scores};
use crate::{Cells, Error, Generator, Panel, random};

/// The median length of two standard normal coordinates.
const MEDIAN_RADIUS: f64 = 1.177_410_022_515_474_7;
/// The concentration grows as the hyperbolic sine of this many times that length: in proportion near
/// 0, where the direction is lost, and with a long tail.
const STRETCH: f64 = 2.0;
const DEFAULT_MEDIAN: f64 = 2.0;
/// Above this concentration the Bessel functions come from their asymptotic series.
const ASYMPTOTIC: f64 = 25.0;
/// Above this one, 2 √κ sin(x / 2) is normal to 10⁻⁴.
const NEARLY_NORMAL: f64 = 500.0;
/// About how far one observation strays in each coordinate.
const UNITS: [f64; 2] = [0.4; 2];

/// Angles about a `direction`, with a `concentration`.
///
/// The direction's prior is uniform. The coordinates are a standard normal point in the plane, whose
/// angle is the direction and whose length gives the concentration, so they never wrap.
#[derive(Clone, Debug)]
pub struct VonMises {
    prior: Prior,
    /// A whole turn, in the data's units.
    period: f64,
    scale: f64,
    link: Link,
}

/// log(I₀(κ) e^−κ), and 1 − I₁(κ) / I₀(κ), which is the mean versine.
fn bessel(kappa: f64) -> (f64, f64) {
    let (mut terms, mut sums) = ([1.0, 1.0], [1.0, 1.0]);
    let is_large = kappa > ASYMPTOTIC;
    for step in (1..100).map(f64::from) {
        for (order, (term, sum)) in [0.0, 1.0].into_iter().zip(terms.iter_mut().zip(&mut sums)) {
            *term *= match is_large {
                true => ((2.0 * step - 1.0).powi(2) - 4.0 * order) / (8.0 * step * kappa),
                false => 0.25 * kappa * kappa / (step * (step + order)),
            };
            *sum += *term;
        }
        if terms[0] < 1e-17 * sums[0] {
            break;
        }
    }
    match is_large {
        true => ((sums[0] / (TAU * kappa).sqrt()).ln(), 1.0 - sums[1] / sums[0]),
        false => (sums[0].ln() - kappa, 1.0 - 0.5 * kappa * sums[1] / sums[0]),
    }
}

/// The probability between the direction and `angle` radians from it, with a whole turn counting 1.
fn winding(kappa: f64, angle: f64) -> f64 {
    let near = wrap(angle, TAU);
    if kappa > NEARLY_NORMAL {
        return (angle - near) / TAU + normal_cdf(2.0 * kappa.sqrt() * (0.5 * near).sin()) - 0.5;
    }
    // The Fourier series, nested, with the ratios of Bessel functions by their recurrence.
    let (mut ratio, mut sum) = (0.0, 0.0);
    for order in (1..=10 + (7.0 * kappa.sqrt()) as u32).rev().map(f64::from) {
        ratio = kappa / (2.0 * order + kappa * ratio);
        sum = ratio * (sum + sin_and_versine(order * near).0 / order);
    }
    angle / TAU + sum / PI
}

impl VonMises {
    /// The family for angles with a whole turn of `period`, such as 2π or 360. The prior's one number is
    /// the median concentration, and its floor is an sd in the data's units.
    pub fn new(period: f64, prior: Prior) -> Result<Self, Error> {
        Error::check_size("numbers in the prior", 1, prior.numbers.len())?;
        let median = Error::check_positive("the prior's median", prior.numbers[0])?;
        let least_sd = prior.spread()?[0] * TAU / Error::check_positive("the period", period)?;
        let link = Link::between(0.0, least_sd.powi(-2));
        Ok(Self { prior, period, scale: median / (STRETCH * MEDIAN_RADIUS).sinh(), link })
    }

    /// A weak prior for a channel of angles.
    ///
    /// # Panics
    /// If the panel has no such channel.
    pub fn default_prior(panel: &Panel, channel: usize) -> Result<Prior, Error> {
        Ok(Prior::guarded([DEFAULT_MEDIAN], Scales::of(panel, channel).ok_or(Error::NoSpread)?))
    }

    /// Radians in one of the data's units.
    fn unit(&self) -> f64 {
        TAU / self.period
    }

    /// The coordinates' length at a concentration, and the concentration's derivative in it.
    fn radius(&self, kappa: f64) -> (f64, f64) {
        let radius = (self.link.apply(kappa).exp() / self.scale).asinh() / STRETCH;
        (radius, self.link.slope(kappa) * STRETCH / (STRETCH * radius).tanh())
    }

    /// Takes a vector in the plane to its parts along and across a direction, or back.
    fn reflect(&self, direction: f64, [x, y]: [f64; 2]) -> [f64; 2] {
        let (sin, cos) = (direction * self.unit()).sin_cos();
        [x * cos + y * sin, x * sin - y * cos]
    }
}

impl Family for VonMises {
    fn name(&self) -> &'static str {
        if self.period == 360.0 { "vonmises_degrees" } else { "vonmises" }
    }

    fn names(&self) -> Vec<Name> {
        vec!["direction".into(), "concentration".into()]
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

    /// A turn either way, with room for rounding. Anything further is in other units.
    fn bounds(&self) -> [f64; 2] {
        [-1.01 * self.period, 1.01 * self.period]
    }

    fn period(&self) -> Option<f64> {
        Some(self.period)
    }

    fn cost(&self) -> f64 {
        6.0
    }

    fn is_informative(&self, value: f64) -> bool {
        !self.prior.heaps.contains(&value)
    }

    fn validate(&self, parameters: &mut [f64]) -> Result<(), Error> {
        Link::Identity.check("direction", parameters[0])?;
        Link::LOG.check("concentration", parameters[1])
    }

    fn add_log_density(&self, parameters: &[f64], cells: Cells<'_>, out: &mut [f64]) {
        let (direction, kappa, unit) = (parameters[0], parameters[1], self.unit());
        let peak = -bessel(kappa).0 - self.period.ln();
        add_each(
            cells,
            out,
            #[inline(always)]
            move |value, _| peak - kappa * sin_and_versine((value - direction) * unit).1,
            |_, _| false,
            |_, _| 0.0,
        );
    }

    fn accumulate(&self, parameters: &[f64], cells: Cells<'_>, weights: &[f64], sums: &mut [f64]) {
        let (direction, unit) = (parameters[0], self.unit());
        weighted_scores(
            cells.values,
            weights,
            sums,
            #[inline(always)]
            move |value| {
                let (sin, versine) = sin_and_versine((value - direction) * unit);
                [1.0, sin, versine]
            },
        );
    }

    fn log_prior(&self, parameters: &[f64]) -> f64 {
        let density =
            -0.5 * self.radius(parameters[1]).0.powi(2) - TAU.ln() - self.log_jacobian(parameters);
        if density.is_finite() { density } else { f64::NEG_INFINITY }
    }

    fn widened(&self, factor: f64) -> Option<Arc<dyn Family>> {
        Some(Arc::new(Self { scale: self.scale * factor, ..self.clone() }))
    }

    fn draw_prior(&self, rng: &mut Generator, parameters: &mut [f64]) {
        self.from_free(&[random::normal(rng), random::normal(rng)], parameters);
    }

    fn to_free(&self, parameters: &[f64], free: &mut [f64]) {
        free.copy_from_slice(&self.reflect(parameters[0], [self.radius(parameters[1]).0, 0.0]));
    }

    fn from_free(&self, free: &[f64], parameters: &mut [f64]) {
        let radius = free[0].hypot(free[1]).max(1e-100);
        parameters[0] = free[1].atan2(free[0]) / self.unit();
        parameters[1] = self.link.invert((self.scale * (STRETCH * radius).sinh()).ln());
    }

    fn log_jacobian(&self, parameters: &[f64]) -> f64 {
        let (radius, slope) = self.radius(parameters[1]);
        (slope / (radius * self.unit())).ln()
    }

    fn gradient(&self, parameters: &[f64], sums: &[f64], out: &mut [f64]) {
        let (kappa, (radius, slope)) = (parameters[1], self.radius(parameters[1]));
        let along = slope * (sums[0] * bessel(kappa).1 - sums[2]) - radius;
        out.copy_from_slice(&self.reflect(parameters[0], [along, -kappa * sums[1] / radius]));
    }

    fn precondition(&self, parameters: &[f64], sums: &[f64], gradient: &mut [f64]) {
        let (kappa, (radius, slope)) = (parameters[1], self.radius(parameters[1]));
        let [along, across] = self.reflect(parameters[0], [gradient[0], gradient[1]]);
        let of_radius = 0.5 * slope * slope / (1.0 + kappa * kappa);
        let of_angle = (kappa / radius).powi(2) / (4.0 + kappa * kappa).sqrt();
        let step = [along / (1.0 + sums[0] * of_radius), across / (1.0 + sums[0] * of_angle)];
        gradient.copy_from_slice(&self.reflect(parameters[0], step));
    }

    fn split(&self, parent: &[f64], gap: &[f64], pair: Pair<&mut [f64]>) -> Option<f64> {
        coordinates::split(self, &UNITS, parent, gap, pair, &mut [0.0; 2])
    }

    fn merge(&self, pair: Pair<&[f64]>, parent: &mut [f64], gap: &mut [f64]) -> Option<f64> {
        coordinates::merge(self, &UNITS, pair, parent, gap, &mut [0.0; 2])
    }

    /// By rejection: from the uniform distribution if it is flat, and else from a normal that covers it.
    fn draw_value(&self, parameters: &[f64], _: f64, rng: &mut Generator) -> f64 {
        let kappa = parameters[1];
        loop {
            let z = if kappa < 1.0 { 0.0 } else { random::normal(rng) };
            let angle =
                if kappa < 1.0 { rng.random_range(-PI..PI) } else { 0.5 * PI * z / kappa.sqrt() };
            let log_ratio = 0.5 * z * z - kappa * sin_and_versine(angle).1;
            if !(angle.abs() > PI || rng.random::<f64>().ln() > log_ratio) {
                return wrap(parameters[0] + angle / self.unit(), self.period);
            }
        }
    }

    /// The direction, and the square of the circular sd.
    fn moments(&self, parameters: &[f64], _: f64) -> (f64, f64) {
        (parameters[0], -2.0 * (-bessel(parameters[1]).1).ln_1p() / self.unit().powi(2))
    }

    fn cdf(&self, parameters: &[f64], value: f64, _: f64) -> f64 {
        let from_direction =
            |angle: f64| winding(parameters[1], angle - parameters[0] * self.unit());
        (from_direction((value * self.unit()).clamp(-PI, PI)) - from_direction(-PI)).clamp(0.0, 1.0)
    }
}
