//! Markov chain Monte Carlo for hidden Markov models: kernels, diagnostics and prediction.
//!
//! ```
//! use hmm_mcmc::hmm_core::{Engine, Model, Panel, Parameters, family::Poisson};
//! use hmm_mcmc::{Chains, Draws, Gibbs, Quantity};
//!
//! let counts = [1, 0, 2, 1, 0, 1, 9, 12, 8, 11, 10, 9, 0, 1, 1, 2, 0, 13, 9, 10];
//! let model = Model::new(Poisson::new(1.0, 0.1)?);
//! let engine = Engine::new(Panel::from_sequences(&[counts])?, &model)?;
//!
//! let mut chains = Chains::new(vec![Parameters::neutral(&model, 2)?; 4], 1);
//! chains.extend(200, &engine, || Gibbs, &|| false)?;
//! chains.discard();
//! chains.extend(1000, &engine, || Gibbs, &|| false)?;
//!
//! let draws = Draws::new(&model, chains.traces().to_vec()).expect("there are draws");
//! for (quantity, estimate) in Quantity::all(&model, 2).iter().zip(draws.estimates()) {
//!     println!("{quantity} = {:.2} ± {:.2}", estimate.mean, estimate.sd);
//! }
//! assert!(draws.estimates()[7].mean > 8.0);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! [`Chains`] drives any [`Kernel`]; [`Gibbs`] and [`Local`] need no tuning. [`metropolis`] and
//! [`diagnostics`] serve any model. [`mode`] climbs to a mode, [`chart`] has the kernels that are tuned to
//! one, and [`bridge`] turns their passes into an evidence. For a fit that picks its own starts and kernels and runs until it
//! has converged, use `hmm-rj`.

mod acceptance;
mod assignment;
pub mod bridge;
mod chains;
pub mod chart;
pub mod diagnostics;
mod draws;
mod gibbs;
mod kernel;
mod local;
pub mod metropolis;
pub mod mode;
pub mod predict;
mod relabel;
mod within;
mod workspace;

pub use acceptance::Acceptance;
pub use chains::{Chains, Trace};
pub use draws::{Draws, Quantity};
pub use gibbs::Gibbs;
pub use kernel::{Kernel, State, Stop, Stopped};
pub use local::Local;
pub use metropolis::Info;
pub use workspace::Workspace;
pub use {hmm_core, nalgebra};
pub use {within::Move, within::Within};
