//! What a fit has found, in a form that outlives the sampler that made it.
//!
//! These types are plain data, and share nothing with the sampler's own. Save a [`Record`] in a format
//! that names its fields and has infinities, such as MessagePack. Any later version can
//! [restore](crate::Fit::restore) a fit from it, and learns again whatever tuning it needs.

use std::collections::BTreeMap;

use hmm_mcmc::predict::Checks;
use serde::{Deserialize, Serialize};

/// The draws, modes and odds of a fit, and its result as it was judged.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Record {
    /// What was asked for.
    pub request: Request,
    /// Whether nothing was left to do.
    pub finished: bool,
    /// For each K that has draws, the name of each of a [`Point`]'s values.
    pub names: BTreeMap<usize, Vec<String>>,
    /// The chains over all allowed K.
    pub across: Option<Sample>,
    /// The chains that were held at each K.
    pub at: BTreeMap<usize, Sample>,
    /// What was learnt of each K apart from the chains.
    pub landscapes: BTreeMap<usize, Landscape>,
    /// The result, unless the fit was saved in passing.
    pub judgement: Option<Judgement>,
}

/// The [settings](crate::Settings) of a fit.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Request {
    /// The smallest K allowed.
    pub least_states: usize,
    /// The largest.
    pub most_states: usize,
    /// The number of chains.
    pub chains: usize,
    /// The seed.
    pub seed: u64,
    /// The Monte Carlo error wanted on each P(K | y).
    pub precision: f64,
    /// Whether Li and Liu's sweep moves the chains.
    pub textbook: bool,
    /// The iterations to discard, if the length is set.
    pub warmup: Option<usize>,
    /// The iterations to keep, if the length is set.
    pub draws: Option<usize>,
}

/// One set of parameters.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Point {
    /// The number of states.
    pub k: usize,
    /// The initial distribution, the transition rows, each state's emission, then any slopes of each move.
    pub values: Vec<f64>,
}

/// One chain.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Chain {
    /// K in each draw.
    pub k: Vec<u8>,
    /// The log-likelihood of each draw.
    pub log_likelihood: Vec<f64>,
    /// That plus the log prior density given K.
    pub log_posterior: Vec<f64>,
    /// The parameters of all draws, or of one in a power of 2.
    pub draws: Vec<Point>,
    /// Where the chain is now.
    pub position: Point,
}

/// A set of chains.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Sample {
    /// The chains, all of one length.
    pub chains: Vec<Chain>,
    /// The iterations that each discarded.
    pub warmup: usize,
    /// The iterations from one draw to the next.
    pub thinning: usize,
    /// Whether the draws are from before a new start, and will be replaced.
    pub provisional: bool,
    /// Whether the draws' states are numbered as they were reported.
    pub numbered: bool,
    /// For each kind of move, how many were proposed and how many accepted.
    pub moves: BTreeMap<String, [u64; 2]>,
    /// The posterior mode, once chains at one K are complete.
    pub summit: Option<Peak>,
    /// The model checks at this K, once they are made. They are saved as `hmm check --json` has them.
    pub checks: Option<Checks>,
}

/// Where a climb ended.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Peak {
    /// The parameters there.
    pub point: Point,
    /// Their log-likelihood.
    pub log_likelihood: f64,
    /// The log density that was climbed.
    pub height: f64,
    /// Laplace's approximation to the log evidence around it.
    pub rough_mass: Option<f64>,
}

/// An estimate.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Measured {
    /// Its value.
    pub value: f64,
    /// Its standard error.
    pub se: f64,
}

/// The modes and the odds of one K.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Landscape {
    /// The highest modes, highest first.
    pub peaks: Vec<Peak>,
    /// The independent searches that were made.
    pub searches: usize,
    /// Those that reached the highest mode.
    pub finders: usize,
    /// How far below it the least successful one ended.
    pub spread: f64,
    /// log p(y | K).
    pub log_evidence: Option<Measured>,
    /// The log odds of K + 1 against K.
    pub log_odds_of_next: Option<Measured>,
}

/// P(K | y) for each allowed K, in order.
pub type Probabilities = Vec<Measured>;

/// The result of a fit as it was reported.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Judgement {
    /// Why it had not converged, in words.
    pub problems: Vec<String>,
    /// Empty if there were no draws.
    pub probabilities: Probabilities,
    /// The K that was put forward.
    pub selected: usize,
    /// Whether that was the smallest K of a plateau.
    pub flat: bool,
    /// Other values of α, and the probabilities under each.
    pub by_alpha: Vec<(f64, Probabilities)>,
    /// Other widths of the emission priors, and the probabilities under each.
    pub by_emission_width: Vec<(f64, Probabilities)>,
}
