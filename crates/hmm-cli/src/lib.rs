//! The hmm command: how many hidden states are in this data, and what are they?

pub mod commands;
mod failure;
pub mod model_file;
pub mod output;
pub mod priors;
pub mod report;
pub mod run;
pub mod table;

pub use failure::{Failure, tell};
