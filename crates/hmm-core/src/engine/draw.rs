//! Draws the paths of a filtered batch, and counts them.

use super::emission::{Emitter, tiles};
use super::layout::Batch;
use super::pass::{Buffers, Pass, Tally};
use super::spread::spread;
use crate::Generator;
use crate::simd::{self, Ending, LANES, LaneGenerator, Lanes, sized};

/// The most copies of a sequence whose paths are drawn one by one: a lane's path costs about a
/// fortieth of the K² binomial draws that serve any number.
pub(super) fn most_paths(states: usize) -> f64 {
    (40 * states * states) as f64
}

impl Pass<'_> {
    /// Draws a path for each copy of each lane. With `keep`, the last ones stay in `buffers.densities`.
    pub fn sample(
        &self,
        batch: &Batch,
        ending: Ending<'_>,
        rng: &mut LaneGenerator,
        buffers: &mut Buffers,
        tally: &mut Tally,
        keep: bool,
    ) {
        let (states, rows, Emitter { level, parameters, .. }) =
            (self.states(), batch.rows.len(), self.emitter);
        let (entry, filtered) = buffers.filtered[..(rows + 1) * states].split_at(states);
        let stride = batch.stride();
        let masks = sized(&mut buffers.masks, stride * states);
        masks.fill(0);
        let mut copies = batch.weights;
        while copies.0.iter().any(|&left| left > 0.0) {
            simd::sample(
                level,
                parameters.transition(),
                Ending { weights: &copies, ..ending },
                filtered,
                rng,
                masks,
            );
            copies.0.iter_mut().for_each(|left| *left -= 1.0);
            simd::count_pairs(level, masks, masks, 1, stride, &mut tally.counts.transition);
            for (to, first) in masks.iter().step_by(stride).enumerate() {
                tally.counts.initial[to] += f64::from((first & batch.opening).count_ones());
                let continuing = first & !batch.opening;
                for lane in (0..LANES)
                    .take_while(|lane| continuing >> lane != 0)
                    .filter(|lane| continuing >> lane & 1 == 1)
                {
                    entry.iter().enumerate().for_each(|(from, entry)| {
                        tally.counts.transition[from * states + to] += entry.0[lane]
                    });
                }
            }
            if !keep && !batch.masks.is_empty() {
                simd::count_pairs(
                    level,
                    &self.layout.masks[batch.masks.clone()],
                    masks,
                    0,
                    stride,
                    &mut tally.by_symbol[states..],
                );
                continue;
            }
            for tile in tiles(batch.rows.clone()) {
                let row = tile.start - batch.rows.start;
                let weights = &mut buffers.densities[if keep { row * states } else { 0 }..]
                    [..tile.len() * states];
                simd::expand_masks(level, &masks[row..], stride, states, weights);
                self.emitter.absorb(
                    tile,
                    weights,
                    &mut buffers.scratch,
                    &mut tally.by_symbol,
                    &mut tally.counts,
                );
            }
        }
    }

    /// Draws the paths of lanes with many copies, by dividing the copies at each step.
    pub fn sample_heavy(
        &self,
        batch: &Batch,
        rng: &mut Generator,
        buffers: &mut Buffers,
        tally: &mut Tally,
    ) {
        let (states, transition) = (self.states(), self.emitter.parameters.transition());
        let weights = &mut buffers.densities[..batch.rows.len() * states];
        weights.fill(Lanes::ZERO);
        for lane in (0..LANES).filter(|&lane| batch.weights.0[lane] > 0.0) {
            let weigh = |row: usize, next: Option<usize>, out: &mut [f64]| {
                for (state, (weight, filtered)) in
                    out.iter_mut().zip(&buffers.filtered[(row + 1) * states..]).enumerate()
                {
                    *weight = filtered.0[lane]
                        * next.map_or(1.0, |next| transition[state * states + next]);
                }
            };
            let visit = |row: usize, copies: &[f64]| {
                weights[row * states..]
                    .iter_mut()
                    .zip(copies)
                    .for_each(|(weight, &copies)| weight.0[lane] = copies)
            };
            spread(
                batch.lane(lane).len(),
                batch.weights.0[lane],
                Some(rng),
                &mut tally.counts,
                weigh,
                visit,
            );
        }
        self.absorb(batch, buffers, tally);
    }
}
