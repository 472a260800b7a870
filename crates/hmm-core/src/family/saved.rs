//! A registered family with its prior, as it is saved.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde::ser::SerializeMap;
use serde::{Deserialize, Serialize, Serializer};

use super::registry::{Field, Show};
use super::{Band, Family, Prior, Registration, Variance};
use crate::Error;

/// A family of the [`REGISTRY`](super::REGISTRY) with a prior. It serialises as a map of the family's
/// name and the parts of the prior that the family uses.
#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(try_from = "Saved")]
pub struct FamilyPrior {
    /// The family.
    pub registration: &'static Registration,
    /// Its prior, with as many numbers as the family takes.
    pub prior: Prior,
}

impl FamilyPrior {
    /// The family, for a channel with so many labels if it has any.
    pub fn build(&self, labels: usize) -> Result<Arc<dyn Family>, Error> {
        (self.registration.build)(self.prior.clone(), labels)
    }

    /// The prior in words, with numbers as `show` writes them.
    pub fn describe(&self, show: Show) -> String {
        (self.registration.describe)(self.registration, &self.prior, show)
    }
}

impl Serialize for FamilyPrior {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let Self { registration, prior } = self;
        let (names, mut map) = (registration.meanings(), serializer.serialize_map(None)?);
        map.serialize_entry("family", registration.name)?;
        for field in registration.fields {
            match *field {
                Field::Number(index) => map.serialize_entry(&names[index], &prior.numbers[index]),
                Field::Numbers => map.serialize_entry("numbers", &prior.numbers),
                Field::Floor => map.serialize_entry("floor", &prior.floor),
                Field::Ceiling => map.serialize_entry("ceiling", &prior.ceiling),
                Field::Heaps => map.serialize_entry("heaps", &prior.heaps),
                Field::Band if prior.band.is_none() => Ok(()),
                Field::Band => map.serialize_entry("band", &prior.band),
                Field::Variance => map.serialize_entry("variance", &prior.variance),
                Field::TypicalTrials => {
                    map.serialize_entry("typical_trials", &prior.typical_trials)
                }
            }?;
        }
        map.end()
    }
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Saved {
    family: String,
    numbers: Vec<f64>,
    floor: f64,
    ceiling: Option<f64>,
    heaps: Vec<f64>,
    band: Option<Band>,
    variance: Variance,
    typical_trials: Option<f64>,
    #[serde(flatten)]
    named: BTreeMap<String, f64>,
}

impl TryFrom<Saved> for FamilyPrior {
    type Error = String;

    fn try_from(saved: Saved) -> Result<Self, String> {
        let Saved { family, mut numbers, named, floor, ceiling, heaps, .. } = saved;
        let registration =
            Registration::named(&family).ok_or_else(|| format!("{family:?} is not a family"))?;
        let names = registration.meanings();
        numbers.extend(names.iter().filter_map(|name| named.get(name)));
        if numbers.len() != names.len() {
            return Err(format!("a {family} prior needs {}", names.join(", ")));
        }
        let Saved { band, variance, typical_trials, .. } = saved;
        let prior = Prior { numbers, floor, ceiling, heaps, band, variance, typical_trials };
        Ok(Self { registration, prior })
    }
}
