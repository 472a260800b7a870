//! Reads times as numbers or dates.

use jiff::civil::{Date, ISOWeekDate, Weekday};
use jiff::fmt::strtime::BrokenDownTime;
use jiff::tz::Offset;

use super::error::{quoted, refuse};
use super::notation::{Notation, seconds};
use super::number::NumberReader;
use super::table_row::{Cell, Place};
use super::{Request, Result, Step};

const DATES: [&str; 22] = [
    "%Y-%m-%d",
    "%Y/%m/%d",
    "%Y.%m.%d",
    "%d/%m/%Y",
    "%m/%d/%Y",
    "%d.%m.%Y",
    "%d-%m-%Y",
    "%m-%d-%Y",
    "%d/%m/%y",
    "%m/%d/%y",
    "%d.%m.%y",
    "%d %b %Y",
    "%d %B %Y",
    "%d-%b-%Y",
    "%d-%b-%y",
    "%d%b%Y",
    "%b %d, %Y",
    "%B %d, %Y",
    "%b %d %Y",
    "%B %d %Y",
    "%Y %b %d",
    "",
];
const CLOCKS: [&str; 7] = [
    "%H:%M",
    "%H:%M:%S%.f",
    "%H:%M:%S%.fZ",
    "%H:%M:%S%.f%:z",
    "%H:%M:%S%.f%z",
    "%I:%M %p",
    "%I:%M:%S %p",
];
const MONTHS: [&str; 8] = ["%Y-%m", "%Y/%m", "%m/%Y", "%b %Y", "%B %Y", "%b-%Y", "%Y %b", "%YM%m"];

const QUARTERS: [&str; 8] =
    ["%YQ%q", "%Yq%q", "%Y-Q%q", "%Y Q%q", "%Y/Q%q", "Q%q %Y", "Q%q-%Y", "Q%q/%Y"];
const WEEKS: [&str; 3] = ["%G-W%V", "%GW%V", "%G W%V"];
/// Periods that look like numbers, each with its length. As numbers, they would skip steps at the
/// turn of each year.
const PERIODS: [(&str, usize); 4] = [("%Y%m", 6), ("%G%V", 6), ("%Y%q", 5), ("%Y.%q", 6)];

impl Notation {
    fn is_numeric_period(&self) -> bool {
        matches!(self, Self::Calendar(format) if PERIODS.iter().any(|period| period.0 == format))
    }

    /// Every notation that a time like `text` might have. Of equals, the first is preferred.
    fn candidates(text: &str, step: Option<Step>) -> Vec<Self> {
        let mut formats: Vec<String> = Vec::new();
        if super::number::plain(text).is_some() {
            let periods = PERIODS.into_iter().filter(|_| !matches!(step, Some(Step::Number(_))));
            let all = periods.chain([("%Y%m%d", 8)]);
            formats.extend(all.filter(|form| form.1 == text.len()).map(|form| form.0.into()));
        } else {
            let periods = MONTHS.into_iter().chain(QUARTERS).chain(WEEKS);
            formats.extend(DATES.into_iter().chain(periods).map(String::from));
            for date in DATES {
                let joints: &[&str] = if date.is_empty() { &[""] } else { &[" ", "T"] };
                for joint in joints {
                    formats.extend(CLOCKS.map(|clock| format!("{date}{joint}{clock}")));
                }
            }
        }
        let word = text.trim_end_matches(|c: char| c.is_ascii_digit());
        let numbered = word.starts_with(char::is_alphabetic) && !word.contains(char::is_numeric);
        let mut all: Vec<Self> = formats.into_iter().map(Self::Calendar).collect();
        all.push(if numbered { Self::Numbered(word.into()) } else { Self::Number });
        all
    }
}

/// Jiff writes a quarter (`%q`) but does not read one, so each is tried in its place.
fn parse(format: &str, text: &str) -> Option<BrokenDownTime> {
    if !format.contains("%q") {
        return BrokenDownTime::parse(format, text).ok();
    }
    (1..=4).find_map(|quarter: i8| {
        let mut parts =
            BrokenDownTime::parse(format.replace("%q", &quarter.to_string()), text).ok()?;
        parts.set_month(Some(3 * quarter - 2)).ok()?;
        Some(parts)
    })
}

/// A period is read as its first day.
fn read_date(format: &str, text: &str, given: bool) -> Option<f64> {
    let parts = parse(format, text)?;
    let date = match (parts.to_date(), parts.year(), parts.month(), parts.day()) {
        (Ok(date), ..) => date,
        _ if let Some(week) = parts.iso_week() => {
            let year = parts.iso_week_year().or(parts.year())?;
            ISOWeekDate::new(year, week, Weekday::Monday).ok()?.date()
        }
        (_, Some(year), Some(month), None) => Date::new(year, month, 1).ok()?,
        (_, Some(year), None, None) => Date::new(year, 1, 1).ok()?,
        (_, None, None, None) if parts.hour().is_some() => Date::constant(1970, 1, 1),
        _ => return None,
    };
    // Two digits up to 68 are read as 2068 and so on, which is rarely what old data mean.
    let likely = (1500..2050).contains(&date.year())
        || ((2050..2300).contains(&date.year()) && !format.contains("%y"));
    let offset = parts.offset().map_or(0, Offset::seconds);
    (given || likely)
        .then_some(seconds(date.to_datetime(parts.to_time().ok()?)) - f64::from(offset))
}

