//! Posterior predictive checks.
//!
//! Each data set, real or replicated, is scored by its statistic that strays furthest from the other
//! sets'. The rank of the real one allows for the number of statistics and for their dependence
//! (Westfall and Young's maximum test).

use hmm_core::{Error, Model, Parameters, random};

use rayon::prelude::*;

use super::sample::Sample;
use super::simulate::{self, Emitter};
use super::statistics::{Battery, Statistic};
use super::{Comparison, LEVEL};
use crate::predict::draws::{quantile, spaced};

const REPLICATES: usize = 199;

pub(super) fn compare(
    sample: &Sample,
    model: &Model,
    draws: &[Parameters],
    seed: u64,
) -> Result<Vec<Comparison>, Error> {
    let battery = |column| Battery::new(column, model);
    let batteries: Vec<Battery<'_>> = sample.columns.iter().map(battery).collect();
    let observed =
        batteries.iter().flat_map(|battery| battery.measure(battery.column.values.clone()));
    let emitters: Vec<_> =
        sample.columns.iter().map(|column| Emitter::new(column, model)).collect();
    let replicate = |(index, draw): (usize, &Parameters)| {
        let rng = &mut random::stream(seed, &[0, index as u64]);
        if model.terms().vary() {
            let replicate = batteries.iter().zip(simulate::stepwise(sample, model, draw, rng)?);
            return Ok(replicate.flat_map(|(battery, values)| battery.measure(values)).collect());
        }
        let states = simulate::states(sample, draw, rng);
        let channels = batteries.iter().zip(&emitters);
        let values =
            channels.map(|(battery, emitter)| (battery, emitter.values(draw, &states, rng)));
        Ok(values.flat_map(|(battery, values)| battery.measure(values)).collect())
    };
    let mut sets: Vec<Vec<f64>> = spaced(draws, REPLICATES)
        .into_par_iter()
        .enumerate()
        .map(replicate)
        .collect::<Result<_, Error>>()?;
    sets.push(observed.collect());

    let (mut comparisons, mut furthest) = (Vec::new(), vec![0.0_f64; sets.len()]);
    for battery in &batteries {
        for &statistic in &battery.statistics {
            let mut values: Vec<f64> = sets.iter().map(|set| set[comparisons.len()]).collect();
            let strays = strays(&values, battery.resolution(statistic));
            furthest.iter_mut().zip(&strays).for_each(|(most, stray)| *most = most.max(*stray));
            let (replicated, observed) = values.split_at_mut(REPLICATES);
            replicated.sort_unstable_by(f64::total_cmp);
            let (finding, name) = statistic.describe();
            let comparison = Comparison {
                channel: battery.column.channel,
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
    Ok(comparisons.into_iter().map(rank).collect())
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
