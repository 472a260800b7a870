//! Forecast pseudo-residuals, and tests of their being independent and uniform.

use hmm_core::family::Support;
use hmm_core::{Error, Model, Parameters, random};
use rand::RngExt;
use rayon::prelude::*;
use statrs::distribution::{ChiSquared, ContinuousCDF, Normal};

use super::sample::{FEWEST_PAIRS, Sample};
use super::statistics::present;
use super::{Finding, LEVEL, ResidualTest, Residuals};
use crate::predict::draws::{advance, mean_states, thin};
use crate::predict::sequences::{engine_for, filtered};

/// The evaluations of a distribution function that the draws are thinned to.
const BUDGET: f64 = 3e5;
/// Rounding hides any smaller tail.
const SMALLEST_TAIL: f64 = 1e-15;
const LAGS: usize = 10;
const TESTED_LAGS: usize = 3;
const QQ_POINTS: usize = 200;

pub(super) fn summarise(
    sample: &Sample,
    model: &Model,
    draws: &[Parameters],
    seed: u64,
) -> Result<Vec<Residuals>, Error> {
    let (steps, channels) = (sample.panel.steps(), model.slots().len());
    let draws = thin(draws, BUDGET / ((steps * channels) as f64 * mean_states(draws)?), 4, 100);
    let mut rng = random::stream(seed, &[1]);
    let jitter: Vec<f64> = (0..steps * channels).map(|_| rng.random()).collect();
    let of_draws: Vec<_> =
        draws.par_iter().map(|draw| places(sample, model, draw, &jitter)).collect();
    let mut uniforms = vec![0.0; jitter.len()];
    for places in of_draws {
        for (mean, place) in uniforms.iter_mut().zip(places?) {
            *mean += place / draws.len() as f64;
        }
    }
    uniforms.iter_mut().for_each(|place| *place = place.clamp(SMALLEST_TAIL, 1.0 - SMALLEST_TAIL));

    let describe = |channel| describe(sample, channel, &uniforms[channel * steps..][..steps]);
    let mut residuals: Vec<Residuals> = (0..channels).filter_map(describe).collect();
    let tests: usize = residuals.iter().map(|channel| channel.tests.len()).sum();
    for test in residuals.iter_mut().flat_map(|channel| &mut channel.tests) {
        test.p_value = (test.p_value * tests as f64).min(1.0);
        test.flagged = test.p_value <= LEVEL;
    }
    Ok(residuals)
}

/// Each value's place, from 0 to 1, in its forecast under one draw, channel by channel.
fn places(
    sample: &Sample,
    model: &Model,
    draw: &Parameters,
    jitter: &[f64],
) -> Result<Vec<f64>, Error> {
    let mut places = vec![f64::NAN; jitter.len()];
    for part in &sample.parts {
        let draw = part.shifted(draw);
        let table = filtered(&mut engine_for(&sample.panel, model, part.windows.clone())?, &draw)?;
        let mut rows = table.chunks_exact(draw.states());
        for window in part.windows.clone() {
            let mut expected = draw.initial().to_vec();
            for (step, row) in sample.panel.span(window).zip(&mut rows) {
                for (channel, slot) in model.slots().iter().enumerate() {
                    let cells = sample.panel.channels()[channel].all();
                    let (family, value) = (slot.family(), cells.values[step]);
                    let cdf = |value: f64| -> f64 {
                        let of_state = |(state, share): (usize, &f64)| {
                            let own = &draw.emission(state)[slot.parameters()];
                            share * family.cdf(own, value, cells.trials_at(step))
                        };
                        expected.iter().enumerate().map(of_state).sum()
                    };
                    let cell = channel * sample.panel.steps() + step;
                    places[cell] = match family.support() {
                        _ if value.is_nan() => value,
                        Support::Real => cdf(value),
                        _ => jitter[cell] * cdf(value) + (1.0 - jitter[cell]) * cdf(value - 1.0),
                    };
                }
                advance(&draw, row, &mut expected);
            }
        }
    }
    Ok(places)
}

