//! Each state's correlations among Gaussian channels.
//!
//! The channels keep their own families, and the correlations add the log of the joint density over the
//! product of the marginal ones. The prior is uniform over correlation matrices, and the coordinates are
//! the inverse hyperbolic tangents of partial correlations (Lewandowski, Kurowicka and Joe, 2009).
//!
//! They hold for the variance above each channel's floor. So no channel is narrower than its floor given the
//! others either, and rounded values that fall on a line make no state.

use std::f64::consts::LN_2;

use nalgebra::{DMatrix, DVector};
use statrs::function::beta::ln_beta;

use crate::simd::{combine, dots, on_vectors};
use crate::{Error, Generator, random};

/// The law of the entries below the diagonal, row by row.
#[derive(Clone, Debug)]
pub(crate) struct Correlation {
    pub channels: Vec<usize>,
    /// The place of each channel's mean in a state's emission. Its sd follows.
    pub means: Vec<usize>,
    /// Each channel's smallest sd.
    pub floors: Vec<f64>,
    /// The place of the first correlation there.
    pub first: usize,
}

/// What the density needs of the correlations among the channels that are present.
struct Pattern {
    /// The inverse of their matrix, with the rows of the identity for absent channels.
    inverse: DMatrix<f64>,
    half_log_determinant: f64,
}

/// A run of cells in one state.
struct Standardised {
    /// Each channel's standard scores; 0 where missing.
    scores: Vec<Vec<f64>>,
    /// A bit for each channel that is present.
    present: Vec<u64>,
}

impl Correlation {
    /// One bit of a word serves each channel.
    pub const MAX_CHANNELS: usize = 64;

    /// The row and the column of each entry.
    pub fn entries(&self) -> impl Iterator<Item = (usize, usize)> + use<> {
        (0..self.channels.len()).flat_map(|row| (0..row).map(move |column| (row, column)))
    }

    /// Both shapes of the Beta prior of a partial correlation in this column, on (−1, 1).
    fn shape(&self, column: usize) -> f64 {
        0.5 * (self.channels.len() - column) as f64
    }

    fn symmetric(&self, values: &[f64], diagonal: f64) -> DMatrix<f64> {
        let mut matrix = DMatrix::identity(self.channels.len(), self.channels.len()) * diagonal;
        for ((row, column), &value) in self.entries().zip(values) {
            (matrix[(row, column)], matrix[(column, row)]) = (value, value);
        }
        matrix
    }

    /// The lower Cholesky factor; NaN if the values are no correlation matrix.
    fn factor(&self, values: &[f64]) -> DMatrix<f64> {
        let matrix = self.symmetric(values, 1.0);
        matrix.clone().cholesky().map_or(matrix * f64::NAN, |cholesky| cholesky.unpack())
    }

    /// Each entry's partial correlation, and the length of its row of the factor from there on.
    fn partials(&self, factor: &DMatrix<f64>) -> Vec<(f64, f64)> {
        let partial = |(row, column): (usize, usize)| {
            let rest = factor.view((row, column), (1, row + 1 - column)).norm();
            (factor[(row, column)] / rest, rest)
        };
        self.entries().map(partial).collect()
    }

    pub fn validate(&self, values: &mut [f64]) -> Result<(), Error> {
        if self.log_prior(values).is_finite() {
            return Ok(());
        }
        Err(Error::Term("a state's correlations must form a positive definite matrix".into()))
    }

    pub fn marginal(&self, _: usize, _: &[f64]) -> Option<[f64; 2]> {
        None
    }

    pub fn log_prior(&self, values: &[f64]) -> f64 {
        if self.factor(values).sum().is_nan() {
            return f64::NEG_INFINITY;
        }
        let shapes = self.entries().map(|(_, column)| self.shape(column));
        shapes.map(|shape| (1.0 - 2.0 * shape) * LN_2 - ln_beta(shape, shape)).sum()
    }

