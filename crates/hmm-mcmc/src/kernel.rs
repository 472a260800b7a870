//! What every kernel is made of: a state and one `step`.

use hmm_core::{Generator, Parameters};
use rand::RngExt;

use crate::{Acceptance, Info, Workspace};

/// Says when to give up a job. It is asked often, from several threads.
pub type Stop<'a> = &'a (dyn Fn() -> bool + Sync);

/// A job was given up because its [`Stop`] said so, and changed nothing.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("stopped before the end")]
pub struct Stopped;

impl Stopped {
    /// Fails if it is time to stop.
    pub fn check(stop: Stop<'_>) -> Result<(), Self> {
        if stop() { Err(Self) } else { Ok(()) }
    }
}

/// Where a chain is. Hidden paths are no part of it: they are summed out or drawn afresh.
#[derive(Clone, Debug)]
pub struct State {
    /// The current parameters.
    pub parameters: Parameters,
    /// Their log-likelihood.
    pub log_likelihood: f64,
}

impl State {
    /// A chain at `parameters`.
    pub fn new(parameters: Parameters, workspace: &mut Workspace) -> Self {
        Self { log_likelihood: workspace.log_likelihood(&parameters), parameters }
    }

    /// The number of hidden states.
    pub fn states(&self) -> usize {
        self.parameters.states()
    }
}

/// A move that leaves the posterior unchanged, taking no notice of how states are numbered.
pub trait Kernel {
    /// Makes the move once.
    fn step(&mut self, state: &mut State, rng: &mut Generator, workspace: &mut Workspace) -> Info;

    /// What kind of move the last step was.
    fn name(&self) -> &'static str {
        "other"
    }

    /// Makes the move `rate` times on average, and counts it in [`Chains::moves`](crate::Chains::moves).
    fn repeat(
        &mut self,
        rate: f64,
        state: &mut State,
        rng: &mut Generator,
        workspace: &mut Workspace,
    ) {
        let extra = rate.fract() > 0.0 && rng.random::<f64>() < rate.fract();
        for _ in 0..rate as usize + usize::from(extra) {
            let accepted = self.step(state, rng, workspace).accepted.into();
            Acceptance { name: self.name().into(), proposed: 1, accepted }
                .add_to(&mut workspace.moves);
        }
    }
}

impl Info {
    /// A move that was refused outright.
    pub const REFUSED: Self = Self { accepted: false, probability: 0.0 };
}
