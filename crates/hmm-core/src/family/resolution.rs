//! What a column of measurements says about its own scale, rounding and heaping.
//!
//! Everything here follows the column's units and origin, and treats a weight as so many copies.

use std::f64::consts::PI;

use crate::Panel;

/// A heap holds this many times the count of the values around it, or less where counts are large.
const HEAP_FACTOR: f64 = 3.0;
/// The log likelihood ratio that one value needs to count as a heap.
const HEAP_EVIDENCE: f64 = 6.0;
/// How many distinct values on each side a value is compared with.
const NEIGHBOURS: usize = 2;
/// A heap lies among the other values if this share of them is on each side of it.
const FLANK: f64 = 0.05;

/// The weighted mean and variance, if there is any weight.
pub(super) fn mean_and_variance(
    values: impl Iterator<Item = (f64, f64)> + Clone,
) -> Option<(f64, f64)> {
    let (total, sum) = values
        .clone()
        .fold((0.0, 0.0), |(total, sum), (value, weight)| (total + weight, sum + weight * value));
    let mean = sum / total;
    (total > 0.0).then(|| {
        (mean, values.map(|(value, weight)| weight * (value - mean).powi(2)).sum::<f64>() / total)
    })
}

/// Sorts weighted values and merges those within `tolerance`.
fn tally(mut values: Vec<(f64, f64)>, tolerance: f64) -> Vec<(f64, f64)> {
    values.sort_unstable_by(|a, b| a.0.total_cmp(&b.0));
    values.dedup_by(|next, kept| {
        let same = next.0 - kept.0 <= tolerance;
        kept.1 += if same { next.1 } else { 0.0 };
        same
    });
    values
}

/// The quantile of weighted values, by repeated selection.
fn quantile(mut values: &mut [(f64, f64)], level: f64) -> Option<f64> {
    let weight = |values: &[(f64, f64)]| values.iter().map(|value| value.1).sum::<f64>();
    let mut wanted = level * weight(values);
    while !values.is_empty() {
        let (below, middle, above) =
            values.select_nth_unstable_by(values.len() / 2, |a, b| a.0.total_cmp(&b.0));
        let before = weight(below);
        if wanted < before {
            values = below;
        } else if wanted < before + middle.1 || above.is_empty() {
            return Some(middle.0);
        } else {
            wanted -= before + middle.1;
            values = above;
        }
    }
    None
}

/// The median distance between neighbours in a tally, each weighted by the rarer of the two.
fn spacing(tally: &[(f64, f64)]) -> f64 {
    let mut gaps: Vec<_> =
        tally.windows(2).map(|pair| (pair[1].0 - pair[0].0, pair[0].1.min(pair[1].1))).collect();
    quantile(&mut gaps, 0.5).unwrap_or(0.0)
}

/// The smallest sd at which `count` values on a grid of step 1 gain under one nat by lying on it.
///
/// Summed over the grid, a normal density is at most about 1 + 2 exp(−2π² sd²).
fn narrowest(count: f64) -> f64 {
    ((2.0 * count).ln() / 2.0).sqrt() / PI
}

/// The values that occur far more often than chance and their neighbours explain.
fn find_heaps(tally: &[(f64, f64)]) -> Vec<(f64, f64)> {
    let stands_out = |&index: &usize| {
        let around = (index.saturating_sub(NEIGHBOURS)..tally.len().min(index + NEIGHBOURS + 1))
            .filter(|&other| other != index);
        let (around, count) = (around.map(|other| tally[other].1), tally[index].1);
        let usual = around.clone().fold(0.0, f64::max);
        if count <= (HEAP_FACTOR * usual).min(1.6 * usual + 8.0 * usual.sqrt()) {
            return false;
        }
        // On a coarse grid the top of a bell stands out too, but its flanks keep falling.
        let at = |distance| -> f64 {
            let sides = [index.checked_sub(distance), Some(index + distance)];
            sides.into_iter().filter_map(|other| tally.get(other?)).map(|other| other.1).sum()
        };
        if at(2) == 0.0 || at(1) > 2.0 * at(2) + 3.0 * at(1).sqrt() {
            return false;
        }
        // The log likelihood ratio against equal shares, which must allow for the many values tried.
        let (cells, others) = (around.clone().count() as f64, around.sum::<f64>());
        let even = (count + others) / (cells + 1.0);
        count * (count / even).ln() + others * (others / (cells * even)).ln()
            > HEAP_EVIDENCE + (tally.len() as f64).ln()
    };
    (0..tally.len()).filter(stands_out).map(|index| tally[index]).collect()
}

