//! Each state's fitted distribution over the data.

use hmm_core::{Engine, Parameters};
use hmm_data::FamilyChoice;
use maud::{Html, html};

use super::Input;
use super::figure::{self, Histogram, MAX_CHANNELS};
use super::page::{Figures, left_out};

const BINS: usize = 50;
/// The share of the values at each end that may lie off the figure, so that a stray does not squash it.
const TRIMMED: f64 = 0.002;

/// Nothing if no channel has counts or real values on a line.
pub fn figure(input: &Input, mode: &Parameters, figures: &mut Figures) -> Option<Html> {
    let schemas = &input.data.schema.channels;
    let is_on_a_line = |&channel: &usize| {
        let family = schemas[channel].family;
        FamilyChoice::kind_of(family).is_some() && family.specimen().period().is_none()
    };
    let channels: Vec<usize> = (0..schemas.len()).filter(is_on_a_line).collect();
    channels.first()?;
    let path = Engine::new(input.data.panel.clone(), input.model).ok()?.viterbi(mode).ok()?;
    let drawn = channels.iter().take(MAX_CHANNELS);
    let histograms: Vec<_> =
        drawn.filter_map(|&channel| histogram(input, channel, mode, &path)).collect();
    let is_shifted = input.model.terms().channels.iter().any(|own| own.shifts());
    Some(html! {
        (figures.show("distributions", figure::histograms(&histograms, mode.states()), html! {
            "The values in grey, and each state's distribution at the best mode, scaled by its share of \
             the most probable path. The dark line is their sum."
            @if is_shifted {
                " The curves hold for a typical time, subject, past and covariates, and one unit of any \
                 exposure, so the values spread wider than they do."
            }
        }))
        (left_out(histograms.len(), channels.len(), "channels' distributions", ""))
    })
}

/// The edges of the bins. Whole numbers get bins of a whole width, with edges between them.
fn edges(mut values: Vec<f64>) -> Option<Vec<f64>> {
    let last = values.len().checked_sub(1)?;
    let trimmed = (TRIMMED * last as f64) as usize;
    let [low, high] = [trimmed, last - trimmed]
        .map(|rank| *values.select_nth_unstable_by(rank, f64::total_cmp).1);
    let (start, width, bins) = if values.iter().all(|value| value.fract() == 0.0) {
        let width = ((high - low + 1.0) / BINS as f64).ceil();
        (low - 0.5, width, ((high - low + 1.0) / width).ceil() as usize)
    } else {
        let width = (high - low) / (BINS - 1) as f64;
        (low - 0.5 * width, width, BINS)
    };
    (start + width > start).then(|| (0..=bins).map(|edge| start + edge as f64 * width).collect())
}

fn histogram<'a>(
    input: &Input<'a>,
    channel: usize,
    mode: &Parameters,
    path: &[u8],
) -> Option<Histogram<'a>> {
    let (panel, slot) = (&input.data.panel, &input.model.slots()[channel]);
    let (values, family) = (panel.channels()[channel].values(), slot.family());
    let is_modelled = |value: &f64| !value.is_nan() && family.is_informative(*value);
    let edges = edges(panel.observed(channel).map(|cell| cell.0).filter(is_modelled).collect())?;
    let (mut counts, mut visits) = (vec![0.0; edges.len() - 1], vec![0.0; mode.states()]);
    for (span, weight) in panel.spans() {
        for step in span.filter(|&step| is_modelled(&values[step])) {
            visits[usize::from(path[step])] += weight as f64;
            let bin = edges.partition_point(|&edge| edge < values[step]).checked_sub(1);
            if let Some(count) = bin.and_then(|bin| counts.get_mut(bin)) {
                *count += weight as f64;
            }
        }
    }
    let mut expected = Vec::new();
    for (state, visits) in visits.into_iter().enumerate() {
        let cdf = |edge| family.cdf(&mode.emission(state)[slot.parameters()], edge, 1.0);
        let in_bin = |bin: &[f64]| (visits * (cdf(bin[1]) - cdf(bin[0]))).max(0.0);
        expected.push(edges.windows(2).map(in_bin).collect());
    }
    Some(Histogram { name: &input.data.schema.channels[channel].name, edges, counts, expected })
}
