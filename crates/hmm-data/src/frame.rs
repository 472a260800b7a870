//! Typed columns, as a data frame has them.

use std::borrow::Cow;

use jiff::SignedDuration;

use super::cell::clean;
use super::error::{misuse, quoted, refuse};
use super::header::{Header, Naming};
use super::layout::{Plan, Source, with_model_columns};
use super::notation::civil;
use super::table_row::{Cell, Numbering, Place, TableRow};
use super::{DataOptions, Request, Result, limits};

/// The cells of one column, borrowed or owned. A missing cell counts as an empty one of a file does.
#[derive(Clone, Debug)]
pub struct Column<'a> {
    cells: Cells<'a>,
    missing: Option<Cow<'a, [bool]>>,
}

#[derive(Clone, Debug)]
enum Cells<'a> {
    Numbers(Cow<'a, [f64]>),
    Integers(Cow<'a, [i64]>),
    Booleans(Cow<'a, [bool]>),
    Times(Cow<'a, [i64]>),
    Text(Vec<Cow<'a, str>>),
    Categories(Cow<'a, [i32]>, Vec<Cow<'a, str>>),
}

impl<'a> Column<'a> {
    fn new(cells: Cells<'a>) -> Self {
        Self { cells, missing: None }
    }

    /// Real numbers. NaN is missing.
    pub fn numbers(cells: impl Into<Cow<'a, [f64]>>) -> Self {
        Self::new(Cells::Numbers(cells.into()))
    }

    /// Whole numbers. As ids they keep every digit.
    pub fn integers(cells: impl Into<Cow<'a, [i64]>>) -> Self {
        Self::new(Cells::Integers(cells.into()))
    }

    /// The labels `false` and `true`.
    pub fn booleans(cells: impl Into<Cow<'a, [bool]>>) -> Self {
        Self::new(Cells::Booleans(cells.into()))
    }

    /// Dates or times, in microseconds since 1970 on a clock with no time zone.
    pub fn times(microseconds: impl Into<Cow<'a, [i64]>>) -> Self {
        Self::new(Cells::Times(microseconds.into()))
    }

    /// Text, which is read as the cells of a file are.
    pub fn text(cells: impl IntoIterator<Item = impl Into<Cow<'a, str>>>) -> Self {
        Self::new(Cells::Text(cells.into_iter().map(Into::into).collect()))
    }

    /// Text as places among `labels`, from 0. A negative code is missing. To keep the labels' order,
    /// give them as [`DataOptions::levels`] too.
    pub fn categories(
        codes: impl Into<Cow<'a, [i32]>>,
        labels: impl IntoIterator<Item = impl Into<Cow<'a, str>>>,
    ) -> Self {
        Self::new(Cells::Categories(codes.into(), labels.into_iter().map(Into::into).collect()))
    }

    /// Makes the cells missing where `missing` is true, whatever they hold.
    pub fn with_missing(self, missing: impl Into<Cow<'a, [bool]>>) -> Self {
        Self { missing: Some(missing.into()), ..self }
    }

    fn len(&self) -> usize {
        match &self.cells {
            Cells::Numbers(cells) => cells.len(),
            Cells::Integers(cells) | Cells::Times(cells) => cells.len(),
            Cells::Booleans(cells) => cells.len(),
            Cells::Text(cells) => cells.len(),
            Cells::Categories(codes, _) => codes.len(),
        }
    }

    fn is_masked(&self, row: usize) -> bool {
        self.missing.as_ref().is_some_and(|missing| missing[row])
    }

    #[inline]
    fn cell(&self, row: usize) -> Cell<'_> {
        match &self.cells {
            _ if self.is_masked(row) => Cell::EMPTY,
            Cells::Numbers(cells) => match cells[row] {
                // Adding zero turns -0 into 0.
                number if number.is_finite() => Cell::Number(number + 0.0),
                f64::INFINITY => Cell::Text("inf"),
                f64::NEG_INFINITY => Cell::Text("-inf"),
                _ => Cell::EMPTY,
            },
            Cells::Integers(cells) => Cell::Integer(cells[row]),
            Cells::Booleans(cells) => Cell::Text(if cells[row] { "true" } else { "false" }),
            Cells::Times(cells) => Cell::Time(seconds(cells[row])),
            Cells::Text(cells) => Cell::Text(clean(&cells[row])),
            Cells::Categories(codes, labels) => match usize::try_from(codes[row]) {
                Ok(code) => Cell::Text(clean(&labels[code])),
                Err(_) => Cell::EMPTY,
            },
        }
    }

    /// The first row whose cell means nothing, and why.
    fn fault(&self) -> Option<(usize, &'static str)> {
        let mut rows = (0..self.len()).filter(|&row| !self.is_masked(row));
        match &self.cells {
            Cells::Categories(codes, labels) => rows
                .find(|&row| i64::from(codes[row]) >= labels.len() as i64)
                .zip(Some("a code with no label")),
            Cells::Times(cells) => rows
                .find(|&row| civil(seconds(cells[row])).is_none())
                .zip(Some("a time outside the years -9999 to 9999")),
            _ => None,
        }
    }
}

fn seconds(microseconds: i64) -> f64 {
    SignedDuration::from_micros(microseconds).as_secs_f64()
}

/// Named columns of one length. Messages count its rows from 1.
#[derive(Clone, Debug)]
pub struct Frame<'a> {
    names: Vec<String>,
    columns: Vec<Column<'a>>,
    rows: usize,
}

impl<'a> Frame<'a> {
    /// Refuses columns that are empty or differ in length.
    pub fn new(columns: impl IntoIterator<Item = (impl Into<String>, Column<'a>)>) -> Result<Self> {
        let (names, columns): (Vec<String>, Vec<Column>) =
            columns.into_iter().map(|(name, column)| (name.into(), column)).unzip();
        let rows = columns.first().map_or(0, Column::len);
        limits::check_steps(rows)?;
        for (name, column) in names.iter().zip(&columns) {
            let mask = column.missing.as_ref().map_or(rows, |missing| missing.len());
            if let Some(other) = [column.len(), mask].into_iter().find(|&other| other != rows) {
                misuse!("column {} has {other} cells, but the first has {rows}", quoted(name));
            }
            if let Some((row, fault)) = column.fault() {
                refuse!("row {}: column {} has {fault}", row + 1, quoted(name));
            }
        }
        if rows == 0 {
            refuse!("the table has no rows of data");
        }
        Ok(Self { names, columns, rows })
    }
}

pub(super) struct FrameRow<'a> {
    columns: &'a [Column<'a>],
    index: usize,
}

impl TableRow for FrameRow<'_> {
    fn place(&self) -> Place {
        Numbering::Rows.at(self.index as u32 + 1)
    }

    #[inline]
    fn value(&self, column: usize) -> Cell<'_> {
        self.columns[column].cell(self.index)
    }

    fn len(&self) -> usize {
        self.columns.len()
    }
}

impl<'a> Source for &'a Frame<'a> {
    type Row = FrameRow<'a>;
    const NUMBERING: Numbering = Numbering::Rows;

    fn header(&self, request: Request) -> Result<(Header, DataOptions)> {
        let names = self.names.clone();
        let header = Header { names, naming: Naming::Given, titles: 0, guessed: false };
        let options = with_model_columns(request, |fits| Some(header.clone()).filter(fits));
        Ok((header, options))
    }

    fn each_row(&self, _: &Plan, mut visit: impl FnMut(&Self::Row) -> Result<()>) -> Result<()> {
        (0..self.rows).try_for_each(|index| visit(&FrameRow { columns: &self.columns, index }))
    }
}
