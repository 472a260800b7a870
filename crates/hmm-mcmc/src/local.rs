//! Random-walk moves of one row or one emission, with the paths summed out.

use std::ops::Range;

use hmm_core::{Generator, Model, Parameters, random, simplex};
use rand::RngExt;

use crate::workspace::is_representable;
use crate::{Info, Kernel, State, Workspace};

/// The longest step, in unconstrained coordinates.
const LONGEST: f64 = 2.5;

/// Perturbs one transition row, one state's block, the initial distribution, or what is no one state's.
///
/// The step's size is drawn over all scales that the amount of data allows, so nothing is tuned.
#[derive(Clone, Debug)]
pub struct Local {
    log_span: f64,
    free: Vec<f64>,
}

impl Local {
    /// The kernel for data with so many observations.
    pub fn new(observations: f64) -> Self {
        Self { log_span: (observations / 25.0).max(4.0).sqrt().ln(), free: Vec::new() }
    }

    fn size(&self, coordinates: usize, rng: &mut Generator) -> f64 {
        LONGEST * (-self.log_span * rng.random::<f64>()).exp() / (coordinates as f64).sqrt().sqrt()
    }

    fn perturb(&mut self, rng: &mut Generator) -> bool {
        let size = self.size(self.free.len(), rng);
        let was_representable = is_representable(&self.free);
        self.free.iter_mut().for_each(|coordinate| *coordinate += size * random::normal(rng));
        was_representable && is_representable(&self.free)
    }

    /// Moves some of the model's coordinates, and returns the change in the log Jacobian.
    fn perturb_joint(
        &mut self,
        model: &Model,
        place: Range<usize>,
        parameters: &mut Parameters,
        rng: &mut Generator,
    ) -> Option<f64> {
        let (before, mut all) = (model.log_jacobian(parameters), Vec::new());
        model.to_free(parameters, &mut all);
        all[place.clone()].clone_into(&mut self.free);
        (is_representable(&all) && self.perturb(rng)).then_some(())?;
        all[place].copy_from_slice(&self.free);
        model.from_free(parameters.states(), &all, parameters);
        Some(model.log_jacobian(parameters) - before)
    }

    /// The same for a vector of probabilities.
    fn perturb_probabilities(&self, probabilities: &mut [f64], rng: &mut Generator) -> Option<f64> {
        let in_range =
            |probabilities: &[f64]| probabilities.iter().all(|&probability| probability > 1e-120);
        in_range(probabilities).then_some(())?;
        let (before, size) = (
            simplex::sum_of_logs(probabilities.iter().copied()),
            self.size(probabilities.len(), rng),
        );
        probabilities
            .iter_mut()
            .for_each(|probability| *probability *= (size * random::normal(rng)).exp());
        simplex::normalize(probabilities);
        in_range(probabilities)
            .then(|| simplex::sum_of_logs(probabilities.iter().copied()) - before)
    }
}

impl Kernel for Local {
    fn name(&self) -> &'static str {
        "local"
    }

    fn step(&mut self, state: &mut State, rng: &mut Generator, workspace: &mut Workspace) -> Info {
        let (model, states) = (workspace.engine.model(), state.states());
        workspace.proposal.clone_from(&state.parameters);
        let parts = workspace.proposal.parts_mut();
        let rows = if states == 1 { 0 } else { states + usize::from(model.has_free_start()) };
        let choice = rng.random_range(0..rows + states + model.joint_coordinates(states).count());
        let log_jacobian = if let Some(joint) = choice.checked_sub(rows + states) {
            let place = model.joint_coordinates(states).nth(joint).unwrap_or_default();
            self.perturb_joint(model, place, &mut workspace.proposal, rng)
        } else if let Some(hidden) = choice.checked_sub(rows) {
            let block = &model.blocks()[rng.random_range(0..model.blocks().len())];
            let own = &mut parts.emissions[hidden * model.width()..][block.parameters()];
            let before = block.log_jacobian(own);
            self.free.resize(block.coordinates().len(), 0.0);
            block.to_free(own, &mut self.free);
            (!self.free.is_empty() && self.perturb(rng)).then(|| {
                block.from_free(&self.free, own);
                block.log_jacobian(own) - before
            })
        } else if choice == states {
            self.perturb_probabilities(parts.initial, rng)
        } else {
            let change =
                self.perturb_probabilities(&mut parts.transition[choice * states..][..states], rng);
            model.settle_start(&mut workspace.proposal);
            change
        };
        let Some(log_jacobian) = log_jacobian else { return Info::REFUSED };
        let log_ratio = log_jacobian + model.log_prior(&workspace.proposal)
            - model.log_prior(&state.parameters);
        workspace.judge(log_ratio, state, rng)
    }
}
