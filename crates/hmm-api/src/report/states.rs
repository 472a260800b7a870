//! The section on decoded states, for as much of the data as a figure can hold.

use hmm_core::Error;
use hmm_mcmc::predict::decode;
use hmm_rj::AtStates;
use maud::{Html, html};

use super::Input;
use super::figure::{self, Excerpt, MAX_CHANNELS, MAX_WRITTEN};
use super::page::{Figures, left_out};
use super::text;

const DRAWS: usize = 64;
/// Steps decoded past the end of an excerpt, so that smoothing near the end sees what follows.
const MARGIN: usize = 300;
const MAX_SERIES: usize = 3;
const SERIES_STEPS: usize = 1200;
/// The most state probabilities drawn for one series.
const SERIES_ENTRIES: usize = 8000;
const MAX_ROWS: usize = 20;
const ROW_STEPS: usize = 120;

/// The first `steps` steps of at most `count` evenly spaced sequences, decoded.
fn excerpts(
    input: &Input,
    at: &AtStates,
    sequences: &[usize],
    count: usize,
    steps: usize,
) -> Result<Vec<Excerpt>, Error> {
    let (panel, states, count) = (&input.data.panel, at.draws.states(), count.min(sequences.len()));
    let chosen: Vec<usize> = (0..count)
        .map(|index| sequences[index * (sequences.len() - 1) / (count - 1).max(1)])
        .collect();
    let run = |&sequence: &usize| {
        let span = panel.span(sequence);
        (span.start..span.end.min(span.start + steps + MARGIN), 1)
    };
    let sample = panel.select(&chosen.iter().map(run).collect::<Vec<_>>())?;
    let mut smoothed = Vec::new();
    decode(&sample, input.model, &at.draws.sample(DRAWS), &at.mode, |block| {
        smoothed.extend(block.smoothed);
        Ok::<(), Error>(())
    })?;
    let excerpt = |(&sequence, (span, _)): (&usize, (std::ops::Range<usize>, u64))| Excerpt {
        sequence,
        states,
        smoothed: smoothed[span.start * states..][..span.len().min(steps) * states].to_vec(),
    };
    Ok(chosen.iter().zip(sample.spans()).map(excerpt).collect())
}

/// What part of the data some excerpts are.
fn extent(input: &Input, excerpts: &[Excerpt], sequences: usize) -> Html {
    let is_cut = |one: &&Excerpt| one.steps() < input.data.panel.span(one.sequence).len();
    html! {
        @if excerpts.len() < sequences {
            " Showing " (excerpts.len()) " of " (sequences) " sequences, evenly spaced."
        }
        @if let Some(cut) = excerpts.iter().find(is_cut) {
            " Only the first " (cut.steps()) " steps are shown."
        }
    }
}

fn decoded(input: &Input, at: &AtStates, figures: &mut Figures) -> Result<Html, Error> {
    let (data, weights) = (input.data, input.data.panel.weights());
    let sequences: Vec<usize> = (0..weights.len()).filter(|&one| weights[one] > 0).collect();
    let rows = match sequences.len() > MAX_SERIES {
        true => excerpts(input, at, &sequences, MAX_ROWS, ROW_STEPS)?,
        false => Vec::new(),
    };
    let are_written = !rows.is_empty() && rows.iter().all(|row| row.steps() <= MAX_WRITTEN);
    let steps = SERIES_STEPS.min(SERIES_ENTRIES / at.draws.states());
    let series = match (rows.is_empty(), are_written) {
        (true, _) => excerpts(input, at, &sequences, MAX_SERIES, steps)?,
        (false, false) => excerpts(input, at, &sequences, 2, steps)?,
        (false, true) => Vec::new(),
    };
    let channels = if are_written { 1 } else { MAX_CHANNELS };
    Ok(html! {
        @if !rows.is_empty() {
            (figures.show("states", figure::state_grid(data, &rows), html! {
                "The most probable state at each step, given the whole sequence. The dark part of a \
                 cell is that state's probability."
                @if are_written {
                    " The text is the value of " (text::name(&data.schema.channels[0].name)) "."
                }
                (extent(input, &rows, sequences.len()))
            }))
        }
        @if !series.is_empty() {
            (figures.show("series", figure::series(data, &series), html! {
                "The data, coloured by the most probable state, above the probability of each state \
                 given the whole sequence."
                (extent(input, &series, sequences.len()))
            }))
        }
        (left_out(channels, data.schema.channels.len(), "channels", "The states rest on all of them."))
        p.aside { code { "hmm decode" } " writes the probabilities for every step of the data." }
    })
}

pub fn section(input: &Input, at: &AtStates, figures: &mut Figures) -> Html {
    decoded(input, at, figures)
        .unwrap_or_else(|error| html! { p { "Not available: " (error) "." } })
}
