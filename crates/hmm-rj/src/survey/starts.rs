//! Points to climb from. They need not be reversible or have a density, only be varied and sensible.

use hmm_core::family::Pair;
use hmm_core::{Generator, Model, Parameters, random, simplex};
use rand::RngExt;

use crate::jump::{BirthDeath, Jump};

/// Two emissions on either side of `parent`, at about `distance` times an observation's spread.
fn part(model: &Model, parent: &[f64], distance: f64, rng: &mut Generator) -> [Vec<f64>; 2] {
    let [mut first, mut second] = [parent.to_vec(), parent.to_vec()];
    for slot in model.slots() {
        let own = &parent[slot.parameters()];
        let (family, mut reach) = (slot.family(), distance);
        // Near a boundary most gaps are invalid, so they shrink until one fits.
        let fits = (0..40).any(|_| {
            let gap: Vec<f64> =
                (0..family.dimension()).map(|_| reach * random::normal(rng)).collect();
            reach *= 0.8;
            family
                .split(
                    own,
                    &gap,
                    Pair {
                        first: &mut first[slot.parameters()],
                        second: &mut second[slot.parameters()],
                        share: 0.5,
                    },
                )
                .is_some()
        });
        if !fits {
            first[slot.parameters()].copy_from_slice(own);
            second[slot.parameters()].copy_from_slice(own);
        }
    }
    [first, second]
}

/// `states` states scattered about the one-state fit `centre`, with a random and often sticky chain.
pub(super) fn scattered(
    model: &Model,
    centre: &Parameters,
    states: usize,
    rng: &mut Generator,
) -> Parameters {
    let (mut start, stickiness) = (centre.clone(), rng.random_range(0.0..4.0) * states as f64);
    let parts = start.rewrite(model, states);
    simplex::draw(|_| 3.0, rng, parts.initial);
    for (from, row) in parts.transition.chunks_exact_mut(states).enumerate() {
        simplex::draw(|to| if to == from { 1.0 + stickiness } else { 1.0 }, rng, row);
    }
    for emission in parts.emissions.chunks_exact_mut(model.width()) {
        emission.copy_from_slice(&part(model, centre.emission(0), 1.5, rng)[0]);
    }
    model.settle_start(&mut start);
    start
}

/// `from` with the state `parent` divided in two, which differ in emission and in their moves.
pub(super) fn divided(
    model: &Model,
    from: &Parameters,
    parent: usize,
    rng: &mut Generator,
) -> Parameters {
    let (mut start, old) = (from.clone(), from.states());
    let order: Vec<usize> = (0..old).chain([parent]).collect();
    start.permute_from(from, &order);
    let parts = start.parts_mut();
    let crossing = if rng.random_bool(0.75) { 0.1 } else { 1.0 };
    for (state, row) in
        parts.transition.chunks_exact_mut(old + 1).chain([parts.initial]).enumerate()
    {
        let share = random::beta(2.0, 2.0, rng);
        (row[parent], row[old]) = (row[parent] * share, row[old] * (1.0 - share));
        if state == parent || state == old {
            let stays = row[parent] + row[old];
            row.iter_mut().for_each(|entry| *entry *= (0.5 * random::normal(rng)).exp());
            (row[state], row[parent + old - state]) =
                (stays * (1.0 - 0.5 * crossing), stays * 0.5 * crossing);
        }
        simplex::normalize(row);
    }
    for (state, emission) in
        [parent, old].into_iter().zip(part(model, from.emission(parent), 1.0, rng))
    {
        parts.emissions[state * model.width()..][..model.width()].copy_from_slice(&emission);
    }
    model.settle_start(&mut start);
    start
}

/// `from` with one more state, drawn from the prior.
pub(super) fn enlarged(model: &Model, from: &Parameters, rng: &mut Generator) -> Parameters {
    let mut start = from.clone();
    BirthDeath.up(model, from, &mut start, rng);
    start
}

/// `from` without one of its states.
pub(super) fn reduced(model: &Model, from: &Parameters, state: usize) -> Parameters {
    let mut start = from.clone();
    BirthDeath::remove(model, from, state, &mut start);
    start
}
