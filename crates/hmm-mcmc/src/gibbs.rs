//! The Gibbs sweep: paths, then transition rows, then emissions.

use hmm_core::{Counts, Generator, MAX_STATES, Model, PartsMut, markov, simplex};
use rand::seq::SliceRandom;

use crate::metropolis::accept;
use crate::{Info, Kernel, State, Workspace};

/// Draws the hidden paths, then the chain and each family that has a
/// [conditional](hmm_core::Family::draw_conditional), given the paths.
///
/// It mixes well when the data nearly reveal the paths, and slowly when they do not. It leaves
/// [stepwise](hmm_core::Terms::are_stepwise) models alone.
#[derive(Clone, Copy, Debug, Default)]
pub struct Gibbs;

impl Kernel for Gibbs {
    fn name(&self) -> &'static str {
        "gibbs"
    }

    fn step(&mut self, state: &mut State, rng: &mut Generator, workspace: &mut Workspace) -> Info {
        if workspace.model().terms().are_stepwise()
            || !workspace.sample_counts(&state.parameters, rng).is_finite()
        {
            return Info::REFUSED;
        }
        let (model, counts, states) = (workspace.model(), &workspace.counts, state.states());
        let mut parts = state.parameters.parts_mut();
        if model.has_free_start() {
            simplex::draw(|first| 1.0 + counts.initial()[first], rng, parts.initial);
            for (from, row) in parts.transition.chunks_exact_mut(states).enumerate() {
                draw_row(model, counts, from, rng, row);
            }
        } else {
            // These updates do not commute, and other kernels number the states by their values,
            // so taking the rows in turn would bias the draws.
            let mut order: [usize; MAX_STATES] = std::array::from_fn(|state| state);
            order[..states].shuffle(rng);
            for &from in &order[..states] {
                update_stationary_row(model, counts, from, rng, &mut parts);
            }
        }
        for (hidden, emission) in parts.emissions.chunks_exact_mut(model.width()).enumerate() {
            for block in model.blocks() {
                block.draw_conditional(
                    counts.statistics(hidden),
                    rng,
                    &mut emission[block.parameters()],
                );
            }
        }
        state.log_likelihood = workspace.log_likelihood(&state.parameters);
        Info { accepted: true, probability: 1.0 }
    }
}

fn draw_row(model: &Model, counts: &Counts, from: usize, rng: &mut Generator, row: &mut [f64]) {
    simplex::draw(
        |to| model.chain_prior().concentration(from, to) + counts.row(from)[to],
        rng,
        row,
    );
}

/// The Dirichlet draw ignores that first states depend on the matrix, so it is only a proposal.
fn update_stationary_row(
    model: &Model,
    counts: &Counts,
    from: usize,
    rng: &mut Generator,
    parts: &mut PartsMut<'_>,
) {
    let states = parts.initial.len();
    let place = from * states..(from + 1) * states;
    let mut buffers = [[0.0; MAX_STATES]; 2];
    let [former, stationary] = buffers.each_mut().map(|buffer| &mut buffer[..states]);
    former.copy_from_slice(&parts.transition[place.clone()]);
    draw_row(model, counts, from, rng, &mut parts.transition[place.clone()]);
    let log_ratio =
        markov::stationary(parts.transition, stationary).map_or(f64::NEG_INFINITY, |()| {
            let starts = counts.initial().iter().zip(stationary.iter().zip(&*parts.initial));
            starts
                .filter(|(count, _)| **count > 0.0)
                .map(|(count, (new, old))| count * (new / old).ln())
                .sum()
        });
    if accept(log_ratio, rng) {
        parts.initial.copy_from_slice(stationary);
    } else {
        parts.transition[place].copy_from_slice(former);
    }
}
