//! Kernels that know the posterior's shape near a mode.
//!
//! A shape depends on how the states are numbered, which other kernels change. So each [`Chart`]
//! owns a *cell*: the parameters that are nearest to it and already numbered as its pivot is. A
//! kernel renumbers the state into a cell, and refuses a proposal outside that cell. It never
//! renumbers a proposal.

mod anneal;
mod frame;
mod guide;
mod hamiltonian;
mod independence;
mod pilot;
mod walker;
mod warp;

use hmm_core::{Model, Parameters};
use serde::{Deserialize, Serialize};

pub use anneal::{Annealer, ChartJump};
pub use guide::{Growth, Guide};
pub use hamiltonian::Hamiltonian;
pub use independence::Independence;
pub use pilot::{Companion, Pilot, WALKERS};

use self::anneal::Ladder;
use self::frame::Frame;
use self::warp::Warp;
use crate::relabel::{Assignment, Pivot};
use crate::within::Mix;
use crate::workspace::is_representable;
use crate::{State, Workspace};

/// Above this many coordinates a dense shape costs more than it gains.
pub const MAX_DIMENSION: usize = 800;

/// A Gaussian picture of one mode of the posterior at one K, with kernels tuned to it.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Chart {
    states: usize,
    pivot: Pivot,
    warp: Warp,
    frame: Frame,
    /// The log-likelihood at the mode.
    summit: f64,
    /// The leapfrog step and the mean length of a trajectory, in the frame's units.
    step: f64,
    duration: f64,
    /// The degrees of freedom of independence proposals.
    freedom: f64,
    ladder: Ladder,
    mix: Mix,
}

impl Chart {
    /// The number of hidden states.
    pub fn states(&self) -> usize {
        self.states
    }

    /// How the work is best shared among kernels here.
    pub(crate) fn mix(&self) -> &Mix {
        &self.mix
    }

    /// The work that gives about one independent draw, or 0 if that is not known.
    pub fn draw_work(&self) -> f64 {
        self.mix.draw_work
    }

    /// Writes the straightened and unconstrained coordinates of a white point, and returns the warp's
    /// log Jacobian.
    fn unwhiten(&self, white: &[f64], straight: &mut Vec<f64>, free: &mut Vec<f64>) -> f64 {
        self.frame.unwhiten(white, straight);
        self.warp.restore(straight, free)
    }

    /// Turns the gradient of the unconstrained coordinates' log density into that of the white ones'.
    fn whiten_gradient(&self, straight: &[f64], gradient: &mut [f64]) {
        self.warp.straighten_gradient(straight, gradient);
        self.frame.whiten_gradient(gradient);
    }

    /// The mean number of gradients in a Hamiltonian move.
    pub(crate) fn leapfrogs(&self) -> f64 {
        (self.duration / self.step).clamp(1.0, hamiltonian::MAX_LEAPFROGS)
    }

    /// Whether the draws spread much further than the curvature suggests, as they do along a ridge.
    pub fn is_loose(&self) -> bool {
        self.duration > 3.0
    }

    /// The number of gradients in one pass of the [`Annealer`].
    pub fn annealing_steps(&self) -> usize {
        self.ladder.steps
    }

    /// Whether `parameters` lie in or near the bulk of this chart's mode.
    pub fn covers(&self, model: &Model, parameters: &Parameters) -> bool {
        let size = self.frame.dimension() as f64;
        parameters.states() == self.states
            && Locator::default().distance(self, model, parameters) < 1.5 * size + 10.0
    }
}

/// Finds cells. It leaves the coordinates of the last state it [placed](Self::place).
#[derive(Clone, Debug, Default)]
pub(crate) struct Locator {
    assignment: Assignment,
    renumbered: Option<Parameters>,
    free: Vec<f64>,
    white: Vec<f64>,
    /// Of the unconstrained coordinates by the straightened ones.
    log_jacobian: f64,
}

impl Locator {
    /// The squared distance from a chart's centre, in its units.
    fn distance(&mut self, chart: &Chart, model: &Model, parameters: &Parameters) -> f64 {
        chart.pivot.assign(parameters, &mut self.assignment);
        let renumbered = self.renumbered.get_or_insert_with(|| parameters.clone());
        renumbered.permute_from(parameters, self.assignment.order());
        model.to_free(renumbered, &mut self.free);
        self.whiten(chart);
        frame::square(&self.white)
    }

    fn whiten(&mut self, chart: &Chart) {
        self.white.clone_from(&self.free);
        self.log_jacobian = chart.warp.straighten(&mut self.white);
        chart.frame.whiten(&mut self.white);
    }

    /// The chart that owns `parameters`, with their numbering there left in `assignment`.
    fn nearest(
        &mut self,
        charts: &[Chart],
        model: &Model,
        parameters: &Parameters,
    ) -> Option<usize> {
        let mut rivals =
            (0..charts.len()).filter(|&index| charts[index].states == parameters.states());
        let owner = if rivals.clone().nth(1).is_none() {
            rivals.next()?
        } else {
            let misfit = |index: usize| {
                (
                    0.5 * self.distance(&charts[index], model, parameters)
                        + self.log_jacobian
                        + charts[index].frame.log_volume(),
                    index,
                )
            };
            rivals.map(misfit).min_by(|a, b| a.0.total_cmp(&b.0))?.1
        };
        charts[owner].pivot.assign(parameters, &mut self.assignment);
        Some(owner)
    }

    /// Renumbers the state into a cell, and returns that cell's chart.
    fn place(
        &mut self,
        charts: &[Chart],
        state: &mut State,
        workspace: &mut Workspace,
    ) -> Option<usize> {
        let owner = self.nearest(charts, workspace.model(), &state.parameters)?;
        if !self.assignment.is_identity() {
            workspace.proposal.permute_from(&state.parameters, self.assignment.order());
            std::mem::swap(&mut workspace.proposal, &mut state.parameters);
        }
        workspace.model().to_free(&state.parameters, &mut self.free);
        self.whiten(&charts[owner]);
        is_representable(&self.free).then_some(owner)
    }

    /// Whether the workspace's proposal lies in the cell of chart `index`.
    fn admits(&mut self, charts: &[Chart], index: usize, workspace: &Workspace) -> bool {
        self.nearest(charts, workspace.model(), &workspace.proposal) == Some(index)
            && self.assignment.is_identity()
    }
}

/// The chart whose cell holds `parameters` in some numbering, if any has their number of states.
pub fn owner(charts: &[Chart], model: &Model, parameters: &Parameters) -> Option<usize> {
    Locator::default().nearest(charts, model, parameters)
}
