//! What one of a pilot's walkers does: wander, tune the leapfrog step, and try each move.

use hmm_core::Generator;
use nalgebra::DMatrix;
use rand::RngExt;

use super::{Chart, Locator};
use crate::within::{Move, Within};
use crate::{Kernel, State, Stop, Stopped, Workspace};

/// The acceptance rate that leapfrog steps are tuned to.
const ACCURACY: f64 = 0.8;

/// One walker's part in a job.
pub(super) struct Walker<'a> {
    pub index: usize,
    pub state: State,
    pub rng: Generator,
    pub workspace: Workspace,
    pub within: Within<'a>,
    pub companion: Box<dyn Kernel>,
}

/// How far one move went in its trial.
#[derive(Clone, Default)]
pub(super) struct Travel {
    squares: Vec<f64>,
    steps: f64,
    accepted: f64,
    work: f64,
}

impl Travel {
    /// The independent draws for a unit of work that several walkers' trials of one move suggest.
    pub fn efficiency<'a>(
        trials: impl Iterator<Item = &'a Self> + Clone,
        which: Move,
        covariance: &DMatrix<f64>,
    ) -> f64 {
        let total = |part: &dyn Fn(&Self) -> f64| trials.clone().map(part).sum::<f64>();
        let (size, steps) = (covariance.nrows(), total(&|travel| travel.steps));
        // The slowest coordinates set the pace, and a mean of squares finds them with less noise than a maximum.
        let slowness = |index: usize| {
            2.0 * covariance[(index, index)] / total(&|travel| travel.squares[index])
        };
        let draws = (size as f64 / (0..size).map(|index| slowness(index).powi(2)).sum::<f64>())
            .sqrt()
            .min(steps);
        // A proposal that ignores the state sticks for long wherever it fits worst.
        let trust = if which == Move::Independence {
            total(&|travel| travel.accepted) / steps.max(1.0)
        } else {
            1.0
        };
        trust * draws / total(&|travel| travel.work).max(1.0)
    }
}

impl Walker<'_> {
    /// Spends `work` on the tuned moves and a little on the companion.
    pub fn wander(&mut self, work: f64) {
        let Self { state, rng, workspace, .. } = self;
        self.within.spend(work, state, rng, workspace);
        self.companion.repeat(
            0.2 * work / workspace.costs(state.states()).likelihood,
            state,
            rng,
            workspace,
        );
    }

    /// Makes draws while steering the leapfrog step. Returns them, and the factor that the step needs.
    pub fn tune_step(
        &mut self,
        chart: &Chart,
        draws: usize,
        stop: Stop<'_>,
    ) -> Result<(Vec<State>, f64), Stopped> {
        let (mut kept, mut log_stretch, mut settled) = (Vec::new(), 0.0_f64, 0.0);
        for draw in 0..draws {
            Stopped::check(stop)?;
            let Self { state, rng, workspace, within, .. } = self;
            let before = workspace.work();
            within.hamiltonian.step(state, rng, workspace);
            log_stretch +=
                1.5 * (within.hamiltonian.accuracy - ACCURACY) / (draw as f64 + 2.0).sqrt();
            log_stretch =
                log_stretch.clamp((1e-3 / chart.step).max(0.2).ln(), (1.5 / chart.step).ln());
            within.hamiltonian.stretch = log_stretch.exp();
            settled += if 2 * draw >= draws { log_stretch / (draws / 2) as f64 } else { 0.0 };
            let spent = workspace.work() - before;
            self.wander(0.4 * spent);
            kept.push(self.state.clone());
        }
        self.within.hamiltonian.stretch = settled.exp();
        Ok((kept, settled.exp()))
    }

    pub fn try_moves(
        &mut self,
        charts: &[Chart],
        rounds: usize,
        stop: Stop<'_>,
    ) -> Result<[Travel; Move::ALL.len()], Stopped> {
        let Self { state, rng, workspace, within, .. } = self;
        let squares = vec![0.0; charts[0].frame.dimension()];
        let mut travels =
            Move::ALL.map(|_| Travel { squares: squares.clone(), ..Travel::default() });
        let (mut locator, mut before) = (Locator::default(), Vec::new());
        let trajectory = Move::Hamiltonian.cost(state.states(), charts.first(), workspace);
        locator.place(charts, state, workspace);
        for (index, which) in (0..rounds).flat_map(|_| Move::ALL.into_iter().enumerate()) {
            Stopped::check(stop)?;
            let (travel, cost) =
                (&mut travels[index], which.cost(state.states(), charts.first(), workspace));
            let steps = if which == Move::Hamiltonian {
                1.0
            } else {
                (0.3 * trajectory / cost).min(8.0) + rng.random::<f64>()
            };
            for _ in 0..if which == Move::Local { 0 } else { steps as usize } {
                before.clone_from(&locator.free);
                travel.accepted += within.kernel(which).step(state, rng, workspace).probability;
                locator.place(charts, state, workspace);
                travel
                    .squares
                    .iter_mut()
                    .zip(before.iter().zip(&locator.free))
                    .for_each(|(total, (from, to))| *total += (to - from).powi(2));
                (travel.steps, travel.work) = (travel.steps + 1.0, travel.work + cost);
            }
        }
        Ok(travels)
    }
}