/// The Legendre polynomials of degrees 1 to 4, scaled to variance 1 for a uniform `place`. Being
/// bounded, their sums are near normal even in short series.
fn legendre(place: f64) -> [f64; 4] {
    let x = 2.0 * place - 1.0;
    [
        3_f64.sqrt() * x,
        5_f64.sqrt() * (3.0 * x * x - 1.0) / 2.0,
        7_f64.sqrt() * (5.0 * x * x - 3.0) * x / 2.0,
        3.0 * ((35.0 * x * x - 30.0) * x * x + 3.0) / 8.0,
    ]
}

/// The p-value of sums of uncorrelated terms of variance 1, each given with its number of terms.
fn chi_squared(sums: &[(f64, f64)]) -> Option<f64> {
    let statistic = sums.iter().map(|(sum, terms)| sum * sum / terms).sum();
    Some(ChiSquared::new(sums.len() as f64).ok()?.sf(statistic))
}

fn describe(sample: &Sample, channel: usize, uniforms: &[f64]) -> Option<Residuals> {
    let mut sorted: Vec<f64> = present(uniforms).collect();
    sorted.sort_unstable_by(f64::total_cmp);
    let (count, tail) = (sorted.len() as f64, sorted.first()?.min(1.0 - sorted.last()?));
    let scores = [0, 1, 2, 3]
        .map(|degree| uniforms.iter().map(|&place| legendre(place)[degree]).collect::<Vec<_>>());
    let lagged = |scores: &[f64], lags: usize| -> Vec<(f64, f64)> {
        let sums = (1..=lags).map(|lag| sample.over_pairs(scores, lag, |a, b| a * b));
        sums.take_while(|(_, pairs)| *pairs >= FEWEST_PAIRS).collect()
    };
    let p_values = [
        // Neyman's smooth test.
        (Finding::Distribution, chi_squared(&scores.each_ref().map(|s| (present(s).sum(), count)))),
        (Finding::Outlier, Some(-(count * (-2.0 * tail).ln_1p()).exp_m1())),
        (Finding::Autocorrelation, chi_squared(&lagged(&scores[0], TESTED_LAGS))),
        (Finding::Volatility, chi_squared(&lagged(&scores[1], TESTED_LAGS))),
    ];
    let tests = p_values.into_iter().filter_map(|(finding, p_value)| {
        Some(ResidualTest { finding, p_value: p_value?, flagged: false })
    });

    let normal = |place: f64| Normal::standard().inverse_cdf(place);
    let residuals: Vec<f64> = sorted.into_iter().map(normal).collect();
    let mean = residuals.iter().sum::<f64>() / count;
    let moment = |power| residuals.iter().map(|z| (z - mean).powi(power)).sum::<f64>() / count;
    let sd = moment(2).sqrt();
    let shape = |power, usual| if sd > 0.0 { moment(power) / sd.powi(power) - usual } else { 0.0 };

    // Ranks spaced evenly on the normal scale keep the tails, where the plot matters most.
    let edge = normal(0.5 / count);
    let mut ranks: Vec<usize> = (0..residuals.len()).collect();
    if ranks.len() > QQ_POINTS {
        let z = (0..QQ_POINTS).map(|at| edge * (1.0 - 2.0 * at as f64 / (QQ_POINTS - 1) as f64));
        ranks = z.map(|z| (Normal::standard().cdf(z) * count) as usize).collect();
        ranks.dedup();
    }
    let point = |rank: usize| [normal((rank as f64 + 0.5) / count), residuals[rank]];
    Some(Residuals {
        channel,
        count: residuals.len(),
        mean,
        sd,
        skewness: shape(3, 0.0),
        excess_kurtosis: shape(4, 3.0),
        autocorrelation: lagged(&scores[0], LAGS).iter().map(|(sum, pairs)| sum / pairs).collect(),
        qq: ranks.into_iter().map(point).collect(),
        tests: tests.collect(),
    })
}
