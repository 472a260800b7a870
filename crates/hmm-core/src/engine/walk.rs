//! Finds the ends of a cut sequence's pieces by walking along it. With many states this beats
//! transfer matrices, which cost a pass for each state.

use super::emission::{TILE, tiles};
use super::links::Links;
use super::pass::{BUFFERS, Buffers, Job, Pass};
use crate::simd::{LANES, Lanes, Walker, pad_matrix, sized};
use crate::{Generator, MAX_STATES};

impl Pass<'_> {
    /// Writes the ends that `job` needs of all pieces, and returns their log-likelihood.
    pub fn walk(&self, job: Job, links: &mut Links) -> f64 {
        BUFFERS.with_borrow_mut(|buffers| {
            let backward = job.looks_ahead().then(|| self.walk_back(links, buffers));
            let forward = self.walk_on(job.stream(&[]), links, buffers);
            backward.filter(|_| !forward.is_nan()).unwrap_or(forward)
        })
    }

    /// Writes the exits, and returns the log-likelihood.
    fn walk_back(&self, links: &mut Links, buffers: &mut Buffers) -> f64 {
        let (states, parameters) = (self.states(), self.emitter.parameters);
        let (mut log_likelihood, mut loaded) = (0.0, usize::MAX);
        pad_matrix(states, |to, from| parameters.row(from)[to], &mut buffers.matrix);
        for pieces in self.layout.series.iter().rev() {
            let mut walker = Walker::new(&[1.0; MAX_STATES][..states]);
            for piece in pieces.clone().rev() {
                log_likelihood += self.cross(piece, true, &mut walker, &mut loaded, buffers);
                if piece > pieces.start {
                    links.set_exit(piece - 1, walker.predicted());
                }
            }
            log_likelihood += walker.log_likelihood(parameters.initial());
        }
        log_likelihood
    }

    /// Writes the entries, and returns the log-likelihood. With a generator it draws the state at
    /// each cut and goes on from that state alone, so what it returns only tells of underflow.
    fn walk_on(&self, mut rng: Option<Generator>, links: &mut Links, buffers: &mut Buffers) -> f64 {
        let (states, parameters) = (self.states(), self.emitter.parameters);
        let (mut log_likelihood, mut loaded) = (0.0, usize::MAX);
        let (ones, certain) = (&[1.0; MAX_STATES][..states], &mut [0.0; MAX_STATES][..states]);
        pad_matrix(states, |from, to| parameters.row(from)[to], &mut buffers.matrix);
        for pieces in &self.layout.series {
            let mut walker = Walker::new(parameters.initial());
            for piece in pieces.clone() {
                if piece > pieces.start {
                    links.set_entry(piece, walker.filtered());
                    if let Some(rng) = &mut rng {
                        log_likelihood += walker.log_likelihood(ones);
                        links.draw_cut(piece, rng, certain);
                        let drawn = certain.iter().position(|&share| share > 0.0).unwrap_or(0);
                        walker = Walker::new(parameters.row(drawn));
                    }
                }
                log_likelihood += self.cross(piece, false, &mut walker, &mut loaded, buffers);
            }
            log_likelihood += walker.log_likelihood(ones);
        }
        log_likelihood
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
