//! Decoded states and forecasts, as CSV.

use std::io::Write;
use std::slice;

use hmm_core::Parameters;
use hmm_data::{DataOptions, Dataset, Schema, Table};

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
    data.notes.iter().for_each(|note| context.note(note.as_str()));
    if data.inserted > 0 {
        context.note(data.describe_step());
    }
    Ok(data)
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
        context.on_pool(|| {
            let draws = self.draws_over_k(context)?;
            output::forecast::write(out, &self.data, self.model(), &draws, steps)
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
