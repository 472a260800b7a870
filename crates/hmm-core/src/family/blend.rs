use std::hint::select_unpredictable as select;
use std::sync::Arc;

use rand::RngExt;

use super::math::{exp, ln};
use super::{Bernoulli, Family, Link, Name, Pair, Regression, Support};
use crate::simd::{on_vectors, only_if, weighted_sums};
use crate::{Cells, Error, Generator};

/// The cells that are copied at a time, to hide their zeros from the inner family.
const BATCH: usize = 256;

/// Another family's values, or with some chance a value from elsewhere: an exact 0, or a stray one.
#[derive(Clone, Debug)]
pub struct Blend {
    inner: Arc<dyn Family>,
    /// The prior and the coordinate of the chance, which comes after the inner family's.
    chance: Bernoulli,
    /// The range that strays are uniform on; `None` for zeros.
    strays: Option<[f64; 2]>,
    /// The inner family's numbers of parameters, coordinates and statistics.
    sizes: [usize; 3],
}

impl Blend {
    fn new(inner: Arc<dyn Family>, chance: Bernoulli, strays: Option<[f64; 2]>) -> Self {
        let sizes = [inner.names().len(), inner.dimension(), inner.statistics()];
        Self { inner, chance, strays, sizes }
    }

    /// With the chance `zero`, whose prior `chance` holds, a value is 0. For counts without trials these are
    /// extra zeros, and for positive values the only ones.
    pub fn zeros(inner: Arc<dyn Family>, chance: Bernoulli) -> Result<Self, Error> {
        if !Self::takes_zeros(&*inner) {
            let (what, allowed) = ("the lower bound of a family with zeros", "0, with no trials");
            return Err(Error::Range { what, allowed, value: inner.bounds()[0] });
        }
        Ok(Self::new(inner, chance, None))
    }

    /// With the chance `stray`, a value is uniform on `range`, whatever the state and any covariates.
    pub fn strays(
        inner: Arc<dyn Family>,
        chance: Bernoulli,
        range: [f64; 2],
    ) -> Result<Self, Error> {
        if !Self::takes_strays(&*inner) {
            return Err(Error::Term(format!("the {} family takes no strays", inner.name())));
        }
        Error::check_positive("the width of the strays' range", range[1] - range[0])?;
        Ok(Self::new(inner, chance, Some(range)))
    }

    /// Whether strays can be added to a family: it must give any real number, about a location.
    pub fn takes_strays(family: &dyn Family) -> bool {
        let is_unbounded = family.bounds() == [f64::NEG_INFINITY, f64::INFINITY];
        family.support() == Support::Real && is_unbounded && family.regression().is_some()
    }

    /// Whether zeros can be added to a family.
    pub fn takes_zeros(family: &dyn Family) -> bool {
        let is_counts = family.support() == Support::Counts && !family.needs_trials();
        is_counts || family.bounds() == [0.0, f64::INFINITY]
    }

