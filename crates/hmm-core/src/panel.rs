//! Observed sequences, as the user has them.

use std::ops::Range;

use crate::Error;

/// One measured variable at every step of every sequence. NaN marks a missing cell.
#[derive(Clone, Debug)]
pub struct Channel {
    values: Vec<f64>,
    trials: Vec<f64>,
    /// What a model has put beside the values. They are 0 where a cell is padding.
    regressors: Vec<Vec<f64>>,
}

/// A run of one channel's cells.
#[derive(Clone, Copy, Debug)]
pub struct Cells<'a> {
    /// The values; NaN where missing.
    pub values: &'a [f64],
    /// The number of trials behind each value, or empty if the channel has none.
    pub trials: &'a [f64],
}

impl Cells<'_> {
    /// The trials of one cell: 1 if the channel has none.
    pub fn trials_at(&self, index: usize) -> f64 {
        self.trials.get(index).copied().unwrap_or(1.0)
    }
}

impl Channel {
    /// A channel from the values of all sequences, end to end. Categories are coded 0, 1, 2, ...
    pub fn new(values: Vec<f64>) -> Self {
        Self { values, trials: Vec::new(), regressors: Vec::new() }
    }

    /// A channel of successes, each out of its own number of trials.
    pub fn with_trials(values: Vec<f64>, trials: Vec<f64>) -> Result<Self, Error> {
        Error::check_size("trials, one a value", values.len(), trials.len())?;
        Ok(Self { trials, ..Self::new(values) })
    }

    /// The values of all sequences, end to end.
    pub fn values(&self) -> &[f64] {
        &self.values
    }

    /// The cells of a range of steps.
    pub fn cells(&self, steps: Range<usize>) -> Cells<'_> {
        Cells { values: &self.values[steps.clone()], trials: self.trials.get(steps).unwrap_or(&[]) }
    }

    /// All cells.
    pub fn all(&self) -> Cells<'_> {
        self.cells(0..self.values.len())
    }

    pub(crate) fn with_regressors(self, regressors: Vec<Vec<f64>>) -> Self {
        Self { regressors, ..self }
    }

    pub(crate) fn regressors(&self) -> &[Vec<f64>] {
        &self.regressors
    }

    pub(crate) fn blank(&mut self, step: usize) {
        self.values[step] = f64::NAN;
    }

    /// The cells at `steps`, in that order; `None` gives a missing cell.
    pub(crate) fn gather(&self, steps: impl Iterator<Item = Option<usize>> + Clone) -> Self {
        self.rearrange(|from| {
            steps.clone().map(|step| step.map_or(f64::NAN, |step| from[step])).collect()
        })
    }

    /// Does the same to the values and to any trials and regressors.
    pub(crate) fn rearrange(&self, pick: impl Fn(&[f64]) -> Vec<f64>) -> Self {
        let trials = if self.trials.is_empty() { Vec::new() } else { pick(&self.trials) };
        let mut regressors: Vec<Vec<f64>> = self.regressors.iter().map(|own| pick(own)).collect();
        regressors
            .iter_mut()
            .flatten()
            .filter(|value| value.is_nan())
            .for_each(|value| *value = 0.0);
        Self { values: pick(&self.values), trials, regressors }
    }
}

/// Sequences of any lengths, with one or more channels and a frequency weight each.
///
/// Steps are numbered through the whole panel: sequence `s` covers [`Panel::span`]`(s)`.
#[derive(Clone, Debug)]
pub struct Panel {
    ends: Vec<usize>,
    weights: Vec<u64>,
    channels: Vec<Channel>,
    covariates: Vec<Vec<f64>>,
}

impl Panel {
    /// The largest frequency weight.
    pub const MAX_WEIGHT: u64 = 1_000_000_000;

