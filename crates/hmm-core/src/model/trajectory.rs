//! One sequence followed step by step, for simulation, residuals and forecasts.

use std::collections::VecDeque;
use std::ops::Range;

use super::Model;
use crate::{Generator, MAX_STATES, Parameters, random};

/// Where a sequence stands under fixed parameters: its level, its latest states and its latest values.
///
/// At each step call [`enter`](Self::enter), then ask for [emissions](Self::emission) or
/// [draw](Self::draw_values), and then [`leave`](Self::leave) with the step's values. What memory lacks
/// of the past counts as typical.
#[derive(Clone, Debug)]
pub struct Trajectory<'a> {
    model: &'a Model,
    parameters: &'a Parameters,
    covariates: &'a [Vec<f64>],
    span: Range<usize>,
    step: usize,
    level: f64,
    /// The latest first.
    states: VecDeque<usize>,
    /// Each channel's values as regressors, likewise.
    past: Vec<VecDeque<f64>>,
    /// A state's parameters at this step.
    emission: Vec<f64>,
}

impl<'a> Trajectory<'a> {
    /// A sequence over the steps `span` of a panel with these [covariates](crate::Panel::covariates),
    /// which may reach past its data. `level` is the subject's standard normal number.
    pub fn new(
        model: &'a Model,
        parameters: &'a Parameters,
        covariates: &'a [Vec<f64>],
        span: Range<usize>,
        level: f64,
    ) -> Self {
        model.assert_fits(parameters);
        let (states, past) = (VecDeque::new(), vec![VecDeque::new(); model.slots.len()]);
        let (step, emission) = (span.start, vec![0.0; model.width()]);
        Self { model, parameters, covariates, span, step, level, states, past, emission }
    }

    /// Writes the distribution of the state at this step, given the one before.
    pub fn chances(&self, out: &mut [f64]) {
        let step = self.model.governing_step(&self.span, self.step);
        let value = |column: usize| self.covariates[column][step];
        match self.states.front() {
            Some(&from) => self.model.row_at(self.parameters, from, value, out),
            None => self.model.initial_at(self.parameters, value, out),
        }
    }

    /// Draws the state at this step, without entering it.
    pub fn draw_state(&self, rng: &mut Generator) -> usize {
        let chances = &mut [0.0; MAX_STATES][..self.parameters.states()];
        self.chances(chances);
        random::choose(chances, rng)
    }

    /// Fixes the state at this step.
    pub fn enter(&mut self, state: usize) {
        self.states.truncate(self.model.terms.noise_order());
        self.states.push_front(state);
        self.emission.copy_from_slice(self.parameters.emission(state));
        for (slot, past) in self.model.slots.iter().zip(&self.past) {
            let Some((design, regression)) = slot.regression() else { continue };
            let known = past.iter().take_while(|value| !value.is_nan()).count();
            let history = self.states.iter().take(1 + known);
            let history: Vec<&[f64]> =
                history.map(|&state| self.parameters.emission(state)).collect();
            let covariate = |column: usize, lag: usize| match self.step >= self.span.start + lag {
                true => self.covariates[column][self.step - lag],
                false => f64::NAN,
            };
            let value = |lag: usize| past.get(lag - 1).copied().unwrap_or(f64::NAN);
            let shift = design.shift(regression.link(), &history);
            let mut total = shift.constant + shift.level * self.level;
            for (index, coefficient) in shift.regressors.iter().enumerate() {
                let regressor = design.regressor(index, covariate, value);
                total += if regressor.is_finite() { coefficient * regressor } else { 0.0 };
            }
            regression.shift(&mut self.emission[slot.parameters()], total);
        }
    }

    /// The parameters of a channel's family at this step.
    pub fn emission(&self, channel: usize) -> &[f64] {
        &self.emission[self.model.slots[channel].parameters()]
    }

    /// Whether a channel has all the past that its memory needs. If not, its value is only a regressor.
    pub fn has_past(&self, channel: usize) -> bool {
        let known = self.past[channel].iter().take_while(|value| !value.is_nan()).count();
        known == self.model.terms.channels[channel].memory()
    }

    /// Draws a value for each channel, given each one's trials.
    pub fn draw_values(&self, trials: &[f64], rng: &mut Generator, values: &mut [f64]) {
        for (channel, slot) in self.model.slots.iter().enumerate() {
            values[channel] = slot.family.draw_value(self.emission(channel), trials[channel], rng);
        }
        if let Some((correlation, _)) = self.model.correlation() {
            correlation.correlate(&self.emission, values);
        }
    }

    /// Goes on to the next step. A missing value is NaN.
    pub fn leave(&mut self, values: &[f64], trials: &[f64]) {
        for (channel, (slot, past)) in self.model.slots.iter().zip(&mut self.past).enumerate() {
            if let Some((design, regression)) = slot.regression() {
                past.push_front(regression.regressor(values[channel], trials[channel]));
                past.truncate(design.terms.memory());
            }
        }
        self.step += 1;
    }
}