    /// The inner parameters, and the chance as a slice.
    fn parts<'a>(&self, parameters: &'a [f64]) -> (&'a [f64], &'a [f64]) {
        parameters.split_at(self.sizes[0])
    }

    fn inner_regression(&self) -> &dyn Regression {
        self.inner.regression().expect("without one, the zeros have none either")
    }

    /// The values that the inner family could have given, with the others missing.
    fn visible(&self, values: &[f64]) -> Vec<f64> {
        let hidden = if self.bounds()[0] == 0.0 { 0.0 } else { f64::NAN };
        values.iter().map(|&value| if value == hidden { f64::NAN } else { value }).collect()
    }

    /// Each cell's log density, and the inner family's share of it.
    fn mix(&self, parameters: &[f64], values: &[f64], shifts: &[f64]) -> (Vec<f64>, Vec<f64>) {
        let ((own, zero), visible) = (self.parts(parameters), self.visible(values));
        let (mut logs, mut shares) = (vec![0.0; values.len()], vec![1.0; values.len()]);
        let cells = Cells { values: &visible, trials: &[] };
        self.inner_regression().add_shifted_log_density(own, cells, shifts, &mut logs);
        let (zero, of_other) = (zero[0], (-zero[0]).ln_1p());
        // The loops own their constants, since a load behind a branch would keep them off the vectors.
        let cells = logs.iter_mut().zip(&mut shares).zip(values);
        if let Some([low, high]) = self.strays {
            let of_stray = (zero / (high - low)).ln().max(f64::MIN);
            on_vectors(
                #[inline(always)]
                move || {
                    for ((log, share), &value) in cells {
                        let stray = select((value >= low) & (value <= high), of_stray, f64::MIN);
                        let usual = *log + of_other;
                        let lesser = exp(-(usual - stray).abs());
                        let greater = select(usual > stray, usual, stray);
                        *log = only_if(!value.is_nan(), greater + ln(1.0 + lesser));
                        *share = select(usual > stray, 1.0, lesser) / (1.0 + lesser);
                    }
                },
            );
            return (logs, shares);
        }
        let is_counts = self.support() == Support::Counts;
        let scale =
            if is_counts { (of_other + self.inner.log_constant(0.0, 1.0)).exp() } else { 0.0 };
        on_vectors(
            #[inline(always)]
            move || {
                for ((log, share), &value) in cells {
                    let inner = scale * exp(*log);
                    let total = (zero + inner).max(f64::MIN_POSITIVE);
                    *log = only_if(value == 0.0, ln(total)) + only_if(value > 0.0, *log + of_other);
                    *share = only_if(value == 0.0, inner / total) + only_if(value != 0.0, 1.0);
                }
            },
        );
        (logs, shares)
    }

    /// The log probability of a 0, and the share of it that is the inner family's.
    fn at_zero(&self, parameters: &[f64]) -> (f64, f64) {
        let (own, zero) = (self.parts(parameters).0, parameters[self.sizes[0]]);
        if self.support() != Support::Counts {
            return (zero.ln(), 0.0);
        }
        let mut inner = [(-zero).ln_1p() + self.inner.log_constant(0.0, 1.0)];
        self.inner.add_log_density(own, Cells { values: &[0.0], trials: &[] }, &mut inner);
        let mut shares = [inner[0], zero.ln()];
        (crate::simplex::normalize_logs(&mut shares), shares[0])
    }
}

fn hide_zeros<'a>(values: &[f64], buffer: &'a mut [f64; BATCH]) -> Cells<'a> {
    for (copy, &value) in buffer.iter_mut().zip(values) {
        *copy = if value == 0.0 { f64::NAN } else { value };
    }
    Cells { values: &buffer[..values.len()], trials: &[] }
}

