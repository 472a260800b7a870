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
/// The values within this many local sds of a heap are those of its own state.
const VICINITY: f64 = 3.0;
/// Ties show a grid once they outweigh this share of the values; fewer can be chance.
const CHANCE_TIES: f64 = 0.05;
/// This many successive values are enough to show how quiet a state is.
const STRETCH: usize = 20;
/// A column with at most this many values, each repeated this often, steps between exact levels.
const MOST_LEVELS: usize = 10;
const LEVEL_STAYS: f64 = 0.6;
/// The resolution of exact levels, as a share of their spacing: fine enough never to blur two.
const LEVEL_RESOLUTION: f64 = 1e-3;
/// An sd must be this many times the rounding error of arithmetic on the values.
const DIGITS: f64 = 100.0;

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

/// The step of the grid that tallied values lie on: the median gap between neighbours that are both
/// repeated or, where few are, the smallest gap.
fn grid(tally: &[(f64, f64)], count: f64) -> f64 {
    let gaps = tally.windows(2).map(|pair| (pair[1].0 - pair[0].0, pair[0].1.min(pair[1].1) - 1.0));
    let smallest = gaps.clone().map(|gap| gap.0).fold(f64::INFINITY, f64::min);
    let mut gaps: Vec<_> = gaps.filter(|gap| gap.1 > 0.0).collect();
    gaps.push((smallest, CHANCE_TIES * count));
    quantile(&mut gaps, 0.5).unwrap_or(smallest)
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

/// One channel of a panel.
#[derive(Clone, Copy)]
struct Column<'a> {
    panel: &'a Panel,
    channel: usize,
}

impl Column<'_> {
    /// The values that are present in each sequence, and its weight.
    fn sequences(self) -> impl Iterator<Item = (impl Iterator<Item = f64> + Clone, f64)> {
        let values = self.panel.channels()[self.channel].values();
        self.panel.spans().filter(|(_, weight)| *weight > 0).map(move |(span, weight)| {
            (values[span].iter().copied().filter(|value| !value.is_nan()), weight as f64)
        })
    }

    /// Each value with the next one in its sequence, and the sequence's weight.
    fn successive(self) -> impl Iterator<Item = (f64, f64, f64)> {
        self.sequences().flat_map(|(values, weight)| {
            values.clone().zip(values.skip(1)).map(move |(before, after)| (before, after, weight))
        })
    }

    /// Whether `value` is mostly followed by itself.
    fn is_level(self, value: f64) -> bool {
        let (mut stays, mut leaves) = (0.0, 0.0);
        for (_, after, weight) in self.successive().filter(|pair| pair.0 == value) {
            *(if after == value { &mut stays } else { &mut leaves }) += weight;
        }
        stays > LEVEL_STAYS * (stays + leaves)
    }

    /// Whether, among the values within `radius` of it, `heap` is a fault of recording: it has others on
    /// both sides, and comes and goes at random. At an edge, as zeros are among amounts of rain, or in
    /// runs, it is a regime.
    fn is_scattered(self, heap: f64, radius: f64) -> bool {
        let is_near = |value: f64| (value - heap).abs() <= radius;
        let (mut below, mut above) = (0.0, 0.0);
        for (value, weight) in self.panel.observed(self.channel).filter(|cell| is_near(cell.0)) {
            below += weight * f64::from(value < heap);
            above += weight * f64::from(value > heap);
        }
        let mut table = [[0.0; 2]; 2];
        for (before, after, weight) in self.successive() {
            if is_near(before) && is_near(after) {
                table[usize::from(before == heap)][usize::from(after == heap)] += weight;
            }
        }
        let [[neither, enters], [leaves, stays]] = table;
        let share = (stays + enters) / (neither + enters + leaves + stays);
        let correlation = (stays / (stays + leaves) - share) / (1.0 - share);
        let z = correlation * ((stays + leaves) * (1.0 - share) / share).sqrt();
        let comes_in_runs = correlation > 0.25 && z > 5.0;
        f64::min(below, above) > FLANK * (below + above) && !comes_in_runs
    }

    /// The smallest range of a stretch of values that are neither `heaps` nor all the same.
    fn quietest_range(self, heaps: &[f64], tolerance: f64) -> f64 {
        let mut quietest = f64::INFINITY;
        for (values, _) in self.sequences() {
            let is_plain =
                |value: &f64| heaps.binary_search_by(|heap| heap.total_cmp(value)).is_err();
            let values: Vec<f64> = values.map(|value| value + 0.0).filter(is_plain).collect();
            for stretch in values.chunks_exact(STRETCH) {
                let range = stretch.iter().fold(f64::MIN, |most, &value| most.max(value))
                    - stretch.iter().fold(f64::MAX, |least, &value| least.min(value));
                if range > tolerance {
                    quietest = quietest.min(range);
                }
            }
        }
        quietest
    }
}

/// The scales of one column.
pub(super) struct Scales {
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

impl Scales {
    /// `None` unless the column has two different values.
    pub fn of(panel: &Panel, channel: usize) -> Option<Self> {
        let column = Column { panel, channel };
        let (mean, variance) = mean_and_variance(panel.observed(channel))?;
        let sd = variance.sqrt();
        // Arithmetic on rounded values leaves differences in their last bits.
        let tolerance = 1e-15 * mean.abs() + 1e-13 * sd;
        let values = tally(panel.observed(channel).collect(), tolerance);
        let [(lowest, _), .., (highest, _)] = values[..] else { return None };
        let reach = (2.0 * sd).max(0.5 * (highest - mean).max(mean - lowest));

        let count = values.iter().map(|value| value.1).sum();
        let has_levels =
            values.len() <= MOST_LEVELS && values.iter().all(|value| column.is_level(value.0));
        let resolution = grid(&values, count) * if has_levels { LEVEL_RESOLUTION } else { 1.0 };
        let heaps: Vec<f64> = find_heaps(&values).iter().map(|heap| heap.0 + 0.0).collect(); // Never −0.
        drop(values);

        let changes =
            column.successive().map(|(before, after, weight)| ((after - before).abs(), weight));
        let mut changes: Vec<_> = changes.filter(|(change, _)| *change > tolerance).collect();
        // A quarter of the changes of Gaussian noise are within 0.45 sd.
        let local_sd = quantile(&mut changes, 0.25).map_or(sd, |change| (change / 0.45).min(sd));

        // A heap that comes and goes within a state must not become a state. One that does so in every
        // state can be set aside, and others are covered by the floor.
        let radius = VICINITY * local_sd;
        let is_few = heaps.len() <= super::Gaussian::MAX_HEAPS;
        let (set_aside, kept): (Vec<f64>, Vec<f64>) =
            heaps.iter().partition(|&&heap| is_few && column.is_scattered(heap, f64::INFINITY));
        let mut floor = resolution * narrowest(count);
        if kept.iter().any(|&heap| column.is_scattered(heap, radius)) {
            let mut gaps: Vec<_> = kept.windows(2).map(|pair| (pair[1] - pair[0], 1.0)).collect();
            floor = floor.max(quantile(&mut gaps, 0.5).map_or(local_sd, |gap| gap.min(local_sd)));
        }
        // Values that stay closer together than the floor show that it is too high for them.
        let quietest = column.quietest_range(&heaps, tolerance);
        if quietest < floor {
            floor = quietest / STRETCH as f64;
        }
        Some(Self { mean, reach, local_sd, floor: floor.max(DIGITS * tolerance), heaps: set_aside })
    }
}
