//! The recursions where each step of each lane has its own weights.
//!
//! A *node* is a state, or a history of states. An *edge* leads from a node at one step to a node at the
//! next, and its weight is a chance times a density.

use fearless_simd::prelude::*;
use fearless_simd::{dispatch, f64x8, mask64x8};

use super::{Lanes, VectorLevel, math};

/// Below this total in one step, what has underflowed might have mattered.
const SAFE_STEP: f64 = 1e-100;

/// The node that an edge leads from, and the columns that hold its two factors.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Edge {
    pub from: usize,
    pub chance: usize,
    pub density: usize,
}

/// The weights of the rows of one batch.
#[derive(Clone, Copy)]
pub(crate) struct Lattice<'a> {
    pub level: VectorLevel,
    /// Sorted by where they lead. Equally many lead to each node.
    pub edges: &'a [Edge],
    pub nodes: usize,
    /// Columns that lie `stride` apart, none with a value above 1. The batch starts at row `first`.
    pub chances: &'a [Lanes],
    pub densities: &'a [Lanes],
    pub stride: usize,
    pub first: usize,
}

/// Where a backward pass adds each edge's share of each row, laid out as the lattice's own columns.
pub(crate) struct Flows<'a> {
    pub by_chance: &'a mut [Lanes],
    pub by_density: &'a mut [Lanes],
}

impl Lattice<'_> {
    #[inline(always)]
    fn weight<S: Simd>(&self, simd: S, edge: &Edge, row: usize) -> f64x8<S> {
        let place = |column: usize| column * self.stride + self.first + row;
        self.chances[place(edge.chance)].load(simd) * self.densities[place(edge.density)].load(simd)
    }

    /// Runs forward over as many rows as there are `scales`, from each of several starts at once.
    /// `filtered` has each start's node weights before the first row, and gets those after each row, or
    /// if it has room for two rows only, after every other one in turn. A row is multiplied by a power
    /// of two, which goes to `scales`. Returns the logarithm taken out, or `None` after underflow.
    pub fn forward(
        self,
        starts: usize,
        filtered: &mut [Lanes],
        scales: &mut [Lanes],
    ) -> Option<Lanes> {
        let (size, arrivals) = (starts * self.nodes, self.edges.len() / self.nodes);
        let is_kept = filtered.len() > scales.len() * size;
        dispatch!(self.level.level, simd => {
            let zero = f64x8::splat(simd, 0.0);
            let (mut exponent, mut safe) = (zero, mask64x8::splat(simd, true));
            for (row, kept_scale) in scales.iter_mut().enumerate() {
                let (before, after) = match (is_kept, row % 2) {
                    (true, _) => filtered[row * size..][..2 * size].split_at_mut(size),
                    (false, 0) => filtered[..2 * size].split_at_mut(size),
                    (false, _) => {
                        let (even, odd) = filtered[..2 * size].split_at_mut(size);
                        (odd, even)
                    }
                };
                let (mut least, mut most) = (f64x8::splat(simd, f64::MAX), zero);
                for (before, after) in before.chunks_exact(self.nodes).zip(after.chunks_exact_mut(self.nodes)) {
                    let mut total = zero;
                    for (edges, after) in self.edges.chunks_exact(arrivals).zip(after) {
                        let mut sum = zero;
                        for edge in edges {
                            sum = self.weight(simd, edge, row).mul_add(before[edge.from].load(simd), sum);
                        }
                        after.store(sum);
                        total += sum;
                    }
                    (least, most) = (least.min(total), most.max(total));
                }
                let (power, scale) = math::magnitude(most);
                safe &= least.simd_gt(SAFE_STEP);
                exponent += power;
                kept_scale.store(scale);
                for weight in after {
                    weight.store(weight.load(simd) * scale);
                }
            }
            safe.all_true().then_some(Lanes((exponent * std::f64::consts::LN_2).to_array()))
        })
    }

    /// Runs backward over the rows that [`forward`](Self::forward) has kept from one start. `future` has
    /// the weight of what follows each node, scaled so that the shares sum to each lane's copies, and
    /// then as much spare room.
    pub fn backward(
        self,
        filtered: &[Lanes],
        scales: &[Lanes],
        future: &mut [Lanes],
        flows: Flows<'_>,
    ) {
        let arrivals = self.edges.len() / self.nodes;
        let (mut later, mut earlier) = future.split_at_mut(self.nodes);
        dispatch!(self.level.level, simd => {
            for (row, scale) in scales.iter().enumerate().rev() {
                let before = &filtered[row * self.nodes..][..self.nodes];
                let place = |column: usize| column * self.stride + self.first + row;
                earlier.fill(Lanes::ZERO);
                for (edges, later) in self.edges.chunks_exact(arrivals).zip(&*later) {
                    let later = later.load(simd) * scale.load(simd);
                    for edge in edges {
                        let onward = self.weight(simd, edge, row) * later;
                        let share = onward * before[edge.from].load(simd);
                        for (total, term) in [
                            (&mut earlier[edge.from], onward),
                            (&mut flows.by_chance[place(edge.chance)], share),
                            (&mut flows.by_density[place(edge.density)], share),
                        ] {
                            total.store(total.load(simd) + term);
                        }
                    }
                }
                std::mem::swap(&mut later, &mut earlier);
            }
        });
    }
}
