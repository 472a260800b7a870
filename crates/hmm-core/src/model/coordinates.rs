//! Unconstrained coordinates of a model's parameters, for Metropolis kernels and optimisers.
//!
//! They run: the initial distribution if it is free, each transition row against its diagonal entry,
//! each state's own coordinates block by block, the shared ones, then the slopes of each move.

use std::ops::Range;

use super::Model;
use super::block::{Block, Law};
use crate::family::Support;
use crate::{Counts, MAX_STATES, Parameters, markov, simplex};

/// Where the coordinates of some number of states stand.
#[derive(Clone, Copy)]
struct Places<'a> {
    model: &'a Model,
    states: usize,
}

impl Places<'_> {
    fn initial(self) -> Range<usize> {
        0..if self.model.has_free_start() { self.states - 1 } else { 0 }
    }

    fn row(self, state: usize) -> Range<usize> {
        let start = self.initial().end + state * (self.states - 1);
        start..start + self.states - 1
    }

    fn first_of(self, state: usize) -> usize {
        self.row(self.states).start + state * self.model.emission_dimension()
    }

    fn own(self, block: &Block, state: usize) -> Range<usize> {
        self.first_of(state) + block.own.start..self.first_of(state) + block.own.end
    }

    fn common(self, block: &Block) -> Range<usize> {
        let first = self.first_of(self.states);
        first + block.common.start..first + block.common.end
    }

    fn first_of_pairs(self) -> usize {
        self.model.blocks.last().map_or(0, |last| self.common(last).end)
    }

    /// Each move that is no stay, with the place of its slopes.
    fn pairs(self) -> impl Iterator<Item = (usize, usize, Range<usize>)> {
        let (states, width, first) = (self.states, self.model.pair_width(), self.first_of_pairs());
        (0..if width > 0 { states * (states - 1) } else { 0 }).map(move |index| {
            let (from, other, start) =
                (index / (states - 1), index % (states - 1), first + index * width);
            (from, other + usize::from(other >= from), start..start + width)
        })
    }

    /// Each of a block's coordinates in a state, with its place among all.
    fn all(self, block: &Block, state: usize) -> impl Iterator<Item = (usize, usize)> {
        let own = block.indices(false).zip(self.own(block, state));
        own.chain(block.indices(true).zip(self.common(block)))
    }

    /// Has `write` fill in a block's coordinates in a state.
    #[inline]
    fn write(self, block: &Block, state: usize, out: &mut [f64], write: impl FnOnce(&mut [f64])) {
        if block.common.is_empty() {
            return write(&mut out[self.own(block, state)]);
        }
        let mut all = self.gather(block, state, out);
        write(&mut all);
        self.all(block, state).for_each(|(index, place)| out[place] = all[index]);
    }

    fn gather(self, block: &Block, state: usize, free: &[f64]) -> Vec<f64> {
        let mut all = vec![0.0; block.shared.len()];
        self.all(block, state).for_each(|(index, place)| all[index] = free[place]);
        all
    }
}

