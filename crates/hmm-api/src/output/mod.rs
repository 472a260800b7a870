//! Results as text and as CSV.

pub mod checks;
pub mod columns;
pub mod csv;
pub mod decode;
pub mod evidence;
pub mod forecast;
pub mod numbers;
pub mod simulated;
pub mod subjects;
pub mod variables;
