//! What is known of the posterior's modes, apart from the chains that sample it.
//!
//! Each method that takes a [`Job`] does one bounded piece of work and says whether its goal is
//! met. If it is stopped, it changes nothing.

mod bridging;
mod charting;
mod odds;
mod search;
mod starts;

use std::collections::{BTreeMap, BTreeSet};

use hmm_core::{Engine, Parameters, random};
use hmm_mcmc::mode::{Mode, Objective};
use hmm_mcmc::{Stop, Stopped, Workspace};
use rand::RngExt;
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use self::bridging::Bridge;
pub(crate) use self::charting::Region;
use self::search::{SAME_HEIGHT, Search, race};
use crate::Settings;

/// Mass this many nats below the largest changes no answer.
pub(crate) const NEGLIGIBLE: f64 = 8.0;
/// The most modes remembered for one K.
const MAX_SITES: usize = 6;

/// What one piece of work needs.
#[derive(Clone, Copy)]
pub(crate) struct Job<'a> {
    pub engine: &'a Engine,
    pub observations: f64,
    pub seed: u64,
    pub stop: Stop<'a>,
}

/// A mode that some climb reached.
#[derive(Clone, Debug, Serialize, Deserialize)]
struct Site {
    mode: Mode,
    rough_mass: Option<f64>,
    /// Whether it has been given a chart, or found to need none.
    charted: bool,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Survey {
    searches: Vec<Search>,
    /// The highest modes for each K, highest first.
    sites: BTreeMap<usize, Vec<Site>>,
    /// For each K, the joint searches since the last that found a higher mode.
    fruitless: BTreeMap<usize, usize>,
    supported: usize,
    pub regions: Vec<Region>,
    /// Between each K and K + 1.
    bridges: BTreeMap<usize, Bridge>,
    /// The nominal work of all but the searches.
    pub work: f64,
}

impl Survey {
    pub fn new(engine: &Engine, settings: &Settings) -> Self {
        // Fewer searches could not confirm one another.
        let search = |chain: usize| {
            Search::new(
                engine,
                chain,
                *settings.states.end(),
                random::stream(settings.seed, &[u64::MAX, chain as u64]).random(),
            )
        };
        let searches = (0..settings.chains.max(4)).map(search).collect();
        Self {
            searches,
            sites: BTreeMap::new(),
            fruitless: BTreeMap::new(),
            supported: 1,
            regions: Vec::new(),
            bridges: BTreeMap::new(),
            work: 0.0,
        }
    }

    /// The highest mode known with `states` states.
    pub fn best(&self, states: usize) -> Option<&Mode> {
        Some(&self.sites.get(&states)?.first()?.mode)
    }

    /// The modes known with `states` states, highest first.
    pub fn modes(&self, states: usize) -> impl Iterator<Item = &Mode> {
        self.sites.get(&states).into_iter().flatten().map(|site| &site.mode)
    }

    /// The highest mode that one chain's own search found.
    pub fn own(&self, chain: usize, states: usize) -> Option<&Mode> {
        self.searches[chain].modes(states).first()
    }

    /// How many of the separate searches reached the highest mode known, and how many there are.
    pub fn finders(&self, states: usize) -> (usize, usize) {
        let reached = |chain: &usize| {
            self.own(*chain, states)
                .zip(self.best(states))
                .is_some_and(|(own, best)| best.height - own.height < 1.0)
        };
        ((0..self.searches.len()).filter(reached).count(), self.searches.len())
    }

    /// How far below the highest mode known the least successful search ended.
    pub fn spread(&self, states: usize) -> f64 {
        let shortfall =
            |chain: usize| Some(self.best(states)?.height - self.own(chain, states)?.height);
        (0..self.searches.len()).filter_map(shortfall).fold(0.0, f64::max)
    }

    /// The largest Laplace estimate of a mode's log evidence at this K.
    pub fn rough_mass(&self, states: usize) -> Option<f64> {
        self.sites.get(&states)?.iter().filter_map(|site| site.rough_mass).reduce(f64::max)
    }

    /// The allowed K that seems to have the most mass.
    pub fn favourite(&self, settings: &Settings) -> usize {
        // Laplace's approximation can flatter a spare state.
        let rough = |states: usize| {
            Some(self.rough_mass(states)? - if states > self.supported { 2.0 } else { 0.0 })
        };
        let mass = |states: usize| {
            self.mass(states)
                .map(|mass| mass.value - mass.se)
                .into_iter()
                .chain(rough(states))
                .reduce(f64::max)
        };
        let masses = settings.states.clone().filter_map(|states| Some((states, mass(states)?)));
        masses.max_by(|a, b| a.1.total_cmp(&b.1)).map_or(*settings.states.start(), |best| best.0)
    }

