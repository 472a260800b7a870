//! Metropolis kernels that need one likelihood a step.

use hmm_core::{Generator, random};

use super::frame::square;
use super::hamiltonian::Particle;
use super::{Chart, Locator};
use crate::kernel::{Info, Kernel, State, Workspace};
use crate::metropolis::AdaptiveMetropolis;

/// Proposes afresh from a Student t around the mode. Where the posterior is near Gaussian, nearly
/// every likelihood buys an independent draw.
#[derive(Debug)]
pub struct Independence<'a> {
    charts: &'a [Chart],
    locator: Locator,
    particle: Particle,
}

impl<'a> Independence<'a> {
    /// The kernel for states that one of `charts` owns. It leaves others alone.
    pub fn new(charts: &'a [Chart]) -> Self {
        Self { charts, locator: Locator::default(), particle: Particle::default() }
    }
}

impl Kernel for Independence<'_> {
    fn step(&mut self, state: &mut State, rng: &mut Generator, workspace: &mut Workspace) -> Info {
        let Some(index) = self.locator.place(self.charts, state, workspace) else {
            return Info::REFUSED;
        };
        let (chart, particle) = (&self.charts[index], &mut self.particle);
        let size = chart.frame.dimension();
        let freedom = chart.freedom;
        let log_proposal =
            |white: &[f64]| -0.5 * (freedom + size as f64) * (square(white) / freedom).ln_1p();
        let before = workspace.free_density(&state.parameters, state.log_likelihood)
            + self.locator.log_jacobian
            - log_proposal(&self.locator.white);
        let radius = (0.5 * freedom / random::gamma(0.5 * freedom, rng)).sqrt();
        particle.position.clear();
        particle.position.extend((0..size).map(|_| radius * random::normal(rng)));
        particle.evaluate(chart, false, workspace);
        if !particle.density.is_finite() || !self.locator.admits(self.charts, index, workspace) {
            return Info::REFUSED;
        }
        workspace.decide(
            particle.density - log_proposal(&particle.position) - before,
            particle.log_likelihood,
            state,
            rng,
        )
    }
}

/// [`AdaptiveMetropolis`] on the likelihood with the paths summed out, as each chart's pilot left it.
#[derive(Debug)]
pub struct Walk<'a> {
    charts: &'a [Chart],
    locator: Locator,
    position: Vec<f64>,
    pub(super) walks: Vec<AdaptiveMetropolis>,
}

impl<'a> Walk<'a> {
    /// The kernel for states that one of `charts` owns. It leaves others alone.
    pub fn new(charts: &'a [Chart]) -> Self {
        let walks = charts.iter().map(|chart| chart.walk.clone()).collect();
        Self { charts, locator: Locator::default(), position: Vec::new(), walks }
    }
}

impl Kernel for Walk<'_> {
    fn step(&mut self, state: &mut State, rng: &mut Generator, workspace: &mut Workspace) -> Info {
        let Self { charts, locator, position, walks } = self;
        let Some(index) = locator.place(charts, state, workspace) else { return Info::REFUSED };
        position.clone_from(&locator.free);
        let mut density = workspace.free_density(&state.parameters, state.log_likelihood);
        let mut log_likelihood = f64::NAN;
        let target = |free: &[f64]| {
            log_likelihood = workspace.propose_free(state.states(), free, None);
            let inside = log_likelihood.is_finite() && locator.admits(charts, index, workspace);
            if inside {
                workspace.free_density(&workspace.proposal, log_likelihood)
            } else {
                f64::NEG_INFINITY
            }
        };
        let info = walks[index].step(position, &mut density, target, rng);
        if info.accepted {
            std::mem::swap(&mut state.parameters, &mut workspace.proposal);
            state.log_likelihood = log_likelihood;
        }
        info
    }
}
