//! `hmm evidence`.

use std::io::Write;

use hmm_rj::{Evidence, Settings};
use serde::Serialize;

use super::options::Question;
use crate::priors::Priors;
use crate::table::{ChannelSchema, Counts};
use crate::{Failure, output};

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

#[derive(Serialize)]
struct Document<'a> {
    format: u64,
    #[serde(flatten)]
    evidence: &'a Evidence,
    notes: &'a [String],
    data: Counts,
    channels: &'a [ChannelSchema],
    priors: &'a Priors,
    seed: u64,
}

impl Arguments {
    pub fn run(self, out: &mut dyn Write) -> Result<(), Failure> {
        let (session, settings) =
            (&self.question.session, self.question.settings(Settings::default())?);
        let (data, priors, engine) = self.question.prepare(&settings)?;
        session.say(format_args!("Sampling with --seed {}.\n", settings.seed));
        let watch = session.watch();
        let show = |states| watch.show(format!("weighing K = {states}"));
        let evidence = hmm_rj::evidence(&engine, &settings, &|| watch.is_over(), show)?;
        let cause = watch.cause();
        drop(watch);

        let notes = priors.notes(&data);
        if session.json {
            let document = Document {
                format: 1,
                evidence: &evidence,
                notes: &notes,
                data: data.counts(),
                channels: &data.schema.channels,
                priors: &priors,
                seed: settings.seed,
            };
            output::json(out, &document)?;
        } else {
            output::evidence::write_text(out, &evidence)?;
            notes.iter().try_for_each(|note| writeln!(out, "\nNote: {note}."))?;
        }
        if evidence.converged {
            return Ok(());
        }
        let cause = cause.unwrap_or("some K could not be weighed".into());
        Err(Failure::Unconverged(format!(
            "\nStopped unconverged: {cause}. Allow a longer --max-time, or fewer --states."
        )))
    }
}
