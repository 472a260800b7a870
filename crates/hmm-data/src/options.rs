//! How to read a table.

use std::str::FromStr;

use serde::{Deserialize, Serialize};

use super::error::misuse;
use super::{Decimal, FamilyChoice, NamedOption, Result, Step, limits};

/// How to read a table.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
#[cfg_attr(feature = "clap", derive(clap::Args))]
#[cfg_attr(feature = "clap", command(next_help_heading = "Data options", about = None, long_about = None))]
pub struct DataOptions {
    /// Long layout: a column of observations, one a row. Repeat it to add channels
    #[cfg_attr(feature = "clap", arg(long = "value", value_name = "COL[:FAMILY]"))]
    pub values: Vec<ValueColumn>,
    /// The column that says which sequence a row belongs to. Without it, rows form one series
    #[cfg_attr(feature = "clap", arg(long, value_name = "COL"))]
    pub id: Option<String>,
    /// The column of times, as numbers or dates. Without it, rows are taken in file order
    #[cfg_attr(feature = "clap", arg(long, value_name = "COL"))]
    pub time: Option<String>,
    /// Wide layout: one sequence a row, in the columns named FIRST to LAST
    #[cfg_attr(
        feature = "clap",
        arg(long, value_name = "FIRST..LAST", allow_hyphen_values = true)
    )]
    pub wide: Option<ColumnRange>,
    /// The column of whole-number frequencies: weight w counts as w copies of the sequence
    #[cfg_attr(feature = "clap", arg(long, value_name = "COL"))]
    pub weight: Option<String>,
    /// The family of every channel that names none, or the kind count or real. Without it, the values decide
    #[cfg_attr(feature = "clap", arg(long, value_name = "FAMILY", ignore_case = true))]
    pub family: Option<FamilyChoice>,
    /// The trials of binomial values: a column, or one number for all
    #[cfg_attr(feature = "clap", arg(long, value_name = "COL|N"))]
    pub trials: Option<Trials>,
    /// The time between steps: a number (days, for dates), month, weekday, a span such as 15min,
    /// or row to take each row as one step. Without it, the commonest gap
    #[cfg_attr(feature = "clap", arg(long, value_name = "N|month|weekday|row"))]
    pub step: Option<Step>,
    /// A cell that means missing, besides an empty one, NA, NaN and n/a. Repeatable
    #[cfg_attr(feature = "clap", arg(long, value_name = "TOKEN", allow_hyphen_values = true))]
    pub missing: Vec<String>,
    /// The categories, in order. Of two, the second is the 1
    #[cfg_attr(
        feature = "clap",
        arg(long, value_name = "A,B,..", value_delimiter = ',', allow_hyphen_values = true)
    )]
    pub levels: Vec<String>,
    /// The first row names the columns
    #[cfg_attr(feature = "clap", arg(long, conflicts_with = "no_header"))]
    pub header: bool,
    /// The first row is data. The columns are then named 1, 2, ...
    #[cfg_attr(feature = "clap", arg(long))]
    pub no_header: bool,
    /// How dates are written, such as %d/%m/%Y or "%m/%d/%Y %H:%M"; or number, if times are not dates
    #[cfg_attr(feature = "clap", arg(long, value_name = "FORMAT"))]
    pub date_format: Option<String>,
    /// The decimal mark. The other mark then separates thousands
    #[cfg_attr(feature = "clap", arg(long, value_name = "MARK"))]
    pub decimal: Option<Decimal>,
    /// The encoding of a file with no byte-order mark, such as windows-1252. Without it, UTF-8
    #[cfg_attr(feature = "clap", arg(long, value_name = "NAME"))]
    pub encoding: Option<String>,
    /// Accept rows that look like totals, units or footnotes, and take ids exactly as spelled
    #[cfg_attr(feature = "clap", arg(long))]
    pub as_is: bool,
}

/// A column of observations.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ValueColumn {
    /// The column's name.
    pub name: String,
    /// The family or the kind, if one follows the name.
    pub family: Option<FamilyChoice>,
}

impl From<&str> for ValueColumn {
    /// Reads `NAME` or `NAME:FAMILY`. A colon that no family follows is part of the name.
    fn from(text: &str) -> Self {
        match text.rsplit_once(':').map(|(name, family)| (name, FamilyChoice::parse(family))) {
            Some((name, Ok(family))) => Self { name: name.into(), family: Some(family) },
            _ => Self { name: text.into(), family: None },
        }
    }
}

/// The columns of a wide table: two column names with `..` between.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ColumnRange(pub(super) String);

impl ColumnRange {
    /// Each way to split the range: names may hold dots themselves.
    pub(super) fn readings(&self) -> impl Iterator<Item = (&str, &str)> {
        let splits = self.0.match_indices('.').map(|(at, _)| self.0.split_at(at));
        splits
            .filter_map(|(first, rest)| Some((first, rest.strip_prefix("..")?)))
            .filter(|(first, last)| !first.is_empty() && !last.is_empty())
    }
}

impl FromStr for ColumnRange {
    type Err = &'static str;

    fn from_str(text: &str) -> std::result::Result<Self, Self::Err> {
        let range = Self(text.into());
        let valid = range.readings().next().is_some();
        valid.then_some(range).ok_or("give two column names with .. between, such as t1..t10")
    }
}

