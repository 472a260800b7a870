//! Hidden Markov models: data, emission families, priors and vectorised recursions.
//!
//! ```
//! use hmm_core::{Engine, Model, Panel, Parameters, family::Bernoulli};
//!
//! let panel = Panel::from_sequences(&[vec![0, 0, 1, 1, 1], vec![1, 0]])?;
//! let model = Model::new(Bernoulli::default());
//! let transition = [[0.9, 0.1], [0.2, 0.8]];
//! let parameters = Parameters::new(&model, &[0.5, 0.5], &transition, &[[0.1], [0.9]])?;
//!
//! let mut engine = Engine::new(panel, &model)?;
//! assert!(engine.log_likelihood(&parameters) < 0.0);
//! assert_eq!(engine.viterbi(&parameters)?[..5], [0, 0, 1, 1, 1]);
//! # Ok::<(), hmm_core::Error>(())
//! ```
//!
//! A [`Panel`] holds the data. A [`Model`] holds one [`Family`] a channel, any [`Terms`] and the priors, but no
//! number of states: that belongs to [`Parameters`]. An [`Engine`] runs the recursions.

mod counts;
mod engine;
mod error;
pub mod family;
pub mod markov;
mod model;
mod panel;
mod parameters;
pub mod random;
mod simd;
pub mod simplex;

pub use counts::Counts;
pub use engine::{Costs, Engine, Hidden};
pub use error::Error;
pub use family::Family;
pub use model::{
    Block, ChainPrior, ChannelTerms, Covariate, Element, Initial, Memory, Model, Role, Slope, Slot,
    Terms, Trajectory, Variable,
};
pub use panel::{Cells, Channel, Panel};
pub use parameters::{Parameters, PartsMut};
/// The version of `rand` whose traits [`Generator`] has.
pub use rand;
pub use random::Generator;
pub use simd::VectorLevel;

/// The largest number of hidden states.
pub const MAX_STATES: usize = 50;
