//! The observations of a layout's rows.

use super::layout::Batch;
use super::symbols::MAX_SYMBOLS;
use crate::simd::{Codes, LANES};
use crate::{Channel, Panel};

/// Up to this many symbols, those of sampled paths are counted from bit masks.
const MASKED_SYMBOLS: usize = 32;

/// The observations of all rows.
#[derive(Debug)]
pub(super) enum Observed {
    /// As symbols, when few are distinct.
    Symbols { codes: Vec<Codes>, alphabet: Alphabet },
    /// As cells, eight a row.
    Cells(Vec<Channel>),
}

/// The distinct observations. Symbol 0 is a step with every cell missing.
#[derive(Debug)]
pub(super) struct Alphabet {
    pub symbols: usize,
    /// One cell a symbol, padded to whole rows.
    pub channels: Vec<Channel>,
    /// How often each symbol occurs, weights included.
    pub frequencies: Vec<f64>,
}

impl Observed {
    pub fn new(
        panel: &Panel,
        keys: Option<(Vec<u16>, usize)>,
        batches: &[Batch],
        rows: usize,
    ) -> Self {
        keys.and_then(|(keys, bound)| encode(panel, &keys, bound, batches, rows)).unwrap_or_else(
            || {
                let by_rows = |channel: &Channel| {
                    channel.rearrange(|column| interleave(column, batches, rows))
                };
                Self::Cells(panel.channels().iter().map(by_rows).collect())
            },
        )
    }

    /// The masks of [`Layout::masks`](super::layout::Layout::masks). Each batch is told its place.
    pub fn mask(&self, batches: &mut [Batch]) -> Vec<u8> {
        let mut masks = Vec::new();
        let Self::Symbols { codes, alphabet } = self else { return masks };
        for batch in batches.iter_mut().filter(|_| alphabet.symbols <= MASKED_SYMBOLS) {
            let (start, stride) = (masks.len(), batch.stride());
            batch.masks = start..start + stride * (alphabet.symbols - 1);
            masks.resize(batch.masks.end, 0);
            for (symbol, masks) in (1..).zip(masks[start..].chunks_exact_mut(stride)) {
                for (mask, row) in masks.iter_mut().zip(&codes[batch.rows.clone()]) {
                    *mask = (0..LANES).map(|lane| u8::from(row[lane] == symbol) << lane).sum();
                }
            }
        }
        masks
    }
}

/// A column's cells row by row, with missing ones for padding.
fn interleave(column: &[f64], batches: &[Batch], rows: usize) -> Vec<f64> {
    let mut cells = vec![[f64::NAN; LANES]; rows];
    for (batch, lane) in lanes(batches) {
        let rows = cells[batch.rows.clone()].iter_mut();
        rows.zip(&column[batch.lane(lane)]).for_each(|(row, &value)| row[lane] = value);
    }
    cells.into_flattened()
}

fn lanes(batches: &[Batch]) -> impl Iterator<Item = (&Batch, usize)> {
    batches.iter().flat_map(|batch| (0..LANES).map(move |lane| (batch, lane)))
}

/// Codes the rows as symbols, unless so many are distinct that a table would not pay.
fn encode(
    panel: &Panel,
    keys: &[u16],
    bound: usize,
    batches: &[Batch],
    rows: usize,
) -> Option<Observed> {
    let limit = (2 * rows).clamp(2 * LANES, MAX_SYMBOLS);
    let (mut examples, mut frequencies) = (vec![None], vec![0_u64]);
    let (mut known, mut codes) = (vec![None; bound], vec![[0; LANES]; rows]);
    for (batch, lane) in lanes(batches) {
        let weight = batch.weights.0[lane] as u64;
        for (step, row) in batch.lane(lane).zip(&mut codes[batch.rows.clone()]) {
            row[lane] = *known[usize::from(keys[step])].get_or_insert_with(|| {
                if panel.channels().iter().all(|channel| channel.values()[step].is_nan()) {
                    return 0;
                }
                examples.push(Some(step));
                frequencies.push(0);
                (examples.len() - 1) as u16
            });
            frequencies[usize::from(row[lane])] += weight;
        }
        if examples.len() > limit {
            return None;
        }
    }
    let frequencies = frequencies.into_iter().map(|frequency| frequency as f64).collect();
    let symbols = examples.len();
    examples.resize(symbols.next_multiple_of(LANES), None);
    let channels =
        panel.channels().iter().map(|channel| channel.gather(examples.iter().copied())).collect();
    Some(Observed::Symbols { codes, alphabet: Alphabet { symbols, channels, frequencies } })
}
