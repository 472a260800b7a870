//! The moves that keep K, and how work is shared among them.

use hmm_core::Generator;
use serde::{Deserialize, Serialize};

use crate::chart::{Chart, Hamiltonian, Independence};
use crate::gibbs::Gibbs;
use crate::local::Local;
use crate::{Kernel, State, Workspace};

/// The kernels that keep K.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Move {
    /// See [`Gibbs`].
    Gibbs,
    /// See [`Local`].
    Local,
    /// See [`Independence`].
    Independence,
    /// See [`Hamiltonian`].
    Hamiltonian,
}

impl Move {
    /// All of them, in the order of their shares of the work.
    pub const ALL: [Self; 4] = [Self::Gibbs, Self::Local, Self::Independence, Self::Hamiltonian];

    /// The work in one step.
    pub(crate) fn cost(
        self,
        states: usize,
        chart: Option<&Chart>,
        workspace: &mut Workspace,
    ) -> f64 {
        let (costs, size) = (workspace.costs(states), workspace.model().dimension(states) as f64);
        match self {
            Self::Gibbs => costs.sampling + costs.likelihood,
            Self::Local => costs.likelihood,
            Self::Independence => costs.likelihood + 30.0 * size + 0.2 * size * size,
            Self::Hamiltonian => costs.expectation * (1.0 + chart.map_or(0.0, Chart::leapfrogs)),
        }
    }
}

/// Each [`Move`]'s share of the work at one K.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(crate) struct Mix {
    /// The shares, in the order of [`Move::ALL`].
    pub shares: [f64; 4],
    /// The work that gives about one independent draw, or 0 if that is not known.
    pub draw_work: f64,
}

impl Mix {
    /// For a K with no chart.
    pub const BLIND: Self = Self { shares: [0.25, 0.75, 0.0, 0.0], draw_work: 0.0 };

    /// Shares the work given each move's independent draws for a unit of it. The best gets most, and
    /// those that fail in other ways than it does keep a little.
    pub(crate) fn from_efficiencies(efficiencies: [f64; 4]) -> Self {
        const FLOORS: [f64; 4] = [0.04, 0.0, 0.0, 0.15];
        let best = efficiencies.into_iter().fold(f64::MIN_POSITIVE, f64::max);
        let mut shares: [f64; 4] =
            std::array::from_fn(|index| (efficiencies[index] / best).powi(2).max(FLOORS[index]));
        hmm_core::simplex::normalize(&mut shares);
        let efficiency: f64 =
            shares.iter().zip(efficiencies).map(|(share, efficiency)| share * efficiency).sum();
        Self { shares, draw_work: if efficiency > 0.0 { efficiency.recip() } else { 0.0 } }
    }
}

/// All the kernels that keep K, for one chain.
#[derive(Debug)]
pub struct Within<'a> {
    charts: &'a [Chart],
    gibbs: Gibbs,
    local: Local,
    independence: Independence<'a>,
    pub(crate) hamiltonian: Hamiltonian<'a>,
}

impl<'a> Within<'a> {
    /// The kernels for data with so many observations. Where K has no chart, only blind moves are made.
    pub fn new(charts: &'a [Chart], observations: f64) -> Self {
        Self {
            charts,
            gibbs: Gibbs,
            local: Local::new(observations),
            independence: Independence::new(charts),
            hamiltonian: Hamiltonian::new(charts),
        }
    }

    /// The kernel of one move.
    pub fn kernel(&mut self, which: Move) -> &mut dyn Kernel {
        match which {
            Move::Gibbs => &mut self.gibbs,
            Move::Local => &mut self.local,
            Move::Independence => &mut self.independence,
            Move::Hamiltonian => &mut self.hamiltonian,
        }
    }

    /// Makes moves that take `work` on average. The mix depends on K alone, which none of them changes.
    pub fn spend(
        &mut self,
        work: f64,
        state: &mut State,
        rng: &mut Generator,
        workspace: &mut Workspace,
    ) {
        let states = state.states();
        let chart = self.charts.iter().find(|chart| chart.states() == states);
        let mix = chart.map_or(&Mix::BLIND, Chart::mix);
        for (which, share) in
            Move::ALL.into_iter().zip(mix.shares).filter(|(_, share)| *share > 0.0)
        {
            let rate = work * share / which.cost(states, chart, workspace);
            self.kernel(which).repeat(rate, state, rng, workspace);
        }
    }
}
