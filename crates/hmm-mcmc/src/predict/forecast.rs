//! The predictive distribution of each sequence's next observations.

use std::ops::Range;
use std::sync::{Mutex, PoisonError};

use hmm_core::family::Support;
use hmm_core::{Error, Model, Panel, Parameters};
use rayon::prelude::*;
use rustc_hash::FxHashMap;

use super::draws::{advance, mean_states, step_cost, thin};
use super::mixture::{self, Mixture};
use super::sequences::{Group, engine_for, renumber};
use super::simulated::{Future, Simulation};

/// The most steps that a forecast looks ahead.
pub const MAX_STEPS: usize = 100_000;

/// Nanoseconds of work that the draws are thinned to.
const BUDGET: f64 = 3e9;
/// The most predicted numbers held at once, and the most that a thread's mixtures may hold.
const HELD: usize = 1 << 22;
/// The distinct sequences in one thread's job.
const JOB: usize = 64;
/// Weights that change by less than this share in a step have reached their limit.
const SETTLED: f64 = 1e-15;

/// The predictive distribution of one cell.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Prediction<'a> {
    /// The values at the levels in [`QUANTILES`](super::QUANTILES).
    Quantiles(&'a [f64]),
    /// The probability of each label.
    Labels(&'a [f64]),
}

/// The forecast of one channel at one step.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Forecast<'a> {
    /// The sequence, from 0.
    pub sequence: usize,
    /// How many steps past the sequence's end, from 1.
    pub step: usize,
    /// The channel, from 0.
    pub channel: usize,
    /// The predictive mean. Labels count as their codes.
    pub mean: f64,
    /// The rest of the distribution.
    pub prediction: Prediction<'a>,
}

/// Forecasts `steps` steps ahead, and hands `visit` each result by sequence, step and channel.
///
/// The distribution is the mixture over states and over 32 to 1,000 of `draws`, which may differ in
/// their number of states. Quantiles of counts are exact, and those of real values are within
/// 0.0005 in probability. A channel with trials keeps those of the sequence's last observed value;
/// if it has none, its forecast is NaN.
pub fn forecast<E: From<Error>>(
    panel: &Panel,
    model: &Model,
    draws: &[Parameters],
    steps: usize,
    visit: impl FnMut(Forecast<'_>) -> Result<(), E>,
) -> Result<(), E> {
    forecast_under(panel, model, draws, &[], steps, visit)
}

/// [`forecast`] under the `future` values of a model's covariates.
///
/// If the model's states [vary](hmm_core::Terms::vary), the distribution is that of 1,000 to 20,000
/// simulated paths, so its quantiles are good to about 0.02 to 0.004 in probability.
pub fn forecast_under<E: From<Error>>(
    panel: &Panel,
    model: &Model,
    draws: &[Parameters],
    future: Future<'_>,
    steps: usize,
    mut visit: impl FnMut(Forecast<'_>) -> Result<(), E>,
) -> Result<(), E> {
    model.check(panel)?;
    if !(1..=MAX_STEPS).contains(&steps) {
        let (what, allowed) = ("the number of steps ahead", "from 1 to 100000");
        return Err(Error::Range { what, allowed, value: steps as f64 }.into());
    }
    let width: usize = model.slots().iter().map(mixture::width).sum();
    if model.terms().vary() {
        let simulation = Simulation::new(panel, model, draws, future, steps)?;
        let stride = (HELD / (steps * width)).clamp(1, JOB);
        for first in (0..panel.sequences()).step_by(stride) {
            let tables = simulation.tables(first..panel.sequences().min(first + stride))?;
            for (sequence, table) in (first..).zip(tables) {
                for (step, row) in (1..).zip(table.chunks_exact(width)) {
                    cells(model, sequence, step, row).try_for_each(&mut visit)?;
                }
            }
        }
        return Ok(());
    }
    let (mut groups, mut start) = (Vec::new(), 0);
    while start < panel.sequences() {
        let group = Group::gather(panel, start, (HELD / (steps * width)).max(1));
        start = group.sequences.end;
        groups.push(group);
    }
    let states = mean_states(draws)?;
    let row_cost = states * (states + 4.0 * width as f64);
    let cost = |group: &Group| {
        // Filtering alone is a fraction of the work for all state probabilities.
        0.25 * group.distinct_steps(panel) * step_cost(model, states)
            + (group.distinct.len() * steps) as f64 * row_cost
    };
    let draws = thin(draws, BUDGET / groups.iter().map(cost).sum::<f64>(), 32, 1000);
    let forecaster = Forecaster { panel, model, draws, width, idle: Mutex::default() };

    // A group has one kind of sequence if its steps need more than one stretch.
    let stretch = (HELD / width).clamp(1, steps);
    for group in &groups {
        let mut held = (0..0, Vec::new());
        for (sequence, &kind) in group.sequences.clone().zip(&group.kinds) {
            for first in (0..steps).step_by(stretch) {
                let ahead = first..steps.min(first + stretch);
                if held.0 != ahead {
                    held = (ahead.clone(), forecaster.tables(&group.distinct, &ahead)?);
                }
                let rows = held.1[kind / JOB].chunks_exact(width).skip(kind % JOB * ahead.len());
                for (step, row) in ahead.zip(rows) {
                    cells(model, sequence, step + 1, row).try_for_each(&mut visit)?;
                }
            }
        }
    }
    Ok(())
}

fn cells<'a>(
    model: &'a Model,
    sequence: usize,
    step: usize,
    mut row: &'a [f64],
) -> impl Iterator<Item = Forecast<'a>> {
    model.slots().iter().enumerate().map(move |(channel, slot)| {
        let own;
        (own, row) = row.split_at(mixture::width(slot));
        let prediction = match slot.family().support() {
            Support::Labels(_) => Prediction::Labels(&own[1..]),
            _ => Prediction::Quantiles(&own[1..]),
        };
        Forecast { sequence, step, channel, mean: own[0], prediction }
    })
}

