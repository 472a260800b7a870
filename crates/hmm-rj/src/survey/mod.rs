//! What is known of the posterior's modes and of each K's odds, apart from the chains that sample it.
//!
//! Each method that takes a [`Job`] does one bounded piece of work and says whether its goal is
//! met. If it is stopped, it changes nothing.

mod bridging;
mod charting;
pub(crate) mod misfit;
mod odds;
pub(crate) mod race;
mod recall;
mod search;
pub(crate) mod starts;

use std::collections::BTreeMap;
use std::ops::RangeInclusive;

use hmm_core::{Engine, Model, Parameters};
use hmm_mcmc::bridge::LogRatio;
use hmm_mcmc::chart::MAX_DIMENSION;
use hmm_mcmc::mode::Mode;
use hmm_mcmc::{Stop, Stopped, Workspace};
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use self::bridging::Bridge;
pub(crate) use self::charting::Region;
pub(crate) use self::search::{Effort, Leads};

/// Mass this many nats below the largest changes no answer.
pub(crate) const NEGLIGIBLE: f64 = 8.0;
/// A mode this far below the highest has no mass, whatever its width.
const HOPELESS: f64 = 3.0 * NEGLIGIBLE;
/// Modes whose heights differ by less than this are taken to be the same.
const SAME_HEIGHT: f64 = 0.15;
/// A mode must beat the highest by this much to be a new lead.
const CLEAR_GAIN: f64 = 1.0;
/// A chain that starts in a mode within this many nats of the highest can be left to find its way.
pub(crate) const COMPETITIVE: f64 = 5.0;
/// The most modes remembered for one K.
const MAX_SITES: usize = 6;
/// Only the two highest modes get a curvature that takes more work than this.
const DEAR_CURVATURE: f64 = 2e8;
/// A spare state gains about half a nat a parameter, and up to this much more by choosing its place.
const CHANCE_GAIN: f64 = 3.0;
/// A real state gains this many times what a spare one can.
const CLEARLY_REAL: f64 = 1.6;
/// The work of a move beside its pass over the data, which matters where the data are few.
pub(crate) const OVERHEAD: f64 = 1e3;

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

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Survey {
    /// The highest modes for each K, highest first.
    sites: BTreeMap<usize, Vec<Site>>,
    efforts: BTreeMap<usize, Effort>,
    leads: Leads,
    /// Whether the K beyond the search have been tried for cycles.
    has_tried_cycles: bool,
    supported: usize,
    regions: Vec<Region>,
    /// Between each K and K + 1.
    bridges: BTreeMap<usize, Bridge>,
    /// Log evidences, and log odds of K + 1 against K, from a saved fit whose tuning is gone.
    recalled_masses: BTreeMap<usize, LogRatio>,
    recalled_odds: BTreeMap<usize, LogRatio>,
    /// The nominal work of all but the search.
    pub work: f64,
}

impl Survey {
    /// The highest mode known with `states` states.
    pub fn best(&self, states: usize) -> Option<&Mode> {
        self.modes(states).next()
    }

    /// The modes known with `states` states, highest first.
    pub fn modes(&self, states: usize) -> impl Iterator<Item = &Mode> {
        self.sites.get(&states).into_iter().flatten().map(|site| &site.mode)
    }

    /// Where a chain or a walker starts: in one of the highest modes, which they take in turn.
    pub fn scattered_start(&self, walker: usize, states: usize) -> Option<Parameters> {
        let bar = self.best(states)?.height - COMPETITIVE;
        let count = self.modes(states).filter(|mode| mode.height >= bar).count().max(1);
        Some(self.modes(states).nth(walker % count)?.parameters.clone())
    }

    /// A draw from the heaviest mode at this K if it has a chart, and otherwise a high mode.
    pub fn start(&self, walker: usize, states: usize) -> Option<Parameters> {
        let drawn = self.heaviest(states).map(|region| region.pilot.draw(walker).clone());
        drawn.or_else(|| self.scattered_start(walker, states))
    }

    /// The largest Laplace estimate of a mode's log evidence at this K.
    pub fn rough_mass(&self, states: usize) -> Option<f64> {
        self.sites.get(&states)?.iter().filter_map(|site| site.rough_mass).reduce(f64::max)
    }

