//! One form in the screen: its best mode at each K, and Laplace's approximation there.

use std::collections::BTreeMap;
use std::ops::RangeInclusive;

use hmm_core::{Counts, Engine, Generator, Parameters, simplex};
use hmm_mcmc::chart::MAX_DIMENSION;
use hmm_mcmc::mode::Mode;
use hmm_mcmc::{Stop, Stopped, Workspace};

use super::DEPARTURE_ODDS;
use crate::StateProbability;
use crate::survey::{Survey, race, starts};

/// The most states of the last K that are divided to start the next.
const DIVISIONS: usize = 3;
/// Every start climbs for so many iterations, and the best goes on for so many.
const HEAT: usize = 12;
const FINAL: usize = 80;
/// A mode must be this much higher than the one known to replace it.
const GAIN: f64 = 0.5;
/// A state must add this many nats to be favoured, since Laplace's approximation is no finer.
const PARSIMONY: f64 = 1.0;
/// A form is dear if a gradient takes more work than this, and so many times that of another.
const DEAR: f64 = 5e4;
const DEARER: f64 = 20.0;

pub(super) struct Entry {
    pub departures: Vec<usize>,
    pub engine: Engine,
    pub log_constant: f64,
    pub least_stay: f64,
    pub allowed: RangeInclusive<usize>,
    /// The best mode at each K tried, with its log evidence.
    pub modes: BTreeMap<usize, (Mode, f64)>,
    /// The full search, once it has had one.
    pub survey: Option<Survey>,
}

impl Entry {
    fn allowed_masses(&self) -> impl Iterator<Item = (usize, f64)> {
        self.modes.range(self.allowed.clone()).map(|(&states, own)| (states, own.1))
    }

    /// The log evidence, summed over the allowed K.
    pub fn log_evidence(&self) -> f64 {
        simplex::normalize_logs(&mut self.allowed_masses().map(|own| own.1).collect::<Vec<_>>())
            + self.log_constant
    }

    pub fn log_prior(&self) -> f64 {
        self.departures.len() as f64 * DEPARTURE_ODDS.ln()
    }

    /// The log of its posterior probability, up to a constant.
    pub fn score(&self) -> f64 {
        self.log_evidence() + self.log_prior()
    }

    /// The allowed K with the most evidence, or the smallest of a plateau.
    pub fn favourite(&self) -> usize {
        let merit = |&(states, mass): &(usize, f64)| mass - PARSIMONY * states as f64;
        self.allowed_masses()
            .max_by(|a, b| merit(a).total_cmp(&merit(b)))
            .map_or(*self.allowed.start(), |best| best.0)
    }

    /// P(K | y) by Laplace's approximation, with errors for odds that are a nat out.
    pub fn rough_states(&self) -> Vec<StateProbability> {
        let total = self.log_evidence() - self.log_constant;
        let share = |(k, mass): (usize, f64)| {
            let probability = (mass - total).exp().max(0.0);
            StateProbability { k, probability, mcse: probability * (1.0 - probability) }
        };
        self.allowed_masses().map(share).collect()
    }

    /// The nominal work of a gradient, at the nearest K that it allows.
    pub fn cost(&self, states: usize) -> f64 {
        self.engine.costs(states.min(*self.allowed.end())).expectation
    }

    /// Whether it would take minutes to sample where `other` takes seconds.
    pub fn is_dear_beside(&self, other: &Self, states: usize) -> bool {
        let cost = self.cost(states.max(2));
        cost > DEAR && cost > DEARER * other.cost(states.max(2))
    }

    pub fn best(&self, states: usize) -> Option<&Parameters> {
        self.modes.get(&states).map(|own| &own.0.parameters)
    }

    /// The smallest K past its favourite, or among those that are not allowed, that it has not tried.
    pub fn untried(&self) -> Option<usize> {
        let first = self.allowed_masses().next().map_or(1, |_| self.favourite());
        let next = (first..).find(|states| !self.modes.contains_key(states))?;
        let is_rising = next <= *self.allowed.start() || next == first + 1;
        (is_rising && next <= *self.allowed.end()).then_some(next)
    }

    /// What the state before `states` added to the log evidence; infinite if that is not known.
    pub fn last_gain(&self, states: usize) -> f64 {
        let mass = |back: usize| Some(self.modes.get(&states.checked_sub(back)?)?.1);
        mass(1).zip(mass(2)).map_or(f64::INFINITY, |(last, before)| last - before)
    }

    /// Starts at this K from its own modes with one state fewer and one more.
    pub fn own_starts(&self, states: usize, rng: &mut Generator) -> Vec<Parameters> {
        let (model, mut found) = (self.engine.model(), Vec::new());
        if let Some(smaller) = self.best(states - 1) {
            let first = rand::RngExt::random_range(rng, 0..states - 1);
            let parents = (first..).take(DIVISIONS.min(states)).map(|parent| parent % (states - 1));
            found.extend(parents.map(|parent| starts::divided(model, smaller, parent, rng)));
        }
        if let Some(larger) = self.best(states + 1) {
            found.extend((0..=states).map(|state| starts::reduced(model, larger, state)));
        }
        found
    }

    /// Climbs from starts with `states` states, and keeps the result if it is the best there yet.
    pub fn try_starts(&mut self, starts: &[Parameters], stop: Stop<'_>) -> Result<(), Stopped> {
        let heat = race::climb_all(starts, HEAT, &self.engine, stop)?;
        let Some(leader) = heat.into_iter().max_by(|a, b| a.height.total_cmp(&b.height)) else {
            return Ok(());
        };
        let mode = race::climb_all(&[leader.parameters], FINAL, &self.engine, stop)?.remove(0);
        self.keep(mode, stop)
    }

    fn has_brief_stays(&mut self, parameters: &Parameters) -> bool {
        let mut counts = Counts::default();
        self.engine.expected_counts(parameters, &mut counts);
        let (mut moves, mut stays) = (0.0, 0.0);
        for state in 0..parameters.states() {
            moves += counts.row(state).iter().sum::<f64>();
            stays += counts.row(state)[state];
        }
        (moves - stays) * self.least_stay > moves
    }

    pub fn keep(&mut self, mode: Mode, stop: Stop<'_>) -> Result<(), Stopped> {
        let (states, size) = (mode.states(), self.engine.model().dimension(mode.states()));
        if self.modes.get(&states).is_some_and(|known| known.0.height + GAIN > mode.height) {
            return Ok(());
        }
        let mass = match mode.height.is_finite() && size <= MAX_DIMENSION {
            _ if self.has_brief_stays(&mode.parameters) => f64::NEG_INFINITY,
            true => mode.rough_mass(&mut Workspace::new(&self.engine), stop)?,
            false => {
                mode.height - 0.5 * size as f64 * self.engine.panel().observations().max(1.0).ln()
            }
        };
        self.modes.insert(states, (mode, mass.max(f64::NEG_INFINITY)));
        Ok(())
    }
}
