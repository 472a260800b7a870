//! `hmm score`.

use std::path::PathBuf;
use std::time::Duration;

use hmm_api::{DataOptions, Failure, ModelFile, Run, write_json};

use crate::options::{self, DEFAULT_MAX_TIME, table};
use crate::terminal::{Out, attend};

/// Print how well a model file or a run predicts data, as a log density with all constants
#[derive(Debug, clap::Args)]
#[command(after_help = EXAMPLES, group = clap::ArgGroup::new("source").required(true))]
pub struct Arguments {
    /// The table of observations, or - for standard input
    data: PathBuf,
    /// A model file of fixed parameters, for the log-likelihood
    #[arg(long, value_name = "FILE", group = "source")]
    model: Option<PathBuf>,
    /// A run, for the log predictive density of held-out sequences
    #[arg(long, value_name = "RUN", group = "source")]
    run: Option<PathBuf>,
    /// The longest to spend on sequences that the run's draws cannot score
    #[arg(long, value_name = "SECONDS", default_value = DEFAULT_MAX_TIME, value_parser = options::seconds, conflicts_with = "model")]
    max_time: Duration,
    /// Print JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    options: DataOptions,
}

const EXAMPLES: &str = "\
Examples:
  hmm score data.csv --model model.json --id patient --json
  hmm score held_out.csv --run hmm-run";

impl Arguments {
    pub fn run(self, out: &mut Out) -> Result<(), Failure> {
        let (table, options) = (table(&self.data), &self.options);
        let score = attend(Some(self.max_time), false, |context| match (&self.model, &self.run) {
            (Some(path), _) => ModelFile::read(path)?.score(table, options, context),
            (_, Some(path)) => Run::open(path, context)?.score(table, options, context),
            _ => unreachable!("the parser requires one"),
        })?;
        if self.json { write_json(out, &score) } else { writeln!(out, "{score}") }?;
        if score.is_cut_short {
            return Err(Failure::Unconverged(
                "The evidence could not be had in time, so this figure may be far too low. \
                 Allow a longer --max-time, or score shorter sequences."
                    .into(),
            ));
        }
        Ok(())
    }
}
