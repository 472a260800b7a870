//! Numbers with either decimal mark.

use serde::{Deserialize, Serialize};

use super::Result;
use super::error::{quoted, refuse};
use super::table_row::Place;

/// The mark before a number's fraction.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "clap", derive(clap::ValueEnum))]
pub enum Decimal {
    /// 1,234.5
    Point,
    /// 1.234,5
    Comma,
}

/// A finite number as programs write it.
pub(super) fn plain(text: &str) -> Option<f64> {
    // Adding zero turns -0 into 0.
    text.parse().ok().filter(|number: &f64| number.is_finite()).map(|number| number + 0.0)
}

/// A number with either mark.
pub(super) fn any(text: &str) -> Option<f64> {
    plain(text).or_else(|| marked(text, Decimal::Comma)).or_else(|| marked(text, Decimal::Point))
}

pub(super) fn is_count(number: f64, limit: u64) -> bool {
    number as u64 as f64 == number && number <= limit as f64
}

pub(super) fn is_whole(number: f64) -> bool {
    number as i64 as f64 == number || number.abs() > 1e18
}

/// Whether all numbers pass a test. It stops only between blocks, so that it is vectorised.
pub(super) fn all(numbers: &[f64], test: impl Fn(f64) -> bool) -> bool {
    numbers.chunks(256).all(|block| block.iter().fold(true, |all, &number| all & test(number)))
}

/// Whether all numbers but NaN are among 0, 1, ..., `count` - 1.
pub(super) fn are_codes(numbers: &[f64], count: f64) -> bool {
    // Adding this rounds off any fraction.
    const SHIFT: f64 = 1.0 / f64::EPSILON;
    all(numbers, |x| x.is_nan() | ((x >= 0.0) & (x < count) & (x + SHIFT - SHIFT == x)))
}

/// A number with the given mark, and perhaps separators between thousands.
fn marked(text: &str, mark: Decimal) -> Option<f64> {
    let (mark, other) = if mark == Decimal::Point { ('.', ',') } else { (',', '.') };
    let (sign, digits) = match text.strip_prefix(['-', '\u{2212}']) {
        Some(digits) => ("-", digits),
        None => ("", text.strip_prefix('+').unwrap_or(text)),
    };
    if !digits.starts_with(|c: char| c.is_ascii_digit() || c == mark) {
        return None;
    }
    let (whole, fraction) = digits.split_once(mark).unwrap_or((digits, ""));
    let mut groups = whole.split([other, '\'', '\u{2019}', '\u{a0}', '\u{202f}', '\u{2009}']);
    let lead = groups.next()?;
    let mut spelling = String::with_capacity(text.len() + 1);
    spelling.extend([sign, lead]);
    for group in groups {
        if group.len() != 3 || !(1..=3).contains(&lead.len()) || lead.starts_with('0') {
            return None;
        }
        spelling.push_str(group);
    }
    if !fraction.is_empty() {
        spelling.extend([".", fraction]);
    }
    plain(&spelling)
}

/// What a column has shown of one decimal mark.
#[derive(Default)]
struct Evidence {
    first: Option<(Place, String)>,
    /// Some cell cannot be read with the other mark.
    certain: bool,
}

/// Reads one column's numbers, and checks afterwards that they agree on the decimal mark.
pub(super) struct NumberReader {
    given: Option<Decimal>,
    point: Evidence,
    comma: Evidence,
    has_unmarked: bool,
}

impl NumberReader {
    pub fn new(given: Option<Decimal>) -> Self {
        let (point, comma) = Default::default();
        Self { given, point, comma, has_unmarked: false }
    }

    #[inline]
    pub fn read(&mut self, text: &str, place: Place) -> Option<f64> {
        match text.as_bytes() {
            [digit @ b'0'..=b'9'] => {
                self.has_unmarked = true;
                Some(f64::from(digit - b'0'))
            }
            _ => self.read_longer(text, place),
        }
    }

    fn read_longer(&mut self, text: &str, place: Place) -> Option<f64> {
        use Decimal::{Comma, Point};
        match self.given {
            Some(Point) => return plain(text).or_else(|| marked(text, Point)),
            Some(Comma) => return marked(text, Comma),
            None => {}
        }
        let (number, mark) = match plain(text) {
            Some(number) if self.point.certain => return Some(number),
            Some(number) => (number, Point),
            None => {
                let order = if text.contains('.') { [Point, Comma] } else { [Comma, Point] };
                order.into_iter().find_map(|mark| Some((marked(text, mark)?, mark)))?
            }
        };
        if !text.bytes().any(|byte| matches!(byte, b'.' | b',')) {
            self.has_unmarked = true;
            return Some(number);
        }
        let (evidence, other) =
            if mark == Point { (&mut self.point, Comma) } else { (&mut self.comma, Point) };
        evidence.first.get_or_insert_with(|| (place, text.into()));
        evidence.certain = evidence.certain || marked(text, other).is_none();
        Some(number)
    }

    /// Refuses a column where `1,234` or `1.234` may have been misread.
    pub fn finish(&self, semicolons: bool) -> Result<()> {
        const REMEDY: &str = "name the decimal mark with `decimal point` or `decimal comma`";
        // Beside 987, a 1.234 is likely to be thousands.
        let thousands_likely = self.has_unmarked;
        let (place, text) = match (&self.point.first, &self.comma.first) {
            (Some((place, text)), Some((other_place, other))) => refuse!(
                "{place} has {} but {other_place} has {}; correct one, or {REMEDY}",
                quoted(text),
                quoted(other)
            ),
            (Some(cell), None) if !self.point.certain && semicolons && thousands_likely => cell,
            (None, Some(cell)) if !self.comma.certain && (!semicolons || thousands_likely) => cell,
            _ => return Ok(()),
        };
        refuse!("{place}: {} may be a fraction or thousands; {REMEDY}", quoted(text))
    }
}
