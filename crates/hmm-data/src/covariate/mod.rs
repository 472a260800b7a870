//! Covariates: what each is made from, and the columns of numbers that it becomes.

mod cells;
mod drift;
mod formula;

use std::f64::consts::TAU;

use serde::{Deserialize, Serialize};

pub(super) use self::cells::CovariateCells;
pub use self::formula::Wanted;
pub(super) use self::formula::{Planned, plan};
use super::error::{listed, quoted};

/// A sine is rounded to a multiple of the inverse of this, so that one which should be constant is.
const SINE_STEPS: f64 = 1e9;

/// A covariate as the user named it. It gives one or more of a panel's covariates.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct CovariateSchema {
    /// Such as `dose`, `age^2` or `cycle:24h`.
    pub name: String,
    /// Where its raw values come from.
    pub origin: Origin,
    /// What is made of them.
    pub coding: Coding,
}

/// Where a covariate's raw values come from.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Origin {
    /// The table's column of this name.
    Column(String),
    /// Each step's time.
    Time(Clock),
}

/// How time is counted.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Clock {
    /// From 1 in each sequence.
    Steps,
    /// By the table's numbers.
    Numbers,
    /// In days since 1970.
    Dates,
}

/// How raw values become columns.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Coding {
    /// As they are.
    Plain,
    /// Their distance from this origin, squared. A fit puts it at their mean, since the square of a value
    /// far from the origin all but repeats the value, which leaves the priors no room for a curve.
    Square(f64),
    /// A sine and a cosine of this period.
    Cycle(f64),
    /// An indicator for each of these levels but the first, which is the baseline. A raw value is a
    /// place among them.
    Indicators(Vec<String>),
}

impl Clock {
    /// Time by this clock, in words.
    pub fn describe(self) -> &'static str {
        match self {
            Self::Steps => "the step in its sequence",
            Self::Numbers => "the time",
            Self::Dates => "the time in days since 1970",
        }
    }
}

impl CovariateSchema {
    /// The table's column that it needs, if any.
    pub fn column(&self) -> Option<&str> {
        if let Origin::Column(name) = &self.origin { Some(name) } else { None }
    }

    /// The name of each column that it gives.
    pub fn names(&self) -> Vec<String> {
        let with = |suffix: &str| format!("{}_{suffix}", self.name);
        match &self.coding {
            Coding::Plain | Coding::Square(_) => vec![self.name.clone()],
            Coding::Cycle(_) => vec![with("sin"), with("cos")],
            Coding::Indicators(levels) => levels.iter().skip(1).map(|level| with(level)).collect(),
        }
    }

    /// Those columns, for some raw values. A missing value is NaN in each.
    pub fn code(&self, raw: &[f64]) -> Vec<Vec<f64>> {
        let column = |code: &dyn Fn(f64) -> f64| raw.iter().map(|&value| code(value)).collect();
        match &self.coding {
            Coding::Plain => vec![raw.to_vec()],
            Coding::Square(origin) => vec![column(&|value| (value - origin).powi(2))],
            Coding::Cycle(period) => {
                let angle = |value: f64| TAU * (value / period).rem_euclid(1.0);
                let round = |sine: f64| (sine * SINE_STEPS).round() / SINE_STEPS + 0.0;
                vec![column(&|at| round(angle(at).sin())), column(&|at| round(angle(at).cos()))]
            }
            Coding::Indicators(levels) => {
                let indicator = |level: usize| {
                    column(&|code| {
                        if code.is_nan() { code } else { f64::from(code == level as f64) }
                    })
                };
                (1..levels.len()).map(indicator).collect()
            }
        }
    }

    pub(super) fn describe(&self) -> String {
        let raw = match &self.origin {
            Origin::Column(name) => format!("column {}", quoted(name)),
            Origin::Time(clock) => clock.describe().into(),
        };
        let coding = match &self.coding {
            Coding::Plain if self.column().is_some() => "numbers".into(),
            Coding::Plain => raw,
            Coding::Square(origin) => format!("the square of {raw} less {}", *origin as f32),
            Coding::Cycle(period) => format!("a sine and a cosine of {raw}, with period {period}"),
            Coding::Indicators(levels) => {
                format!("{} against the baseline {}", listed(&levels[1..]), quoted(&levels[0]))
            }
        };
        format!("Covariate {}: {coding}.", quoted(&self.name))
    }
}
