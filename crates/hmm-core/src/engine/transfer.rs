//! The transfer matrices of the pieces of cut sequences.

use std::array::from_fn;
use std::f64::consts::LN_2;

use super::emission::{Emitter, tiles};
use super::layout::Batch;
use super::pass::{BUFFERS, Buffers, Pass};
use crate::simd::{self, LANES, Lanes, Transfer, sized};

impl Pass<'_> {
    /// Writes the transfer matrices of a batch of pieces, and returns the log-likelihood divided out
    /// of them. It runs one pass from each state until they have forgotten their starts, then one alone.
    pub fn transfer(&self, batch: &Batch, matrix: &mut [Lanes]) -> f64 {
        let (states, Emitter { level, parameters, .. }) = (self.states(), self.emitter);
        let (initial, transition) = (parameters.initial(), parameters.transition());
        for (weights, row) in matrix.chunks_exact_mut(states).zip(transition.chunks_exact(states)) {
            for ((weight, &opening), &moving) in weights.iter_mut().zip(initial).zip(row) {
                weight.0 = from_fn(|lane| if batch.opens(lane) { opening } else { moving });
            }
        }
        BUFFERS.with_borrow_mut(|Buffers { front, densities, filtered, scratch, .. }| {
            front.start(initial.iter().map(|_| Lanes::ZERO));
            let mut all = Transfer { matrix, front, is_fresh: true };
            let (mut have_met, mut last_row) = (false, None);
            for tile in tiles(batch.rows.clone()) {
                let densities = sized(densities, tile.len() * states);
                let source = self.emitter.source(tile.clone(), scratch, densities);
                let done = if have_met {
                    Some(0)
                } else {
                    all.advance(level, transition, source, densities)
                };
                have_met = done.is_some();
                if let Some(done) = done.filter(|&done| done < tile.len()) {
                    let (source, rest) =
                        (source.map(|source| source.after(done)), &mut densities[done * states..]);
                    simd::forward(
                        level,
                        transition,
                        all.front,
                        source,
                        rest,
                        sized(filtered, rest.len()),
                    );
                    last_row = Some(rest.len() - states);
                }
            }
            if let Some(last_row) = last_row {
                for weights in all.matrix.chunks_exact_mut(states) {
                    let total: [f64; LANES] =
                        from_fn(|lane| weights.iter().map(|weight| weight.0[lane]).sum());
                    for (weight, end) in weights.iter_mut().zip(&filtered[last_row..]) {
                        weight.0 = from_fn(|lane| total[lane] * end.0[lane]);
                    }
                }
            }
            let scale = |lane: usize| front.shift.0[lane] + front.exponent.0[lane] * LN_2;
            let weighted = Lanes(from_fn(|lane| batch.weights.0[lane] * scale(lane)));
            if front.underflowed { f64::NAN } else { weighted.sum() }
        })
    }
}
