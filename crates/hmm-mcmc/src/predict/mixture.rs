//! One channel's predictive distribution: a mixture with a component for each state of each draw.
//!
//! All sequences and steps share the components and differ only in the weights. So each component's
//! distribution function is computed once at each point that bisection visits.

use hmm_core::family::Support;
use hmm_core::{Cells, Family, Parameters, Slot};

use crate::diagnostics::dot;

/// The levels of a forecast's quantiles.
pub const QUANTILES: [f64; 5] = [0.025, 0.05, 0.5, 0.95, 0.975];

/// By Cantelli's inequality, these quantiles lie within so many sds of a mean.
const REACH: f64 = 7.0;
/// A real quantile is interpolated across a bracket that holds at most this probability.
const BRACKET_MASS: f64 = 5e-4;

/// A point of the bisection, with the places of the points to its left and right; 0 if unvisited.
struct Node {
    cdfs: Vec<f64>,
    halves: [usize; 2],
}

pub(super) struct Mixture<'a> {
    family: &'a dyn Family,
    components: Vec<&'a [f64]>,
    trials: f64,
    means: Vec<f64>,
    /// For each label, its probability in each component.
    labels: Vec<Vec<f64>>,
    bounds: [f64; 2],
    nodes: Vec<Node>,
}

/// The numbers in a channel's prediction: the mean, then quantiles or label probabilities.
pub(super) fn width(slot: &Slot) -> usize {
    match slot.family().support() {
        Support::Labels(labels) => 1 + labels,
        _ => 1 + QUANTILES.len(),
    }
}

impl<'a> Mixture<'a> {
    pub fn new(slot: &'a Slot, draws: &[&'a Parameters], trials: f64) -> Self {
        let family = slot.family();
        let of_draw = |&draw: &&'a Parameters| {
            (0..draw.states()).map(move |state| &draw.emission(state)[slot.parameters()])
        };
        let components: Vec<&[f64]> = draws.iter().flat_map(of_draw).collect();
        let (mut means, mut low, mut high) = (Vec::new(), f64::INFINITY, f64::NEG_INFINITY);
        for (mean, variance) in components.iter().map(|own| family.moments(own, trials)) {
            let reach = (REACH * variance.sqrt()).min(1e300);
            (low, high) = (low.min(mean - reach), high.max(mean + reach));
            means.push(mean);
        }
        let (mut labels, mut bounds) = (Vec::new(), [low, high]);
        match family.support() {
            Support::Real => {}
            Support::Counts => bounds = [low.floor().max(0.0) - 1.0, high.ceil()],
            Support::Labels(count) => {
                let codes: Vec<f64> = (0..count).map(|code| code as f64).collect();
                labels = vec![Vec::new(); count];
                for own in &components {
                    let mut logs: Vec<f64> =
                        codes.iter().map(|&code| family.log_constant(code, 1.0)).collect();
                    family.add_log_density(own, Cells { values: &codes, trials: &[] }, &mut logs);
                    labels.iter_mut().zip(logs).for_each(|(label, log)| label.push(log.exp()));
                }
            }
        }
        Self { family, components, trials, means, labels, bounds, nodes: Vec::new() }
    }

    /// About how many numbers it holds.
    pub fn size(&self) -> usize {
        (3 + self.nodes.len() + self.labels.len()) * (self.components.len() + 6)
    }

    /// Writes [`width`] numbers, for component weights that sum to 1.
    pub fn predict(&mut self, weights: &[f64], out: &mut [f64]) {
        out[0] = dot(weights, &self.means);
        for (index, entry) in out[1..].iter_mut().enumerate() {
            *entry = match self.labels.get(index) {
                Some(label) => dot(weights, label),
                None => self.quantile(weights, QUANTILES[index]),
            };
        }
    }

    /// The smallest value at which the distribution function reaches `level`.
    fn quantile(&mut self, weights: &[f64], level: f64) -> f64 {
        let is_real = self.family.support() == Support::Real;
        let (mut ends, mut cdfs) = (self.bounds, [0.0, 1.0]);
        let mut parent: Option<(usize, usize)> = None;
        loop {
            let [low, high] = ends;
            if is_real && cdfs[1] - cdfs[0] <= BRACKET_MASS {
                return low + (high - low) * (level - cdfs[0]) / (cdfs[1] - cdfs[0]);
            }
            let middle = if is_real { low.midpoint(high) } else { low.midpoint(high).floor() };
            if !(low < middle && middle < high) {
                return high;
            }
            let node = self.node(parent, middle);
            let cdf = dot(weights, &self.nodes[node].cdfs);
            let end = usize::from(cdf >= level);
            (ends[end], cdfs[end], parent) = (middle, cdf, Some((node, 1 - end)));
        }
    }

    /// The place of the node for `point`, which halves one side of `parent`.
    fn node(&mut self, parent: Option<(usize, usize)>, point: f64) -> usize {
        let fresh = self.nodes.len();
        let place = parent.map_or(0, |(node, side)| {
            let half = &mut self.nodes[node].halves[side];
            if *half == 0 {
                *half = fresh;
            }
            *half
        });
        if place == fresh {
            let cdfs = self.components.iter().map(|own| self.family.cdf(own, point, self.trials));
            self.nodes.push(Node { cdfs: cdfs.collect(), halves: [0; 2] });
        }
        place
    }
}
