//! Ties the pieces of a cut sequence together, exactly, through their transfer matrices.
//!
//! Entry (i, j) of a piece's matrix is proportional to the probability of its observations and of
//! ending in j, given state i just before it. With the states at the cuts summed out or drawn,
//! the pieces are as independent as separate sequences.

use std::ops::Range;

use crate::simd::{LANES, Lanes};
use crate::{Generator, random, simplex};

#[derive(Clone, Debug, Default)]
pub(super) struct Links {
    states: usize,
    /// For each batch, the rows of its pieces' matrices.
    pub transfers: Vec<Lanes>,
    /// For each batch, the log-likelihood divided out of them.
    pub scales: Vec<f64>,
    /// For each batch, the state distribution just before its pieces; zero where one opens a sequence.
    entries: Vec<Lanes>,
    /// For each batch, the likelihood of what follows its pieces.
    exits: Vec<Lanes>,
}

impl Links {
    pub fn reset(&mut self, batches: usize, states: usize) {
        self.states = states;
        self.scales.resize(batches, 0.0);
        self.transfers.resize(batches * states * states, Lanes::ZERO);
        for (ends, neutral) in [(&mut self.entries, Lanes::ZERO), (&mut self.exits, Lanes::ONE)] {
            ends.clear();
            ends.resize(batches * states, neutral);
        }
    }

    /// The entries and exits of a batch.
    pub fn ends(&self, batch: usize) -> (&[Lanes], &[Lanes]) {
        let place = batch * self.states..(batch + 1) * self.states;
        (&self.entries[place.clone()], &self.exits[place])
    }

    fn transfer(&self, piece: usize, from: usize, to: usize) -> f64 {
        self.transfers[(piece / LANES * self.states + from) * self.states + to].0[piece % LANES]
    }

    fn get(&self, ends: &[Lanes], piece: usize, state: usize) -> f64 {
        ends[piece / LANES * self.states + state].0[piece % LANES]
    }

    fn set(ends: &mut [Lanes], piece: usize, values: &[f64]) {
        ends[piece / LANES * values.len()..]
            .iter_mut()
            .zip(values)
            .for_each(|(end, &value)| end.0[piece % LANES] = value);
    }

    pub fn set_entry(&mut self, piece: usize, weights: &[f64]) {
        Self::set(&mut self.entries, piece, weights);
    }

    pub fn set_exit(&mut self, piece: usize, weights: &[f64]) {
        Self::set(&mut self.exits, piece, weights);
    }

    /// Filters along one sequence's pieces, and returns the log-likelihood that the matrices hold.
    pub fn filter(&mut self, pieces: Range<usize>) -> f64 {
        let mut filtered = [0.0; crate::MAX_STATES];
        let filtered = &mut filtered[..self.states];
        let mut log_likelihood = 0.0;
        for piece in pieces.clone() {
            for (to, weight) in filtered.iter_mut().enumerate() {
                // An opening piece starts from the initial distribution in every row.
                *weight = if piece == pieces.start {
                    self.transfer(piece, 0, to)
                } else {
                    (0..self.states)
                        .map(|from| {
                            self.get(&self.entries, piece, from) * self.transfer(piece, from, to)
                        })
                        .sum()
                };
            }
            log_likelihood += simplex::normalize(filtered).ln();
            if piece + 1 < pieces.end {
                Self::set(&mut self.entries, piece + 1, filtered);
            }
        }
        log_likelihood
    }

    /// After [`filter`](Self::filter), works backwards to each piece's exit. With a generator it
    /// draws the state at each cut, and both sides of the cut are then certain of it.
    pub fn close(&mut self, pieces: Range<usize>, mut rng: Option<&mut Generator>) {
        let mut exit = [0.0; crate::MAX_STATES];
        let exit = &mut exit[..self.states];
        for piece in (pieces.start + 1..pieces.end).rev() {
            for (from, weight) in exit.iter_mut().enumerate() {
                *weight = (0..self.states)
                    .map(|to| self.transfer(piece, from, to) * self.get(&self.exits, piece, to))
                    .sum();
            }
            simplex::normalize(exit);
            self.set_exit(piece - 1, exit);
            if let Some(rng) = rng.as_deref_mut() {
                self.draw_cut(piece, rng, exit);
            }
        }
    }

    /// Draws the state just before `piece`, given its entry and the exit before it. Both are then
    /// certain of that state, and so is `certain`.
    pub fn draw_cut(&mut self, piece: usize, rng: &mut Generator, certain: &mut [f64]) {
        for (state, weight) in certain.iter_mut().enumerate() {
            *weight =
                self.get(&self.entries, piece, state) * self.get(&self.exits, piece - 1, state);
        }
        random::multinomial(1.0, rng, certain);
        self.set_entry(piece, certain);
        self.set_exit(piece - 1, certain);
    }
}
