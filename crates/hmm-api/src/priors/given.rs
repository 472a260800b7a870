//! The priors that a user gives, and which channels they are for.

use std::str::FromStr;

use hmm_core::family::{Bernoulli, FamilyPrior};
use hmm_data::{ChannelSchema, Dataset, Message, Remedy, Schema};
use serde::{Deserialize, Serialize};

use crate::Failure;

/// A prior of the user's own. It parses from text such as `poisson=2,0.1`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct GivenPrior {
    /// A family, a column, or `zero` for the mass at 0.
    pub target: String,
    /// The numbers, as `docs/models.md` lists them.
    pub numbers: Vec<f64>,
}

impl FromStr for GivenPrior {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let (target, numbers) =
            text.rsplit_once('=').ok_or("give a family or a column, such as poisson=2,0.1")?;
        let number = |text: &str| text.trim().parse().or(Err(format!("{text:?} is not a number")));
        let numbers = numbers.split(',').map(number).collect::<Result<_, _>>()?;
        Ok(Self { target: target.trim().into(), numbers })
    }
}

/// How closely a `--prior` names a channel. The closest one applies.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Match {
    Family,
    Column,
}

impl GivenPrior {
    fn matches(&self, channel: &ChannelSchema, schema: &Schema) -> Option<Match> {
        let is_exact = schema.channels.iter().any(|channel| channel.name == self.target);
        let target = self.target.to_lowercase();
        if channel.name == self.target || !is_exact && channel.name.to_lowercase() == target {
            Some(Match::Column)
        } else {
            (!is_exact && channel.family.to_string() == target).then_some(Match::Family)
        }
    }
}

/// The user's own priors, each with the channel that it is for.
pub(crate) struct OwnPriors {
    pub channels: Vec<Option<FamilyPrior>>,
    /// The a and b of the Beta prior of every mass at 0.
    pub zero: Option<[f64; 2]>,
}

impl OwnPriors {
    pub fn resolve(given: &[GivenPrior], data: &Dataset) -> Result<Self, Failure> {
        let schema = &data.schema;
        let (zero, given): (Vec<_>, Vec<_>) = given.iter().cloned().partition(|prior| {
            prior.target == "zero" && schema.channels.iter().all(|channel| channel.name != "zero")
        });
        let is_unused = |prior: &&GivenPrior| {
            schema.channels.iter().all(|channel| prior.matches(channel, schema).is_none())
        };
        if let Some(GivenPrior { target, .. }) = given.iter().find(is_unused) {
            let named =
                |channel: &ChannelSchema| format!("{:?} ({})", channel.name, channel.family);
            return Err(Failure::Usage(Message::marked(&format!(
                "`prior` names {target:?}, which is no channel or family here: the data have {}",
                schema.channels.iter().map(named).collect::<Vec<_>>().join(", ")
            ))));
        }
        let channels = (0..schema.channels.len()).map(|index| own_prior(&given, data, index));
        Ok(Self { channels: channels.collect::<Result<_, _>>()?, zero: zero_prior(&zero)? })
    }
}

/// The closest of the priors `given` for a channel.
fn own_prior(
    given: &[GivenPrior],
    data: &Dataset,
    index: usize,
) -> Result<Option<FamilyPrior>, Failure> {
    let (schema, channel) = (&data.schema, &data.schema.channels[index]);
    let registration = channel.family.registration();
    let closest = given.iter().filter_map(|prior| prior.matches(channel, schema)).max();
    let mut chosen =
        given.iter().filter(|prior| closest.is_some() && prior.matches(channel, schema) == closest);
    let Some(GivenPrior { target, numbers }) = chosen.next() else { return Ok(None) };
    if chosen.next().is_some() {
        return Err(misused_prior(target, "it is given twice"));
    }
    let meanings = registration.meanings();
    if numbers.len() != meanings.len() {
        let wanted = format!("a {} prior is {target}={}", channel.family, meanings.join(","));
        return Err(misused_prior(target, &wanted));
    }
    let prior = registration.given_prior(numbers, &data.panel, index)?;
    let own = FamilyPrior { registration, prior };
    own.build(channel.levels.len()).map_err(|cause| misused_prior(target, &cause.to_string()))?;
    Ok(Some(own))
}

fn zero_prior(given: &[GivenPrior]) -> Result<Option<[f64; 2]>, Failure> {
    let misuse = |cause: &str| misused_prior("zero", cause);
    match given {
        [] => Ok(None),
        [GivenPrior { numbers, .. }] if let [a, b] = numbers[..] => {
            Ok(Some(Bernoulli::new(a, b).map_err(|cause| misuse(&cause.to_string()))?.prior()))
        }
        _ => Err(misuse("give it once, as zero=a,b")),
    }
}

fn misused_prior(target: &str, cause: &str) -> Failure {
    Failure::Usage(Message::from(Remedy::set("prior", Some(target))).then(format!(": {cause}")))
}
