use std::sync::Arc;

use statrs::function::gamma::ln_gamma;

use super::{Family, Name, Pair, Support, spread_about};
use crate::parameters::settle_probabilities;
use crate::simd::only_if;
use crate::{Cells, Error, Generator, random, simplex};

/// One of several labels, coded from 0, with probabilities `prob` whose prior is Dirichlet(c, ..., c).
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Categorical {
    labels: usize,
    concentration: f64,
    log_normalizer: f64,
}

impl Categorical {
    /// The family of `labels` labels with a prior of the given concentration; 1 is uniform.
    pub fn new(labels: usize, concentration: f64) -> Result<Self, Error> {
        let count = Error::check_positive("the number of labels", labels as f64)?;
        let concentration = Error::check_shape("the prior's concentration", concentration)?;
        let log_normalizer = ln_gamma(count * concentration) - count * ln_gamma(concentration);
        Ok(Self { labels, concentration, log_normalizer })
    }

    /// The prior's concentration.
    pub fn prior(&self) -> f64 {
        self.concentration
    }

    /// Walks down the labels as a multinomial's Cholesky factor does. `gap_of` gets each label with
    /// the mean and spread of its gap given the gaps so far, and returns the gap.
    fn walk_gaps(&self, parent: &[f64], mut gap_of: impl FnMut(usize, f64, f64) -> f64) -> f64 {
        let (mut left, mut gaps) = (1.0, 0.0);
        for label in (1..self.labels).rev() {
            let (probability, below) = (parent[label], (left - parent[label]).max(parent[0]));
            gaps += gap_of(label, -gaps * probability / left, (probability * below / left).sqrt());
            left = below;
        }
        gap_of(0, -gaps, 0.0);
        0.5 * simplex::sum_of_logs(parent.iter().copied())
    }
}

impl Family for Categorical {
    fn name(&self) -> &'static str {
        "categorical"
    }

    fn names(&self) -> Vec<Name> {
        (0..self.labels).map(|label| Name { stem: "prob", index: Some(label) }).collect()
    }

    fn dimension(&self) -> usize {
        self.labels - 1
    }

    fn statistics(&self) -> usize {
        self.labels
    }

    fn support(&self) -> Support {
        Support::Labels(self.labels)
    }

    fn validate(&self, parameters: &mut [f64]) -> Result<(), Error> {
        settle_probabilities("the sum of a state's label probabilities", parameters)
    }

    fn add_log_density(&self, parameters: &[f64], cells: Cells<'_>, out: &mut [f64]) {
        let mut logs = [0.0; 32];
        logs.iter_mut().zip(parameters).for_each(|(log, probability)| *log = probability.ln());
        // A missing cell reads label 0, so that no branch depends on the data.
        for (&value, density) in cells.values.iter().zip(out) {
            let label = value as u32 as usize;
            let log = logs.get(label).copied().unwrap_or_else(|| parameters[label].ln());
            *density += only_if(!value.is_nan(), log);
        }
    }

    fn accumulate(&self, _: &[f64], cells: Cells<'_>, weights: &[f64], statistics: &mut [f64]) {
        for (&value, &weight) in cells.values.iter().zip(weights) {
            statistics[value as u32 as usize] += only_if(!value.is_nan(), weight);
        }
    }

    fn log_prior(&self, parameters: &[f64]) -> f64 {
        self.log_normalizer + (self.concentration - 1.0) * self.log_jacobian(parameters)
    }

    fn widened(&self, factor: f64) -> Option<Arc<dyn Family>> {
        Some(Arc::new(Self::new(self.labels, self.concentration / factor).ok()?))
    }

    fn draw_prior(&self, rng: &mut Generator, parameters: &mut [f64]) {
        simplex::draw(|_| self.concentration, rng, parameters);
    }

    fn draw_conditional(&self, statistics: &[f64], rng: &mut Generator, parameters: &mut [f64]) {
        simplex::draw(|label| self.concentration + statistics[label], rng, parameters);
    }

    fn to_free(&self, parameters: &[f64], free: &mut [f64]) {
        simplex::to_free(parameters, 0, free);
    }

    fn from_free(&self, free: &[f64], parameters: &mut [f64]) {
        simplex::from_free(free, 0, parameters);
    }

    fn log_jacobian(&self, parameters: &[f64]) -> f64 {
        simplex::sum_of_logs(parameters.iter().copied())
    }

    fn gradient(&self, parameters: &[f64], statistics: &[f64], out: &mut [f64]) {
        simplex::gradient(parameters, 0, |label| self.concentration + statistics[label], out);
    }

    fn precondition(&self, parameters: &[f64], statistics: &[f64], gradient: &mut [f64]) {
        let total = statistics.iter().sum::<f64>() + self.labels as f64 * self.concentration;
        simplex::precondition(parameters, 0, total, gradient);
    }

    fn split(&self, parent: &[f64], gap: &[f64], pair: Pair<&mut [f64]>) -> Option<f64> {
        let log_jacobian = self.walk_gaps(parent, |label, mean, spread| {
            let gap = if label == 0 { mean } else { mean + spread * gap[label - 1] };
            (pair.first[label], pair.second[label]) = spread_about(parent[label], gap, pair.share);
            gap
        });
        pair.first
            .iter()
            .chain(&*pair.second)
            .all(|&probability| probability > 0.0)
            .then_some(log_jacobian)
    }

    fn merge(&self, pair: Pair<&[f64]>, parent: &mut [f64], gap: &mut [f64]) -> Option<f64> {
        parent
            .iter_mut()
            .enumerate()
            .for_each(|(label, probability)| *probability = pair.mean_and_gap(label).0);
        Some(self.walk_gaps(parent, |label, mean, spread| {
            let difference = pair.mean_and_gap(label).1;
            if label > 0 {
                gap[label - 1] = (difference - mean) / spread;
            }
            difference
        }))
    }

    fn draw_value(&self, parameters: &[f64], _: f64, rng: &mut Generator) -> f64 {
        random::choose(parameters, rng) as f64
    }

    fn moments(&self, parameters: &[f64], _: f64) -> (f64, f64) {
        let codes =
            parameters.iter().enumerate().map(|(label, &probability)| (label as f64, probability));
        super::resolution::mean_and_variance(codes).unwrap_or_default()
    }

    fn cdf(&self, parameters: &[f64], value: f64, _: f64) -> f64 {
        parameters.iter().take((value.floor() + 1.0) as usize).sum::<f64>().min(1.0)
    }
}
