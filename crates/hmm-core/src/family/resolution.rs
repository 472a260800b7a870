//! What a column of measurements says about its own scale, rounding and heaping.
//!
//! Everything here follows the column's units and origin, and treats a weight as so many copies.

use std::f64::consts::PI;

use crate::{Channel, Panel};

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
/// This many distinct values within the floor of one another show a state that is quieter than it.
const CROWD: usize = 8;
/// Groups of values are separate if they lie this many of their sds apart.
const SEPARATE: f64 = 6.0;
/// A column with at most this many values, each repeated this often, steps between exact levels.
const MOST_LEVELS: usize = 10;
const LEVEL_STAYS: f64 = 0.6;
/// The resolution of exact levels, as a share of their spacing: fine enough never to blur two.
const LEVEL_RESOLUTION: f64 = 1e-3;
/// An sd must be this many times the rounding error of arithmetic on the values.
const DIGITS: f64 = 100.0;

/// The weighted mean and variance, if there is any weight.
pub(crate) fn mean_and_variance(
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
fn grid(tally: &[(f64, f64)]) -> f64 {
    let count: f64 = tally.iter().map(|value| value.1).sum();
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
}

/// The floor that some heaps call for: their spacing if other values fill the gaps between them, and
/// else the spread of the values about them.
fn floor_of_heaps(tally: &[(f64, f64)], heaps: &[f64]) -> f64 {
    let mut gaps: Vec<_> = heaps.windows(2).map(|pair| (pair[1] - pair[0], 1.0)).collect();
    let Some(spacing) = quantile(&mut gaps, 0.5) else { return f64::INFINITY };
    let distance = |value: f64| {
        let above = heaps.partition_point(|&heap| heap < value);
        let near = &heaps[above.saturating_sub(1)..heaps.len().min(above + 1)];
        near.iter().map(|heap| (heap - value).abs()).fold(f64::INFINITY, f64::min)
    };
    let distances = tally.iter().map(|&(value, weight)| (distance(value), weight));
    let mut distances: Vec<_> = distances.filter(|distance| distance.0 > 0.0).collect();
    // Half of Gaussian noise is within 0.675 sd.
    let spread = quantile(&mut distances, 0.5).map_or(spacing, |median| median / 0.675);
    if spread * SEPARATE < spacing { spread } else { spacing }
}

/// Where values are repeated on a grid as coarse as `floor` allows for, and the floor elsewhere, if
/// values there lie closer together than that.
fn find_relief(tally: &[(f64, f64)], heaps: &[f64], floor: f64, count: f64) -> Option<Relief> {
    let ties: Vec<f64> = tally.iter().filter(|value| value.1 > 1.0).map(|value| value.0).collect();
    let stands_alone = |&index: &usize| {
        let others = [index.wrapping_sub(1), index + 1].map(|other| ties.get(other));
        others.into_iter().flatten().all(|other| (other - ties[index]).abs() > floor / SEPARATE)
    };
    let coarse = (0..ties.len()).filter(stands_alone).map(|index| ties[index]);
    let is_crowded = |value: &f64| {
        let [first, last] =
            [-0.5, 0.5].map(|side| tally.partition_point(|other| other.0 < value + side * floor));
        last - first >= CROWD
    };
    // A tie within a crowd of other values is chance.
    let guarded = coarse.filter(|value| !is_crowded(value)).chain(heaps.iter().copied());
    let (low, high) =
        guarded.fold((f64::MAX, f64::MIN), |(low, high), at| (low.min(at), high.max(at)));
    let band = [low - floor, high + floor];
    let is_outside = |value: &(f64, f64)| !(band[0]..=band[1]).contains(&value.0);
    let outside: Vec<_> = tally.iter().copied().filter(is_outside).collect();
    // The tails of the rounded values are crowded too, but run on into the rest.
    let is_quiet_state = |group: &[(f64, f64)]| {
        let (first, last) = (group[0].0, group[group.len() - 1].0);
        let margin = 0.5 * SEPARATE * (last - first);
        let [from, to] = [first - margin, last + margin]
            .map(|end| tally.partition_point(|other| other.0 <= end));
        group.len() >= CROWD && last - first < floor && to - from == group.len()
    };
    let has_crowd = outside.chunk_by(|a, b| b.0 - a.0 <= floor / SEPARATE).any(is_quiet_state);
    let finer = grid(&outside) * narrowest(count);
    (low <= high && has_crowd && finer < floor).then_some(Relief { floor: finer, band })
}

/// A lower floor for states whose mean lies outside the band of the rounded values.
#[derive(Clone, Copy)]
pub(super) struct Relief {
    pub floor: f64,
    pub band: [f64; 2],
}

/// The scales of one column.
pub(super) struct Scales {
    pub mean: f64,
    /// How far from the mean a state's mean may plausibly lie.
    pub reach: f64,
    /// The spread within a state, judged from the smaller changes between steps.
    local_sd: f64,
    /// The smallest sd that the rounding or heaping of the values lets a state have.
    pub floor: f64,
    pub relief: Option<Relief>,
    /// Isolated heaps among the other values that come and go at random.
    pub heaps: Vec<f64>,
}

impl Scales {
    /// The sd that a state is expected to have.
    pub fn typical_sd(&self) -> f64 {
        self.local_sd.max(self.floor)
    }

    /// The scales of a column's positive values, and of their logarithms.
    pub fn of_positive(panel: &Panel, channel: usize) -> Option<(Self, Self)> {
        let lengths: Vec<usize> = panel.spans().map(|(span, _)| span.len()).collect();
        let of = |transform: fn(f64) -> f64| {
            let values = panel.channels()[channel].values().iter();
            let values = values.map(|&value| if value > 0.0 { transform(value) } else { f64::NAN });
            let own = Panel::new(&lengths, vec![Channel::new(values.collect())]).ok()?;
            Self::of(&own.with_weights(panel.weights().to_vec()).ok()?, 0)
        };
        of(|value| value).zip(of(f64::ln))
    }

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
        // A few strays among rounded values, such as imputed ones, must not hide their grid.
        let repeated: Vec<_> = values.iter().copied().filter(|value| value.1 > 1.0).collect();
        let strays = (values.len() - repeated.len()) as f64;
        let usual =
            if strays < CHANCE_TIES * count && repeated.len() > 1 { &repeated } else { &values };
        let resolution = grid(usual) * if has_levels { LEVEL_RESOLUTION } else { 1.0 };
        let found = find_heaps(usual);
        let heaps: Vec<f64> = found.iter().map(|heap| heap.0 + 0.0).collect(); // Never −0.

        let changes =
            column.successive().map(|(before, after, weight)| ((after - before).abs(), weight));
        let mut changes: Vec<_> = changes.filter(|(change, _)| *change > tolerance).collect();
        // A quarter of the changes of Gaussian noise are within 0.45 sd.
        let local_sd = quantile(&mut changes, 0.25).map_or(sd, |change| (change / 0.45).min(sd));

        // A heap that comes and goes within a state must not become a state. One that does so in every
        // state can be set aside, and others are covered by the floor.
        let radius = VICINITY * local_sd;
        let is_few = heaps.len() <= super::Gaussian::MAX_HEAPS
            && found.iter().all(|heap| 2.0 * heap.1 < count);
        let (set_aside, kept): (Vec<f64>, Vec<f64>) =
            heaps.iter().partition(|&&heap| is_few && column.is_scattered(heap, f64::INFINITY));
        let mut floor = resolution * narrowest(count);
        if kept.iter().any(|&heap| column.is_scattered(heap, radius)) {
            floor = floor.max(floor_of_heaps(&values, &kept).min(local_sd));
        }
        let least = DIGITS * tolerance;
        let relief = find_relief(&values, &kept, floor, count).filter(|_| floor > least);
        let relief = relief.map(|relief| Relief { floor: relief.floor.max(least), ..relief });
        Some(Self { mean, reach, local_sd, floor: floor.max(least), relief, heaps: set_aside })
    }
}
