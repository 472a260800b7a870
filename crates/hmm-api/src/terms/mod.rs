//! What a model has beyond its families: from the user's options to [`hmm_core::Terms`], and back to words.

mod options;
mod resolve;
mod words;

pub use options::{ForChannel, Form, TermOptions};
pub use resolve::resolve;
pub use words::{describe, notes};
