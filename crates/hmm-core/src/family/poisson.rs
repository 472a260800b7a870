use std::sync::Arc;

use rand_distr::Distribution;
use statrs::function::gamma::ln_gamma;

use super::math::exp;
use super::{
    Family, LARGE_COUNT, Link, Name, Pair, Regression, Support, peak_log_probability, poisson_cdf,
    relative_log_probability, spread_about, times,
};
use crate::simd::{add_each, shifted_scores, weighted_sums};
use crate::{Cells, Error, Generator, Panel, random, simplex};

/// Counts with mean `rate`, whose prior is Gamma(shape, rate): its mean is shape / rate.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Poisson {
    shape: f64,
    rate: f64,
    log_normalizer: f64,
}

impl Poisson {
    /// The family with a Gamma(`shape`, `rate`) prior.
    pub fn new(shape: f64, rate: f64) -> Result<Self, Error> {
        let shape = Error::check_shape("the prior's shape", shape)?;
        let rate = Error::check_positive("the prior's rate", rate)?;
        if !(1e-15..=1e15).contains(&(shape / rate)) {
            let (what, allowed) = ("the prior's mean, shape / rate,", "from 1e-15 to 1e15");
            return Err(Error::Range { what, allowed, value: shape / rate });
        }
        Ok(Self { shape, rate, log_normalizer: shape * rate.ln() - ln_gamma(shape) })
    }

    /// The default prior for a channel: exponential, with a mean one standard deviation above the
    /// data's, and at least 1, so that it reaches rare states with high rates.
    ///
    /// # Panics
    /// If the panel has no such channel.
    pub fn for_data(panel: &Panel, channel: usize) -> Result<Self, Error> {
        let (mean, variance) =
            super::resolution::mean_and_variance(panel.observed(channel)).ok_or(Error::NoSpread)?;
        Self::new(1.0, (mean + variance.sqrt()).max(1.0).recip())
    }

    /// The prior's shape and rate.
    pub fn prior(&self) -> [f64; 2] {
        [self.shape, self.rate]
    }
}