    /// The most states that the data call for: with more, one is spare.
    pub fn supported(&self) -> usize {
        self.supported
    }

    /// The allowed K that have sharp modes of their own and might rival `reference`. Blind jumps can
    /// miss these altogether.
    pub fn contenders(&self, reference: usize, settings: &Settings) -> Vec<usize> {
        let contends = |&states: &usize| {
            states == reference
                || (states <= self.supported && !self.is_ruled_out(states, reference))
        };
        settings.states.clone().filter(contends).collect()
    }

    /// Remembers a mode, and returns whether it is clearly the highest yet for its K.
    fn record(&mut self, mode: Mode) -> bool {
        let sites = self.sites.entry(mode.states()).or_default();
        let is_record = sites.first().is_none_or(|best| mode.height > best.mode.height + 1.0);
        let is_new = sites.iter().all(|site| (site.mode.height - mode.height).abs() > SAME_HEIGHT);
        if is_new && (mode.height.is_finite() || sites.is_empty()) {
            let place = sites.partition_point(|site| site.mode.height > mode.height);
            sites.insert(place, Site { mode, rough_mass: None, charted: false });
            sites.truncate(MAX_SITES);
        }
        is_record
    }

    /// Goal: every search has reached `least` states, and `most` or as many as the data call for.
    pub fn search(&mut self, least: usize, most: usize, job: Job<'_>) -> Result<bool, Stopped> {
        let wanted = least..most;
        if !self.searches.iter().all(|search| search.is_finished(job.engine, &wanted)) {
            self.searches = self
                .searches
                .par_iter()
                .map(|search| search.advanced(job.engine, &wanted, job.stop))
                .collect::<Result<_, _>>()?;
            return Ok(false);
        }
        let found: Vec<Mode> = self
            .searches
            .iter()
            .flat_map(|search| (1..=most).flat_map(|states| search.modes(states)))
            .cloned()
            .collect();
        found.into_iter().for_each(|mode| _ = self.record(mode));
        Ok(true)
    }

    /// Climbs from where chains are, in case they have found what the searches missed.
    pub fn inspect(&mut self, positions: &[Parameters], job: Job<'_>) -> Result<(), Stopped> {
        let climb = |position: &Parameters| {
            race(vec![position.clone()], &mut Workspace::new(job.engine), job.stop)
        };
        for mode in
            positions.par_iter().map(climb).collect::<Result<Vec<_>, _>>()?.into_iter().flatten()
        {
            self.note_find(mode);
        }
        Ok(())
    }

    /// Records a mode; one that is the highest yet is a new lead for its own K and its neighbours.
    fn note_find(&mut self, mode: Mode) {
        let states = mode.states();
        if self.record(mode) {
            (states - 1..=states + 1).for_each(|near| _ = self.fruitless.remove(&near));
        }
    }

    /// Goal: every mode that could matter has a rough mass.
    pub fn appraise(
        &mut self,
        settings: &Settings,
        also: Option<usize>,
        job: Job<'_>,
    ) -> Result<bool, Stopped> {
        self.supported =
            search::supported(self.sites.values().map(|sites| &sites[0].mode), job.engine, 1.6);
        let bar = self.rough_mass(self.favourite(settings)).unwrap_or(f64::NEG_INFINITY)
            - 3.0 * NEGLIGIBLE;
        let wanted = |states: &usize| settings.states.contains(states) || also == Some(*states);
        let Some((&states, sites)) = self.sites.iter_mut().rev().find(|(states, sites)| {
            wanted(states) && sites.iter().any(|site| site.rough_mass.is_none())
        }) else {
            return Ok(true);
        };
        let (size, highest) = (job.engine.model().dimension(states) as f64, sites[0].mode.height);
        let appraise = |(rank, site): (usize, &Site)| match site.rough_mass {
            Some(known) => Ok(known),
            // The evidence cannot exceed the likelihood, so a hopeless K needs no curvature.
            None if site.mode.log_likelihood + size < bar
                || size > hmm_mcmc::chart::MAX_DIMENSION as f64
                || site.mode.height < highest - 3.0 * NEGLIGIBLE
                || (rank > 1 && size * job.engine.costs(states).expectation > 2e8) =>
            {
                Ok(site.mode.height - 0.5 * size * job.observations.max(1.0).ln())
            }
            None => site.mode.rough_mass(&mut Workspace::new(job.engine), job.stop),
        };
        let masses: Vec<f64> =
            sites.par_iter().enumerate().map(appraise).collect::<Result<_, _>>()?;
        sites.iter_mut().zip(masses).for_each(|(site, mass)| site.rough_mass = Some(mass));
        Ok(false)
    }

