//! What a model must remember of its data to read more of the same.

use std::ops::Range;

use hmm_core::family::Support;
use hmm_core::{Model, Slot};
use serde::{Deserialize, Serialize};

use super::cell::{Missing, clean, sorted_keys};
use super::error::quoted;
use super::{Coding, CovariateSchema, FamilyKind, Step};

/// The name, family and coding of a channel.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ChannelSchema {
    /// The column's name; `value` in wide layout or without a header.
    pub name: String,
    /// The emission family.
    pub family: FamilyKind,
    /// The label of each code 0, 1, ... Empty unless Bernoulli or categorical.
    pub levels: Vec<String>,
    /// The trials of a binomial channel, if one number was given for all cells.
    pub trials: Option<u64>,
}

impl ChannelSchema {
    /// A channel with no trials and no levels, or levels `0` and `1` if it is Bernoulli.
    pub fn new(name: impl Into<String>, family: FamilyKind) -> Self {
        let levels = if family.is_binary() { vec!["0".into(), "1".into()] } else { Vec::new() };
        Self { name: name.into(), family, levels, trials: None }
    }
}

/// The channels, time step and covariates of a dataset or a model file.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Schema {
    /// The channels, in the panel's order.
    pub channels: Vec<ChannelSchema>,
    /// The time step, if the data had one.
    pub step: Option<Step>,
    /// What the panel's covariates are made from, in their order.
    #[serde(default)]
    pub covariates: Vec<CovariateSchema>,
}

impl Schema {
    /// The schema of a model file, which leaves the step to the data.
    pub fn new(channels: Vec<ChannelSchema>) -> Self {
        Self { channels, step: None, covariates: Vec::new() }
    }

    /// Gives each channel another family of its kind.
    pub fn set_families(&mut self, families: &[FamilyKind]) {
        for (channel, &family) in self.channels.iter_mut().zip(families) {
            channel.family = family;
        }
    }

    /// The name of each of the panel's covariates.
    pub fn covariate_names(&self) -> Vec<String> {
        self.covariates.iter().flat_map(CovariateSchema::names).collect()
    }

    /// Each covariate, with the places of its columns among the panel's.
    pub fn covariate_places(&self) -> Vec<(&CovariateSchema, Range<usize>)> {
        let (mut all, mut start) = (Vec::new(), 0);
        for covariate in &self.covariates {
            let end = start + covariate.names().len();
            all.push((covariate, start..end));
            start = end;
        }
        all
    }

    /// The covariate that gives one of the panel's.
    ///
    /// # Panics
    /// If there is none at that place.
    pub fn covariate_at(&self, place: usize) -> &CovariateSchema {
        let found = self.covariate_places().into_iter().find(|(_, places)| places.contains(&place));
        found.expect("the panel has such a covariate").0
    }

    pub(super) fn covariates_fault(&self) -> Option<String> {
        for covariate in &self.covariates {
            let fault = match &covariate.coding {
                Coding::Indicators(levels) => levels_fault(FamilyKind::CATEGORICAL, levels),
                Coding::Cycle(period) if *period <= 0.0 => {
                    Some("its period must be above 0".into())
                }
                _ => None,
            };
            if let Some(fault) = fault {
                return Some(format!("covariate {}: {fault}", quoted(&covariate.name)));
            }
        }
        let names = self.covariate_names();
        let twin = (1..names.len()).find(|&at| names[..at].contains(&names[at]))?;
        Some(format!("two covariates are named {}; rename one", quoted(&names[twin])))
    }

    /// Whether these are the families and the numbers of levels that `model` has.
    pub fn describes(&self, model: &Model) -> bool {
        let agrees = |(channel, slot): (&ChannelSchema, &Slot)| {
            let levels =
                if let Support::Labels(count) = slot.family().support() { count } else { 0 };
            channel.family.to_string() == slot.family().name() && channel.levels.len() == levels
        };
        self.channels.len() == model.slots().len()
            && self.channels.iter().zip(model.slots()).all(agrees)
    }

    /// Why no table could hold these channels and covariates, if none could.
    pub fn fault(&self) -> Option<String> {
        let names: Vec<String> = self.channels.iter().map(|one| one.name.clone()).collect();
        if names.iter().any(|name| name.trim().is_empty()) {
            return Some("a channel has an empty name".into());
        }
        if let Some(at) = (1..names.len()).find(|&at| names[..at].contains(&names[at])) {
            return Some(format!("two channels are named {}", quoted(&names[at])));
        }
        if let Some(fault) = self.covariates_fault() {
            return Some(fault);
        }
        self.channels.iter().filter(|channel| channel.family.has_levels()).find_map(|channel| {
            let fault = levels_fault(channel.family, &channel.levels)?;
            Some(format!("channel {}: {fault}", quoted(&channel.name)))
        })
    }
}

/// Why a table could not be read with these levels, if it could not.
pub(super) fn levels_fault(family: FamilyKind, levels: &[String]) -> Option<String> {
    let most = family.most_levels();
    if !(2..=most).contains(&levels.len()) {
        let allowed = if most == 2 { "2".into() } else { format!("2 to {most}") };
        return Some(format!("a {family} channel has {allowed} levels, not {}", levels.len()));
    }
    if let Some(level) = levels.iter().find(|level| Missing::default().has_text(clean(level))) {
        return Some(format!("the level {} would be read as missing; rename it", quoted(level)));
    }
    let keys = sorted_keys(levels);
    let twins = keys.windows(2).find(|pair| pair[0].0 == pair[1].0)?;
    Some(format!("the level {} is given twice", quoted(&levels[twins[1].1])))
}
