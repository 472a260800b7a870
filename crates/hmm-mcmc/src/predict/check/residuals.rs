//! Forecast pseudo-residuals, and tests of their being independent and uniform.

use hmm_core::family::Support;
use hmm_core::{Engine, Error, Family, Generator, Model, Parameters, Trajectory, random};
use rand::RngExt;
use rayon::prelude::*;
use rustc_hash::FxHashMap;
use statrs::distribution::{ChiSquared, ContinuousCDF, Normal};

use super::column::{Column, Pairs};
use super::sample::Sample;
use super::{Finding, LEVEL, ResidualTest, Residuals};
use crate::predict::draws::{advance, mean_states, thin};
use crate::predict::sequences::engine_for;

/// The values, times the states and the draws, that the draws are thinned to.
const BUDGET: f64 = 3e5;
/// Rounding hides any smaller tail.
const SMALLEST_TAIL: f64 = 1e-15;
/// Angles have no tails. Their places are turned by this much, so that an exact half turn is not extreme.
const ROTATION: f64 = 0.381_966;
const LAGS: usize = 10;
const TESTED_LAGS: usize = 3;
const QQ_POINTS: usize = 200;

pub(super) fn summarise(
    sample: &Sample,
    model: &Model,
    draws: &[Parameters],
    seed: u64,
) -> Result<Vec<Residuals>, Error> {
    let rng = &mut random::stream(seed, &[1]);
    let engines =
        sample.parts.iter().map(|part| engine_for(&sample.panel, model, part.windows.clone()));
    let engines = engines.collect::<Result<Vec<_>, _>>()?;
    let places = match model.terms().vary() {
        true => places_given_hidden(sample, &engines, &draws[draws.len() / 2], rng)?,
        false => places_in_forecasts(sample, engines, model, draws, rng)?,
    };
    let describe = |(column, places): (&Column, Vec<f64>)| {
        let is_angle = model.slots()[column.channel].family().period().is_some();
        let turned = places
            .into_iter()
            .map(|place| if is_angle { (place + ROTATION).fract() } else { place });
        describe(
            column,
            &turned
                .map(|place| place.clamp(SMALLEST_TAIL, 1.0 - SMALLEST_TAIL))
                .collect::<Vec<_>>(),
        )
    };
    let mut residuals: Vec<Residuals> = sample.columns.iter().zip(places).map(describe).collect();
    let tests: usize = residuals.iter().map(|channel| channel.tests.len()).sum();
    for test in residuals.iter_mut().flat_map(|channel| &mut channel.tests) {
        test.p_value = (test.p_value * tests as f64).min(1.0);
        test.flagged = test.p_value <= LEVEL;
    }
    Ok(residuals)
}

/// The distribution function just below a value, and at it.
fn ends(family: &dyn Family, parameters: &[f64], value: f64, trials: f64) -> [f64; 2] {
    let upper = family.cdf(parameters, value, trials);
    // A real value can have a mass of its own only at its lower bound.
    let is_smooth = family.support() == Support::Real && value > family.bounds()[0];
    [if is_smooth { upper } else { family.cdf(parameters, value - 1.0, trials) }, upper]
}

/// For each column, each value's place in its forecast, averaged over some draws.
fn places_in_forecasts(
    sample: &Sample,
    engines: Vec<Engine>,
    model: &Model,
    draws: &[Parameters],
    rng: &mut Generator,
) -> Result<Vec<Vec<f64>>, Error> {
    let cells = (sample.panel.steps() * model.slots().len()) as f64;
    let draws = thin(draws, BUDGET / (cells * mean_states(draws)?), 4, 100);
    let placers: Vec<_> = sample.columns.iter().map(|column| Placer::new(column, rng)).collect();
    let of_draw = |engines: &mut Vec<Engine>, draw: &&Parameters| -> Result<Vec<Vec<f64>>, Error> {
        let expected = expected_states(sample, engines, draw)?;
        Ok(placers.iter().map(|placer| placer.places(model, draw, &expected)).collect())
    };
    let mut means: Vec<Vec<f64>> =
        sample.columns.iter().map(|column| vec![0.0; column.values.len()]).collect();
    for places in draws.par_iter().map_with(engines, of_draw).collect::<Vec<_>>() {
        for (mean, place) in means.iter_mut().flatten().zip(places?.into_iter().flatten()) {
            *mean += place / draws.len() as f64;
        }
    }
    Ok(means)
}

/// The same given a draw of the states and levels. Data and draw together follow the model, so under it
/// these places too are independent and uniform.
fn places_given_hidden(
    sample: &Sample,
    engines: &[Engine],
    draw: &Parameters,
    rng: &mut Generator,
) -> Result<Vec<Vec<f64>>, Error> {
    let (mut places, mut step) = (vec![Vec::new(); sample.columns.len()], 0);
    let cells: Vec<_> = sample.panel.channels().iter().map(|channel| channel.all()).collect();
    for (part, engine) in sample.parts.iter().zip(engines) {
        let (draw, model) = (part.shifted(draw), engine.model());
        for hidden in engine.sample_hidden(&draw, usize::MAX, 1, rng)?.into_iter().flatten() {
            let span = step..step + hidden.states.len();
            let mut path =
                Trajectory::new(model, &draw, sample.panel.covariates(), span, hidden.level);
            for &state in &hidden.states {
                path.enter(state.into());
                for (column, places) in sample.columns.iter().zip(&mut places) {
                    if let Some(cell) =
                        Some(places.len()).filter(|&cell| column.steps.get(cell) == Some(&step))
                    {
                        let (family, own) =
                            (model.slots()[column.channel].family(), path.emission(column.channel));
                        let [lower, upper] =
                            ends(family, own, column.values[cell], column.trials[cell]);
                        places.push(lower + rng.random::<f64>() * (upper - lower));
                    }
                }
                let (values, trials): (Vec<f64>, Vec<f64>) =
                    cells.iter().map(|own| (own.values[step], own.trials_at(step))).unzip();
                path.leave(&values, &trials);
                step += 1;
            }
        }
    }
    Ok(places)
}

