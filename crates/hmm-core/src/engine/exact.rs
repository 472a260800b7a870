//! Recursions on logarithms, one sequence at a time: Viterbi, and the safe path for models so
//! extreme that scaled weights could underflow.

use std::ops::Range;

use super::emission::{accumulate, log_densities};
use super::pass::Observer;
use super::spread::spread;
use crate::{Counts, Error, Generator, Model, Panel, Parameters, simplex};

/// Steps whose densities are computed at a time.
const BLOCK: usize = 256;

pub(super) struct Exact<'a> {
    panel: &'a Panel,
    model: &'a Model,
    parameters: &'a Parameters,
    /// Log transition probabilities, by destination.
    arrivals: Vec<f64>,
    densities: Vec<f64>,
    /// Log filtered probabilities of the steps of the last sequence filtered.
    filtered: Vec<f64>,
}

impl<'a> Exact<'a> {
    pub fn new(panel: &'a Panel, model: &'a Model, parameters: &'a Parameters) -> Self {
        let states = parameters.states();
        let arrivals = (0..states * states)
            .map(|entry| parameters.row(entry % states)[entry / states].ln())
            .collect();
        Self {
            panel,
            model,
            parameters,
            arrivals,
            densities: vec![0.0; BLOCK * states],
            filtered: Vec::new(),
        }
    }

    /// The forward recursion with `combine` in place of the sum over the states before, which it may
    /// overwrite. `visit` gets each step's log weights, whose combination is 0. Returns the total.
    fn walk(
        &mut self,
        steps: Range<usize>,
        mut combine: impl FnMut(&mut [f64]) -> f64,
        mut visit: impl FnMut(&[f64]),
    ) -> Result<f64, Error> {
        let states = self.parameters.states();
        let mut predicted: Vec<f64> =
            self.parameters.initial().iter().map(|probability| probability.ln()).collect();
        let (mut current, mut terms, mut total) = (predicted.clone(), predicted.clone(), 0.0);
        for start in steps.clone().step_by(BLOCK) {
            let block = start..steps.end.min(start + BLOCK);
            let densities = &mut self.densities[..block.len() * states];
            log_densities(
                self.model,
                self.parameters,
                self.panel.channels(),
                block.clone(),
                densities,
            );
            for step in block.clone() {
                for (state, weight) in current.iter_mut().enumerate() {
                    *weight = predicted[state] + densities[state * block.len() + step - start];
                }
                terms.copy_from_slice(&current);
                let scale = combine(&mut terms);
                if !scale.is_finite() {
                    let (sequence, step) = self.panel.locate(step);
                    return Err(Error::Impossible { sequence, step });
                }
                total += scale;
                current.iter_mut().for_each(|weight| *weight -= scale);
                visit(&current);
                for (predicted, arrivals) in
                    predicted.iter_mut().zip(self.arrivals.chunks_exact(states))
                {
                    terms
                        .iter_mut()
                        .zip(&current)
                        .zip(arrivals)
                        .for_each(|((term, weight), arrival)| *term = weight + arrival);
                    *predicted = combine(&mut terms);
                }
            }
        }
        Ok(total)
    }

    /// The log-likelihood of one sequence, less the densities' constants.
    pub fn log_likelihood(&mut self, steps: Range<usize>) -> Result<f64, Error> {
        self.walk(steps, simplex::normalize_logs, |_| ())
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
        let log_likelihood = self.walk(steps.clone(), simplex::normalize_logs, |weights| {
            filtered.extend_from_slice(weights)
        })?;
        let weigh = |step: usize, next: Option<usize>, out: &mut [f64]| {
            out.copy_from_slice(&filtered[step * states..][..states]);
            next.inspect(|next| crate::counts::add_to(out, &self.arrivals[next * states..]));
            simplex::normalize_logs(out);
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
                for (state, weights) in self.densities.chunks_exact(BLOCK).enumerate() {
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
        // `walk` maximises over the last state, then over the state before each next one.
        let mut choices = Vec::with_capacity(steps.len() * (states + 1));
        let best = |terms: &mut [f64]| {
            let (choice, best) =
                terms.iter().enumerate().fold((0, terms[0]), |best, (state, &term)| {
                    if term > best.1 { (state, term) } else { best }
                });
            choices.push(choice as u8);
            best
        };
        self.walk(steps, best, |_| ())?;
        let mut column = 0;
        for (state, choices) in path.iter_mut().zip(choices.chunks_exact(states + 1)).rev() {
            *state = choices[column];
            column = 1 + usize::from(*state);
        }
        Ok(())
    }
}
