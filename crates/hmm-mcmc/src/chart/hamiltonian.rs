//! Hamiltonian Monte Carlo in a chart's frame.

use hmm_core::{Generator, random};
use rand::RngExt;

use super::frame::{add_scaled, square};
use super::{Chart, Locator};
use crate::{Info, Kernel, State, Workspace};

pub(super) const MAX_LEAPFROGS: f64 = 200.0;
/// A trajectory whose energy spans more than this is given up. Reversing it spans the same.
const DIVERGENCE: f64 = 25.0;

/// A point with momentum, in white coordinates.
#[derive(Debug, Default)]
pub(super) struct Particle {
    pub position: Vec<f64>,
    pub momentum: Vec<f64>,
    gradient: Vec<f64>,
    straight: Vec<f64>,
    free: Vec<f64>,
    pub log_likelihood: f64,
    /// The log posterior density of the straightened coordinates.
    pub density: f64,
}

impl Particle {
    pub fn copy_from(&mut self, other: &Self) {
        self.position.clone_from(&other.position);
        self.momentum.clone_from(&other.momentum);
        self.gradient.clone_from(&other.gradient);
        (self.log_likelihood, self.density) = (other.log_likelihood, other.density);
    }

    fn locate(&mut self, chart: &Chart) -> f64 {
        chart.unwhiten(&self.position, &mut self.straight, &mut self.free)
    }

    /// Proposes the parameters at the position, and updates the density and, if asked, its gradient.
    pub fn evaluate(&mut self, chart: &Chart, with_gradient: bool, workspace: &mut Workspace) {
        let log_jacobian = self.locate(chart);
        self.gradient.resize(self.position.len(), 0.0);
        self.log_likelihood = workspace.propose_free(
            chart.states,
            &self.free,
            with_gradient.then_some(&mut self.gradient),
        );
        self.density =
            workspace.free_density(&workspace.proposal, self.log_likelihood) + log_jacobian;
        if with_gradient {
            chart.whiten_gradient(&self.straight, &mut self.gradient);
        }
    }

    /// Makes the parameters at the position the proposal again, without a pass over the data.
    pub fn propose(&mut self, chart: &Chart, workspace: &mut Workspace) {
        self.locate(chart);
        workspace.engine.model().from_free(chart.states, &self.free, &mut workspace.proposal);
    }

    pub fn gradient(&self) -> &[f64] {
        &self.gradient
    }

    /// Keeps the share `persistence` of the momentum, and draws the rest anew.
    pub fn refresh(&mut self, persistence: f64, rng: &mut Generator) {
        let noise = (1.0 - persistence * persistence).sqrt();
        self.momentum.resize(self.position.len(), 0.0);
        for momentum in &mut self.momentum {
            let kept = if persistence > 0.0 { persistence * *momentum } else { 0.0 };
            *momentum = kept + noise * random::normal(rng);
        }
    }

    /// The energy under the standard normal at `blend` 0, the posterior at 1, and mixtures between.
    pub fn energy(&self, blend: f64) -> f64 {
        0.5 * (square(&self.momentum) + (1.0 - blend) * square(&self.position))
            - blend * self.density
    }

    pub fn leapfrog(&mut self, chart: &Chart, step: f64, blend: f64, workspace: &mut Workspace) {
        self.kick(0.5 * step, blend);
        add_scaled(&mut self.position, step, &self.momentum);
        self.evaluate(chart, true, workspace);
        self.kick(0.5 * step, blend);
    }

    fn kick(&mut self, step: f64, blend: f64) {
        add_scaled(&mut self.momentum, step * blend, &self.gradient);
        add_scaled(&mut self.momentum, step * (blend - 1.0), &self.position);
    }
}

/// A step about `typical`. The odd short one gets out of places that are stiffer than usual.
pub(super) fn jitter(typical: f64, rng: &mut Generator) -> f64 {
    let uniform = rng.random::<f64>();
    typical * (1.2 - 0.4 * uniform - 0.5 * uniform.powi(6))
}

/// Follows the gradient for a random time. It suits curved, skewed and large posteriors.
#[derive(Debug)]
pub struct Hamiltonian<'a> {
    charts: &'a [Chart],
    locator: Locator,
    particle: Particle,
    /// Multiplies the charts' steps while a pilot tunes them.
    pub(super) stretch: f64,
    /// The last trajectory's chance of acceptance, had it stayed in its cell.
    pub(super) accuracy: f64,
}

impl<'a> Hamiltonian<'a> {
    /// The kernel for states that one of `charts` owns. It leaves others alone.
    pub fn new(charts: &'a [Chart]) -> Self {
        Self {
            charts,
            locator: Locator::default(),
            particle: Particle::default(),
            stretch: 1.0,
            accuracy: 0.0,
        }
    }
}

impl Kernel for Hamiltonian<'_> {
    fn name(&self) -> &'static str {
        "hamiltonian"
    }

    fn step(&mut self, state: &mut State, rng: &mut Generator, workspace: &mut Workspace) -> Info {
        self.accuracy = 0.0;
        let Some(index) = self.locator.place(self.charts, state, workspace) else {
            return Info::REFUSED;
        };
        let (chart, particle) = (&self.charts[index], &mut self.particle);
        particle.position.clone_from(&self.locator.white);
        particle.evaluate(chart, true, workspace);
        particle.refresh(0.0, rng);
        let step = jitter(chart.step * self.stretch, rng);
        let leapfrogs = (chart.duration / (chart.step * self.stretch)).clamp(1.0, MAX_LEAPFROGS)
            * rng.random_range(0.5..1.5);
        let start = particle.energy(1.0);
        let (mut lowest, mut highest) = (start, start);
        for _ in 0..leapfrogs.round() as usize {
            particle.leapfrog(chart, step, 1.0, workspace);
            let energy = particle.energy(1.0);
            (lowest, highest) = (lowest.min(energy), highest.max(energy));
            if energy.is_nan() || highest - lowest > DIVERGENCE {
                return Info::REFUSED;
            }
        }
        let log_ratio = start - particle.energy(1.0);
        self.accuracy = log_ratio.min(0.0).exp();
        if !self.locator.admits(self.charts, index, workspace) {
            return Info::REFUSED;
        }
        workspace.decide(log_ratio, particle.log_likelihood, state, rng)
    }
}