    pub fn log_jacobian(&self, values: &[f64]) -> f64 {
        let terms = self.entries().zip(self.partials(&self.factor(values)));
        terms.map(|((_, column), (own, _))| self.shape(column) * (-own * own).ln_1p()).sum()
    }

    pub fn draw_prior(&self, rng: &mut Generator, values: &mut [f64]) {
        let draw = |(_, column)| 2.0 * random::beta(self.shape(column), self.shape(column), rng);
        let free: Vec<f64> = self.entries().map(draw).map(|draw| (draw - 1.0).atanh()).collect();
        self.from_free(&free, values);
    }

    pub fn to_free(&self, values: &[f64], free: &mut [f64]) {
        for (free, (partial, _)) in free.iter_mut().zip(self.partials(&self.factor(values))) {
            *free = partial.atanh();
        }
    }

    #[expect(clippy::wrong_self_convention, reason = "it converts correlations, not their law")]
    pub fn from_free(&self, free: &[f64], values: &mut [f64]) {
        let mut factor = DMatrix::identity(self.channels.len(), self.channels.len());
        for ((row, column), free) in self.entries().zip(free) {
            factor[(row, column)] = free.tanh() * factor[(row, row)];
            factor[(row, row)] /= free.cosh();
        }
        for ((row, column), value) in self.entries().zip(values) {
            *value = factor.row(row).dot(&factor.row(column));
        }
    }

    pub fn gradient(&self, values: &[f64], scores: &[f64], out: &mut [f64]) {
        let factor = self.factor(values);
        let in_factor = self.symmetric(scores, 0.0) * &factor;
        let entries = self.entries().zip(self.partials(&factor));
        for (out, ((row, column), (partial, rest))) in out.iter_mut().zip(entries) {
            let later = (column + 1..=row).map(|at| in_factor[(row, at)] * factor[(row, at)]);
            *out = in_factor[(row, column)] * rest * (1.0 - partial * partial)
                - partial * (later.sum::<f64>() + 2.0 * self.shape(column));
        }
    }

    /// The one statistic is the weight of the cells, each of which has about a unit of information.
    pub fn precondition(&self, _: &[f64], weight: &[f64], gradient: &mut [f64]) {
        for (gradient, (_, column)) in gradient.iter_mut().zip(self.entries()) {
            *gradient /= weight[0] + 2.0 * self.shape(column);
        }
    }

    /// The share of a channel's sd that the correlations concern.
    fn above_floor(&self, emission: &[f64], index: usize) -> f64 {
        (1.0 - (self.floors[index] / emission[self.means[index] + 1]).powi(2))
            .max(f64::EPSILON)
            .sqrt()
    }

    /// The correlations of the values themselves.
    pub fn observed(&self, emission: &[f64]) -> Vec<f64> {
        let entries = self.entries().zip(&emission[self.first..]);
        entries
            .map(|((row, column), own)| {
                own * self.above_floor(emission, row) * self.above_floor(emission, column)
            })
            .collect()
    }

    fn everyone(&self) -> u64 {
        u64::MAX >> (Self::MAX_CHANNELS - self.channels.len())
    }

    fn pattern(&self, emission: &[f64], present: u64) -> Pattern {
        let mut matrix = self.symmetric(&self.observed(emission), 1.0);
        for (row, column) in self.entries() {
            if present >> row & present >> column & 1 == 0 {
                (matrix[(row, column)], matrix[(column, row)]) = (0.0, 0.0);
            }
        }
        match matrix.clone().cholesky() {
            Some(cholesky) => Pattern {
                half_log_determinant: 0.5 * cholesky.ln_determinant(),
                inverse: cholesky.inverse(),
            },
            None => Pattern { inverse: matrix * f64::NAN, half_log_determinant: f64::NAN },
        }
    }

