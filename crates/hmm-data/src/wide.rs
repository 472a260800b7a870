//! Wide layout: one sequence a row.

use hmm_core::Panel;

use super::coding::{self, Coder};
use super::column::{Gathered, spelling_of};
use super::covariate::CovariateCells;
use super::dataset::{Dataset, Layout, Origins};
use super::error::quoted;
use super::layout::{Plan, Source, UNNAMED};
use super::names::Names;
use super::table_row::{Cell, Numbering, TableRow};
use super::time::TimeReader;
use super::timeline::{Grid, TimedRows};
use super::{
    ColumnRange, DataOptions, Message, Request, Result, Schema, TableError, ids, limits, number,
    suspects,
};

/// The cells of all rows, end to end.
struct Cells {
    values: Gathered,
    trials: Option<Gathered>,
    weights: Option<Gathered>,
    covariates: CovariateCells,
    ids: Names,
    lengths: Vec<usize>,
    lines: Vec<u32>,
}

pub(super) fn read(
    table: impl Source,
    plan: &Plan,
    columns: Option<&[usize]>,
    request: Request,
) -> Result<Dataset> {
    let cells = Cells::gather(&table, plan, columns, request.options)?;
    drop(table);
    if columns.is_none() {
        cells.check_edges(request)?;
    }
    let Cells { mut values, trials, weights, mut covariates, ids, mut lengths, lines } = cells;
    let place_of_row = &|row: usize| plan.numbering.at(lines[row]);
    if !request.options.as_is && lengths.iter().all(|&length| length == lengths[0]) {
        suspects::check_sums(&values.cells, lengths[0], place_of_row(lines.len() - 1))?;
    }
    let place_of = &|cell: usize| {
        let mut end = 0;
        let row = lengths.iter().position(|length| {
            end += length;
            cell < end
        });
        place_of_row(row.unwrap_or(0))
    };
    let coder = Coder { request, place_of, semicolons: plan.semicolons, trials: trials.as_ref() };
    let channels = vec![coder.code(&mut values, 0, UNNAMED, None)?];
    coder.check_all_used(&channels)?;
    covariates.code(plan, request, place_of_row)?;

    let named = columns.filter(|_| plan.header.is_named()).unwrap_or_default();
    let names: Vec<String> = named.iter().map(|&column| plan.name(column).into()).collect();
    let grid = column_grid(&names, request)?;
    let (mut values, mut trials) = (values.cells, trials.map(|column| column.cells));
    let read = values.len();
    if grid.inserted() > 0 {
        let steps = grid.spread((0..names.len()).map(Some).collect(), None)?;
        let step_of: Vec<usize> = (0..steps.len()).filter(|&at| steps[at].is_some()).collect();
        let spread: Vec<usize> = lengths.iter().map(|length| step_of[length - 1] + 1).collect();
        let total = spread.iter().sum();
        limits::check_steps(total)?;
        for cells in std::iter::once(&mut values).chain(&mut trials) {
            let (mut all, mut rest) = (limits::room_for(total)?, &cells[..]);
            for (&length, &spread) in lengths.iter().zip(&spread) {
                all.extend(steps[..spread].iter().map(|at| at.map_or(f64::NAN, |at| rest[at])));
                rest = &rest[length..];
            }
            *cells = all;
        }
        lengths = spread;
    }
    let inserted = values.len() - read;
    let mut panel =
        Panel::new(&lengths, vec![coding::channel(&channels[0], values, trials.as_deref())?])?;
    if let Some(weights) = weights {
        panel = panel.with_weights(weights.into_weights(plan.semicolons, place_of_row)?)?;
    }
    let schema = Schema { step: grid.timeline.step, ..Schema::new(channels) };
    let columns = grid.spread(names.into_iter().map(Some).collect(), None)?;
    let origins =
        Origins { ids, lines, numbering: plan.numbering, timeline: grid.timeline, columns };
    let data =
        Dataset { panel, schema, layout: Layout::Wide, inserted, notes: plan.notes(), origins };
    covariates.attach(data, request, |data| {
        Ok((0..data.panel.steps()).map(|step| data.panel.locate(step).0).collect())
    })
}

