//! The stepwise search over forms.
//!
//! Forms rise in K together, so that the best is known before any climbs far. The neighbours of the best,
//! with one departure more or fewer, join until no new form leads. The leader then gets the full search, and
//! whatever that finds is offered to the others.

use std::collections::BTreeSet;

use hmm_core::{Engine, Error, Generator, Panel, Parameters, random};
use hmm_mcmc::{Stop, Stopped};
use rand::RngExt;

use super::transfer::{transfer, typical};
use super::{Candidate, Entry, Menu, is_too_dear};
use crate::Settings;
use crate::survey::{Job, Survey};

/// A sample of long sequences is of windows, each this share of it.
const WINDOWS: usize = 10;
/// A form stops rising in K once this many more states like its last would leave it so far behind.
const HOPES: f64 = 3.0;
const BEHIND: f64 = 12.0;
/// A runner-up within this many nats has its neighbours tried too.
const CLOSE: f64 = 3.0;
/// The most leaders that get the full search.
const CONFIRMATIONS: usize = 3;

pub(super) struct Screen<'a> {
    panel: Panel,
    pub is_sampled: bool,
    /// Whether forms that are dear beside the base are left out.
    pub is_hasty: bool,
    menu: Menu<'a>,
    settings: &'a Settings,
    stop: Stop<'a>,
    report: &'a (dyn Fn(&[usize]) + Sync),
    rng: Generator,
    /// The base comes first. Each of the others has the entry that it was reached from.
    entries: Vec<(Entry, usize)>,
    tried: BTreeSet<Vec<usize>>,
}

/// Every so many windows of the panel, so that about `steps` are left.
fn sample(panel: &Panel, steps: usize) -> Result<Panel, Error> {
    let window = steps / WINDOWS;
    let windows = panel.spans().flat_map(|(span, weight)| {
        span.clone().step_by(window).map(move |start| (start..span.end.min(start + window), weight))
    });
    panel.select(&windows.step_by(panel.steps().div_ceil(steps)).collect::<Vec<_>>())
}

impl<'a> Screen<'a> {
    /// A panel with more than `most_steps` is screened on an even sample.
    pub fn new(
        (panel, most_steps): (&Panel, usize),
        menu: Menu<'a>,
        settings: &'a Settings,
        stop: Stop<'a>,
        report: &'a (dyn Fn(&[usize]) + Sync),
    ) -> Result<Self, Error> {
        let base =
            (menu.build)(&[]).ok_or_else(|| Error::Term("the base form has no model".into()))?;
        settings.check_for(&base.model)?;
        let is_sampled = panel.steps() > most_steps;
        let panel = if is_sampled { sample(panel, most_steps)? } else { panel.clone() };
        let (rng, tried) =
            (random::stream(settings.seed, &[u64::MAX - 1]), BTreeSet::from([Vec::new()]));
        let mut screen = Self {
            panel,
            is_sampled,
            is_hasty: false,
            menu,
            settings,
            stop,
            report,
            rng,
            entries: Vec::new(),
            tried,
        };
        screen.entries.push((screen.entry(Vec::new(), base)?, 0));
        Ok(screen)
    }

    fn entry(&self, departures: Vec<usize>, candidate: Candidate) -> Result<Entry, Error> {
        let engine = Engine::new(self.panel.clone(), &candidate.model)?.with_threads(false);
        let (least, most) = self.settings.states.clone().into_inner();
        Parameters::neutral(&candidate.model, least)?;
        let allowed = least..=most.min(candidate.model.most_states());
        let log_constant = candidate.log_constant + self.of_regressors(&engine);
        Ok(Entry {
            departures,
            engine,
            log_constant,
            least_stay: candidate.least_stay,
            allowed,
            modes: Default::default(),
            survey: None,
        })
    }

