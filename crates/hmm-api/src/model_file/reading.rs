//! From a model file to a model and its parameters. The keys that it has say which terms there are.

use std::sync::Arc;

use hmm_core::family::{Bernoulli, Blend};
use hmm_core::{
    ChainPrior, ChannelTerms, Covariate, Family, Memory, Model, Parameters, Role, Slope, Terms,
};
use hmm_data::{ChannelSchema, Schema, limits};
use serde_json::{Number, Value};

use super::covariates::label;
use super::document::{Document, Entry, Fault, PLAIN, WITH_TERMS, correlation_key, key};
use super::{ModelFile, values};
use crate::json;

pub fn read(text: &str) -> Result<ModelFile, Fault> {
    let format = format_of(text)?;
    let document: Document = json::parse(text)?;
    let count = document.channels.len();
    if !(1..=limits::CHANNELS).contains(&count) {
        Err(format!("it needs 1 to {} channels, not {count}", limits::CHANNELS))?;
    }
    let schemas =
        document.channels.iter().map(|entry| entry.schema().map_err(|why| entry.blame(why)));
    let mut schema = Schema::new(schemas.collect::<Result<_, _>>()?);
    for entry in &document.covariates {
        schema.covariates.push(entry.schema()?);
    }
    schema.fault().map_or(Ok(()), Err)?;
    let model = document.model(&schema)?;
    let is_plain =
        model.terms().are_none() && model.has_free_start() && schema.covariates.is_empty();
    if format != WITH_TERMS && !is_plain {
        Err(format!("a model with terms or shared parameters needs \"format\": {WITH_TERMS}"))?;
    }
    let parameters = document.into_parameters(&schema, &model, is_plain)?;
    Ok(ModelFile { schema, model, parameters })
}

fn format_of(text: &str) -> Result<f64, Fault> {
    let whole: Value =
        serde_json::from_str(text).map_err(|cause| format!("it is not valid JSON: {cause}"))?;
    let format = whole["format"].as_f64();
    let format =
        format.ok_or(format!("it must be an object in braces with \"format\": {PLAIN}"))?;
    if format != f64::from(PLAIN) && format != WITH_TERMS {
        let advice = if format > WITH_TERMS { "; use a newer hmm" } else { "" };
        Err(format!(
            "it has format {format}, and this hmm reads formats {PLAIN} and {WITH_TERMS}{advice}"
        ))?;
    }
    Ok(format)
}

impl Document {
    fn model(&self, schema: &Schema) -> Result<Model, Fault> {
        let (mut families, mut terms, mut covariates) = (Vec::new(), Terms::default(), Vec::new());
        self.covariates.iter().try_for_each(|entry| entry.append_columns(&mut covariates))?;
        for covariate in &covariates {
            for (prefix, own) in
                [("transition", &mut terms.transition), ("initial", &mut terms.initial)]
            {
                if self.parameters.contains_key(&format!("{prefix}_{}", covariate.name)) {
                    own.push(covariate.clone());
                }
            }
        }
        for (index, (entry, channel)) in self.channels.iter().zip(&schema.channels).enumerate() {
            let family = entry.family(channel.levels.len()).map_err(|why| entry.blame(why))?;
            terms
                .channels
                .push(entry.terms(&*family, &covariates).map_err(|why| entry.blame(why))?);
            families.push(family);
            for (other, later) in schema.channels.iter().enumerate().skip(index + 1) {
                if entry.parameters.contains_key(&correlation_key(&later.name)) {
                    terms.correlated.extend([index, other]);
                }
            }
        }
        terms.correlated.sort_unstable();
        terms.correlated.dedup();
        let usual = ChainPrior::default();
        let chain = ChainPrior::new(usual.alpha(), usual.sticky(), self.start.unwrap_or_default())?;
        Ok(Model::from_families(families)?.with_chain_prior(chain).with_terms(terms)?)
    }

