//! Gives the modes that matter a chart each, and weighs them by annealing.

use hmm_core::{Engine, Parameters, simplex};
use hmm_mcmc::bridge::{self, Crossings, LogRatio};
use hmm_mcmc::chart::{self, Chart, Pilot, WALKERS};
use hmm_mcmc::{Kernel, Stopped, Workspace};
use serde::{Deserialize, Serialize};

use super::odds::SURELY_LIGHT;
use super::{Job, NEGLIGIBLE, OVERHEAD, Survey};
use crate::jump::{Mixture, Shuffle};

/// The most charts for one K.
const MAX_CHARTS: usize = 4;
/// The gap between the two directions' log weights, in nats, that annealing is lengthened to.
const GAP: f64 = 2.5;
/// The passes that each walker must have made before their error is believed.
const FEWEST_PASSES: usize = 16;
/// After this many, the ladder is no longer lengthened, and a region with no estimate is given up.
const TRIAL_PASSES: usize = 4 * FEWEST_PASSES;
/// The work of one batch of passes. A pass each way and the rest between them take this many ladders.
const BATCH_WORK: f64 = 3e8;
const LADDERS_A_PASS: f64 = 3.0;
/// Passes whose estimate is this precise overlap enough to be accepted as jumps.
const CROSSABLE: f64 = 1.0;
/// A mode's log-likelihood lies at most this many sds above that of the draws around it.
const SUMMIT_SDS: f64 = 5.0;
/// No draw lies further below the mean log-likelihood than so many sds and so many nats.
const DEPTH: (f64, f64) = (8.0, 6.0);
/// A chart takes about this many gradients, and so many more for each parameter.
const CHART_GRADIENTS: (f64, f64) = (6000.0, 200.0);

/// A charted mode.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Region {
    pub pilot: Pilot,
    /// Passes with the present ladder, for each walker.
    crossings: Vec<Crossings>,
    /// The log evidence of its cell.
    pub mass: Option<LogRatio>,
    annealing_work: f64,
}

impl Region {
    pub fn states(&self) -> usize {
        self.pilot.chart.states()
    }

    /// Whether its passes in the two directions overlap, so that they can be accepted as jumps.
    pub fn is_crossable(&self) -> bool {
        self.mass.is_some_and(|mass| mass.se < CROSSABLE)
    }

    fn passes(&self) -> usize {
        self.crossings.first().map_or(0, |walker| walker.forward.len())
    }

    /// What its error adds to that of the `total` at its K, allowing that it may be underestimated.
    fn doubt(&self, total: f64) -> f64 {
        self.mass.map_or(f64::INFINITY, |mass| {
            let se = mass.se * (FEWEST_PASSES as f64 / self.passes().max(4) as f64).max(1.0).sqrt();
            se * (mass.value + se - total).min(0.0).exp()
        })
    }
}

impl Job<'_> {
    fn companion(&self) -> impl Fn() -> Box<dyn Kernel> + Sync {
        || Box::new(Shuffle::new(Mixture::new(&[], self.observations)))
    }
}

impl Survey {
    /// The regions with `states` states whose charts are ready.
    pub fn regions_at(&self, states: usize) -> impl Iterator<Item = &Region> + Clone {
        self.regions
            .iter()
            .filter(move |region| region.states() == states && region.pilot.is_settled())
    }

    /// The region at this K that most surely has the most mass; until they are weighed, the one
    /// that fits best.
    pub fn heaviest(&self, states: usize) -> Option<&Region> {
        let is_weighed = self.mass(states).is_some();
        let weight = |region: &Region| {
            region
                .mass
                .filter(|_| is_weighed)
                .map_or(region.pilot.level.0, |mass| mass.value - 2.0 * mass.se)
        };
        self.regions_at(states).max_by(|a, b| weight(a).total_cmp(&weight(b)))
    }

    /// The heaviest site at this K that could hold a share of its mass and has not been looked at.
    pub(super) fn open_site(&self, states: usize) -> Option<usize> {
        let (sites, bar) = (self.sites.get(&states)?, self.rough_mass(states)? - SURELY_LIGHT);
        let masses = sites
            .iter()
            .enumerate()
            .filter(|(_, site)| !site.charted)
            .filter_map(|(index, site)| Some((index, site.rough_mass?)));
        masses
            .filter(|(_, mass)| *mass >= bar)
            .max_by(|a, b| a.1.total_cmp(&b.1))
            .map(|site| site.0)
    }

