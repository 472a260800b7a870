//! `hmm resume`.

use std::io::Write;
use std::path::PathBuf;

use super::fit;
use super::options::Session;
use crate::Failure;
use crate::output::summary::Summary;
use crate::output::terminal::path as shown;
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
With the same build of hmm, the draws are exactly those of a run that was never stopped. A run
that made all its --draws without converging goes on until it has converged. A converged run has
its result files written again.

Example:
  hmm resume hmm-run --max-time 3600";

impl Arguments {
    pub fn run(self, out: &mut dyn Write) -> Result<(), Failure> {
        let session = &self.session;
        session.threads.start()?;
        let run = Run::open(&self.run)?;
        if let Some(posterior) = run.fit.is_finished().then(|| run.fit.posterior())
            && posterior.converged()
        {
            let summary = Summary::new(std::slice::from_ref(&run), &posterior)?;
            // With nothing left to do, a run need not be writable unless its results are missing.
            match run.restore_results(&posterior, &summary) {
                Err(failure) if run.is_complete() => {
                    session.say(format_args!("note: the result files stay as they are: {failure}"));
                }
                restored => restored?,
            }
            return Ok(fit::print(out, &summary, session.json, "")?);
        }
        drop(run);
        let (mut run, folder) = Run::open_locked(&self.run)?;
        let is_spent =
            run.is_complete() || run.fit.is_finished() && run.fit.settings().length.is_none();
        memory::check(&run.data.panel, run.model(), run.fit.settings())?;
        let tuning = if run.wake(&folder)? { "" } else { ", with its draws but new tuning" };
        if is_spent {
            run.fit.reopen();
        }
        session.say(format_args!("Continuing {}{tuning}.\n", shown(&self.run)));
        fit::complete(out, run, &folder, session, session.watch())
    }
}
