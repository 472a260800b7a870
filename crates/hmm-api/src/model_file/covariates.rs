//! A covariate as a model file has it.

use hmm_core::{Covariate, Terms};
use hmm_data::{Clock, Coding, CovariateSchema, Origin, Schema};
use serde::{Deserialize, Serialize};
use serde_json::Value;

/// With only a name, it is the column of numbers that has that name.
#[derive(Default, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct CovariateEntry {
    name: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    column: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    time: Option<Clock>,
    #[serde(skip_serializing_if = "Option::is_none")]
    square_about: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    period: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    levels: Option<Vec<Value>>,
    /// A number, or a list of one for each column that it gives.
    #[serde(skip_serializing_if = "Option::is_none")]
    centre: Option<Value>,
    #[serde(skip_serializing_if = "Option::is_none")]
    scale: Option<Value>,
}

/// A label, which may have been written as a number.
pub fn label(level: &Value) -> String {
    level.as_str().map_or(level.to_string(), String::from)
}

/// The entries of a fitted model's covariates.
pub fn entries(schema: &Schema, terms: &Terms) -> Vec<CovariateEntry> {
    let slopes = terms.channels.iter().flat_map(|own| &own.slopes).map(|slope| &slope.covariate);
    let used: Vec<&Covariate> =
        terms.transition.iter().chain(&terms.initial).chain(slopes).collect();
    let mut entries = Vec::new();
    for (covariate, places) in schema.covariate_places() {
        // An offset has no centre and no scale.
        let own: Vec<_> =
            places.filter_map(|place| used.iter().find(|one| one.column == place)).collect();
        let numbers = |number: fn(&Covariate) -> f64| match own[..] {
            [] => None,
            [only] => Some(Value::from(number(only))),
            _ => Some(own.iter().map(|one| number(one)).collect()),
        };
        let (centre, scale) = (numbers(|own| own.centre), numbers(|own| own.scale));
        entries.push(CovariateEntry { centre, scale, ..CovariateEntry::of(covariate) });
    }
    entries
}

impl CovariateEntry {
    fn of(CovariateSchema { name, origin, coding }: &CovariateSchema) -> Self {
        let mut entry = Self { name: name.clone(), ..Self::default() };
        match origin {
            Origin::Column(column) => entry.column = (column != name).then(|| column.clone()),
            Origin::Time(clock) => entry.time = Some(*clock),
        }
        match coding {
            Coding::Plain => {}
            Coding::Square(origin) => entry.square_about = Some(*origin),
            Coding::Cycle(period) => entry.period = Some(*period),
            Coding::Indicators(levels) => {
                entry.levels = Some(levels.iter().map(|level| level.as_str().into()).collect())
            }
        }
        entry
    }

    fn blame(&self, cause: &str) -> String {
        format!("covariate {:?}: {cause}", self.name)
    }

    pub fn schema(&self) -> Result<CovariateSchema, String> {
        let origin = match (self.time, &self.column) {
            (None, column) => Origin::Column(column.as_ref().unwrap_or(&self.name).clone()),
            (Some(clock), None) if self.levels.is_none() => Origin::Time(clock),
            _ => return Err(self.blame("\"time\" goes with neither \"column\" nor \"levels\"")),
        };
        let coding = match (self.square_about, self.period, &self.levels) {
            (None, None, None) => Coding::Plain,
            (Some(origin), None, None) => Coding::Square(origin),
            (None, Some(period), None) => Coding::Cycle(period),
            (None, None, Some(levels)) => Coding::Indicators(levels.iter().map(label).collect()),
            _ => {
                return Err(
                    self.blame("give at most one of \"square_about\", \"period\" and \"levels\"")
                );
            }
        };
        Ok(CovariateSchema { name: self.name.clone(), origin, coding })
    }

    /// Adds the columns that it gives to `all`.
    pub fn append_columns(&self, all: &mut Vec<Covariate>) -> Result<(), String> {
        let names = self.schema()?.names();
        let numbers = |key: &str, given: &Option<Value>, default: f64| {
            let numbers = match given {
                None => Some(vec![default; names.len()]),
                Some(Value::Array(list)) => list.iter().map(Value::as_f64).collect(),
                Some(one) => one.as_f64().map(|number| vec![number]),
            };
            let wrong = || self.blame(&format!("{key:?} needs a number for each of {names:?}"));
            numbers.filter(|numbers| numbers.len() == names.len()).ok_or_else(wrong)
        };
        let (centres, scales) =
            (numbers("centre", &self.centre, 0.0)?, numbers("scale", &self.scale, 1.0)?);
        for (name, (centre, scale)) in names.into_iter().zip(centres.into_iter().zip(scales)) {
            all.push(Covariate { name, column: all.len(), centre, scale });
        }
        Ok(())
    }
}
