//! `hmm report`.

use std::io::Write;
use std::path::PathBuf;
use std::slice;

use super::saved::{Choice, warn};
use crate::Failure;
use crate::report::PAGE;
use crate::run::{Folder, Run};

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
    pub fn run(self, out: &mut dyn Write) -> Result<(), Failure> {
        self.choice.threads.start()?;
        let run = Run::open(&self.run)?;
        let posterior = self.choice.posterior(slice::from_ref(&run))?;
        run.write_report(&Folder::lock(&self.run)?, &posterior)?;
        warn(&posterior, || self.choice.remedy(slice::from_ref(&run)));
        Ok(writeln!(out, "{}", self.run.join(PAGE).display())?)
    }
}
