//! Departures by name, and the model of a set of them.

use std::fmt;
use std::str::FromStr;

use hmm_data::Message;
use serde::{Deserialize, Serialize};

use super::base::Base;
use super::departure::Definition;
use super::departures::DEPARTURES;
use super::draft::Draft;
use crate::{Failure, Priors};

/// One way in which data depart from the plain model, such as `tails`. It parses from its name, and is
/// saved by it. Departures sort in the order in which they apply.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(into = "String", try_from = "String")]
pub struct Departure(usize);

impl Departure {
    /// Every departure.
    pub fn all() -> impl Iterator<Item = Self> {
        (0..DEPARTURES.len()).map(Self)
    }

    /// Its name.
    pub fn name(self) -> &'static str {
        self.definition().name
    }

    /// What it adds to the model.
    pub fn about(self) -> &'static str {
        self.definition().about
    }

    pub(super) fn definition(self) -> &'static Definition {
        &DEPARTURES[self.0]
    }

    /// Whether the data must be [given the time](hmm_data::Dataset::with_drift) for it.
    pub(crate) fn needs_time(self) -> bool {
        self.name() == "drift"
    }
}

/// A word of `--form`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(into = "String", try_from = "String")]
pub enum Form {
    /// The data choose the departures.
    Auto,
    /// There are none.
    Plain,
    /// This is one of them.
    With(Departure),
}

impl Form {
    fn all() -> impl Iterator<Item = Self> {
        [Self::Auto, Self::Plain].into_iter().chain(Departure::all().map(Self::With))
    }

    fn name(self) -> &'static str {
        match self {
            Self::Auto => "auto",
            Self::Plain => "plain",
            Self::With(departure) => departure.name(),
        }
    }
}

/// A form as `--form` takes it.
pub fn spelled(form: &[Departure]) -> String {
    let names: Vec<_> = form.iter().map(|departure| departure.name()).collect();
    if names.is_empty() { Form::Plain.name().into() } else { names.join(",") }
}

impl Base<'_> {
    /// The priors and terms of a form, whose departures are in order.
    pub fn priors(&self, form: &[Departure]) -> Result<Priors, Failure> {
        self.draft(form)?.finish()
    }

    pub(super) fn draft(&self, form: &[Departure]) -> Result<Draft<'_>, Failure> {
        let misuse = |marked: String| Err(Failure::Usage(Message::marked(&marked)));
        let mut draft = Draft::new(self);
        for departure in form {
            let Definition { name, needs, excludes, is_given, takes, apply, .. } =
                departure.definition();
            if let Some(other) = form.iter().find(|other| Some(other.name()) == *excludes) {
                return misuse(format!("`form` takes {other} or {name}, not both"));
            }
            let takers: Vec<_> = draft.channels().filter(|&one| takes(&draft, one)).collect();
            if !takers.is_empty() {
                apply(&mut draft, &takers);
            } else if !is_given(&draft) {
                let is_contested = draft.channels().any(|channel| draft.is_claimed(channel));
                let rest =
                    if is_contested { ", apart from those that other departures take" } else { "" };
                return misuse(format!("`form {name}` needs {needs}{rest}"));
            }
        }
        Ok(draft)
    }
}

impl FromStr for Form {
    type Err = String;

    fn from_str(name: &str) -> Result<Self, String> {
        Self::all().find(|form| form.name() == name).ok_or_else(|| {
            let names: Vec<_> = Self::all().map(Self::name).collect();
            format!("{name:?} is not a form; the forms are {}", names.join(", "))
        })
    }
}

impl FromStr for Departure {
    type Err = String;

    fn from_str(name: &str) -> Result<Self, String> {
        let found = Self::all().find(|departure| departure.name() == name);
        found.ok_or_else(|| format!("{name:?} is not a departure that this hmm knows"))
    }
}

impl fmt::Display for Departure {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.pad(self.name())
    }
}

impl fmt::Debug for Departure {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        fmt::Display::fmt(self, formatter)
    }
}

impl From<Departure> for String {
    fn from(departure: Departure) -> Self {
        departure.name().into()
    }
}

impl TryFrom<String> for Departure {
    type Error = String;

    fn try_from(name: String) -> Result<Self, String> {
        name.parse()
    }
}

impl From<Form> for String {
    fn from(form: Form) -> Self {
        form.name().into()
    }
}

impl TryFrom<String> for Form {
    type Error = String;

    fn try_from(name: String) -> Result<Self, String> {
        name.parse()
    }
}

#[cfg(feature = "clap")]
impl clap::ValueEnum for Form {
    fn value_variants<'a>() -> &'a [Self] {
        static ALL: std::sync::LazyLock<Vec<Form>> =
            std::sync::LazyLock::new(|| Form::all().collect());
        &ALL
    }

    fn to_possible_value(&self) -> Option<clap::builder::PossibleValue> {
        let about = match self {
            Self::Auto => "The data choose among the departures below",
            Self::Plain => "No departure",
            Self::With(departure) => departure.about(),
        };
        Some(clap::builder::PossibleValue::new(self.name()).help(about))
    }
}
