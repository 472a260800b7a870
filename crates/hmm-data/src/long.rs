//! Long layout: one observation a row.

use hmm_core::{Channel, Panel};

use super::cell::Key;
use super::coding::{self, Coder};
use super::column::{Gathered, PlaceOf};
use super::covariate::CovariateCells;
use super::dataset::{Dataset, Layout, Origins};
use super::error::{quoted, refuse};
use super::ids::Ids;
use super::layout::{Plan, Source, ValueSource};
use super::names::Names;
use super::table_row::{Cell, Numbering, TableRow};
use super::time::TimeReader;
use super::timeline::{Grid, TimedRows};
use super::{ChannelSchema, Request, Result, Schema, limits, suspects};

/// The columns in use, in file order.
pub(super) struct Cells<'a> {
    sources: &'a [ValueSource],
    values: Vec<Gathered>,
    ids: Ids,
    times: TimeReader,
    weights: Option<Gathered>,
    trials: Option<Gathered>,
    covariates: CovariateCells,
    lines: Vec<u32>,
    blanks: usize,
    leading_blanks: u32,
}

impl<'a> Cells<'a> {
    pub fn gather(
        table: &impl Source,
        plan: &Plan,
        sources: &'a [ValueSource],
        request: Request,
    ) -> Result<Self> {
        let options = request.options;
        let mut cells = Self {
            sources,
            values: sources.iter().map(|source| Gathered::named(&source.name, options)).collect(),
            ids: Ids::default(),
            times: TimeReader::new(request),
            weights: plan.weight.map(|column| Gathered::of_weights(plan.name(column), options)),
            trials: plan.trials.map(|column| Gathered::named(plan.name(column), options)),
            covariates: CovariateCells::new(plan, options),
            lines: Vec::new(),
            blanks: 0,
            leading_blanks: 0,
        };
        plan.scan(table, options, |row| {
            let place = row.place();
            if plan.header.names.len() == 1 && cells.lines.is_empty() {
                cells.leading_blanks = row.blanks_before();
            } else if plan.header.names.len() == 1 {
                for line in place.number - row.blanks_before()..place.number {
                    let blank = Numbering::Lines.at(line);
                    cells.values.iter_mut().try_for_each(|only| only.push(Cell::EMPTY, blank))?;
                    cells.covariates.push(plan, blank, |_| Cell::EMPTY)?;
                    cells.lines.push(line);
                    cells.blanks += 1;
                }
            }
            for (source, column) in sources.iter().zip(&mut cells.values) {
                column.push(row.value(source.column), place)?;
            }
            for (at, column) in
                [(plan.weight, &mut cells.weights), (plan.trials, &mut cells.trials)]
            {
                if let (Some(at), Some(column)) = (at, column) {
                    column.push(row.value(at), place)?;
                }
            }
            cells.covariates.push(plan, place, |column| row.value(column))?;
            plan.id.map_or(Ok(()), |at| cells.ids.push(row.value(at), place))?;
            plan.time.map_or(Ok(()), |at| cells.times.push(row.value(at), place))?;
            cells.lines.push(place.number);
            Ok(())
        })?;
        Ok(cells)
    }

    fn code(&mut self, plan: &Plan, request: Request) -> Result<Vec<ChannelSchema>> {
        let place_of = &|row: usize| plan.numbering.at(self.lines[row]);
        let coder =
            Coder { request, place_of, semicolons: plan.semicolons, trials: self.trials.as_ref() };
        let mut channels = Vec::new();
        for (place, (source, column)) in self.sources.iter().zip(&mut self.values).enumerate() {
            if !request.options.as_is && plan.time.is_none() {
                suspects::check_sums(&column.cells, 1, place_of(self.lines.len() - 1))?;
            }
            let name = Key::of(&source.name);
            if plan.header.guessed
                && column.spellings.names.iter().any(|text| Key::of(text) == name)
            {
                let name = quoted(&source.name);
                refuse!(
                    "{name} is in the first row and among the labels; use `header` or `no_header`"
                );
            }
            channels.push(coder.code(column, place, &source.name, source.family)?);
        }
        coder.check_all_used(&channels)?;
        self.covariates.code(plan, request, place_of)?;
        Ok(channels)
    }

