//! CSV cells: users' text that stays text, and numbers that read back exactly.

use std::borrow::Cow;
use std::io::{self, Write};

use hmm_data::text::looks_like_formula;

/// A user's text as a CSV cell. An apostrophe goes before what a spreadsheet would run as a formula.
fn text_cell(text: &str) -> Cow<'_, str> {
    let is_formula = looks_like_formula(text) && !text.parse().is_ok_and(f64::is_finite);
    let text = if is_formula { format!("'{text}").into() } else { Cow::from(text) };
    // Some spreadsheets split at semicolons and tabs too.
    if text.contains([',', ';', '\t', '"', '\r', '\n']) {
        format!("\"{}\"", text.replace('"', "\"\"")).into()
    } else {
        text
    }
}

/// One row being built. It can be written and used again without allocating.
#[derive(Debug, Default)]
pub struct Row(Vec<u8>);

impl Row {
    fn cell(&mut self, cell: &str) -> &mut Self {
        self.0.extend_from_slice(cell.as_bytes());
        self.0.push(b',');
        self
    }

    /// Adds text, through [`text_cell`].
    pub fn text(&mut self, text: &str) -> &mut Self {
        self.cell(&text_cell(text))
    }

    /// Adds a number in the fewest digits that read back exactly. NaN gives an empty cell.
    pub fn number(&mut self, number: f64) -> &mut Self {
        let mut buffer = zmij::Buffer::new();
        let digits = if number.is_nan() { "" } else { buffer.format(number) };
        self.cell(digits.strip_suffix(".0").unwrap_or(digits))
    }

    /// Adds each of the numbers.
    pub fn numbers(&mut self, numbers: &[f64]) -> &mut Self {
        numbers.iter().fold(self, |row, &number| row.number(number))
    }

    /// Adds a whole number.
    pub fn count(&mut self, count: usize) -> &mut Self {
        self.cell(itoa::Buffer::new().format(count))
    }

    /// Adds an index from 0 as a number from 1.
    pub fn ordinal(&mut self, index: usize) -> &mut Self {
        self.count(index + 1)
    }

    /// Where in the [`line`](Self::line) the next cell will start.
    pub fn bytes(&self) -> usize {
        self.0.len()
    }

    /// Ends the row and returns it.
    pub fn line(&mut self) -> &[u8] {
        self.0.pop();
        self.0.push(b'\n');
        &self.0
    }

    /// Empties the row.
    pub fn clear(&mut self) -> &mut Self {
        self.0.clear();
        self
    }

    /// Writes the row and empties it.
    pub fn end(&mut self, out: &mut dyn Write) -> io::Result<()> {
        let written = out.write_all(self.line());
        self.clear();
        written
    }
}

#[cfg(test)]
mod tests {
    use super::text_cell;

    #[test]
    fn text_stays_text() {
        assert_eq!(
            ["=1+1", "-1.5", "a,\"b\""].map(text_cell),
            ["'=1+1", "-1.5", "\"a,\"\"b\"\"\""]
        );
    }
}
