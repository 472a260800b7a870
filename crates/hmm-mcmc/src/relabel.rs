//! Gives states the same numbers in every draw, by assigning them to a pivot.

use std::f64::consts::TAU;

use hmm_core::{Model, Parameters};
use serde::{Deserialize, Serialize};
use statrs::statistics::Statistics;

use crate::assignment;

/// The initial probabilities count if their variance over the states is this many times K that between
/// draws. Noise alone gives about K, and sorting by it would pass for a fine clustering.
const TELLING: f64 = 5.0;

/// Two states are told apart by a feature in which they differ by this many standard deviations.
const APART: f64 = 6.0;
/// A state's variance in a feature counts as that of all states if it is within this factor of it.
const ALIKE: f64 = 2.0;
const REFINEMENTS: usize = 8;
/// The place of the initial probability among a state's features.
const INITIAL: usize = 0;

/// The values of an emission that mark a state. Initial slopes do not, since only their differences matter.
#[derive(Clone, Debug, Serialize, Deserialize)]
struct Traits {
    count: usize,
    angles: Vec<(usize, f64)>,
}

/// Writes, state by state, what is known of each without knowing the other states' numbers: its
/// initial probability, its chance of staying, and the emission parameters that it has and that are
/// expected up to `horizon` steps after it. An angle counts as its cosine and its sine.
fn features(parameters: &Parameters, traits: &Traits, horizon: usize, out: &mut Vec<f64>) {
    let Traits { count, angles } = traits;
    let (states, size) = (parameters.states(), count + angles.len());
    let width = 2 + size * (horizon + 1);
    out.clear();
    for (state, &initial) in parameters.initial().iter().enumerate() {
        out.extend([initial, parameters.row(state)[state]]);
        out.extend(&parameters.emission(state)[..*count]);
        for &(place, period) in angles {
            let angle = &mut out[state * width + 2 + place];
            let (sin, cos) = (*angle * TAU / period).sin_cos();
            *angle = cos;
            out.push(sin);
        }
        out.resize((state + 1) * width, 0.0);
    }
    for place in 2 + size..width {
        for state in 0..states {
            let moves = parameters.row(state).iter().enumerate();
            out[state * width + place] =
                moves.map(|(to, chance)| chance * out[to * width + place - size]).sum();
        }
    }
}

/// The precision of one state's feature. States that vary about alike share one, so that chance
/// favours none, but a wide state never swamps a narrow one.
fn precision(own: f64, pooled: f64, centre: f64) -> f64 {
    let rounding = (1e-12 * centre).powi(2) + 1e-300;
    (pooled.max(own / ALIKE).min(own * ALIKE) + rounding).recip()
}

/// The typical [features] of each numbered state. Sorting by the mean alone would fail for volatility
/// regimes and labels, and emissions alone for the like steps of a cycle.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Pivot {
    states: usize,
    traits: Traits,
    horizon: usize,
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
    /// A pivot at `centre`, for parameters that vary as `draws` do, however those are numbered. It
    /// looks ahead for as long as each step tells more states apart.
    pub fn new(model: &Model, centre: &Parameters, draws: &[Parameters]) -> Self {
        let mut pivot = Self::with_horizon(0, model, centre, draws);
        while pivot.confused_pairs() > 0 {
            let further = Self::with_horizon(pivot.horizon + 1, model, centre, draws);
            if further.confused_pairs() >= pivot.confused_pairs() {
                break;
            }
            pivot = further;
        }
        pivot
    }

    /// A feature's scale is how much its values, sorted over the states, vary between draws. One
    /// that all states share then counts for little beside one that tells them apart.
    fn with_horizon(
        horizon: usize,
        model: &Model,
        centre: &Parameters,
        draws: &[Parameters],
    ) -> Self {
        let (states, mut centres, mut own) = (centre.states(), Vec::new(), Vec::new());
        let traits = Traits { count: model.initial_slopes().start, angles: model.angles() };
        features(centre, &traits, horizon, &mut centres);
        let width = centres.len() / states;
        let mut ranked = vec![Vec::new(); centres.len()];
        for draw in draws.iter().chain([centre]) {
            features(draw, &traits, horizon, &mut own);
            for (feature, ranks) in ranked.chunks_exact_mut(states).enumerate() {
                let mut values: Vec<f64> = own[feature..].iter().step_by(width).copied().collect();
                values.sort_by(f64::total_cmp);
                ranks.iter_mut().zip(values).for_each(|(rank, value)| rank.push(value));
            }
        }
        let mut precisions = vec![0.0; centres.len()];
        for (feature, ranks) in ranked.chunks_exact(states).enumerate() {
            let variances: Vec<f64> = ranks.iter().map(|rank| rank.population_variance()).collect();
            let pooled = variances.iter().mean();
            if feature == INITIAL
                && ranks.concat().population_variance() < TELLING * states as f64 * pooled
            {
                continue;
            }
            let mut entries: Vec<usize> = (feature..centres.len()).step_by(width).collect();
            entries.sort_by(|&a, &b| centres[a].total_cmp(&centres[b]));
            for (entry, variance) in entries.into_iter().zip(variances) {
                precisions[entry] = precision(variance, pooled, centres[entry]);
            }
        }
        Self { states, traits, horizon, centres, precisions }
    }

    /// How many pairs of states no feature tells apart.
    fn confused_pairs(&self) -> usize {
        let width = self.centres.len() / self.states;
        let differ = |a: usize, b: usize| {
            let precision = self.precisions[a].min(self.precisions[b]);
            (self.centres[a] - self.centres[b]).abs() * precision.sqrt() > APART
        };
        let pairs = (0..self.states).flat_map(|a| (0..a).map(move |b| (a * width, b * width)));
        pairs.filter(|&(a, b)| !(0..width).any(|feature| differ(a + feature, b + feature))).count()
    }

    /// Moves the pivot to the middle of `draws`, each numbered to match it, as k-means would.
    pub fn refine(&mut self, draws: &[Parameters]) {
        let (width, count) = (self.centres.len() / self.states, draws.len() as f64);
        let mut assignment = Assignment::default();
        for _ in 0..if draws.len() < 2 { 0 } else { REFINEMENTS } {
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
                let pooled = variances[entry % width..].iter().step_by(width).sum::<f64>()
                    / self.states as f64;
                self.centres[entry] += sum;
                if self.precisions[entry] > 0.0 {
                    self.precisions[entry] =
                        precision(variances[entry], pooled, self.centres[entry]);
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
        features(draw, &self.traits, self.horizon, own);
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
