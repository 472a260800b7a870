//! Whether chains agree, and how many independent draws they are worth.
//!
//! These are the rank-normalised split R-hat and effective sample sizes (ESS) of Vehtari, Gelman,
//! Simpson, Carpenter and Bürkner (2021), and they agree with ArviZ 0.23.4.
//!
//! Every chain is cut to the length of the shortest and split in halves, so one chain is enough.
//! A diagnostic is `None` when the draws are all equal, when one is not finite, or when a chain has
//! fewer than four. Chains stuck at different values have an infinite R-hat and a tiny ESS.
//!
//! ```
//! use hmm_mcmc::diagnostics::Estimate;
//!
//! let low: Vec<f64> = (0..100).map(|i| f64::from(i).sin()).collect();
//! let high: Vec<f64> = low.iter().map(|draw| draw + 3.0).collect();
//! assert!(Estimate::of(&[&low, &high]).r_hat.unwrap() > 1.01);
//! ```

mod autocovariance;
mod halves;
mod ranks;

use serde::{Deserialize, Deserializer, Serialize, Serializer};

use halves::Halves;
pub(crate) use halves::{centre, dot};
use ranks::Ranks;

const MIN_CHAIN_LENGTH: usize = 4;
const TAILS: [f64; 2] = [0.05, 0.95];

/// The effective sample size of the rank-normalised draws.
pub fn ess_bulk(chains: &[&[f64]]) -> Option<f64> {
    let mut draws = Sample::usable(chains)?;
    draws.rank();
    draws.bulk().ess()
}

/// The effective sample size of the mean.
pub fn ess_mean(chains: &[&[f64]]) -> Option<f64> {
    Sample::usable(chains)?.ess_mean()
}

/// The Monte Carlo standard error of the mean.
pub fn mcse_mean(chains: &[&[f64]]) -> Option<f64> {
    let mut draws = Sample::usable(chains)?;
    let (_, sd) = draws.mean_and_sd();
    draws.mcse(sd)
}

/// A posterior summary of one quantity, with its diagnostics.
///
/// The mean, standard deviation and quantiles are NaN if there is no draw or one is not finite.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Estimate {
    /// The mean of all draws.
    pub mean: f64,
    /// Their standard deviation; zero for a single draw.
    pub sd: f64,
    /// The 5% quantile, interpolated linearly between draws.
    pub q5: f64,
    /// The median.
    pub q50: f64,
    /// The 95% quantile.
    pub q95: f64,
    /// See [`mcse_mean`].
    pub mcse: Option<f64>,
    /// See [`ess_bulk`].
    pub ess_bulk: Option<f64>,
    /// The smaller of the effective sample sizes of the 5% and 95% quantiles. A quantile that no
    /// draw exceeds, as is common with discrete draws, counts every draw.
    pub ess_tail: Option<f64>,
    /// The larger of the split R-hats of the draws' ranks and of their distances from the median.
    /// Infinity is saved as [`f64::MAX`], since JSON would turn it into `None`.
    #[serde(serialize_with = "save_r_hat", deserialize_with = "restore_r_hat")]
    pub r_hat: Option<f64>,
}

fn save_r_hat<S: Serializer>(r_hat: &Option<f64>, serializer: S) -> Result<S::Ok, S::Error> {
    r_hat.map(|r_hat| r_hat.min(f64::MAX)).serialize(serializer)
}

fn restore_r_hat<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<f64>, D::Error> {
    let saved = Option::<f64>::deserialize(deserializer)?;
    Ok(saved.map(|r_hat| if r_hat == f64::MAX { f64::INFINITY } else { r_hat }))
}

impl Estimate {
    const UNDEFINED: Self = Self {
        mean: f64::NAN,
        sd: f64::NAN,
        q5: f64::NAN,
        q50: f64::NAN,
        q95: f64::NAN,
        mcse: None,
        ess_bulk: None,
        ess_tail: None,
        r_hat: None,
    };

    /// Summarises one quantity.
    pub fn of(chains: &[&[f64]]) -> Self {
        Sample::default().estimate(chains, 0, 1)
    }

