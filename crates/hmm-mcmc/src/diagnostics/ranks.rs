//! Quantiles and the normal scores of ranks, all from one sort.

use std::f64::consts::SQRT_2;

use statrs::function::erf::erfc_inv;

/// A distinct value among the draws.
#[derive(Clone, Copy)]
struct Level {
    value: f64,
    /// How many ranked draws are at most `value`.
    end: usize,
}

#[derive(Default)]
pub(super) struct Ranks {
    /// Stretches of equal consecutive draws, as value and length. Each is sorted as one item, since
    /// Metropolis chains and discrete quantities mostly repeat themselves.
    runs: Vec<(f64, usize)>,
    keys: Vec<u64>,
    sorted_runs: Vec<(f64, usize)>,
    /// In increasing order.
    levels: Vec<Level>,
    run_of_draw: Vec<usize>,
    level_of_run: Vec<usize>,
    /// The draws that count for quantiles but take no rank, in increasing order.
    unranked: Vec<f64>,
    level_scores: Vec<f64>,
    /// The levels by rising distance from the median, each with the bits of that distance.
    outwards: Vec<(u64, usize)>,
    table: NormalScores,
}

impl Ranks {
    /// Takes finite draws, of which the first `ranked` are given ranks.
    pub fn sort(&mut self, values: &[f64], ranked: usize) {
        self.unranked.clear();
        self.unranked.extend(&values[ranked..]);
        self.unranked.sort_by(f64::total_cmp);
        self.table.prepare(ranked);
        self.find_runs(&values[..ranked]);
        let index_mask = self.sort_runs();

        // A loop of its own lets these scattered reads overlap.
        self.sorted_runs.clear();
        self.sorted_runs.extend(self.keys.iter().map(|key| self.runs[(key & index_mask) as usize]));
        self.levels.clear();
        self.level_of_run.resize(self.runs.len(), 0);
        let mut end = 0;
        for (key, &(value, length)) in self.keys.iter().zip(&self.sorted_runs) {
            end += length;
            match self.levels.last_mut() {
                Some(level) if level.value == value => level.end = end,
                _ => self.levels.push(Level { value, end }),
            }
            self.level_of_run[(key & index_mask) as usize] = self.levels.len() - 1;
        }
    }

    fn find_runs(&mut self, values: &[f64]) {
        self.runs.resize(values.len(), (0.0, 0));
        self.run_of_draw.resize(values.len(), 0);
        let (mut count, mut length, mut previous) = (0, 0, f64::NAN);
        for (&value, run) in values.iter().zip(&mut self.run_of_draw) {
            // Arithmetic in place of a branch that no processor could predict.
            let repeats = usize::from(value == previous);
            count += 1 - repeats;
            length = length * repeats + 1;
            *run = count - 1;
            self.runs[*run] = (value, length);
            previous = value;
        }
        self.runs.truncate(count);
    }

    /// Sorts one word a run, its index in place of its value's last bits, and returns the mask of
    /// the index. The few runs that differ only in those bits are put in order afterwards.
    fn sort_runs(&mut self) -> u64 {
        let mask = self.runs.len().next_power_of_two() as u64 - 1;
        self.keys.clear();
        let indexed = self.runs.iter().enumerate();
        self.keys.extend(indexed.map(|(index, run)| ordered_bits(run.0) & !mask | index as u64));
        self.keys.sort_unstable();
        for close in self.keys.chunk_by_mut(|a, b| a ^ b <= mask).filter(|close| close.len() > 1) {
            close.sort_unstable_by_key(|key| ordered_bits(self.runs[(key & mask) as usize].0));
        }
        mask
    }

    /// The quantile of all draws, by linear interpolation.
    pub fn quantile(&self, probability: f64) -> f64 {
        let (low, high, _) = self.neighbours(probability);
        self.threshold(probability).clamp(low, high)
    }

    /// The quantile rounded as ArviZ rounds it, which decides the side that tied draws fall on.
    pub fn threshold(&self, probability: f64) -> f64 {
        let (low, high, weight) = self.neighbours(probability);
        (1.0 - weight) * low + weight * high
    }