    /// The log density of the values that the base models and `engine` takes only as regressors. Such a form
    /// has them come from the base's one state, so that all forms account for the same data.
    fn of_regressors(&self, engine: &Engine) -> f64 {
        let Some((base, single)) =
            self.entries.first().and_then(|(base, _)| Some((&base.engine, base.best(1)?)))
        else {
            return 0.0;
        };
        let mut total = 0.0;
        for (channel, (slot, own)) in
            base.model().slots().iter().zip(self.panel.channels()).enumerate()
        {
            for (span, weight) in self.panel.spans() {
                for step in span.filter(|&step| {
                    base.is_modelled(channel, step) && !engine.is_modelled(channel, step)
                }) {
                    let (family, cell) = (slot.family(), own.cells(step..step + 1));
                    let mut log = [family.log_constant(cell.values[0], cell.trials_at(0))];
                    family.add_log_density(&single.emission(0)[slot.parameters()], cell, &mut log);
                    total += weight as f64 * log[0];
                }
            }
        }
        total
    }

    /// The places of the entries, best first.
    fn ranking(&self) -> Vec<usize> {
        let mut places: Vec<usize> = (0..self.entries.len()).collect();
        places.sort_by(|&a, &b| self.entries[b].0.score().total_cmp(&self.entries[a].0.score()));
        places
    }

    /// The place of the best entry that is not [too dear](is_too_dear) to sample.
    fn leader(&self) -> usize {
        let all: Vec<&Entry> = self.entries.iter().map(|own| &own.0).collect();
        self.ranking().into_iter().find(|&place| !is_too_dear(all[place], &all)).unwrap_or(0)
    }

    pub fn into_ranked(self) -> Vec<Entry> {
        let mut entries: Vec<Entry> = self.entries.into_iter().map(|own| own.0).collect();
        // A form that was stopped before its first score has nothing to report.
        entries.retain(|entry| entry.departures.is_empty() || entry.score().is_finite());
        entries.sort_by(|a, b| b.score().total_cmp(&a.score()));
        entries
    }

    /// Tries one entry at one K, from its own modes and from that of the entry at `source`.
    fn try_at(&mut self, place: usize, states: usize, source: usize) -> Result<(), Stopped> {
        let (entry, source) = (&self.entries[place].0, &self.entries[source].0);
        (self.report)(&entry.departures);
        let mut starts = entry.own_starts(states, &mut self.rng);
        if entry.is_dear_beside(&self.entries[0].0, states) && source.best(states).is_some() {
            starts.truncate(1);
        }
        starts.extend(
            source.best(states).and_then(|mode| transfer(&source.engine, mode, &entry.engine)),
        );
        if starts.is_empty() {
            starts.extend(
                typical(&entry.engine, states).or(Parameters::neutral(
                    entry.engine.model(),
                    states,
                )
                .ok()),
            );
        }
        self.entries[place].0.try_starts(&starts, self.stop)
    }

    /// Raises K in every form that may yet matter, lowest first. The base always goes as far as it gains.
    fn rise(&mut self) -> Result<(), Stopped> {
        loop {
            let leader = &self.entries[self.ranking()[0]].0;
            let best = leader.score();
            let next = |(place, (entry, _)): (usize, &(Entry, usize))| {
                let states = entry.untried()?;
                // A dear form must lead before it looks past the leader's K.
                let is_rash = entry.is_dear_beside(&self.entries[0].0, states)
                    && entry.score() < best
                    && states > leader.favourite();
                let is_hopeless =
                    is_rash || entry.score() + HOPES * entry.last_gain(states) < best - BEHIND;
                (place == 0 || states <= *entry.allowed.start() || !is_hopeless)
                    .then_some((states, place))
            };
            let Some((states, place)) = self.entries.iter().enumerate().filter_map(next).min()
            else {
                return Ok(());
            };
            self.try_at(place, states, self.entries[place].1)?;
        }
    }