    /// Summarises each of `width` quantities, where a chain is one row of `width` values a draw.
    pub fn of_columns(chains: &[&[f64]], width: usize) -> Vec<Self> {
        let mut draws = Sample::default();
        (0..width).map(|column| draws.estimate(chains, column, width)).collect()
    }
}

/// One quantity's draws, with the buffers and tables that the next quantity can reuse.
#[derive(Default)]
struct Sample {
    /// The half chains end to end, then the middle draws that halving an odd length leaves out.
    values: Vec<f64>,
    half_length: usize,
    /// How many of `values` lie in half chains.
    split: usize,
    ranks: Ranks,
    halves: Halves,
    scratch: Vec<f64>,
}

impl Sample {
    fn usable(chains: &[&[f64]]) -> Option<Self> {
        let mut draws = Self::default();
        draws.load(chains, 0, 1);
        (draws.are_finite() && draws.can_be_diagnosed()).then_some(draws)
    }

    fn load(&mut self, chains: &[&[f64]], column: usize, width: usize) {
        let length = chains.iter().map(|chain| chain.len() / width).min().unwrap_or(0);
        let half = length / 2;
        self.half_length = half;
        self.split = 2 * half * chains.len();
        self.values.clear();
        for rows in [0..half, length - half..length, half..length - half] {
            for chain in chains {
                let rows = chain[rows.start * width..rows.end * width].chunks_exact(width);
                self.values.extend(rows.map(|row| row[column]));
            }
        }
    }

    fn are_finite(&self) -> bool {
        self.values.iter().all(|value| value.is_finite())
    }

    fn can_be_diagnosed(&self) -> bool {
        2 * self.half_length >= MIN_CHAIN_LENGTH
            && self.values[..self.split].iter().any(|&value| value != self.values[0])
    }

    fn estimate(&mut self, chains: &[&[f64]], column: usize, width: usize) -> Estimate {
        self.load(chains, column, width);
        if self.values.is_empty() || !self.are_finite() {
            return Estimate::UNDEFINED;
        }
        self.rank();
        let (mean, sd) = self.mean_and_sd();
        let [q5, q50, q95] = [TAILS[0], 0.5, TAILS[1]].map(|p| self.ranks.quantile(p));
        let summary = Estimate { mean, sd, q5, q50, q95, ..Estimate::UNDEFINED };
        if !self.can_be_diagnosed() {
            return summary;
        }
        let bulk = self.bulk();
        let (bulk_r_hat, ess_bulk) = (bulk.r_hat(), bulk.ess());
        let r_hat = self.r_hat(bulk_r_hat);
        Estimate {
            mcse: self.mcse(sd),
            ess_bulk,
            ess_tail: Some(self.ess_tail()),
            r_hat,
            ..summary
        }
    }

    fn rank(&mut self) {
        self.ranks.sort(&self.values, self.split);
    }

    fn mean_and_sd(&mut self) -> (f64, f64) {
        self.scratch.clone_from(&self.values);
        let mean = centre(&mut self.scratch);
        let degrees_of_freedom = (self.values.len() - 1).max(1) as f64;
        (mean, (dot(&self.scratch, &self.scratch) / degrees_of_freedom).sqrt())
    }

    fn bulk(&mut self) -> &mut Halves {
        self.halves.load(self.ranks.scores(), self.half_length)
    }

    fn r_hat(&mut self, bulk: Option<f64>) -> Option<f64> {
        let folded = self.halves.load(self.ranks.folded_scores(), self.half_length).r_hat();
        bulk.into_iter().chain(folded).reduce(f64::max)
    }

    fn ess_tail(&mut self) -> f64 {
        let [lower, upper] = TAILS.map(|probability| {
            let threshold = self.ranks.threshold(probability);
            let below = self.values[..self.split].iter().map(|&x| f64::from(x <= threshold));
            self.halves.load(below, self.half_length).ess().unwrap_or(self.split as f64)
        });
        lower.min(upper)
    }

    fn ess_mean(&mut self) -> Option<f64> {
        self.halves.load(self.values[..self.split].iter().copied(), self.half_length).ess()
    }

    fn mcse(&mut self, sd: f64) -> Option<f64> {
        Some(sd / self.ess_mean()?.sqrt())
    }
}
