//! What hidden paths say about the parameters.

use crate::Model;

/// Counts of first states and transitions, and each state's emission statistics, over sampled paths
/// or in expectation over all paths.
///
/// Where covariates act on the chain, its counts are those that would give the same gradient at the
/// covariates' centres.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Counts {
    pub(crate) initial: Vec<f64>,
    pub(crate) transition: Vec<f64>,
    pub(crate) statistics: Vec<f64>,
    /// The derivative of the log-likelihood in each slope of each move.
    pub(crate) pairs: Vec<f64>,
}

impl Counts {
    /// Becomes the counts of no data.
    pub fn reset(&mut self, model: &Model, states: usize) {
        for (part, size) in [
            (&mut self.initial, states),
            (&mut self.transition, states * states),
            (&mut self.statistics, states * model.statistics()),
            (&mut self.pairs, states * states * model.pair_width()),
        ] {
            part.clear();
            part.resize(size, 0.0);
        }
    }

    /// The number of sequences that start in each state.
    #[inline]
    pub fn initial(&self) -> &[f64] {
        &self.initial
    }

    /// The number of moves from `state` to each state.
    #[inline]
    pub fn row(&self, state: usize) -> &[f64] {
        &self.transition[state * self.initial.len()..][..self.initial.len()]
    }

    /// The statistics of all channels in one state.
    #[inline]
    pub fn statistics(&self, state: usize) -> &[f64] {
        let width = self.statistics.len() / self.initial.len();
        &self.statistics[state * width..][..width]
    }

    pub(crate) fn pair(&self, from: usize, to: usize) -> &[f64] {
        let (states, width) = (self.initial.len(), self.pairs.len() / self.transition.len());
        &self.pairs[(from * states + to) * width..][..width]
    }

    pub(crate) fn add(&mut self, other: &Self) {
        add_to(&mut self.initial, &other.initial);
        add_to(&mut self.transition, &other.transition);
        add_to(&mut self.statistics, &other.statistics);
        add_to(&mut self.pairs, &other.pairs);
    }
}

pub(crate) fn add_to(totals: &mut [f64], terms: &[f64]) {
    totals.iter_mut().zip(terms).for_each(|(total, term)| *total += term);
}
