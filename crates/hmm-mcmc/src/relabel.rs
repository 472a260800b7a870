//! Gives states the same numbers in every draw, by assigning them to a pivot.

use hmm_core::Parameters;
use serde::{Deserialize, Serialize};
use statrs::statistics::Statistics;

use crate::assignment;

/// The initial probabilities count if their variance over the states is this many times K that between
/// draws. Noise alone gives about K, and sorting by it would pass for a fine clustering.
const TELLING: f64 = 5.0;

/// Writes, state by state, what is known of each without knowing the other states' numbers.
fn features(parameters: &Parameters, out: &mut Vec<f64>) {
    out.clear();
    for (state, &initial) in parameters.initial().iter().enumerate() {
        out.extend(parameters.emission(state));
        out.extend([parameters.row(state)[state], initial]);
    }
}

/// The typical features of each numbered state: its emission parameters, its chance of staying and
/// its initial probability. Sorting by the mean alone would fail for volatility regimes and labels.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Pivot {
    states: usize,
    centres: Vec<f64>,
    precisions: Vec<f64>,
}

/// Working memory for [`Pivot::assign`], which leaves its answer here.
#[derive(Clone, Debug, Default)]
pub struct Assignment {
    features: Vec<f64>,
    costs: Vec<f64>,
    order: Vec<usize>,
}

impl Assignment {
    /// For each of the pivot's states, the state of the draw that matches it.
    pub fn order(&self) -> &[usize] {
        &self.order
    }

    /// Whether the draw was already numbered as the pivot is.
    pub fn is_identity(&self) -> bool {
        self.order.is_sorted()
    }
}

impl Pivot {
    /// A pivot at `centre`, for parameters that vary as `draws` do, however those are numbered.
    ///
    /// A feature's scale is how much its values, sorted over the states, vary between draws. One
    /// that all states share then counts for little beside one that tells them apart.
    pub fn new(centre: &Parameters, draws: &[Parameters]) -> Self {
        let (states, mut centres, mut own) = (centre.states(), Vec::new(), Vec::new());
        features(centre, &mut centres);
        let width = centres.len() / states;
        let mut ranked = vec![Vec::new(); centres.len()];
        for draw in draws.iter().chain([centre]) {
            features(draw, &mut own);
            for (feature, ranks) in ranked.chunks_exact_mut(states).enumerate() {
                let mut values: Vec<f64> = own[feature..].iter().step_by(width).copied().collect();
                values.sort_by(f64::total_cmp);
                ranks.iter_mut().zip(values).for_each(|(rank, value)| rank.push(value));
            }
        }
        let precision = |(feature, ranks): (usize, &[Vec<f64>])| {
            let within = ranks.iter().map(|rank| rank.population_variance()).mean();
            let total = ranks.concat().population_variance();
            let is_noise = feature + 1 == width && total < TELLING * states as f64 * within;
            if is_noise { 0.0 } else { (within + 1e-12 * total + 1e-300).recip() }
        };
        let precisions: Vec<f64> = ranked.chunks_exact(states).enumerate().map(precision).collect();
        Self { states, centres, precisions: precisions.repeat(states) }
    }

    /// Moves the pivot to the middle of `draws`, each numbered to match it, as k-means would.
    pub fn refine(&mut self, draws: &[Parameters]) {
        let (width, count) = (self.centres.len() / self.states, draws.len() as f64);
        let mut assignment = Assignment::default();
        for _ in 0..if draws.len() < 2 { 0 } else { 4 } {
            let (mut sums, mut squares) =
                (vec![0.0; self.centres.len()], vec![0.0; self.centres.len()]);
            for draw in draws {
                self.assign(draw, &mut assignment);
                let own = |&state: &usize| &assignment.features[state * width..][..width];
                for (entry, value) in assignment.order.iter().flat_map(own).enumerate() {
                    sums[entry] += (value - self.centres[entry]) / count;
                    squares[entry] += (value - self.centres[entry]).powi(2) / count;
                }
            }
            let variances: Vec<f64> = squares
                .iter()
                .zip(&sums)
                .map(|(square, sum)| (square - sum * sum).max(0.0))
                .collect();
            for (entry, sum) in sums.iter().enumerate() {
                // Pooling keeps one sharp feature of one state from deciding everything.
                let pooled = variances[entry % width..].iter().step_by(width).sum::<f64>()
                    / self.states as f64;
                self.centres[entry] += sum;
                if self.precisions[entry] > 0.0 {
                    self.precisions[entry] =
                        (0.9 * variances[entry] + 0.1 * pooled + 1e-300).recip();
                }
            }
        }
    }

    /// Renumbers the pivot's own states: new state `i` is old state `order[i]`.
    pub fn renumber(&mut self, order: &[usize]) {
        let width = self.centres.len() / self.states;
        for values in [&mut self.centres, &mut self.precisions] {
            *values =
                order.iter().flat_map(|old| &values[old * width..][..width]).copied().collect();
        }
    }

    /// Finds the numbering of a draw's states that lies nearest to the pivot.
    pub fn assign(&self, draw: &Parameters, assignment: &mut Assignment) {
        let width = self.centres.len() / self.states;
        let Assignment { features: own, costs, order } = assignment;
        features(draw, own);
        costs.clear();
        for first in (0..self.states).map(|state| state * width) {
            let (centres, precisions) =
                (&self.centres[first..][..width], &self.precisions[first..][..width]);
            costs.extend((0..self.states).map(|state| {
                let own = &own[state * width..][..width];
                let term = |at: usize| (own[at] - centres[at]).powi(2) * precisions[at];
                (0..width).map(term).sum::<f64>().min(1e100)
            }));
        }
        order.resize(self.states, 0);
        assignment::solve(costs, order);
    }

    /// A copy of `draw`, numbered as the pivot is.
    pub fn relabel(&self, draw: &Parameters) -> Parameters {
        let (mut assignment, mut relabelled) = (Assignment::default(), draw.clone());
        self.assign(draw, &mut assignment);
        relabelled.permute_from(draw, assignment.order());
        relabelled
    }
}
