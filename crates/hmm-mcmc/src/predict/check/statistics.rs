//! The statistics that data and replicates are compared by.
//!
//! None lets a few wild values dominate, since one wild replicate would hide every real conflict.

use hmm_core::family::Support;

use super::Finding;
use super::sample::{FEWEST_PAIRS, Sample};
use crate::predict::draws::quantile;

const LEVELS: [f64; 7] = [0.01, 0.05, 0.25, 0.5, 0.75, 0.95, 0.99];
const LAGS: [usize; 4] = [1, 2, 5, 10];
/// How many of the commonest labels have their shares compared.
const LABELS: usize = 8;
const LONG_RUN: usize = 5;

#[derive(Clone, Copy)]
pub(super) enum Statistic {
    ShareUpTo(f64),
    ShareOf(usize),
    Autocorrelation(usize),
    /// The autocorrelation of distances from the median.
    Volatility(usize),
    /// Cohen's kappa between labels, which for two labels is their autocorrelation.
    Agreement(usize),
    MeanRun,
    ShareInLongRuns,
    ShareUnchanging,
}

impl Statistic {
    pub fn describe(self) -> (Finding, String) {
        use Finding::{Autocorrelation, Distribution, RunLengths, Volatility};
        match self {
            Self::ShareUpTo(limit) => (Distribution, format!("share up to {}", limit as f32)),
            Self::ShareOf(_) => (Distribution, "share of label".into()),
            Self::Autocorrelation(lag) | Self::Agreement(lag) => {
                (Autocorrelation, format!("autocorrelation, lag {lag}"))
            }
            Self::Volatility(lag) => {
                (Volatility, format!("autocorrelation of absolute deviations, lag {lag}"))
            }
            Self::MeanRun => (RunLengths, "log of mean run length".into()),
            Self::ShareInLongRuns => (RunLengths, format!("share in runs of {LONG_RUN} or more")),
            Self::ShareUnchanging => (RunLengths, "share of sequences with one run".into()),
        }
    }
}

/// One channel's statistics. A run is of one label, or of values on one side of the median.
pub(super) struct Battery {
    pub statistics: Vec<Statistic>,
    /// The number of values.
    pub count: f64,
    /// The number of labels, or 0.
    labels: usize,
    median: f64,
    /// Values are clipped to these before they are correlated.
    clip: [f64; 2],
}

impl Battery {
    /// The statistics that suit the observed `values`; `None` if all are missing.
    pub fn new(sample: &Sample, values: &[f64], support: Support) -> Option<Self> {
        let mut sorted: Vec<f64> = present(values).collect();
        sorted.sort_unstable_by(f64::total_cmp);
        sorted.first()?;
        // Halfway to the next value, so that rounding moves nothing across a limit.
        let mut limits = Vec::from(LEVELS.map(|level| {
            let value = quantile(&sorted, level);
            let next = sorted.get(sorted.partition_point(|&other| other <= value));
            next.filter(|_| support == Support::Real).map_or(value, |next| value.midpoint(*next))
        }));
        let (median, clip) = (limits[LEVELS.len() / 2], [limits[0], limits[LEVELS.len() - 1]]);
        limits.dedup();

        let has_pairs = |lag: &usize| sample.over_pairs(values, *lag, |_, _| 0.0).1 >= FEWEST_PAIRS;
        let lags: Vec<usize> = LAGS.into_iter().filter(has_pairs).collect();
        let labels = if let Support::Labels(labels) = support { labels } else { 0 };
        let mut statistics = Vec::new();
        if labels == 0 {
            statistics.extend(limits.into_iter().map(Statistic::ShareUpTo));
            statistics.extend(lags.iter().copied().map(Statistic::Autocorrelation));
            statistics.extend(lags.iter().copied().take(2).map(Statistic::Volatility));
        } else {
            let shares = shares(values, labels);
            let mut commonest: Vec<usize> = (usize::from(labels == 2)..labels).collect();
            commonest.sort_by(|&a, &b| shares[b].total_cmp(&shares[a]));
            statistics.extend(commonest.into_iter().take(LABELS).map(Statistic::ShareOf));
            statistics.extend(lags.iter().copied().map(Statistic::Agreement));
        }
        let has_runs = !lags.is_empty();
        let runs = [
            (Statistic::MeanRun, has_runs),
            (Statistic::ShareInLongRuns, has_pairs(&(LONG_RUN - 1))),
            (Statistic::ShareUnchanging, has_runs && sample.panel.sequences() >= 20),
        ];
        statistics.extend(runs.into_iter().filter(|run| run.1).map(|run| run.0));
        Some(Self { statistics, count: sorted.len() as f64, labels, median, clip })
    }

