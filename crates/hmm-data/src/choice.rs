//! What the user says of a column's family: its name, or only the kind of its values.

use std::fmt;

use hmm_core::family::Support;
use serde::{Deserialize, Serialize};

use super::FamilyKind;

/// A family, or a kind of values whose family the data may choose.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(into = "String", try_from = "String")]
pub enum FamilyChoice {
    /// Counts with no trials.
    Count,
    /// Measurements.
    Real,
    /// This family and no other.
    Named(FamilyKind),
}

impl FamilyChoice {
    const KINDS: [Self; 2] = [Self::Count, Self::Real];

    /// The kind or the family of this name in any letter case, or a message that lists them.
    pub fn parse(name: &str) -> Result<Self, String> {
        match Self::KINDS.into_iter().find(|kind| kind.name().eq_ignore_ascii_case(name.trim())) {
            Some(kind) => Ok(kind),
            None => FamilyKind::named(name)
                .map(Self::Named)
                .map_err(|families| families + "; or give the kind count or real"),
        }
    }

    /// The kind that a family is of, if any.
    pub fn kind_of(family: FamilyKind) -> Option<Self> {
        match family.specimen().support() {
            Support::Real => Some(Self::Real),
            Support::Counts if !family.needs_trials() => Some(Self::Count),
            _ => None,
        }
    }

    /// The family of the plain model.
    pub fn base(self) -> FamilyKind {
        match self {
            Self::Count => FamilyKind::POISSON,
            Self::Real => FamilyKind::GAUSSIAN,
            Self::Named(family) => family,
        }
    }

    /// Whether a channel of this family is what the user asked for.
    pub fn admits(self, family: FamilyKind) -> bool {
        self == Self::Named(family) || Self::kind_of(family) == Some(self)
    }

    fn name(self) -> &'static str {
        match self {
            Self::Count => "count",
            Self::Real => "real",
            Self::Named(family) => family.registration().name,
        }
    }
}

#[cfg(feature = "clap")]
impl clap::ValueEnum for FamilyChoice {
    fn value_variants<'a>() -> &'a [Self] {
        static ALL: std::sync::LazyLock<Vec<FamilyChoice>> = std::sync::LazyLock::new(|| {
            let named = FamilyKind::all().map(FamilyChoice::Named);
            FamilyChoice::KINDS.into_iter().chain(named).collect()
        });
        &ALL
    }

    fn to_possible_value(&self) -> Option<clap::builder::PossibleValue> {
        let about = match self {
            Self::Count => "Counts, whose family the data choose",
            Self::Real => "Measurements, whose family the data choose",
            Self::Named(family) => family.registration().about,
        };
        Some(clap::builder::PossibleValue::new(self.name()).help(about))
    }
}

impl fmt::Display for FamilyChoice {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.pad(self.name())
    }
}

impl From<FamilyKind> for FamilyChoice {
    fn from(family: FamilyKind) -> Self {
        Self::Named(family)
    }
}

impl From<FamilyChoice> for String {
    fn from(choice: FamilyChoice) -> Self {
        choice.to_string()
    }
}

impl TryFrom<String> for FamilyChoice {
    type Error = String;

    fn try_from(name: String) -> Result<Self, String> {
        Self::parse(&name)
    }
}
