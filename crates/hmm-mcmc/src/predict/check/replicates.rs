//! Posterior predictive checks.
//!
//! Each data set, real or replicated, is scored by its statistic that strays furthest from the other
//! sets'. The rank of the real one allows for the number of statistics and for their dependence
//! (Westfall and Young's maximum test).

use hmm_core::{Generator, Model, Parameters, random};
use rayon::prelude::*;

use super::sample::Sample;
use super::statistics::{Battery, Statistic};
use super::{Comparison, LEVEL};
use crate::predict::draws::{quantile, spaced};

const REPLICATES: usize = 199;

pub(super) fn compare(
    sample: &Sample,
    model: &Model,
    draws: &[Parameters],
    seed: u64,
) -> Vec<Comparison> {
    let (mut batteries, mut observed) = (Vec::new(), Vec::new());
    for (channel, slot) in model.slots().iter().enumerate() {
        let values = per_trial(sample, channel, |_, value, _| value);
        if let Some(battery) = Battery::new(sample, &values, slot.family().support()) {
            observed.extend(battery.measure(sample, &values));
            batteries.push((channel, battery));
        }
    }
    let replicate = |(index, draw): (usize, &Parameters)| {
        let mut rng = random::stream(seed, &[0, index as u64]);
        let states = draw_states(sample, draw, &mut rng);
        let mut measured = Vec::new();
        for (channel, battery) in &batteries {
            let slot = &model.slots()[*channel];
            let own: Vec<_> =
                (0..draw.states()).map(|state| &draw.emission(state)[slot.parameters()]).collect();
            let values = per_trial(sample, *channel, |step, _, trials| {
                slot.family().draw_value(own[states[step]], trials, &mut rng)
            });
            measured.extend(battery.measure(sample, &values));
        }
        measured
    };
    let mut sets: Vec<Vec<f64>> =
        spaced(draws, REPLICATES).into_par_iter().enumerate().map(replicate).collect();
    sets.push(observed);

    let (mut comparisons, mut furthest) = (Vec::new(), vec![0.0_f64; sets.len()]);
    for (channel, battery) in &batteries {
        for &statistic in &battery.statistics {
            let mut values: Vec<f64> = sets.iter().map(|set| set[comparisons.len()]).collect();
            let strays = strays(&values, battery.resolution(sample, statistic));
            furthest.iter_mut().zip(&strays).for_each(|(most, stray)| *most = most.max(*stray));
            let (replicated, observed) = values.split_at_mut(REPLICATES);
            replicated.sort_unstable_by(f64::total_cmp);
            let (finding, name) = statistic.describe();
            let comparison = Comparison {
                channel: *channel,
                finding,
                statistic: name,
                label: if let Statistic::ShareOf(label) = statistic { Some(label) } else { None },
                observed: observed[0],
                replicated: [0.025, 0.5, 0.975].map(|level| quantile(replicated, level)),
                p_value: 1.0,
                flagged: false,
            };
            comparisons.push((comparison, strays[REPLICATES]));
        }
    }
    let rank = |(comparison, stray): (Comparison, f64)| {
        let as_far = furthest[..REPLICATES].iter().filter(|&&other| other >= stray).count();
        let p_value = (1 + as_far) as f64 / (1 + REPLICATES) as f64;
        Comparison { p_value, flagged: p_value <= LEVEL, ..comparison }
    };
    comparisons.into_iter().map(rank).collect()
}

/// For each cell that is present, `value(step, observed, trials)` divided by the trials.
fn per_trial(
    sample: &Sample,
    channel: usize,
    mut value: impl FnMut(usize, f64, f64) -> f64,
) -> Vec<f64> {
    let cells = sample.panel.channels()[channel].all();
    let share = |(step, &observed): (usize, &f64)| {
        let trials = cells.trials_at(step);
        if observed.is_nan() { observed } else { value(step, observed, trials) / trials }
    };
    cells.values.iter().enumerate().map(share).collect()
}

fn draw_states(sample: &Sample, draw: &Parameters, rng: &mut Generator) -> Vec<usize> {
    let mut states = Vec::with_capacity(sample.panel.steps());
    for part in &sample.parts {
        let shifted = part.shifted(draw);
        for window in part.windows.clone() {
            let mut chances = shifted.initial();
            states.extend(sample.panel.span(window).map(|_| {
                let state = random::choose(chances, rng);
                chances = draw.row(state);
                state
            }));
        }
    }
    states
}

/// How many standard deviations each value lies from the others.
fn strays(values: &[f64], resolution: f64) -> Vec<f64> {
    let count = values.len() as f64;
    let mean = values.iter().sum::<f64>() / count;
    let squares: f64 = values.iter().map(|value| (value - mean).powi(2)).sum();
    let stray = |value: &f64| {
        let gap = (value - mean) * count / (count - 1.0);
        let variance = (squares - gap * (value - mean)).max(0.0) / (count - 2.0);
        gap.abs() / (variance + resolution * resolution).sqrt()
    };
    values.iter().map(stray).collect()
}
