//! Makes room for one more state by shifting the others.
//!
//! A spare state changes the data's distribution in ways that the other states can mostly undo. With
//! much data that shift is many standard deviations, and a jump without it is never accepted.

use hmm_core::{Counts, Model, Parameters};

use super::frame::{add_scaled, dot, square};
use super::{Chart, Locator};
use crate::Workspace;

/// The step of the finite differences, in the frame's units.
const PROBE: f64 = 1e-4;
const MAX_STEPS: usize = 12;
/// A climb ends when the next step would gain fewer nats than this.
const ENOUGH: f64 = 3.0;
/// A new state that would cost this many nats even if the shift gained twice what it promises is not worth a likelihood.
const HOPELESS: f64 = 12.0;

/// Both ends of a shift must pass this one test, so that a refusal holds in both directions.
fn is_in_reach(free: &[f64]) -> bool {
    free.iter().all(|coordinate| coordinate.abs() < 25.0)
}

/// Writes parameters with one state added in a fixed way, and says whether they are valid.
pub type Growth<'a> = &'a dyn Fn(&Model, &Parameters, &mut Parameters) -> bool;

/// Finds the shift that a [`Growth`] needs, by quasi-Newton steps from a chart's centre. It depends on
/// the growth alone, so the opposite shift undoes it.
#[derive(Debug)]
pub struct Guide<'a> {
    charts: &'a [Chart],
    locator: Locator,
    climber: Climber,
}

#[derive(Debug, Default)]
struct Climber {
    /// For each state of the chain, the chart's state that matches it.
    numbering: Vec<usize>,
    /// Parameters as the chart numbers them, as the chain does, and grown.
    parameters: Vec<Parameters>,
    straight: Vec<f64>,
    free: Vec<f64>,
    grown: Vec<f64>,
    /// The grown coordinates' derivatives by each white one, at the centre.
    tangents: Vec<f64>,
    no_data: Counts,
    slopes: Vec<f64>,
    prior_slopes: Vec<f64>,
    shift: Vec<f64>,
    gradient: Vec<f64>,
    direction: Vec<f64>,
    /// Each step, followed by the fall in the gradient over it.
    history: Vec<f64>,
}

impl<'a> Guide<'a> {
    /// A guide for parameters that one of `charts` owns.
    pub fn new(charts: &'a [Chart]) -> Self {
        Self { charts, locator: Locator::default(), climber: Climber::default() }
    }

    /// Whether it has a chart with so many states.
    pub fn covers(&self, states: usize) -> bool {
        self.charts.iter().any(|chart| chart.states == states)
    }

    /// Shifts `parameters` to make room for `growth`, or back if `sign` is −1. Returns the log ratio
    /// of the priors with the Jacobian, or `None` to refuse. It overwrites the workspace's proposal.
    pub fn shift(
        &mut self,
        parameters: &mut Parameters,
        sign: f64,
        growth: Growth<'_>,
        workspace: &mut Workspace,
    ) -> Option<f64> {
        let Self { charts, locator, climber } = self;
        let index = locator.nearest(charts, workspace.model(), parameters)?;
        locator.distance(&charts[index], workspace.model(), parameters);
        is_in_reach(&locator.free).then_some(())?;
        let before = workspace.free_density(parameters, 0.0) + locator.log_jacobian;
        climber.parameters.resize_with(3, || parameters.clone());
        climber.numbering.resize(parameters.states(), 0);
        for (place, &state) in locator.assignment.order().iter().enumerate() {
            climber.numbering[state] = place;
        }

        climber.climb(&charts[index], growth, workspace)?;
        climber.shift.iter_mut().zip(&locator.white).for_each(|(to, from)| *to = from + sign * *to);
        let log_jacobian = climber.locate(&charts[index], workspace.model())?;
        workspace.proposal.clone_from(&climber.parameters[0]);
        locator.admits(charts, index, workspace).then_some(())?;
        parameters.clone_from(&climber.parameters[1]);
        Some(workspace.free_density(parameters, 0.0) + log_jacobian - before)
    }
}

impl Climber {
    /// Writes the parameters whose white coordinates are the shift, and returns the warp's log Jacobian.
    fn locate(&mut self, chart: &Chart, model: &Model) -> Option<f64> {
        let log_jacobian = chart.unwhiten(&self.shift, &mut self.straight, &mut self.free);
        is_in_reach(&self.free).then_some(())?;
        let [charted, own, _] = &mut self.parameters[..] else { return None };
        model.from_free(chart.states, &self.free, charted);
        own.permute_from(charted, &self.numbering);
        Some(log_jacobian)
    }

