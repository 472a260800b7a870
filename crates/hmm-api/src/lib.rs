//! How many hidden states are in this table, and what are they? All that the `hmm` command does, as
//! calls that return data and never print.
//!
//! ```standalone_crate
//! # let place = tempfile::tempdir()?;
//! # std::env::set_current_dir(&place)?;
//! # std::fs::create_dir("examples")?;
//! # let table = concat!(env!("CARGO_MANIFEST_DIR"), "/../../examples/geyser_binary.csv");
//! # std::fs::copy(table, "examples/geyser_binary.csv")?;
//! use hmm_api::{Context, Spec};
//!
//! let (mut spec, context) = (Spec::default(), Context::default());
//! spec.data.values = vec!["long".into()];
//! spec.settings.states = 1..=3;
//!
//! let mut run = hmm_api::fit("examples/geyser_binary.csv", &spec, &context)?;
//! let summary = run.summary(&context)?;
//! assert!(summary.converged && summary.selected == Some(2));
//! run.save("geyser", &context)?; // The report is geyser/report.html.
//! # assert!(std::fs::read_to_string("geyser/report.html")?.contains("<svg"));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! | Command | Call |
//! |---|---|
//! | `fit` | [`fit()`] in memory, then [`Run::save`]; or [`fit_into`] a folder |
//! | `resume`, `forecast`, `check`, `report` | [`Run::resume`], [`Run::forecast`] or [`Run::forecast_under`], [`Run::check`], [`Run::report`] |
//! | `summary` | [`Run::summary`], or [`summarise`] to pool runs or to choose K |
//! | `decode`, `score` | [`Run::decode`], [`Run::score`], [`ModelFile::decode`], [`ModelFile::score`] |
//! | `simulate` | [`ModelFile::simulate`] |
//! | `evidence` | [`evidence()`] |
//!
//! A [`Table`] is a CSV file or a [`Frame`] of typed columns. A [`Context`] gives a call its threads,
//! and lets the caller watch and stop it. A [`Failure`] has its remedies as data.

mod answer;
mod commands;
mod context;
mod effects;
mod failure;
mod forms;
mod json;
mod model_file;
mod output;
mod priors;
mod report;
mod run;
pub mod shell;
mod spec;
mod summary;
mod terms;
#[cfg(test)]
mod tests;

pub use commands::{
    Design, Destination, EvidenceSummary, Score, Simulation, evidence, fit, fit_into, summarise,
};
pub use context::{Context, Event, Halt};
pub use effects::{CovariateEvidence, Effect, Measure, Target};
pub use failure::Failure;
pub use forms::{Departure, Form, FormSummary, Rival};
pub use hmm_data::{
    Column, DataOptions, Dataset, FamilyChoice, FamilyKind, Frame, Message, NamedOption, Remedy,
    Table,
};
pub use hmm_rj::{Length, Sampler, Settings, Status};
pub use json::write_json;
pub use model_file::ModelFile;
pub use output::checks::CheckSummary;
pub use priors::{GivenPrior, Priors};
pub use report::{Report, k_trace_svg};
pub use run::Run;
pub use spec::{ModelSpec, Spec, fresh_seed};
pub use summary::{CheckVerdict, ParameterSummary, Share, Summary};
pub use terms::{Baseline, ForChannel, TermOptions};
pub use {hmm_core, hmm_data, hmm_mcmc, hmm_rj, hmm_sim, rayon};

/// Compiles the README's example, which is the one above.
#[cfg(doctest)]
#[doc = include_str!(concat!("../", env!("CARGO_PKG_README")))]
struct Readme;
