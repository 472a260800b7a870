//! The transfer matrices of the pieces of cut sequences.

use super::emission::{Emitter, tiles};
use super::layout::Batch;
use super::pass::{BUFFERS, Pass};
use crate::MAX_STATES;
use crate::simd::{self, Front, LANES, Lanes, sized};

impl Pass<'_> {
    /// Writes the transfer matrices of a batch of pieces, and returns the log-likelihood divided out
    /// of them. It runs one pass from each state until they have forgotten their starts, then one alone.
    pub fn transfer(&self, batch: &Batch, matrices: &mut [Lanes]) -> f64 {
        let (states, Emitter { level, parameters, .. }) = (self.states(), self.emitter);
        BUFFERS.with_borrow_mut(|buffers| {
            let fronts = sized(&mut buffers.fronts, states);
            for (from, front) in fronts.iter_mut().enumerate() {
                self.start(batch, front, |to, _| parameters.row(from)[to]);
            }
            let (mut ratios, mut running) = ([Lanes::ONE; MAX_STATES], states);
            for tile in tiles(batch.rows.clone()) {
                let size = tile.len() * states;
                let (densities, copy) = sized(&mut buffers.densities, 2 * size).split_at_mut(size);
                let (filtered, scratch) =
                    (sized(&mut buffers.filtered, size), &mut buffers.scratch);
                let source = if running == 1 {
                    self.emitter.source(tile, scratch, densities)
                } else {
                    self.emitter.densities(tile, scratch, densities, &mut fronts[0].shift);
                    None
                };
                for (from, front) in fronts[..running].iter_mut().enumerate().rev() {
                    // A pass rescales its densities, so only the last may have the originals.
                    let densities = if from == 0 {
                        &mut *densities
                    } else {
                        copy.copy_from_slice(densities);
                        &mut *copy
                    };
                    simd::forward(
                        level,
                        parameters.transition(),
                        front,
                        source,
                        densities,
                        filtered,
                    );
                    matrices[from * states..][..states].copy_from_slice(&filtered[size - states..]);
                }
                if running > 1 && fronts[1..].iter().all(|front| is_proportional(front, &fronts[0]))
                {
                    fronts
                        .iter()
                        .zip(&mut ratios)
                        .for_each(|(front, ratio)| *ratio = relative(front, &fronts[0], true));
                    running = 1;
                }
            }
            for from in 1..states {
                let (source, ratio) = if running == 1 {
                    (0, ratios[from])
                } else {
                    (from, relative(&fronts[from], &fronts[0], false))
                };
                for to in 0..states {
                    let end = matrices[source * states + to];
                    matrices[from * states + to] =
                        Lanes(std::array::from_fn(|lane| end.0[lane] * ratio.0[lane]));
                }
            }
            let scale = |lane: usize| {
                batch.weights.0[lane]
                    * (fronts[0].shift.0[lane]
                        + fronts[0].exponent.0[lane] * std::f64::consts::LN_2)
            };
            if fronts.iter().any(|front| front.underflowed) {
                f64::NAN
            } else {
                (0..LANES).map(scale).sum()
            }
        })
    }
}

/// Whether two passes now differ by a factor alone, to rounding.
fn is_proportional(a: &Front, b: &Front) -> bool {
    a.predicted.iter().zip(&b.predicted).all(|(ours, theirs)| {
        (0..LANES).fold(true, |close, lane| {
            let (ours, theirs) = (ours.0[lane] * b.total.0[lane], theirs.0[lane] * a.total.0[lane]);
            close & ((ours - theirs).abs() <= 1e-13 * theirs)
        })
    })
}

/// The scale of `a` over that of `b`, with or without their remaining totals.
fn relative(a: &Front, b: &Front, with_totals: bool) -> Lanes {
    let totals = |lane: usize| if with_totals { a.total.0[lane] / b.total.0[lane] } else { 1.0 };
    Lanes(std::array::from_fn(|lane| {
        2_f64.powi((a.exponent.0[lane] - b.exponent.0[lane]) as i32) * totals(lane)
    }))
}
