//! Annealing between a chart's Gaussian and the posterior in its cell.
//!
//! A pass in either direction gives a weight that estimates the cell's mass. Both directions
//! together give the evidence; down from one chart and up into another is a jump.

use hmm_core::{Generator, random};
use serde::{Deserialize, Serialize};
use statrs::function::factorial::ln_factorial;

use super::frame::square;
use super::hamiltonian::{Particle, jitter};
use super::{Chart, Locator};
use crate::metropolis::accept;
use crate::{Info, Kernel, State, Workspace};

/// The blends of Gaussian and posterior that a pass goes through: evenly spaced in their logits,
/// which reach further at an end where the two differ more.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(super) struct Ladder {
    pub steps: usize,
    pub logits: [f64; 2],
}

impl Ladder {
    pub const DIRECT: Self = Self { steps: 1, logits: [-1.0, 1.0] };

    fn blend(&self, rung: usize) -> f64 {
        let [first, last] = self.logits;
        let logistic = |logit: f64| (1.0 + (-logit).exp()).recip();
        let here = logistic(first + (last - first) * rung as f64 / self.steps as f64);
        (here - logistic(first)) / (logistic(last) - logistic(first))
    }
}

/// Makes annealing passes. Their log weights estimate the log evidence of a chart's cell, in all
/// numberings of the states.
#[derive(Debug)]
pub struct Annealer<'a> {
    charts: &'a [Chart],
    locator: Locator,
    particle: Particle,
    saved: Particle,
}

impl<'a> Annealer<'a> {
    /// An annealer for the cells of `charts`.
    pub fn new(charts: &'a [Chart]) -> Self {
        Self {
            charts,
            locator: Locator::default(),
            particle: Particle::default(),
            saved: Particle::default(),
        }
    }

    /// From a draw of chart `index`'s Gaussian to its posterior, where it leaves the workspace's
    /// proposal. The weight is unbiased for the mass; its logarithm is −∞ outside the cell.
    pub fn ascend(&mut self, index: usize, rng: &mut Generator, workspace: &mut Workspace) -> f64 {
        let chart = &self.charts[index];
        self.particle.position.clear();
        self.particle.position.extend((0..chart.frame.dimension()).map(|_| random::normal(rng)));
        let log_weight = self.traverse(chart, true, rng, workspace);
        self.particle.propose(chart, workspace);
        if log_weight.is_finite() && self.locator.admits(self.charts, index, workspace) {
            log_weight
        } else {
            f64::NEG_INFINITY
        }
    }

    /// From a posterior draw to its chart's Gaussian. Returns that chart and the log weight.
    pub(super) fn descend(
        &mut self,
        state: &mut State,
        rng: &mut Generator,
        workspace: &mut Workspace,
    ) -> Option<(usize, f64)> {
        let index = self.locator.place(self.charts, state, workspace)?;
        self.particle.position.clone_from(&self.locator.white);
        Some((index, self.traverse(&self.charts[index], false, rng, workspace)))
    }

    /// One leapfrog step a rung, with momentum that persists from rung to rung.
    fn traverse(
        &mut self,
        chart: &Chart,
        upward: bool,
        rng: &mut Generator,
        workspace: &mut Workspace,
    ) -> f64 {
        let (Self { particle, saved, .. }, ladder) = (self, chart.ladder);
        let rung = |done: usize| ladder.blend(if upward { done } else { ladder.steps - done });
        let typical = 0.7 * chart.step;
        let persistence = (-typical / chart.duration).exp();
        particle.evaluate(chart, ladder.steps > 1, workspace);
        particle.refresh(0.0, rng);
        let mut log_weight = 0.0;
        for done in 1..=ladder.steps {
            let blend = rung(done);
            log_weight += (blend - rung(done - 1)).abs()
                * (particle.density + 0.5 * square(&particle.position));
            if done == ladder.steps || !log_weight.is_finite() {
                break;
            }
            particle.refresh(persistence, rng);
            saved.copy_from(particle);
            particle.leapfrog(chart, jitter(typical, rng), blend, workspace);
            if !accept(saved.energy(blend) - particle.energy(blend), rng) {
                std::mem::swap(particle, saved);
                particle.momentum.iter_mut().for_each(|momentum| *momentum = -*momentum);
            }
        }
        let gaussian = 0.5 * chart.frame.dimension() as f64 * std::f64::consts::TAU.ln()
            + chart.frame.log_volume();
        log_weight + gaussian + ln_factorial(chart.states as u64)
    }
}

/// Jumps from one chart to another, whatever their numbers of states, by way of their Gaussians.
/// It crosses between modes too sharp for any blind proposal to hit.
#[derive(Debug)]
pub struct ChartJump<'a> {
    annealer: Annealer<'a>,
    appeal: Vec<f64>,
    choices: Vec<f64>,
}

impl<'a> ChartJump<'a> {
    /// Jumps that pick a destination in proportion to its `appeal`. A chart with none takes no part.
    pub fn new(charts: &'a [Chart], appeal: Vec<f64>) -> Self {
        Self { annealer: Annealer::new(charts), choices: appeal.clone(), appeal }
    }
}

impl Kernel for ChartJump<'_> {
    fn name(&self) -> &'static str {
        "chart jump"
    }

    fn step(&mut self, state: &mut State, rng: &mut Generator, workspace: &mut Workspace) -> Info {
        let Self { annealer, appeal, choices } = self;
        let total: f64 = appeal.iter().sum();
        let takes_part = |&from: &usize| appeal[from] > 0.0 && appeal[from] < total;
        if annealer.locator.place(annealer.charts, state, workspace).filter(takes_part).is_none() {
            return Info::REFUSED;
        }
        let Some((from, leaving)) = annealer.descend(state, rng, workspace) else {
            return Info::REFUSED;
        };
        choices.copy_from_slice(appeal);
        choices[from] = 0.0;
        let to = random::choose(choices, rng);
        let arriving = annealer.ascend(to, rng, workspace);
        let choice =
            (appeal[from] * (total - appeal[from]) / (appeal[to] * (total - appeal[to]))).ln();
        workspace.decide(arriving - leaving + choice, annealer.particle.log_likelihood, state, rng)
    }
}
