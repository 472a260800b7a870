//! The part of a survey that is saved for good: its modes and its odds.

use std::collections::BTreeMap;

use hmm_core::{Error, Model};
use hmm_mcmc::bridge::LogRatio;

use super::{CLEARLY_REAL, Effort, Site, Survey};
use crate::record::{Landscape, Measured, Peak};

impl Survey {
    pub fn landscapes(&self) -> BTreeMap<usize, Landscape> {
        let measured = |LogRatio { value, se }| Measured { value, se };
        let landscape = |(&states, sites): (&usize, &Vec<Site>)| {
            let Effort { rounds, finders, spread, .. } = self.effort(states);
            let peak = |site: &Site| Peak { rough_mass: site.rough_mass, ..Peak::of(&site.mode) };
            let landscape = Landscape {
                peaks: sites.iter().map(peak).collect(),
                searches: rounds,
                finders,
                spread,
                log_evidence: self.measured_mass(states).map(measured),
                log_odds_of_next: self.measured_odds(states).map(measured),
            };
            (states, landscape)
        };
        self.sites.iter().map(landscape).collect()
    }

    /// A survey with no charts, whose search goes on as if each K's last round had found something.
    pub fn recall(landscapes: &BTreeMap<usize, Landscape>, model: &Model) -> Result<Self, Error> {
        let mut survey = Self::default();
        let ratio = |Measured { value, se }| LogRatio { value, se };
        for (&states, landscape) in landscapes.iter().filter(|entry| !entry.1.peaks.is_empty()) {
            let mut sites = Vec::new();
            for peak in &landscape.peaks {
                let mode = peak.mode(states, model)?;
                sites.push(Site { mode, rough_mass: peak.rough_mass, charted: false });
            }
            let Landscape { searches: rounds, finders, spread, .. } = *landscape;
            survey.sites.insert(states, sites);
            survey.efforts.insert(states, Effort { rounds, fruitless: 0, finders, spread });
            survey.recalled_masses.extend(landscape.log_evidence.map(|mass| (states, ratio(mass))));
            survey
                .recalled_odds
                .extend(landscape.log_odds_of_next.map(|odds| (states, ratio(odds))));
        }
        survey.supported = survey.largest_gainful(model, CLEARLY_REAL);
        Ok(survey)
    }
}
