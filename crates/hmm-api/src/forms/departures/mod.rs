//! The departures, one a file.

mod angles;
mod ar;
mod correlation;
mod drift;
mod idle;
mod lag;
mod lognormal;
mod overdispersion;
mod skew;
mod sticky;
mod strays;
mod subjects;
mod tails;
mod zeros;

use super::departure::Definition;

/// A line here gives a departure to `--form`, by name and under `auto`. They apply in this order, so
/// those that claim channels come first, and of those the most particular.
pub static DEPARTURES: &[Definition] = &[
    angles::ANGLES,
    skew::SKEW,
    lognormal::LOGNORMAL,
    tails::TAILS,
    strays::STRAYS,
    overdispersion::OVERDISPERSION,
    zeros::ZEROS,
    lag::LAG,
    ar::AR,
    correlation::CORRELATION,
    subjects::SUBJECTS,
    drift::DRIFT,
    idle::IDLE,
    sticky::STICKY,
];
