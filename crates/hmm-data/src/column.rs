//! The cells of a column, eight bytes each, before their family is known.

use super::cell::{Missing, is_spreadsheet_error};
use super::error::{quoted, refuse};
use super::names::Interner;
use super::number::{self, NumberReader};
use super::table_row::{Cell, Place};
use super::{DataOptions, Result, limits};

/// A text cell is a NaN whose low bits number its spelling.
const TEXT: u64 = 0x7ffc << 48;

/// The spelling that a cell holds, if it is text.
pub(super) fn spelling_of(cell: f64) -> Option<usize> {
    (cell.to_bits() >> 48 == TEXT >> 48).then(|| cell.to_bits() as u32 as usize)
}

pub(super) struct Gathered {
    /// How messages refer to the column.
    pub title: String,
    pub cells: Vec<f64>,
    pub spellings: Interner,
    /// How many cells have each spelling.
    pub uses: Vec<usize>,
    numbers: NumberReader,
    missing: Missing,
}

impl Gathered {
    pub fn new(title: String, options: &DataOptions) -> Self {
        Self {
            title,
            cells: Vec::new(),
            spellings: Interner::default(),
            uses: Vec::new(),
            numbers: NumberReader::new(options.decimal),
            missing: Missing::new(&options.missing),
        }
    }

    pub fn named(name: &str, options: &DataOptions) -> Self {
        Self::new(format!("column {}", quoted(name)), options)
    }

    /// A column of weights, to which `--missing` does not apply.
    pub fn of_weights(name: &str, options: &DataOptions) -> Self {
        Self { missing: Missing::default(), ..Self::named(name, options) }
    }

    #[inline]
    pub fn push(&mut self, cell: Cell, place: Place) -> Result<()> {
        let number = match cell {
            Cell::Text(text) => self.numbers.read(text, place),
            typed => typed.number(),
        };
        let cell = match number {
            Some(number) if self.missing.has_number(number) => f64::NAN,
            Some(number) => number,
            None => self.text_cell(&cell.spelled(), place)?,
        };
        self.cells.push(cell);
        Ok(())
    }

    fn text_cell(&mut self, text: &str, place: Place) -> Result<f64> {
        let spelling = match self.spellings.find(text) {
            Some(spelling) => spelling,
            None if self.missing.has_text(text) => return Ok(f64::NAN),
            None if is_spreadsheet_error(text) => refuse!(
                "{place}: {} has the spreadsheet error {}; correct it, or name it with `missing`",
                self.title,
                quoted(text)
            ),
            None if text.contains('\0') => refuse!(
                "{place}: {} has {}, which is no label; save the file as \"CSV UTF-8\", or use \
                 `encoding`",
                self.title,
                quoted(text)
            ),
            // The margin is for labels that are spelled in several ways.
            None if self.uses.len() == 10 * limits::CATEGORIES => refuse!(
                "{place}: {} has text such as {} that is not a number, and more labels than \
                 the limit of {}",
                self.title,
                quoted(text),
                limits::CATEGORIES
            ),
            None => {
                self.uses.push(0);
                self.spellings.intern(text)
            }
        };
        self.uses[spelling as usize] += 1;
        Ok(f64::from_bits(TEXT | u64::from(spelling)))
    }

    pub fn check_decimal_marks(&self, semicolons: bool) -> Result<()> {
        self.numbers.finish(semicolons)
    }

    /// The cells that are numbers.
    pub fn numbers(&self) -> impl Iterator<Item = f64> + Clone + '_ {
        self.cells.iter().copied().filter(|cell| !cell.is_nan())
    }

    /// The start of a message about a cell: its row, its column and what it holds.
    pub fn cite(&self, index: usize, place_of: PlaceOf) -> String {
        let cell = self.cells[index];
        let shown = match spelling_of(cell) {
            Some(spelling) => quoted(self.spellings.names.at(spelling)),
            None if cell.is_nan() => "a missing cell".into(),
            None if cell.abs() > 1e20 => format!("{cell:e}"),
            None => cell.to_string(),
        };
        format!("{}: {} has {shown}", place_of(index), self.title)
    }

    /// The citation of the first cell that is `faulty`.
    pub fn cite_first(&self, place_of: PlaceOf, faulty: impl Fn(f64) -> bool) -> Option<String> {
        self.cells.iter().position(|&cell| faulty(cell)).map(|index| self.cite(index, place_of))
    }

    /// The cells as frequencies.
    pub fn into_weights(self, semicolons: bool, place_of: PlaceOf) -> Result<Vec<u64>> {
        const LIMIT: u64 = hmm_core::Panel::MAX_WEIGHT;
        self.check_decimal_marks(semicolons)?;
        if let Some(cell) = self.cite_first(place_of, |cell| !number::is_count(cell, LIMIT)) {
            refuse!(
                "{cell}, but a weight is a whole number of copies from 0 to {LIMIT}; survey \
                 weights are not frequencies, so leave out `weight` for those"
            );
        }
        Ok(self.cells.into_iter().map(|weight| weight as u64).collect())
    }
}

/// The row that holds the cell with an index.
pub(super) type PlaceOf<'a> = &'a dyn Fn(usize) -> Place;
