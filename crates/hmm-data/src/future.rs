//! The covariates of the steps that follow each sequence's end.

use rustc_hash::FxHashMap;

use super::error::{listed, misuse, quoted, refuse};
use super::table::read_design;
use super::{Clock, DataOptions, Dataset, Origin, Result, Schema, Table, limits};

/// What a forecast needs to know.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Outlook {
    /// How many steps it looks ahead.
    pub steps: usize,
    /// The places among the panel's covariates of those that it uses.
    pub columns: Vec<usize>,
    /// Those of them that must be above 0.
    pub exposures: Vec<usize>,
}

/// The covariates of a forecast.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Future {
    /// For each of the panel's covariates, a value for each sequence and within that for each step.
    /// Those that are not used are empty.
    pub columns: Vec<Vec<f64>>,
    /// What the user should know of how the table was read, as sentences.
    pub notes: Vec<String>,
}

/// A table of future rows, matched with the sequences of some data.
struct Rows {
    table: Dataset,
    /// The table's sequence for each of the data's.
    sequences: Vec<usize>,
    steps: usize,
}

impl Dataset {
    /// The future of the covariates. Those from columns come from `table`, by id and in order, and
    /// `options` are those that these data were read with.
    pub fn future(
        &self,
        outlook: &Outlook,
        table: Option<Table>,
        options: &DataOptions,
    ) -> Result<Future> {
        let mut used = self.schema.covariate_places();
        used.retain(|(_, places)| places.clone().any(|place| outlook.columns.contains(&place)));
        let mut from_table: Vec<_> = used.iter().map(|&(covariate, _)| covariate.clone()).collect();
        from_table.retain(|covariate| covariate.column().is_some());
        let mut future = Future::default();
        let rows = match table {
            Some(_) if used.is_empty() => {
                misuse!("`future` has no use, since this forecast needs no covariates")
            }
            None if used.is_empty() => return Ok(future),
            None if from_table.is_empty() => None,
            None => {
                let mut names: Vec<_> =
                    from_table.iter().filter_map(|one| one.column().map(String::from)).collect();
                names.dedup();
                misuse!(
                    "the forecast needs future values of {}; give `future TABLE`, with a row for each \
                     sequence and step",
                    listed(&names)
                )
            }
            Some(table) => {
                let schema =
                    Schema { channels: Vec::new(), step: self.schema.step, covariates: from_table };
                let table = read_design(table, &options.for_covariates(), &schema, true)?;
                Some(Rows::new(self, table, outlook.steps, &mut future.notes)?)
            }
        };
        limits::check_steps(self.panel.sequences().saturating_mul(outlook.steps))?;
        let mut next_of_table = 0..;
        for (covariate, places) in used {
            future.columns.resize(places.start, Vec::new());
            if let Origin::Time(clock) = covariate.origin {
                let times = self.future_times(clock, outlook.steps, rows.as_ref())?;
                future.columns.extend(covariate.code(&times));
            } else if let Some(rows) = &rows {
                for (place, own) in places.zip(&mut next_of_table) {
                    future.columns.push(rows.column(own, outlook.exposures.contains(&place))?);
                }
            }
        }
        Ok(future)
    }

    fn future_times(&self, clock: Clock, steps: usize, rows: Option<&Rows>) -> Result<Vec<f64>> {
        let rows = rows.filter(|rows| rows.table.clock() == clock);
        let mut times = Vec::new();
        for (sequence, (span, _)) in self.panel.spans().enumerate() {
            for step in 0..steps {
                let given = || {
                    rows.and_then(|rows| rows.table.moment(clock, rows.sequences[sequence], step))
                };
                let Some(time) = self.moment(clock, sequence, span.len() + step).or_else(given)
                else {
                    misuse!(
                        "the forecast needs future times, and the data have no step that tells them; \
                         give them with `future TABLE`"
                    );
                };
                times.push(time);
            }
        }
        Ok(times)
    }
}

impl Rows {
    fn new(data: &Dataset, table: Dataset, steps: usize, notes: &mut Vec<String>) -> Result<Self> {
        let rows = Self { sequences: matching_sequences(data, &table)?, table, steps };
        for sequence in 0..data.panel.sequences() {
            rows.check_steps(data, sequence)?;
        }
        if rows.table.inserted > 0 {
            notes.push(rows.table.describe_step());
        }
        notes.extend(rows.table.notes.iter().cloned());
        if !rows.table.has_ids() && data.panel.sequences() > 1 {
            notes.push("The future table has no ids, so its rows serve for every sequence.".into());
        }
        if rows.table.panel.spans().any(|(span, _)| span.len() > steps) {
            notes.push(format!("Future rows past step {steps} are not used."));
        }
        Ok(rows)
    }

    /// Refuses too few rows for a sequence, and times that are not those of its next steps.
    fn check_steps(&self, data: &Dataset, sequence: usize) -> Result<()> {
        let (own, id) = (self.sequences[sequence], quoted(&data.id(sequence)));
        let (span, past) = (self.table.panel.span(own), data.panel.span(sequence).len());
        if span.len() < self.steps {
            refuse!(
                "the future of id {id} ends at {}, after {} of {} steps; add rows, or lower `steps`",
                self.table.cite(span.end - 1),
                span.len(),
                self.steps
            );
        }
        let clock = self.table.clock();
        let expected = data.moment(clock, sequence, past).filter(|_| clock != Clock::Steps);
        if expected.is_some() && expected != self.table.moment(clock, own, 0) {
            refuse!(
                "the future table starts at {}, but the next time of id {id} is {}",
                self.table.cite(span.start),
                quoted(&data.time(sequence, past))
            );
        }
        Ok(())
    }

    /// One of the table's covariates, at each step of each of the data's sequences.
    fn column(&self, place: usize, is_exposure: bool) -> Result<Vec<f64>> {
        let (values, mut column) = (&self.table.panel.covariates()[place], Vec::new());
        for &sequence in &self.sequences {
            for step in self.table.panel.span(sequence).take(self.steps) {
                if values[step].is_nan() || is_exposure && values[step] <= 0.0 {
                    return Err(self.table.unusable_covariate(place, step));
                }
                column.push(values[step]);
            }
        }
        Ok(column)
    }
}

fn matching_sequences(data: &Dataset, table: &Dataset) -> Result<Vec<usize>> {
    if !table.has_ids() {
        return Ok(vec![0; data.panel.sequences()]);
    }
    let by_id: FxHashMap<_, _> =
        (0..table.panel.sequences()).map(|own| (table.id(own), own)).collect();
    let (mut sequences, mut is_used) = (Vec::new(), vec![false; table.panel.sequences()]);
    for id in (0..data.panel.sequences()).map(|sequence| data.id(sequence)) {
        let Some(&own) = by_id.get(&id) else {
            refuse!("the future table has no rows for id {}", quoted(&id))
        };
        sequences.push(own);
        is_used[own] = true;
    }
    if let Some(stranger) = is_used.iter().position(|is_used| !is_used) {
        let first = table.cite(table.panel.span(stranger).start);
        refuse!("{first} of the future table belongs to none of the run's sequences");
    }
    Ok(sequences)
}
