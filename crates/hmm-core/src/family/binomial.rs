use std::sync::Arc;

use rand_distr::Distribution;
use statrs::function::beta::{checked_beta_reg, ln_beta};

use super::math::{exp, ln_1p};
use super::{
    Family, LARGE_COUNT, Link, Name, Pair, Regression, Support, is_count, large_count_cdf,
    peak_log_probability, poisson_cdf, relative_log_probability, spread_about, times,
};
use crate::simd::{add_each, add_shifted, shifted_scores, weighted_sums};
use crate::{Cells, Error, Generator, Panel, random, simplex};

/// A value of 1 with probability `theta`, and otherwise 0. The prior of `theta` is Beta(a, b).
pub type Bernoulli = Successes<false>;

/// The successes in each cell's [trials](crate::Channel::with_trials), each with probability
/// `theta`. The prior of `theta` is Beta(a, b). With many trials, make it
/// [for the data](Successes::for_data).
pub type Binomial = Successes<true>;

/// [`Bernoulli`] and [`Binomial`], which differ only in whether a cell has its own trials.
///
/// The default prior is uniform.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Successes<const TRIALS: bool> {
    a: f64,
    b: f64,
    log_beta: f64,
    typical_trials: f64,
}

impl<const TRIALS: bool> Default for Successes<TRIALS> {
    fn default() -> Self {
        Self { a: 1.0, b: 1.0, log_beta: 0.0, typical_trials: 1.0 }
    }
}

impl<const TRIALS: bool> Successes<TRIALS> {
    /// The family with a Beta(`a`, `b`) prior.
    pub fn new(a: f64, b: f64) -> Result<Self, Error> {
        let (a, b) =
            (Error::check_shape("the prior's a", a)?, Error::check_shape("the prior's b", b)?);
        Ok(Self { a, b, log_beta: ln_beta(a, b), typical_trials: 1.0 })
    }

    /// The prior's a and b.
    pub fn prior(&self) -> [f64; 2] {
        [self.a, self.b]
    }

    fn trials(given: f64) -> f64 {
        if TRIALS { given } else { 1.0 }
    }

    /// 1 − `theta`, or 0 where rounding has eaten its digits. Coordinates end there, so that kernels
    /// that use them neither enter nor leave a region that a prior with a tiny b can fill. With very
    /// many trials the data reach further, and so must the coordinates.
    fn failure_chance(&self, theta: f64) -> f64 {
        let least = (1e-6 / self.typical_trials).clamp(1e-15, 1e-12);
        if 1.0 - theta > least { 1.0 - theta } else { 0.0 }
    }

    /// How far one cell's share of successes strays from `theta`: the unit of a split's gap.
    fn spread(&self, theta: f64) -> f64 {
        let variance = theta * (1.0 - theta);
        let spread = (variance / self.typical_trials).sqrt();
        // Rare successes can still be many, and a wider gap would reach below 0.
        if TRIALS { spread.min(2.0 * variance) } else { spread }
    }
}

impl Binomial {
    /// The default for a channel: a uniform prior, and the geometric mean of its trials as
    /// [typical](Self::with_typical_trials).
    ///
    /// # Panics
    /// If the panel has no such channel.
    pub fn for_data(panel: &Panel, channel: usize) -> Result<Self, Error> {
        let Cells { values, trials } = panel.channels()[channel].all();
        Error::check_size("trials, one a value", values.len(), trials.len())?;
        let cells = panel.spans().flat_map(|(span, weight)| span.map(move |step| (step, weight)));
        let logs = cells
            .filter(|&(step, _)| !values[step].is_nan() && trials[step] >= 1.0)
            .map(|(step, weight)| (trials[step].ln(), weight as f64));
        let mean = super::resolution::mean_and_variance(logs).map_or(0.0, |(mean, _)| mean);
        Self::default().with_typical_trials(mean.exp().round())
    }

    /// Says about how many trials a cell has. That changes no posterior, but tells the samplers how
    /// far apart to try two states.
    pub fn with_typical_trials(self, trials: f64) -> Result<Self, Error> {
        Ok(Self { typical_trials: Error::check_positive("the typical trials", trials)?, ..self })
    }

    /// The [typical trials](Self::with_typical_trials); 1 unless they were set.
    pub fn typical_trials(&self) -> f64 {
        self.typical_trials
    }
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

    fn regression(&self) -> Option<&dyn Regression> {
        Some(self)
    }

