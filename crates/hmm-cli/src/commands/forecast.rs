//! `hmm forecast`.

use std::path::PathBuf;

use clap::builder::RangedU64ValueParser;
use hmm_api::hmm_mcmc::predict::MAX_STEPS;
use hmm_api::{Failure, Run};

use crate::terminal::{Out, attend};

/// Write the predictive distribution of each sequence's next observations, as CSV
#[derive(Debug, clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Arguments {
    /// The run's folder
    run: PathBuf,
    /// How many steps to look ahead
    #[arg(long, value_name = "H", value_parser = RangedU64ValueParser::<usize>::new().range(1..=MAX_STEPS as u64))]
    steps: usize,
}

const EXAMPLES: &str = "\
Forecasts average over the parameters and over the number of states.

Example:
  hmm forecast hmm-run --steps 12 > forecast.csv";

impl Arguments {
    pub fn run(self, out: &mut Out) -> Result<(), Failure> {
        attend(None, false, |context| {
            Run::open(&self.run, context)?.forecast(self.steps, out, context)
        })
    }
}
