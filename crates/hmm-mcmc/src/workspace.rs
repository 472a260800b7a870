//! What a kernel works with, and the one place where a proposal is judged.

use hmm_core::{Costs, Counts, Engine, Generator, MAX_STATES, Model, Parameters};

use crate::{Acceptance, Info, State};

/// One chain's engine and working memory. It meters the work done, in the engine's nominal nanoseconds.
#[derive(Clone, Debug)]
pub struct Workspace {
    /// The data and the model.
    pub engine: Engine,
    /// The counts of the last pass that gave any.
    pub counts: Counts,
    /// Where a kernel writes what it proposes.
    pub proposal: Parameters,
    pub(crate) moves: Vec<Acceptance>,
    costs: [Option<Costs>; MAX_STATES],
    work: f64,
}

impl Workspace {
    /// A workspace that shares the engine's data.
    pub fn new(engine: &Engine) -> Self {
        let proposal = Parameters::neutral(engine.model(), 1).expect("one state is always allowed");
        Self {
            engine: engine.clone(),
            counts: Counts::default(),
            proposal,
            moves: Vec::new(),
            costs: [None; MAX_STATES],
            work: 0.0,
        }
    }

    /// The model.
    pub fn model(&self) -> &Model {
        self.engine.model()
    }

    /// The work done so far.
    pub fn work(&self) -> f64 {
        self.work
    }

    /// The work in a move that makes each kind of pass, its own arithmetic included.
    pub fn costs(&mut self, states: usize) -> Costs {
        let engine = &self.engine;
        *self.costs[states - 1].get_or_insert_with(|| {
            let (passes, size) = (engine.costs(states), engine.model().dimension(states) as f64);
            Costs {
                likelihood: passes.likelihood + 300.0 + 10.0 * size,
                expectation: passes.expectation + 200.0 + 25.0 * size + 0.2 * size * size,
                sampling: passes.sampling + 30.0 * size,
            }
        })
    }

    /// The log-likelihood of `parameters`.
    pub fn log_likelihood(&mut self, parameters: &Parameters) -> f64 {
        self.work += self.costs(parameters.states()).likelihood;
        self.engine.log_likelihood(parameters)
    }

    /// The log-likelihood of the proposal.
    pub fn score_proposal(&mut self) -> f64 {
        self.work += self.costs(self.proposal.states()).likelihood;
        self.engine.log_likelihood(&self.proposal)
    }

    /// Adds work that is not a pass over the data.
    pub(crate) fn charge(&mut self, work: f64) {
        self.work += work;
    }

    /// Writes the counts expected under `parameters`, and returns the log-likelihood.
    pub(crate) fn expected_counts(&mut self, parameters: &Parameters) -> f64 {
        self.work += self.costs(parameters.states()).expectation;
        self.engine.expected_counts(parameters, &mut self.counts)
    }

    /// Draws paths under `parameters` into `counts`, and returns the log-likelihood.
    pub(crate) fn sample_counts(&mut self, parameters: &Parameters, rng: &mut Generator) -> f64 {
        self.work += self.costs(parameters.states()).sampling;
        self.engine.sample_counts(parameters, rng, &mut self.counts)
    }

    /// The log posterior density of the unconstrained coordinates, up to the evidence.
    pub(crate) fn free_density(&self, parameters: &Parameters, log_likelihood: f64) -> f64 {
        log_likelihood + self.model().log_prior(parameters) + self.model().log_jacobian(parameters)
    }

    /// Proposes the parameters with the coordinates `free`. Returns their log-likelihood, and writes
    /// the gradient of their [density](Self::free_density) if asked.
    pub(crate) fn propose_free(
        &mut self,
        states: usize,
        free: &[f64],
        gradient: Option<&mut [f64]>,
    ) -> f64 {
        if !is_representable(free) {
            return f64::NEG_INFINITY;
        }
        self.engine.model().from_free(states, free, &mut self.proposal);
        let Some(gradient) = gradient else { return self.score_proposal() };
        self.work += self.costs(states).expectation;
        let log_likelihood = self.engine.expected_counts(&self.proposal, &mut self.counts);
        if log_likelihood.is_finite() {
            self.model().gradient(&self.proposal, &self.counts, gradient);
        }
        log_likelihood
    }

    /// Accepts or rejects the proposal, given the log ratio of everything but the likelihoods.
    pub fn judge(&mut self, log_ratio: f64, state: &mut State, rng: &mut Generator) -> Info {
        if log_ratio.is_nan() || log_ratio == f64::NEG_INFINITY {
            return Info::REFUSED;
        }
        let log_likelihood = self.score_proposal();
        self.decide(log_ratio + log_likelihood - state.log_likelihood, log_likelihood, state, rng)
    }

    /// Accepts or rejects the proposal, given the whole log ratio and the proposal's log-likelihood.
    pub(crate) fn decide(
        &mut self,
        log_ratio: f64,
        log_likelihood: f64,
        state: &mut State,
        rng: &mut Generator,
    ) -> Info {
        let info = Info::decide(log_ratio, rng);
        if info.accepted {
            std::mem::swap(&mut state.parameters, &mut self.proposal);
            state.log_likelihood = log_likelihood;
        }
        info
    }
}

/// Beyond this range probabilities are clamped, and coordinates no longer map back to themselves.
pub(crate) fn is_representable(free: &[f64]) -> bool {
    free.iter().all(|coordinate| coordinate.abs() < 300.0)
}
