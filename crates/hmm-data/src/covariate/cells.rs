//! Gathers the cells of covariates, codes them, and gives each step its values.

use super::{Clock, Coding, CovariateSchema, Origin};
use crate::cell::Key;
use crate::column::{Gathered, PlaceOf, spelling_of};
use crate::error::{listed, misuse, quoted, refuse};
use crate::layout::Plan;
use crate::table_row::{Cell, Place};
use crate::{DataOptions, Dataset, FamilyKind, Request, Result, levels, limits, suspects};

/// Each covariate, with a cell for each row if it has a column.
pub struct CovariateCells(Vec<(CovariateSchema, Option<Gathered>)>);

impl CovariateCells {
    pub fn new(plan: &Plan, options: &DataOptions) -> Self {
        let mut all = Vec::new();
        for planned in &plan.covariates {
            let cells = planned.column.map(|column| Gathered::named(plan.name(column), options));
            all.push((planned.schema.clone(), cells));
        }
        Self(all)
    }

    /// Adds a row, whose cell in each column `cell` gives.
    #[inline]
    pub fn push<'a>(
        &mut self,
        plan: &Plan,
        place: Place,
        cell: impl Fn(usize) -> Cell<'a>,
    ) -> Result<()> {
        for (planned, (_, cells)) in plan.covariates.iter().zip(&mut self.0) {
            if let (Some(column), Some(cells)) = (planned.column, cells) {
                cells.push(cell(column), place)?;
            }
        }
        Ok(())
    }

    /// Settles which columns hold labels, and turns every cell into a raw value.
    pub fn code(&mut self, plan: &Plan, request: Request, place_of: PlaceOf) -> Result<()> {
        for (planned, (schema, cells)) in plan.covariates.iter().zip(&mut self.0) {
            let Some(cells) = cells else { continue };
            cells.check_decimal_marks(plan.semicolons)?;
            let baseline = planned.baseline.as_deref();
            let has_labels =
                baseline.is_some() || cells.uses.iter().sum::<usize>() > cells.numbers().count();
            if request.schema.is_none() && schema.coding == Coding::Plain && has_labels {
                schema.coding = Coding::Indicators(find_levels(cells, baseline, place_of)?);
            }
            match &schema.coding {
                Coding::Indicators(all) => {
                    levels::encode(cells, FamilyKind::CATEGORICAL, all, place_of)?
                }
                coding => check_numbers(cells, coding, request, place_of)?,
            }
        }
        Ok(())
    }

    /// Adds the covariates to `data`. `rows` gives the row that each step takes its values from.
    pub fn attach(
        self,
        mut data: Dataset,
        request: Request,
        rows: impl FnOnce(&Dataset) -> Result<Vec<usize>>,
    ) -> Result<Dataset> {
        if self.0.is_empty() {
            return Ok(data);
        }
        let (rows, mut columns) = (rows(&data)?, Vec::new());
        for (mut schema, cells) in self.0 {
            if request.schema.is_none() && schema.origin == Origin::Time(Clock::Steps) {
                if data.clock() == Clock::Dates && matches!(schema.coding, Coding::Cycle(_)) {
                    misuse!(
                        "the times are dates, so the period of {} needs a unit, as in 24h, 7d or 1y",
                        quoted(&schema.name)
                    );
                }
                schema.origin = Origin::Time(data.clock());
            }
            let raw = match (&schema.origin, cells) {
                (Origin::Time(clock), _) => times(&data, *clock, &schema.name)?,
                (_, cells) => {
                    cells.map_or(Vec::new(), |all| rows.iter().map(|&row| all.cells[row]).collect())
                }
            };
            if request.schema.is_none() {
                settle(&mut schema, &raw)?;
            }
            columns.extend(schema.code(&raw));
            data.schema.covariates.push(schema);
        }
        if data.inserted > 0 {
            data.notes.push(
                "At skipped times, covariates from columns keep the last row's value, while trends and \
                 cycles follow the time."
                    .into(),
            );
        }
        data.panel = data.panel.with_covariates(columns)?;
        Ok(data)
    }
}

