//! `hmm decode`.

use std::path::PathBuf;

use hmm_api::{DataOptions, Failure, ModelFile, Run};

use crate::options::{Choice, table};
use crate::terminal::Out;

/// Write each step's state probabilities and the most probable path, as CSV
#[derive(Debug, clap::Args)]
#[command(override_usage = USAGE, after_help = EXAMPLES)]
pub struct Arguments {
    /// The run's folder; with --model, the table of observations
    #[arg(value_name = "RUN")]
    first: PathBuf,
    /// New observations in place of the run's own, or - for standard input
    #[arg(conflicts_with = "model")]
    data: Option<PathBuf>,
    /// A model file of fixed parameters, in place of a run
    #[arg(long, value_name = "FILE", conflicts_with = "states")]
    model: Option<PathBuf>,
    #[command(flatten)]
    choice: Choice,
    #[command(flatten)]
    options: DataOptions,
}

const USAGE: &str = "hmm decode [OPTIONS] <RUN> [DATA]
       hmm decode [OPTIONS] --model <FILE> <DATA>";

const EXAMPLES: &str = "\
Smoothed probabilities use the whole sequence, and filtered ones only the steps so far.

Examples:
  hmm decode hmm-run > states.csv
  hmm decode hmm-run new.csv --states 3
  hmm decode --model model.json data.csv --id patient --time visit";

impl Arguments {
    pub fn run(self, out: &mut Out) -> Result<(), Failure> {
        self.choice.attend(|context| {
            if let Some(path) = &self.model {
                return ModelFile::read(path)?.decode(
                    table(&self.first),
                    &self.options,
                    out,
                    context,
                );
            }
            if self.data.is_none() && self.options != DataOptions::default() {
                return Err(Failure::Usage(
                    "data options need DATA after the run, or --model".into(),
                ));
            }
            let new = self.data.as_deref().map(|path| (table(path), &self.options));
            Run::open(&self.first, context)?.decode(new, self.choice.k, out, context)
        })
    }
}
