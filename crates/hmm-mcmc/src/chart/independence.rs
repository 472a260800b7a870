//! The Metropolis kernel that needs one likelihood a step.

use hmm_core::{Generator, random};
use rand::RngExt;

use super::frame::square;
use super::hamiltonian::Particle;
use super::{Chart, Locator};
use crate::{Info, Kernel, State, Workspace};

/// The share of independence proposals that keep part of the present position. They free a chain from
/// a tail where the t is too thin, and where it would otherwise stay for hundreds of steps.
const PARTIAL: f64 = 0.1;
/// Where the t is near Gaussian, the others lean this far to the opposite side, which offsets the
/// correlation that rejections leave.
const REFLECTION: f64 = 0.3;

/// Proposes afresh from a Student t around the mode. Where the posterior is near Gaussian, nearly
/// every likelihood buys an independent draw.
#[derive(Debug)]
pub struct Independence<'a> {
    charts: &'a [Chart],
    locator: Locator,
    particle: Particle,
    /// Where the last step left the chain, and there the white coordinates, the chart, and the log
    /// of posterior over proposal.
    left_at: Vec<f64>,
    white: Vec<f64>,
    known: Option<(usize, f64)>,
}

impl<'a> Independence<'a> {
    /// The kernel for states that one of `charts` owns. It leaves others alone.
    pub fn new(charts: &'a [Chart]) -> Self {
        Self {
            charts,
            locator: Locator::default(),
            particle: Particle::default(),
            left_at: Vec::new(),
            white: Vec::new(),
            known: None,
        }
    }
}

fn log_proposal(chart: &Chart, white: &[f64]) -> f64 {
    -0.5 * (chart.freedom + white.len() as f64) * (square(white) / chart.freedom).ln_1p()
}

impl Kernel for Independence<'_> {
    fn name(&self) -> &'static str {
        "independence"
    }

    fn step(&mut self, state: &mut State, rng: &mut Generator, workspace: &mut Workspace) -> Info {
        let Self { charts, locator, particle, left_at, white, known } = self;
        let current = known.filter(|_| left_at == state.parameters.values()).or_else(|| {
            let index = locator.place(charts, state, workspace)?;
            white.clone_from(&locator.white);
            let density = workspace.free_density(&state.parameters, state.log_likelihood)
                + locator.log_jacobian;
            Some((index, density - log_proposal(&charts[index], &locator.white)))
        });
        let Some((index, before)) = current else { return Info::REFUSED };
        let chart = &charts[index];
        // Given the t's scale, a Crank-Nicolson step keeps the t too, so the ratio is the same.
        let kept = if rng.random_bool(PARTIAL) {
            rng.random_range(0.5..0.95)
        } else if chart.freedom > white.len() as f64 {
            -REFLECTION
        } else {
            0.0
        };
        let (shape, rate) = if kept == 0.0 {
            (chart.freedom, chart.freedom)
        } else {
            (chart.freedom + white.len() as f64, chart.freedom + square(white))
        };
        let radius = (0.5 * rate * (1.0 - kept * kept) / random::gamma(0.5 * shape, rng)).sqrt();
        particle.position.clear();
        particle
            .position
            .extend(white.iter().map(|&here| kept * here + radius * random::normal(rng)));
        particle.evaluate(chart, false, workspace);
        let after = particle.density - log_proposal(chart, &particle.position);
        let is_inside = after.is_finite() && locator.admits(charts, index, workspace);
        let info = if is_inside {
            workspace.decide(after - before, particle.log_likelihood, state, rng)
        } else {
            Info::REFUSED
        };
        state.parameters.values().clone_into(left_at);
        if info.accepted {
            std::mem::swap(white, &mut particle.position);
        }
        *known = Some((index, if info.accepted { after } else { before }));
        info
    }
}
