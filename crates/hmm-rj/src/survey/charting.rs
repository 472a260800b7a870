//! Gives the modes that matter a chart each, and weighs them by annealing.

use hmm_core::simplex;
use hmm_mcmc::bridge::{self, Crossings, LogRatio};
use hmm_mcmc::chart::{Chart, Pilot};
use hmm_mcmc::{Kernel, Stopped};
use serde::{Deserialize, Serialize};

use super::{Job, NEGLIGIBLE, Survey};
use crate::jump::{Shuffle, SplitMerge};

/// The most charts for one K.
const MAX_CHARTS: usize = 4;
/// The gap between the two directions' log weights, in nats, that annealing is lengthened to.
const GAP: f64 = 2.5;

/// A charted mode.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Region {
    pub pilot: Pilot,
    /// Passes with the present ladder, for each walker.
    crossings: Vec<Crossings>,
    /// The log evidence of its cell.
    pub mass: Option<LogRatio>,
}

impl Region {
    pub fn states(&self) -> usize {
        self.pilot.chart.states()
    }

    /// Whether its ladder has proved long enough for passes to be accepted as jumps.
    pub fn is_crossable(&self) -> bool {
        !self.crossings.is_empty()
    }

    fn passes(&self) -> usize {
        self.crossings.first().map_or(0, |walker| walker.forward.len())
    }
}

impl Job<'_> {
    fn companion(&self) -> impl Fn() -> Box<dyn Kernel> + Sync {
        || Box::new(Shuffle::new(SplitMerge::for_observations(self.observations)))
    }
}

impl Survey {
    /// The regions with `states` states whose charts are ready.
    pub fn regions_at(&self, states: usize) -> impl Iterator<Item = &Region> + Clone {
        self.regions
            .iter()
            .filter(move |region| region.states() == states && region.pilot.is_settled())
    }

    /// Goal: every mode at this K that could hold a share of its mass lies under a chart.
    pub fn chart(&mut self, states: usize, job: Job<'_>) -> Result<bool, Stopped> {
        let model = job.engine.model();
        if let Some(index) = self.regions.iter().position(|region| !region.pilot.is_settled()) {
            let pilot = self.regions[index].pilot.adapt(
                job.engine,
                &job.companion(),
                job.seed,
                job.stop,
            )?;
            self.work += pilot.work - self.regions[index].pilot.work;
            // Its walkers may have drifted into a mode that has a chart already.
            let overlaps = |other: &Region| {
                (0..4).filter(|&walker| other.pilot.chart.covers(model, pilot.draw(walker))).count()
                    >= 2
            };
            if self.regions_at(states).any(overlaps) {
                self.regions.remove(index);
                return Ok(false);
            }
            if pilot.is_settled() {
                // A new chart takes part of the others' cells.
                self.regions
                    .iter_mut()
                    .filter(|region| region.states() == states)
                    .for_each(|region| (region.crossings, region.mass) = (Vec::new(), None));
            }
            self.regions[index].pilot = pilot;
            return Ok(false);
        }
        let (bar, charts) = (
            self.rough_mass(states).unwrap_or(f64::NEG_INFINITY) - 0.75 * NEGLIGIBLE,
            self.regions_at(states).count(),
        );
        let sites = self.sites.get(&states).map_or(&[][..], Vec::as_slice);
        let mass = |index: &usize| sites[*index].rough_mass.unwrap_or(f64::NEG_INFINITY);
        let open = (0..sites.len()).filter(|index| !sites[*index].charted && mass(index) >= bar);
        let Some(index) = open.max_by(|a, b| mass(a).total_cmp(&mass(b))) else { return Ok(true) };
        let mode = &sites[index].mode;
        let covered = self
            .regions_at(states)
            .any(|region| region.pilot.chart.covers(model, &mode.parameters));
        let has_room = charts < MAX_CHARTS || Some(mass(&index)) == self.rough_mass(states);
        let pilot =
            if has_room && !covered { Pilot::new(mode, job.engine, job.stop)? } else { None };
        self.regions.extend(pilot.map(|pilot| Region { pilot, crossings: Vec::new(), mass: None }));
        self.sites.entry(states).or_default()[index].charted = true;
        Ok(false)
    }

    /// About how much work a chart at this K takes.
    pub fn chart_work(states: usize, job: Job<'_>) -> f64 {
        60.0 * (2.0 * job.engine.model().dimension(states) as f64 + 60.0)
            * (job.engine.costs(states).expectation + 1e3)
    }

    /// The log evidence of this K, once all its charts have been weighed.
    pub fn mass(&self, states: usize) -> Option<LogRatio> {
        let masses: Vec<LogRatio> =
            self.regions_at(states).map(|region| region.mass).collect::<Option<_>>()?;
        let mut shares: Vec<f64> = masses.iter().map(|mass| mass.value).collect();
        let value = simplex::normalize_logs(&mut shares);
        let variance: f64 = masses.iter().map(|mass| Self::doubt(mass, value).powi(2)).sum();
        value.is_finite().then(|| LogRatio { value, se: variance.sqrt() })
    }

    /// What one cell's error adds to that of a total, allowing that the cell may be underestimated.
    fn doubt(mass: &LogRatio, total: f64) -> f64 {
        mass.se * (mass.value + mass.se - total).min(0.0).exp()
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
        let members: Vec<usize> = (0..self.regions.len())
            .filter(|&index| self.regions[index].states() == states)
            .collect();
        let total = self.mass(states);
        let need = |&place: &usize| {
            let region = &self.regions[members[place]];
            let doubt = region.mass.map_or(f64::INFINITY, |mass| {
                Self::doubt(&mass, total.map_or(f64::INFINITY, |total| total.value))
            });
            // An error from few passes is itself in doubt.
            if region.passes() < 16 && doubt > 0.1 * se { doubt.max(2.0 * se) } else { doubt }
        };
        let Some(place) = (0..members.len()).max_by(|a, b| need(a).total_cmp(&need(b))) else {
            return Ok(true);
        };
        let is_tried = need(&place).is_finite() || self.regions[members[place]].passes() > 64;
        if (*budget <= 0.0 && is_tried)
            || (need(&place) <= se && total.is_some_and(|total| total.se <= se))
        {
            return Ok(true);
        }
        let charts: Vec<Chart> =
            members.iter().map(|&index| self.regions[index].pilot.chart.clone()).collect();
        let mut region = self.regions[members[place]].clone();
        let pass = 12.0
            * charts[place].annealing_steps() as f64
            * (job.engine.costs(states).expectation + 1e3);
        let passes = (region.passes() / 2).max(16).min((3e8 / pass) as usize).max(2);
        let before = region.pilot.work;
        let more = region.pilot.cross(
            &charts,
            place,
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
        if region.passes() <= 64 && region.pilot.lengthen(&region.crossings, GAP) {
            region.crossings.clear();
        }
        let spent = region.pilot.work - before;
        (*budget, self.work) = (*budget - spent, self.work + spent);
        // Walkers that never stay in their own cell show that it holds next to nothing.
        let is_deserted = region.passes() >= 16
            && region.crossings.iter().all(|walker| walker.reverse.is_empty());
        self.regions[members[place]] = region;
        if is_deserted {
            self.regions.remove(members[place]);
            self.regions
                .iter_mut()
                .filter(|region| region.states() == states)
                .for_each(|region| (region.crossings, region.mass) = (Vec::new(), None));
        }
        Ok(false)
    }
}
