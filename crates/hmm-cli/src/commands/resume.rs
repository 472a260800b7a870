//! `hmm resume`.

use std::io::Write;
use std::path::PathBuf;

use super::fit;
use super::options::Session;
use crate::Failure;
use crate::output::summary::Summary;
use crate::run::{Run, memory};

/// Continue a fit that was interrupted or has not converged
#[derive(Debug, clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Arguments {
    /// The run's folder
    run: PathBuf,
    #[command(flatten)]
    session: Session,
}

const EXAMPLES: &str = "\
The draws are exactly those of a run that was never stopped. A run that made all its --draws
without converging goes on until it has converged.

Example:
  hmm resume hmm-run --max-time 3600";

impl Arguments {
    pub fn run(self, out: &mut dyn Write) -> Result<(), Failure> {
        let session = &self.session;
        session.threads.start()?;
        // A run with nothing left to do is only read, so its folder need not be writable.
        let run = Run::open(&self.run)?;
        if let Some(posterior) = run.is_complete().then(|| run.fit.posterior())
            && posterior.converged()
        {
            let summary = Summary::new(std::slice::from_ref(&run), &posterior)?;
            return Ok(fit::print(out, &summary, session.json, "")?);
        }
        drop(run);
        let (mut run, folder) = Run::open_locked(&self.run)?;
        if run.is_complete() {
            run.fit.lift_length();
        }
        memory::check(&run.data.panel, run.model(), run.fit.settings())?;
        session.say(format_args!("Continuing {}.\n", self.run.display()));
        fit::complete(out, run, &folder, session, session.watch())
    }
}
