//! Model files: fixed parameters as JSON, in format 1.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;

use hmm_core::family::{Bernoulli, Binomial, Categorical, Gaussian, Poisson};
use hmm_core::{Family, Model, Parameters};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::Failure;
use crate::table::{ChannelSchema, Dataset, FamilyKind, Schema, limits};

const FORMAT: u64 = 1;

type Fault = Box<dyn std::error::Error>;

/// What a model file holds.
#[derive(Clone, Debug)]
pub struct ModelFile {
    /// The channels' names, families and coding.
    pub schema: Schema,
    /// The families. A model file has no priors, so these are arbitrary.
    pub model: Model,
    /// The parameters.
    pub parameters: Parameters,
}

#[derive(Deserialize)]
#[serde(expecting = "a JSON object")]
struct Version {
    format: u64,
}

#[derive(Serialize, Deserialize)]
struct Document {
    format: u64,
    initial: Vec<f64>,
    transition: Vec<Vec<f64>>,
    channels: Vec<Entry>,
}

#[derive(Serialize, Deserialize)]
struct Entry {
    name: String,
    family: FamilyKind,
    #[serde(skip_serializing_if = "Option::is_none")]
    levels: Option<Vec<Value>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    trials: Option<u64>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    heaps: Vec<f64>,
    /// Under each parameter's name, a number or a list for each state.
    #[serde(flatten)]
    parameters: BTreeMap<String, Value>,
}

impl ModelFile {
    /// Reads and checks a model file.
    pub fn read(path: &Path) -> Result<Self, Failure> {
        let read = || -> Result<Self, Fault> {
            Self::parse(&encoding_rs::UTF_8.decode(&std::fs::read(path)?).0)
        };
        read().map_err(|cause| {
            Failure::Data(format!("cannot read the model file {}: {cause}", path.display()))
        })
    }

    fn parse(text: &str) -> Result<Self, Fault> {
        let Version { format } = serde_json::from_str(text)?;
        if format != FORMAT {
            let advice = if format > FORMAT { "; use a newer hmm" } else { "" };
            Err(format!("it has format {format}, and this hmm reads format {FORMAT}{advice}"))?;
        }
        let Document { initial, transition, channels, .. } = serde_json::from_str(text)?;
        if !(1..=limits::CHANNELS).contains(&channels.len()) {
            Err(format!("it needs 1 to {} channels, not {}", limits::CHANNELS, channels.len()))?;
        }
        let (mut schema, mut families) = (Schema::new(Vec::new()), Vec::new());
        let mut emissions = vec![Vec::new(); initial.len()];
        for entry in &channels {
            if schema.channels.iter().any(|earlier| earlier.name == entry.name) {
                Err(format!("two channels are named {:?}", entry.name))?;
            }
            let mut read = || -> Result<(), Fault> {
                let channel = entry.schema()?;
                let family = entry.family(channel.levels.len())?;
                entry.append_parameters(&*family, &mut emissions)?;
                schema.channels.push(channel);
                families.push(family);
                Ok(())
            };
            read().map_err(|cause| format!("channel {:?}: {cause}", entry.name))?;
        }
        let model = Model::from_families(families)?;
        let parameters = Parameters::new(&model, &initial, &transition, &emissions)?;
        Ok(Self { schema, model, parameters })
    }

    /// The text of the model file for parameters fitted to `data`.
    pub fn text(data: &Dataset, model: &Model, parameters: &Parameters) -> String {
        let states = 0..parameters.states();
        let entry = |(index, channel): (usize, &ChannelSchema)| {
            let slot = &model.slots()[index];
            let mut heaps = Vec::new();
            for (value, _) in data.panel.observed(index) {
                if !slot.family().is_informative(value) && !heaps.contains(&value) {
                    heaps.push(value);
                }
            }
            let by_stem = stems(slot.family()).into_iter().map(|Stem { name, start, length }| {
                let of_state = |state| {
                    let own = &parameters.emission(state)[slot.parameters()][start..];
                    length.map_or(Value::from(own[0]), |length| Value::from(&own[..length]))
                };
                (name.to_string(), states.clone().map(of_state).collect())
            });
            let levels = channel.levels.iter().map(|level| level.as_str().into());
            Entry {
                name: channel.name.clone(),
                family: channel.family,
                levels: channel.family.has_levels().then(|| levels.collect()),
                trials: channel.trials,
                heaps,
                parameters: by_stem.collect(),
            }
        };
        let document = Document {
            format: FORMAT,
            initial: parameters.initial().to_vec(),
            transition: states.clone().map(|state| parameters.row(state).to_vec()).collect(),
            channels: data.schema.channels.iter().enumerate().map(entry).collect(),
        };
        serde_json::to_string_pretty(&document).expect("every key is text") + "\n"
    }
}

