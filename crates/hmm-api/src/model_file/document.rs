//! The shape of a model file. See `docs/formats.md`.

use std::collections::BTreeMap;

use hmm_core::{Initial, Role, Variable};
use hmm_data::{FamilyKind, Schema};
use serde::{Deserialize, Serialize};
use serde_json::{Number, Value};

use super::covariates::CovariateEntry;

/// The format of a model without terms.
pub const PLAIN: u32 = 1;
/// That of one with terms. Release 0.1.0 refuses it, and so cannot overlook them.
pub const WITH_TERMS: f64 = 1.1;

pub type Fault = Box<dyn std::error::Error>;

/// Under each variable's [`key`], its [value](super::values).
pub type Keyed = BTreeMap<String, Value>;

#[derive(Serialize, Deserialize)]
pub struct Document {
    pub format: Value,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub start: Option<Initial>,
    pub initial: Vec<f64>,
    pub transition: Vec<Vec<f64>>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub covariates: Vec<CovariateEntry>,
    /// The slopes of the chain.
    #[serde(flatten)]
    pub parameters: Keyed,
    pub channels: Vec<Entry>,
}

#[derive(Serialize, Deserialize)]
pub struct Entry {
    pub name: String,
    pub family: FamilyKind,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub levels: Option<Vec<Value>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub trials: Option<Number>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub heaps: Vec<f64>,
    /// What its stray values are uniform on.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub stray_range: Option<[f64; 2]>,
    /// The covariate that is its exposure.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub offset: Option<String>,
    /// The past value, on the link scale, that has no effect.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub centre: Option<f64>,
    #[serde(flatten)]
    pub parameters: Keyed,
}

/// What a variable is called within its channel's entry, or within the document.
pub fn key(variable: &Variable, schema: &Schema) -> String {
    match variable.role {
        Role::Correlation(other) => correlation_key(&schema.channels[other].name),
        _ => variable.name.clone(),
    }
}

pub fn correlation_key(other_channel: &str) -> String {
    format!("correlation_{other_channel}")
}
