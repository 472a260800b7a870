//! `hmm resume`.

use std::path::PathBuf;

use hmm_api::{Failure, Run};

use super::{fit, summary};
use crate::options::Session;
use crate::terminal::Out;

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
    pub fn run(self, out: &mut Out) -> Result<(), Failure> {
        self.session.attend(|context| {
            let mut run = Run::open(&self.run, context)?;
            let has_sampled = run.resume(context)?;
            if has_sampled {
                return fit::conclude(out, &run, &self.session, context);
            }
            Ok(summary::print(out, &run.summary(context)?, self.session.json)?)
        })
    }
}
