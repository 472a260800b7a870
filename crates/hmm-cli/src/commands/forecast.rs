//! `hmm forecast`.

use std::path::PathBuf;

use clap::builder::RangedU64ValueParser;
use hmm_api::hmm_mcmc::predict::MAX_STEPS;
use hmm_api::{Failure, Run};

use crate::options::table;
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
    /// The covariates of those steps: a row for each sequence and step, by id and in order
    #[arg(long, value_name = "TABLE")]
    future: Option<PathBuf>,
}

const EXAMPLES: &str = "\
Forecasts average over the parameters and over the number of states.

Examples:
  hmm forecast hmm-run --steps 12 > forecast.csv
  hmm forecast hmm-run --steps 12 --future doses.csv";

impl Arguments {
    pub fn run(self, out: &mut Out) -> Result<(), Failure> {
        attend(None, false, |context| {
            let future = self.future.as_deref().map(table);
            Run::open(&self.run, context)?.forecast_under(future, self.steps, out, context)
        })
    }
}
