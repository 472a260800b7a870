//! `hmm summary`.

use std::io::Write;
use std::path::PathBuf;

use super::fit;
use super::saved::Choice;
use crate::Failure;
use crate::output::summary::Summary;
use crate::run::Run;

/// Print a saved fit with its stationary probabilities and dwell times, or pool several
#[derive(Debug, clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Arguments {
    /// Run folders. Several must have the same data and model, and different seeds
    #[arg(required = true, value_name = "RUN")]
    runs: Vec<PathBuf>,
    #[command(flatten)]
    choice: Choice,
    /// Print the result as JSON
    #[arg(long)]
    json: bool,
}

const EXAMPLES: &str = "\
Examples:
  hmm summary hmm-run --states 3
  hmm summary runs/seed-* --json";

impl Arguments {
    pub fn run(self, out: &mut dyn Write) -> Result<(), Failure> {
        self.choice.threads.start()?;
        let runs = Run::open_pool(&self.runs)?;
        let posterior = self.choice.posterior(&runs)?;
        let summary = Summary::new(&runs, &posterior)?;
        let remedy = (!posterior.converged()).then(|| self.choice.remedy(&runs));
        fit::print(out, &summary, self.json, remedy.as_deref().unwrap_or_default())?;
        if !self.json {
            summary.write_long_run(out)?;
        }
        remedy.map_or(Ok(()), |remedy| {
            Err(Failure::Unconverged(format!("\nNot converged. {remedy}")))
        })
    }
}