    fn grow(&mut self, chart: &Chart, growth: Growth<'_>, model: &Model) -> Option<f64> {
        let log_jacobian = self.locate(chart, model)?;
        let [_, own, grown] = &mut self.parameters[..] else { return None };
        growth(model, own, grown).then_some(log_jacobian)
    }

    fn find_tangents(&mut self, chart: &Chart, growth: Growth<'_>, model: &Model) -> Option<()> {
        self.grow(chart, growth, model)?;
        model.to_free(&self.parameters[2], &mut self.grown);
        self.tangents.clear();
        for axis in 0..self.shift.len() {
            self.shift[axis] = PROBE;
            self.grow(chart, growth, model)?;
            self.shift[axis] = 0.0;
            model.to_free(&self.parameters[2], &mut self.slopes);
            let slope = |(there, here): (&f64, &f64)| (there - here) / PROBE;
            self.tangents.extend(self.slopes.iter().zip(&self.grown).map(slope));
        }
        Some(())
    }

    /// The log-likelihood of the grown parameters. It leaves in `gradient` that of its sum with the
    /// smaller model's log prior.
    fn evaluate(
        &mut self,
        chart: &Chart,
        growth: Growth<'_>,
        workspace: &mut Workspace,
    ) -> Option<f64> {
        self.grow(chart, growth, workspace.model())?;
        let [charted, _, grown] = &self.parameters[..] else { return None };
        let log_likelihood = workspace.expected_counts(grown);
        log_likelihood.is_finite().then_some(())?;
        let model = workspace.model();
        self.no_data.reset(model, grown.states());
        self.prior_slopes.resize(self.slopes.len(), 0.0);
        model.gradient(grown, &workspace.counts, &mut self.slopes);
        model.gradient(grown, &self.no_data, &mut self.prior_slopes);
        add_scaled(&mut self.slopes, -1.0, &self.prior_slopes);

        self.no_data.reset(model, chart.states);
        self.gradient.resize(self.shift.len(), 0.0);
        model.gradient(charted, &self.no_data, &mut self.gradient);
        chart.whiten_gradient(&self.straight, &mut self.gradient);
        for (slope, tangent) in
            self.gradient.iter_mut().zip(self.tangents.chunks_exact(self.slopes.len()))
        {
            *slope += dot(tangent, &self.slopes);
        }
        Some(log_likelihood)
    }

    /// The two-loop recursion of BFGS, from the frame's own metric.
    fn aim(&mut self) {
        let (size, mut shares) = (self.shift.len(), [0.0; MAX_STEPS]);
        let pairs = self.history.chunks_exact(2 * size).map(|pair| pair.split_at(size));
        self.direction.clone_from(&self.gradient);
        for ((step, fall), share) in pairs.clone().zip(&mut shares).rev() {
            *share = dot(step, &self.direction) / dot(step, fall);
            add_scaled(&mut self.direction, -*share, fall);
        }
        for ((step, fall), share) in pairs.zip(shares) {
            let excess = share - dot(fall, &self.direction) / dot(step, fall);
            add_scaled(&mut self.direction, excess, step);
        }
    }

    /// Finds the shift, unless the growth is hopeless.
    fn climb(
        &mut self,
        chart: &Chart,
        growth: Growth<'_>,
        workspace: &mut Workspace,
    ) -> Option<()> {
        let size = chart.frame.dimension();
        self.shift.clear();
        self.shift.resize(size, 0.0);
        self.history.clear();
        self.history.reserve(2 * size * MAX_STEPS);
        workspace.charge(size as f64 * (200.0 + 30.0 * size as f64));
        self.find_tangents(chart, growth, workspace.model())?;
        let mut least = f64::INFINITY;
        for _ in 0..MAX_STEPS {
            let loss = self.evaluate(chart, growth, workspace).map(|found| chart.summit - found);
            let last = self.history.len().checked_sub(2 * size);
            let Some(loss) = loss.filter(|&loss| loss < least + 1.0) else {
                // The last step went too far.
                let step = &mut self.history[last?..][..size];
                add_scaled(&mut self.shift, -0.7, step);
                step.iter_mut().for_each(|entry| *entry *= 0.3);
                continue;
            };
            least = loss;
            if let Some(start) = last {
                let (step, fall) = self.history[start..].split_at_mut(size);
                add_scaled(fall, -1.0, &self.gradient);
                if dot(step, fall) <= 0.02 * square(step) {
                    self.history.truncate(start);
                }
            }
            self.aim();
            let gain = 0.5 * dot(&self.direction, &self.gradient);
            (loss - 2.0 * gain < HOPELESS).then_some(())?;
            add_scaled(&mut self.shift, 1.0, &self.direction);
            if gain < ENOUGH {
                return Some(());
            }
            self.history.extend(self.direction.iter().chain(&self.gradient));
        }
        None
    }
}
