//! `hmm summary`.

use std::path::PathBuf;

use hmm_api::{Failure, Message, Run, Summary, write_json};

use crate::options::Choice;
use crate::spelling::worded;
use crate::terminal::Out;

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
    pub fn run(self, out: &mut Out) -> Result<(), Failure> {
        let summary = self.choice.attend(|context| {
            let runs = Run::open_all(&self.runs, context)?;
            hmm_api::summarise(&Vec::from_iter(&runs), self.choice.k, context)
        })?;
        print(out, &summary, self.json)?;
        if !self.json {
            summary.write_long_run(out)?;
        }
        match summary.advice {
            Some(advice) => {
                Err(Failure::Unconverged(Message::from("\nNot converged. ").then(advice)))
            }
            None => Ok(()),
        }
    }
}

/// Prints a result, ahead of whatever follows on standard error.
pub(super) fn print(out: &mut Out, summary: &Summary, json: bool) -> std::io::Result<()> {
    let advice = summary.advice.as_ref().map(worded).unwrap_or_default();
    if json { write_json(out, summary) } else { summary.write_text(out, &advice) }?;
    out.flush()
}
