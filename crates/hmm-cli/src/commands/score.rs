//! `hmm score`.

use std::io::Write;
use std::path::PathBuf;

use hmm_core::Engine;

use crate::model_file::ModelFile;
use crate::table::DataOptions;
use crate::{Failure, output};

/// Print the log-likelihood of data under fixed parameters, all constants included
#[derive(Debug, clap::Args)]
#[command(after_help = "Example:\n  hmm score data.csv --model model.json --id patient --json")]
pub struct Arguments {
    /// The table of observations, or - for standard input
    data: PathBuf,
    /// A model file of fixed parameters
    #[arg(long, value_name = "FILE")]
    model: PathBuf,
    /// Print JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    options: DataOptions,
}

impl Arguments {
    pub fn run(self, out: &mut dyn Write) -> Result<(), Failure> {
        let ModelFile { schema, model, parameters } = ModelFile::read(&self.model)?;
        let data = super::read_new_data(&self.data, &self.options, &schema)?;
        let log_likelihood = Engine::new(data.panel.clone(), &model)
            .and_then(|mut engine| engine.score(&parameters))
            .map_err(|error| Failure::from(error).citing(&data))?;
        if self.json {
            output::json(out, &serde_json::json!({ "log_likelihood": log_likelihood }))?;
        } else {
            writeln!(out, "Log-likelihood: {log_likelihood}")?;
        }
        Ok(())
    }
}
