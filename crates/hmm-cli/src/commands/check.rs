//! `hmm check`.

use std::io::Write;
use std::path::PathBuf;

use hmm_mcmc::predict;

use super::saved::{Choice, DRAWS};
use crate::Failure;
use crate::output::checks;
use crate::run::Run;

/// Test whether the fitted model reproduces the data
#[derive(Debug, clap::Args)]
#[command(after_help = "Example:\n  hmm check hmm-run --states 1")]
pub struct Arguments {
    /// The run's folder
    run: PathBuf,
    #[command(flatten)]
    choice: Choice,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

impl Arguments {
    pub fn run(self, out: &mut dyn Write) -> Result<(), Failure> {
        self.choice.threads.start()?;
        let run = Run::open(&self.run)?;
        let draws = self.choice.parameters(&run)?.draws.sample(DRAWS);
        let outcome =
            predict::check(&run.data.panel, run.model(), &draws, run.fit.settings().seed)?;
        let write = if self.json { checks::write_json } else { checks::write_text };
        Ok(write(out, &run.data.schema, &outcome)?)
    }
}
