//! Each K's evidence, without reversible jump.

use std::io::{self, Write};

use hmm_data::{ChannelSchema, Counts, Table};
use hmm_rj::Evidence;
use serde::Serialize;

use crate::forms::{Defaults, spelled, words};
use crate::run::Setup;
use crate::{
    Context, Departure, Event, Failure, FormSummary, Halt, Priors, Spec, json, output, terms,
};

/// The result of [`evidence()`]. It serialises as the output of `hmm evidence --json`.
#[derive(Clone, Debug, Serialize)]
pub struct EvidenceSummary {
    format: u64,
    /// The figures of each K.
    #[serde(flatten)]
    pub evidence: Evidence,
    /// The departures of the form that the figures are of; none if it is plain.
    pub form: Vec<Departure>,
    /// The forms that were weighed, if the data chose.
    pub forms: Vec<FormSummary>,
    #[serde(skip)]
    about_form: Vec<String>,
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
///
/// If the data are to choose the form, they do so first, and the figures are of that form alone.
pub fn evidence<'a>(
    table: impl Into<Table<'a>>,
    spec: &Spec,
    context: &Context,
) -> Result<EvidenceSummary, Failure> {
    let (table, seed) = (table.into(), spec.settings.seed);
    spec.check()?;
    context.on_pool(|| {
        let defaults = Defaults::default();
        let mut setup = Setup::read(table, spec, &defaults, context)?;
        context.tell(Event::Started { seed, folder: None });
        let watch = context.watch();
        if setup.form.is_pending()
            && let Some((chosen, _)) = Setup::choose(&setup.data, spec, &defaults, &watch)?
        {
            setup = chosen;
        }
        let Setup { data, priors, engine, settings, form } = setup;
        let show = |k| watch.show(format!("weighing K = {k}"));
        let mut evidence = hmm_rj::evidence(&engine, &settings, &|| watch.halt().is_some(), show)?;
        evidence.converged &= !form.is_pending();
        let forms = form.summaries(most_probable(&evidence));
        let mut about_form = words::choice(&form, &forms, &settings.states);
        if !about_form.is_empty() {
            about_form
                .insert(0, format!("These figures are of the form {}.", spelled(&form.shown)));
        }
        Ok(EvidenceSummary {
            format: json::FORMAT,
            halt: watch.halt().filter(|_| !evidence.converged),
            evidence,
            form: form.shown,
            forms,
            about_form,
            notes: [priors.notes(&data), terms::notes(&data, engine.model(), &settings)].concat(),
            data: data.counts(),
            channels: data.schema.channels,
            priors,
            seed,
        })
    })
}

fn most_probable(evidence: &Evidence) -> Option<usize> {
    let known = evidence.states.iter().filter_map(|state| Some((state.k, state.probability?)));
    known.max_by(|a, b| a.1.total_cmp(&b.1)).map(|best| best.0).filter(|_| evidence.converged)
}

impl EvidenceSummary {
    /// Writes a row for each K, and the notes.
    pub fn write_text(&self, out: &mut dyn Write) -> io::Result<()> {
        self.about_form.iter().try_for_each(|line| writeln!(out, "{line}"))?;
        if !self.about_form.is_empty() {
            writeln!(out)?;
        }
        output::evidence::write_text(out, &self.evidence)?;
        self.notes.iter().try_for_each(|note| writeln!(out, "\nNote: {note}."))
    }
}