    /// Goal: at each K that matters, joint searches around the best modes have stopped finding anything
    /// higher. They try hardest where the separate searches disagree.
    pub fn refine(
        &mut self,
        settings: &Settings,
        also: Option<usize>,
        job: Job<'_>,
    ) -> Result<bool, Stopped> {
        if !self.appraise(settings, also, job)? {
            return Ok(false);
        }
        let favourite = self.favourite(settings);
        let near = (favourite.saturating_sub(2)..=favourite + 2)
            .filter(|states| settings.states.contains(states));
        let matter: BTreeSet<usize> =
            near.chain(self.contenders(favourite, settings)).chain(also).collect();
        let is_hopeless = |states: usize| {
            let heights = self.best(favourite).zip(self.best(states));
            states < favourite
                && heights.is_some_and(|(theirs, ours)| {
                    theirs.height - ours.height > 300.0 + 3.0 * self.spread(states)
                })
        };
        let is_open = |&states: &usize| {
            let (finders, searches) = self.finders(states);
            // Where every state is real, a missed mode is a wrong answer, and small data can afford more.
            let effort = if states <= self.supported {
                (2e6 / job.engine.costs(states).expectation).clamp(1.0, 5.0) as usize
            } else {
                1
            };
            // Spare states make many modes of nearly one height, and sampling moves among those.
            let agree = finders * 4 >= searches * 3 || self.spread(states) < 5.0;
            let patience = if is_hopeless(states) && (effort == 1 || also != Some(states)) {
                0
            } else if agree {
                effort - 1
            } else if finders > 1 {
                2 * effort - 1
            } else {
                3 * effort
            };
            states > 1 && self.fruitless.get(&states).copied().unwrap_or(0) < patience
        };
        let Some(states) = matter.into_iter().find(is_open) else { return Ok(true) };
        let attempt = |chain: usize| {
            race(self.variations(states, chain, job), &mut Workspace::new(job.engine), job.stop)
        };
        let found: Vec<Vec<Mode>> =
            (0..self.searches.len()).into_par_iter().map(attempt).collect::<Result<_, _>>()?;
        *self.fruitless.entry(states).or_default() += 1;
        found.into_iter().flatten().for_each(|mode| self.note_find(mode));
        Ok(false)
    }

    /// Starts near the best modes known: with one state fewer, one more, or one moved elsewhere.
    fn variations(&self, states: usize, chain: usize, job: Job<'_>) -> Vec<Parameters> {
        let (model, rng) = (job.engine.model(), &mut random::stream(job.seed, &[chain as u64]));
        let mut found = Vec::new();
        for _ in 0..states.div_ceil(3) {
            let reduced = |mode: &Mode, rng: &mut hmm_core::Generator| {
                starts::reduced(model, &mode.parameters, rng.random_range(0..mode.states()))
            };
            found.extend(self.best(states + 1).map(|larger| reduced(larger, rng)));
            let rivals: Vec<&Mode> = self.modes(states).take(3).collect();
            let moved = [rivals[0], rivals[rng.random_range(0..rivals.len())]]
                .map(|mode| reduced(mode, rng));
            for smaller in moved.iter().chain(self.best(states - 1).map(|mode| &mode.parameters)) {
                found.push(starts::divided(model, smaller, rng.random_range(0..states - 1), rng));
            }
        }
        found
    }

    /// Random starts. With a spare state the posterior's mode is often a saddle of the likelihood.
    pub fn scatter(&self, states: usize, job: Job<'_>) -> Vec<Parameters> {
        let rng = &mut random::stream(job.seed, &[states as u64]);
        let centres = self.best(1).into_iter().cycle().take(12);
        centres
            .map(|centre| starts::scattered(job.engine.model(), &centre.parameters, states, rng))
            .collect()
    }

    /// The highest point of `objective` near the modes known at this K, or near `extra` starts.
    pub fn summit(
        &self,
        states: usize,
        objective: Objective,
        extra: &[Parameters],
        job: Job<'_>,
    ) -> Result<Option<Mode>, Stopped> {
        let gradient = job.engine.costs(states).expectation;
        let near = self.best(states).map_or(0.0, |best| best.height - 2.0 * NEGLIGIBLE);
        let known =
            self.modes(states).filter(|mode| mode.height >= near).map(|mode| &mode.parameters);
        let starts: Vec<&Parameters> =
            known.chain(extra).take((2e6 / gradient).max(1.0) as usize).collect();
        let climb = |start: &Parameters| {
            Mode::climb(
                start,
                objective,
                (4e9 / gradient).clamp(40.0, 1000.0) as usize,
                1e-6,
                &mut Workspace::new(job.engine),
                job.stop,
            )
        };
        let summits: Vec<Mode> = starts.into_par_iter().map(climb).collect::<Result<_, _>>()?;
        Ok(summits.into_iter().max_by(|a, b| a.height.total_cmp(&b.height)))
    }
}
