//! Forecasts by simulation, for models whose states [vary](hmm_core::Terms::vary) from step to step.

use std::f64::consts::TAU;

use hmm_core::family::Support;
use hmm_core::family::math::wrap;
use hmm_core::{Error, Family, Generator, Model, Panel, Parameters, Trajectory, random};
use rayon::prelude::*;

use super::draws::{mean_states, quantile, step_cost, thin};
use super::mixture::{self, QUANTILES};
use super::sequences::{engine_for, renumber};

/// Nanoseconds of work that the draws are thinned to, and so are the paths.
const BUDGET: f64 = 3e9;
/// The fewest and the most paths of a sequence, and the nanoseconds for a channel at one step of one.
const PATHS: (f64, f64) = (1000.0, 20_000.0);
const PATH_STEP: f64 = 200.0;
/// The most steps before a sequence's end from which missing values are filled in for its memory.
const LONGEST_TAIL: usize = 500;

/// The covariates of the steps to be forecast: for each of the panel's, a value for each sequence and
/// within that for each step. Those that a model does not use may be empty.
pub type Future<'a> = &'a [Vec<f64>];

pub(super) struct Simulation<'a> {
    panel: &'a Panel,
    model: &'a Model,
    draws: Vec<&'a Parameters>,
    future: Future<'a>,
    steps: usize,
    /// The paths for each draw.
    paths: usize,
}

impl<'a> Simulation<'a> {
    pub fn new(
        panel: &'a Panel,
        model: &'a Model,
        draws: &'a [Parameters],
        future: Future<'a>,
        steps: usize,
    ) -> Result<Self, Error> {
        let terms = model.terms();
        let slopes =
            terms.channels.iter().flat_map(|own| &own.slopes).map(|slope| &slope.covariate);
        let covariates = terms.transition.iter().chain(slopes).map(|own| (own.column, f64::MIN));
        for (column, least) in
            covariates.chain(terms.channels.iter().filter_map(|own| Some((own.offset?, 0.0))))
        {
            let values = future.get(column).map_or(&[][..], Vec::as_slice);
            let (expected, found) = (panel.sequences() * steps, values.len());
            (expected == found).ok_or(Error::Size {
                what: "future values of a covariate",
                expected,
                found,
            })?;
            if let Some(at) = values.iter().position(|&value| !(value > least && value.is_finite()))
            {
                let (sequence, value) = (at / steps, values[at]);
                return Err(Error::Covariate {
                    column,
                    sequence,
                    step: panel.span(sequence).len() + at % steps,
                    value,
                });
            }
        }
        let cost = panel.steps() as f64 * step_cost(model, mean_states(draws)?);
        let draws = thin(draws, BUDGET / cost, 32, 1000);
        let path = (panel.sequences() * (1 + terms.memory() + steps) * model.slots().len()) as f64
            * PATH_STEP;
        let paths = ((BUDGET / path).clamp(PATHS.0, PATHS.1) as usize).div_ceil(draws.len());
        Ok(Self { panel, model, draws, future, steps, paths })
    }

    /// The forecasts of some sequences: for each, a row for each step.
    pub fn tables(&self, sequences: std::ops::Range<usize>) -> Result<Vec<Vec<f64>>, Error> {
        let table =
            |sequence: usize| self.table(sequence).map_err(|error| renumber(error, |_| sequence));
        sequences.into_par_iter().map(table).collect::<Vec<_>>().into_iter().collect()
    }

    /// How many of a sequence's last steps it takes to have all that the next one remembers.
    fn tail(&self, sequence: usize) -> usize {
        let of_channel = |(channel, terms): (&hmm_core::Channel, &hmm_core::ChannelTerms)| {
            let (values, memory) = (&channel.values()[self.panel.span(sequence)], terms.memory());
            let is_whole = |window: &[f64]| !window.iter().any(|value| value.is_nan());
            let gap = (memory > 0).then(|| values.windows(memory).rev().position(is_whole));
            gap.map_or(1, |gap| gap.map_or(values.len(), |gap| gap + memory))
        };
        let tails = self.panel.channels().iter().zip(&self.model.terms().channels).map(of_channel);
        tails.fold(1, usize::max).min(LONGEST_TAIL).min(self.panel.span(sequence).len())
    }