/// Reads a column of times in every notation that still fits all of them.
pub(super) struct TimeReader {
    readings: Vec<(Notation, Vec<f64>)>,
    given: Option<Notation>,
    step: Option<Step>,
    /// Whether the times are for a run whose own were numbers.
    expects_numbers: bool,
    /// Whether times that may be periods start with different years.
    spans_years: bool,
    numbers: NumberReader,
    first: Option<(Place, String)>,
    last: String,
    /// Times that came as such, and so have no notation.
    typed: Vec<f64>,
}

impl TimeReader {
    pub fn new(request: Request) -> Self {
        let options = request.options;
        let given = options.date_format.as_deref().map(|format| match format {
            "number" => Notation::Number,
            format => Notation::Calendar(format.into()),
        });
        Self {
            readings: Vec::new(),
            given,
            step: options.step,
            expects_numbers: matches!(request.inherited_step(), Some(Step::Number(_))),
            spans_years: false,
            numbers: NumberReader::new(options.decimal),
            first: None,
            last: String::new(),
            typed: Vec::new(),
        }
    }

    pub fn push(&mut self, cell: Cell, place: Place) -> Result<()> {
        match (cell, cell.number(), &mut self.readings[..]) {
            (Cell::Time(time), ..) => self.typed.push(time),
            (_, Some(number), [(Notation::Number, times)]) => times.push(number),
            // A number such as 202401 is a date by its digits, until one of the column is not.
            _ => self.push_text(&cell.spelled(), place)?,
        }
        Ok(())
    }

    fn push_text(&mut self, text: &str, place: Place) -> Result<()> {
        if self.first.is_none() {
            let all = self
                .given
                .clone()
                .map_or_else(|| Notation::candidates(text, self.step), |one| vec![one]);
            self.readings = all.into_iter().map(|notation| (notation, Vec::new())).collect();
            self.first = Some((place, text.into()));
        }
        self.readings.retain_mut(|(notation, times)| {
            let time = match notation {
                Notation::Number => self.numbers.read(text, place),
                Notation::Numbered(word) => (text.split_at_checked(word.len()))
                    .filter(|(start, _)| start.eq_ignore_ascii_case(word))
                    .and_then(|(_, digits)| digits.parse::<u32>().ok().map(f64::from)),
                Notation::Calendar(_) if !times.is_empty() && text == self.last => {
                    times.last().copied()
                }
                Notation::Calendar(format) => read_date(format, text, self.given.is_some()),
            };
            times.extend(time);
            time.is_some()
        });
        match (self.readings.first(), &self.first) {
            (Some((Notation::Calendar(_), _)), Some((_, first))) => {
                self.spans_years |= text.get(..4) != first.get(..4);
                text.clone_into(&mut self.last);
            }
            (Some(_), _) => {}
            _ if text.is_empty() => {
                refuse!("{place}: the time is empty; give every row its time")
            }
            (None, Some((first_place, first))) if *first_place != place => refuse!(
                "{place}: {} is not a time like {} on {first_place}; correct it, or use \
                 `date_format`",
                quoted(text),
                quoted(first)
            ),
            _ => refuse!(
                "{place}: {} is not a number or a date in a known form; describe it with \
                 `date_format` (such as %d/%m/%Y), or leave out `time` to keep the file's order",
                quoted(text)
            ),
        }
        Ok(())
    }

    pub fn finish(mut self, semicolons: bool) -> Result<(Notation, Vec<f64>)> {
        if !self.typed.is_empty() {
            return Ok((Notation::iso(&self.typed), self.typed));
        }
        // Within one year, periods step just as the numbers that they look like.
        if self.expects_numbers && self.given.is_none() && !self.spans_years {
            self.readings.retain(|(notation, _)| !notation.is_numeric_period());
        }
        let Some((notation, times)) = self.readings.drain(..self.readings.len().min(1)).next()
        else {
            refuse!("there are no times");
        };
        let rival = self.readings.iter().find(|other| other.0.is_calendar() && other.1 != times);
        // Numbers that all fit as months are months, though they fit as weeks too.
        if let (Notation::Calendar(one), Some((Notation::Calendar(other), _)), Some((place, text))) =
            (&notation, rival, &self.first)
            && one != "%Y%m"
        {
            refuse!(
                "{place}: dates such as {} can be read in two ways; use `date_format {one}` \
                 or `date_format {other}`",
                quoted(text)
            );
        }
        self.numbers.finish(semicolons)?;
        Ok((notation, times))
    }
}
