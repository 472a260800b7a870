//! `hmm evidence`.

use hmm_api::{Failure, Settings, write_json};

use crate::options::{Question, table};
use crate::terminal::Out;

/// Estimate each K's log marginal likelihood without reversible jump, beside AIC and BIC
#[derive(Debug, clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Arguments {
    #[command(flatten)]
    question: Question,
}

const EXAMPLES: &str = "\
This checks the answer of hmm fit by other means. It saves nothing.

Example:
  hmm evidence wheeze.csv --id id --time age --value resp --states 1..4";

impl Arguments {
    pub fn run(self, out: &mut Out) -> Result<(), Failure> {
        let (Question { data, session, .. }, spec) =
            (&self.question, self.question.spec(Settings::default()));
        let found = session.attend(|context| hmm_api::evidence(table(data), &spec, context))?;
        if session.json { write_json(out, &found) } else { found.write_text(out) }?;
        if found.evidence.converged {
            return Ok(());
        }
        let advice = "Allow a longer --max-time, or fewer --states.".into();
        Err(session.unconverged(found.halt, "some K could not be weighed", advice))
    }
}