    fn table(&self, sequence: usize) -> Result<Vec<f64>, Error> {
        let (&Self { panel, model, steps, .. }, tail) = (self, self.tail(sequence));
        let (rng, end) = (&mut random::stream(0, &[sequence as u64]), panel.span(sequence).end);
        let joined = |(column, past): (usize, &Vec<f64>)| {
            let future = self
                .future
                .get(column)
                .and_then(|own| own.get(sequence * steps..(sequence + 1) * steps));
            let future = future.map_or(vec![f64::NAN; steps], Vec::from);
            [&past[end - tail..end], &future].concat()
        };
        let covariates: Vec<Vec<f64>> = panel.covariates().iter().enumerate().map(joined).collect();
        let last_trials = |channel| super::forecast::last_trials(panel, model, sequence, channel);
        let known_trials: Vec<Option<f64>> = (0..model.slots().len()).map(last_trials).collect();
        let trials: Vec<f64> = known_trials.iter().map(|trials| trials.unwrap_or(1.0)).collect();
        let (engine, mut paths, mut values) =
            (engine_for(panel, model, [sequence])?, Vec::new(), trials.clone());
        for &draw in &self.draws {
            for hidden in engine.sample_hidden(draw, tail, self.paths, rng)?.swap_remove(0) {
                let mut path =
                    Trajectory::new(model, draw, &covariates, 0..tail + steps, hidden.level);
                for (step, &state) in (panel.span(sequence).len() - tail..).zip(&hidden.states) {
                    let (mut own_trials, cells) =
                        (trials.clone(), engine.panel().channels().iter().map(|own| own.all()));
                    path.enter(state.into());
                    path.draw_values(&trials, rng, &mut values);
                    for (channel, cells) in
                        cells.enumerate().filter(|(_, cells)| !cells.values[step].is_nan())
                    {
                        (values[channel], own_trials[channel]) =
                            (cells.values[step], cells.trials_at(step));
                    }
                    path.leave(&values, &own_trials);
                }
                paths.push(path);
            }
        }
        let mut table = Vec::new();
        for _ in 0..steps {
            for (tally, trials) in
                self.advance(&mut paths, &trials, rng).into_iter().zip(&known_trials)
            {
                table.extend(
                    tally
                        .summary()
                        .into_iter()
                        .map(|value| if trials.is_some() { value } else { f64::NAN }),
                );
            }
        }
        Ok(table)
    }

    /// Takes every path one step on.
    fn advance(
        &self,
        paths: &mut [Trajectory<'_>],
        trials: &[f64],
        rng: &mut Generator,
    ) -> Vec<Tally<'_>> {
        let tally = |slot: &'a hmm_core::Slot| Tally {
            family: slot.family(),
            sums: vec![0.0; mixture::width(slot)],
            values: Vec::new(),
        };
        let (mut tallies, mut values): (Vec<Tally<'_>>, _) =
            (self.model.slots().iter().map(tally).collect(), trials.to_vec());
        for path in paths {
            path.enter(path.draw_state(rng));
            path.draw_values(trials, rng, &mut values);
            for (channel, tally) in tallies.iter_mut().enumerate() {
                tally.add(path.emission(channel), trials[channel], values[channel]);
            }
            path.leave(&values, trials);
        }
        tallies
    }
}

/// What the paths give for one cell. Means and the chances of labels are averaged over each path's
/// distribution, which is less noisy than its value.
struct Tally<'a> {
    family: &'a dyn Family,
    sums: Vec<f64>,
    values: Vec<f64>,
}

impl Tally<'_> {
    fn add(&mut self, parameters: &[f64], trials: f64, value: f64) {
        self.values.push(value);
        self.sums[0] += self.family.moments(parameters, trials).0;
        if let Support::Labels(labels) = self.family.support() {
            let mut below = 0.0;
            for label in 0..labels {
                let cdf = self.family.cdf(parameters, label as f64, trials);
                self.sums[1 + label] += cdf - std::mem::replace(&mut below, cdf);
            }
        }
    }

    /// The numbers of a row, as [`Mixture::predict`](mixture::Mixture::predict) gives them.
    fn summary(self) -> Vec<f64> {
        let Self { family, mut sums, mut values } = self;
        sums.iter_mut().for_each(|sum| *sum /= values.len() as f64);
        if matches!(family.support(), Support::Labels(_)) {
            return sums;
        }
        let (mut mean, period) = (sums[0], family.period());
        if let Some(period) = period {
            let part = |of: fn(f64) -> f64| {
                values.iter().map(|value| of(value * TAU / period)).sum::<f64>()
            };
            mean = part(f64::sin).atan2(part(f64::cos)) * period / TAU;
            values.iter_mut().for_each(|value| *value = mean + wrap(*value - mean, period));
        }
        values.sort_unstable_by(f64::total_cmp);
        let quantiles = QUANTILES.map(|level| quantile(&values, level));
        [mean]
            .into_iter()
            .chain(quantiles)
            .map(|value| period.map_or(value, |period| wrap(value, period)))
            .collect()
    }
}
