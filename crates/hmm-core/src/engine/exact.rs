//! Recursions on logarithms, one sequence at a time: Viterbi, and the safe path for models so
//! extreme that scaled weights could underflow.

use std::hint::select_unpredictable;
use std::ops::Range;

use super::emission::{accumulate, log_densities};
use super::pass::Observer;
use super::spread::spread;
use crate::{Counts, Error, Generator, Model, Panel, Parameters, simplex};

/// Steps whose densities are computed at a time.
const BLOCK: usize = 256;
/// Terms that have underflowed are lost in the rounding of any larger sum.
const SAFE_SUM: f64 = 1e-280;

pub(super) struct Exact<'a> {
    panel: &'a Panel,
    model: &'a Model,
    parameters: &'a Parameters,
    /// Log transition probabilities, row by row.
    logs: Vec<f64>,
    densities: Vec<f64>,
    /// Log filtered probabilities of the steps of the last sequence filtered.
    filtered: Vec<f64>,
}

impl<'a> Exact<'a> {
    pub fn new(panel: &'a Panel, model: &'a Model, parameters: &'a Parameters) -> Self {
        model.assert_fits(parameters);
        let states = parameters.states();
        let logs = parameters.transition().iter().map(|probability| probability.ln()).collect();
        Self {
            panel,
            model,
            parameters,
            logs,
            densities: vec![0.0; BLOCK * states],
            filtered: Vec::new(),
        }
    }

    /// The forward recursion. `advance` gets the log transition probabilities and a step's log weights,
    /// and writes those that they predict, less a scale that it returns. Returns the sum of the scales.
    fn walk(
        &mut self,
        steps: Range<usize>,
        mut advance: impl FnMut(&[f64], &mut [f64], &mut [f64]) -> f64,
    ) -> Result<f64, Error> {
        let (states, channels) = (self.parameters.states(), self.panel.channels());
        let mut predicted: Vec<f64> =
            self.parameters.initial().iter().map(|probability| probability.ln()).collect();
        let (mut current, mut total) = (predicted.clone(), 0.0);
        for start in steps.clone().step_by(BLOCK) {
            let block = start..steps.end.min(start + BLOCK);
            let densities = &mut self.densities[..block.len() * states];
            log_densities(self.model, self.parameters, channels, block.clone(), densities);
            for step in block.clone() {
                for (state, weight) in current.iter_mut().enumerate() {
                    *weight = predicted[state] + densities[state * block.len() + step - start];
                }
                let scale = advance(&self.logs, &mut current, &mut predicted);
                if !scale.is_finite() {
                    let (sequence, step) = self.panel.locate(step);
                    return Err(Error::Impossible { sequence, step });
                }
                total += scale;
            }
        }
        Ok(total)
    }

    /// Hands `visit` each step's log filtered probabilities, and returns the log-likelihood of the
    /// sequence, less the densities' constants.
    pub fn filter(
        &mut self,
        steps: Range<usize>,
        mut visit: impl FnMut(&[f64]),
    ) -> Result<f64, Error> {
        let (states, transition) = (self.parameters.states(), self.parameters.transition());
        let mut shares = vec![0.0; states];
        self.walk(steps, |logs, current, predicted| {
            shares.copy_from_slice(current);
            let scale = simplex::normalize_logs(&mut shares);
            current.iter_mut().for_each(|weight| *weight -= scale);
            visit(current);
            predicted.fill(0.0);
            for (share, row) in shares.iter().zip(transition.chunks_exact(states)) {
                predicted.iter_mut().zip(row).for_each(|(sum, chance)| *sum += share * chance);
            }
            for (to, sum) in predicted.iter_mut().enumerate() {
                *sum = if *sum > SAFE_SUM {
                    sum.ln()
                } else {
                    arrivals(current, logs, Some(to), &mut shares)
                };
            }
            scale
        })
    }

    /// Filters one sequence and spreads its `copies` backwards. An observer expects one copy.
    pub fn smooth(
        &mut self,
        steps: Range<usize>,
        copies: f64,
        rng: Option<&mut Generator>,
        counts: &mut Counts,
        mut observer: Option<Observer<'_>>,
    ) -> Result<f64, Error> {
        let (states, mut filtered) = (self.parameters.states(), std::mem::take(&mut self.filtered));
        filtered.clear();
        let log_likelihood =
            self.filter(steps.clone(), |weights| filtered.extend_from_slice(weights))?;
        let weigh = |step: usize, next: Option<usize>, out: &mut [f64]| {
            arrivals(&filtered[step * states..][..states], &self.logs, next, out);
        };
        let (mut emissions, mut probabilities) = (Counts::default(), vec![0.0; states]);
        emissions.reset(self.model, states);
        spread(steps.len(), copies, rng, counts, weigh, |step, copies| {
            let block = step / BLOCK * BLOCK..steps.len().min((step / BLOCK + 1) * BLOCK);
            copies.iter().enumerate().for_each(|(state, &copies)| {
                self.densities[state * BLOCK + step - block.start] = copies
            });
            if step == block.start {
                let cells = steps.start + block.start..steps.start + block.end;
                for (state, weights) in self.densities.as_chunks::<BLOCK>().0.iter().enumerate() {
                    accumulate(
                        self.model,
                        self.parameters,
                        self.panel.channels(),
                        cells.clone(),
                        state,
                        &weights[..block.len()],
                        &mut emissions,
                    );
                }
            }
            if let Some(observer) = &mut observer {
                probabilities
                    .iter_mut()
                    .zip(&filtered[step * states..])
                    .for_each(|(probability, log)| *probability = log.exp());
                observer(steps.start + step, &probabilities, copies);
            }
        });
        counts.add(&emissions);
        self.filtered = filtered;
        Ok(log_likelihood)
    }

    /// Writes the most probable path of one sequence.
    pub fn viterbi(&mut self, steps: Range<usize>, path: &mut [u8]) -> Result<(), Error> {
        let states = self.parameters.states();
        // For each step, the best state if it is the last, and then the best before each next state.
        let mut choices = Vec::with_capacity(steps.len() * (states + 1));
        let mut sources = vec![0_u64; states];
        self.walk(steps, |logs, current, predicted| {
            let (mut last, mut best) = (0, current[0]);
            for (state, &weight) in current.iter().enumerate() {
                (last, best) = select_unpredictable(weight > best, (state, weight), (last, best));
            }
            predicted.fill(f64::NEG_INFINITY);
            for (from, (weight, row)) in (0..).zip(current.iter().zip(logs.chunks_exact(states))) {
                for ((top, source), log) in predicted.iter_mut().zip(&mut sources).zip(row) {
                    let term = weight - best + log;
                    *source = select_unpredictable(term > *top, from, *source);
                    *top = if term > *top { term } else { *top };
                }
            }
            choices.push(last as u8);
            choices.extend(sources.iter().map(|&source| source as u8));
            best
        })?;
        let mut column = 0;
        for (state, choices) in path.iter_mut().zip(choices.chunks_exact(states + 1)).rev() {
            *state = choices[column];
            column = 1 + usize::from(*state);
        }
        Ok(())
    }
}

/// Writes each state's probability given its log weight and any `next` state, and returns the
/// logarithm of their total weight.
fn arrivals(weights: &[f64], logs: &[f64], next: Option<usize>, out: &mut [f64]) -> f64 {
    for (from, (term, weight)) in out.iter_mut().zip(weights).enumerate() {
        *term = weight + next.map_or(0.0, |next| logs[from * weights.len() + next]);
    }
    simplex::normalize_logs(out)
}
