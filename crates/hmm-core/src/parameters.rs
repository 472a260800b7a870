//! The parameters of a model with a given number of states.

use serde::{Deserialize, Serialize};

use crate::{Error, MAX_STATES, Model, markov, simplex};

/// How far from 1 probabilities typed with a few decimals may sum.
pub(crate) const SUM_TOLERANCE: f64 = 2e-3;

/// An initial distribution, a transition matrix, each state's emission parameters, and any slopes of
/// the moves.
#[derive(Debug, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "Unchecked")]
pub struct Parameters {
    states: usize,
    values: Vec<f64>,
    /// The values in a state's emission, and the slopes of a move.
    #[serde(skip)]
    width: usize,
    pair_width: usize,
}

#[derive(Deserialize)]
struct Unchecked {
    states: usize,
    values: Vec<f64>,
    #[serde(default)]
    pair_width: usize,
}

impl TryFrom<Unchecked> for Parameters {
    type Error = Error;

    fn try_from(Unchecked { states, values, pair_width }: Unchecked) -> Result<Self, Error> {
        let chain = (1 + check_states(states)?).saturating_add(states.saturating_mul(pair_width));
        let width = (values.len() / states).saturating_sub(chain).max(1);
        Error::check_size(
            "parameters",
            states.saturating_mul(chain.saturating_add(width)),
            values.len(),
        )?;
        Ok(Self { states, values, width, pair_width })
    }
}

impl Clone for Parameters {
    fn clone(&self) -> Self {
        Self { values: self.values.clone(), ..*self }
    }

    fn clone_from(&mut self, source: &Self) {
        (self.states, self.width, self.pair_width) =
            (source.states, source.width, source.pair_width);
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
    /// parameters in turn, in the order of its family's [`names`](crate::Family::names), and then those
    /// of any further [blocks](Model::blocks). The slopes of the moves are 0.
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
        for row in transition {
            Error::check_size(
                "entries in a row of the transition matrix",
                states,
                row.as_ref().len(),
            )?;
            values.extend(row.as_ref());
        }
        for emission in emissions {
            Error::check_size(
                "emission parameters of a state",
                model.width(),
                emission.as_ref().len(),
            )?;
            values.extend(emission.as_ref());
        }
        values.resize(values.len() + states * states * model.pair_width(), 0.0);
        Self::from_values(model, states, &values)
    }

    /// The same from all [`values`](Self::values). Those that no [variable](Model::variables) has as an
    /// element are ignored.
    pub fn from_values(model: &Model, states: usize, values: &[f64]) -> Result<Self, Error> {
        let mut parameters = Self::neutral(model, states)?;
        Error::check_size("parameters", parameters.values.len(), values.len())?;
        parameters.values.copy_from_slice(values);
        model.settle(&mut parameters);
        let parts = parameters.parts_mut();
        parts.initial.copy_from_slice(&values[..states]);
        settle_probabilities("the sum of the initial distribution", parts.initial)?;
        for row in parts.transition.chunks_exact_mut(states) {
            settle_probabilities("the sum of a row of the transition matrix", row)?;
        }
        for emission in parts.emissions.chunks_exact_mut(model.width()) {
            for block in model.blocks() {
                block.validate(&mut emission[block.parameters()])?;
            }
        }
        if !model.has_free_start() {
            markov::stationary(parts.transition, parts.initial)?;
        }
        match parameters.values[parameters.first_of_pairs()..]
            .iter()
            .find(|slope| !slope.is_finite())
        {
            Some(&value) => Err(Error::Range { what: "a move's slope", allowed: "finite", value }),
            None => Ok(parameters),
        }
    }

    /// Parameters with uniform probabilities and every state at its families' origin.
    pub fn neutral(model: &Model, states: usize) -> Result<Self, Error> {
        if check_states(states)? > model.most_states() {
            let (order, most) = (model.terms().noise_order(), model.most_states());
            return Err(Error::Term(format!(
                "noise of order {order} allows at most {most} states"
            )));
        }
        let mut parameters = Self { states: 1, values: Vec::new(), width: 0, pair_width: 0 };
        model.from_free(states, &vec![0.0; model.dimension(states)], &mut parameters);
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

    /// One state's values in all [blocks](Model::blocks): the parameters of each channel's family, then
    /// those of any terms.
    #[inline]
    pub fn emission(&self, state: usize) -> &[f64] {
        &self.values[self.states * (self.states + 1) + state * self.width..][..self.width]
    }

    #[inline]
    fn first_of_pairs(&self) -> usize {
        self.states * (1 + self.states + self.width)
    }

    /// The slopes of a move's log odds against staying, one for each transition covariate.
    #[inline]
    pub fn pair(&self, from: usize, to: usize) -> &[f64] {
        let first = self.first_of_pairs() + (from * self.states + to) * self.pair_width;
        &self.values[first..][..self.pair_width]
    }

    /// The same, to change in place.
    #[inline]
    pub fn pair_mut(&mut self, from: usize, to: usize) -> &mut [f64] {
        let first = self.first_of_pairs() + (from * self.states + to) * self.pair_width;
        &mut self.values[first..][..self.pair_width]
    }

    /// All values: the initial distribution, the transition rows, each state's emission, then the slopes
    /// of each move, row by row.
    #[inline]
    pub fn values(&self) -> &[f64] {
        &self.values
    }

    /// The same, to change in place. They must be left valid.
    pub fn values_mut(&mut self) -> &mut [f64] {
        &mut self.values
    }

    /// The parts, to change in place.
    #[inline]
    pub fn parts_mut(&mut self) -> PartsMut<'_> {
        let (initial, rest) = self.values.split_at_mut(self.states);
        let (transition, rest) = rest.split_at_mut(self.states * self.states);
        PartsMut { initial, transition, emissions: &mut rest[..self.states * self.width] }
    }

    /// Makes room for `states` states, reusing the allocation. Every part must then be written. The
    /// slopes of the moves are 0.
    #[inline]
    pub fn rewrite(&mut self, model: &Model, states: usize) -> PartsMut<'_> {
        (self.states, self.width, self.pair_width) = (states, model.width(), model.pair_width());
        self.values.truncate(self.first_of_pairs());
        self.values.resize(self.first_of_pairs() + states * states * self.pair_width, 0.0);
        self.parts_mut()
    }

    /// Becomes `source` with its states renumbered: new state `i` is old state `order[i]`. A state may
    /// be left out or repeated, and the probabilities then no longer sum to 1.
    pub fn permute_from(&mut self, source: &Self, order: &[usize]) {
        (self.states, self.width, self.pair_width) = (order.len(), source.width, source.pair_width);
        self.values.clear();
        self.values.extend(order.iter().map(|&old| source.initial()[old]));
        for &from in order {
            let row = source.row(from);
            self.values.extend(order.iter().map(|&to| row[to]));
        }
        order.iter().for_each(|&old| self.values.extend_from_slice(source.emission(old)));
        for &from in order.iter().filter(|_| source.pair_width > 0) {
            order.iter().for_each(|&to| self.values.extend_from_slice(source.pair(from, to)));
        }
    }
}
