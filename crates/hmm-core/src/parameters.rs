//! The parameters of a model with a given number of states.

use serde::{Deserialize, Serialize};

use crate::{Error, MAX_STATES, Model, markov, simplex};

/// How far from 1 probabilities typed with a few decimals may sum.
pub(crate) const SUM_TOLERANCE: f64 = 2e-3;

/// An initial distribution, a transition matrix and each state's emission parameters.
#[derive(Debug, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "Unchecked")]
pub struct Parameters {
    states: usize,
    values: Vec<f64>,
}

#[derive(Deserialize)]
struct Unchecked {
    states: usize,
    values: Vec<f64>,
}

impl TryFrom<Unchecked> for Parameters {
    type Error = Error;

    fn try_from(Unchecked { states, values }: Unchecked) -> Result<Self, Error> {
        let per_state = (values.len() / check_states(states)?).max(states + 2);
        Error::check_size("parameters", states * per_state, values.len())?;
        Ok(Self { states, values })
    }
}

impl Clone for Parameters {
    fn clone(&self) -> Self {
        Self { states: self.states, values: self.values.clone() }
    }

    fn clone_from(&mut self, source: &Self) {
        self.states = source.states;
        self.values.clone_from(&source.values);
    }
}

/// The parts of [`Parameters`], for a sampler to write. It must leave them valid.
#[derive(Debug)]
pub struct PartsMut<'a> {
    /// The initial distribution.
    pub initial: &'a mut [f64],
    /// The transition matrix, row by row.
    pub transition: &'a mut [f64],
    /// The emission parameters, state by state.
    pub emissions: &'a mut [f64],
}

pub(crate) fn check_states(states: usize) -> Result<usize, Error> {
    let out_of_range = Error::Range {
        what: "the number of states",
        allowed: "from 1 to 50",
        value: states as f64,
    };
    if (1..=MAX_STATES).contains(&states) { Ok(states) } else { Err(out_of_range) }
}

/// Refuses anything but probabilities that sum to 1 up to rounding, and removes the rounding.
pub(crate) fn settle_probabilities(
    sum: &'static str,
    probabilities: &mut [f64],
) -> Result<(), Error> {
    if let Some(&value) = probabilities.iter().find(|entry| !(0.0..=1.0).contains(*entry)) {
        return Err(Error::Range { what: "a probability", allowed: "from 0 to 1", value });
    }
    let value = simplex::normalize(probabilities);
    if (value - 1.0).abs() <= SUM_TOLERANCE {
        Ok(())
    } else {
        Err(Error::Range { what: sum, allowed: "1", value })
    }
}

impl Parameters {
    /// Checks and stores parameters. Exact zeros are allowed. Under a stationary start, the
    /// stationary distribution takes the place of `initial`.
    ///
    /// `transition` and `emissions` have one row a state. A row of `emissions` holds each channel's
    /// parameters in turn, in the order of its family's [`names`](crate::Family::names).
    pub fn new(
        model: &Model,
        initial: &[f64],
        transition: &[impl AsRef<[f64]>],
        emissions: &[impl AsRef<[f64]>],
    ) -> Result<Self, Error> {
        let states = check_states(initial.len())?;
        Error::check_size("rows of the transition matrix", states, transition.len())?;
        Error::check_size("sets of emission parameters, one a state", states, emissions.len())?;
        let mut values = initial.to_vec();
        settle_probabilities("the sum of the initial distribution", &mut values)?;
        for row in transition {
            let mut row = row.as_ref().to_vec();
            Error::check_size("entries in a row of the transition matrix", states, row.len())?;
            settle_probabilities("the sum of a row of the transition matrix", &mut row)?;
            values.extend(row);
        }
        for emission in emissions {
            let mut emission = emission.as_ref().to_vec();
            Error::check_size("emission parameters of a state", model.width(), emission.len())?;
            for slot in model.slots() {
                slot.family().validate(&mut emission[slot.parameters()])?;
            }
            values.extend(emission);
        }
        if !model.has_free_start() {
            let (initial, rest) = values.split_at_mut(states);
            markov::stationary(&rest[..states * states], initial)?;
        }
        Ok(Self { states, values })
    }

    /// Parameters with uniform probabilities and every state at its families' origin.
    pub fn neutral(model: &Model, states: usize) -> Result<Self, Error> {
        let mut parameters = Self { states: 1, values: Vec::new() };
        model.from_free(
            check_states(states)?,
            &vec![0.0; model.dimension(states)],
            &mut parameters,
        );
        Ok(parameters)
    }

    /// The number of hidden states, K.
    #[inline]
    pub fn states(&self) -> usize {
        self.states
    }

    /// The distribution of each sequence's first state.
    #[inline]
    pub fn initial(&self) -> &[f64] {
        &self.values[..self.states]
    }

    /// The transition matrix, row by row.
    #[inline]
    pub fn transition(&self) -> &[f64] {
        &self.values[self.states..self.states * (self.states + 1)]
    }

    /// The distribution of the state that follows `state`.
    #[inline]
    pub fn row(&self, state: usize) -> &[f64] {
        &self.transition()[state * self.states..][..self.states]
    }

    /// The emission parameters of all channels in one state.
    #[inline]
    pub fn emission(&self, state: usize) -> &[f64] {
        let emissions = &self.values[self.states * (self.states + 1)..];
        let width = emissions.len() / self.states;
        &emissions[state * width..][..width]
    }

    /// All values: the initial distribution, the transition rows, then each state's emission.
    #[inline]
    pub fn values(&self) -> &[f64] {
        &self.values
    }

    /// The parts, to change in place.
    #[inline]
    pub fn parts_mut(&mut self) -> PartsMut<'_> {
        let (initial, rest) = self.values.split_at_mut(self.states);
        let (transition, emissions) = rest.split_at_mut(self.states * self.states);
        PartsMut { initial, transition, emissions }
    }

    /// Makes room for `states` states, reusing the allocation. Every value must then be written.
    #[inline]
    pub fn rewrite(&mut self, model: &Model, states: usize) -> PartsMut<'_> {
        self.states = states;
        self.values.resize(states * (1 + states + model.width()), 0.0);
        self.parts_mut()
    }

    /// Becomes `source` with its states renumbered: new state `i` is old state `order[i]`.
    pub fn permute_from(&mut self, source: &Self, order: &[usize]) {
        self.states = order.len();
        self.values.clear();
        self.values.extend(order.iter().map(|&old| source.initial()[old]));
        for &from in order {
            let row = source.row(from);
            self.values.extend(order.iter().map(|&to| row[to]));
        }
        order.iter().for_each(|&old| self.values.extend_from_slice(source.emission(old)));
    }
}
