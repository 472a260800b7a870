//! Markov chain Monte Carlo for hidden Markov models: kernels, diagnostics and prediction.

pub mod diagnostics;
pub mod metropolis;
pub mod predict;
