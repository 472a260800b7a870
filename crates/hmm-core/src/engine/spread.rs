//! The backward pass one sequence at a time: its copies are spread over the states, step by step.

use crate::{Counts, Generator, MAX_STATES, random, simplex};

/// Spreads `copies` of a sequence of `length` steps over the states, from its last step to its
/// first: in expectation, or with a generator as that many independent paths.
///
/// `weigh(step, next, out)` writes each state's weight at a step, given the state after it.
/// `visit(step, copies)` gets the copies in each state. Starts and moves go to `counts`.
pub(super) fn spread(
    length: usize,
    copies: f64,
    mut rng: Option<&mut Generator>,
    counts: &mut Counts,
    mut weigh: impl FnMut(usize, Option<usize>, &mut [f64]),
    mut visit: impl FnMut(usize, &[f64]),
) {
    let states = counts.initial.len();
    let mut buffers = [[0.0; MAX_STATES]; 3];
    let [mut here, mut after, shares] = buffers.each_mut().map(|buffer| &mut buffer[..states]);
    weigh(length - 1, None, here);
    divide(copies, rng.as_deref_mut(), here);
    visit(length - 1, here);
    for step in (0..length - 1).rev() {
        std::mem::swap(&mut here, &mut after);
        here.fill(0.0);
        for (next, &copies) in after.iter().enumerate().filter(|(_, copies)| **copies > 0.0) {
            weigh(step, Some(next), shares);
            divide(copies, rng.as_deref_mut(), shares);
            for (state, share) in shares.iter().enumerate() {
                here[state] += share;
                counts.transition[state * states + next] += share;
            }
        }
        visit(step, here);
    }
    crate::counts::add_to(&mut counts.initial, here);
}

/// Replaces weights by their shares of `copies`: expected, or drawn from the multinomial.
fn divide(copies: f64, rng: Option<&mut Generator>, weights: &mut [f64]) {
    if let Some(rng) = rng {
        return random::multinomial(copies, rng, weights);
    }
    simplex::normalize(weights);
    weights.iter_mut().for_each(|weight| *weight *= copies);
}
