//! Working on some of a panel's sequences.

use std::ops::Range;

use hmm_core::{Engine, Error, Model, Panel};
use rustc_hash::FxHashMap;

/// Longer sequences are not worth comparing.
const LONGEST_SHARED: usize = 4096;

/// An engine for one copy of each of `sequences`, which keeps to the calling thread.
pub(super) fn engine_for(
    panel: &Panel,
    model: &Model,
    sequences: impl IntoIterator<Item = usize>,
) -> Result<Engine, Error> {
    let runs: Vec<_> = sequences.into_iter().map(|sequence| (panel.span(sequence), 1)).collect();
    Ok(Engine::new(panel.select(&runs)?, model)?.with_threads(false))
}

/// Makes an error of [`engine_for`]'s engine name the sequence in the whole panel.
pub(super) fn renumber(error: Error, original: impl Fn(usize) -> usize) -> Error {
    match error {
        Error::Impossible { sequence, step } => {
            Error::Impossible { sequence: original(sequence), step }
        }
        other => other,
    }
}

/// Consecutive sequences, with the identical ones found.
pub(super) struct Group {
    pub sequences: Range<usize>,
    /// The first sequence of each kind.
    pub distinct: Vec<usize>,
    /// For each sequence, the place of its kind in `distinct`.
    pub kinds: Vec<usize>,
}

impl Group {
    /// The sequences from `start` on, as far as they are of at most `most` kinds.
    pub fn gather(panel: &Panel, start: usize, most: usize) -> Self {
        let mut group = Self { sequences: start..start, distinct: Vec::new(), kinds: Vec::new() };
        let (mut seen, mut key) = (FxHashMap::<Vec<u64>, usize>::default(), Vec::new());
        for sequence in start..panel.sequences() {
            let (span, fresh) = (panel.span(sequence), group.distinct.len());
            let kind = if span.len() > LONGEST_SHARED {
                fresh
            } else {
                let cells = panel.channels().iter().map(|channel| channel.cells(span.clone()));
                let values = cells.flat_map(|cells| cells.values.iter().chain(cells.trials));
                let values = values
                    .chain(panel.covariates().iter().flat_map(|column| &column[span.clone()]));
                key.clear();
                key.extend(values.map(|value| value.to_bits()));
                seen.get(&key).copied().unwrap_or_else(|| *seen.entry(key.clone()).or_insert(fresh))
            };
            if kind == most {
                break;
            } else if kind == fresh {
                group.distinct.push(sequence);
            }
            group.kinds.push(kind);
            group.sequences.end += 1;
        }
        group
    }

    /// The steps in one sequence of each kind.
    pub fn distinct_steps(&self, panel: &Panel) -> f64 {
        self.distinct.iter().map(|&sequence| panel.span(sequence).len() as f64).sum()
    }
}
