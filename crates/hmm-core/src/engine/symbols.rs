//! Numbers the distinct observations of a panel, when they are few.

use std::hash::{Hash, Hasher};
use std::ops::Range;

use rustc_hash::FxHashMap;

use crate::Panel;

/// Data with more distinct observations than this get their densities step by step, not from a table.
pub(super) const MAX_SYMBOLS: usize = 4096;

/// A run of steps, equal to any other with the same cells.
pub(super) struct Run<'a>(pub &'a Panel, pub Range<usize>);

impl Run<'_> {
    fn bits(&self) -> impl Iterator<Item = u64> {
        let canonical = |value: &f64| if value.is_nan() { u64::MAX } else { value.to_bits() };
        columns(self.0).flat_map(|column| &column[self.1.clone()]).map(canonical)
    }
}

impl Hash for Run<'_> {
    fn hash<H: Hasher>(&self, hasher: &mut H) {
        // Whole numbers differ in their high bits alone, which a multiplicative hash would lose.
        self.bits().for_each(|bits| hasher.write_u64(bits ^ (bits >> 45)));
    }
}

impl PartialEq for Run<'_> {
    fn eq(&self, other: &Self) -> bool {
        self.bits().eq(other.bits())
    }
}

impl Eq for Run<'_> {}

/// The values of each channel, and any trials and regressors.
fn columns(panel: &Panel) -> impl Iterator<Item = &[f64]> {
    let cells = panel.channels().iter().map(|channel| channel.all());
    let regressors = panel.channels().iter().flat_map(|channel| channel.regressors());
    let all =
        cells.flat_map(|cells| [cells.values, cells.trials]).chain(regressors.map(Vec::as_slice));
    all.filter(|column| !column.is_empty())
}

/// A key for each step, equal where the cells are equal, and a bound on the keys.
pub(super) fn keys(panel: &Panel) -> Option<(Vec<u16>, usize)> {
    keys_from_digits(panel).or_else(|| keys_from_hashing(panel))
}

/// Reads a step's cells as the digits of one number, if they are small and whole.
fn keys_from_digits(panel: &Panel) -> Option<(Vec<u16>, usize)> {
    /// Adding this leaves a small whole number in the low bits of the sum.
    const WHOLE: f64 = (1_u64 << 52) as f64;
    const BLOCK: usize = 4096;
    let (mut keys, mut bound) = (vec![0_u16; panel.steps()], 1);
    for column in columns(panel) {
        let mut largest = 0;
        for (keys, values) in keys.chunks_mut(BLOCK).zip(column.chunks(BLOCK)) {
            let mut whole = true;
            for (key, &value) in keys.iter_mut().zip(values) {
                let value = if value.is_nan() { -1.0 } else { value };
                let digit = (value + 1.0 + WHOLE).to_bits() as u16;
                whole &= f64::from(digit) - 1.0 == value;
                largest = largest.max(digit);
                *key = key.wrapping_add(digit.wrapping_mul(bound as u16));
            }
            // A true −1 would pass for a missing cell.
            if !whole || values.contains(&-1.0) {
                return None;
            }
        }
        bound *= usize::from(largest) + 1;
        if bound > usize::from(u16::MAX) {
            return None;
        }
    }
    Some((keys, bound))
}

fn keys_from_hashing(panel: &Panel) -> Option<(Vec<u16>, usize)> {
    // A table pays only if its entries are used several times each.
    let (mut seen, most) = (FxHashMap::default(), (panel.steps() / 4).clamp(16, MAX_SYMBOLS));
    let key = |step: usize| {
        let fresh = seen.len();
        (fresh < most).then(|| *seen.entry(Run(panel, step..step + 1)).or_insert(fresh as u16))
    };
    let keys = (0..panel.steps()).map(key).collect::<Option<_>>()?;
    Some((keys, seen.len()))
}
