//! The short way to a family: a density, and a normal prior on each parameter's link scale.

use std::f64::consts::TAU;
use std::marker::PhantomData;
use std::sync::Arc;

use super::{Family, Link, Name, Pair, Prior, Regression, Support, coordinates};
use crate::simd::{add_each, add_shifted, shifted_scores, weighted_scores, weighted_sums};
use crate::{Cells, Error, Generator, Panel, random};

/// A distribution with `N` parameters. [`Linked`] makes a [`Family`] of it.
///
/// The closures run on vectors if they have no branches and no calls but to [`math`](super::math). They
/// may be given NaN, and what they then return is ignored. With covariates they are made anew for each
/// cell, so mark their methods `#[inline(always)]` too.
pub trait Distribution<const N: usize>: std::fmt::Debug + Send + Sync + 'static {
    /// The family's name, in lower case.
    const NAME: &'static str;
    /// What it is for, in a few words.
    const ABOUT: &'static str;
    /// The names of a state's parameters.
    const PARAMETERS: [&'static str; N];
    /// The kind of values it gives.
    const SUPPORT: Support = Support::Real;
    /// What real values lie strictly between.
    const BOUNDS: [f64; 2] = [f64::NEG_INFINITY, f64::INFINITY];

    /// See [`Family::cost`]. Each logarithm adds about 4.
    const COST: f64 = 5.0;

    /// How many of the first parameters covariates move, all through the link of the first.
    const SHIFTED: usize = 1;

    /// See [`Regression::regressor`].
    fn regressor(value: f64) -> f64 {
        let link = Self::links([0.0, f64::INFINITY])[0].unbounded();
        if Self::SUPPORT == Support::Counts { value.ln_1p() } else { link.apply(value) }
    }

    /// Each parameter's link, where a state's spread must lie within these limits.
    fn links(spread: [f64; 2]) -> [Link; N];

    /// A weak prior for a channel, which follows the data's units.
    fn default_prior(panel: &Panel, channel: usize) -> Result<Prior, Error>;

    /// The log density of a value, less its [constant](Self::log_constant).
    fn log_density(parameters: [f64; N]) -> impl Fn(f64) -> f64 + Copy;

    /// The part of a value's log density that no parameter touches.
    fn log_constant(_value: f64) -> f64 {
        0.0
    }

    /// The derivative of a value's log density in each parameter.
    fn score(parameters: [f64; N]) -> impl Fn(f64) -> [f64; N] + Copy;

    /// Roughly the variance of each score.
    fn information(parameters: [f64; N]) -> [f64; N];

    /// Draws a value.
    fn draw(parameters: [f64; N], rng: &mut Generator) -> f64;

    /// The mean and the variance, which may be infinite.
    fn moments(parameters: [f64; N]) -> (f64, f64);

    /// The probability of a value up to and including `value`, which is within the bounds.
    fn cdf(parameters: [f64; N], value: f64) -> f64;
}

/// The family of a [`Distribution`]. Its coordinates are the prior's standard scores.
#[derive(Debug)]
pub struct Linked<D, const N: usize> {
    prior: Prior,
    links: [Link; N],
    /// The prior's mean and sd on each link scale.
    centres: [f64; N],
    sds: [f64; N],
    /// About how far one observation strays in each coordinate.
    units: [f64; N],
    distribution: PhantomData<D>,
}

fn array<const N: usize>(values: &[f64]) -> [f64; N] {
    std::array::from_fn(|index| values[index])
}

impl<D: Distribution<N>, const N: usize> Linked<D, N> {
    /// The family with this prior, whose numbers are each parameter's median and then its sd on the
    /// link scale.
    pub fn new(prior: Prior) -> Result<Self, Error> {
        Error::check_size("numbers in the prior", 2 * N, prior.numbers.len())?;
        let links = D::links(prior.spread()?);
        let (mut centres, mut sds) = ([0.0; N], [0.0; N]);
        for (index, pair) in prior.numbers.as_chunks::<2>().0.iter().enumerate() {
            links[index].check("a prior's median", pair[0])?;
            centres[index] = links[index].unbounded().apply(pair[0]);
            sds[index] = Error::check_positive("a prior's sd", pair[1])?;
        }
        let typical: [f64; N] = std::array::from_fn(|index| links[index].invert(centres[index]));
        let mut family =
            Self { prior, links, centres, sds, units: [1.0; N], distribution: PhantomData };
        family.units =
            family.information(&typical).map(|information| (1.0 + information).sqrt().recip());
        Ok(family)
    }

