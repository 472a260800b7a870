//! From fitted parameters to a model file.

use hmm_core::{Initial, Model, Parameters, Role};
use hmm_data::Dataset;
use serde_json::Number;

use super::document::{Document, Entry, Keyed, PLAIN, WITH_TERMS, key};
use super::{covariates, values};
use crate::priors::Strays;

pub fn document(data: &Dataset, model: &Model, parameters: &Parameters) -> Document {
    let (states, is_plain) = (parameters.states(), model.terms().are_none());
    let mut document = Document {
        format: if is_plain { PLAIN.into() } else { WITH_TERMS.into() },
        // Without terms, a stationary start is just its probabilities.
        start: (model.terms().vary() && !model.has_free_start()).then_some(Initial::Stationary),
        initial: parameters.initial().to_vec(),
        transition: (0..states).map(|state| parameters.row(state).to_vec()).collect(),
        covariates: covariates::entries(&data.schema, model.terms()),
        parameters: Keyed::new(),
        channels: (0..model.slots().len()).map(|channel| entry(data, model, channel)).collect(),
    };
    for variable in model.variables(states) {
        let keyed = match (variable.channel, variable.role) {
            (Some(channel), _) => &mut document.channels[channel].parameters,
            (None, Role::Initial | Role::Transition) => continue,
            (None, _) => &mut document.parameters,
        };
        let value = values::write(&variable, states, parameters.values());
        keyed.insert(key(&variable, &data.schema), value);
    }
    document
}

/// A channel's entry, with no parameters yet.
fn entry(data: &Dataset, model: &Model, index: usize) -> Entry {
    let (channel, terms) = (&data.schema.channels[index], &model.terms().channels[index]);
    let mut heaps = Vec::new();
    if channel.family.is_real() {
        for (value, _) in data.panel.observed(index) {
            if !model.slots()[index].family().is_informative(value) && !heaps.contains(&value) {
                heaps.push(value);
            }
        }
    }
    let has_strays = model.slots()[index].family().names().iter().any(|name| name.stem == "stray");
    let levels = channel.levels.iter().map(|level| level.as_str().into());
    Entry {
        name: channel.name.clone(),
        family: channel.family,
        levels: channel.family.has_levels().then(|| levels.collect()),
        trials: channel.trials.map(Number::from),
        heaps,
        stray_range: has_strays.then(|| Strays::range_for(&data.panel, index)),
        offset: terms.offset.map(|place| data.schema.covariate_at(place).name.clone()),
        centre: (terms.memory() > 0).then_some(terms.centre),
        parameters: Keyed::new(),
    }
}
