//! One call for each command.

mod evidence;
mod fit;
mod predict;
mod results;
mod score;
mod simulate;

pub use evidence::{EvidenceSummary, evidence};
pub use fit::{Destination, fit, fit_into};
pub use results::summarise;
pub use score::Score;
pub use simulate::{Design, Simulation};