    fn standardise(&self, emission: &[f64], values: &[Vec<f64>]) -> Standardised {
        let mut scores = vec![vec![0.0; values[0].len()]; values.len()];
        let mut present = vec![0; values[0].len()];
        for (index, (scores, values)) in scores.iter_mut().zip(values).enumerate() {
            let (mean, per_sd) =
                (emission[self.means[index]], emission[self.means[index] + 1].recip());
            on_vectors(
                #[inline(always)]
                || {
                    for ((score, bits), value) in scores.iter_mut().zip(&mut present).zip(values) {
                        *score = if value.is_nan() { 0.0 } else { (value - mean) * per_sd };
                        *bits |= u64::from(!value.is_nan()) << index;
                    }
                },
            );
        }
        Standardised { scores, present }
    }

    /// Makes independent draws of its channels correlated.
    pub fn correlate(&self, emission: &[f64], values: &mut [f64]) {
        let score = |(&channel, &mean): (&usize, &usize)| {
            (values[channel] - emission[mean]) / emission[mean + 1]
        };
        let scores = DVector::from_iterator(
            self.means.len(),
            self.channels.iter().zip(&self.means).map(score),
        );
        let scores = self.factor(&self.observed(emission)) * scores;
        for ((&channel, &mean), score) in self.channels.iter().zip(&self.means).zip(&scores) {
            values[channel] = emission[mean] + emission[mean + 1] * score;
        }
    }

    /// Visits the cells that have several channels but not all, a pattern at a time, with their standard
    /// scores in a column each.
    fn for_each_partial(
        &self,
        emission: &[f64],
        cells: &Standardised,
        mut visit: impl FnMut(&[usize], DMatrix<f64>, Pattern),
    ) {
        let (present, everyone) = (&cells.present, self.everyone());
        let is_partial = |&cell: &usize| {
            present[cell] != everyone && present[cell] & present[cell].wrapping_sub(1) != 0
        };
        let mut partial: Vec<usize> = (0..present.len()).filter(is_partial).collect();
        partial.sort_by_key(|&cell| present[cell]);
        for alike in partial.chunk_by(|&a, &b| present[a] == present[b]) {
            let scores = DMatrix::from_fn(self.channels.len(), alike.len(), |row, at| {
                cells.scores[row][alike[at]]
            });
            visit(alike, scores, self.pattern(emission, present[alike[0]]));
        }
    }

    /// Adds the term to the log density of each cell.
    pub fn add_log_density(&self, emission: &[f64], values: &[Vec<f64>], out: &mut [f64]) {
        let (cells, everyone) = (self.standardise(emission, values), self.everyone());
        let Pattern { inverse, half_log_determinant } = self.pattern(emission, everyone);
        let (mut pulls, share) = (vec![0.0; out.len()], half_log_determinant / values.len() as f64);
        for (row, own) in cells.scores.iter().enumerate() {
            let mut coefficients: Vec<f64> = (0..row).map(|other| inverse[(row, other)]).collect();
            coefficients.push(0.5 * (inverse[(row, row)] - 1.0));
            combine(0.0, &coefficients, &cells.scores, 0, &mut pulls);
            on_vectors(
                #[inline(always)]
                || {
                    let terms = own.iter().zip(&pulls).zip(&cells.present);
                    for (total, ((score, pull), &bits)) in out.iter_mut().zip(terms) {
                        *total -= if bits == everyone { score * pull + share } else { 0.0 };
                    }
                },
            );
        }
        self.for_each_partial(emission, &cells, |alike, z, pattern| {
            let pulls = &pattern.inverse * &z - &z;
            for (at, &cell) in alike.iter().enumerate() {
                out[cell] -=
                    pattern.half_log_determinant + 0.5 * z.column(at).dot(&pulls.column(at));
            }
        });
    }

