//! From bytes to rows of cells, each with its line in the file.

use std::borrow::Cow;

use encoding_rs::Encoding;

use super::cell::clean;
use super::error::{misuse, quoted, refuse};
use super::table_row::{Cell, Numbering, Place, TableRow};
use super::{DataOptions, Decimal, Result, number};

/// A decoded file and its separator.
pub(super) struct Text<'a> {
    bytes: Cow<'a, [u8]>,
    /// Where the text starts, after any byte-order mark.
    start: usize,
    pub separator: u8,
}

impl<'a> Text<'a> {
    pub fn decode(bytes: Cow<'a, [u8]>, options: &DataOptions) -> Result<Self> {
        let label = options.encoding.as_deref().unwrap_or("utf-8");
        let Some(encoding) = Encoding::for_label(label.as_bytes()) else {
            misuse!("`encoding` {} is not known; try windows-1252 or utf-16le", quoted(label));
        };
        let (text, encoding, malformed) = encoding.decode(&bytes);
        if malformed {
            let at = text.find(char::REPLACEMENT_CHARACTER).unwrap_or(0);
            refuse!(
                "line {}: the file is not {} text; save it as \"CSV UTF-8\", or name its \
                 encoding, such as `encoding windows-1252`",
                line_ends(text.as_bytes(), 0, at).saturating_add(1),
                encoding.name()
            );
        }
        let separator = separator(&text, options.decimal);
        let (start, bytes) = match text {
            Cow::Borrowed(text) => (bytes.len() - text.len(), bytes),
            Cow::Owned(text) => (0, text.into_bytes().into()),
        };
        Ok(Self { bytes, start, separator })
    }

    pub fn rows(&self) -> Rows<'_> {
        let text = &self.bytes[self.start..];
        let mut builder = csv::ReaderBuilder::new();
        builder.has_headers(false).flexible(true).delimiter(self.separator);
        let row = Row { record: csv::StringRecord::new(), line: 1, blanks_before: 0 };
        Rows { text, reader: builder.from_reader(text), row, end: 0, end_line: 1 }
    }
}

/// The separator that most of the first lines hold outside quotes.
fn separator(text: &str, decimal: Option<Decimal>) -> u8 {
    let head = &text[..text.floor_char_boundary(1 << 16)];
    let unquoted = |text: &str| text.split('"').step_by(2).collect::<Vec<_>>().join("_");
    // A quoted cell may span lines, but a stray quote must hide no more than the rest of its own.
    let is_balanced = head.matches('"').count().is_multiple_of(2);
    let joined = if is_balanced { unquoted(head) } else { head.into() };
    let lines: Vec<String> = (joined.split(['\n', '\r']).map(str::trim))
        .filter(|line| !line.is_empty() && !line.starts_with("```"))
        .take(200)
        .map(unquoted)
        .map(|line| line.replace(",\t", ",").replace(";\t", ";"))
        .collect();
    let is_number = |line: &String| number::any(line).is_some();
    // One name above numbers such as 1,5 is one column, whose commas are decimal marks.
    let first_number = lines.iter().position(|line| is_number(line) && line.contains(','));
    let one_column = first_number.is_some_and(|first| {
        let (above, below) = lines.split_at(first);
        let is_name = |line: &String| !line.contains(',') && !is_number(line);
        let is_cell = |line: &String| !line.contains(',') || is_number(line);
        let name = above.iter().rfind(|line| !is_number(line));
        (decimal == Some(Decimal::Comma) || name.is_some_and(is_name)) && below.iter().all(is_cell)
    });
    let holds = |line: &str, separator: u8| match separator {
        b',' if line.contains([';', '\t', '|']) => line
            .split([';', '\t', '|'])
            .any(|cell| cell.contains(',') && number::any(cell.trim()).is_none()),
        _ => line.as_bytes().contains(&separator),
    };
    let votes = |separator: &u8| lines.iter().filter(|line| holds(line, *separator)).count();
    // The last wins a tie.
    match b"|,;\t".iter().copied().max_by_key(votes) {
        _ if one_column && !lines.iter().any(|line| line.contains([';', '\t'])) => b'\t',
        Some(separator) if votes(&separator) > 0 => separator,
        _ if head.contains('\t') => b'\t',
        _ => b',',
    }
}