/// The trials that a channel's forecast has.
pub(super) fn last_trials(
    panel: &Panel,
    model: &Model,
    sequence: usize,
    channel: usize,
) -> Option<f64> {
    if !model.slots()[channel].family().needs_trials() {
        return Some(1.0);
    }
    let cells = panel.channels()[channel].cells(panel.span(sequence));
    cells.values.iter().rposition(|value| !value.is_nan()).map(|last| cells.trials_at(last))
}

/// Mixtures by channel and number of trials. They only save work, and change no result.
#[derive(Default)]
struct Mixtures<'a> {
    known: FxHashMap<(usize, u64), Mixture<'a>>,
    size: usize,
}

struct Forecaster<'a> {
    panel: &'a Panel,
    model: &'a Model,
    draws: Vec<&'a Parameters>,
    /// The numbers in a step's row.
    width: usize,
    idle: Mutex<Vec<Mixtures<'a>>>,
}

impl<'a> Forecaster<'a> {
    /// For each job, a row for each of its sequences and each step.
    fn tables(&self, sequences: &[usize], ahead: &Range<usize>) -> Result<Vec<Vec<f64>>, Error> {
        let idle = || self.idle.lock().unwrap_or_else(PoisonError::into_inner);
        let job = |sequences: &[usize]| {
            let weights = self.last_weights(sequences)?;
            let mut mixtures = idle().pop().unwrap_or_default();
            let mut table = vec![f64::NAN; sequences.len() * ahead.len() * self.width];
            let rows = table.chunks_exact_mut(ahead.len() * self.width);
            for ((&sequence, weights), rows) in sequences.iter().zip(weights).zip(rows) {
                self.fill(sequence, weights, ahead, &mut mixtures, rows);
            }
            idle().push(mixtures);
            Ok(table)
        };
        sequences.par_chunks(JOB).map(job).collect::<Vec<_>>().into_iter().collect()
    }

    /// For each sequence, the weight of each state of each draw at its last step.
    fn last_weights(&self, sequences: &[usize]) -> Result<Vec<Vec<f64>>, Error> {
        let engine = engine_for(self.panel, self.model, sequences.iter().copied())?;
        let of_draws: Vec<_> =
            self.draws.par_iter().map(|draw| engine.last_state_probabilities(draw)).collect();
        let mut weights = vec![Vec::new(); sequences.len()];
        for (rows, draw) in of_draws.into_iter().zip(&self.draws) {
            let rows = rows.map_err(|error| renumber(error, |place| sequences[place]))?;
            for (weights, row) in weights.iter_mut().zip(rows.chunks_exact(draw.states())) {
                weights.extend(row.iter().map(|share| share / self.draws.len() as f64));
            }
        }
        Ok(weights)
    }

    fn fill(
        &self,
        sequence: usize,
        mut weights: Vec<f64>,
        ahead: &Range<usize>,
        mixtures: &mut Mixtures<'a>,
        rows: &mut [f64],
    ) {
        let channels = 0..self.model.slots().len();
        let trials: Vec<_> = channels
            .map(|channel| last_trials(self.panel, self.model, sequence, channel))
            .collect();
        let (mut before, mut settled) = (weights.clone(), false);
        for step in 0..ahead.end {
            if !settled {
                std::mem::swap(&mut weights, &mut before);
                let mut start = 0;
                for draw in &self.draws {
                    let own = start..start + draw.states();
                    start = own.end;
                    advance(draw, &before[own.clone()], &mut weights[own]);
                }
                settled = weights.iter().zip(&before).all(|(a, b)| (a - b).abs() <= SETTLED * a);
            }
            match step.checked_sub(ahead.start).map(|row| row * self.width) {
                Some(at @ 1..) if settled => rows.copy_within(at - self.width..at, at),
                Some(at) => self.predict(&weights, &trials, mixtures, &mut rows[at..]),
                None => {}
            }
        }
    }

    fn predict(
        &self,
        weights: &[f64],
        trials: &[Option<f64>],
        mixtures: &mut Mixtures<'a>,
        mut row: &mut [f64],
    ) {
        if mixtures.size > HELD {
            *mixtures = Mixtures::default();
        }
        for (channel, (slot, trials)) in self.model.slots().iter().zip(trials).enumerate() {
            let own;
            (own, row) = row.split_at_mut(mixture::width(slot));
            let Some(trials) = *trials else { continue };
            let key = (channel, trials.to_bits());
            mixtures.size -= mixtures.known.get(&key).map_or(0, Mixture::size);
            let mixture = mixtures
                .known
                .entry(key)
                .or_insert_with(|| Mixture::new(slot, &self.draws, trials));
            mixture.predict(weights, own);
            mixtures.size += mixture.size();
        }
    }
}
