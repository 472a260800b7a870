//! The warm-up that makes a chart: a few walkers explore one mode, and every tuning is then frozen.

use hmm_core::{Engine, Model, Parameters, random};
use nalgebra::DMatrix;
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::anneal::Ladder;
use super::frame::Frame;
use super::hamiltonian::Particle;
use super::walker::{Travel, Walker};
use super::warp::Warp;
use super::{Annealer, Chart, Locator};
use crate::bridge::Crossings;
use crate::mode::Mode;
use crate::relabel::Pivot;
use crate::within::{Mix, Move, Within};
use crate::{Kernel, State, Stop, Stopped, Workspace};

/// How many walkers explore a mode.
pub const WALKERS: usize = 4;
/// Windows stop growing once one would take more work than this.
const WINDOW_WORK: f64 = 1e9;
/// A frame with more coordinates than this gets more in proportion, since its errors add up over them.
const SMALL_FRAME: f64 = 32.0;
const MAX_RUNGS: usize = 1 << 13;

/// Makes, for each walker, a kernel that keeps K but can leave a mode that the others cannot.
pub type Companion<'a> = &'a (dyn Fn() -> Box<dyn Kernel> + Sync);

/// A chart in the making, with walkers that are draws from its mode.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Pilot {
    /// The chart so far.
    pub chart: Chart,
    walkers: Vec<Parameters>,
    observations: f64,
    /// The draws that each walker makes in the next window.
    window: usize,
    windows: usize,
    settled: bool,
    /// The mean and the standard deviation of the log-likelihood in the last window.
    pub level: (f64, f64),
    /// All work done so far.
    pub work: f64,
}

impl Pilot {
    /// Starts from the curvature at a mode of [`Objective::Mass`](crate::mode::Objective::Mass).
    /// `None` if no Gaussian fits there.
    pub fn new(mode: &Mode, engine: &Engine, stop: Stop<'_>) -> Result<Option<Self>, Stopped> {
        let (mut workspace, mut centre) = (Workspace::new(engine), Vec::new());
        engine.model().to_free(&mode.parameters, &mut centre);
        let size = centre.len();
        if !(1..=super::MAX_DIMENSION).contains(&size) {
            return Ok(None);
        }
        let root = mode
            .curvature(&mut workspace, stop)?
            .tr_solve_lower_triangular(&DMatrix::identity(size, size));
        let warp = Warp::at(engine.model(), mode.states(), &centre);
        warp.rebase(&mut centre);
        let frame = root.and_then(|root| Frame::new(centre, &rebased(&warp, root)));
        Ok(frame.map(|frame| Self {
            chart: Chart {
                states: mode.states(),
                pivot: Pivot::new(
                    engine.model(),
                    &mode.parameters,
                    &nearby(mode, &warp, &frame, engine.model()),
                ),
                warp,
                frame,
                summit: mode.log_likelihood,
                step: 0.7 / (size as f64).powf(0.25),
                duration: 1.5,
                freedom: 4.0,
                ladder: Ladder::DIRECT,
                mix: Mix::BLIND,
            },
            walkers: vec![mode.parameters.clone(); WALKERS],
            observations: engine.panel().observations(),
            window: if engine.costs(mode.states()).expectation > 2e6 { 4 } else { 10 },
            windows: 0,
            settled: false,
            level: (mode.log_likelihood, 0.0),
            work: workspace.work(),
        }))
    }

    /// Whether the chart is ready for use.
    pub fn is_settled(&self) -> bool {
        self.settled
    }

    /// A draw from the mode; different `walker`s give nearly independent ones.
    pub fn draw(&self, walker: usize) -> &Parameters {
        &self.walkers[walker % WALKERS]
    }

