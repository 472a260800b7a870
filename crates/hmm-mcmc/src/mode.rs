//! Climbs to a mode by limited-memory BFGS.
//!
//! The starting metric of each iteration is the information there would be if the paths were known.
//! The first step is therefore EM's, and later ones learn what EM is slow at.

use std::collections::VecDeque;

use hmm_core::{Counts, Model, Parameters};
use nalgebra::{DMatrix, DVector};
use serde::{Deserialize, Serialize};

use crate::{Stop, Stopped, Workspace};

const MEMORY: usize = 20;
/// The longest move of one coordinate in one iteration.
const LONGEST_STEP: f64 = 2.0;
/// A climb towards the boundary ends here, where a probability is 0 for every purpose.
const FARTHEST: f64 = 35.0;

/// What to maximise.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Objective {
    /// The posterior density of the unconstrained coordinates, whose modes lie where the mass is.
    Mass,
    /// The posterior density of the parameters themselves: under flat priors, the likelihood.
    Posterior,
    /// The likelihood.
    Likelihood,
}

/// Where a climb ended.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Mode {
    /// The parameters there.
    pub parameters: Parameters,
    /// Their log-likelihood.
    pub log_likelihood: f64,
    /// The objective there.
    pub height: f64,
}

struct Point {
    free: DVector<f64>,
    gradient: DVector<f64>,
    log_likelihood: f64,
    height: f64,
}

impl Objective {
    fn evaluate(self, states: usize, free: DVector<f64>, workspace: &mut Workspace) -> Point {
        let mut gradient = DVector::zeros(free.len());
        let log_likelihood =
            workspace.propose_free(states, free.as_slice(), Some(gradient.as_mut_slice()));
        let (model, parameters) = (workspace.model(), &workspace.proposal);
        let height = match self {
            _ if !log_likelihood.is_finite() => f64::NEG_INFINITY,
            Self::Mass => workspace.free_density(parameters, log_likelihood),
            Self::Posterior => {
                // With α below 1 the density has no peak, so enough Jacobian stays to flatten it.
                let kept = (1.0 - model.chain_prior().alpha()).max(0.0);
                let mut of_jacobian = DVector::zeros(free.len());
                model.jacobian_gradient(parameters, free.as_slice(), of_jacobian.as_mut_slice());
                gradient.axpy(kept - 1.0, &of_jacobian, 1.0);
                log_likelihood + model.log_prior(parameters) + kept * model.log_jacobian(parameters)
            }
            Self::Likelihood => {
                gradient -= prior_gradient(model, parameters);
                log_likelihood
            }
        };
        let height =
            if gradient.sum().is_finite() && !height.is_nan() { height } else { f64::NEG_INFINITY };
        Point { free, gradient, log_likelihood, height }
    }
}

/// The gradient of the log prior and the log Jacobian together.
fn prior_gradient(model: &Model, parameters: &Parameters) -> DVector<f64> {
    let (mut no_data, mut gradient) =
        (Counts::default(), DVector::zeros(model.dimension(parameters.states())));
    no_data.reset(model, parameters.states());
    model.gradient(parameters, &no_data, gradient.as_mut_slice());
    gradient
}

impl Mode {
    /// A climb of [`Objective::Mass`] that has not left its start.
    pub fn at(parameters: Parameters, workspace: &mut Workspace) -> Self {
        let log_likelihood = workspace.log_likelihood(&parameters);
        let height = workspace.free_density(&parameters, log_likelihood);
        Self { parameters, log_likelihood, height: height.max(f64::NEG_INFINITY) }
    }

    /// Climbs from `start` for at most `iterations`, until it gains less than `tolerance` in five.
    pub fn climb(
        start: &Parameters,
        objective: Objective,
        iterations: usize,
        tolerance: f64,
        workspace: &mut Workspace,
        stop: Stop<'_>,
    ) -> Result<Self, Stopped> {
        let (states, mut free) = (start.states(), Vec::new());
        workspace.model().to_free(start, &mut free);
        let within_reach =
            DVector::from_vec(free).map(|coordinate| coordinate.clamp(-FARTHEST, FARTHEST));
        let mut here = objective.evaluate(states, within_reach, workspace);
        let mut history: VecDeque<(DVector<f64>, DVector<f64>)> = VecDeque::new();
        let mut heights = vec![here.height];
        while heights.len() <= iterations && here.height.is_finite() {
            Stopped::check(stop)?;
            let direction = direction(&here.gradient, &history, workspace);
            let Some(next) =
                search_line(&here, &direction, |free| objective.evaluate(states, free, workspace))
            else {
                if history.is_empty() {
                    break;
                }
                history.clear();
                here = objective.evaluate(states, here.free, workspace);
                continue;
            };
            let (step, change) = (&next.free - &here.free, &here.gradient - &next.gradient);
            if step.dot(&change) > 0.0 {
                history.push_back((step, change));
            }
            if history.len() > MEMORY {
                history.pop_front();
            }
            here = next;
            heights.push(here.height);
            if heights.iter().rev().nth(5).is_some_and(|earlier| here.height - earlier < tolerance)
            {
                break;
            }
        }
        let mut parameters = start.clone();
        workspace.model().from_free(states, here.free.as_slice(), &mut parameters);
        Ok(Self { parameters, log_likelihood: here.log_likelihood, height: here.height })
    }

