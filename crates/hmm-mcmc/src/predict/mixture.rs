//! One channel's predictive distribution: a mixture with a component for each state of each draw.
//!
//! All sequences and steps share the components and differ only in the weights. So each component's
//! distribution function is computed once at each point that bisection visits.

use std::f64::consts::TAU;

use hmm_core::family::Support;
use hmm_core::family::math::wrap;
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
    /// For angles, the mean cosine and sine of each component.
    resultants: [Vec<f64>; 2],
    /// For each label, its probability in each component.
    labels: Vec<Vec<f64>>,
    bounds: [f64; 2],
    /// Each component's probability of the lower bound, if that value can occur.
    atoms: Vec<f64>,
    nodes: Vec<Node>,
}

/// The numbers in a channel's prediction: the mean, then quantiles or label probabilities.
pub(super) fn width(slot: &Slot) -> usize {
    match slot.family().support() {
        Support::Labels(labels) => 1 + labels,
        _ => 1 + QUANTILES.len(),
    }
}

/// How far from `mean` the quantiles of a distribution with no variance can lie.
fn reach_of_tails(family: &dyn Family, own: &[f64], mean: f64) -> f64 {
    let mut reach = f64::MIN_POSITIVE.max(mean.abs() * f64::EPSILON);
    let tails =
        |reach: f64| family.cdf(own, mean - reach, 1.0) + 1.0 - family.cdf(own, mean + reach, 1.0);
    while reach < 1e300 && tails(reach) > QUANTILES[0] {
        reach *= 16.0;
    }
    reach
}

impl<'a> Mixture<'a> {
    pub fn new(slot: &'a Slot, draws: &[&'a Parameters], trials: f64) -> Self {
        let family = slot.family();
        let of_draw = |&draw: &&'a Parameters| {
            (0..draw.states()).map(move |state| &draw.emission(state)[slot.parameters()])
        };
        let components: Vec<&[f64]> = draws.iter().flat_map(of_draw).collect();
        let (mut means, mut low, mut high) = (Vec::new(), f64::INFINITY, f64::NEG_INFINITY);
        let mut resultants = [Vec::new(), Vec::new()];
        for own in &components {
            let (mean, variance) = family.moments(own, trials);
            let reach = match variance.is_finite() {
                true => REACH * variance.sqrt(),
                false => reach_of_tails(family, own, mean),
            };
            if let Some(unit) = family.period().map(|period| TAU / period) {
                let (length, (sin, cos)) =
                    ((-0.5 * variance * unit * unit).exp(), (mean * unit).sin_cos());
                resultants[0].push(length * cos);
                resultants[1].push(length * sin);
            }
            (low, high) = (low.min(mean - reach), high.max(mean + reach));
            means.push(mean);
        }
        let (mut labels, mut bounds) = (Vec::new(), [low, high]);
        match family.support() {
            Support::Real if let Some(period) = family.period() => {
                bounds = [-0.5 * period, 0.5 * period]
            }
            Support::Real => bounds = [low.max(family.bounds()[0]), high.min(family.bounds()[1])],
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
        let at_bound = components.iter().map(|own| family.cdf(own, bounds[0], trials));
        let has_atom =
            family.support() == Support::Real && family.supports(family.bounds()[0], trials);
        let atoms = at_bound.take_while(|_| has_atom).collect();
        Self {
            family,
            components,
            trials,
            means,
            resultants,
            atoms,
            labels,
            bounds,
            nodes: Vec::new(),
        }
    }

    /// About how many numbers it holds.
    pub fn size(&self) -> usize {
        (3 + self.nodes.len() + self.labels.len()) * (self.components.len() + 6)
    }

    /// Writes [`width`] numbers, for component weights that sum to 1.
    pub fn predict(&mut self, weights: &[f64], out: &mut [f64]) {
        if let Some(period) = self.family.period() {
            return self.predict_angle(period, weights, out);
        }
        out[0] = dot(weights, &self.means);
        for (index, entry) in out[1..].iter_mut().enumerate() {
            *entry = match self.labels.get(index) {
                Some(label) => dot(weights, label),
                None => self.quantile(weights, QUANTILES[index]),
            };
        }
    }

    /// The circular mean, and quantiles that run once round the circle from the point opposite to it.
    fn predict_angle(&mut self, period: f64, weights: &[f64], out: &mut [f64]) {
        let [cos, sin] = self.resultants.each_ref().map(|parts| dot(weights, parts));
        out[0] = wrap(sin.atan2(cos) * period / TAU, period);
        let opposite = wrap(out[0] + 0.5 * period, period);
        let cdfs = self.components.iter().map(|own| self.family.cdf(own, opposite, self.trials));
        let start: f64 = cdfs.zip(weights).map(|(cdf, weight)| cdf * weight).sum();
        for (entry, level) in out[1..].iter_mut().zip(QUANTILES) {
            *entry = self.quantile(weights, (start + level).fract());
        }
    }

    /// The smallest value at which the distribution function reaches `level`.
    fn quantile(&mut self, weights: &[f64], level: f64) -> f64 {
        let is_real = self.family.support() == Support::Real;
        let atom = if self.atoms.is_empty() { 0.0 } else { dot(weights, &self.atoms) };
        if atom >= level {
            return self.bounds[0];
        }
        let (mut ends, mut cdfs) = (self.bounds, [atom, 1.0]);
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
