//! The time between steps, and arithmetic with it.

use std::fmt;
use std::str::FromStr;

use jiff::civil::DateTime;
use jiff::{SignedDuration, Span};
use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

use super::error::refuse;
use super::notation::{DAY, Notation, civil, seconds};
use super::{Result, number};

/// The time from one step to the next.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Step {
    /// Each row is one step, whatever its time.
    Row,
    /// A distance between numeric times.
    Number(f64),
    /// A distance between dates, in seconds.
    Seconds(f64),
    /// Calendar months.
    Months(u32),
    /// Monday to Friday.
    Weekday,
}

impl FromStr for Step {
    type Err = &'static str;

    fn from_str(text: &str) -> std::result::Result<Self, Self::Err> {
        let text = text.trim().to_lowercase();
        let step = match (text.as_str(), number::plain(&text)) {
            ("row", _) => Some(Self::Row),
            ("weekday" | "weekdays", _) => Some(Self::Weekday),
            ("quarter", _) => Some(Self::Months(3)),
            (_, Some(size)) => (size > 0.0).then_some(Self::Number(size)),
            _ => text.parse().or_else(|_| format!("1 {text}").parse()).ok().and_then(Self::of_span),
        };
        step.ok_or("give a positive number, month, weekday, row, or a span such as 15min or 2weeks")
    }
}

impl fmt::Display for Step {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        let (count, unit) = match *self {
            Self::Row => return formatter.write_str("row"),
            Self::Weekday => return formatter.write_str("weekday"),
            Self::Number(size) => return write!(formatter, "{size}"),
            Self::Months(months) if months % 12 == 0 => (f64::from(months / 12), "year"),
            Self::Months(months) => (f64::from(months), "month"),
            Self::Seconds(size) => {
                let units = [(DAY, "day"), (3600.0, "hour"), (60.0, "minute")];
                let whole = units.into_iter().find(|unit| size % unit.0 == 0.0);
                whole.map_or((size, "second"), |(length, unit)| (size / length, unit))
            }
        };
        write!(formatter, "{count} {unit}{}", if count == 1.0 { "" } else { "s" })
    }
}

impl Step {
    fn of_span(span: Span) -> Option<Self> {
        let months = i32::from(span.get_years()) * 12 + span.get_months();
        let days = jiff::SpanRelativeTo::days_are_24_hours();
        let rest: SignedDuration = span.years(0).months(0).to_duration(days).ok()?;
        match (months, rest.as_secs_f64()) {
            (1.., 0.0) => Some(Self::Months(months as u32)),
            (0, size) if size > 0.0 => Some(Self::Seconds(size)),
            _ => None,
        }
    }

    /// This step for times in a notation: between dates, a bare number counts days.
    pub(super) fn suited_to(self, notation: &Notation) -> Result<Self> {
        match (self, notation.is_calendar()) {
            (Self::Number(days), true) => Ok(Self::Seconds(days * DAY)),
            (Self::Row | Self::Number(_), _) | (_, true) => Ok(self),
            _ => refuse!("a step of {self} needs dates, but the times are numbers; use `step`"),
        }
    }

    /// Refuses new times of another kind than those that a model with this step was fitted to.
    pub(super) fn check_same_kind(
        self,
        pairs: impl Iterator<Item = (f64, f64)> + Clone,
        notation: &Notation,
    ) -> Result<()> {
        const REMEDY: &str = "say with `step` how much of their time is one step of the model, or \
                              use `step row`";
        let skips_steps = |(from, to)| self.between(from, to, true) != Some(1.0);
        match (self, notation.is_calendar()) {
            (Self::Row, _) | (Self::Number(_), false) | (Self::Months(_), true) => Ok(()),
            (Self::Number(_), true) => refuse!(
                "the run's times were numbers with a step of {self}, but these are dates; {REMEDY}. \
                 If they only look like dates, use `date_format number`"
            ),
            (_, false) => refuse!(
                "the run's times were dates with a step of {self}, but these are numbers; {REMEDY}"
            ),
            (Self::Seconds(_) | Self::Weekday, true) => {
                match Self::commonest(pairs.clone(), notation) {
                    Some(own @ Self::Months(_)) if { pairs }.all(skips_steps) => refuse!(
                        "the run's times had a step of {self}, but these have a step of {own}; {REMEDY}"
                    ),
                    _ => Ok(()),
                }
            }
        }
    }

