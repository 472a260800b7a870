//! The evidence of a tiny binary panel, computed without the engine or any sampler.

use hmm_core::{ChainPrior, Initial, Model, Panel, random};

use crate::support::*;

const SEQUENCES: [&[u8]; 2] = [&[1, 1, 1, 1], &[0, 0, 0, 0]];

pub fn panel() -> Panel {
    Panel::from_sequences(&SEQUENCES).unwrap()
}

/// Sums over all paths. Given a path, each start, move and value is a draw from a Pólya urn.
fn enumerate(prior: &ChainPrior, states: usize) -> f64 {
    let draw = |urn: &mut [f64], colour: usize| {
        let chance = urn[colour] / urn.iter().sum::<f64>();
        urn[colour] += 1.0;
        chance
    };
    let row = |from| (0..states).map(|to| prior.concentration(from, to)).collect::<Vec<_>>();
    let joint = |mut code: usize| {
        let (mut starts, mut values) = (vec![1.0; states], vec![[1.0; 2]; states]);
        let (mut rows, mut chance): (Vec<_>, _) = ((0..states).map(row).collect(), 1.0);
        for sequence in SEQUENCES {
            let mut urn = &mut starts;
            for &value in sequence {
                let state = code % states;
                chance *= draw(urn, state) * draw(&mut values[state], value.into());
                (urn, code) = (&mut rows[state], code / states);
            }
        }
        chance
    };
    (0..states.pow(SEQUENCES.concat().len() as u32)).map(joint).sum()
}

/// Averages the likelihood over draws from the prior.
fn average(model: &Model, states: usize) -> Measured {
    let rng = &mut random::stream(9, &[states as u64]);
    let likelihood = |_| {
        let draw = hmm_sim::from_prior(model, states, rng).unwrap();
        let of_sequence = |sequence: &[u8]| {
            let mut ahead = draw.initial().to_vec();
            for &value in sequence {
                let mut next = vec![0.0; states];
                for (from, chance) in ahead.iter().enumerate() {
                    let theta = draw.emission(from)[0];
                    let seen = chance * if value == 1 { theta } else { 1.0 - theta };
                    next.iter_mut().zip(draw.row(from)).for_each(|(sum, to)| *sum += seen * to);
                }
                ahead = next;
            }
            ahead.iter().sum::<f64>()
        };
        SEQUENCES.map(of_sequence).iter().product()
    };
    Measured::mean(&(0..60_000).map(likelihood).collect::<Vec<f64>>())
}

/// p(y | K). The enumeration is for a free start and a uniform prior on θ.
pub fn evidence(model: &Model, states: usize) -> Measured {
    let is_uniform = model.slots()[0].family().log_prior(&[0.1]).abs() < 1e-9;
    match model.chain_prior().initial() {
        Initial::Free if is_uniform => {
            Measured { value: enumerate(model.chain_prior(), states), se: 0.0 }
        }
        _ => average(model, states),
    }
}

/// P(K | y) for K from 1 to `most`.
pub fn posterior(model: &Model, most: usize) -> Vec<Measured> {
    let masses: Vec<Measured> = (1..=most).map(|states| evidence(model, states)).collect();
    let total: f64 = masses.iter().map(|mass| mass.value).sum();
    let share = |own: usize| {
        let value = masses[own].value / total;
        let effect = |other: usize| masses[other].se / total * (f64::from(other == own) - value);
        Measured { value, se: (0..most).map(effect).fold(0.0, f64::hypot) }
    };
    (0..most).map(share).collect()
}

#[test]
fn the_two_references_agree() {
    let model = &priors()[1];
    assert_agree(&[average(model, 3)], &[evidence(model, 3)], "sticky");
}