/// The trials of binomial values.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Trials {
    /// The same for every cell.
    Fixed(u64),
    /// The name of a column.
    Column(String),
}

impl FromStr for Trials {
    type Err = String;

    fn from_str(text: &str) -> std::result::Result<Self, Self::Err> {
        match super::number::plain(text) {
            None => Ok(Self::Column(text.into())),
            Some(n) if n >= 1.0 && super::number::is_count(n, limits::COUNT) => {
                Ok(Self::Fixed(n as u64))
            }
            Some(_) => Err(format!("trials are a whole number from 1 to {}", limits::COUNT)),
        }
    }
}

impl DataOptions {
    /// What they say of a channel's family.
    pub fn choice(&self, channel: usize) -> Option<FamilyChoice> {
        self.values.get(channel).and_then(|value| value.family).or(self.family)
    }

    /// Where to say it for that channel alone.
    pub fn choice_mut(&mut self, channel: usize) -> &mut Option<FamilyChoice> {
        self.values.get_mut(channel).map_or(&mut self.family, |value| &mut value.family)
    }

    /// Whether they name a channel's family. A kind is not a name.
    pub fn names_family(&self, channel: usize) -> bool {
        matches!(self.choice(channel), Some(FamilyChoice::Named(_)))
    }

    /// The options for new data: these, with a run's saved ones where these are silent.
    ///
    /// A new `--value` or `--wide` drops the saved family, weight and header settings, and a change of
    /// layout drops the saved id and time too.
    pub fn or_saved(&self, saved: &Self) -> Self {
        let restated = !self.values.is_empty() || self.wide.is_some();
        let mut merged = self.clone();
        if !restated {
            merged.values.clone_from(&saved.values);
            merged.wide.clone_from(&saved.wide);
            merged.family = merged.family.or(saved.family);
            merged.weight = merged.weight.or(saved.weight.clone());
            if !self.header && !self.no_header {
                (merged.header, merged.no_header) = (saved.header, saved.no_header);
            }
        }
        if merged.wide.is_some() == saved.wide.is_some() {
            merged.id = merged.id.or(saved.id.clone());
            merged.time = merged.time.or(saved.time.clone());
        }
        merged.trials = merged.trials.or(saved.trials.clone());
        merged.date_format = merged.date_format.or(saved.date_format.clone());
        merged.decimal = merged.decimal.or(saved.decimal);
        merged.encoding = merged.encoding.or(saved.encoding.clone());
        merged.missing.extend(saved.missing.iter().cloned());
        merged.as_is |= saved.as_is;
        merged
    }

    /// The options that apply to a table of covariates alone, which always has a header.
    pub(super) fn for_covariates(&self) -> Self {
        Self {
            values: Vec::new(),
            wide: None,
            weight: None,
            family: None,
            trials: None,
            levels: Vec::new(),
            header: true,
            no_header: false,
            ..self.clone()
        }
    }

    /// These options by name, as the command takes them.
    pub fn named_options(&self) -> Vec<NamedOption> {
        let values = self.values.iter().map(|value| match value.family {
            Some(family) => ("value", Some(format!("{}:{family}", value.name))),
            None => ("value", Some(value.name.clone())),
        });
        let trials = self.trials.as_ref().map(|trials| match trials {
            Trials::Fixed(trials) => trials.to_string(),
            Trials::Column(name) => name.clone(),
        });
        let singles = [
            ("id", self.id.clone()),
            ("time", self.time.clone()),
            ("wide", self.wide.clone().map(|range| range.0)),
            ("weight", self.weight.clone()),
            ("family", self.family.map(|family| family.to_string())),
            ("trials", trials),
            ("step", self.step.map(|step| step.to_string())),
            ("levels", (!self.levels.is_empty()).then(|| self.levels.join(","))),
            ("date_format", self.date_format.clone()),
            ("decimal", self.decimal.map(|mark| format!("{mark:?}").to_lowercase())),
            ("encoding", self.encoding.clone()),
        ];
        let missing = self.missing.iter().map(|token| ("missing", Some(token.clone())));
        let flags = [("header", self.header), ("no_header", self.no_header), ("as_is", self.as_is)];
        let mut options = Vec::new();
        for (name, value) in values.chain(singles).chain(missing).filter(|one| one.1.is_some()) {
            options.push(NamedOption { name: name.into(), value });
        }
        for (name, _) in flags.into_iter().filter(|flag| flag.1) {
            options.push(NamedOption { name: name.into(), value: None });
        }
        options
    }

    pub(super) fn check(&self) -> Result<()> {
        if self.wide.is_some() && !self.values.is_empty() {
            misuse!(
                "use `value` for one observation a row or `wide` for one sequence a row, not both"
            );
        }
        if self.wide.is_some() && self.time.is_some() {
            misuse!("`time` does not go with `wide`, where the columns are the times");
        }
        if self.header && self.no_header {
            misuse!("use `header` or `no_header`, not both");
        }
        if self.values.len() > limits::CHANNELS {
            misuse!("{} channels are past the limit of {}", self.values.len(), limits::CHANNELS);
        }
        Ok(())
    }
}