    /// The commonest gap between neighbouring times, or the shortest of several as common.
    pub(super) fn commonest(
        pairs: impl Iterator<Item = (f64, f64)> + Clone,
        notation: &Notation,
    ) -> Option<Self> {
        let calendar = notation.is_calendar();
        let mut counts: FxHashMap<(Option<u32>, u64), usize> = FxHashMap::default();
        for (from, to) in pairs.clone() {
            let months = (calendar && to - from >= 28.0 * DAY).then(|| whole_months(from, to));
            let gap = match months.flatten() {
                Some(months) => (Some(months), (f64::from(months) * 30.4 * DAY).to_bits()),
                None => (None, tidy(to - from, from.abs().max(to.abs())).to_bits()),
            };
            *counts.entry(gap).or_default() += 1;
        }
        let rank = |((_, size), count): &(_, usize)| (*count, std::cmp::Reverse::<u64>(*size));
        let ((months, size), _) = counts.into_iter().max_by_key(rank)?;
        let size = f64::from_bits(size);
        let on_weekdays =
            |(from, to)| weekday_number(from).is_some() && weekday_number(to).is_some();
        let skips_weekend = |(from, to): (f64, f64)| week(from).0 != week(to).0;
        Some(match months {
            Some(months) => Self::Months(months),
            None if !calendar => Self::Number(size),
            None if size == DAY && pairs.clone().all(on_weekdays) && { pairs }
                .any(skips_weekend) =>
            {
                Self::Weekday
            }
            None => Self::Seconds(size),
        })
    }

    /// The number of steps between two times, if it is whole and positive.
    ///
    /// A step that was `given` in months or weekdays disregards the day or the hour.
    pub(super) fn between(self, from: f64, to: f64, given: bool) -> Option<f64> {
        let (gap, size) = match self {
            Self::Row => return Some(1.0),
            Self::Number(size) | Self::Seconds(size) => (to - from, size),
            Self::Months(size) if given => {
                (months_apart(civil(from)?, civil(to)?).into(), size.into())
            }
            Self::Months(size) => (whole_months(from, to)?.into(), size.into()),
            Self::Weekday if !given && (to - from) % DAY != 0.0 => return None,
            Self::Weekday => (weekday_number(to)? - weekday_number(from)?, 1.0),
        };
        if gap == size {
            return Some(1.0);
        }
        let steps = (gap / size).round();
        let slack = 1e-6 * size + 2.0 * f64::EPSILON * from.abs().max(to.abs());
        (steps >= 1.0 && (gap - steps * size).abs() <= slack).then_some(steps)
    }

    /// The time some steps later, if it can be told.
    pub(super) fn after(self, time: f64, steps: usize) -> Option<f64> {
        let count = steps as f64;
        match self {
            _ if steps == 0 => Some(time),
            Self::Row => None,
            Self::Number(size) | Self::Seconds(size) => {
                Some(tidy(time + count * size, time.abs() + count * size))
            }
            Self::Months(size) => {
                let start = civil(time)?;
                let months = Span::new().try_months((count * f64::from(size)) as i64).ok()?;
                let later = start.checked_add(months).ok()?;
                let month_end = start.day() == start.days_in_month();
                Some(seconds(if month_end { later.last_of_month() } else { later }))
            }
            Self::Weekday => {
                let weekends = ((week(time).1 + count) / 5.0).floor();
                Some(time + (count + 2.0 * weekends) * DAY)
            }
        }
    }
}

/// Rounds off the noise that arithmetic on numbers as large as `scale` leaves in decimals.
fn tidy(number: f64, scale: f64) -> f64 {
    if number::is_whole(number) {
        return number;
    }
    let power = 10_f64.powi((13 - scale.log10().floor() as i32).clamp(0, 22));
    if scale > 1e-9 { (number * power).round() / power } else { number }
}

/// The week since 1970 and the day within it, Monday being 0.
fn week(time: f64) -> (f64, f64) {
    let days = (time / DAY).floor() + 3.0;
    (days.div_euclid(7.0), days.rem_euclid(7.0))
}

fn weekday_number(time: f64) -> Option<f64> {
    let (week, day) = week(time);
    (day < 5.0).then_some(5.0 * week + day)
}

fn months_apart(from: DateTime, to: DateTime) -> i32 {
    (i32::from(to.year()) - i32::from(from.year())) * 12 + i32::from(to.month() - from.month())
}

/// The months between dates on the same day of the month, as far as short months allow.
fn whole_months(from: f64, to: f64) -> Option<u32> {
    let (from, to) = (civil(from)?, civil(to)?);
    let cut_short = |a: DateTime, b: DateTime| a.day() == a.days_in_month() && a.day() < b.day();
    let same_day = from.day() == to.day() || cut_short(from, to) || cut_short(to, from);
    let months = u32::try_from(months_apart(from, to)).ok()?;
    (same_day && from.time() == to.time()).then_some(months)
}
