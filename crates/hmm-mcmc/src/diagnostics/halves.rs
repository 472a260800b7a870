//! R-hat and effective sample size of one transform of the half chains.

use super::autocovariance::Autocovariance;

/// Lags worth a pass over the draws each, before a Fourier transform is cheaper.
const DIRECT_LAGS: usize = 32;
/// An autocorrelation above this will not die out within [`DIRECT_LAGS`].
const SLOW_DECAY: f64 = 0.8;
/// Independent partial sums, which let the compiler use vector instructions.
const LANES: usize = 16;

#[derive(Default)]
pub(super) struct Halves {
    /// The half chains end to end, each less its own mean.
    centred: Vec<f64>,
    length: usize,
    /// The mean of the half chains' variances, with divisor `length`.
    within: f64,
    /// The variance of the half chains' means.
    between: f64,
    /// The mean autocovariance at each lag found so far.
    lags: Vec<f64>,
    fourier: Autocovariance,
}

impl Halves {
    pub fn load(&mut self, values: impl Iterator<Item = f64>, length: usize) -> &mut Self {
        self.centred.clear();
        self.centred.extend(values);
        self.length = length;
        let mut means: Vec<f64> = self.centred.chunks_exact_mut(length).map(centre).collect();
        centre(&mut means);
        self.between = dot(&means, &means) / (means.len() - 1) as f64;
        self.within = self.autocovariance(0);
        self.lags.clear();
        self.lags.push(self.within);
        self
    }

    pub fn r_hat(&self) -> Option<f64> {
        Some((self.pooled_variance()? / self.unbiased_within()).sqrt())
    }

    /// Sums pairs of autocorrelations while they are positive, never letting one exceed the last
    /// (Geyer's initial monotone sequence).
    pub fn ess(&mut self) -> Option<f64> {
        let pooled = self.pooled_variance()?;
        let (mut sum, mut ceiling) = (0.0, f64::INFINITY);
        let mut lag = 0;
        let remainder = loop {
            let even = if lag == 0 { 1.0 } else { self.autocorrelation(lag, pooled) };
            let pair = even + self.autocorrelation(lag + 1, pooled);
            if pair < 0.0 {
                break even.max(0.0);
            }
            if pair == 0.0 || lag + 4 >= self.length {
                break even;
            }
            ceiling = pair.min(ceiling);
            sum += ceiling;
            lag += 2;
        };
        let draws = self.centred.len() as f64;
        Some(draws / (2.0 * sum - 1.0 + remainder).max(1.0 / draws.log10()))
    }

    fn pooled_variance(&self) -> Option<f64> {
        Some(self.within + self.between).filter(|variance| variance.is_normal())
    }

    fn unbiased_within(&self) -> f64 {
        self.within * self.length as f64 / (self.length - 1) as f64
    }

    /// Lags must be asked for in increasing order.
    fn autocorrelation(&mut self, lag: usize, pooled: f64) -> f64 {
        if lag == self.lags.len() {
            let is_slow = lag > 1 && self.lags[lag - 1] > SLOW_DECAY * self.within;
            if lag < DIRECT_LAGS && !is_slow {
                self.lags.push(self.autocovariance(lag));
            } else {
                self.fourier.extend(&mut self.lags, &self.centred, self.length);
            }
        }
        1.0 - (self.unbiased_within() - self.lags[lag]) / pooled
    }

    fn autocovariance(&self, lag: usize) -> f64 {
        let halves = self.centred.chunks_exact(self.length);
        let sum: f64 = halves.map(|half| dot(&half[..self.length - lag], &half[lag..])).sum();
        sum / self.centred.len() as f64
    }
}

/// Subtracts the mean and returns it. Equal values become exact zeros.
pub(crate) fn centre(values: &mut [f64]) -> f64 {
    let first = values[0];
    let mean = first + sum_pairs(values, values, |value, _| value - first) / values.len() as f64;
    values.iter_mut().for_each(|value| *value -= mean);
    mean
}

pub(crate) fn dot(left: &[f64], right: &[f64]) -> f64 {
    sum_pairs(left, right, |a, b| a * b)
}

fn sum_pairs(left: &[f64], right: &[f64], term: impl Fn(f64, f64) -> f64) -> f64 {
    let (left, left_rest) = left.as_chunks::<LANES>();
    let (right, right_rest) = right.as_chunks::<LANES>();
    let mut sums = [0.0; LANES];
    for (left, right) in left.iter().zip(right) {
        for lane in 0..LANES {
            sums[lane] += term(left[lane], right[lane]);
        }
    }
    let rest = left_rest.iter().zip(right_rest).map(|(&a, &b)| term(a, b));
    sums.into_iter().chain(rest).sum()
}
