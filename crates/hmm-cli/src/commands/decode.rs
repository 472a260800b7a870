//! `hmm decode`.

use std::io::Write;
use std::path::PathBuf;

use super::saved::{Choice, DRAWS};
use crate::model_file::ModelFile;
use crate::run::Run;
use crate::table::DataOptions;
use crate::{Failure, output};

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
    pub fn run(self, out: &mut dyn Write) -> Result<(), Failure> {
        self.choice.threads.start()?;
        if let Some(path) = &self.model {
            let ModelFile { schema, model, parameters } = ModelFile::read(path)?;
            let data = super::read_new_data(&self.first, &self.options, &schema)?;
            let draws = std::slice::from_ref(&parameters);
            return output::decode::write(out, &data, &model, draws, &parameters);
        }
        if self.data.is_none() && self.options != DataOptions::default() {
            return Err(Failure::Usage("data options need DATA after the run, or --model".into()));
        }
        let run = Run::open(&self.first)?;
        let mut saved = run.manifest.options.clone();
        // Weights change no state, so new data need none.
        saved.weight.take_if(|_| saved.wide.is_some() || !saved.values.is_empty());
        let options = self.options.or_saved(&saved);
        let read = |path| super::read_new_data(path, &options, &run.data.schema);
        let new = self.data.as_deref().map(read).transpose()?;
        let (data, at) = (new.as_ref().unwrap_or(&run.data), self.choice.parameters(&run)?);
        output::decode::write(out, data, run.model(), &at.draws.sample(DRAWS), &at.mode)
    }
}
