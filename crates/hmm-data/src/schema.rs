//! What a model must remember of its data to read more of the same.

use std::fmt;
use std::sync::{Arc, LazyLock};

use hmm_core::family::{Bernoulli, Binomial, Categorical, Gaussian, Poisson, REGISTRY, Support};
use hmm_core::{Error, Family, Model, Slot};
use serde::{Deserialize, Serialize};

use super::cell::{Missing, clean, sorted_keys};
use super::error::quoted;
use super::{Step, limits};

/// An emission family.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(into = "String", try_from = "String")]
pub enum FamilyKind {
    /// Two outcomes.
    Bernoulli,
    /// Unordered categories.
    Categorical,
    /// Counts.
    Poisson,
    /// Successes out of a known number of trials.
    Binomial,
    /// Measurements.
    Gaussian,
    /// The family at this place in the [`REGISTRY`].
    Registered(usize),
}

static ALL: LazyLock<Vec<FamilyKind>> = LazyLock::new(|| {
    use FamilyKind::{Bernoulli, Binomial, Categorical, Gaussian, Poisson, Registered};
    let conjugate = [Bernoulli, Categorical, Poisson, Binomial, Gaussian];
    conjugate.into_iter().chain((0..REGISTRY.len()).map(Registered)).collect()
});

impl FamilyKind {
    /// Its name, and what it is for.
    fn words(self) -> (&'static str, &'static str) {
        match self {
            Self::Bernoulli => ("bernoulli", "Two outcomes"),
            Self::Categorical => ("categorical", "Unordered categories"),
            Self::Poisson => ("poisson", "Counts"),
            Self::Binomial => ("binomial", "Successes out of a known number of trials"),
            Self::Gaussian => ("gaussian", "Measurements"),
            Self::Registered(place) => (REGISTRY[place].name, REGISTRY[place].about),
        }
    }

    /// The family with some prior, for uses in which the prior plays no part.
    pub fn example(self, levels: usize, heaps: &[f64]) -> Result<Arc<dyn Family>, Error> {
        Ok(match self {
            Self::Bernoulli => Arc::new(Bernoulli::default()),
            Self::Binomial => Arc::new(Binomial::default()),
            Self::Categorical => Arc::new(Categorical::new(levels, 1.0)?),
            Self::Poisson => Arc::new(Poisson::new(1.0, 1.0)?),
            Self::Gaussian => Arc::new(Gaussian::new(0.0, 1.0, 1.0, 1.0)?.with_heaps(heaps)?),
            Self::Registered(place) => REGISTRY[place].example(heaps),
        })
    }

    /// A family that knows which values this kind can have.
    pub fn specimen(self) -> Arc<dyn Family> {
        self.example(1, &[]).expect("one level and no heaps suit every family")
    }

    /// Whether values are codes for levels.
    pub fn has_levels(self) -> bool {
        matches!(self, Self::Bernoulli | Self::Categorical)
    }

    /// Whether values are real numbers.
    pub fn is_real(self) -> bool {
        self.specimen().support() == Support::Real
    }

    /// The family of this name in any letter case, or a message that lists the families.
    pub fn named(name: &str) -> Result<Self, String> {
        let found = ALL.iter().find(|family| family.words().0.eq_ignore_ascii_case(name.trim()));
        found.copied().ok_or_else(|| {
            let families: Vec<_> = ALL.iter().map(Self::to_string).collect();
            format!("{} is not a family; the families are {}", quoted(name), families.join(", "))
        })
    }
}

#[cfg(feature = "clap")]
impl clap::ValueEnum for FamilyKind {
    fn value_variants<'a>() -> &'a [Self] {
        &ALL
    }

    fn to_possible_value(&self) -> Option<clap::builder::PossibleValue> {
        let (name, about) = self.words();
        Some(clap::builder::PossibleValue::new(name).help(about))
    }
}

impl fmt::Display for FamilyKind {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.pad(self.words().0)
    }
}

impl From<FamilyKind> for String {
    fn from(family: FamilyKind) -> Self {
        family.to_string()
    }
}

impl TryFrom<String> for FamilyKind {
    type Error = String;

    fn try_from(name: String) -> Result<Self, String> {
        Self::named(&name)
    }
}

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
        let levels = match family {
            FamilyKind::Bernoulli => vec!["0".into(), "1".into()],
            _ => Vec::new(),
        };
        Self { name: name.into(), family, levels, trials: None }
    }
}

/// The channels and time step of a dataset or a model file.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Schema {
    /// The channels, in the panel's order.
    pub channels: Vec<ChannelSchema>,
    /// The time step, if the data had one.
    pub step: Option<Step>,
}

impl Schema {
    /// The schema of a model file, which leaves the step to the data.
    pub fn new(channels: Vec<ChannelSchema>) -> Self {
        Self { channels, step: None }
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

    /// Why no table could hold these channels, if none could.
    pub fn fault(&self) -> Option<String> {
        let names: Vec<String> = self.channels.iter().map(|one| one.name.clone()).collect();
        if names.iter().any(|name| name.trim().is_empty()) {
            return Some("a channel has an empty name".into());
        }
        if let Some(at) = (1..names.len()).find(|&at| names[..at].contains(&names[at])) {
            return Some(format!("two channels are named {}", quoted(&names[at])));
        }
        self.channels.iter().filter(|channel| channel.family.has_levels()).find_map(|channel| {
            let fault = levels_fault(channel.family, &channel.levels)?;
            Some(format!("channel {}: {fault}", quoted(&channel.name)))
        })
    }
}

/// Why a table could not be read with these levels, if it could not.
pub(super) fn levels_fault(family: FamilyKind, levels: &[String]) -> Option<String> {
    let most = if family == FamilyKind::Bernoulli { 2 } else { limits::CATEGORIES };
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
