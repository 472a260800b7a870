//! Model files: fixed parameters as JSON, in format 1.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;

use hmm_core::family::{Bernoulli, Zeros};
use hmm_core::{Family, Model, Parameters};
use hmm_data::{ChannelSchema, Dataset, FamilyKind, Schema, limits, text};
use serde::{Deserialize, Serialize};
use serde_json::{Number, Value};

use crate::{Failure, json};

const FORMAT: u32 = 1;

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

#[derive(Serialize, Deserialize)]
struct Document {
    #[serde(skip_deserializing)]
    format: u32,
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
    trials: Option<Number>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    heaps: Vec<f64>,
    /// Under each parameter's name, a number or a list for each state.
    #[serde(flatten)]
    parameters: BTreeMap<String, Value>,
}

impl ModelFile {
    /// Reads and checks a model file.
    pub fn read(path: impl AsRef<Path>) -> Result<Self, Failure> {
        let path = path.as_ref();
        let read = || -> Result<Self, Fault> {
            let bytes = std::fs::read(path)?;
            let (text, _, malformed) = encoding_rs::UTF_8.decode(&bytes);
            if malformed { Err("it is not UTF-8 text".into()) } else { Self::from_text(&text) }
        };
        read().map_err(|cause| {
            Failure::data(format!("cannot read the model file {}: {cause}", text::path(path)))
        })
    }

    /// Checks the text of a model file.
    pub fn parse(text: &str) -> Result<Self, Failure> {
        Self::from_text(text).map_err(|cause| Failure::data(format!("bad model file: {cause}")))
    }

    fn from_text(text: &str) -> Result<Self, Fault> {
        let whole: Value =
            serde_json::from_str(text).map_err(|cause| format!("it is not valid JSON: {cause}"))?;
        let format = whole["format"].as_f64();
        let format =
            format.ok_or(format!("it must be an object in braces with \"format\": {FORMAT}"))?;
        if format != f64::from(FORMAT) {
            let advice = if format > f64::from(FORMAT) { "; use a newer hmm" } else { "" };
            Err(format!("it has format {format}, and this hmm reads format {FORMAT}{advice}"))?;
        }
        let Document { initial, transition, channels, .. } = json::parse(text)?;
        if !(1..=limits::CHANNELS).contains(&channels.len()) {
            Err(format!("it needs 1 to {} channels, not {}", limits::CHANNELS, channels.len()))?;
        }
        let within = |entry: &Entry, cause: Fault| format!("channel {:?}: {cause}", entry.name);
        let schemas = channels.iter().map(|entry| entry.schema().map_err(|why| within(entry, why)));
        let schema = Schema::new(schemas.collect::<Result<_, _>>()?);
        schema.fault().map_or(Ok(()), Err)?;
        let (mut families, mut emissions) = (Vec::new(), vec![Vec::new(); initial.len()]);
        for (entry, channel) in channels.iter().zip(&schema.channels) {
            let family = entry.family(channel.levels.len());
            let family = family.map_err(|cause| within(entry, cause.into()))?;
            entry.append_parameters(&*family, &mut emissions).map_err(|why| within(entry, why))?;
            families.push(family);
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
            if channel.family.is_real() {
                for (value, _) in data.panel.observed(index) {
                    if !slot.family().is_informative(value) && !heaps.contains(&value) {
                        heaps.push(value);
                    }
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
                trials: channel.trials.map(Number::from),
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
            ("heaps", !self.heaps.is_empty(), family.is_real()),
        ] {
            if given && !allowed {
                Err(format!("a {family} channel has no {key:?}"))?;
            }
        }
        let trials = self.trials.as_ref().and_then(Number::as_f64);
        if trials.is_some_and(|n| n.fract() != 0.0 || !(1.0..=limits::COUNT as f64).contains(&n)) {
            Err(format!("\"trials\" must be a whole number from 1 to {}", limits::COUNT))?;
        }
        let trials = trials.map(|trials| trials as u64);
        let mut schema = ChannelSchema { trials, ..ChannelSchema::new(&self.name, family) };
        if let Some(levels) = &self.levels {
            let label = |level: &Value| level.as_str().map_or(level.to_string(), String::from);
            schema.levels = levels.iter().map(label).collect();
        }
        Ok(schema)
    }

    fn family(&self, levels: usize) -> Result<Arc<dyn Family>, hmm_core::Error> {
        let family = self.family.example(levels, &self.heaps)?;
        if self.parameters.contains_key("zero") && Zeros::suit(&*family) {
            return Ok(Arc::new(Zeros::new(family, Bernoulli::default())?));
        }
        Ok(family)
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
