//! Finds stretches of the data that no state of a fit explains, and the state that would.

use std::ops::Range;

use hmm_core::{Cells, Engine, Family, Generator, Parameters};
use rand::RngExt;

/// The lengths of the stretches tried: a stray value, a brief visit and a lasting one.
pub(super) const LENGTHS: [usize; 3] = [1, 6, 30];
/// The stretches tried for one new state. Every other one lies around one of the worst-fitted steps.
const CANDIDATES: usize = 16;
const WORST_STEPS: usize = 256;
/// Each iteration of a fit moves a coordinate by at most 1, so these span any ratio of scales.
const ITERATIONS: usize = 40;
const TOLERANCE: f64 = 0.02;

/// A new state, and the state that explained its stretch best.
pub(super) struct Seed {
    pub emission: Vec<f64>,
    pub host: usize,
    pub length: usize,
}

/// How well a fit explains each step.
pub(super) struct Misfit<'a> {
    engine: &'a Engine,
    fit: &'a Parameters,
    /// The log density of each step in the state that suits it best, less its constant.
    best: Vec<f64>,
    /// The worst-fitted steps, worst first.
    worst: Vec<usize>,
}

fn log_densities(engine: &Engine, emission: &[f64], steps: Range<usize>) -> Vec<f64> {
    let mut densities = vec![0.0; steps.len()];
    for (slot, channel) in engine.model().slots().iter().zip(engine.panel().channels()) {
        let cells = channel.cells(steps.clone());
        slot.family().add_log_density(&emission[slot.parameters()], cells, &mut densities);
    }
    densities
}

/// Moves a family's parameters to their mode given weighted cells, by Fisher scoring.
pub(crate) fn fit_family(family: &dyn Family, cells: Cells<'_>, weights: &[f64], own: &mut [f64]) {
    let (mut free, mut step) = (vec![0.0; family.dimension()], vec![0.0; family.dimension()]);
    let mut statistics = vec![0.0; family.statistics()];
    family.to_free(own, &mut free);
    for _ in 0..ITERATIONS {
        statistics.fill(0.0);
        family.accumulate(own, cells, weights, &mut statistics);
        family.gradient(own, &statistics, &mut step);
        family.precondition(own, &statistics, &mut step);
        if step.iter().any(|step| !step.is_finite()) {
            break;
        }
        free.iter_mut().zip(&step).for_each(|(free, step)| *free += step.clamp(-1.0, 1.0));
        family.from_free(&free, own);
        if step.iter().all(|step| step.abs() < TOLERANCE) {
            break;
        }
    }
}

/// The same for every channel, given some steps.
fn fit_emission(engine: &Engine, steps: Range<usize>, emission: &mut [f64]) {
    let weights = vec![1.0; steps.len()];
    for (slot, channel) in engine.model().slots().iter().zip(engine.panel().channels()) {
        fit_family(
            slot.family(),
            channel.cells(steps.clone()),
            &weights,
            &mut emission[slot.parameters()],
        );
    }
}

impl<'a> Misfit<'a> {
    pub fn new(engine: &'a Engine, fit: &'a Parameters) -> Self {
        let steps = engine.panel().steps();
        let mut best = vec![f64::MIN; steps];
        for state in 0..fit.states() {
            let own = log_densities(engine, fit.emission(state), 0..steps);
            best.iter_mut().zip(own).for_each(|(best, own)| *best = best.max(own));
        }
        let mut scores = best.clone();
        for (slot, channel) in engine.model().slots().iter().zip(engine.panel().channels()) {
            let cells = channel.all();
            for (step, &value) in cells.values.iter().enumerate().filter(|cell| !cell.1.is_nan()) {
                scores[step] += slot.family().log_constant(value, cells.trials_at(step));
            }
        }
        let by_score = |a: &usize, b: &usize| scores[*a].total_cmp(&scores[*b]);
        let mut worst: Vec<usize> = (0..steps).collect();
        if steps > WORST_STEPS {
            worst.select_nth_unstable_by(WORST_STEPS, by_score);
            worst.truncate(WORST_STEPS);
        }
        worst.sort_by(by_score);
        Self { engine, fit, best, worst }
    }

    /// Of some stretches of about this length, the one that gains most from a state of its own.
    pub fn seed(&self, length: usize, rng: &mut Generator) -> Option<Seed> {
        let (engine, panel) = (self.engine, self.engine.panel());
        let mut leader: Option<(f64, Seed)> = None;
        for candidate in 0..if self.worst.is_empty() { 0 } else { CANDIDATES } {
            let centre = if candidate % 2 == 0 {
                // Ranks are uniform on a log scale, so the very worst step is often tried.
                self.worst[(self.worst.len() as f64).powf(rng.random()) as usize - 1]
            } else {
                rng.random_range(0..panel.steps())
            };
            let sequence = panel.span(panel.locate(centre).0);
            let first = centre.saturating_sub(rng.random_range(0..length)).max(sequence.start);
            let steps = first..sequence.end.min(first + length);
            let total = |emission: &[f64]| {
                log_densities(engine, emission, steps.clone()).iter().sum::<f64>()
            };
            let totals =
                (0..self.fit.states()).map(|state| (state, total(self.fit.emission(state))));
            let host = totals.max_by(|a, b| a.1.total_cmp(&b.1))?.0;
            let mut emission = self.fit.emission(host).to_vec();
            fit_emission(engine, steps.clone(), &mut emission);
            let gain = total(&emission) - self.best[steps].iter().sum::<f64>();
            if gain > leader.as_ref().map_or(f64::NEG_INFINITY, |leader| leader.0) {
                leader = Some((gain, Seed { emission, host, length }));
            }
        }
        leader.map(|leader| leader.1)
    }
}
