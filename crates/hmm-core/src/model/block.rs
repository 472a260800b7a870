//! A group of each state's parameters that has one prior and one map to coordinates.

use std::ops::Range;
use std::sync::Arc;

use super::correlation::Correlation;
use super::effects::Effects;
use crate::family::Pair;
use crate::family::coordinates::{self, Coordinates};
use crate::{Error, Family, Generator};

/// How far a split's gap of 1 moves a coordinate that is of order 1 under the prior.
const GAP_UNIT: f64 = 0.5;

/// The prior and the coordinates of a block.
#[derive(Clone, Debug)]
pub(super) enum Law {
    Family(Arc<dyn Family>),
    Effects(Effects),
    Correlation(Correlation),
}

/// Calls a method that all laws have.
macro_rules! by_law {
    ($block:expr, $($call:tt)*) => {
        match &$block.law {
            Law::Family(law) => law.$($call)*,
            Law::Effects(law) => law.$($call)*,
            Law::Correlation(law) => law.$($call)*,
        }
    };
}

/// Some of the parameters in [`Parameters::emission`](crate::Parameters::emission): a family's, or
/// those of a [term](crate::Terms).
///
/// Each is a state's own, or shared by the states, which then all hold a copy of it. Methods take the
/// block's values in one state, and unless they say otherwise concern the state's own parameters.
#[derive(Clone, Debug)]
pub struct Block {
    pub(super) law: Law,
    pub(super) channel: Option<usize>,
    pub(super) parameters: Range<usize>,
    pub(super) statistics: Range<usize>,
    /// Its places among a state's own coordinates, and among the shared ones.
    pub(super) own: Range<usize>,
    pub(super) common: Range<usize>,
    /// Whether each coordinate is shared.
    pub(super) shared: Vec<bool>,
    /// Whether its family alone gives the density, so that the family's Gibbs draw holds.
    pub(super) is_alone: bool,
}

impl Block {
    /// The block that follows `before`.
    pub(super) fn new(
        before: Option<&Self>,
        law: Law,
        channel: Option<usize>,
        shared: Vec<bool>,
    ) -> Self {
        let after = |part: fn(&Self) -> &Range<usize>, length: usize| {
            let start = before.map_or(0, |before| part(before).end);
            start..start + length
        };
        let (parameters, statistics) = match &law {
            Law::Family(family) => (family.names().len(), family.statistics()),
            Law::Effects(_) => (shared.len(), shared.len()),
            Law::Correlation(_) => (shared.len(), 1),
        };
        let common = shared.iter().filter(|&&is_shared| is_shared).count();
        Self {
            parameters: after(|block| &block.parameters, parameters),
            statistics: after(|block| &block.statistics, statistics),
            own: after(|block| &block.own, shared.len() - common),
            common: after(|block| &block.common, common),
            is_alone: common == 0,
            law,
            channel,
            shared,
        }
    }

    /// Its place in [`Parameters::emission`](crate::Parameters::emission).
    #[inline]
    pub fn parameters(&self) -> Range<usize> {
        self.parameters.clone()
    }

    /// Its place among a state's own coordinates.
    #[inline]
    pub fn coordinates(&self) -> Range<usize> {
        self.own.clone()
    }

    /// Whether the states share one of its parameters.
    pub fn is_shared(&self, parameter: usize) -> bool {
        !self.common.is_empty() && (self.own.is_empty() || self.shared[parameter])
    }

    /// Writes the coordinates.
    pub fn to_free(&self, values: &[f64], free: &mut [f64]) {
        if self.common.is_empty() {
            return self.all_to_free(values, free);
        }
        let all = self.all_coordinates(values);
        for (free, index) in free.iter_mut().zip(self.indices(false)) {
            *free = all[index];
        }
    }

    /// Moves `values` to these coordinates.
    pub fn from_free(&self, free: &[f64], values: &mut [f64]) {
        if self.common.is_empty() {
            return self.all_from_free(free, values);
        }
        let (mut all, before) = (self.all_coordinates(values), values.to_vec());
        for (free, index) in free.iter().zip(self.indices(false)) {
            all[index] = *free;
        }
        self.all_from_free(&all, values);
        self.copy_shared(&before, values);
    }

    /// The log prior density.
    pub fn log_prior(&self, values: &[f64]) -> f64 {
        by_law!(self, log_prior(values)) - self.of_shared(values)[0]
    }

    /// The logarithm of |∂ parameters / ∂ coordinates|.
    pub fn log_jacobian(&self, values: &[f64]) -> f64 {
        by_law!(self, log_jacobian(values)) - self.of_shared(values)[1]
    }

    /// See [`Family::split`]. Shared parameters stay as they are.
    pub fn split(&self, parent: &[f64], gap: &[f64], pair: Pair<&mut [f64]>) -> Option<f64> {
        if let Some(family) = self.unshared_family() {
            return family.split(parent, gap, pair);
        }
        pair.first.copy_from_slice(parent);
        pair.second.copy_from_slice(parent);
        let (units, mut free) = (vec![GAP_UNIT; gap.len()], vec![0.0; gap.len()]);
        coordinates::split(self, &units, parent, gap, pair, &mut free)
    }

