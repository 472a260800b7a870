//! Each K's evidence, without reversible jump.

use std::io::{self, Write};

use hmm_data::{ChannelSchema, Counts, Table};
use hmm_rj::Evidence;
use serde::Serialize;

use super::fit::prepare;
use crate::{Context, Event, Failure, Halt, Priors, Spec, json, output, terms};

/// The result of [`evidence()`]. It serialises as the output of `hmm evidence --json`.
#[derive(Clone, Debug, Serialize)]
pub struct EvidenceSummary {
    format: u64,
    /// The figures of each K.
    #[serde(flatten)]
    pub evidence: Evidence,
    /// What else to know.
    pub notes: Vec<String>,
    /// The size of the data.
    pub data: Counts,
    /// The channels.
    pub channels: Vec<ChannelSchema>,
    /// The priors.
    pub priors: Priors,
    /// The seed.
    pub seed: u64,
    /// Why the work was cut short, if it was.
    #[serde(skip)]
    pub halt: Option<Halt>,
}

/// Estimates each K's log marginal likelihood, which checks a fit by other means. It saves nothing.
pub fn evidence<'a>(
    table: impl Into<Table<'a>>,
    spec: &Spec,
    context: &Context,
) -> Result<EvidenceSummary, Failure> {
    let (table, seed) = (table.into(), spec.settings.seed);
    spec.check()?;
    context.on_pool(|| {
        let (spec, data, priors, engine) = prepare(table, spec, context)?;
        context.tell(Event::Started { seed, folder: None });
        let watch = context.watch();
        let show = |k| watch.show(format!("weighing K = {k}"));
        let evidence = hmm_rj::evidence(&engine, &spec.settings, &|| watch.halt().is_some(), show)?;
        Ok(EvidenceSummary {
            format: json::FORMAT,
            halt: watch.halt().filter(|_| !evidence.converged),
            evidence,
            notes: [priors.notes(&data), terms::notes(&data, engine.model(), &spec.settings)]
                .concat(),
            data: data.counts(),
            channels: data.schema.channels,
            priors,
            seed,
        })
    })
}

impl EvidenceSummary {
    /// Writes a row for each K, and the notes.
    pub fn write_text(&self, out: &mut dyn Write) -> io::Result<()> {
        output::evidence::write_text(out, &self.evidence)?;
        self.notes.iter().try_for_each(|note| writeln!(out, "\nNote: {note}."))
    }
}