    fn widened(&self, factor: f64) -> Option<Arc<dyn Family>> {
        let family = Self::new(self.a / factor, self.b / factor).ok()?;
        Some(Arc::new(Self { typical_trials: self.typical_trials, ..family }))
    }

    fn draw_prior(&self, rng: &mut Generator, parameters: &mut [f64]) {
        self.draw_conditional(&[0.0; 2], rng, parameters);
    }

    fn draw_conditional(&self, statistics: &[f64], rng: &mut Generator, parameters: &mut [f64]) {
        parameters[0] = random::beta(self.a + statistics[0], self.b + statistics[1], rng);
    }

    fn to_free(&self, parameters: &[f64], free: &mut [f64]) {
        free[0] = (parameters[0] / self.failure_chance(parameters[0])).ln();
    }

    fn from_free(&self, free: &[f64], parameters: &mut [f64]) {
        parameters[0] =
            (1.0 + (-free[0]).exp()).recip().clamp(simplex::SMALLEST, 1.0 - f64::EPSILON / 2.0);
    }

    fn log_jacobian(&self, parameters: &[f64]) -> f64 {
        (parameters[0] * self.failure_chance(parameters[0])).ln()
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
        let spread = self.spread(parent[0]);
        (pair.first[0], pair.second[0]) = spread_about(parent[0], gap[0] * spread, pair.share);
        [pair.first[0], pair.second[0]]
            .iter()
            .all(|&theta| theta > 0.0 && theta < 1.0)
            .then(|| spread.ln())
    }

    fn merge(&self, pair: Pair<&[f64]>, parent: &mut [f64], gap: &mut [f64]) -> Option<f64> {
        (parent[0], gap[0]) = pair.mean_and_gap(0);
        let spread = self.spread(parent[0]);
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
        } else if trials > 1e9 {
            // The beta function's logarithms would cancel, and the rarer outcome is as good as Poisson.
            if theta < 0.5 {
                poisson_cdf(value, moments.0)
            } else {
                1.0 - poisson_cdf(trials - value - 1.0, trials * (1.0 - theta))
            }
        } else {
            checked_beta_reg(trials - value, value + 1.0, 1.0 - theta).unwrap_or(f64::NAN)
        }
    }
}

impl<const TRIALS: bool> Regression for Successes<TRIALS> {
    fn link(&self) -> Link {
        Link::Logit
    }

    fn stray(&self, parameters: &[f64]) -> f64 {
        (self.typical_trials * parameters[0] * (1.0 - parameters[0])).sqrt().recip()
    }

    fn regressor(&self, value: f64, trials: f64) -> f64 {
        value / Self::trials(trials).max(1.0)
    }

    fn add_shifted_log_density(
        &self,
        parameters: &[f64],
        cells: Cells<'_>,
        shifts: &[f64],
        out: &mut [f64],
    ) {
        // The limits keep a chance of exactly 0 or 1 from multiplying 0 by infinity.
        let logit = Link::Logit.apply(parameters[0]).clamp(-1e100, 1e100);
        add_shifted(
            cells,
            shifts,
            out,
            #[inline(always)]
            move |value, trials, shift| {
                let (logit, trials) = (logit + shift, Self::trials(trials));
                let wrong = if logit > 0.0 { trials - value } else { value };
                let density = -wrong * logit.abs() - trials * ln_1p(exp(-logit.abs()));
                if trials > LARGE_COUNT { 0.0 } else { density }
            },
        );
        for (cell, _) in
            cells.trials.iter().enumerate().filter(|own| TRIALS && *own.1 > LARGE_COUNT)
        {
            let own =
                Cells { values: &cells.values[cell..=cell], trials: &cells.trials[cell..=cell] };
            let theta = Link::Logit.shifted(parameters[0], shifts[cell]);
            self.add_log_density(&[theta], own, &mut out[cell..=cell]);
        }
    }

    /// The statistics are the successes and failures that would give the same gradient with no shifts.
    fn accumulate_shifted(
        &self,
        parameters: &[f64],
        cells: Cells<'_>,
        shifts: &[f64],
        weights: &[f64],
        statistics: &mut [f64],
        scores: &mut [f64],
    ) {
        let theta = parameters[0];
        shifted_scores(
            cells,
            [shifts, weights],
            statistics,
            scores,
            #[inline(always)]
            move |value, trials, shift| {
                let trials = Self::trials(trials);
                let excess = value - trials * Link::Logit.shifted(theta, shift);
                ([trials * theta + excess, trials * (1.0 - theta) - excess], excess)
            },
        );
    }
}