/// The state probabilities at each step given the steps before: a row a step and a column a state.
fn expected_states(
    sample: &Sample,
    engines: &mut [Engine],
    draw: &Parameters,
) -> Result<Vec<f64>, Error> {
    let (states, mut expected) = (draw.states(), Vec::new());
    for (part, engine) in sample.parts.iter().zip(engines) {
        let (draw, first) = (part.shifted(draw), expected.len());
        let mut table = vec![0.0; engine.panel().steps() * states];
        let mut smoothed = table.clone();
        engine.add_state_probabilities(&draw, &mut table, &mut smoothed)?;
        expected.resize(first + table.len(), 0.0);
        for (span, _) in engine.panel().spans() {
            let own = span.start * states..span.end * states;
            let (opening, later) = expected[first..][own.clone()].split_at_mut(states);
            opening.copy_from_slice(draw.initial());
            for (next, now) in later.chunks_exact_mut(states).zip(table[own].chunks_exact(states)) {
                advance(&draw, now, next);
            }
        }
    }
    Ok(expected)
}

/// Places a column's values in their forecasts. Equal cells share their distribution functions.
struct Placer<'a> {
    column: &'a Column,
    /// The first cell of each kind.
    distinct: Vec<usize>,
    /// Each cell's kind, and where it falls within the step of a discrete distribution.
    cells: Vec<(usize, f64)>,
}

impl<'a> Placer<'a> {
    fn new(column: &'a Column, rng: &mut Generator) -> Self {
        let (mut seen, mut distinct) = (FxHashMap::default(), Vec::new());
        let sort = |cell: usize| {
            // Whole numbers differ in their high bits alone, which a multiplicative hash would lose.
            let key = [column.values[cell], column.trials[cell]].map(f64::to_be_bytes);
            let kind = *seen.entry(key).or_insert_with(|| {
                distinct.push(cell);
                distinct.len() - 1
            });
            (kind, rng.random())
        };
        let cells = (0..column.values.len()).map(sort).collect();
        Self { column, distinct, cells }
    }

    /// Each value's place, from 0 to 1, under one draw.
    fn places(&self, model: &Model, draw: &Parameters, expected: &[f64]) -> Vec<f64> {
        let (Column { channel, values, trials, steps, .. }, states) = (self.column, draw.states());
        let slot = &model.slots()[*channel];
        let mut all = Vec::new();
        for &cell in &self.distinct {
            let of_state = |state| {
                ends(
                    slot.family(),
                    &draw.emission(state)[slot.parameters()],
                    values[cell],
                    trials[cell],
                )
            };
            all.extend((0..states).map(of_state));
        }
        let place = |(&step, &(kind, jitter)): (&usize, &(usize, f64))| {
            let terms = expected[step * states..][..states].iter().zip(&all[kind * states..]);
            terms.map(|(share, [lower, upper])| share * (lower + jitter * (upper - lower))).sum()
        };
        steps.iter().zip(&self.cells).map(place).collect::<Vec<f64>>()
    }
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

/// The p-value of means of uncorrelated terms of variance 1, each given with its number of terms.
fn chi_squared(means: &[(f64, f64)]) -> Option<f64> {
    let statistic = means.iter().map(|(mean, terms)| mean * mean * terms).sum();
    Some(ChiSquared::new(means.len() as f64).ok()?.sf(statistic))
}

fn describe(column: &Column, uniforms: &[f64]) -> Residuals {
    let mut sorted = uniforms.to_vec();
    sorted.sort_unstable_by(f64::total_cmp);
    let (count, tail) = (sorted.len() as f64, sorted[0].min(1.0 - sorted[sorted.len() - 1]));
    let scores = [0, 1, 2, 3]
        .map(|degree| uniforms.iter().map(|&place| legendre(place)[degree]).collect::<Vec<_>>());
    let pairs: Vec<Pairs> = (1..=LAGS).map_while(|lag| column.pairs(lag)).collect();
    let lagged = |scores: &[f64], lags: usize| -> Vec<(f64, f64)> {
        let mean = |pairs: &Pairs| (pairs.mean_product(scores), pairs.count());
        pairs.iter().take(lags).map(mean).collect()
    };
    let means = scores.each_ref().map(|scores| (scores.iter().sum::<f64>() / count, count));
    let p_values = [
        // Neyman's smooth test.
        (Finding::Distribution, chi_squared(&means)),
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
    Residuals {
        channel: column.channel,
        count: residuals.len(),
        mean,
        sd,
        skewness: shape(3, 0.0),
        excess_kurtosis: shape(4, 3.0),
        autocorrelation: lagged(&scores[0], LAGS).iter().map(|&(mean, _)| mean).collect(),
        qq: ranks.into_iter().map(point).collect(),
        tests: tests.collect(),
    }
}