impl Family for Blend {
    fn name(&self) -> &'static str {
        self.inner.name()
    }

    fn names(&self) -> Vec<Name> {
        [self.inner.names(), vec![if self.strays.is_some() { "stray" } else { "zero" }.into()]]
            .concat()
    }

    fn dimension(&self) -> usize {
        self.sizes[1] + 1
    }

    fn statistics(&self) -> usize {
        self.sizes[2] + self.chance.statistics()
    }

    fn support(&self) -> Support {
        self.inner.support()
    }

    fn bounds(&self) -> [f64; 2] {
        self.inner.bounds()
    }

    fn supports(&self, value: f64, trials: f64) -> bool {
        value == 0.0 || self.inner.supports(value, trials)
    }

    fn cost(&self) -> f64 {
        self.inner.cost() + if self.strays.is_some() { 9.0 } else { 2.0 }
    }

    fn is_informative(&self, value: f64) -> bool {
        self.inner.is_informative(value)
    }

    fn validate(&self, parameters: &mut [f64]) -> Result<(), Error> {
        let (own, zero) = parameters.split_at_mut(self.sizes[0]);
        self.inner.validate(own).and(self.chance.validate(zero))
    }

    fn add_log_density(&self, parameters: &[f64], cells: Cells<'_>, out: &mut [f64]) {
        if self.strays.is_some() {
            return self.add_shifted_log_density(
                parameters,
                cells,
                &vec![0.0; cells.values.len()],
                out,
            );
        }
        let ((own, zero), buffer) = (self.parts(parameters), &mut [0.0; BATCH]);
        let (of_zero, of_other) = (self.at_zero(parameters).0, (-zero[0]).ln_1p());
        for (values, out) in cells.values.chunks(BATCH).zip(out.chunks_mut(BATCH)) {
            self.inner.add_log_density(own, hide_zeros(values, buffer), out);
            on_vectors(
                #[inline(always)]
                || {
                    for (total, &value) in out.iter_mut().zip(values) {
                        *total += only_if(value == 0.0, of_zero) + only_if(value > 0.0, of_other);
                    }
                },
            );
        }
    }

    fn log_constant(&self, value: f64, trials: f64) -> f64 {
        if value == 0.0 { 0.0 } else { self.inner.log_constant(value, trials) }
    }

    /// Each 0 is shared between the two sources, as their probabilities say.
    fn accumulate(&self, parameters: &[f64], cells: Cells<'_>, weights: &[f64], sums: &mut [f64]) {
        if self.strays.is_some() {
            let [shifts, mut scores] = [(); 2].map(|()| vec![0.0; weights.len()]);
            return self.accumulate_shifted(parameters, cells, &shifts, weights, sums, &mut scores);
        }
        let ((own, zero), buffer) = (self.parts(parameters), &mut [0.0; BATCH]);
        let ((of_inner, of_chance), mut counts) = (sums.split_at_mut(self.sizes[2]), [0.0; 2]);
        for (values, weights) in cells.values.chunks(BATCH).zip(weights.chunks(BATCH)) {
            self.inner.accumulate(own, hide_zeros(values, buffer), weights, of_inner);
        }
        weighted_sums(cells, weights, &mut counts, |value, _| {
            [f64::from(value == 0.0), f64::from(value > 0.0)]
        });
        let [zeros, others] = counts;
        let inner_zeros = if zeros > 0.0 { zeros * self.at_zero(parameters).1 } else { 0.0 };
        if inner_zeros > 0.0 {
            self.inner.accumulate(
                own,
                Cells { values: &[0.0], trials: &[] },
                &[inner_zeros],
                of_inner,
            );
        }
        let (outcomes, counts) = ([1.0, 0.0], [zeros - inner_zeros, others + inner_zeros]);
        self.chance.accumulate(zero, Cells { values: &outcomes, trials: &[] }, &counts, of_chance);
    }

    fn log_prior(&self, parameters: &[f64]) -> f64 {
        let (own, zero) = self.parts(parameters);
        self.inner.log_prior(own) + self.chance.log_prior(zero)
    }

    fn marginal(&self, index: usize, parameters: &[f64]) -> Option<[f64; 2]> {
        let (own, zero) = self.parts(parameters);
        match index < own.len() {
            true if self.sizes[1] == 1 => {
                Some([self.inner.log_prior(own), self.inner.log_jacobian(own)])
            }
            true => self.inner.marginal(index, own),
            false => Some([self.chance.log_prior(zero), self.chance.log_jacobian(zero)]),
        }
    }

    fn regression(&self) -> Option<&dyn Regression> {
        self.inner.regression().and(Some(self))
    }

    fn widened(&self, factor: f64) -> Option<Arc<dyn Family>> {
        Some(Arc::new(Self { inner: self.inner.widened(factor)?, ..self.clone() }))
    }

    fn draw_prior(&self, rng: &mut Generator, parameters: &mut [f64]) {
        let (own, zero) = parameters.split_at_mut(self.sizes[0]);
        self.inner.draw_prior(rng, own);
        self.chance.draw_prior(rng, zero);
    }

    fn to_free(&self, parameters: &[f64], free: &mut [f64]) {
        let ((own, zero), (first, last)) =
            (self.parts(parameters), free.split_at_mut(self.sizes[1]));
        self.inner.to_free(own, first);
        self.chance.to_free(zero, last);
    }

    fn from_free(&self, free: &[f64], parameters: &mut [f64]) {
        let (own, zero) = parameters.split_at_mut(self.sizes[0]);
        self.inner.from_free(&free[..self.sizes[1]], own);
        self.chance.from_free(&free[self.sizes[1]..], zero);
    }

    fn log_jacobian(&self, parameters: &[f64]) -> f64 {
        let (own, zero) = self.parts(parameters);
        self.inner.log_jacobian(own) + self.chance.log_jacobian(zero)
    }

    fn gradient(&self, parameters: &[f64], sums: &[f64], out: &mut [f64]) {
        let ((own, zero), (first, last)) =
            (self.parts(parameters), out.split_at_mut(self.sizes[1]));
        self.inner.gradient(own, &sums[..self.sizes[2]], first);
        self.chance.gradient(zero, &sums[self.sizes[2]..], last);
    }

    fn precondition(&self, parameters: &[f64], sums: &[f64], gradient: &mut [f64]) {
        let ((own, zero), (first, last)) =
            (self.parts(parameters), gradient.split_at_mut(self.sizes[1]));
        self.inner.precondition(own, &sums[..self.sizes[2]], first);
        self.chance.precondition(zero, &sums[self.sizes[2]..], last);
    }

    fn split(&self, parent: &[f64], gap: &[f64], pair: Pair<&mut [f64]>) -> Option<f64> {
        let ((own, zero), gaps, share) =
            (self.parts(parent), gap.split_at(self.sizes[1]), pair.share);
        let [first, second] =
            [pair.first, pair.second].map(|child| child.split_at_mut(self.sizes[0]));
        let inner =
            self.inner.split(own, gaps.0, Pair { first: first.0, second: second.0, share })?;
        Some(
            inner
                + self.chance.split(
                    zero,
                    gaps.1,
                    Pair { first: first.1, second: second.1, share },
                )?,
        )
    }

    fn merge(&self, pair: Pair<&[f64]>, parent: &mut [f64], gap: &mut [f64]) -> Option<f64> {
        let ((own, zero), gaps) =
            (parent.split_at_mut(self.sizes[0]), gap.split_at_mut(self.sizes[1]));
        let (first, second, share) = (self.parts(pair.first), self.parts(pair.second), pair.share);
        let inner =
            self.inner.merge(Pair { first: first.0, second: second.0, share }, own, gaps.0)?;
        Some(
            inner
                + self.chance.merge(
                    Pair { first: first.1, second: second.1, share },
                    zero,
                    gaps.1,
                )?,
        )
    }

    fn draw_value(&self, parameters: &[f64], trials: f64, rng: &mut Generator) -> f64 {
        let (own, zero) = self.parts(parameters);
        if rng.random::<f64>() >= zero[0] {
            return self.inner.draw_value(own, trials, rng);
        }
        self.strays.map_or(0.0, |[low, high]| rng.random_range(low..high))
    }

    fn moments(&self, parameters: &[f64], trials: f64) -> (f64, f64) {
        let (own, zero) = self.parts(parameters);
        let (mean, variance) = self.inner.moments(own, trials);
        let [low, high] = self.strays.unwrap_or_default();
        let (gap, spread) = (mean - low.midpoint(high), (high - low).powi(2) / 12.0);
        (
            mean - zero[0] * gap,
            (1.0 - zero[0]) * (variance + zero[0] * gap * gap) + zero[0] * spread,
        )
    }

    fn cdf(&self, parameters: &[f64], value: f64, trials: f64) -> f64 {
        let (own, zero) = self.parts(parameters);
        let within = |[low, high]: [f64; 2]| ((value - low) / (high - low)).clamp(0.0, 1.0);
        let other = self.strays.map_or(f64::from(value >= 0.0), within);
        zero[0] * other + (1.0 - zero[0]) * self.inner.cdf(own, value, trials)
    }
}

