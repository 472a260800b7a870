//! The names of a run's files. See `docs/formats.md`.

use std::path::PathBuf;

pub const MANIFEST: &str = "run.json";
pub const DATA: &str = "data.msgpack";
pub const RECORD: &str = "record.msgpack";
pub const TUNING: &str = "tuning.bin";
/// There only if a fixed form has a rival, or the search for one was stopped.
pub const RIVAL: &str = "rival.msgpack";
/// Written last, so that it vouches for the other results.
pub const SUMMARY: &str = "summary.json";
pub const MODEL: &str = "model.json";
pub const DRAWS: &str = "draws.csv";
pub const SUBJECTS: &str = "subjects.csv";
pub const CHAINS: &str = "chains";
/// Written first, so that it marks even a half-made folder as a run's.
pub const LOCK: &str = "hmm.lock";

/// The subfolder of the draws at one K.
pub fn at_k(k: usize) -> PathBuf {
    format!("k{k}").into()
}