impl Model {
    fn places(&self, states: usize) -> Places<'_> {
        Places { model: self, states }
    }

    /// The number of coordinates with `states` states.
    pub fn dimension(&self, states: usize) -> usize {
        self.places(states).first_of_pairs() + states * (states - 1) * self.pair_width()
    }

    /// The number of free parameters that the likelihood has. One state's initial slopes are not among them.
    pub fn free_parameters(&self, states: usize) -> usize {
        self.dimension(states) - self.terms.initial.len()
    }

    /// The places of the log ratios of each probability vector.
    pub fn simplexes(&self, states: usize) -> Vec<Range<usize>> {
        let places = self.places(states);
        let mut simplexes = vec![places.initial()];
        simplexes.extend((0..states).map(|state| places.row(state)));
        for block in &self.blocks {
            if matches!(&block.law, Law::Family(family) if matches!(family.support(), Support::Labels(_)))
            {
                simplexes.extend((0..states).map(|state| places.own(block, state)));
                simplexes.push(places.common(block));
            }
        }
        simplexes.retain(|simplex| !simplex.is_empty());
        simplexes
    }

    /// The places of the coordinates that are no one state's: each block's shared ones, and each move's slopes.
    pub fn joint_coordinates(&self, states: usize) -> impl Iterator<Item = Range<usize>> {
        let places = self.places(states);
        let shared = self.blocks.iter().map(move |block| places.common(block));
        shared.filter(|place| !place.is_empty()).chain(places.pairs().map(|pair| pair.2))
    }

    /// Writes the coordinates of `parameters`, resizing `free`.
    pub fn to_free(&self, parameters: &Parameters, free: &mut Vec<f64>) {
        let places = self.places(parameters.states());
        free.resize(self.dimension(places.states), 0.0);
        simplex::to_free(parameters.initial(), 0, &mut free[places.initial()]);
        for state in 0..places.states {
            simplex::to_free(parameters.row(state), state, &mut free[places.row(state)]);
            for block in &self.blocks {
                let values = &parameters.emission(state)[block.parameters()];
                places.write(block, state, free, |free| block.all_to_free(values, free));
            }
        }
        for (from, to, place) in places.pairs() {
            self.pair_effects.to_free(parameters.pair(from, to), &mut free[place]);
        }
    }

    /// Writes the parameters of `states` states that have the coordinates `free`.
    pub fn from_free(&self, states: usize, free: &[f64], parameters: &mut Parameters) {
        let (places, parts) = (self.places(states), parameters.rewrite(self, states));
        if self.has_free_start() {
            simplex::from_free(&free[places.initial()], 0, parts.initial);
        }
        let rows = parts.transition.chunks_exact_mut(states);
        for (state, (row, emission)) in
            rows.zip(parts.emissions.chunks_exact_mut(self.width())).enumerate()
        {
            simplex::logs_from_free(&free[places.row(state)], state, row);
            for block in &self.blocks {
                let values = &mut emission[block.parameters()];
                match block.common.is_empty() {
                    true => block.all_from_free(&free[places.own(block, state)], values),
                    false => block.all_from_free(&places.gather(block, state, free), values),
                }
            }
        }
        simplex::from_logs(parts.transition, states);
        for (from, to, place) in places.pairs() {
            self.pair_effects.from_free(&free[place], parameters.pair_mut(from, to));
        }
        self.settle(parameters);
    }

    /// What to add to [`log_prior`](Self::log_prior) for the density of the coordinates.
    pub fn log_jacobian(&self, parameters: &Parameters) -> f64 {
        let initial = if self.has_free_start() { parameters.initial() } else { &[] };
        let pairs = self.places(parameters.states()).pairs();
        simplex::sum_of_logs(initial.iter().chain(parameters.transition()).copied())
            + self.sum_over_blocks(parameters, Block::log_jacobian, |shared| shared[1])
            + pairs
                .map(|(from, to, _)| self.pair_effects.log_jacobian(parameters.pair(from, to)))
                .sum::<f64>()
    }

    /// The log prior density of the slopes of all moves.
    pub(super) fn log_prior_of_pairs(&self, parameters: &Parameters) -> f64 {
        let pairs = self.places(parameters.states()).pairs();
        pairs.map(|(from, to, _)| self.pair_effects.log_prior(parameters.pair(from, to))).sum()
    }

    /// Writes the gradient, in the coordinates, of log-likelihood + log prior + log Jacobian.
    ///
    /// `counts` are the [expected counts](crate::Engine::expected_counts) at `parameters`. The
    /// counts of no data give the gradient of the last two terms alone.
    pub fn gradient(&self, parameters: &Parameters, counts: &Counts, out: &mut [f64]) {
        let (places, initial) = (self.places(parameters.states()), parameters.initial());
        let through_start = if self.has_free_start() {
            let count = |state: usize| counts.initial[state] + 1.0;
            simplex::gradient(initial, 0, count, &mut out[places.initial()]);
            [0.0; MAX_STATES]
        } else {
            markov::stationary_sensitivity(parameters.transition(), initial, &counts.initial)
        };
        for from in 0..places.states {
            let (row, moves) = (parameters.row(from), counts.row(from));
            let count = |to: usize| {
                moves[to]
                    + self.chain.concentration(from, to)
                    + initial[from] * row[to] * through_start[to]
            };
            simplex::gradient(row, from, count, &mut out[places.row(from)]);
        }
        for block in &self.blocks {
            let gradient = |state: usize, sums: &[f64], out: &mut [f64]| {
                let values = &parameters.emission(state)[block.parameters()];
                block.gradient(values, sums, &sums[self.first_score()..], out);
            };
            if block.common.is_empty() {
                for state in 0..places.states {
                    gradient(state, counts.statistics(state), &mut out[places.own(block, state)]);
                }
                continue;
            }
            // Every state's gradient holds the prior of the shared parameters, which counts once.
            let mut all = vec![0.0; block.shared.len()];
            gradient(0, &vec![0.0; self.statistics()], &mut all);
            for (index, place) in block.indices(true).zip(places.common(block)) {
                out[place] = (1.0 - places.states as f64) * all[index];
            }
            for state in 0..places.states {
                gradient(state, counts.statistics(state), &mut all);
                out[places.own(block, state)].fill(0.0);
                places.all(block, state).for_each(|(index, place)| out[place] += all[index]);
            }
        }
        for (from, to, place) in places.pairs() {
            self.pair_effects.gradient(
                parameters.pair(from, to),
                counts.pair(from, to),
                &mut out[place],
            );
        }
    }

    /// Writes the gradient of the log Jacobian alone. That of a block is by differences, since a family
    /// need not tell it from its prior's.
    pub fn jacobian_gradient(&self, parameters: &Parameters, free: &[f64], out: &mut [f64]) {
        const STEP: f64 = 1e-4;
        let places = self.places(parameters.states());
        out.fill(0.0);
        simplex::gradient(parameters.initial(), 0, |_| 1.0, &mut out[places.initial()]);
        for state in 0..places.states {
            simplex::gradient(parameters.row(state), state, |_| 1.0, &mut out[places.row(state)]);
            for block in &self.blocks {
                let (mut moved, mut values) =
                    (places.gather(block, state, free), vec![0.0; block.parameters.len()]);
                for (index, place) in places.all(block, state) {
                    let [above, below, _] = [STEP, -STEP, 0.0].map(|step| {
                        moved[index] = free[place] + step;
                        block.all_from_free(&moved, &mut values);
                        block.log_jacobian(&values) + block.of_shared(&values)[1]
                    });
                    out[place] = (above - below) / (2.0 * STEP);
                }
            }
        }
    }

    /// Divides a gradient by the information there would be if the paths were known, which turns it
    /// into nearly the step that EM would take.
    pub fn precondition(&self, parameters: &Parameters, counts: &Counts, gradient: &mut [f64]) {
        let (places, prior) = (self.places(parameters.states()), self.chain_prior());
        let k = places.states as f64;
        let starts = counts.initial.iter().sum::<f64>() + k;
        simplex::precondition(parameters.initial(), 0, starts, &mut gradient[places.initial()]);
        let moves =
            |from: usize| counts.row(from).iter().sum::<f64>() + k * prior.alpha() + prior.sticky();
        for from in 0..places.states {
            simplex::precondition(
                parameters.row(from),
                from,
                moves(from),
                &mut gradient[places.row(from)],
            );
        }
        for block in &self.blocks {
            let precondition = |state: usize, gradient: &mut [f64]| {
                let values = &parameters.emission(state)[block.parameters()];
                block.precondition(values, counts.statistics(state), gradient);
            };
            let shared = gradient[places.common(block)].to_vec();
            for state in 0..places.states {
                places.write(block, state, gradient, |gradient| precondition(state, gradient));
            }
            for ((index, place), slope) in block.indices(true).zip(places.common(block)).zip(shared)
            {
                let information = |state: usize| {
                    let mut unit = vec![0.0; block.shared.len()];
                    unit[index] = 1.0;
                    precondition(state, &mut unit);
                    unit[index].recip()
                };
                gradient[place] = slope / (0..places.states).map(information).sum::<f64>();
            }
        }
        // A slope's coordinate moves the log odds by about 1, as its row's own coordinate does.
        for (from, to, place) in places.pairs() {
            let chance = parameters.row(from)[to];
            let information = 1.0 + moves(from) * chance * (1.0 - chance);
            gradient[place].iter_mut().for_each(|slope| *slope /= information);
        }
    }
}
