//! Tests that drive the `hmm` binary.

mod decode;
mod model_file;
mod score;
mod simulate;
mod support;
mod usage;
mod writers;