    /// The number of hidden states.
    pub fn states(&self) -> usize {
        self.parameters.states()
    }

    /// The lower Cholesky factor of the curvature of [`Objective::Mass`] here, by differences of
    /// gradients, raised where needed to keep it positive definite.
    pub(crate) fn curvature(
        &self,
        workspace: &mut Workspace,
        stop: Stop<'_>,
    ) -> Result<DMatrix<f64>, Stopped> {
        let mut free = Vec::new();
        workspace.model().to_free(&self.parameters, &mut free);
        let here = Objective::Mass.evaluate(self.states(), DVector::from_vec(free), workspace);
        let size = here.free.len();
        // Steps follow each coordinate's own scale, which for a sharp Gaussian state can be tiny.
        let steps = DVector::from_fn(size, |index, _| {
            let mut unit = vec![0.0; size];
            unit[index] = 1.0;
            workspace.model().precondition(&self.parameters, &workspace.counts, &mut unit);
            if unit[index] > 0.0 { 1e-3 * unit[index].sqrt() } else { 1e-6 }
        });
        let mut curvature = DMatrix::zeros(size, size);
        for index in 0..size {
            Stopped::check(stop)?;
            let mut moved = here.free.clone();
            moved[index] += steps[index];
            let there = Objective::Mass.evaluate(self.states(), moved, workspace);
            curvature.set_column(index, &((&here.gradient - there.gradient) / steps[index]));
        }
        curvature = (&curvature + curvature.transpose()) / 2.0;
        let raised = |power: i32| {
            (&curvature + DMatrix::identity(size, size) * 0.05 * 4_f64.powi(power)).cholesky()
        };
        Ok((0..30)
            .find_map(raised)
            .map_or_else(|| DMatrix::identity(size, size), |cholesky| cholesky.unpack()))
    }

    /// Laplace's approximation to the log evidence of this mode in all its numberings. It can be
    /// several nats out where there are more states than the data need.
    pub fn rough_mass(&self, workspace: &mut Workspace, stop: Stop<'_>) -> Result<f64, Stopped> {
        let factor = self.curvature(workspace, stop)?;
        let volume =
            factor.diagonal().map(|entry| (std::f64::consts::TAU.sqrt() / entry).ln()).sum();
        Ok(self.height + volume + statrs::function::factorial::ln_factorial(self.states() as u64))
    }
}

/// The two-loop recursion. The workspace must hold the parameters and counts of the current point.
fn direction(
    gradient: &DVector<f64>,
    history: &VecDeque<(DVector<f64>, DVector<f64>)>,
    workspace: &Workspace,
) -> DVector<f64> {
    let mut direction = gradient.clone();
    let mut shares = [0.0; MEMORY];
    for ((step, change), share) in history.iter().zip(&mut shares).rev() {
        *share = step.dot(&direction) / step.dot(change);
        direction.axpy(-*share, change, 1.0);
    }
    workspace.model().precondition(
        &workspace.proposal,
        &workspace.counts,
        direction.as_mut_slice(),
    );
    for ((step, change), share) in history.iter().zip(shares) {
        direction.axpy(share - change.dot(&direction) / step.dot(change), step, 1.0);
    }
    direction
}

/// A higher point along `direction`, and the last one evaluated. It lengthens the step while the
/// slope holds up, which is what gets a climb off a saddle.
fn search_line(
    here: &Point,
    direction: &DVector<f64>,
    mut evaluate: impl FnMut(DVector<f64>) -> Point,
) -> Option<Point> {
    let (slope, longest) = (here.gradient.dot(direction), LONGEST_STEP / direction.amax());
    let (mut length, mut may_grow) = (longest.min(1.0), true);
    for _ in 0..if slope > 0.0 { 12 } else { 0 } {
        let next = evaluate(
            (&here.free + direction * length)
                .map(|coordinate| coordinate.clamp(-FARTHEST, FARTHEST)),
        );
        if next.height <= here.height + 1e-4 * length * slope {
            (length, may_grow) = (length / 3.0, false);
        } else if may_grow && length < longest && next.gradient.dot(direction) > 0.9 * slope {
            length = longest.min(4.0 * length);
        } else {
            return Some(next);
        }
    }
    None
}