impl Family for Poisson {
    fn name(&self) -> &'static str {
        "poisson"
    }

    fn names(&self) -> Vec<Name> {
        vec!["rate".into()]
    }

    fn dimension(&self) -> usize {
        1
    }

    fn statistics(&self) -> usize {
        2
    }

    fn support(&self) -> Support {
        Support::Counts
    }

    fn validate(&self, parameters: &mut [f64]) -> Result<(), Error> {
        let value = parameters[0];
        if (0.0..=1e15).contains(&value) {
            Ok(())
        } else {
            Err(Error::Range { what: "a rate", allowed: "from 0 to 1e15", value })
        }
    }

    fn add_log_density(&self, parameters: &[f64], cells: Cells<'_>, out: &mut [f64]) {
        let (rate, log_rate) = (parameters[0], parameters[0].ln());
        add_each(
            cells,
            out,
            move |count, _| times(count, log_rate) - rate,
            |count, _| count > LARGE_COUNT,
            |count, _| relative_log_probability(count, rate),
        );
    }

    fn log_constant(&self, count: f64, _: f64) -> f64 {
        let peak = peak_log_probability(count);
        if count > LARGE_COUNT { peak } else { peak - times(count, count.ln()) + count }
    }

    fn accumulate(&self, _: &[f64], cells: Cells<'_>, weights: &[f64], statistics: &mut [f64]) {
        weighted_sums(cells, weights, statistics, |count, _| [count, 1.0]);
    }

    fn log_prior(&self, parameters: &[f64]) -> f64 {
        self.log_normalizer + (self.shape - 1.0) * parameters[0].ln() - self.rate * parameters[0]
    }

    fn regression(&self) -> Option<&dyn Regression> {
        Some(self)
    }

    fn widened(&self, factor: f64) -> Option<Arc<dyn Family>> {
        Some(Arc::new(Self::new(self.shape / factor, self.rate / factor).ok()?))
    }

    fn draw_prior(&self, rng: &mut Generator, parameters: &mut [f64]) {
        self.draw_conditional(&[0.0; 2], rng, parameters);
    }

    fn draw_conditional(&self, statistics: &[f64], rng: &mut Generator, parameters: &mut [f64]) {
        let rate = random::gamma(self.shape + statistics[0], rng) / (self.rate + statistics[1]);
        parameters[0] = rate.max(simplex::SMALLEST);
    }

    fn to_free(&self, parameters: &[f64], free: &mut [f64]) {
        free[0] = (parameters[0] * self.rate / self.shape).ln();
    }

    fn from_free(&self, free: &[f64], parameters: &mut [f64]) {
        parameters[0] = (free[0].exp() * self.shape / self.rate).max(simplex::SMALLEST);
    }

    fn log_jacobian(&self, parameters: &[f64]) -> f64 {
        parameters[0].ln()
    }

    fn gradient(&self, parameters: &[f64], statistics: &[f64], out: &mut [f64]) {
        out[0] = self.shape + statistics[0] - (self.rate + statistics[1]) * parameters[0];
    }

    fn precondition(&self, parameters: &[f64], statistics: &[f64], gradient: &mut [f64]) {
        gradient[0] /=
            0.5 * (self.shape + statistics[0] + (self.rate + statistics[1]) * parameters[0]);
    }

    fn split(&self, parent: &[f64], gap: &[f64], pair: Pair<&mut [f64]>) -> Option<f64> {
        let spread = parent[0].sqrt();
        (pair.first[0], pair.second[0]) = spread_about(parent[0], gap[0] * spread, pair.share);
        (pair.first[0] > 0.0 && pair.second[0] > 0.0).then(|| spread.ln())
    }

    fn merge(&self, pair: Pair<&[f64]>, parent: &mut [f64], gap: &mut [f64]) -> Option<f64> {
        (parent[0], gap[0]) = pair.mean_and_gap(0);
        gap[0] /= parent[0].sqrt();
        Some(0.5 * parent[0].ln())
    }

    fn draw_value(&self, parameters: &[f64], _: f64, rng: &mut Generator) -> f64 {
        // The distribution refuses a rate of 0, where the count is the rate.
        rand_distr::Poisson::new(parameters[0])
            .map_or(parameters[0].round(), |poisson| poisson.sample(rng))
    }

    fn moments(&self, parameters: &[f64], _: f64) -> (f64, f64) {
        (parameters[0], parameters[0])
    }

    fn cdf(&self, parameters: &[f64], value: f64, _: f64) -> f64 {
        poisson_cdf(value, parameters[0])
    }
}

impl Regression for Poisson {
    fn link(&self) -> Link {
        Link::LOG
    }

    fn stray(&self, parameters: &[f64]) -> f64 {
        parameters[0].sqrt().recip()
    }

    fn regressor(&self, count: f64, _: f64) -> f64 {
        count.ln_1p()
    }

    fn add_shifted_log_density(
        &self,
        parameters: &[f64],
        cells: Cells<'_>,
        shifts: &[f64],
        out: &mut [f64],
    ) {
        let (rate, log_rate) = (parameters[0], parameters[0].ln());
        // Counts have no trials, so the shifts can stand in their place.
        add_each(
            Cells { trials: shifts, ..cells },
            out,
            #[inline(always)]
            move |count, shift| times(count, log_rate + shift) - rate * exp(shift),
            |count, _| count > LARGE_COUNT,
            |count, shift| relative_log_probability(count, rate * shift.exp()),
        );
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
        let rate = parameters[0];
        shifted_scores(
            cells,
            [shifts, weights],
            statistics,
            scores,
            #[inline(always)]
            move |count, _, shift| ([count, exp(shift)], count - rate * exp(shift)),
        );
    }
}
