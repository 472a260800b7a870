//! Whether a fitted model could have produced the data.

mod column;
mod replicates;
mod residuals;
mod sample;
mod simulate;
mod statistics;

use std::collections::BTreeSet;

use hmm_core::{Error, Model, Panel, Parameters};
use serde::{Deserialize, Serialize};

use super::draws::mean_states;
use sample::Sample;

/// The chance of a false alarm allowed to each of the two sets of tests.
const LEVEL: f64 = 0.01;

/// A way in which data differ from a model.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Finding {
    /// In which values occur how often.
    Distribution,
    /// In having a value far out in a tail.
    Outlier,
    /// In how values depend on earlier ones.
    Autocorrelation,
    /// In how large deviations cluster.
    Volatility,
    /// In how long like values last.
    RunLengths,
}

impl Finding {
    /// What the model misses, as a phrase.
    pub fn describe(self) -> &'static str {
        match self {
            Self::Distribution => "the distribution of the values",
            Self::Outlier => "the most extreme values",
            Self::Autocorrelation => "the dependence between steps",
            Self::Volatility => "the clustering of large deviations",
            Self::RunLengths => "the lengths of runs",
        }
    }
}

/// A statistic of the data beside the same statistic of data replicated from the posterior.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Comparison {
    /// The channel, from 0.
    pub channel: usize,
    /// What it looks for.
    pub finding: Finding,
    /// The statistic, in words.
    pub statistic: String,
    /// The code of the label that it is about, if it is about one.
    pub label: Option<usize>,
    /// Its value in the data.
    pub observed: f64,
    /// Its 2.5%, 50% and 97.5% quantiles in the replicates.
    pub replicated: [f64; 3],
    /// The share of data sets in which any statistic strays as far; at least 0.005.
    pub p_value: f64,
    /// Whether the p-value is at most 0.01.
    pub flagged: bool,
}

/// A test of whether pseudo-residuals are independent and standard normal.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ResidualTest {
    /// What it looks for.
    pub finding: Finding,
    /// The p-value, times the number of such tests in all channels, and at most 1.
    pub p_value: f64,
    /// Whether the p-value is at most 0.01.
    pub flagged: bool,
}

/// One channel's forecast pseudo-residuals: each value's place in its one-step forecast, on the
/// normal scale, and drawn at random within the step of a discrete distribution. If the model's states
/// [vary](hmm_core::Terms::vary), the place is given one draw of the parameters and of all that is hidden.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Residuals {
    /// The channel, from 0.
    pub channel: usize,
    /// How many there are.
    pub count: usize,
    /// Their mean; about 0 under the model.
    pub mean: f64,
    /// Their standard deviation; about 1.
    pub sd: f64,
    /// Their skewness; about 0.
    pub skewness: f64,
    /// Their excess kurtosis; about 0.
    pub excess_kurtosis: f64,
    /// The rank correlation at lags 1, 2, ..., up to 10, as far as there are pairs.
    pub autocorrelation: Vec<f64>,
    /// Up to 200 points for a normal quantile plot: the expected quantile, then the residual.
    pub qq: Vec<[f64; 2]>,
    /// The tests.
    pub tests: Vec<ResidualTest>,
}

/// The outcome of [`check`].
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Checks {
    /// Whether nothing was flagged.
    pub passed: bool,
    /// The outcome in a sentence.
    pub verdict: String,
    /// The steps that were checked, each copy of a weighted sequence counted.
    pub steps: usize,
    /// Whether those are only a sample of the data.
    pub sampled: bool,
    /// The posterior predictive checks.
    pub comparisons: Vec<Comparison>,
    /// The pseudo-residuals of each channel that has values.
    pub residuals: Vec<Residuals>,
}

impl Checks {
    /// The ways in which the data differ from the model.
    pub fn findings(&self) -> Vec<Finding> {
        let tests = self.residuals.iter().flat_map(|channel| &channel.tests);
        let all = (self.comparisons.iter().map(|one| (one.flagged, one.finding)))
            .chain(tests.map(|test| (test.flagged, test.finding)));
        let flagged: BTreeSet<Finding> = all.filter(|one| one.0).map(|one| one.1).collect();
        flagged.into_iter().collect()
    }

    /// What the model does not reproduce, as phrases.
    pub fn failures(&self) -> Vec<String> {
        self.findings().into_iter().map(|finding| finding.describe().into()).collect()
    }
}

/// The sentence that sums up some [failures](Checks::failures).
pub fn verdict(failures: &[String]) -> String {
    match failures {
        [] => "The checks found no conflict between the model and the data.".into(),
        [only] => format!("The model does not reproduce {only}."),
        [most @ .., last] => format!("The model does not reproduce {} or {last}.", most.join(", ")),
    }
}

/// Checks a model against the data it was fitted to. The draws may differ in their number of states.
///
/// Statistics of the data are compared with those of 199 replicates that share its lengths, missing
/// cells, trials and weights, and the pseudo-residuals are tested. Both allow for the number of
/// tests, so a right model is flagged in at most about 2% of data sets. Large data are represented
/// by an even sample of up to about 20,000 values.
pub fn check(
    panel: &Panel,
    model: &Model,
    draws: &[Parameters],
    seed: u64,
) -> Result<Checks, Error> {
    model.check(panel)?;
    let sample = Sample::new(panel, model, mean_states(draws)?)?;
    let residuals = residuals::summarise(&sample, model, draws, seed)?;
    let comparisons = replicates::compare(&sample, model, draws, seed)?;

    let (steps, sampled) = (sample.panel.steps(), sample.is_partial);
    let checks =
        Checks { passed: true, verdict: String::new(), steps, sampled, comparisons, residuals };
    let failures = checks.failures();
    Ok(Checks { passed: failures.is_empty(), verdict: verdict(&failures), ..checks })
}
