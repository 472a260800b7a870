//! Hidden Markov models: data, emission families, priors and vectorised recursions.

mod error;
mod panel;

pub use error::Error;
pub use panel::{Cells, Channel, Panel};