    /// The family with its default prior for a channel.
    ///
    /// # Panics
    /// If the panel has no such channel.
    pub fn for_data(panel: &Panel, channel: usize) -> Result<Self, Error> {
        Self::new(D::default_prior(panel, channel)?)
    }

    #[inline(always)]
    fn mean_link() -> Link {
        D::links([0.0, f64::INFINITY])[0].unbounded()
    }

    #[inline(always)]
    fn shifted(mut parameters: [f64; N], shift: f64) -> [f64; N] {
        for parameter in &mut parameters[..D::SHIFTED] {
            *parameter = Self::mean_link().shifted(*parameter, shift);
        }
        parameters
    }

    /// The derivative of each parameter in its coordinate.
    fn slopes(&self, parameters: &[f64]) -> [f64; N] {
        std::array::from_fn(|index| self.sds[index] * self.links[index].slope(parameters[index]))
    }

    /// One observation's information about each coordinate.
    fn information(&self, parameters: &[f64]) -> [f64; N] {
        let (own, slopes) = (D::information(array(parameters)), self.slopes(parameters));
        std::array::from_fn(|index| (own[index] * slopes[index] * slopes[index]).max(0.0))
    }
}

impl<D: Distribution<N>, const N: usize> Family for Linked<D, N> {
    fn name(&self) -> &'static str {
        D::NAME
    }

    fn names(&self) -> Vec<Name> {
        D::PARAMETERS.map(Name::from).into()
    }

    fn dimension(&self) -> usize {
        N
    }

    /// Each score, then the weight.
    fn statistics(&self) -> usize {
        N + 1
    }

    fn support(&self) -> Support {
        D::SUPPORT
    }

    fn bounds(&self) -> [f64; 2] {
        D::BOUNDS
    }

    fn cost(&self) -> f64 {
        D::COST
    }

    fn is_informative(&self, value: f64) -> bool {
        !self.prior.heaps.contains(&value)
    }

    fn validate(&self, parameters: &mut [f64]) -> Result<(), Error> {
        (0..N)
            .try_for_each(|index| self.links[index].check(D::PARAMETERS[index], parameters[index]))
    }

    fn add_log_density(&self, parameters: &[f64], cells: Cells<'_>, out: &mut [f64]) {
        let density = D::log_density(array(parameters));
        add_each(
            cells,
            out,
            #[inline(always)]
            move |value, _| density(value),
            |_, _| false,
            |_, _| 0.0,
        );
    }

    fn log_constant(&self, value: f64, _: f64) -> f64 {
        D::log_constant(value)
    }

    fn accumulate(&self, parameters: &[f64], cells: Cells<'_>, weights: &[f64], sums: &mut [f64]) {
        let (score, (scores, total)) = (D::score(array(parameters)), sums.split_at_mut(N));
        weighted_scores(cells.values, weights, scores, score);
        weighted_sums(cells, weights, total, |_, _| [1.0]);
    }

    fn log_prior(&self, parameters: &[f64]) -> f64 {
        let mut free = [0.0; N];
        self.to_free(parameters, &mut free);
        let standard: f64 = free.iter().map(|score| -0.5 * (score * score + TAU.ln())).sum();
        if standard.is_finite() {
            standard - self.log_jacobian(parameters)
        } else {
            f64::NEG_INFINITY
        }
    }

    fn marginal(&self, index: usize, parameters: &[f64]) -> Option<[f64; 2]> {
        let score =
            (self.links[index].apply(parameters[index]) - self.centres[index]) / self.sds[index];
        let log_jacobian = self.slopes(parameters)[index].ln();
        Some([-0.5 * (score * score + TAU.ln()) - log_jacobian, log_jacobian])
    }

    fn regression(&self) -> Option<&dyn Regression> {
        (D::SHIFTED > 0).then_some(self)
    }

    fn widened(&self, factor: f64) -> Option<Arc<dyn Family>> {
        let mut prior = self.prior.clone();
        prior.numbers.iter_mut().skip(1).step_by(2).for_each(|sd| *sd *= factor);
        Some(Arc::new(Self::new(prior).ok()?))
    }

    fn draw_prior(&self, rng: &mut Generator, parameters: &mut [f64]) {
        self.from_free(&[(); N].map(|()| random::normal(rng)), parameters);
    }

    fn to_free(&self, parameters: &[f64], free: &mut [f64]) {
        for index in 0..N {
            let linked = self.links[index].apply(parameters[index]);
            free[index] = (linked - self.centres[index]) / self.sds[index];
        }
    }

    fn from_free(&self, free: &[f64], parameters: &mut [f64]) {
        for index in 0..N {
            let linked = self.centres[index] + self.sds[index] * free[index];
            parameters[index] = self.links[index].invert(linked);
        }
    }

    fn log_jacobian(&self, parameters: &[f64]) -> f64 {
        self.slopes(parameters).iter().map(|slope| slope.ln()).sum()
    }

    fn gradient(&self, parameters: &[f64], sums: &[f64], out: &mut [f64]) {
        self.to_free(parameters, out);
        for (index, slope) in self.slopes(parameters).into_iter().enumerate() {
            out[index] = sums[index] * slope - out[index];
        }
    }

    fn precondition(&self, parameters: &[f64], sums: &[f64], gradient: &mut [f64]) {
        for (gradient, information) in gradient.iter_mut().zip(self.information(parameters)) {
            *gradient /= 1.0 + sums[N] * information;
        }
    }

    fn split(&self, parent: &[f64], gap: &[f64], pair: Pair<&mut [f64]>) -> Option<f64> {
        coordinates::split(self, &self.units, parent, gap, pair, &mut [0.0; N])
    }

    fn merge(&self, pair: Pair<&[f64]>, parent: &mut [f64], gap: &mut [f64]) -> Option<f64> {
        coordinates::merge(self, &self.units, pair, parent, gap, &mut [0.0; N])
    }

    fn draw_value(&self, parameters: &[f64], _: f64, rng: &mut Generator) -> f64 {
        // Rounding can land a draw on a bound.
        let [low, high] = D::BOUNDS;
        D::draw(array(parameters), rng).clamp(low + f64::MIN_POSITIVE, high.next_down())
    }

    fn moments(&self, parameters: &[f64], _: f64) -> (f64, f64) {
        D::moments(array(parameters))
    }

    fn cdf(&self, parameters: &[f64], value: f64, _: f64) -> f64 {
        let [low, high] = D::BOUNDS;
        match value {
            _ if value <= low || (D::SUPPORT == Support::Counts && value < 0.0) => 0.0,
            _ if value >= high => 1.0,
            _ => D::cdf(array(parameters), value),
        }
    }
}

