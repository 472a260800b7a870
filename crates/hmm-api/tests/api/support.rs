//! Shorthand for the tests of the library.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use hmm_api::{Context, Run, Spec};
use serde_json::Value;

/// One binary column, `long`, with two states.
pub const GEYSER: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../../examples/geyser_binary.csv");

pub fn up_to_three_states() -> Spec {
    let mut spec = Spec::default();
    (spec.settings.states, spec.settings.seed) = (1..=3, 1);
    spec
}

pub fn geyser_run() -> Run {
    hmm_api::fit(GEYSER, &up_to_three_states(), &Context::default()).unwrap()
}

pub fn summary_json(run: &Run) -> Value {
    serde_json::to_value(run.summary(&Context::default()).unwrap()).unwrap()
}

/// Every file below a folder, by its path within it.
pub fn files(folder: &Path) -> BTreeMap<PathBuf, Vec<u8>> {
    let (mut found, mut pending) = (BTreeMap::new(), vec![folder.to_path_buf()]);
    while let Some(path) = pending.pop() {
        if path.is_dir() {
            pending.extend(fs::read_dir(path).unwrap().map(|entry| entry.unwrap().path()));
        } else {
            found.insert(path.strip_prefix(folder).unwrap().into(), fs::read(&path).unwrap());
        }
    }
    found
}
