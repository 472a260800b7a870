//! `hmm report`.

use std::path::PathBuf;

use hmm_api::{Failure, Run};

use crate::options::Choice;
use crate::terminal::Out;

/// Write a run's report.html and its figures again
#[derive(Debug, clap::Args)]
#[command(after_help = "Example:\n  hmm report hmm-run --states 3")]
pub struct Arguments {
    /// The run's folder
    run: PathBuf,
    #[command(flatten)]
    choice: Choice,
}

impl Arguments {
    pub fn run(self, out: &mut Out) -> Result<(), Failure> {
        let page = self.choice.attend(|context| {
            let run = Run::open(&self.run, context)?;
            run.save_report(&run.report(self.choice.k, context)?)
        })?;
        Ok(writeln!(out, "{}", page.display())?)
    }
}
