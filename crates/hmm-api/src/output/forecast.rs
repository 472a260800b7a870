//! Forecasts as CSV.

use std::io::Write;

use hmm_core::{Model, Parameters};
use hmm_data::Dataset;
use hmm_mcmc::predict::{self, Forecast, Prediction, QUANTILES};
use rustc_hash::FxHashMap;

use super::csv::Row;
use crate::Failure;

/// Streams `id,step,channel,mean`, the quantiles `q2.5` to `q97.5`, `p_LABEL` for each label, and `time`.
///
/// A cell that does not apply to its channel is empty, and a column that applies to none is left
/// out. A Bernoulli mean is the probability of the second level; categories have no mean. The time
/// is empty where the data have no step that tells it.
pub fn write(
    out: &mut dyn Write,
    data: &Dataset,
    model: &Model,
    draws: &[Parameters],
    future: predict::Future,
    steps: usize,
) -> Result<(), Failure> {
    let channels = &data.schema.channels;
    let mut names = Vec::new();
    if channels.iter().any(|channel| !channel.family.has_levels()) {
        names.extend(QUANTILES.map(|level| format!("q{}", 100.0 * level)));
    }
    let mut columns = FxHashMap::default();
    for level in channels.iter().flat_map(|channel| &channel.levels) {
        columns.entry(level).or_insert_with(|| {
            names.push(format!("p_{level}"));
            names.len() - 1
        });
    }
    let label_columns: Vec<Vec<usize>> = (channels.iter())
        .map(|channel| channel.levels.iter().map(|level| columns[level]).collect())
        .collect();
    let are_unordered: Vec<bool> =
        channels.iter().map(|one| one.family.has_levels() && !one.family.is_binary()).collect();

    let (mut row, mut numbers) = (Row::default(), vec![f64::NAN; names.len()]);
    let write_row = |forecast: Forecast<'_>| -> Result<(), Failure> {
        let Forecast { sequence, step, channel, mean, prediction } = forecast;
        if (sequence, step, channel) == (0, 1, 0) {
            row.text("id").text("step").text("channel").text("mean");
            names.iter().fold(&mut row, |row, name| row.text(name)).text("time").end(out)?;
        }
        numbers.fill(f64::NAN);
        match prediction {
            Prediction::Quantiles(values) => numbers[..values.len()].copy_from_slice(values),
            Prediction::Labels(chances) => {
                label_columns[channel].iter().zip(chances).for_each(|(&at, &p)| numbers[at] = p)
            }
        }
        let (channel, is_unordered) = (&channels[channel], are_unordered[channel]);
        let mean = if is_unordered { f64::NAN } else { mean };
        let time = data.time(sequence, data.panel.span(sequence).len() - 1 + step);
        row.text(&data.id(sequence)).number(step as f64).text(&channel.name).number(mean);
        Ok(row.numbers(&numbers).text(&time).end(out)?)
    };
    predict::forecast_under(&data.panel, model, draws, future, steps, write_row)
        .map_err(|failure| failure.citing(data))
}
