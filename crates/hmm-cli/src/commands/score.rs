//! `hmm score`.

use std::io::Write;
use std::path::{Path, PathBuf};

use hmm_core::Engine;
use hmm_mcmc::predict;

use super::saved;
use crate::model_file::ModelFile;
use crate::run::Run;
use crate::table::DataOptions;
use crate::{Failure, output};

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
    pub fn run(self, out: &mut dyn Write) -> Result<(), Failure> {
        let (name, score) = match (&self.model, &self.run) {
            (Some(path), _) => ("Log-likelihood", self.under_model(path)?),
            (_, Some(path)) => ("Log predictive density", self.under_run(path)?),
            _ => unreachable!("the parser requires one"),
        };
        if self.json {
            output::json(out, &serde_json::json!({ "log_likelihood": score }))?;
        } else {
            writeln!(out, "{name}: {score}")?;
        }
        Ok(())
    }

    fn under_model(&self, path: &Path) -> Result<f64, Failure> {
        let ModelFile { schema, model, parameters } = ModelFile::read(path)?;
        let data = super::read_new_data(&self.data, &self.options, &schema)?;
        Engine::new(data.panel.clone(), &model)
            .and_then(|mut engine| engine.score(&parameters))
            .map_err(|error| Failure::from(error).citing(&data))
    }

    fn under_run(&self, path: &Path) -> Result<f64, Failure> {
        let run = Run::open(path)?;
        let options = self.options.or_saved(&run.manifest.options);
        let data = super::read_new_data(&self.data, &options, &run.data.schema)?;
        predict::log_predictive_density(&data.panel, run.model(), &saved::draws_over_states(&run)?)
            .map_err(|error| Failure::from(error).citing(&data))
    }
}
