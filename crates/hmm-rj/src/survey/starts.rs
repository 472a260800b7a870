//! Points to climb from. They need not be reversible or have a density, only be varied and sensible.

use hmm_core::family::Pair;
use hmm_core::{Generator, Model, Parameters, random, simplex};
use rand::RngExt;

use super::misfit::Seed;
use crate::jump::{BirthDeath, others};

/// How far apart emissions start, in units of an observation's spread: the states of a cycle, the
/// halves of a divided state, and scattered states.
const CYCLE_GAP: f64 = 0.5;
const DIVIDED_GAP: f64 = 1.0;
const SCATTERED_GAP: f64 = 1.5;

/// Two emissions on either side of `parent`, at about `distance` times an observation's spread.
fn part(model: &Model, parent: &[f64], distance: f64, rng: &mut Generator) -> [Vec<f64>; 2] {
    let [mut first, mut second] = [parent.to_vec(), parent.to_vec()];
    for block in model.blocks() {
        let (own, mut reach) = (&parent[block.parameters()], distance);
        let (first, second) = (&mut first[block.parameters()], &mut second[block.parameters()]);
        // Near a boundary most gaps are invalid, so they shrink until one fits.
        let fits = (0..40).any(|_| {
            let gap: Vec<f64> = block.coordinates().map(|_| reach * random::normal(rng)).collect();
            reach *= 0.8;
            block.split(own, &gap, Pair { first, second, share: 0.5 }).is_some()
        });
        if !fits {
            first.copy_from_slice(own);
            second.copy_from_slice(own);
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
        emission.copy_from_slice(&part(model, centre.emission(0), SCATTERED_GAP, rng)[0]);
    }
    model.settle(&mut start);
    start
}

/// `from` with the state `parent` divided in two, which differ in emission and in their moves.
pub(crate) fn divided(
    model: &Model,
    from: &Parameters,
    parent: usize,
    rng: &mut Generator,
) -> Parameters {
    let (mut start, old) = (from.clone(), from.states());
    let order: Vec<usize> = (0..old).chain([parent]).collect();
    start.permute_from(from, &order);
    let parts = start.parts_mut();
    // The halves are regimes that seldom swap, stages of one visit, or freely mixed.
    let (crossing, is_series) =
        [(0.05, false), (0.05, false), (0.5, true), (0.5, false)][rng.random_range(0..4)];
    for (state, row) in
        parts.transition.chunks_exact_mut(old + 1).chain([parts.initial]).enumerate()
    {
        let share = if is_series { 0.95 } else { random::beta(2.0, 2.0, rng) };
        (row[parent], row[old]) = (row[parent] * share, row[old] * (1.0 - share));
        if state == parent || state == old {
            let stays = row[parent] + row[old];
            row.iter_mut().for_each(|entry| *entry *= (0.5 * random::normal(rng)).exp());
            (row[state], row[parent + old - state]) = (stays * (1.0 - crossing), stays * crossing);
            if is_series {
                // Each stage lasts half as long: the first leaves for the second, and that for the rest.
                let leaves = (2.0 * (1.0 - stays)).clamp(0.01, 0.95);
                let (onward, aside) = if state == parent { (0.95, 0.05) } else { (0.05, 0.95) };
                row.iter_mut().for_each(|entry| *entry *= leaves * aside / (1.0 - stays).max(1e-9));
                (row[state], row[parent + old - state]) = (1.0 - leaves, leaves * onward);
            }
        }
        simplex::normalize(row);
    }
    for (state, emission) in
        [parent, old].into_iter().zip(part(model, from.emission(parent), DIVIDED_GAP, rng))
    {
        parts.emissions[state * model.width()..][..model.width()].copy_from_slice(&emission);
    }
    model.settle(&mut start);
    start
}

/// `from` with the state `parent` made into a ring of states that follow each other in turn, but for a
/// `slip`, so that there are `states` in all. If the data have that period while they are in that
/// state, the first few iterations of a climb find its phases.
pub(super) fn cyclic(
    model: &Model,
    (from, parent): (&Parameters, usize),
    states: usize,
    slip: f64,
    rng: &mut Generator,
) -> Parameters {
    let (mut start, first) = (from.clone(), from.states() - 1);
    let length = states - first;
    let order: Vec<usize> = others(from.states(), parent).chain(vec![parent; length]).collect();
    start.permute_from(from, &order);
    let parts = start.parts_mut();
    for (state, row) in parts.transition.chunks_exact_mut(states).chain([parts.initial]).enumerate()
    {
        let (enters, ring) = (row[first], &mut row[first..]);
        let is_in_ring = (first..states).contains(&state);
        ring.fill(enters * if is_in_ring { slip } else { 1.0 } / length as f64);
        if is_in_ring {
            ring[(state - first + 1) % length] += enters * (1.0 - slip);
        }
    }
    for emission in parts.emissions.chunks_exact_mut(model.width()).skip(first) {
        emission.copy_from_slice(&part(model, from.emission(parent), CYCLE_GAP, rng)[0]);
    }
    model.settle(&mut start);
    start
}

/// `from` with one more state, which is seldom entered, lasts as long as its stretch did, and then
/// gives way to its host.
pub(super) fn seeded(
    model: &Model,
    from: &Parameters,
    seed: &Seed,
    observations: f64,
) -> Parameters {
    let (mut start, old) = (from.clone(), from.states());
    let order: Vec<usize> = (0..old).chain([seed.host]).collect();
    start.permute_from(from, &order);
    let parts = start.parts_mut();
    // Between once in the data and as often as any other state, on a log scale.
    let entry = (observations.max(1.0).sqrt() * seed.length as f64).recip().min(0.1);
    let leaves = (1.0 + seed.length as f64).recip();
    for (state, row) in
        parts.transition.chunks_exact_mut(old + 1).chain([parts.initial]).enumerate()
    {
        row[old] = entry;
        if state == old {
            row.iter_mut().for_each(|entry| *entry *= leaves);
            row[old] = 1.0 - leaves;
        }
        simplex::normalize(row);
    }
    parts.emissions[old * model.width()..].copy_from_slice(&seed.emission);
    model.settle(&mut start);
    start
}

/// `from` without one of its states.
pub(crate) fn reduced(model: &Model, from: &Parameters, state: usize) -> Parameters {
    let mut start = from.clone();
    BirthDeath::remove(model, from, state, &mut start);
    start
}
