//! Unconstrained coordinates of a model's parameters, for Metropolis kernels and optimisers.
//!
//! They run: the initial distribution if it is free, each transition row against its diagonal
//! entry, then each state's emission.

use std::ops::Range;

use crate::{Counts, Model, Parameters, markov, simplex};

impl Model {
    /// The number of free parameters with `states` states.
    pub fn dimension(&self, states: usize) -> usize {
        self.emission_place(states, states).start
    }

    fn initial_place(&self, states: usize) -> Range<usize> {
        0..if self.has_free_start() { states - 1 } else { 0 }
    }

    fn row_place(&self, states: usize, state: usize) -> Range<usize> {
        let start = self.initial_place(states).end + state * (states - 1);
        start..start + states - 1
    }

    fn emission_place(&self, states: usize, state: usize) -> Range<usize> {
        let start = self.row_place(states, states).start + state * self.emission_dimension();
        start..start + self.emission_dimension()
    }

    /// Writes the coordinates of `parameters`, resizing `free`.
    pub fn to_free(&self, parameters: &Parameters, free: &mut Vec<f64>) {
        let states = parameters.states();
        free.resize(self.dimension(states), 0.0);
        simplex::to_free(parameters.initial(), 0, &mut free[self.initial_place(states)]);
        for state in 0..states {
            simplex::to_free(
                parameters.row(state),
                state,
                &mut free[self.row_place(states, state)],
            );
            let (emission, free) =
                (parameters.emission(state), &mut free[self.emission_place(states, state)]);
            for slot in self.slots() {
                slot.family().to_free(&emission[slot.parameters()], &mut free[slot.coordinates()]);
            }
        }
    }

    /// Writes the parameters of `states` states that have the coordinates `free`.
    pub fn from_free(&self, states: usize, free: &[f64], parameters: &mut Parameters) {
        let parts = parameters.rewrite(self, states);
        if self.has_free_start() {
            simplex::from_free(&free[self.initial_place(states)], 0, parts.initial);
        }
        let rows = parts.transition.chunks_exact_mut(states);
        for (state, (row, emission)) in
            rows.zip(parts.emissions.chunks_exact_mut(self.width())).enumerate()
        {
            simplex::logs_from_free(&free[self.row_place(states, state)], state, row);
            let free = &free[self.emission_place(states, state)];
            for slot in self.slots() {
                slot.family()
                    .from_free(&free[slot.coordinates()], &mut emission[slot.parameters()]);
            }
        }
        simplex::from_logs(parts.transition, states);
        self.settle_start(parameters);
    }

    /// What to add to [`log_prior`](Self::log_prior) for the density of the coordinates.
    pub fn log_jacobian(&self, parameters: &Parameters) -> f64 {
        let initial = if self.has_free_start() { parameters.initial() } else { &[] };
        simplex::sum_of_logs(initial.iter().chain(parameters.transition()).copied())
            + self.sum_over_emissions(parameters, |family, own| family.log_jacobian(own))
    }

    /// Writes the gradient, in the coordinates, of log-likelihood + log prior + log Jacobian.
    ///
    /// `counts` are the [expected counts](crate::Engine::expected_counts) at `parameters`. The
    /// counts of no data give the gradient of the last two terms alone.
    pub fn gradient(&self, parameters: &Parameters, counts: &Counts, out: &mut [f64]) {
        let (states, initial) = (parameters.states(), parameters.initial());
        let through_start = if self.has_free_start() {
            simplex::gradient(
                initial,
                0,
                |state| counts.initial[state] + 1.0,
                &mut out[self.initial_place(states)],
            );
            None
        } else {
            Some(markov::stationary_sensitivity(parameters.transition(), initial, &counts.initial))
        };
        for from in 0..states {
            let (row, moves) = (parameters.row(from), counts.row(from));
            let count = |to: usize| {
                let start =
                    through_start.as_ref().map_or(0.0, |slope| initial[from] * row[to] * slope[to]);
                moves[to] + self.chain_prior().concentration(from, to) + start
            };
            simplex::gradient(row, from, count, &mut out[self.row_place(states, from)]);
            let out = &mut out[self.emission_place(states, from)];
            for slot in self.slots() {
                let own = &parameters.emission(from)[slot.parameters()];
                slot.family().gradient(
                    own,
                    &counts.statistics(from)[slot.statistics()],
                    &mut out[slot.coordinates()],
                );
            }
        }
    }

    /// Divides a gradient by the information there would be if the paths were known, which turns it
    /// into nearly the step that EM would take.
    pub fn precondition(&self, parameters: &Parameters, counts: &Counts, gradient: &mut [f64]) {
        let (states, prior) = (parameters.states(), self.chain_prior());
        let starts = counts.initial.iter().sum::<f64>() + states as f64;
        simplex::precondition(
            parameters.initial(),
            0,
            starts,
            &mut gradient[self.initial_place(states)],
        );
        for state in 0..states {
            let moves = counts.row(state).iter().sum::<f64>()
                + states as f64 * prior.alpha()
                + prior.sticky();
            simplex::precondition(
                parameters.row(state),
                state,
                moves,
                &mut gradient[self.row_place(states, state)],
            );
            let gradient = &mut gradient[self.emission_place(states, state)];
            for slot in self.slots() {
                let own = &parameters.emission(state)[slot.parameters()];
                let statistics = &counts.statistics(state)[slot.statistics()];
                slot.family().precondition(own, statistics, &mut gradient[slot.coordinates()]);
            }
        }
    }
}
