//! The `hmm` command: how many hidden states are in this data, and what are they?
//!
//! This library serves only the binary, its tests and its fuzz targets, and any release may change
//! it. To fit models from Rust, depend on [`hmm_rj`].

#[doc(hidden)]
pub mod model_file;
#[doc(hidden)]
pub mod output;
#[doc(hidden)]
pub mod priors;
#[doc(hidden)]
pub mod report;
#[doc(hidden)]
pub mod run;
#[doc(hidden)]
pub mod table;

mod commands;
mod failure;
mod json;
mod signals;

#[doc(hidden)]
pub use commands::main;
use failure::{Failure, tell};
