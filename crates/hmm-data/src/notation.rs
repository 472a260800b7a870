//! How times are held and written.

use jiff::Timestamp;
use jiff::civil::DateTime;
use jiff::fmt::strtime::BrokenDownTime;
use jiff::tz::Offset;
use serde::{Deserialize, Serialize};

/// In seconds.
pub(super) const DAY: f64 = 86_400.0;

/// How times are written. Dates are held as seconds since 1970.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) enum Notation {
    Number,
    /// A word and a whole number, such as `wave3`.
    Numbered(String),
    /// A `strftime` format.
    Calendar(String),
}

pub(super) fn civil(seconds: f64) -> Option<DateTime> {
    let instant = Timestamp::from_microsecond((seconds * 1e6).round() as i64).ok()?;
    Some(Offset::UTC.to_datetime(instant))
}

pub(super) fn seconds(time: DateTime) -> f64 {
    time.duration_since(DateTime::constant(1970, 1, 1, 0, 0, 0, 0)).as_secs_f64()
}

impl Notation {
    /// The notation of typed times, which bring none: with a clock only if some need one.
    pub fn iso(times: &[f64]) -> Self {
        let are_dates = times.iter().all(|time| time % DAY == 0.0);
        Self::Calendar(if are_dates { "%Y-%m-%d" } else { "%Y-%m-%d %H:%M:%S%.f" }.into())
    }

    pub fn is_calendar(&self) -> bool {
        matches!(self, Self::Calendar(_))
    }

    pub fn write(&self, time: f64) -> Option<String> {
        match self {
            Self::Number => Some(time.to_string()),
            Self::Numbered(word) => Some(format!("{word}{time}")),
            Self::Calendar(format) => {
                let mut parts = BrokenDownTime::from(civil(time)?);
                parts.set_offset(Some(Offset::UTC));
                parts.to_string(format).ok()
            }
        }
    }
}