    pub fn into_dataset(mut self, plan: &Plan, request: Request) -> Result<Dataset> {
        let channels = self.code(plan, request)?;
        let place_of = &|row: usize| plan.numbering.at(self.lines[row]);
        let (ids, sequence_of) = self.ids.sorted(request.options.as_is, place_of)?;
        let times = plan.time.map(|_| self.times.finish(plan.semicolons)).transpose()?;
        let order = Order::new(
            sequence_of,
            &ids,
            times.as_ref().map(|times| &times.1[..]),
            self.lines.len(),
        );
        let weights = self.weights.map(|column| column.into_weights(plan.semicolons, place_of));
        let weights = weights.transpose()?;
        let lines = order.apply(self.lines);
        let sorted_place = &|row: usize| plan.numbering.at(lines[row]);
        let weights = weights.map(|all| order.one_weight_each(all, sorted_place)).transpose()?;
        let grid = match times {
            Some((notation, times)) => {
                let times = &order.apply(times);
                order.check_distinct(times, sorted_place, plan.id.is_some())?;
                let cite = &|row: usize| sorted_place(row).to_string();
                TimedRows { notation, times, counts: &order.counts, cite }.grid(request)?
            }
            None => Grid::untimed(order.counts.clone()),
        };

        // Any column with a cell a row becomes one with a cell a step in this way.
        let arrange = |column: Gathered| grid.spread(order.apply(column.cells), f64::NAN);
        let trials = self.trials.map(arrange).transpose()?;
        let mut cells: Vec<_> = (channels.iter().zip(self.values))
            .map(|(schema, column)| coding::channel(schema, arrange(column)?, trials.as_deref()))
            .collect::<Result<_>>()?;
        if request.is_design() {
            cells.push(Channel::new(grid.spread(vec![f64::NAN; lines.len()], f64::NAN)?));
        }
        let mut panel = Panel::new(&grid.lengths, cells)?;
        if let Some(weights) = weights {
            panel = panel.with_weights(weights)?;
        }
        let mut notes = plan.notes();
        if self.leading_blanks > 0 {
            notes.push(
                "Blank lines before the first value were skipped; write NA if one is missing."
                    .into(),
            );
        }
        if self.blanks > 0 {
            notes.push(format!("Blank lines read as missing observations: {}.", self.blanks));
        }
        if plan.time.is_none() && request.options.step.is_some() {
            notes.push("--step has no effect without --time.".into());
        }
        let schema = Schema { step: grid.timeline.step, ..Schema::new(channels) };
        let (lines, inserted) = (grid.spread(lines, 0)?, grid.inserted());
        let origins = Origins {
            ids,
            lines,
            numbering: plan.numbering,
            timeline: grid.timeline,
            columns: Vec::new(),
        };
        let data = Dataset { panel, schema, layout: Layout::Long, inserted, notes, origins };
        self.covariates.attach(data, request, |data| order.row_of_each_step(data))
    }
}

/// The order of rows by id and time, and by line where those tie.
struct Order {
    /// `None` if the file is in order already.
    rows: Option<Vec<u32>>,
    /// The number of rows in each sequence.
    counts: Vec<usize>,
}

impl Order {
    fn new(sequence_of: Vec<u32>, ids: &Names, times: Option<&[f64]>, len: usize) -> Self {
        let sequence = |row: u32| sequence_of.get(row as usize).map_or(0, |&id| id as usize);
        let time = |row: u32| times.map_or(0.0, |times| times[row as usize]);
        let mut counts = vec![0; ids.len().max(1)];
        (0..len as u32).for_each(|row| counts[sequence(row)] += 1);
        if (0..len as u32).is_sorted_by_key(|row| (sequence(row), time(row))) {
            return Self { rows: None, counts };
        }
        let mut next = Vec::with_capacity(counts.len());
        counts.iter().fold(0, |start, count| {
            next.push(start);
            start + count
        });
        let mut rows = vec![0; len];
        for row in 0..len as u32 {
            rows[next[sequence(row)]] = row;
            next[sequence(row)] += 1;
        }
        // Sorting copies of the times spares a cache miss in each comparison.
        let mut timed = Vec::new();
        for (&end, count) in next.iter().zip(&counts) {
            let rows = &mut rows[end - count..end];
            timed.clear();
            timed.extend(rows.iter().map(|&row| (time(row), row)));
            timed.sort_unstable_by(|a, b| a.0.total_cmp(&b.0).then(a.1.cmp(&b.1)));
            rows.iter_mut().zip(&timed).for_each(|(row, sorted)| *row = sorted.1);
        }
        Self { rows: Some(rows), counts }
    }

    fn apply<T: Copy>(&self, items: Vec<T>) -> Vec<T> {
        match &self.rows {
            Some(rows) => rows.iter().map(|&row| items[row as usize]).collect(),
            None => items,
        }
    }

    /// The row, in file order, of each step. A step that was inserted has the row before it.
    fn row_of_each_step(&self, data: &Dataset) -> Result<Vec<usize>> {
        let (mut rows, mut seen) = (limits::room_for(data.panel.steps())?, 0);
        for step in 0..data.panel.steps() {
            seen += usize::from(data.line(step).is_some());
            rows.push(self.rows.as_ref().map_or(seen - 1, |rows| rows[seen - 1] as usize));
        }
        Ok(rows)
    }

    /// The first sorted row that makes a `faulty` pair with the one before it in its sequence.
    fn find_pair(&self, faulty: impl Fn(usize, usize) -> bool) -> Option<usize> {
        let mut end = 0;
        self.counts.iter().find_map(|count| {
            end += count;
            (end - count + 1..end).find(|&row| faulty(row - 1, row))
        })
    }

    fn check_distinct(&self, times: &[f64], place_of: PlaceOf, has_id: bool) -> Result<()> {
        let Some(row) = self.find_pair(|a, b| times[a] == times[b]) else { return Ok(()) };
        let (first, second) = (place_of(row - 1), place_of(row));
        if has_id {
            refuse!("{first} and {second} have the same id and time; keep one of them");
        }
        refuse!(
            "{first} and {second} have the same time; if they belong to different \
             sequences, name the column that tells them apart with `id`"
        )
    }

    fn one_weight_each(&self, weights: Vec<u64>, place_of: PlaceOf) -> Result<Vec<u64>> {
        let weights = self.apply(weights);
        if let Some(row) = self.find_pair(|a, b| weights[a] != weights[b]) {
            refuse!(
                "{} and {} give one sequence the weights {} and {}; a weight is the \
                 frequency of a whole sequence, and survey weights are not frequencies",
                place_of(row - 1),
                place_of(row),
                weights[row - 1],
                weights[row]
            );
        }
        let last_of = |end: &mut usize, count: &usize| {
            *end += count;
            Some(weights[*end - 1])
        };
        Ok(self.counts.iter().scan(0, last_of).collect())
    }
}