    /// Adds the term's weighted derivatives in the emission to `scores`, and returns the cells' weight.
    /// `by_cell` has a list for each of the model's channels, which unless it is empty gets each cell's
    /// derivative in its mean.
    pub fn accumulate(
        &self,
        emission: &[f64],
        values: &[Vec<f64>],
        weights: &[f64],
        scores: &mut [f64],
        by_cell: &mut [Vec<f64>],
    ) -> f64 {
        let (cells, everyone, size) =
            (self.standardise(emission, values), self.everyone(), values.len());
        let is_whole = cells.present.iter().map(|&bits| f64::from(bits == everyone));
        let whole: Vec<f64> =
            weights.iter().zip(is_whole).map(|(weight, is)| weight * is).collect();
        let (mut sums, mut squares) = (DVector::zeros(size), DMatrix::zeros(size, size));
        let mut weight = dots(&whole, &cells.scores, 0, sums.as_mut_slice());
        for (row, own) in cells.scores.iter().enumerate() {
            let weighted: Vec<f64> = own.iter().zip(&whole).map(|(z, weight)| z * weight).collect();
            dots(&weighted, &cells.scores, 0, &mut squares.column_mut(row).as_mut_slice()[..=row]);
        }
        squares.fill_lower_triangle_with_upper_triangle();
        let whole = self.pattern(emission, everyone);
        self.add_scores(emission, &whole, (weight, &sums, &squares), scores);
        let mut pulls = vec![0.0; weights.len()];
        for (row, &channel) in self.channels.iter().enumerate() {
            if by_cell[channel].is_empty() {
                continue;
            }
            let per_sd = emission[self.means[row] + 1].recip();
            combine(0.0, whole.inverse.column(row).as_slice(), &cells.scores, 0, &mut pulls);
            for (cell, score) in by_cell[channel].iter_mut().enumerate() {
                let is_whole = cells.present[cell] == everyone;
                *score +=
                    if is_whole { (pulls[cell] - cells.scores[row][cell]) * per_sd } else { 0.0 };
            }
        }
        self.for_each_partial(emission, &cells, |alike, z, pattern| {
            let (pulls, mut weighted) = (&pattern.inverse * &z - &z, z.clone());
            for (at, &cell) in alike.iter().enumerate() {
                weighted.column_mut(at).scale_mut(weights[cell]);
                for (row, &channel) in self.channels.iter().enumerate() {
                    if let Some(score) = by_cell[channel].get_mut(cell) {
                        *score += pulls[(row, at)] / emission[self.means[row] + 1];
                    }
                }
            }
            let own: f64 = alike.iter().map(|&cell| weights[cell]).sum();
            self.add_scores(
                emission,
                &pattern,
                (own, &weighted.column_sum(), &(&weighted * z.transpose())),
                scores,
            );
            weight += own;
        });
        weight
    }

    /// The derivatives follow from the weighted moments of cells with one pattern.
    fn add_scores(
        &self,
        emission: &[f64],
        Pattern { inverse, .. }: &Pattern,
        (weight, sums, squares): (f64, &DVector<f64>, &DMatrix<f64>),
        scores: &mut [f64],
    ) {
        let (in_means, pulled) = (inverse * sums - sums, inverse * squares);
        for (index, &mean) in self.means.iter().enumerate() {
            scores[mean] += in_means[index] / emission[mean + 1];
            scores[mean + 1] +=
                (pulled[(index, index)] - squares[(index, index)]) / emission[mean + 1];
        }
        let in_matrix = pulled * inverse - inverse * weight;
        for ((row, column), place) in self.entries().zip(self.first..) {
            let shares = [row, column].map(|index| self.above_floor(emission, index));
            let in_own = in_matrix[(row, column)] * shares[0] * shares[1];
            scores[place] += in_own;
            for (index, share) in [row, column].into_iter().zip(shares) {
                let sd = self.means[index] + 1;
                scores[sd] += in_own * emission[place] * (self.floors[index] / share).powi(2)
                    / emission[sd].powi(3);
            }
        }
    }
}