    /// The value of each statistic.
    pub fn measure(&self, sample: &Sample, values: &[f64]) -> Vec<f64> {
        let (shares, clipped, deviations) = if self.labels > 0 {
            (shares(values, self.labels), Vec::new(), Vec::new())
        } else {
            let clipped = values.iter().map(|value| value.clamp(self.clip[0], self.clip[1]));
            let deviations = clipped.clone().map(|value| (value - self.median).abs());
            (
                Vec::new(),
                self.standardised(clipped.collect()),
                self.standardised(deviations.collect()),
            )
        };
        let mean_over_pairs = |(sum, pairs): (f64, f64)| sum / pairs;
        let correlation =
            |scores, lag| mean_over_pairs(sample.over_pairs(scores, lag, |a, b| a * b));
        let runs = self.runs(sample, values);
        let measure = |statistic: &Statistic| match *statistic {
            Statistic::ShareUpTo(limit) => {
                values.iter().filter(|&&value| value <= limit).count() as f64 / self.count
            }
            Statistic::ShareOf(label) => shares[label],
            Statistic::Autocorrelation(lag) => correlation(&clipped, lag),
            Statistic::Volatility(lag) => correlation(&deviations, lag),
            Statistic::Agreement(lag) => {
                let alike = mean_over_pairs(sample.over_pairs(values, lag, |a, b| (a == b).into()));
                let by_chance: f64 = shares.iter().map(|share| share * share).sum();
                if by_chance < 1.0 { (alike - by_chance) / (1.0 - by_chance) } else { 0.0 }
            }
            Statistic::MeanRun => (self.count / runs.all as f64).ln(),
            Statistic::ShareInLongRuns => runs.values_in_long as f64 / self.count,
            Statistic::ShareUnchanging => runs.alone as f64 / sample.panel.sequences() as f64,
        };
        self.statistics.iter().map(measure).collect()
    }

    /// The smallest change that a statistic can be trusted to show.
    pub fn resolution(&self, sample: &Sample, statistic: Statistic) -> f64 {
        match statistic {
            Statistic::ShareInLongRuns => LONG_RUN as f64 / self.count,
            Statistic::ShareUnchanging => (sample.panel.sequences() as f64).recip(),
            _ => self.count.recip(),
        }
    }

    fn standardised(&self, mut values: Vec<f64>) -> Vec<f64> {
        let mean = present(&values).sum::<f64>() / self.count;
        let variance =
            present(&values).map(|value| (value - mean).powi(2)).sum::<f64>() / self.count;
        let scale = if variance > 0.0 { variance.sqrt().recip() } else { 0.0 };
        values.iter_mut().for_each(|value| *value = (*value - mean) * scale);
        values
    }

    /// Runs pass over missing cells.
    fn runs(&self, sample: &Sample, values: &[f64]) -> Runs {
        let mut runs = Runs::default();
        for span in sample.spans() {
            let (before, mut last, mut length) = (runs.all, usize::MAX, 0);
            for value in present(&values[span]) {
                let kind =
                    if self.labels > 0 { value as usize } else { (value > self.median).into() };
                length = 1 + length * usize::from(kind == last);
                runs.all += usize::from(length == 1);
                runs.values_in_long +=
                    usize::from(length > LONG_RUN) + LONG_RUN * usize::from(length == LONG_RUN);
                last = kind;
            }
            runs.alone += usize::from(runs.all == before + 1);
        }
        runs
    }
}

#[derive(Default)]
struct Runs {
    all: usize,
    values_in_long: usize,
    /// The runs that fill their sequence.
    alone: usize,
}

pub(super) fn present(values: &[f64]) -> impl Iterator<Item = f64> {
    values.iter().copied().filter(|value| !value.is_nan())
}

fn shares(values: &[f64], labels: usize) -> Vec<f64> {
    let mut counts = vec![0_u32; labels];
    present(values).for_each(|code| counts[code as usize] += 1);
    let total = f64::from(counts.iter().sum::<u32>());
    counts.into_iter().map(|count| f64::from(count) / total).collect()
}
