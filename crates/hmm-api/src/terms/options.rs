//! The options that add terms to a model.

use std::fmt::Display;
use std::str::FromStr;

use hmm_data::Wanted;
use serde::{Deserialize, Serialize};

/// An option's value for one channel, or for all that can take it. It parses from `VALUE` or
/// `CHANNEL=VALUE`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ForChannel<T> {
    /// The channel's name, if one is meant.
    pub channel: Option<String>,
    /// The value. In text, commas separate several names.
    pub value: T,
}

impl<T: FromStr<Err: Display>> FromStr for ForChannel<T> {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let (channel, value) = match text.split_once('=') {
            Some((channel, value)) => (Some(channel.trim().into()), value),
            None => (None, text),
        };
        Ok(Self { channel, value: value.trim().parse().map_err(|why| format!("{why}"))? })
    }
}

impl ForChannel<String> {
    pub(crate) fn names(&self) -> impl Iterator<Item = &str> {
        self.value.split(',').map(str::trim)
    }
}

/// The level of a covariate that its others are compared with. It parses from `COL=LEVEL`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Baseline {
    /// The column. Its values count as labels even if they are numbers.
    pub column: String,
    /// The level.
    pub level: String,
}

impl FromStr for Baseline {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let (column, level) =
            text.split_once('=').ok_or("give a column and a level, such as arm=placebo")?;
        Ok(Self { column: column.trim().into(), level: level.trim().into() })
    }
}

/// Covariates, memory, subject levels and shared parameters. The default has none.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[cfg_attr(feature = "clap", derive(clap::Args))]
#[cfg_attr(feature = "clap", command(next_help_heading = "Covariates and memory", about = None, long_about = None))]
pub struct TermOptions {
    /// Covariates of the log odds of each move against staying. Each is a column, COL^2, trend,
    /// cycle:PERIOD or cycle:COL:PERIOD
    #[cfg_attr(feature = "clap", arg(long, value_name = "A,B", value_delimiter = ','))]
    pub transition_on: Vec<String>,
    /// Covariates of the first state, from the first row
    #[cfg_attr(feature = "clap", arg(long, value_name = "A,B", value_delimiter = ','))]
    pub initial_on: Vec<String>,
    /// Covariates of the mean, with each state's own slopes. Repeatable
    #[cfg_attr(feature = "clap", arg(long, value_name = "[CHANNEL=]A,B"))]
    pub emission_on: Vec<ForChannel<String>>,
    /// The column with the exposure of counts. Repeatable
    #[cfg_attr(feature = "clap", arg(long, value_name = "[CHANNEL=]COL"))]
    pub offset: Vec<ForChannel<String>>,
    /// The level of a covariate that its others are compared with [default: the first in sort order]. Repeatable
    #[cfg_attr(feature = "clap", arg(long, value_name = "COL=LEVEL"))]
    pub baseline: Vec<Baseline>,
    /// Regress each value on the last P. Repeatable
    #[cfg_attr(feature = "clap", arg(long, value_name = "[CHANNEL=]P"))]
    pub lags: Vec<ForChannel<usize>>,
    /// Autoregressive noise of order P about the state's mean (Hamilton's model). Repeatable
    #[cfg_attr(feature = "clap", arg(long, value_name = "[CHANNEL=]P"))]
    pub ar: Vec<ForChannel<usize>>,
    /// Channels in which each sequence has a level of its own
    #[cfg_attr(feature = "clap", arg(long, value_name = "CHANNEL,..", value_delimiter = ','))]
    pub subjects: Vec<String>,
    /// What is the same in all states: a family's parameter such as sd or df, or lag, ar, slopes or
    /// slope_COL. Repeatable
    #[cfg_attr(feature = "clap", arg(long, value_name = "[CHANNEL=]NAME,.."))]
    pub shared: Vec<ForChannel<String>>,
}

impl TermOptions {
    /// Whether they say how values depend on their past.
    pub(crate) fn have_memory(&self) -> bool {
        !(self.lags.is_empty() && self.ar.is_empty())
    }

    /// The covariates that a table must be [read with](hmm_data::read_with).
    pub fn wanted(&self) -> Wanted {
        let of_chain = self.transition_on.iter().chain(&self.initial_on).map(|name| name.trim());
        let of_means = self.emission_on.iter().flat_map(ForChannel::names);
        let offsets = self.offset.iter().map(|offset| offset.value.trim());
        let mut wanted = Wanted::default();
        for name in of_chain.chain(of_means).chain(offsets) {
            if !wanted.covariates.iter().any(|known| known == name) {
                wanted.covariates.push(name.into());
            }
        }
        for Baseline { column, level } in self.baseline.iter().cloned() {
            wanted.baselines.push((column, level));
        }
        wanted
    }
}