/// The parameters of a state that share a name.
struct Stem {
    name: &'static str,
    start: usize,
    /// `None` for a single number.
    length: Option<usize>,
}

fn stems(family: &dyn Family) -> Vec<Stem> {
    let mut stems: Vec<Stem> = Vec::new();
    for (start, name) in family.names().into_iter().enumerate() {
        let length = name.index.map(|index| index + 1);
        match stems.last_mut() {
            Some(last) if last.name == name.stem => last.length = length,
            _ => stems.push(Stem { name: name.stem, start, length }),
        }
    }
    stems
}

impl Entry {
    fn schema(&self) -> Result<ChannelSchema, Fault> {
        let family = self.family;
        for (key, given, allowed) in [
            ("levels", self.levels.is_some(), family.has_levels()),
            ("trials", self.trials.is_some(), family == FamilyKind::Binomial),
            ("heaps", !self.heaps.is_empty(), family == FamilyKind::Gaussian),
        ] {
            if given && !allowed {
                Err(format!("a {family} channel has no {key:?}"))?;
            }
        }
        if self.trials.is_some_and(|trials| !(1..=limits::COUNT).contains(&trials)) {
            Err(format!("\"trials\" must be from 1 to {}", limits::COUNT))?;
        }
        let mut schema =
            ChannelSchema { trials: self.trials, ..ChannelSchema::new(&self.name, family) };
        if let Some(levels) = &self.levels {
            let label = |level: &Value| level.as_str().map_or(level.to_string(), String::from);
            schema.levels = levels.iter().map(label).collect();
        }
        let levels = &schema.levels;
        let most = if family == FamilyKind::Bernoulli { 2 } else { limits::CATEGORIES };
        if family.has_levels() && !(2..=most).contains(&levels.len()) {
            let allowed = if most == 2 { "2".into() } else { format!("2 to {most}") };
            Err(format!("\"levels\" needs {allowed} labels, not {}", levels.len()))?;
        }
        if let Some(at) = (1..levels.len()).find(|&at| levels[..at].contains(&levels[at])) {
            Err(format!("the level {:?} is given twice", levels[at]))?;
        }
        Ok(schema)
    }

    fn family(&self, levels: usize) -> Result<Arc<dyn Family>, hmm_core::Error> {
        Ok(match self.family {
            FamilyKind::Bernoulli => Arc::new(Bernoulli::default()),
            FamilyKind::Binomial => Arc::new(Binomial::default()),
            FamilyKind::Categorical => Arc::new(Categorical::new(levels, 1.0)?),
            FamilyKind::Poisson => Arc::new(Poisson::new(1.0, 1.0)?),
            FamilyKind::Gaussian => {
                Arc::new(Gaussian::new(0.0, 1.0, 1.0, 1.0)?.with_heaps(&self.heaps)?)
            }
        })
    }

    fn append_parameters(
        &self,
        family: &dyn Family,
        emissions: &mut [Vec<f64>],
    ) -> Result<(), Fault> {
        let (states, stems) = (emissions.len(), stems(family));
        for Stem { name, length, .. } in &stems {
            let given = self.parameters.get(*name).ok_or(format!("{name:?} is missing"))?;
            let wrong = || {
                let each = length.map_or("a number".into(), |n| format!("a list of {n} numbers"));
                format!("{name:?} must list {each} for each of the {states} states in \"initial\"")
            };
            let rows = given.as_array().filter(|rows| rows.len() == states).ok_or_else(wrong)?;
            for (emission, row) in emissions.iter_mut().zip(rows) {
                let numbers = match length {
                    None => row.as_f64().map(|number| vec![number]),
                    Some(length) => Vec::deserialize(row).ok().filter(|row| row.len() == *length),
                };
                emission.extend(numbers.ok_or_else(wrong)?);
            }
        }
        // A misspelt "levels" must not quietly give the default coding.
        let known = |key: &&String| stems.iter().any(|stem| stem.name == *key);
        match self.parameters.keys().find(|key| !known(key)) {
            Some(key) => Err(format!("a {} channel has no {key:?}", self.family))?,
            None => Ok(()),
        }
    }
}
