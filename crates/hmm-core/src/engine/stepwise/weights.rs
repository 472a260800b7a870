//! The chances and the densities of each cell of a stretch, and the way back from their flows to counts.
//!
//! Each is a set of columns, end to end and as long as the stretch. A chance has a column for each move.
//! A density has one for each history, numbered with the present state as its last digit.

use crate::model::{OPENS, Stretch};
use crate::simd::{Edge, combine, dots, on_vectors, softmax};
use crate::{Counts, MAX_STATES, Model, Parameters, markov};

pub(super) struct Weights<'a> {
    pub model: &'a Model,
    pub parameters: &'a Parameters,
    /// A node is the present state and all but the earliest of those that the next density needs.
    pub nodes: usize,
    pub edges: Vec<Edge>,
    pub level_resolution: f64,
    /// The states of each history, the present one first.
    histories: Vec<Vec<usize>>,
    log_transition: Vec<f64>,
}

/// The chain's own channel in a stretch.
struct Chain<'a> {
    flags: &'a [f64],
    first: usize,
    of_moves: &'a [Vec<f64>],
    /// The covariates that decide the first state.
    of_starts: &'a [Vec<f64>],
}

impl Chain<'_> {
    fn openings(&self) -> impl Iterator<Item = usize> {
        (0..self.flags.len()).filter(|&cell| self.flags[cell] == OPENS)
    }

    fn write_start(&self, cell: usize, centred: &mut Vec<f64>) {
        centred.clear();
        centred.extend(self.of_starts.iter().map(|column| column[self.first + cell]));
    }
}

impl<'a> Weights<'a> {
    pub fn new(model: &'a Model, parameters: &'a Parameters) -> Self {
        let (states, order) = (parameters.states(), model.terms().noise_order() as u32);
        let (nodes, count) = (states.pow(order.max(1)), states.pow(order + 1));
        let edge = |index: usize| {
            let (to, earliest) = (index / states, index % states);
            let (from, history) = ((earliest * nodes + to) / states, earliest * nodes + to);
            Edge { from, chance: from % states * states + to % states, density: history % count }
        };
        let digits =
            |history: usize| (0..=order).map(|back| history / states.pow(back) % states).collect();
        Self {
            model,
            parameters,
            nodes,
            level_resolution: if model.terms().has_subjects() {
                model.level_resolution(parameters)
            } else {
                1.0
            },
            edges: (0..nodes * states).map(edge).collect(),
            histories: (0..count).map(digits).collect(),
            log_transition: parameters.transition().iter().map(|chance| chance.ln()).collect(),
        }
    }

    pub fn states(&self) -> usize {
        self.parameters.states()
    }

    pub fn histories(&self) -> usize {
        self.histories.len()
    }

