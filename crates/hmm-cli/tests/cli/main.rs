//! Tests that drive the `hmm` binary.

mod covariates;
mod decode;
mod draw_files;
mod extremes;
mod families;
mod fit;
mod folders;
mod forms;
#[cfg(unix)]
mod interruptions;
mod manual;
mod model_file;
#[cfg(unix)]
mod names;
mod priors;
mod released;
mod report;
mod saved_runs;
mod score;
mod simulate;
mod support;
mod terms;
mod usage;