    /// Sequences of the given lengths, each of weight 1. With no lengths the panel holds no data.
    ///
    /// ```
    /// use hmm_core::{Channel, Panel};
    ///
    /// let pulse = Channel::new(vec![61.5, 63.0, f64::NAN, 118.0, 112.5]);
    /// let hits = Channel::with_trials(vec![0.0, 1.0, 4.0, 7.0, 9.0], vec![10.0; 5])?;
    /// let panel = Panel::new(&[3, 2], vec![pulse, hits])?;
    /// assert_eq!(panel.span(1), 3..5);
    /// # Ok::<(), hmm_core::Error>(())
    /// ```
    pub fn new(lengths: &[usize], channels: Vec<Channel>) -> Result<Self, Error> {
        let zero = |what| Err(Error::Range { what, allowed: "at least 1", value: 0.0 });
        if channels.is_empty() {
            return zero("the number of channels");
        }
        if lengths.contains(&0) {
            return zero("a sequence's length");
        }
        let running_total = |end: &mut usize, length: &usize| {
            *end = end.saturating_add(*length);
            Some(*end)
        };
        let ends = lengths.iter().scan(0, running_total).collect();
        let panel =
            Self { ends, weights: vec![1; lengths.len()], channels, covariates: Vec::new() };
        for channel in &panel.channels {
            Error::check_size("values in a channel", panel.steps(), channel.values.len())?;
        }
        Ok(panel)
    }

    /// A panel of one channel.
    pub fn from_sequences<T: Copy + Into<f64>>(
        sequences: &[impl AsRef<[T]>],
    ) -> Result<Self, Error> {
        let lengths: Vec<usize> =
            sequences.iter().map(|sequence| sequence.as_ref().len()).collect();
        let values = sequences.iter().flat_map(AsRef::as_ref).map(|&value| value.into()).collect();
        Self::new(&lengths, vec![Channel::new(values)])
    }

    /// Sets how many times each sequence was seen. Zero is allowed.
    pub fn with_weights(self, weights: Vec<u64>) -> Result<Self, Error> {
        Error::check_size("weights, one a sequence", self.sequences(), weights.len())?;
        if let Some(&weight) = weights.iter().find(|&&weight| weight > Self::MAX_WEIGHT) {
            return Err(Error::Range {
                what: "a weight",
                allowed: "at most 1e9",
                value: weight as f64,
            });
        }
        Ok(Self { weights, ..self })
    }

    /// Sets the columns that a model's [terms](crate::Terms) may use. Each has a value for every step, or
    /// NaN where it is missing.
    pub fn with_covariates(self, covariates: Vec<Vec<f64>>) -> Result<Self, Error> {
        for column in &covariates {
            Error::check_size("values of a covariate", self.steps(), column.len())?;
        }
        Ok(Self { covariates, ..self })
    }

    /// The same panel with other values in each channel.
    pub fn with_values(&self, values: Vec<Vec<f64>>) -> Result<Self, Error> {
        Error::check_size("channels", self.channels.len(), values.len())?;
        let mut channels = Vec::new();
        for (values, former) in values.into_iter().zip(&self.channels) {
            Error::check_size("values in a channel", self.steps(), values.len())?;
            channels.push(Channel { trials: former.trials.clone(), ..Channel::new(values) });
        }
        self.with_channels(channels).with_covariates(self.covariates.clone())
    }

    /// The same sequences with other channels, and no covariates.
    pub(crate) fn with_channels(&self, channels: Vec<Channel>) -> Self {
        Self {
            ends: self.ends.clone(),
            weights: self.weights.clone(),
            channels,
            covariates: Vec::new(),
        }
    }

    /// The covariates.
    pub fn covariates(&self) -> &[Vec<f64>] {
        &self.covariates
    }

    /// The number of sequences, weights aside.
    pub fn sequences(&self) -> usize {
        self.ends.len()
    }

    /// The number of steps in all sequences, weights aside.
    pub fn steps(&self) -> usize {
        self.ends.last().copied().unwrap_or(0)
    }

    /// The steps of one sequence.
    pub fn span(&self, sequence: usize) -> Range<usize> {
        sequence.checked_sub(1).map_or(0, |before| self.ends[before])..self.ends[sequence]
    }