    /// Runs a job on every walker, and keeps where they end only if all finish.
    fn run<T: Send>(
        &mut self,
        charts: &[Chart],
        engine: &Engine,
        companion: Companion<'_>,
        seed: u64,
        job: impl Fn(&mut Walker<'_>) -> Result<T, Stopped> + Sync,
    ) -> Result<Vec<T>, Stopped> {
        let walk = |(index, start): (usize, &Parameters)| {
            let mut workspace = Workspace::new(engine);
            let (state, rng) =
                (State::new(start.clone(), &mut workspace), random::stream(seed, &[index as u64]));
            let mut walker = Walker {
                index,
                state,
                rng,
                workspace,
                within: Within::new(charts, self.observations),
                companion: companion(),
            };
            Ok((job(&mut walker)?, (walker.state.parameters, walker.workspace.work())))
        };
        let ends: Vec<_> =
            self.walkers.par_iter().enumerate().map(walk).collect::<Result<_, _>>()?;
        let (results, (walkers, work)): (Vec<T>, (_, Vec<f64>)) = ends.into_iter().unzip();
        self.walkers = walkers;
        self.work += work.iter().sum::<f64>();
        Ok(results)
    }

    /// Runs one window and refits the chart to it. Call it until the chart [is settled](Self::is_settled).
    pub fn adapt(
        &self,
        engine: &Engine,
        companion: Companion<'_>,
        seed: u64,
        stop: Stop<'_>,
    ) -> Result<Self, Stopped> {
        let mut next = self.clone();
        let charts = std::slice::from_ref(&self.chart);
        let runs = next.run(charts, engine, companion, seed, |walker| {
            walker.tune_step(&self.chart, self.window, stop)
        })?;
        let window_work = next.work - self.work;
        next.chart.step *= (runs.iter().map(|run| run.1.ln()).sum::<f64>() / WALKERS as f64).exp();
        let draws: Vec<State> = runs.into_iter().flat_map(|run| run.0).collect();
        let log_likelihoods: Vec<f64> = draws.iter().map(|draw| draw.log_likelihood).collect();
        let level = crate::diagnostics::Estimate::of(&[&log_likelihoods]);
        next.level = (level.mean, level.sd);
        let draws: Vec<Parameters> = draws.into_iter().map(|draw| draw.parameters).collect();
        next.refit(&draws, engine, stop)?;

        // A frame needs draws in proportion to its size, and more where the shape is far from Gaussian.
        let wanted =
            (2.0 * self.chart.frame.dimension() as f64 + 60.0) * next.chart.duration.min(4.0);
        let affordable = if window_work < 2e6 { 1000.0 } else { 0.0 };
        (next.window, next.windows) = (2 * self.window, self.windows + 1);
        let next_work = 2.0 * window_work * next.chart.leapfrogs() / self.chart.leapfrogs();
        let most_work = WINDOW_WORK * (self.chart.frame.dimension() as f64 / SMALL_FRAME).max(1.0);
        if self.windows > 0
            && (draws.len() as f64 >= wanted.max(affordable) || next_work > most_work)
        {
            next.measure(engine, companion, seed ^ 1, stop)?;
            next.settled = true;
        }
        Ok(next)
    }

    fn refit(
        &mut self,
        draws: &[Parameters],
        engine: &Engine,
        stop: Stop<'_>,
    ) -> Result<(), Stopped> {
        self.chart.pivot.refine(draws);
        let coordinates = |draw: &Parameters| {
            let mut free = Vec::new();
            engine.model().to_free(&self.chart.pivot.relabel(draw), &mut free);
            free
        };
        let coordinates = draws.iter().map(coordinates).collect();
        self.chart.warp.fit(coordinates);
        let chart = &self.chart;
        let whiten = |draws: &[Parameters]| {
            let (mut workspace, mut locator, mut particle) =
                (Workspace::new(engine), Locator::default(), Particle::default());
            let (mut positions, mut gradients) = (Vec::new(), Vec::new());
            for draw in draws {
                Stopped::check(stop)?;
                locator.distance(chart, engine.model(), draw);
                particle.position.clone_from(&locator.white);
                particle.evaluate(chart, true, &mut workspace);
                if particle.density.is_finite() {
                    positions.extend_from_slice(&particle.position);
                    gradients.extend_from_slice(particle.gradient());
                }
            }
            Ok((positions, gradients))
        };
        let parts: Vec<_> = draws
            .par_chunks(draws.len().div_ceil(WALKERS))
            .map(whiten)
            .collect::<Result<_, _>>()?;
        let (positions, gradients): (Vec<_>, Vec<_>) = parts.into_iter().unzip();
        let size = chart.frame.dimension();
        let [positions, gradients] = [positions.concat(), gradients.concat()]
            .map(|values| DMatrix::from_vec(size, values.len() / size, values));
        if let Some((frame, width)) = chart.frame.refit(positions, gradients) {
            (self.chart.frame, self.chart.duration) = (frame, 1.5 * width);
        }
        Ok(())
    }

    /// Tunes the last steps, and shares the work among the moves by how far each goes for its cost.
    fn measure(
        &mut self,
        engine: &Engine,
        companion: Companion<'_>,
        seed: u64,
        stop: Stop<'_>,
    ) -> Result<(), Stopped> {
        let factor = rebased(&self.chart.warp, self.chart.frame.factor());
        let covariance = &factor * factor.transpose();
        // The less the data pin a coordinate down, the heavier the posterior's tails. With many
        // coordinates, heavy tails waste most proposals.
        let size = covariance.nrows() as f64;
        self.chart.freedom = (2.0 + 0.07 * size * size / covariance.diagonal().max().sqrt())
            .min((2.5 * size).clamp(20.0, 200.0));
        let (charts, rounds) =
            ([self.chart.clone()], (self.window / 8).clamp(self.window.min(32) / 4, 40));
        let trials = self.run(&charts, engine, companion, seed, |walker| {
            let stretch = walker.tune_step(&charts[0], rounds, stop)?.1;
            let travels = walker.try_moves(&charts, rounds, stop)?;
            Ok((stretch, travels))
        })?;
        self.chart.step *=
            (trials.iter().map(|trial| trial.0.ln()).sum::<f64>() / WALKERS as f64).exp();
        let efficiencies = std::array::from_fn(|index| {
            Travel::efficiency(
                trials.iter().map(|trial| &trial.1[index]),
                Move::ALL[index],
                &covariance,
            )
        });
        self.chart.mix = Mix::from_efficiencies(efficiencies);
        Ok(())
    }

    /// Makes `passes` annealing passes each way on each walker. `charts[index]` is this pilot's chart.
    pub fn cross(
        &mut self,
        (charts, index): (&[Chart], usize),
        passes: usize,
        engine: &Engine,
        companion: Companion<'_>,
        seed: u64,
        stop: Stop<'_>,
    ) -> Result<Vec<Crossings>, Stopped> {
        let starts = self.walkers.clone();
        self.run(charts, engine, companion, seed, |walker| {
            let (mut annealer, mut crossings) = (Annealer::new(charts), Crossings::default());
            let pass = charts[index].ladder.steps as f64
                * walker.workspace.costs(charts[index].states).expectation;
            let rest = charts[index].mix.draw_work.clamp(pass, 10.0 * pass);
            for _ in 0..passes {
                Stopped::check(stop)?;
                walker.wander(rest);
                let Walker { state, rng, workspace, .. } = walker;
                crossings.forward.push(annealer.ascend(index, rng, workspace));
                // A draw beyond the coordinates' reach still has its share of the mass.
                let (owner, log_weight) =
                    annealer.descend(state, rng, workspace).unwrap_or((index, f64::INFINITY));
                crossings.reverse.extend((owner == index).then_some(log_weight));
            }
            if super::owner(charts, engine.model(), &walker.state.parameters) != Some(index) {
                walker.state.parameters.clone_from(&starts[walker.index]);
            }
            Ok(crossings)
        })
    }

    /// Makes the ladder longer if these passes, made with the present one, leave a gap of more than
    /// `gap` nats between the two directions. Returns whether it did, which outdates them.
    pub fn lengthen(&mut self, crossings: &[Crossings], gap: f64) -> bool {
        let quantiles = |side: fn(&Crossings) -> &Vec<f64>| {
            let finite: Vec<f64> = crossings
                .iter()
                .flat_map(side)
                .copied()
                .filter(|weight| weight.is_finite())
                .collect();
            let estimate = crate::diagnostics::Estimate::of(&[&finite]);
            (estimate.q50, (estimate.q95 - estimate.q5) / 3.3)
        };
        let (forward, reverse) =
            (quantiles(|chain| &chain.forward), quantiles(|chain| &chain.reverse));
        let (ladder, excess) = (&mut self.chart.ladder, (reverse.0 - forward.0) / gap);
        if excess <= 1.0 || excess.is_nan() || ladder.steps >= MAX_RUNGS {
            return false;
        }
        if ladder.steps == 1 {
            ladder.logits = [-forward.1.max(1.0).ln_1p(), reverse.1.max(1.0).ln_1p()];
        }
        // Fewer rungs than make half a trajectory would move nothing.
        let least = (0.7 * self.chart.duration / self.chart.step)
            .min(super::hamiltonian::MAX_LEAPFROGS)
            .ceil() as usize
            + 1;
        ladder.steps =
            ((ladder.steps as f64 * excess.clamp(2.0, 4.0)) as usize).max(least).min(MAX_RUNGS);
        true
    }
}

/// Parameters that vary about a mode as its frame says. The same every time, since they only set scales.
fn nearby(mode: &Mode, warp: &Warp, frame: &Frame, model: &Model) -> Vec<Parameters> {
    let (rng, mut straight, mut free) = (&mut random::stream(0, &[]), Vec::new(), Vec::new());
    let draw = |_| {
        let white: Vec<f64> = (0..frame.dimension()).map(|_| random::normal(rng)).collect();
        frame.unwhiten(&white, &mut straight);
        warp.restore(&straight, &mut free);
        let mut parameters = mode.parameters.clone();
        model.from_free(mode.states(), &free, &mut parameters);
        parameters
    };
    (0..32).map(draw).collect()
}

/// Takes a covariance's root between unconstrained and straightened coordinates, near their centre.
fn rebased(warp: &Warp, mut root: DMatrix<f64>) -> DMatrix<f64> {
    root.column_iter_mut().for_each(|mut column| warp.rebase(column.as_mut_slice()));
    root
}