    fn neighbours(&self, probability: f64) -> (f64, f64, f64) {
        let count = self.run_of_draw.len() + self.unranked.len();
        let place = count as f64 * probability + (1.0 - probability);
        let below = (place as usize).clamp(1, count);
        (self.nth(below - 1), self.nth(below.min(count - 1)), place.fract())
    }

    /// The draw with `index` others before it in increasing order.
    fn nth(&self, index: usize) -> f64 {
        let mut passed = 0;
        for &value in &self.unranked {
            let levels_below = self.levels.partition_point(|level| level.value < value);
            match (self.start(levels_below) + passed).cmp(&index) {
                std::cmp::Ordering::Less => passed += 1,
                std::cmp::Ordering::Equal => return value,
                std::cmp::Ordering::Greater => break,
            }
        }
        self.nth_ranked(index - passed)
    }

    fn nth_ranked(&self, index: usize) -> f64 {
        self.levels[self.levels.partition_point(|level| level.end <= index)].value
    }

    fn start(&self, level: usize) -> usize {
        level.checked_sub(1).map_or(0, |below| self.levels[below].end)
    }

    /// Each ranked draw's normal score.
    pub fn scores(&mut self) -> impl Iterator<Item = f64> {
        self.level_scores.clear();
        let mut start = 0;
        for level in &self.levels {
            self.level_scores.push(self.table.of_ranks(start, level.end));
            start = level.end;
        }
        self.scores_by_draw()
    }

    /// The normal score of each ranked draw's distance from the median. Walking outwards from the
    /// median meets the distances in order.
    pub fn folded_scores(&mut self) -> impl Iterator<Item = f64> {
        let middle = self.run_of_draw.len() / 2;
        let median = self.nth_ranked(middle - 1).midpoint(self.nth_ranked(middle));
        let levels = &self.levels;
        let distance = |level: usize| {
            let value = levels.get(level).map_or(f64::NAN, |level| level.value);
            // Bits order such numbers, put NaN last, and are compared sooner.
            (value - median).abs().to_bits()
        };
        let mut high = levels.partition_point(|level| level.value < median);
        let mut low = high.wrapping_sub(1);
        self.outwards.clear();
        self.outwards.extend(levels.iter().map(|_| {
            let (below, above) = ((distance(low), low), (distance(high), high));
            let is_below = below.0 < above.0;
            (low, high) = (low.wrapping_sub(is_below.into()), high + usize::from(!is_below));
            std::hint::select_unpredictable(is_below, below, above)
        }));
        self.level_scores.resize(levels.len(), 0.0);
        let mut start = 0;
        for tied in self.outwards.chunk_by(|a, b| a.0 == b.0) {
            let draws = tied.iter().map(|&(_, level)| levels[level].end - self.start(level));
            let end = start + draws.sum::<usize>();
            let score = self.table.of_ranks(start, end);
            tied.iter().for_each(|&(_, level)| self.level_scores[level] = score);
            start = end;
        }
        self.scores_by_draw()
    }

    fn scores_by_draw(&self) -> impl Iterator<Item = f64> {
        self.run_of_draw.iter().map(|&run| self.level_scores[self.level_of_run[run]])
    }
}

/// Bits that compare as integers the way the numbers compare.
fn ordered_bits(value: f64) -> u64 {
    let bits = value.to_bits();
    bits ^ ((bits.cast_signed() >> 63).cast_unsigned() | 1 << 63)
}

/// Blom's scores for whole and half ranks, each computed when first needed.
#[derive(Default)]
struct NormalScores {
    /// Indexed by twice the rank less one, up to the median; the rest follow by symmetry.
    lower: Vec<f64>,
}

impl NormalScores {
    fn prepare(&mut self, count: usize) {
        if self.lower.len() != count + 1 {
            self.lower = vec![f64::NAN; count + 1];
        }
    }

    /// The score of the average rank of the sorted draws `start..end`.
    fn of_ranks(&mut self, start: usize, end: usize) -> f64 {
        let count = self.lower.len() - 1;
        let index = (start + end).min(2 * count - start - end);
        let score = &mut self.lower[index];
        if score.is_nan() {
            let rank = (index + 1) as f64 / 2.0;
            *score = -SQRT_2 * erfc_inv(2.0 * (rank - 0.375) / (count as f64 + 0.25));
        }
        if start + end > count { -*score } else { *score }
    }
}