/// Fits a coding to the raw values.
fn settle(schema: &mut CovariateSchema, raw: &[f64]) -> Result<()> {
    match (&mut schema.coding, &schema.origin) {
        (Coding::Square(origin), _) => {
            let known = || raw.iter().filter(|value| !value.is_nan());
            *origin = known().sum::<f64>() / known().count().max(1) as f64;
        }
        (Coding::Cycle(period), Origin::Time(_)) => {
            let gaps = raw.array_windows().map(|[before, after]| after - before);
            let step = gaps.filter(|&gap| gap > 0.0).reduce(f64::min);
            if step.is_some_and(|step| *period < 2.0 * step) {
                misuse!(
                    "the period of {} is shorter than two time steps, so the data cannot show it",
                    quoted(&schema.name)
                );
            }
        }
        _ => {}
    }
    Ok(())
}

pub(super) fn times(data: &Dataset, clock: Clock, name: &str) -> Result<Vec<f64>> {
    if clock != Clock::Steps && clock != data.clock() {
        let kind = if clock == Clock::Dates { "dates or clock times" } else { "numbers" };
        refuse!(
            "the covariate {} needs times that are {kind}; name their column with `time`",
            quoted(name)
        );
    }
    let mut times = limits::room_for(data.panel.steps())?;
    for (sequence, (span, _)) in data.panel.spans().enumerate() {
        times
            .extend((0..span.len()).map(|at| data.moment(clock, sequence, at).unwrap_or(f64::NAN)));
    }
    Ok(times)
}

/// The labels in sort order, but for the baseline, which comes first.
fn find_levels(cells: &Gathered, baseline: Option<&str>, place_of: PlaceOf) -> Result<Vec<String>> {
    let (mut levels, title) = (levels::distinct(cells)?, &cells.title);
    if baseline.is_none() {
        suspects::check_placeholders(cells, place_of, "If it is a level, name a `baseline`")?;
        if let Some(cell) = cells.cite_first(place_of, |cell| !cell.is_nan()) {
            refuse!(
                "{cell} among text such as {}; correct it, name it with `missing`, or if these are \
                 levels name a `baseline`",
                quoted(cells.spellings.names.at(0))
            );
        }
    }
    if levels.len() > limits::COVARIATE_LEVELS {
        refuse!(
            "{title} has {} different labels, such as {}, and a covariate may have {}; if they are \
             numbers, remove their units and symbols",
            levels.len(),
            quoted(&levels[0]),
            limits::COVARIATE_LEVELS
        );
    }
    if levels.len() < 2 {
        refuse!(
            "{}, as has every row with a value, so as a covariate it is constant",
            cells.cite(0, place_of)
        );
    }
    if let Some(baseline) = baseline {
        let Some(place) = levels.iter().position(|level| Key::of(level) == Key::of(baseline))
        else {
            misuse!(
                "`baseline` {} is not a level of {title}, which has {}",
                quoted(baseline),
                listed(&levels)
            );
        };
        levels[..=place].rotate_right(1);
    }
    Ok(levels)
}

fn check_numbers(
    cells: &Gathered,
    coding: &Coding,
    request: Request,
    place_of: PlaceOf,
) -> Result<()> {
    if let Some(cell) = cells.cite_first(place_of, |cell| spelling_of(cell).is_some()) {
        refuse!("{cell}, which is not a number; correct it, or name it with `missing`");
    }
    let limit = if matches!(coding, Coding::Square(_)) {
        limits::MAGNITUDE.sqrt()
    } else {
        limits::MAGNITUDE
    };
    if let Some(cell) = cells.cite_first(place_of, |cell| cell.abs() > limit) {
        refuse!("{cell}, past the limit of {limit:.0e}; rescale the column");
    }
    // A few future rows cannot show what is far from the rest.
    if request.options.as_is || request.is_future {
        return Ok(());
    }
    suspects::check_missing_codes(cells, place_of, "use `as_is`")
}
