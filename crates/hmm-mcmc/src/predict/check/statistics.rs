//! The statistics that data and replicates are compared by.
//!
//! None lets a few wild values dominate, since one wild replicate would hide every real conflict.

use hmm_core::Model;
use hmm_core::family::Support;

use super::Finding;
use super::column::{Column, Pairs};
use crate::diagnostics::{centre, dot};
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
pub(super) struct Battery<'a> {
    pub column: &'a Column,
    pub statistics: Vec<Statistic>,
    /// The pairs at each lag that has enough.
    pairs: Vec<Pairs>,
    /// The number of labels, or 0.
    labels: usize,
    median: f64,
    /// Values are clipped to these before they are correlated.
    clip: [f64; 2],
}

impl<'a> Battery<'a> {
    /// The statistics that suit the observed values.
    pub fn new(column: &'a Column, model: &Model) -> Self {
        let support = model.slots()[column.channel].family().support();
        let mut sorted = per_trial(column.values.clone(), &column.trials);
        sorted.sort_unstable_by(f64::total_cmp);
        // Halfway to the next value, so that rounding moves nothing across a limit.
        let mut limits = Vec::from(LEVELS.map(|level| {
            let value = quantile(&sorted, level);
            let next = sorted.get(sorted.partition_point(|&other| other <= value));
            next.filter(|_| support == Support::Real).map_or(value, |next| value.midpoint(*next))
        }));
        let (median, clip) = (limits[LEVELS.len() / 2], [limits[0], limits[LEVELS.len() - 1]]);
        limits.dedup();

        let pairs: Vec<Pairs> = LAGS.into_iter().filter_map(|lag| column.pairs(lag)).collect();
        let lags = pairs.iter().map(|pairs| pairs.lag);
        let labels = if let Support::Labels(labels) = support { labels } else { 0 };
        let mut statistics = Vec::new();
        if labels == 0 {
            statistics.extend(limits.into_iter().map(Statistic::ShareUpTo));
            statistics.extend(lags.clone().map(Statistic::Autocorrelation));
            statistics.extend(lags.take(2).map(Statistic::Volatility));
        } else {
            let shares = shares(&column.values, labels);
            let mut commonest: Vec<usize> = (usize::from(labels == 2)..labels).collect();
            commonest.sort_by(|&a, &b| shares[b].total_cmp(&shares[a]));
            statistics.extend(commonest.into_iter().take(LABELS).map(Statistic::ShareOf));
            statistics.extend(lags.map(Statistic::Agreement));
        }
        let has_runs = !pairs.is_empty();
        let runs = [
            (Statistic::MeanRun, has_runs),
            (Statistic::ShareInLongRuns, column.pairs(LONG_RUN - 1).is_some()),
            (Statistic::ShareUnchanging, has_runs && column.windows.len() >= 20),
        ];
        statistics.extend(runs.into_iter().filter(|run| run.1).map(|run| run.0));
        Self { column, statistics, pairs, labels, median, clip }
    }

    /// The value of each statistic, for values in the column's cells.
    pub fn measure(&self, mut values: Vec<f64>) -> Vec<f64> {
        let (shares, clipped, deviations, runs) = if self.labels > 0 {
            (shares(&values, self.labels), Vec::new(), Vec::new(), self.runs(&values, f64::to_bits))
        } else {
            values = per_trial(values, &self.column.trials);
            let clipped = values.iter().map(|value| value.clamp(self.clip[0], self.clip[1]));
            let deviations = clipped.clone().map(|value| (value - self.median).abs());
            let runs = self.runs(&values, |value| (value > self.median).into());
            (Vec::new(), standardised(clipped.collect()), standardised(deviations.collect()), runs)
        };
        let count = values.len() as f64;
        let at = |lag| &self.pairs[self.pairs.partition_point(|pairs| pairs.lag < lag)];
        let measure = |statistic: &Statistic| match *statistic {
            Statistic::ShareUpTo(limit) => {
                values.iter().filter(|&&value| value <= limit).count() as f64 / count
            }
            Statistic::ShareOf(label) => shares[label],
            Statistic::Autocorrelation(lag) => at(lag).mean_product(&clipped),
            Statistic::Volatility(lag) => at(lag).mean_product(&deviations),
            Statistic::Agreement(lag) => {
                let alike = at(lag).share_alike(&values);
                let by_chance: f64 = shares.iter().map(|share| share * share).sum();
                if by_chance < 1.0 { (alike - by_chance) / (1.0 - by_chance) } else { 0.0 }
            }
            Statistic::MeanRun => (count / runs.all as f64).ln(),
            Statistic::ShareInLongRuns => runs.values_in_long as f64 / count,
            Statistic::ShareUnchanging => runs.alone as f64 / self.column.windows.len() as f64,
        };
        self.statistics.iter().map(measure).collect()
    }

    /// The smallest change that a statistic can be trusted to show.
    pub fn resolution(&self, statistic: Statistic) -> f64 {
        let count = self.column.values.len() as f64;
        match statistic {
            Statistic::ShareInLongRuns => LONG_RUN as f64 / count,
            Statistic::ShareUnchanging => (self.column.windows.len() as f64).recip(),
            _ => count.recip(),
        }
    }

    /// The runs of values of one `kind`. They pass over missing cells.
    fn runs(&self, values: &[f64], kind: impl Fn(f64) -> u64) -> Runs {
        const LONG: u32 = (1 << LONG_RUN) - 1;
        let mut runs = Runs::default();
        for window in &self.column.windows {
            // `starts` has a bit for each of the latest values that began a run.
            let (before, mut last, mut starts) = (runs.all, u64::MAX, 0_u32);
            for &value in &values[window.clone()] {
                let is_new = kind(value) != std::mem::replace(&mut last, kind(value));
                starts = (starts << 1 | u32::from(is_new)) & LONG;
                runs.all += usize::from(is_new);
                runs.values_in_long +=
                    usize::from(starts == 0) + LONG_RUN * usize::from(starts == LONG / 2 + 1);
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

fn per_trial(mut values: Vec<f64>, trials: &[f64]) -> Vec<f64> {
    values.iter_mut().zip(trials).for_each(|(value, trials)| *value /= trials);
    values
}

fn standardised(mut values: Vec<f64>) -> Vec<f64> {
    centre(&mut values);
    let variance = dot(&values, &values) / values.len() as f64;
    let scale = if variance > 0.0 { variance.sqrt().recip() } else { 0.0 };
    values.iter_mut().for_each(|value| *value *= scale);
    values
}

fn shares(values: &[f64], labels: usize) -> Vec<f64> {
    if labels == 2 {
        // Codes of 0 and 1 need only be summed.
        let ones = dot(values, values) / values.len() as f64;
        return vec![1.0 - ones, ones];
    }
    let mut counts = vec![0_u32; labels];
    values.iter().for_each(|&code| counts[code as u32 as usize] += 1);
    counts.into_iter().map(|count| f64::from(count) / values.len() as f64).collect()
}