impl<D: Distribution<N>, const N: usize> Regression for Linked<D, N> {
    fn link(&self) -> Link {
        Self::mean_link()
    }

    fn shift(&self, parameters: &mut [f64], by: f64) {
        parameters.copy_from_slice(&Self::shifted(array(parameters), by));
    }

    fn stray(&self, parameters: &[f64]) -> f64 {
        (D::information(array(parameters))[0].sqrt() * self.link().slope(parameters[0])).recip()
    }

    fn regressor(&self, value: f64, _: f64) -> f64 {
        D::regressor(value)
    }

    fn add_shifted_log_density(
        &self,
        parameters: &[f64],
        cells: Cells<'_>,
        shifts: &[f64],
        out: &mut [f64],
    ) {
        let own = array(parameters);
        add_shifted(
            cells,
            shifts,
            out,
            #[inline(always)]
            move |value, _, shift| D::log_density(Self::shifted(own, shift))(value),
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
        let (own, (sums, total)) = (array(parameters), statistics.split_at_mut(N));
        shifted_scores(
            cells,
            [shifts, weights],
            sums,
            scores,
            #[inline(always)]
            move |value, _, shift| {
                let (link, moved) = (Self::mean_link(), Self::shifted(own, shift));
                let (mut scores, mut in_shift) = (D::score(moved)(value), 0.0);
                for index in 0..D::SHIFTED {
                    let in_link = scores[index] * link.slope(moved[index]);
                    in_shift += in_link;
                    scores[index] = in_link * link.slope(own[index]).recip();
                }
                (scores, in_shift)
            },
        );
        weighted_sums(cells, weights, total, |_, _| [1.0]);
    }
}