    /// Whether a chain is in a mode that has negligible mass beside the heaviest at its own K.
    pub fn is_light(&self, position: &Parameters, engine: &Engine) -> bool {
        let regions: Vec<&Region> = self.regions_at(position.states()).collect();
        let charts: Vec<Chart> = regions.iter().map(|region| region.pilot.chart.clone()).collect();
        let Some(owner) = chart::owner(&charts, engine.model(), position) else { return false };
        let heaviest = self.heaviest(position.states()).and_then(|best| best.mass);
        let is_outweighed = regions[owner].mass.zip(heaviest).is_some_and(|(own, best)| {
            own.value + 2.0 * own.se.hypot(best.se) < best.value - NEGLIGIBLE
        });
        // Far below every draw of the region that owns it, it is in some other mode, which has no chart.
        let ((mean, sd), (sds, nats)) = (regions[owner].pilot.level, DEPTH);
        is_outweighed || Workspace::new(engine).log_likelihood(position) < mean - sds * sd - nats
    }

    /// Whether every mode at this K that could hold a share of its mass lies under a chart.
    pub fn is_charted(&self, states: usize) -> bool {
        self.open_site(states).is_none()
            && self
                .regions
                .iter()
                .all(|region| region.states() != states || region.pilot.is_settled())
    }

    /// Whether annealing has been tried on every chart of this K.
    pub fn is_weighed(&self, states: usize) -> bool {
        self.regions_at(states)
            .all(|region| region.mass.is_some() || region.passes() >= TRIAL_PASSES)
    }

    /// Whether this K has been searched and then charted.
    pub fn has_charts(&self, states: usize) -> bool {
        self.rough_mass(states).is_some() && self.is_charted(states)
    }

    /// Goal: every mode at this K that could hold a share of its mass lies under a chart.
    pub fn chart(&mut self, states: usize, job: Job<'_>) -> Result<bool, Stopped> {
        if let Some(index) = self
            .regions
            .iter()
            .position(|region| region.states() == states && !region.pilot.is_settled())
        {
            self.adapt(index, job)?;
            return Ok(false);
        }
        let Some(index) = self.open_site(states) else { return Ok(true) };
        let (model, mode) = (job.engine.model(), &self.sites[&states][index].mode);
        // A loose chart spans a ridge with many local modes, which its own kernels travel between.
        let covers = |region: &Region| {
            let (mean, sd) = region.pilot.level;
            region.pilot.chart.covers(model, &mode.parameters)
                || (region.pilot.chart.is_loose() && mode.log_likelihood < mean + SUMMIT_SDS * sd)
        };
        let has_room = self.regions_at(states).count() < MAX_CHARTS || index == 0;
        let pilot = if has_room && !self.regions_at(states).any(covers) {
            Pilot::new(mode, job.engine, job.stop)?
        } else {
            None
        };
        self.regions.extend(pilot.map(|pilot| Region {
            pilot,
            crossings: Vec::new(),
            mass: None,
            annealing_work: 0.0,
        }));
        self.sites.entry(states).or_default()[index].charted = true;
        Ok(false)
    }

    fn adapt(&mut self, index: usize, job: Job<'_>) -> Result<(), Stopped> {
        let (states, former) = (self.regions[index].states(), &self.regions[index].pilot);
        let pilot = former.adapt(job.engine, &job.companion(), job.seed, job.stop)?;
        self.work += pilot.work - former.work;
        // Its walkers may have drifted into a mode that has a chart already.
        let overlaps = |other: &Region| {
            (0..WALKERS)
                .filter(|&walker| other.pilot.chart.covers(job.engine.model(), pilot.draw(walker)))
                .count()
                >= 2
        };
        if self.regions_at(states).any(overlaps) {
            self.regions.remove(index);
            return Ok(());
        }
        if pilot.is_settled() {
            self.forget_masses(states);
        }
        self.regions[index].pilot = pilot;
        Ok(())
    }

    /// The cells at one K change whenever its charts do.
    fn forget_masses(&mut self, states: usize) {
        for region in self.regions.iter_mut().filter(|region| region.states() == states) {
            (region.crossings, region.mass) = (Vec::new(), None);
        }
    }

