//! Model files: fixed parameters as JSON.

mod covariates;
mod document;
mod reading;
mod values;
mod writing;

use std::path::Path;

use hmm_core::{Model, Parameters};
use hmm_data::{Dataset, Schema, text};

use self::document::Fault;
use crate::Failure;

/// What a model file holds.
#[derive(Clone, Debug)]
pub struct ModelFile {
    /// The channels' names, families and coding, and the covariates.
    pub schema: Schema,
    /// The families and terms. A model file has no priors, so those are arbitrary.
    pub model: Model,
    /// The parameters.
    pub parameters: Parameters,
}

impl ModelFile {
    /// Reads and checks a model file.
    pub fn read(path: impl AsRef<Path>) -> Result<Self, Failure> {
        let path = path.as_ref();
        let read = || -> Result<Self, Fault> {
            let bytes = std::fs::read(path)?;
            let (text, _, malformed) = encoding_rs::UTF_8.decode(&bytes);
            if malformed { Err("it is not UTF-8 text".into()) } else { reading::read(&text) }
        };
        read().map_err(|cause| {
            Failure::data(format!("cannot read the model file {}: {cause}", text::path(path)))
        })
    }

    /// Checks the text of a model file.
    pub fn parse(text: &str) -> Result<Self, Failure> {
        reading::read(text).map_err(|cause| Failure::data(format!("bad model file: {cause}")))
    }

    /// The text of the model file for parameters fitted to `data`.
    pub fn text(data: &Dataset, model: &Model, parameters: &Parameters) -> String {
        let document = writing::document(data, model, &model.without_floors(parameters));
        serde_json::to_string_pretty(&document).expect("every key is text") + "\n"
    }
}
