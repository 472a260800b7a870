//! The shift of a channel's mean: a linear combination of regressors and of the subject's level.
//!
//! The regressors run: the covariates at each lag up to the order of the noise, the channel's own past
//! values, then the logarithm of any exposure. All are centred.

use super::effects::Effects;
use super::{ChannelTerms, Role};
use crate::family::Link;

/// The terms of one channel, and where their numbers stand among those of a state.
#[derive(Debug)]
pub(crate) struct Design {
    pub terms: ChannelTerms,
    /// The slopes, the lags, the noise, then the spread of the subjects.
    pub effects: Effects,
    /// The places in an emission of the family's mean and of the first effect.
    pub location: usize,
    pub first: usize,
    /// The place among the statistics of the information about the first effect.
    pub information: usize,
}

/// The coefficients of a shift, or the derivatives of a log-likelihood in them.
#[derive(Debug, Default)]
pub(crate) struct Shift {
    pub constant: f64,
    pub level: f64,
    pub regressors: Vec<f64>,
}

impl Design {
    fn first_past_value(&self) -> usize {
        (1 + self.terms.noise.order) * self.terms.slopes.len()
    }

    pub fn regressors(&self) -> usize {
        self.first_past_value() + self.terms.memory() + usize::from(self.terms.offset.is_some())
    }

    /// One regressor at a step. `covariate(column, lag)` and `past(lag)` give what the panel has, the
    /// second on the link scale.
    pub fn regressor(
        &self,
        index: usize,
        covariate: impl Fn(usize, usize) -> f64,
        past: impl Fn(usize) -> f64,
    ) -> f64 {
        let ChannelTerms { slopes, offset, centre, .. } = &self.terms;
        match (index.checked_sub(self.first_past_value()), offset) {
            (None, _) => {
                let own = &slopes[index % slopes.len()].covariate;
                covariate(own.column, index / slopes.len()) - own.centre
            }
            (Some(back), Some(column)) if back == self.terms.memory() => covariate(*column, 0).ln(),
            // A zero among positive values has no logarithm, and counts as a typical value.
            (Some(back), _) if past(back + 1).is_infinite() => 0.0,
            (Some(back), _) => past(back + 1) - centre,
        }
    }

    /// The coefficient in `shift` that an effect adds to, in the mean of the step `lag` steps back.
    fn entry<'a>(&self, role: Role, lag: usize, shift: &'a mut Shift) -> Option<&'a mut f64> {
        match role {
            Role::Slope(index) => {
                Some(&mut shift.regressors[lag * self.terms.slopes.len() + index])
            }
            Role::Lag(back) => {
                Some(&mut shift.regressors[self.first_past_value() + lag + back - 1])
            }
            Role::Subjects => Some(&mut shift.level),
            _ => None,
        }
    }

    /// The place in an emission of the noise's coefficient at each lag that `history` reaches.
    fn noise(&self, history: usize) -> impl Iterator<Item = (usize, usize)> + use<> {
        let first = self.first + self.terms.slopes.len() + self.terms.lags.order;
        (1..history.min(self.terms.noise.order + 1)).zip(first..)
    }

    /// Adds `factor` times a state's effects on the mean of the step `lag` steps back.
    fn add_effects(&self, emission: &[f64], lag: usize, factor: f64, shift: &mut Shift) {
        for (effect, value) in self.effects.0.iter().zip(&emission[self.first..]) {
            if let Some(entry) = self.entry(effect.role, lag, shift) {
                *entry += factor * value;
            }
        }
    }

    /// The shift given the emissions of the present state and then of those before it.
    pub fn shift(&self, link: Link, history: &[&[f64]]) -> Shift {
        let mut shift = Shift { regressors: vec![0.0; self.regressors()], ..Shift::default() };
        if let (Some(_), Some(last)) = (self.terms.offset, shift.regressors.last_mut()) {
            *last = 1.0;
        }
        self.add_effects(history[0], 0, 1.0, &mut shift);
        for (lag, place) in self.noise(history.len()) {
            let (share, before) = (history[0][place], history[lag]);
            shift.regressors[self.first_past_value() + lag - 1] += share;
            shift.constant -= share * (link.apply(before[self.location]) - self.terms.centre);
            self.add_effects(before, lag, -share, &mut shift);
        }
        shift
    }

    /// Takes the derivatives in a [`shift`](Self::shift) back to the emissions. `add` gets a place in
    /// the history, a place in that emission, and the derivative.
    pub fn pull(
        &self,
        link: Link,
        history: &[&[f64]],
        mut slopes: Shift,
        mut add: impl FnMut(usize, usize, f64),
    ) {
        for (effect, place) in self.effects.0.iter().zip(self.first..) {
            add(0, place, self.entry(effect.role, 0, &mut slopes).map_or(0.0, |slope| *slope));
        }
        for (lag, place) in self.noise(history.len()) {
            let (share, before) = (history[0][place], history[lag]);
            let (location, constant) = (before[self.location], slopes.constant);
            let mut in_share = slopes.regressors[self.first_past_value() + lag - 1]
                - constant * (link.apply(location) - self.terms.centre);
            add(lag, self.location, -share * constant / link.slope(location));
            for (effect, place) in self.effects.0.iter().zip(self.first..) {
                let slope = self.entry(effect.role, lag, &mut slopes).map_or(0.0, |slope| *slope);
                in_share -= before[place] * slope;
                add(lag, place, -share * slope);
            }
            add(0, place, in_share);
        }
    }
}
