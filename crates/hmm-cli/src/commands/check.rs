//! `hmm check`.

use std::path::PathBuf;

use hmm_api::{Failure, Run, write_json};

use crate::options::Choice;
use crate::terminal::Out;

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
    pub fn run(self, out: &mut Out) -> Result<(), Failure> {
        let checks = self
            .choice
            .attend(|context| Run::open(&self.run, context)?.check(self.choice.k, context))?;
        Ok(if self.json { write_json(out, &checks) } else { checks.write_text(out) }?)
    }
}
