//! Decoded states and forecasts, as CSV.

use std::io::Write;
use std::slice;

use hmm_core::{Parameters, Terms};
use hmm_data::{DataOptions, Dataset, Outlook, Schema, Table};

use crate::answer::DRAWS;
use crate::run::{self, Run};
use crate::{Context, Failure, ModelFile, output};

/// Reads data for an existing model, and passes on the reader's notes.
pub(super) fn read_new(
    table: Table,
    options: &DataOptions,
    schema: &Schema,
    context: &Context,
) -> Result<Dataset, Failure> {
    let data = hmm_data::read_like(table, options, schema)?;
    pass_on_notes(&data, context);
    Ok(data)
}

pub(super) fn pass_on_notes(data: &Dataset, context: &Context) {
    data.notes.iter().for_each(|note| context.note(note.as_str()));
    if data.inserted > 0 {
        context.note(data.describe_step());
    }
}

/// What a forecast needs of the covariates. Those of the first state lie in the past.
fn outlook(terms: &Terms, steps: usize) -> Outlook {
    let mut outlook = Outlook { steps, ..Outlook::default() };
    outlook.columns.extend(terms.transition.iter().map(|covariate| covariate.column));
    for channel in &terms.channels {
        outlook.columns.extend(channel.slopes.iter().map(|slope| slope.covariate.column));
        outlook.columns.extend(channel.offset);
        outlook.exposures.extend(channel.offset);
    }
    outlook
}

impl Run {
    /// Writes each step's state probabilities and the most probable path, with `k` as in
    /// [`summarise`](crate::summarise).
    ///
    /// The data are the run's own, or `new` ones, for which the run's options fill in those not given.
    pub fn decode(
        &self,
        new: Option<(Table, &DataOptions)>,
        k: Option<usize>,
        out: &mut (dyn Write + Send),
        context: &Context,
    ) -> Result<(), Failure> {
        let mut saved = self.options().clone();
        // Weights change no state, so new data need none.
        saved.weight.take_if(|_| saved.wide.is_some() || !saved.values.is_empty());
        let read = |(table, options): (Table, &DataOptions)| {
            read_new(table, &options.or_saved(&saved), &self.data.schema, context)
        };
        let new = new.map(read).transpose()?;
        context.on_pool(|| {
            let answer = run::answer(&[self], k, context)?;
            let at = self.vouch_for(answer.posterior.parameters.as_ref(), &answer, k, context)?;
            let data = new.as_ref().unwrap_or(&self.data);
            output::decode::write(out, data, self.model(), &at.draws.sample(DRAWS), &at.mode)
        })
    }

    /// Writes the predictive distribution of each sequence's next `steps` observations, averaged over
    /// the parameters and over K.
    pub fn forecast(
        &self,
        steps: usize,
        out: &mut (dyn Write + Send),
        context: &Context,
    ) -> Result<(), Failure> {
        self.forecast_under(None, steps, out, context)
    }

    /// The same under the covariates in a `future` table, which has a row for each sequence and step.
    /// Trends and cycles of time need none.
    pub fn forecast_under(
        &self,
        future: Option<Table>,
        steps: usize,
        out: &mut (dyn Write + Send),
        context: &Context,
    ) -> Result<(), Failure> {
        let future =
            self.data.future(&outlook(self.model().terms(), steps), future, self.options())?;
        future.notes.iter().for_each(|note| context.note(note.as_str()));
        for channel in &self.data.schema.channels {
            if channel.family.needs_trials() && channel.trials.is_none() {
                let name = &channel.name;
                context.note(
                    format!("{name:?} is forecast out of each sequence's last number of trials.")
                        .as_str(),
                );
            }
        }
        context.on_pool(|| {
            let draws = self.draws_over_k(context)?;
            output::forecast::write(out, &self.data, self.model(), &draws, &future.columns, steps)
        })
    }

    /// Draws with each K in its posterior share.
    pub(super) fn draws_over_k(&self, context: &Context) -> Result<Vec<Parameters>, Failure> {
        let answer = self.answer();
        let draws = Some(answer.posterior.sample(DRAWS)).filter(|draws| !draws.is_empty());
        self.vouch_for(draws, &answer, None, context)
    }
}

impl ModelFile {
    /// As [`Run::decode`], under these fixed parameters.
    pub fn decode<'a>(
        &self,
        table: impl Into<Table<'a>>,
        options: &DataOptions,
        out: &mut (dyn Write + Send),
        context: &Context,
    ) -> Result<(), Failure> {
        let data = read_new(table.into(), options, &self.schema, context)?;
        let draws = slice::from_ref(&self.parameters);
        context.on_pool(|| output::decode::write(out, &data, &self.model, draws, &self.parameters))
    }
}