    /// The allowed K that most surely has much mass.
    pub fn favourite(&self, allowed: &RangeInclusive<usize>) -> usize {
        let evidences = self.evidences(true);
        let masses = allowed.clone().filter_map(|states| {
            let mass = evidences.of(states)?;
            Some((states, mass.value - 0.5 * mass.se))
        });
        masses.max_by(|a, b| a.1.total_cmp(&b.1)).map_or(*allowed.start(), |best| best.0)
    }

    /// The most states that the data call for: with more, one is spare.
    pub fn supported(&self) -> usize {
        self.supported.max(1)
    }

    /// The largest K whose best mode gains `strictness` times what spare states could on all smaller K.
    fn largest_gainful(&self, model: &Model, strictness: f64) -> usize {
        let mut modes = self.sites.values().map(|sites| &sites[0].mode);
        let Some(mut leader) = modes.next() else { return 1 };
        let mut largest = 1;
        for mode in modes {
            let added = model.dimension(mode.states()) - model.dimension(leader.states());
            let gain = mode.log_likelihood - leader.log_likelihood;
            if gain > strictness * (0.5 * added as f64 + CHANCE_GAIN) {
                largest = mode.states();
            }
            if gain > 0.0 {
                leader = mode;
            }
        }
        largest
    }

    /// The allowed K that have sharp modes of their own and might rival `reference`. Blind jumps can
    /// miss these altogether.
    pub fn contenders(&self, reference: usize, allowed: &RangeInclusive<usize>) -> Vec<usize> {
        let evidences = self.evidences(true);
        let contends = |&states: &usize| {
            states == reference
                || (states <= self.supported() && !evidences.rules_out(states, reference))
        };
        allowed.clone().filter(contends).collect()
    }

    /// Remembers a mode. One that is clearly the highest yet is a new lead for its own K and its
    /// neighbours, and outdates what was measured without it.
    fn record(&mut self, mode: Mode, model: &Model) {
        let states = mode.states();
        let sites = self.sites.entry(states).or_default();
        let gain = sites.first().map_or(0.0, |best| mode.height - best.mode.height);
        let is_new = sites.iter().all(|site| (site.mode.height - mode.height).abs() > SAME_HEIGHT);
        if is_new && (mode.height.is_finite() || sites.is_empty()) {
            let place = sites.partition_point(|site| site.mode.height > mode.height);
            sites.insert(place, Site { mode, rough_mass: None, charted: false });
            sites.truncate(MAX_SITES);
        }
        if gain > CLEAR_GAIN {
            self.reopen(states, gain);
        }
        if gain > COMPETITIVE {
            self.recalled_masses.remove(&states);
            for lower in [states - 1, states] {
                self.bridges.remove(&lower);
                self.recalled_odds.remove(&lower);
            }
        }
        self.supported = self.largest_gainful(model, CLEARLY_REAL);
    }

    /// Goal: every mode of a `wanted` K has a rough mass.
    fn appraise(&mut self, wanted: impl Fn(usize) -> bool, job: Job<'_>) -> Result<bool, Stopped> {
        let masses = self.sites.keys().filter(|&&states| wanted(states));
        let bar = masses.filter_map(|&states| self.rough_mass(states)).fold(f64::MIN, f64::max);
        let is_open = |sites: &[Site]| sites.iter().any(|site| site.rough_mass.is_none());
        let mut open = self.sites.iter_mut().filter(|entry| wanted(*entry.0) && is_open(entry.1));
        let Some((&states, sites)) = open.next_back() else { return Ok(true) };
        let (size, highest) = (job.engine.model().dimension(states), sites[0].mode.height);
        let is_dear = size as f64 * job.engine.costs(states).expectation > DEAR_CURVATURE;
        let appraise = |(rank, site): (usize, &Site)| {
            let Mode { log_likelihood, height, .. } = site.mode;
            // The evidence cannot exceed the likelihood.
            let is_hopeless =
                log_likelihood + (size as f64) < bar - HOPELESS || height < highest - HOPELESS;
            match site.rough_mass {
                Some(known) => Ok(known),
                None if is_hopeless || size > MAX_DIMENSION || (rank > 1 && is_dear) => {
                    Ok(height - 0.5 * size as f64 * job.observations.max(1.0).ln())
                }
                None => site.mode.rough_mass(&mut Workspace::new(job.engine), job.stop),
            }
        };
        let masses: Vec<f64> =
            sites.par_iter().enumerate().map(appraise).collect::<Result<_, _>>()?;
        sites.iter_mut().zip(masses).for_each(|(site, mass)| site.rough_mass = Some(mass));
        Ok(false)
    }
}
