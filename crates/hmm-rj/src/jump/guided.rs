//! A jump that shifts the old states to make room for the new one.

use hmm_core::{Generator, Model, Parameters};
use hmm_mcmc::Workspace;
use hmm_mcmc::chart::{Chart, Guide};

use super::{Jump, Proposal};

/// A [`Jump`] whose random numbers can be applied to any parameters. After a move down, they are
/// those that would undo it.
pub trait Repeatable: Jump {
    /// Draws the random numbers of a move up from `states` states.
    fn draw(&mut self, model: &Model, states: usize, rng: &mut Generator);

    /// Writes where they lead from `from`, and says whether that is valid.
    fn apply(&self, model: &Model, from: &Parameters, to: &mut Parameters) -> bool;

    /// Like [`Jump::up`], with the present random numbers.
    fn grow(&mut self, model: &Model, from: &Parameters, to: &mut Parameters) -> Option<f64>;
}

/// A jump with the shift that a [`Guide`] finds for it. Between two K of which the smaller has no
/// chart, it is the plain jump.
#[derive(Debug)]
pub struct Guided<'a, J> {
    jump: J,
    guide: Guide<'a>,
    smaller: Option<Parameters>,
}

impl<'a, J> Guided<'a, J> {
    /// `jump`, guided by `charts`.
    pub fn new(jump: J, charts: &'a [Chart]) -> Self {
        Self { jump, guide: Guide::new(charts), smaller: None }
    }
}

impl<J: Repeatable> Proposal for Guided<'_, J> {
    fn propose(
        &mut self,
        upward: bool,
        from: &Parameters,
        rng: &mut Generator,
        workspace: &mut Workspace,
    ) -> Option<f64> {
        let Self { jump, guide, smaller } = self;
        if !guide.covers(from.states() - usize::from(!upward)) {
            return jump.propose(upward, from, rng, workspace);
        }
        let smaller = smaller.get_or_insert_with(|| from.clone());
        let down = if upward {
            smaller.clone_from(from);
            jump.draw(workspace.model(), from.states(), rng);
            0.0
        } else {
            jump.down(workspace.model(), from, smaller, rng)?
        };
        let growth =
            |model: &Model, from: &Parameters, to: &mut Parameters| jump.apply(model, from, to);
        let shift = guide.shift(smaller, if upward { 1.0 } else { -1.0 }, &growth, workspace)?;
        if upward {
            Some(shift + jump.grow(workspace.engine.model(), smaller, &mut workspace.proposal)?)
        } else {
            std::mem::swap(smaller, &mut workspace.proposal);
            Some(down + shift)
        }
    }
}
