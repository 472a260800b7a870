//! The published experiments behind the method.

#[path = "../../../crates/hmm-mcmc/examples/line/mod.rs"]
mod line;
mod literal;
mod paper;
mod regression;

use std::path::PathBuf;

use crate::{Result, in_workspace};

#[derive(clap::Args)]
pub struct Options {
    /// Seed for the simulated data and the samplers.
    #[arg(long, default_value_t = 1)]
    seed: u64,
    /// Where to write the trace of K. Without it, target/trace_of_k.svg.
    #[arg(long, value_name = "FILE")]
    figure: Option<PathBuf>,
}

pub fn run(options: &Options) -> Result<()> {
    let figure = options.figure.clone().unwrap_or_else(|| in_workspace("target/trace_of_k.svg"));
    paper::report(options.seed, &figure)?;
    regression::report(options.seed);
    Ok(())
}