/// Gathered names that are rising times, such as `2001, 2002, 2004`, can skip a step as rows can.
fn column_grid(names: &[String], request: Request) -> Result<Grid> {
    let mut reader = TimeReader::new(request);
    let times =
        names.iter().try_for_each(|name| reader.push(Cell::Text(name), Numbering::Lines.at(0)));
    match times.and_then(|()| reader.finish(false)) {
        Ok((notation, times)) if times.is_sorted_by(|a, b| a < b) => {
            let cite = &|column: usize| format!("column {}", quoted(&names[column]));
            TimedRows { notation, times: &times, counts: &[times.len()], cite }.grid(request)
        }
        _ => Ok(Grid::untimed(Vec::new())),
    }
}

impl Cells {
    fn gather(
        table: &impl Source,
        plan: &Plan,
        columns: Option<&[usize]>,
        options: &DataOptions,
    ) -> Result<Self> {
        let title = match &options.wide {
            Some(range) => format!("the range {}", quoted(&range.0)),
            None => "the table".into(),
        };
        let mut cells = Self {
            values: Gathered::new(title, options),
            trials: plan.trials.map(|column| Gathered::named(plan.name(column), options)),
            weights: plan.weight.map(|column| Gathered::of_weights(plan.name(column), options)),
            covariates: CovariateCells::new(plan, options),
            ids: Names::default(),
            lengths: Vec::new(),
            lines: Vec::new(),
        };
        plan.scan(table, options, |row| {
            // Empty cells at the end of a row are padding, not steps.
            let length = columns.map_or_else(
                || row.width(),
                |all| all.iter().rposition(|&at| row.value(at) != Cell::EMPTY).unwrap_or(0) + 1,
            );
            limits::check_steps(cells.values.cells.len() + length)?;
            for step in 0..length {
                cells.values.push(row.value(columns.map_or(step, |all| all[step])), row.place())?;
            }
            if let (Some(at), Some(trials)) = (plan.trials, &mut cells.trials) {
                (0..length).try_for_each(|_| trials.push(row.value(at), row.place()))?;
            }
            if let (Some(at), Some(weights)) = (plan.weight, &mut cells.weights) {
                weights.push(row.value(at), row.place())?;
            }
            if let Some(at) = plan.id {
                cells.ids.push(&ids::read(row.value(at), row.place())?);
            }
            cells.covariates.push(plan, row.place(), |column| row.value(column))?;
            cells.lengths.push(length);
            cells.lines.push(row.place().number);
            Ok(())
        })?;
        Ok(cells)
    }

    /// With no header, only the values can show that a column is not an observation.
    fn check_edges(&self, request: Request) -> Result<()> {
        if number::all(&self.values.cells, |cell| (cell == 0.0) | (cell == 1.0)) {
            return Ok(());
        }
        let rows = self
            .lengths
            .iter()
            .scan(&self.values.cells[..], |rest, &length| rest.split_off(..length));
        let width = self.lengths.iter().copied().max().unwrap_or(0);
        for last in [false, true] {
            let edge = |row: &[f64]| row[if last { row.len() - 1 } else { 0 }];
            let inner = rows.clone().flat_map(|row| match row {
                [_, inner @ .., _] if width > 2 => inner,
                [first @ .., _] if last => first,
                _ => &row[1..],
            });
            let is_present = |cell: &f64| !cell.is_nan() || spelling_of(*cell).is_some();
            let edge: Vec<f64> = rows.clone().map(edge).filter(is_present).collect();
            if !suspects::is_odd_column(&edge, inner.copied()) {
                continue;
            }
            let command = |case: &str, first: usize, last: usize, id: bool, weight: bool| {
                request.suggest(case, |options| {
                    options.no_header = true;
                    options.wide = Some(ColumnRange(format!("{first}..{last}")));
                    options.id = id.then(|| "1".into());
                    options.weight = weight.then(|| width.to_string());
                })
            };
            let (which, apart) = match last {
                false => ("first", command("If it is an id", 2, width, true, false)),
                true => ("last", command("If it is a frequency", 1, width - 1, false, true)),
            };
            let cause =
                format!("the file has no header, and its {which} column is unlike the others.");
            let within = command("If it is an observation", 1, width, false, false);
            let long = Message::marked(&format!(
                "\nIf each row is one observation, use `no_header` with `value`, `id` and `time`; \
                 the columns are named 1 to {width}."
            ));
            return Err(TableError::Data(Message::from(cause).then(apart).then(within).then(long)));
        }
        Ok(())
    }
}
