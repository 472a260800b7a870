//! Finds the ends of a cut sequence's pieces by walking along it. With many states this beats
//! transfer matrices, which cost a pass for each state.

use std::ops::Range;

use super::emission::{TILE, tiles};
use super::links::Links;
use super::pass::{BUFFERS, Buffers, Pass};
use crate::MAX_STATES;
use crate::simd::{LANES, Lanes, Walker, pad_matrix, sized};

impl Pass<'_> {
    /// Writes the entries of all pieces and, if asked, their exits. Returns their log-likelihood.
    pub fn walk(&self, with_exits: bool, links: &mut Links) -> f64 {
        let (states, parameters, series) =
            (self.states(), self.emitter.parameters, &self.layout.series);
        BUFFERS.with_borrow_mut(|buffers| {
            let (mut log_likelihood, mut loaded) = (0.0, usize::MAX);
            pad_matrix(states, |from, to| parameters.row(from)[to], &mut buffers.matrix);
            for pieces in series {
                let mut walker = Walker::new(parameters.initial());
                for piece in pieces.clone() {
                    if piece > pieces.start {
                        links.set_entry(piece, walker.filtered());
                    }
                    log_likelihood += self.cross(piece, false, &mut walker, &mut loaded, buffers);
                }
                log_likelihood += walker.log_likelihood();
            }
            if !with_exits {
                return log_likelihood;
            }
            pad_matrix(states, |to, from| parameters.row(from)[to], &mut buffers.matrix);
            for &Range { start, end } in series.iter().rev() {
                let mut walker = Walker::new(&[1.0; MAX_STATES][..states]);
                for piece in (start + 1..end).rev() {
                    self.cross(piece, true, &mut walker, &mut loaded, buffers);
                    links.set_exit(piece - 1, walker.predicted());
                }
                if walker.log_likelihood().is_nan() {
                    return f64::NAN;
                }
            }
            log_likelihood
        })
    }

    /// Walks over one piece. If its batch is not the `loaded` one, computes that batch's densities
    /// first, and returns the log-likelihood divided out of them.
    fn cross(
        &self,
        piece: usize,
        reversed: bool,
        walker: &mut Walker,
        loaded: &mut usize,
        buffers: &mut Buffers,
    ) -> f64 {
        let (states, batch, lane) =
            (self.states(), &self.layout.batches[piece / LANES], piece % LANES);
        let (densities, mut shift) =
            (sized(&mut buffers.densities, batch.rows.len() * states), Lanes::ZERO);
        if std::mem::replace(loaded, piece / LANES) != piece / LANES {
            for (tile, densities) in
                tiles(batch.rows.clone()).zip(densities.chunks_mut(TILE * states))
            {
                self.emitter.densities(tile, &mut buffers.scratch, densities, &mut shift);
            }
        }
        let own = &densities[..batch.lane(lane).len() * states];
        walker.advance(self.emitter.level, &buffers.matrix, own, lane, reversed);
        shift.sum()
    }
}