    /// About how much work a chart at this K takes.
    pub fn chart_work(states: usize, job: Job<'_>) -> f64 {
        let (base, each) = CHART_GRADIENTS;
        let gradients = base + each * job.engine.model().dimension(states) as f64;
        gradients * (job.engine.costs(states).expectation + 2.0 * OVERHEAD)
    }

    pub(super) fn annealing_work(&self, states: usize) -> f64 {
        self.regions_at(states).map(|region| region.annealing_work).sum()
    }

    /// The log evidence of this K, once all its charts have been weighed.
    pub fn mass(&self, states: usize) -> Option<LogRatio> {
        let mut masses: Vec<f64> = self
            .regions_at(states)
            .map(|region| Some(region.mass?.value))
            .collect::<Option<_>>()?;
        let value = simplex::normalize_logs(&mut masses);
        let variance: f64 = self.regions_at(states).map(|region| region.doubt(value).powi(2)).sum();
        value.is_finite().then(|| LogRatio { value, se: variance.sqrt() })
    }

    /// Goal: the log evidence of this K has an error of at most `se`, or `budget` work has gone into
    /// it. The budget is counted down.
    pub fn weigh(
        &mut self,
        states: usize,
        se: f64,
        budget: &mut f64,
        job: Job<'_>,
    ) -> Result<bool, Stopped> {
        let is_untried = self
            .regions_at(states)
            .any(|region| region.mass.is_none() && region.passes() < TRIAL_PASSES);
        if (*budget <= 0.0 && !is_untried)
            || self.heaviest(states).is_none()
            || self.mass(states).is_some_and(|mass| mass.se <= se)
        {
            return Ok(true);
        }
        let before = self.work;
        self.anneal(states, job)?;
        *budget -= self.work - before;
        Ok(false)
    }

    /// Makes more annealing passes in the region that leaves this K's evidence most in doubt.
    pub(super) fn anneal(&mut self, states: usize, job: Job<'_>) -> Result<(), Stopped> {
        let is_member = |&index: &usize| {
            self.regions[index].states() == states && self.regions[index].pilot.is_settled()
        };
        let members: Vec<usize> = (0..self.regions.len()).filter(is_member).collect();
        let total = self.mass(states).map_or(f64::INFINITY, |mass| mass.value);
        let doubt = |place: &usize| self.regions[members[*place]].doubt(total);
        // Regions with no estimate yet are equally in doubt, and must take turns.
        let passes = |place: &usize| self.regions[members[*place]].passes();
        let by_need =
            |a: &usize, b: &usize| doubt(a).total_cmp(&doubt(b)).then(passes(b).cmp(&passes(a)));
        let Some(place) = (0..members.len()).max_by(by_need) else {
            return Ok(());
        };
        let charts: Vec<Chart> =
            members.iter().map(|&index| self.regions[index].pilot.chart.clone()).collect();
        let mut region = self.regions[members[place]].clone();
        let pass = LADDERS_A_PASS
            * (WALKERS * charts[place].annealing_steps()) as f64
            * (job.engine.costs(states).expectation + OVERHEAD);
        let passes =
            (region.passes() / 2).max(FEWEST_PASSES).min((BATCH_WORK / pass) as usize).max(3);
        let before = region.pilot.work;
        let more = region.pilot.cross(
            (&charts, place),
            passes,
            job.engine,
            &job.companion(),
            job.seed,
            job.stop,
        )?;
        region.crossings.resize(more.len(), Crossings::default());
        for (all, more) in region.crossings.iter_mut().zip(more) {
            all.forward.extend(more.forward);
            all.reverse.extend(more.reverse);
        }
        region.mass = bridge::estimate(&region.crossings).or(region.mass);
        if region.passes() <= TRIAL_PASSES && region.pilot.lengthen(&region.crossings, GAP) {
            region.crossings.clear();
        }
        region.annealing_work += region.pilot.work - before;
        self.work += region.pilot.work - before;
        // Walkers that never stay in their own cell show that it holds next to nothing.
        let is_deserted = region.passes() >= FEWEST_PASSES
            && region.crossings.iter().all(|walker| walker.reverse.is_empty());
        self.regions[members[place]] = region;
        if is_deserted {
            self.regions.remove(members[place]);
            self.forget_masses(states);
        }
        Ok(())
    }
}
