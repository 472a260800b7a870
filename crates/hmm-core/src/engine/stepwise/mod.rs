//! The recursions for [stepwise](crate::Terms::are_stepwise) models, in which every step has weights of
//! its own: covariates on the chain, autoregressive noise, and subject levels.

mod lanes;
mod levels;
mod logs;
mod weights;

pub(super) use lanes::run_on_lanes;
pub use logs::Hidden;
pub(super) use logs::{Choice, Logs};
