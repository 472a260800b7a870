//! The posterior over the number of hidden states, by reversible-jump MCMC.
//!
//! ```
//! use hmm_rj::Settings;
//! use hmm_rj::hmm_core::{Model, Panel, family::Bernoulli};
//!
//! let spells = |length: usize| (0..60).map(move |step| u8::from(step / length % 2 == 1)).collect();
//! let sequences: Vec<Vec<u8>> = (8..14).map(spells).collect();
//! let panel = Panel::from_sequences(&sequences)?;
//! let settings = Settings { states: 1..=3, ..Settings::default() };
//! let posterior = hmm_rj::fit(panel, &Model::new(Bernoulli::default()), &settings)?;
//!
//! assert!(posterior.converged());
//! assert_eq!(posterior.selected, 2);
//! for state in &posterior.states {
//!     println!("P(K = {}) = {:.3} ± {:.3}", state.k, state.probability, state.mcse);
//! }
//! # Ok::<(), hmm_rj::hmm_core::Error>(())
//! ```
//!
//! For counts, successes or measurements, the command's default is the family's `for_data`, such as
//! [`Gaussian::for_data`](hmm_core::family::Gaussian::for_data).
//!
//! [`fit()`] runs until it has converged. A [`Fit`] can also be stopped, continued and kept as a
//! [`record`], and [`evidence()`] checks the answer by other means. [`forms`] chooses what to add to
//! a model. The moves themselves are in [`jump`].

mod evidence;
mod fit;
pub mod forms;
mod held_out;
pub mod jump;
pub mod record;
mod settings;
mod survey;
mod sweep;
mod verdict;

use hmm_core::{Engine, Error, Model, Panel};
pub use {hmm_core, hmm_mcmc};

pub use evidence::{Evidence, StateEvidence, evidence};
pub use fit::{
    AtStates, Checkpoint, EmissionSensitivity, Fit, Note, Posterior, Sensitivity, Status,
};
pub use held_out::{LogDensity, held_out_by_evidence};
pub use settings::{Length, Sampler, Settings};
pub use verdict::{MAX_R_HAT, MIN_ESS, Problem, StateProbability};

/// Fits `model` to `panel` on the current [rayon] pool, for as long as it takes.
pub fn fit(panel: Panel, model: &Model, settings: &Settings) -> Result<Posterior, Error> {
    let mut fit = Fit::new(Engine::new(panel, model)?, settings)?;
    fit.run(&|| false).expect("nothing stops it");
    Ok(fit.posterior())
}