    fn chain<'b>(&self, stretch: &Stretch<'b>) -> Chain<'b> {
        let own = &stretch.channels[self.model.slots().len()];
        let (of_moves, of_starts) = own.regressors().split_at(self.model.pair_width());
        let of_starts = if self.model.has_free_start() { of_starts } else { of_moves };
        Chain {
            flags: &own.values()[stretch.cells.clone()],
            first: stretch.cells.start,
            of_moves,
            of_starts,
        }
    }

    /// Writes the chances. Where a cell opens a sequence, every row is the initial distribution.
    pub fn write_chances(&self, stretch: &Stretch<'_>, out: &mut [f64], scratch: &mut [f64]) {
        let (states, chain, length) = (self.states(), self.chain(stretch), stretch.cells.len());
        for (from, row) in out.chunks_exact_mut(states * length).enumerate() {
            for (to, column) in row.chunks_exact_mut(length).enumerate() {
                let (log, slopes) =
                    (self.log_transition[from * states + to], self.parameters.pair(from, to));
                match (slopes.is_empty(), from == to) {
                    (true, _) => column.fill(self.parameters.row(from)[to]),
                    (false, true) => column.fill(log),
                    (false, false) => combine(log, slopes, chain.of_moves, chain.first, column),
                }
            }
            if !chain.of_moves.is_empty() {
                softmax(row, &mut scratch[..length]);
            }
        }
        let (mut centred, start) = (Vec::new(), &mut [0.0; MAX_STATES][..states]);
        for cell in chain.openings() {
            chain.write_start(cell, &mut centred);
            self.model.tilted_start(self.parameters, &centred, start);
            out[cell..]
                .iter_mut()
                .step_by(length)
                .zip(start.iter().cycle())
                .for_each(|(to, from)| *to = *from);
        }
    }

    /// Writes the log densities, less their constants.
    pub fn write_log_densities(&self, stretch: &Stretch<'_>, out: &mut [f64]) {
        out.fill(0.0);
        for (history, column) in
            self.histories.iter().zip(out.chunks_exact_mut(stretch.cells.len()))
        {
            self.model.add_log_density(self.parameters, history, stretch, column);
        }
    }

    /// Adds the copies of each cell that have each history to the statistics.
    pub fn absorb_densities(&self, stretch: &Stretch<'_>, flows: &[f64], counts: &mut Counts) {
        for (history, weights) in self.histories.iter().zip(flows.chunks_exact(stretch.cells.len()))
        {
            self.model.accumulate(self.parameters, history, stretch, weights, counts);
        }
    }

    /// Adds the copies that make each move to the counts. It overwrites `flows`.
    pub fn absorb_chances(
        &self,
        stretch: &Stretch<'_>,
        chances: &[f64],
        flows: &mut [f64],
        scratch: &mut [f64],
        counts: &mut Counts,
    ) {
        let (states, chain, length) = (self.states(), self.chain(stretch), stretch.cells.len());
        let mut centred = Vec::new();
        for cell in chain.openings() {
            let (mut copies, mut start) = ([0.0; MAX_STATES], [0.0; MAX_STATES]);
            for (column, flow) in flows[cell..].iter().step_by(length).enumerate() {
                copies[column % states] += flow;
            }
            (0..states).for_each(|state| start[state] = chances[state * length + cell]);
            chain.write_start(cell, &mut centred);
            self.absorb_start(&centred, &start[..states], &copies[..states], counts);
        }
        let (leaving, width) = (&mut scratch[..length], self.model.pair_width());
        let rows =
            flows.chunks_exact_mut(states * length).zip(chances.chunks_exact(states * length));
        for (from, (flows, chances)) in rows.enumerate() {
            on_vectors(
                #[inline(always)]
                || surprises(chain.flags, chances, flows, leaving),
            );
            let total = dots::<&[f64]>(leaving, &[], 0, &mut []);
            for (to, surprises) in flows.chunks_exact(length).enumerate() {
                let slopes = &mut counts.pairs[(from * states + to) * width..]
                    [..if from == to { 0 } else { width }];
                let excess = dots(surprises, chain.of_moves, chain.first, slopes);
                counts.transition[from * states + to] +=
                    excess + total * self.parameters.row(from)[to];
            }
        }
    }

    /// Adds the `copies` that start in each state, where the chances were `start`.
    fn absorb_start(&self, centred: &[f64], start: &[f64], copies: &[f64], counts: &mut Counts) {
        let (model, states, total) = (self.model, start.len(), copies.iter().sum::<f64>());
        if model.has_free_start() || centred.is_empty() {
            for state in 0..states {
                let excess = copies[state] - total * start[state];
                counts.initial[state] += excess + total * self.parameters.initial()[state];
                let sums =
                    &mut counts.statistics[state * model.statistics()..][..model.statistics()];
                let (information, scores) = sums.split_at_mut(model.first_score());
                let (information, scores) = (information.iter_mut().rev(), scores.iter_mut().rev());
                for ((information, score), value) in
                    information.zip(scores).zip(centred.iter().rev())
                {
                    *score += excess * value;
                    *information += total * start[state] * (1.0 - start[state]) * value * value;
                }
            }
            return;
        }
        // A stationary start passes its share of the gradient to the matrix at its own covariates.
        let matrix = Model::tilted_matrix(self.parameters, centred);
        let gains = markov::stationary_sensitivity(&matrix, start, copies);
        for (from, row) in matrix.chunks_exact(states).enumerate() {
            let mean: f64 = row.iter().zip(&gains).map(|(chance, gain)| chance * gain).sum();
            for to in 0..states {
                let (entry, excess) =
                    (from * states + to, start[from] * row[to] * (gains[to] - mean));
                counts.transition[entry] += excess;
                let slopes = counts.pairs[entry * centred.len()..].iter_mut().zip(centred);
                slopes.filter(|_| from != to).for_each(|(slope, value)| *slope += excess * value);
            }
        }
    }
}

/// Turns the flows out of one state into their excess over what its chances expect, and writes their
/// total to `leaving`. Cells that open a sequence or pad it make no move.
#[inline(always)]
fn surprises(flags: &[f64], chances: &[f64], flows: &mut [f64], leaving: &mut [f64]) {
    leaving.fill(0.0);
    for column in flows.chunks_exact_mut(flags.len()) {
        for ((flow, total), &flag) in column.iter_mut().zip(&mut *leaving).zip(flags) {
            *flow = if flag == 0.0 { *flow } else { 0.0 };
            *total += *flow;
        }
    }
    for (column, chances) in
        flows.chunks_exact_mut(flags.len()).zip(chances.chunks_exact(flags.len()))
    {
        for ((flow, chance), total) in column.iter_mut().zip(chances).zip(&*leaving) {
            *flow -= chance * total;
        }
    }
}
