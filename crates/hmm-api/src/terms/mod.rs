//! What a model has beyond its families: from the user's options to [`hmm_core::Terms`], and back to words.

mod identification;
mod options;
mod resolve;
mod words;

pub use options::{Baseline, ForChannel, TermOptions};
pub use resolve::{A_MEAN, REAL_VALUES, resolve};
pub use words::{describe, notes};