/// Whether `heap` follows itself much more often than by chance: then it is a regime, not a fault
/// of recording.
fn comes_in_runs(panel: &Panel, channel: usize, heap: f64) -> bool {
    let mut table = [[0.0; 2]; 2];
    for (before, after, weight) in successive(panel, channel) {
        table[usize::from(before == heap)][usize::from(after == heap)] += weight;
    }
    let [[neither, enters], [leaves, stays]] = table;
    let share = (stays + enters) / (neither + enters + leaves + stays);
    let correlation = (stays / (stays + leaves) - share) / (1.0 - share);
    correlation > 0.25 && correlation * ((stays + leaves) * (1.0 - share) / share).sqrt() > 5.0
}

/// Whether setting `heap` aside leaves the range of the values as it was. At an edge, as zeros are
/// among amounts of rain, it says something that the other values do not.
fn is_among(values: impl Iterator<Item = (f64, f64)>, heap: f64) -> bool {
    let (below, above) = values.fold((0.0, 0.0), |(below, above), (value, weight)| {
        (below + weight * f64::from(value < heap), above + weight * f64::from(value > heap))
    });
    f64::min(below, above) >= FLANK * (below + above)
}

/// Each value with the next one in its sequence, and the sequence's weight.
fn successive(panel: &Panel, channel: usize) -> impl Iterator<Item = (f64, f64, f64)> {
    let values = panel.channels()[channel].values();
    panel.spans().filter(|(_, weight)| *weight > 0).flat_map(move |(span, weight)| {
        let present = values[span].iter().filter(|value| !value.is_nan());
        present
            .clone()
            .zip(present.skip(1))
            .map(move |(&before, &after)| (before, after, weight as f64))
    })
}

/// The scales of one column.
pub(super) struct Survey {
    pub mean: f64,
    /// How far from the mean a state's mean may plausibly lie.
    pub reach: f64,
    /// The spread within a state, judged from the smaller changes between steps.
    pub local_sd: f64,
    /// The smallest sd that the rounding or heaping of the values lets a state have.
    pub floor: f64,
    /// Isolated heaps among the other values that come and go at random.
    pub heaps: Vec<f64>,
}

impl Survey {
    /// `None` unless the column has two different values.
    pub fn of(panel: &Panel, channel: usize) -> Option<Self> {
        let (mean, variance) = mean_and_variance(panel.observed(channel))?;
        let sd = variance.sqrt();
        // Arithmetic on rounded values leaves differences in their last bits.
        let tolerance = 1e-15 * mean.abs() + 1e-13 * sd;
        let values = tally(panel.observed(channel).collect(), tolerance);
        let [(lowest, _), .., (highest, _)] = values[..] else { return None };
        let reach = (2.0 * sd).max(0.5 * (highest - mean).max(mean - lowest));

        let mut floor = spacing(&values) * narrowest(values.iter().map(|value| value.1).sum());
        let mut heaps = find_heaps(&values);
        drop(values);
        if heaps.len() > super::Gaussian::MAX_HEAPS {
            // Many heaps are a coarser grid that some of the values were rounded to.
            floor = floor.max(spacing(&heaps).min(sd));
            heaps.clear();
        }
        let heaps: Vec<f64> = heaps
            .iter()
            .map(|heap| heap.0 + 0.0) // Never −0.
            .filter(|&heap| is_among(panel.observed(channel), heap))
            .filter(|&heap| !comes_in_runs(panel, channel, heap))
            .collect();

        let changes = successive(panel, channel)
            .map(|(before, after, weight)| ((after - before).abs(), weight));
        let mut changes: Vec<_> = changes.filter(|(change, _)| *change > tolerance).collect();
        // A quarter of the changes of Gaussian noise are within 0.45 sd.
        let local_sd = quantile(&mut changes, 0.25).map_or(sd, |change| (change / 0.45).min(sd));
        Some(Self { mean, reach, local_sd, floor, heaps })
    }
}
