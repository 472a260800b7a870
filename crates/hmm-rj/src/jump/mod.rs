//! Moves between K and K + 1 states, with the paths summed out.

mod birth;
mod blind;
mod split;

use std::ops::RangeInclusive;

use hmm_core::{Generator, Model, Parameters};
use hmm_mcmc::{Info, Kernel, State, Workspace};
use rand::RngExt;

pub use birth::BirthDeath;
pub use blind::{SplitMerge, Terms};
pub use split::{Jacobian, Split};

/// A pair of proposals that undo each other.
///
/// Each writes `to` and returns the log acceptance ratio but for the likelihoods, under a uniform
/// prior on K, or `None` to refuse.
pub trait Jump {
    /// Proposes one state more.
    fn up(
        &mut self,
        model: &Model,
        from: &Parameters,
        to: &mut Parameters,
        rng: &mut Generator,
    ) -> Option<f64>;

    /// Proposes one state fewer.
    fn down(
        &mut self,
        model: &Model,
        from: &Parameters,
        to: &mut Parameters,
        rng: &mut Generator,
    ) -> Option<f64>;
}

/// The kernel that tosses a fair coin for a [`Jump`]'s direction, and refuses to leave a range of K.
#[derive(Clone, Debug)]
pub struct Reversible<J> {
    jump: J,
    states: RangeInclusive<usize>,
}

impl<J> Reversible<J> {
    /// The kernel for a uniform prior on `states`.
    pub fn new(jump: J, states: RangeInclusive<usize>) -> Self {
        Self { jump, states: *states.start().max(&1)..=*states.end().min(&hmm_core::MAX_STATES) }
    }
}

impl<J: Jump> Kernel for Reversible<J> {
    fn step(&mut self, state: &mut State, rng: &mut Generator, workspace: &mut Workspace) -> Info {
        let (model, from, to) =
            (workspace.engine.model(), &state.parameters, &mut workspace.proposal);
        let log_ratio = if rng.random() {
            (from.states() < *self.states.end()).then(|| self.jump.up(model, from, to, rng))
        } else {
            (from.states() > *self.states.start()).then(|| self.jump.down(model, from, to, rng))
        };
        log_ratio
            .flatten()
            .map_or(Info::REFUSED, |log_ratio| workspace.judge(log_ratio, state, rng))
    }
}

/// The kernel that goes down and up again in one proposal. K stays, but a spare state can move from
/// beside one real state to beside another.
#[derive(Clone, Debug)]
pub struct Shuffle<J> {
    jump: J,
    between: Option<Parameters>,
}

impl<J> Shuffle<J> {
    /// The kernel made of `jump`.
    pub fn new(jump: J) -> Self {
        Self { jump, between: None }
    }
}

impl<J: Jump> Kernel for Shuffle<J> {
    fn step(&mut self, state: &mut State, rng: &mut Generator, workspace: &mut Workspace) -> Info {
        let (model, between) = (
            workspace.engine.model(),
            self.between.get_or_insert_with(|| state.parameters.clone()),
        );
        let down = if state.states() > 1 {
            self.jump.down(model, &state.parameters, between, rng)
        } else {
            None
        };
        let log_ratio = down.and_then(|down| {
            Some(down + self.jump.up(model, between, &mut workspace.proposal, rng)?)
        });
        log_ratio.map_or(Info::REFUSED, |log_ratio| workspace.judge(log_ratio, state, rng))
    }
}

/// The indices below `states` other than `skipped`.
pub(crate) fn others(states: usize, skipped: usize) -> impl Iterator<Item = usize> + Clone {
    (0..states).filter(move |&state| state != skipped)
}
