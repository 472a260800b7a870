//! A registered family, by name.

use std::fmt;
use std::sync::{Arc, LazyLock};

use hmm_core::Family;
use hmm_core::family::{REGISTRY, Registration, Support};
use serde::{Deserialize, Serialize};

use super::error::quoted;
use super::limits;

/// An emission family of the [`REGISTRY`].
#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(into = "String", try_from = "String")]
pub struct FamilyKind(&'static Registration);

/// Each family, with as many labels as it can have.
static SPECIMENS: LazyLock<Vec<Arc<dyn Family>>> = LazyLock::new(|| {
    let specimens = REGISTRY.iter().map(|family| family.example_with(limits::CATEGORIES, &[]));
    specimens.collect::<Result<_, _>>().expect("every example is valid")
});

impl FamilyKind {
    /// Two outcomes.
    pub const BERNOULLI: Self = Self::known("bernoulli");
    /// Unordered categories.
    pub const CATEGORICAL: Self = Self::known("categorical");
    /// Counts.
    pub const POISSON: Self = Self::known("poisson");
    /// Successes out of a known number of trials.
    pub const BINOMIAL: Self = Self::known("binomial");
    /// Measurements.
    pub const GAUSSIAN: Self = Self::known("gaussian");
    /// Overdispersed counts.
    pub const NEGATIVE_BINOMIAL: Self = Self::known("negbin");
    /// Measurements with heavy tails.
    pub const STUDENT: Self = Self::known("student");
    /// Positive amounts.
    pub const GAMMA: Self = Self::known("gamma");
    /// Positive amounts with a long tail.
    pub const LOGNORMAL: Self = Self::known("lognormal");
    /// Angles in radians.
    pub const VON_MISES: Self = Self::known("vonmises");
    /// Angles in degrees.
    pub const VON_MISES_DEGREES: Self = Self::known("vonmises_degrees");

    /// Every family.
    pub fn all() -> impl Iterator<Item = Self> {
        REGISTRY.iter().map(Self)
    }

    const fn known(name: &str) -> Self {
        Self(Registration::named(name).expect("it is registered"))
    }

    /// The family of this name in any letter case, or a message that lists the families.
    pub fn named(name: &str) -> Result<Self, String> {
        Registration::named(name.trim()).map(Self).ok_or_else(|| {
            let families: Vec<_> = REGISTRY.iter().map(|family| family.name).collect();
            format!("{} is not a family; the families are {}", quoted(name), families.join(", "))
        })
    }

    /// How to make it.
    pub fn registration(self) -> &'static Registration {
        self.0
    }

    /// A family that knows which values this kind can have.
    pub fn specimen(self) -> &'static dyn Family {
        let place = REGISTRY.iter().position(|family| family == self.0);
        &*SPECIMENS[place.expect("it came from the registry")]
    }

    /// The most levels that a channel can have; 0 if its values are numbers.
    pub fn most_levels(self) -> usize {
        if let Support::Labels(most) = self.specimen().support() { most } else { 0 }
    }

    /// Whether values are codes for levels.
    pub fn has_levels(self) -> bool {
        self.most_levels() > 0
    }

    /// Whether there are just two levels, so that one parameter is the chance of the second.
    pub fn is_binary(self) -> bool {
        self.most_levels() == 2
    }

    /// Whether each value is out of a number of trials.
    pub fn needs_trials(self) -> bool {
        self.specimen().needs_trials()
    }

    /// Whether values are real numbers.
    pub fn is_real(self) -> bool {
        self.specimen().support() == Support::Real
    }
}

impl fmt::Display for FamilyKind {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.pad(self.0.name)
    }
}

impl fmt::Debug for FamilyKind {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        fmt::Display::fmt(self, formatter)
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