    /// Adds the forms that have one departure more or fewer than the entry at `place`.
    fn add_neighbours(&mut self, place: usize) -> Result<(), Stopped> {
        for departure in 0..self.menu.departures {
            Stopped::check(self.stop)?;
            let mut departures = self.entries[place].0.departures.clone();
            match departures.binary_search(&departure) {
                Ok(at) => _ = departures.remove(at),
                Err(at) => departures.insert(at, departure),
            }
            let candidate = self
                .tried
                .insert(departures.clone())
                .then(|| (self.menu.build)(&departures))
                .flatten();
            // A form whose support the data leave has no probability.
            let entry = candidate.and_then(|candidate| self.entry(departures, candidate).ok());
            let is_skipped =
                |entry: &Entry| self.is_hasty && entry.is_dear_beside(&self.entries[0].0, 2);
            let entry = entry.filter(|entry| !is_skipped(entry));
            self.entries.extend(entry.map(|entry| (entry, place)));
        }
        Ok(())
    }

    /// Screens until no new form leads. `known` are parameters of the base to climb from.
    pub fn run(&mut self, known: &[Parameters]) -> Result<(), Stopped> {
        if self.entries[0].0.best(1).is_none() {
            self.try_at(0, 1, 0)?;
            self.add_neighbours(0)?;
        }
        for start in known {
            self.entries[0].0.try_starts(std::slice::from_ref(start), self.stop)?;
        }
        loop {
            self.rise()?;
            let (ranking, count) = (self.ranking(), self.entries.len());
            let bar = self.entries[ranking[0]].0.score() - CLOSE;
            self.share(ranking[0])?;
            for &place in ranking.iter().take(2) {
                if self.entries[place].0.score() >= bar {
                    self.add_neighbours(place)?;
                }
            }
            self.rise()?;
            if self.entries.len() == count && self.ranking()[0] == ranking[0] {
                return Ok(());
            }
        }
    }

    /// Offers the leader's favourite mode to every form that has not been tried at that K from there.
    fn share(&mut self, leader: usize) -> Result<(), Stopped> {
        let states = self.entries[leader].0.favourite();
        for place in (0..self.entries.len()).filter(|&place| place != leader) {
            let ((entry, source), best) = (&self.entries[place], &self.entries[leader].0);
            let is_near =
                entry.departures.iter().filter(|own| !best.departures.contains(own)).count() <= 1;
            let is_fresh = *source != leader || entry.best(states).is_none();
            let could_matter =
                entry.best(states).is_none() || entry.score() > best.score() - 2.0 * BEHIND;
            if is_near && is_fresh && could_matter && entry.allowed.contains(&states) {
                self.try_at(place, states, leader)?;
                self.entries[place].1 = leader;
            }
        }
        Ok(())
    }

    /// Gives the leader the full search, and screens again if that changes its modes.
    pub fn confirm(&mut self) -> Result<(), Stopped> {
        for _ in 0..if self.is_sampled { 0 } else { CONFIRMATIONS } {
            let leader = self.leader();
            let entry = &mut self.entries[leader].0;
            if entry.survey.is_some() {
                break;
            }
            (self.report)(&entry.departures);
            let (mut survey, engine, before) =
                (Survey::default(), entry.engine.clone(), entry.score());
            let mut job = Job {
                engine: &engine,
                observations: self.panel.observations(),
                seed: self.rng.random(),
                stop: self.stop,
            };
            while !survey.search(&entry.allowed, None, job)? {
                job.seed = self.rng.random();
            }
            let own: Vec<Parameters> = entry.best(entry.favourite()).into_iter().cloned().collect();
            survey.inspect(&own, job)?;
            for mode in (1..=survey.supported().min(*entry.allowed.end()))
                .filter_map(|states| survey.best(states))
            {
                entry.keep(mode.clone(), self.stop)?;
            }
            entry.survey = Some(survey);
            if entry.score() > before + CLOSE {
                // No other form has seen these modes.
                self.entries.iter_mut().enumerate().for_each(|(place, own)| own.1 = place);
                self.run(&[])?;
            }
        }
        Ok(())
    }
}