    fn into_parameters(
        mut self,
        schema: &Schema,
        model: &Model,
        is_plain: bool,
    ) -> Result<Parameters, Fault> {
        let states = self.initial.len();
        let neutral = Parameters::neutral(model, states)?;
        let emissions: Vec<&[f64]> = (0..states).map(|state| neutral.emission(state)).collect();
        let chain_alone = Parameters::new(model, &self.initial, &self.transition, &emissions)?;
        let mut all = chain_alone.values().to_vec();
        for variable in model.variables(states) {
            let (keyed, within) = match (variable.channel, variable.role) {
                (Some(channel), _) => {
                    let entry = &mut self.channels[channel];
                    let within = entry.blame("");
                    (&mut entry.parameters, within)
                }
                (None, Role::Initial | Role::Transition) => continue,
                (None, _) => (&mut self.parameters, String::new()),
            };
            let key = key(&variable, schema);
            let given = keyed.remove(&key).ok_or_else(|| format!("{within}{key:?} is missing"))?;
            values::read(&variable, states, given, &mut all)
                .map_err(|cause| format!("{within}{key:?} {cause}"))?;
        }
        // A misspelt "levels" must not quietly give the default coding.
        for entry in &self.channels {
            if let Some(key) = entry.parameters.keys().next() {
                Err(entry.blame(format!("a {} channel has no {key:?}", entry.family)))?;
            }
        }
        // A plain model may have keys of the user's own, but none that looks like a slope.
        let is_stray = |key: &&String| {
            !is_plain || key.starts_with("transition_") || key.starts_with("initial_")
        };
        if let Some(key) = self.parameters.keys().find(is_stray) {
            Err(format!("{key:?} is not a slope of any of the \"covariates\""))?;
        }
        Ok(Parameters::from_values(model, states, &all)?)
    }
}

impl Entry {
    fn blame(&self, cause: impl std::fmt::Display) -> String {
        format!("channel {:?}: {cause}", self.name)
    }

    fn schema(&self) -> Result<ChannelSchema, Fault> {
        let family = self.family;
        for (key, given, allowed) in [
            ("levels", self.levels.is_some(), family.has_levels()),
            ("trials", self.trials.is_some(), family.needs_trials()),
            ("heaps", !self.heaps.is_empty(), family.is_real()),
            (
                "centre",
                self.centre.is_some(),
                self.memory("lag").order + self.memory("ar").order > 0,
            ),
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
            schema.levels = levels.iter().map(label).collect();
        }
        Ok(schema)
    }

    fn family(&self, levels: usize) -> Result<Arc<dyn Family>, Fault> {
        let family = self.family.registration().example_with(levels, &self.heaps)?;
        match (self.parameters.contains_key("stray"), self.stray_range) {
            (true, Some(range)) => {
                return Ok(Arc::new(Blend::strays(family, Bernoulli::default(), range)?));
            }
            (false, None) => {}
            _ => Err("\"stray\" and \"stray_range\" go together")?,
        }
        if self.parameters.contains_key("zero") && Blend::takes_zeros(&*family) {
            return Ok(Arc::new(Blend::zeros(family, Bernoulli::default())?));
        }
        Ok(family)
    }

    /// Whether a parameter is given once for all states, where each state's would have this `depth`.
    fn is_shared(&self, key: &str, depth: usize) -> bool {
        self.parameters
            .get(key)
            .is_some_and(|value| values::depth(value) == depth && !value.is_string())
    }

    fn memory(&self, stem: &str) -> Memory {
        let is_given = |lag: &usize| self.parameters.contains_key(&format!("{stem}{lag}"));
        Memory {
            order: (1..).take_while(is_given).count(),
            is_shared: self.is_shared(&format!("{stem}1"), 0),
        }
    }

    fn terms(&self, family: &dyn Family, covariates: &[Covariate]) -> Result<ChannelTerms, String> {
        let mut shared: Vec<String> = Vec::new();
        for name in family.names() {
            if self.is_shared(name.stem, usize::from(name.index.is_some())) {
                shared.push(name.stem.into());
            }
        }
        shared.dedup();
        let mut slopes = Vec::new();
        for covariate in covariates {
            let key = format!("slope_{}", covariate.name);
            if self.parameters.contains_key(&key) {
                slopes.push(Slope {
                    covariate: covariate.clone(),
                    is_shared: self.is_shared(&key, 0),
                });
            }
        }
        let place_of = |name: &String| {
            let place = covariates.iter().position(|covariate| covariate.name == *name);
            place.ok_or_else(|| format!("its offset {name:?} is not among the \"covariates\""))
        };
        Ok(ChannelTerms {
            slopes,
            offset: self.offset.as_ref().map(place_of).transpose()?,
            lags: self.memory("lag"),
            noise: self.memory("ar"),
            subjects: self.parameters.contains_key("subject_sd"),
            shared,
            centre: self.centre.unwrap_or(0.0),
            ..ChannelTerms::default()
        })
    }
}