impl Regression for Blend {
    fn link(&self) -> Link {
        self.inner_regression().link()
    }

    fn shift(&self, parameters: &mut [f64], by: f64) {
        self.inner_regression().shift(&mut parameters[..self.sizes[0]], by);
    }

    fn stray(&self, parameters: &[f64]) -> f64 {
        self.inner_regression().stray(self.parts(parameters).0)
    }

    fn regressor(&self, value: f64, trials: f64) -> f64 {
        self.inner_regression().regressor(value, trials)
    }

    fn add_shifted_log_density(
        &self,
        parameters: &[f64],
        cells: Cells<'_>,
        shifts: &[f64],
        out: &mut [f64],
    ) {
        crate::counts::add_to(out, &self.mix(parameters, cells.values, shifts).0);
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
        let (shares, visible) =
            (self.mix(parameters, cells.values, shifts).1, self.visible(cells.values));
        let (of_inner, of_chance) = statistics.split_at_mut(self.sizes[2]);
        let own: Vec<f64> =
            weights.iter().zip(&shares).map(|(weight, share)| weight * share).collect();
        let (inner, visible) = (self.inner_regression(), Cells { values: &visible, trials: &[] });
        inner.accumulate_shifted(self.parts(parameters).0, visible, shifts, &own, of_inner, scores);
        scores.iter_mut().zip(&shares).for_each(|(score, share)| *score *= share);
        weighted_sums(Cells { trials: &shares, ..cells }, weights, of_chance, |_, share| {
            [1.0 - share, share]
        });
    }
}