    /// See [`Family::merge`].
    pub fn merge(&self, pair: Pair<&[f64]>, parent: &mut [f64], gap: &mut [f64]) -> Option<f64> {
        if let Some(family) = self.unshared_family() {
            return family.merge(pair, parent, gap);
        }
        parent.copy_from_slice(pair.first);
        let (units, mut free) = (vec![GAP_UNIT; gap.len()], vec![0.0; gap.len()]);
        coordinates::merge(self, &units, pair, parent, gap, &mut free)
    }

    /// Makes a Gibbs draw given all of a state's `statistics`, if the block has one.
    pub fn draw_conditional(&self, statistics: &[f64], rng: &mut Generator, values: &mut [f64]) {
        if let (Law::Family(family), true) = (&self.law, self.is_alone) {
            family.draw_conditional(&statistics[self.statistics.clone()], rng, values);
        }
    }

    fn unshared_family(&self) -> Option<&dyn Family> {
        let Law::Family(family) = &self.law else { return None };
        self.common.is_empty().then_some(&**family)
    }

    /// The places among all its coordinates of the shared ones, or of the others.
    pub(super) fn indices(&self, are_shared: bool) -> impl Iterator<Item = usize> {
        (0..self.shared.len()).filter(move |&index| self.shared[index] == are_shared)
    }

    fn all_coordinates(&self, values: &[f64]) -> Vec<f64> {
        let mut all = vec![0.0; self.shared.len()];
        self.all_to_free(values, &mut all);
        all
    }

    pub(super) fn all_to_free(&self, values: &[f64], free: &mut [f64]) {
        by_law!(self, to_free(values, free));
    }

    pub(super) fn all_from_free(&self, free: &[f64], values: &mut [f64]) {
        by_law!(self, from_free(free, values));
    }

    pub(super) fn copy_shared(&self, from: &[f64], to: &mut [f64]) {
        for index in (0..to.len()).filter(|&index| self.is_shared(index)) {
            to[index] = from[index];
        }
    }

    /// The log prior density and the log Jacobian of the shared parameters.
    #[inline]
    pub(super) fn of_shared(&self, values: &[f64]) -> [f64; 2] {
        if self.common.is_empty() {
            return [0.0; 2];
        }
        if self.own.is_empty() {
            return [by_law!(self, log_prior(values)), by_law!(self, log_jacobian(values))];
        }
        let mut totals = [0.0; 2];
        for index in self.indices(true) {
            let alone = by_law!(self, marginal(index, values));
            crate::counts::add_to(&mut totals, &alone.expect("it was checked when it was shared"));
        }
        totals
    }

    pub(super) fn draw_prior(&self, rng: &mut Generator, values: &mut [f64]) {
        by_law!(self, draw_prior(rng, values));
    }

    pub(crate) fn validate(&self, values: &mut [f64]) -> Result<(), Error> {
        by_law!(self, validate(values))
    }

    /// Writes the gradient in all its coordinates of one state's log-likelihood, the log prior and the
    /// log Jacobian. `scores` are the derivatives in the values that the statistics leave out.
    pub(super) fn gradient(&self, values: &[f64], sums: &[f64], scores: &[f64], out: &mut [f64]) {
        let scores = scores.get(self.parameters()).unwrap_or(&[]);
        match &self.law {
            Law::Effects(effects) => effects.gradient(values, scores, out),
            Law::Correlation(correlation) => correlation.gradient(values, scores, out),
            Law::Family(family) => {
                family.gradient(values, &sums[self.statistics.clone()], out);
                if scores.iter().any(|&score| score != 0.0) {
                    self.add_through_values(values, scores, out);
                }
            }
        }
    }

    /// Takes derivatives in the values to the coordinates, by differences of the map between them.
    fn add_through_values(&self, values: &[f64], scores: &[f64], out: &mut [f64]) {
        const STEP: f64 = 1e-4;
        let (mut free, mut moved) = (self.all_coordinates(values), values.to_vec());
        for (index, out) in out.iter_mut().enumerate() {
            let here = free[index];
            for sign in [1.0, -1.0] {
                free[index] = here + sign * STEP;
                self.all_from_free(&free, &mut moved);
                let changes = moved.iter().zip(values).map(|(moved, value)| moved - value);
                *out += changes.zip(scores).map(|(change, score)| change * score).sum::<f64>()
                    / (2.0 * sign * STEP);
            }
            free[index] = here;
        }
    }

    /// See [`Family::precondition`]. It concerns all its coordinates.
    pub(super) fn precondition(&self, values: &[f64], sums: &[f64], gradient: &mut [f64]) {
        by_law!(self, precondition(values, &sums[self.statistics.clone()], gradient));
    }
}

impl Coordinates for Block {
    fn write_free(&self, values: &[f64], free: &mut [f64]) {
        self.to_free(values, free);
    }

    fn write_values(&self, free: &[f64], values: &mut [f64]) {
        self.from_free(free, values);
    }

    fn log_volume(&self, values: &[f64]) -> f64 {
        self.log_jacobian(values)
    }
}
