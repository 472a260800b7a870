//! Moves between K and K + 1 states, with the paths summed out.

mod birth;
mod blind;
mod detour;
mod general;
mod guided;
mod mixture;
mod split;

use std::ops::RangeInclusive;

use hmm_core::{Generator, MAX_STATES, Model, Parameters};
use hmm_mcmc::{Info, Kernel, State, Workspace};
use rand::RngExt;

pub use birth::BirthDeath;
pub use blind::{SplitMerge, Terms};
pub use detour::Detour;
pub use split::{Jacobian, Split};
pub use {guided::Guided, guided::Repeatable, mixture::Mixture};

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

/// A [`Jump`], or one that also looks at the data.
pub trait Proposal {
    /// Like [`Jump::up`] or [`Jump::down`], into the workspace's proposal.
    fn propose(
        &mut self,
        upward: bool,
        from: &Parameters,
        rng: &mut Generator,
        workspace: &mut Workspace,
    ) -> Option<f64>;

    /// What kind of jump the last proposal was.
    fn name(&self) -> &'static str {
        "jump"
    }
}

impl<J: Jump> Proposal for J {
    fn propose(
        &mut self,
        upward: bool,
        from: &Parameters,
        rng: &mut Generator,
        workspace: &mut Workspace,
    ) -> Option<f64> {
        let (model, to) = (workspace.engine.model(), &mut workspace.proposal);
        if upward { self.up(model, from, to, rng) } else { self.down(model, from, to, rng) }
    }
}

/// The kernel that tosses a coin for a jump's direction, and refuses to leave a range of K.
#[derive(Clone, Debug)]
pub struct Reversible<J> {
    jump: J,
    states: RangeInclusive<usize>,
    upward: [f64; MAX_STATES + 1],
}

impl<J> Reversible<J> {
    /// The kernel for a uniform prior on `states`, with a fair coin.
    pub fn new(jump: J, states: RangeInclusive<usize>) -> Self {
        let states = *states.start().max(&1)..=*states.end().min(&MAX_STATES);
        Self { jump, states, upward: [0.5; MAX_STATES + 1] }
    }

    /// Gives each K its own chance of proposing a state more. The acceptance ratio allows for it.
    pub fn leaning(self, upward: impl Fn(usize) -> f64) -> Self {
        Self { upward: std::array::from_fn(upward), ..self }
    }
}

impl<J: Proposal> Kernel for Reversible<J> {
    fn name(&self) -> &'static str {
        self.jump.name()
    }

    fn step(&mut self, state: &mut State, rng: &mut Generator, workspace: &mut Workspace) -> Info {
        let here = state.states();
        let upward = rng.random::<f64>() < self.upward[here];
        let (there, lower, sign) =
            if upward { (here + 1, here, 1.0) } else { (here - 1, here - 1, -1.0) };
        if !self.states.contains(&there) {
            return Info::REFUSED;
        }
        let choice = sign * ((1.0 - self.upward[lower + 1]) / self.upward[lower]).ln();
        let log_ratio = self.jump.propose(upward, &state.parameters, rng, workspace);
        log_ratio.map_or(Info::REFUSED, |log_ratio| workspace.judge(log_ratio + choice, state, rng))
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

impl<J: Proposal> Kernel for Shuffle<J> {
    fn name(&self) -> &'static str {
        "shuffle"
    }

    fn step(&mut self, state: &mut State, rng: &mut Generator, workspace: &mut Workspace) -> Info {
        let mut propose = || {
            (state.states() > 1).then_some(())?;
            let down = self.jump.propose(false, &state.parameters, rng, workspace)?;
            let between = self.between.get_or_insert_with(|| state.parameters.clone());
            std::mem::swap(between, &mut workspace.proposal);
            Some(down + self.jump.propose(true, between, rng, workspace)?)
        };
        propose().map_or(Info::REFUSED, |log_ratio| workspace.judge(log_ratio, state, rng))
    }
}

/// Writes the slopes of the moves of `to`, which is `from` with one more state. `fresh` has those of the
/// moves into the new state and out of it, in turn for each old one.
fn add_pairs(model: &Model, from: &Parameters, fresh: &[f64], to: &mut Parameters) {
    let (new, width) = (from.states(), model.pair_width());
    for old in (0..new).filter(|_| width > 0) {
        (0..new).for_each(|next| to.pair_mut(old, next).copy_from_slice(from.pair(old, next)));
        to.pair_mut(old, new).copy_from_slice(&fresh[2 * old * width..][..width]);
        to.pair_mut(new, old).copy_from_slice(&fresh[(2 * old + 1) * width..][..width]);
    }
}

/// Draws from the prior the `fresh` slopes of a state that joins `states` others.
fn draw_pairs(model: &Model, states: usize, rng: &mut Generator, fresh: &mut Vec<f64>) {
    fresh.resize(2 * states * model.pair_width(), 0.0);
    fresh.chunks_mut(model.pair_width().max(1)).for_each(|slopes| model.draw_pair(rng, slopes));
}

/// Writes `from` without the state `skipped`. What led there is lost, so the rows no longer sum to 1.
fn leave_out(from: &Parameters, skipped: usize, to: &mut Parameters) {
    let order: [usize; MAX_STATES] =
        std::array::from_fn(|state| state + usize::from(state >= skipped));
    to.permute_from(from, &order[..from.states() - 1]);
}

/// The indices below `states` other than `skipped`.
pub(crate) fn others(states: usize, skipped: usize) -> impl Iterator<Item = usize> + Clone {
    (0..states).filter(move |&state| state != skipped)
}
