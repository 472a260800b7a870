//! `hmm decode`.

use std::io::Write;
use std::path::PathBuf;

use crate::model_file::ModelFile;
use crate::table::DataOptions;
use crate::{Failure, output};

/// Write each step's state probabilities and the most probable path, as CSV
#[derive(Debug, clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Arguments {
    /// The table of observations, or - for standard input
    data: PathBuf,
    /// A model file of fixed parameters
    #[arg(long, value_name = "FILE")]
    model: PathBuf,
    #[command(flatten)]
    options: DataOptions,
}

const EXAMPLES: &str = "\
Smoothed probabilities use the whole sequence, and filtered ones only the steps so far.

Example:
  hmm decode --model model.json data.csv --id patient --time visit > states.csv";

impl Arguments {
    pub fn run(self, out: &mut dyn Write) -> Result<(), Failure> {
        let ModelFile { schema, model, parameters } = ModelFile::read(&self.model)?;
        let data = super::read_new_data(&self.data, &self.options, &schema)?;
        output::decode::write(out, &data, &model, std::slice::from_ref(&parameters), &parameters)
    }
}
