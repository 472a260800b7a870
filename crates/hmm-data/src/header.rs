//! Finds the header below any title, and columns by name.

use rustc_hash::FxHashMap;

use super::FamilyKind;
use super::cell::{Key, Missing, fold, is_spreadsheet_error};
use super::error::{listed, misuse, quoted, refuse};
use super::rows::{Row, Text};
use super::table_row::TableRow;
use super::{DataOptions, Result, number};

/// Where the columns' names come from.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Naming {
    /// A file has none, so they are `1`, `2`, ...
    Numbered,
    Line(u32),
    /// A frame's own.
    Given,
}

/// The names of the columns, and where the data start.
#[derive(Clone)]
pub(super) struct Header {
    pub names: Vec<String>,
    pub naming: Naming,
    /// The number of title rows.
    pub titles: usize,
    /// Nothing but the look of the row says that it holds names.
    pub guessed: bool,
}

impl Header {
    pub fn is_named(&self) -> bool {
        self.naming != Naming::Numbered
    }

    /// The columns of that name: as spelled if there is one, otherwise in any letter case.
    pub fn matches(&self, name: &str) -> Vec<usize> {
        let name = if self.is_named() { name } else { name.trim_start_matches(['V', 'v']) };
        let key = Key::of(name);
        let select = |same: &dyn Fn(&str) -> bool| -> Vec<usize> {
            (0..self.names.len()).filter(|&index| same(&self.names[index])).collect()
        };
        let exact = select(&|other| other == name);
        if exact.is_empty() { select(&|other| Key::of(other) == key) } else { exact }
    }

    pub fn has(&self, name: &str) -> bool {
        !self.matches(name).is_empty()
    }

    pub fn find(&self, name: &str) -> Result<usize> {
        match (&self.matches(name)[..], self.naming) {
            ([column], _) => Ok(*column),
            ([], _)
                if let Some((_, family)) =
                    name.rsplit_once(':').filter(|(column, _)| self.has(column))
                    && let Err(message) = FamilyKind::named(family) =>
            {
                misuse!("{message}")
            }
            ([], Naming::Line(line)) => refuse!(
                "there is no column {}; the columns on line {line} are {}",
                quoted(name),
                listed(&self.names)
            ),
            (_, Naming::Line(line)) => {
                refuse!("line {line}: several columns are named {}", quoted(name))
            }
            ([], Naming::Given) => refuse!(
                "there is no column {}; the columns are {}",
                quoted(name),
                listed(&self.names)
            ),
            (_, Naming::Given) => refuse!("several columns are named {}", quoted(name)),
            (_, Naming::Numbered) => refuse!(
                "there is no column {}: with no header, the columns are named 1 to {}; \
                 if the first row does hold names, use `header`",
                quoted(name),
                self.names.len()
            ),
        }
    }
}

/// The first rows of a file.
pub(super) struct Sample {
    rows: Vec<Row>,
    missing: Missing,
    /// How often each text occurs, folded.
    texts: FxHashMap<String, usize>,
}

impl Sample {
    pub fn new(text: &Text, options: &DataOptions) -> Result<Self> {
        let missing = Missing::new(&options.missing);
        let mut sample = Self { rows: Vec::new(), missing, texts: FxHashMap::default() };
        let (mut rows, mut cells) = (text.rows(), 0);
        while (cells < 5_000 || sample.rows.len() < 4)
            && let Some(row) = rows.advance()?
        {
            cells += row.len();
            for text in sample.texts_of(row) {
                *sample.texts.entry(text).or_default() += 1;
            }
            sample.rows.push(row.clone());
        }
        if sample.rows.is_empty() {
            refuse!("the file is empty");
        }
        Ok(sample)
    }

    fn texts_of(&self, row: &Row) -> Vec<String> {
        let is_text = |cell: &&str| {
            number::any(cell).is_none()
                && !self.missing.has_text(cell)
                && !is_spreadsheet_error(cell)
        };
        row.filled().filter(is_text).map(fold).collect()
    }

    /// Names occur once, whereas labels recur.
    fn looks_like_names(&self, row: &Row) -> bool {
        let texts = self.texts_of(row);
        2 * texts.iter().filter(|text| self.texts.get(*text) == Some(&1)).count() > texts.len()
    }

    fn is_title(&self, index: usize) -> bool {
        let [row, next, ..] = &self.rows[index..] else { return false };
        let below = &self.rows[index + 1..];
        let full = below.iter().filter(|row| row.filled().count() > 1).count();
        let first = row.filled().next().unwrap_or_default();
        if !self.looks_like_names(row) || number::any(first).is_some() {
            return false;
        }
        if 2 * full > below.len() {
            let wider = below.iter().filter(|other| other.width() > row.width()).count();
            let above_names = below.iter().take(10).any(|row| self.looks_like_names(row));
            return 2 * wider > below.len() && (row.filled().count() == 1 || above_names);
        }
        // In one column, a title must be told from a name above a row of units.
        let is_name = self.looks_like_names(next)
            && next.cell(0).trim_start_matches(['#', ' ']).starts_with(char::is_alphabetic);
        is_name && (next.blanks_before > 0 || row.width() > 1 || first.contains([' ', '=']))
    }

    fn header_at(&self, index: usize, guessed: bool) -> Header {
        let row = &self.rows[index];
        let names = (0..row.width()).map(|column| row.cell(column).into()).collect();
        Header { names, naming: Naming::Line(row.line), titles: index, guessed }
    }

    /// The first row that `fits`, if no row of bare numbers comes before it.
    pub fn header_where(&self, fits: impl Fn(&Header) -> bool) -> Option<Header> {
        let rows = self.rows.iter().take(100);
        let worded = rows.take_while(|row| !self.texts_of(row).is_empty()).count();
        (0..worded).map(|index| self.header_at(index, false)).find(fits)
    }

    /// The header when no name points to it.
    pub fn header(&self, options: &DataOptions) -> Result<Header> {
        let titles =
            (0..self.rows.len().min(100)).take_while(|&index| self.is_title(index)).count();
        let (first, below) = (&self.rows[titles], &self.rows[titles + 1..]);
        if options.header || (!options.no_header && self.looks_like_names(first)) {
            return Ok(self.header_at(titles, !options.header));
        }
        if !options.no_header && are_numbered_columns(first, below) {
            if options.wide.is_some() {
                return Ok(self.header_at(titles, false));
            }
            refuse!(
                "line {} may be data or may number the columns; use `no_header`, or `wide {}..{}`",
                first.line,
                first.cell(0),
                first.cell(first.width() - 1)
            );
        }
        let width = self.rows[titles..].iter().map(Row::width).max().unwrap_or(0);
        let names = (1..=width).map(|column| column.to_string()).collect();
        Ok(Header { names, naming: Naming::Numbered, titles, guessed: false })
    }
}

/// Whether a row is rising whole numbers, unlike the rows below it.
fn are_numbered_columns(row: &Row, below: &[Row]) -> bool {
    let whole = |cell| number::plain(cell).filter(|&number| number::is_whole(number));
    let Some(numbers) = row.filled().map(whole).collect::<Option<Vec<f64>>>() else { return false };
    let [first, .., last] = numbers[..] else { return false };
    let consecutive = last - first + 1.0 == numbers.len() as f64;
    let cells = || below.iter().flat_map(Row::filled).filter_map(number::any);
    let unlike = cells().all(|cell| cell < last) || !cells().all(number::is_whole);
    numbers.is_sorted_by(|a, b| a < b)
        && !below.is_empty()
        && ((unlike && (numbers.len() > 2 || first > 1000.0)) || (consecutive && numbers.len() > 5))
}