/// Counts LF, CRLF, CR, and the CRCRLF that doubled translation leaves.
fn line_ends(text: &[u8], from: usize, to: usize) -> u32 {
    let span = &text[from..to];
    let count = |wanted: u8| span.iter().filter(|&&byte| byte == wanted).count();
    let lone_return = |at: &usize| !matches!(text[at + 1..], [b'\n', ..] | [b'\r', b'\n', ..]);
    let returns = (from..to).filter(|&at| text[at] == b'\r').filter(lone_return);
    (count(b'\n') + returns.count()).try_into().unwrap_or(u32::MAX)
}

/// A row that is not blank.
#[derive(Clone)]
pub(super) struct Row {
    record: csv::StringRecord,
    pub line: u32,
    pub blanks_before: u32,
}

impl TableRow for Row {
    fn place(&self) -> Place {
        Numbering::Lines.at(self.line)
    }

    #[inline]
    fn value(&self, column: usize) -> Cell<'_> {
        Cell::Text(self.cell(column))
    }

    fn len(&self) -> usize {
        self.record.len()
    }

    fn blanks_before(&self) -> u32 {
        self.blanks_before
    }
}

impl Row {
    /// A cell without padding; empty past the row's end.
    #[inline]
    pub fn cell(&self, index: usize) -> &str {
        self.record.get(index).map_or("", clean)
    }

    /// The cells that are not empty.
    pub fn filled(&self) -> impl Iterator<Item = &str> {
        self.record.iter().map(clean).filter(|cell| !cell.is_empty())
    }
}

/// The rows of a file, in one reused buffer.
pub(super) struct Rows<'a> {
    text: &'a [u8],
    reader: csv::Reader<&'a [u8]>,
    row: Row,
    /// Where the last record ends, before its line end, and the line of that place.
    end: usize,
    end_line: u32,
}

impl Rows<'_> {
    pub fn advance(&mut self) -> Result<Option<&Row>> {
        let is_content = |byte: &u8| !matches!(byte, b'\r' | b'\n');
        let line_before = self.end_line;
        loop {
            match self.reader.read_record(&mut self.row.record) {
                Ok(true) => {}
                Ok(false) => return Ok(None),
                Err(error) => refuse!("line {}: {error}", self.end_line),
            }
            // The parser skips empty lines unseen and counts no CR, so lines are counted here.
            let raw = &self.text[self.end..self.reader.position().byte() as usize];
            let start = self.end + raw.iter().position(is_content).unwrap_or(0);
            let end = self.end + raw.iter().rposition(is_content).map_or(0, |last| last + 1);
            let line = self.end_line.saturating_add(line_ends(self.text, self.end, start));
            (self.end, self.end_line) = (end, line);
            let cells = self.row.record.as_slice().as_bytes();
            if !cells.iter().all(is_content) {
                self.count_quoted_lines(start)?;
            }
            // A code fence comes along when a table is copied from a web page.
            if self.row.filled().next().is_some_and(|cell| !cell.starts_with("```")) {
                self.row.line = line;
                self.row.blanks_before = (line - line_before).saturating_sub(1);
                return Ok(Some(&self.row));
            }
        }
    }

    /// A stray quote would swallow the rows after it into one cell.
    fn count_quoted_lines(&mut self, start: usize) -> Result<()> {
        let inside = line_ends(self.text, start, self.end);
        let quotes = || self.text[start..self.end].iter().filter(|&&byte| byte == b'"').count();
        if inside > 0 && quotes() % 2 == 1 {
            refuse!("line {}: a quote (\") opens a cell and is never closed", self.end_line);
        }
        self.end_line = self.end_line.saturating_add(inside);
        Ok(())
    }
}