    /// The steps and the weight of each sequence.
    pub fn spans(&self) -> impl Iterator<Item = (Range<usize>, u64)> + Clone + '_ {
        (0..self.sequences()).map(|sequence| (self.span(sequence), self.weights[sequence]))
    }

    /// The sequence that holds a step, and the step's place in it.
    pub fn locate(&self, step: usize) -> (usize, usize) {
        let sequence = self.ends.partition_point(|&end| end <= step);
        (sequence, step - self.span(sequence).start)
    }

    /// The frequency of each sequence.
    pub fn weights(&self) -> &[u64] {
        &self.weights
    }

    /// The channels.
    pub fn channels(&self) -> &[Channel] {
        &self.channels
    }

    /// Each value of a channel that is present, with its sequence's weight if that is not zero.
    pub fn observed(&self, channel: usize) -> impl Iterator<Item = (f64, f64)> + Clone + '_ {
        self.weighted(&self.channels[channel].values)
    }

    /// The same for any column.
    pub(crate) fn weighted<'a>(
        &'a self,
        values: &'a [f64],
    ) -> impl Iterator<Item = (f64, f64)> + Clone + 'a {
        self.spans().filter(|(_, weight)| *weight > 0).flat_map(move |(span, weight)| {
            values[span]
                .iter()
                .filter(|value| !value.is_nan())
                .map(move |&value| (value, weight as f64))
        })
    }

    /// The number of steps at which some channel is present, weights included.
    pub fn observations(&self) -> f64 {
        let present =
            |step: &usize| self.channels.iter().any(|channel| !channel.values[*step].is_nan());
        self.spans().map(|(span, weight)| span.filter(present).count() as f64 * weight as f64).sum()
    }

    /// Makes the values of a channel that `matches` picks missing.
    pub(crate) fn blank(&mut self, channel: usize, matches: impl Fn(f64) -> bool) {
        self.channels[channel]
            .values
            .iter_mut()
            .filter(|value| matches(**value))
            .for_each(|value| *value = f64::NAN);
    }

    /// A new panel whose sequences are the given runs of steps, with the given weights.
    ///
    /// # Panics
    /// If a run reaches past the last step.
    pub fn select(&self, runs: &[(Range<usize>, u64)]) -> Result<Self, Error> {
        let steps = runs.iter().flat_map(|(run, _)| run.clone()).map(Some);
        let channels = self.channels.iter().map(|channel| channel.gather(steps.clone())).collect();
        let lengths: Vec<usize> = runs.iter().map(|(run, _)| run.len()).collect();
        let gather = |column: &Vec<f64>| {
            runs.iter().flat_map(|(run, _)| &column[run.clone()]).copied().collect()
        };
        Self::new(&lengths, channels)?
            .with_weights(runs.iter().map(|run| run.1).collect())?
            .with_covariates(self.covariates.iter().map(gather).collect())
    }

    /// These sequences, and then those of a panel with the same channels and covariates.
    pub fn joined(&self, other: &Self) -> Result<Self, Error> {
        Error::check_size("channels", self.channels.len(), other.channels.len())?;
        Error::check_size("covariates", self.covariates.len(), other.covariates.len())?;
        let join = |(first, second): (&Channel, &Channel)| {
            let values = [&first.values[..], &second.values].concat();
            match first.trials.is_empty() || second.trials.is_empty() {
                true => Ok(Channel::new(values)),
                false => Channel::with_trials(values, [&first.trials[..], &second.trials].concat()),
            }
        };
        let channels =
            self.channels.iter().zip(&other.channels).map(join).collect::<Result<_, _>>()?;
        let covariates = self.covariates.iter().zip(&other.covariates);
        let (lengths, weights): (Vec<usize>, Vec<u64>) =
            self.spans().chain(other.spans()).map(|(span, weight)| (span.len(), weight)).unzip();
        Self::new(&lengths, channels)?.with_weights(weights)?.with_covariates(
            covariates.map(|(first, second)| [&first[..], second].concat()).collect(),
        )
    }
}
