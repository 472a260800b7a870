//! The section on what each state emits, and where sequences start.

use hmm_core::family::Name;
use hmm_data::{ChannelSchema, FamilyKind};
use hmm_mcmc::Quantity;
use hmm_mcmc::diagnostics::Estimate;
use hmm_mcmc::predict::Interval;
use hmm_rj::{AtStates, MAX_R_HAT, MIN_ESS};
use maud::{Markup, html};
use rustc_hash::FxHashMap;

use super::Input;
use super::figure::{self, IntervalPanel};
use super::page::{Figures, left_out, table};
use super::text;
use crate::output::numbers::to_spread;
use crate::output::variables::variables;

/// The most rows in a table of estimates.
pub const MAX_ROWS: usize = 300;
/// A longer table starts folded.
const OPEN_ROWS: usize = 24;
pub const ELSEWHERE: &str = "summary.json has them all.";

/// One parameter in every state.
struct Column<'a> {
    channel: Option<usize>,
    meaning: String,
    is_probability: bool,
    /// The place of each among the parameters, and its estimate.
    states: Vec<(usize, &'a Estimate)>,
}

fn meaning(channel: &ChannelSchema, name: Name) -> String {
    let column = text::clip(&channel.name, 24);
    match (channel.family, name.index) {
        (FamilyKind::Bernoulli, _) => format!("P({column} = {})", text::level(channel, 1)),
        (FamilyKind::Binomial, _) => format!("Success probability of {column}"),
        (_, Some(code)) => format!("P({column} = {})", text::level(channel, code)),
        _ if name.stem == "sd" => format!("SD of {column}"),
        _ if name.stem == "zero" => format!("Mass at 0 of {column}"),
        (FamilyKind::Poisson, _) => format!("Mean of {column}"),
        _ => format!("{}{} of {column}", name.stem[..1].to_uppercase(), &name.stem[1..]),
    }
}

/// The emission parameters in the model's order, then the initial probabilities if they are free.
fn columns<'a>(input: &Input, at: &'a AtStates) -> Vec<Column<'a>> {
    let (states, width) = (at.draws.states(), input.model.width());
    let all: Vec<_> = at.draws.estimates().iter().enumerate().collect();
    let (quantities, emissions) =
        (Quantity::all(input.model, states), &all[states + states * states..]);
    let emission = |offset: usize| {
        let Quantity::Emission { channel, name, .. } = quantities[emissions[offset].0] else {
            return None;
        };
        let schema = &input.data.schema.channels[channel];
        Some(Column {
            channel: Some(channel),
            meaning: meaning(schema, name),
            is_probability: schema.family.has_levels() || matches!(name.stem, "theta" | "zero"),
            states: emissions[offset..].iter().step_by(width).copied().collect(),
        })
    };
    let initial = (states > 1 && input.model.has_free_start()).then(|| Column {
        channel: None,
        meaning: "Initial probability".into(),
        is_probability: true,
        states: all[..states].to_vec(),
    });
    (0..width).filter_map(emission).chain(initial).collect()
}

/// At most `most` columns, shared among the channels. A channel's commonest labels go first.
fn choose<'a>(columns: &'a [Column<'a>], most: usize) -> Vec<&'a Column<'a>> {
    let peak = |index: usize| match &columns[index] {
        Column { is_probability: false, .. } => 0.0,
        Column { states, .. } => states.iter().map(|state| state.1.mean).fold(0.0, f64::max),
    };
    let mut indices: Vec<usize> = (0..columns.len()).collect();
    let mut turns = Vec::new();
    for channel in indices.chunk_by_mut(|&a, &b| columns[a].channel == columns[b].channel) {
        channel.sort_by(|&a, &b| peak(b).total_cmp(&peak(a)));
        // Two at a turn keep a mean with its standard deviation.
        turns.extend(channel.iter().enumerate().map(|(rank, &index)| (rank / 2, index)));
    }
    turns.sort_unstable();
    turns.truncate(most);
    turns.sort_unstable_by_key(|turn| turn.1);
    turns.into_iter().map(|turn| &columns[turn.1]).collect()
}

/// Estimates with their diagnostics; a row is a place among the parameters, and its meaning.
pub fn estimates(
    input: &Input,
    at: &AtStates,
    rows: impl Iterator<Item = (usize, String)>,
) -> Markup {
    let variables = variables(&input.data.schema, input.model, at.draws.states());
    let elements = variables.iter().flat_map(|variable| {
        variable.elements.iter().map(move |element| (element.place, (&variable.name, element)))
    });
    let names: FxHashMap<_, _> = elements.collect();
    let diagnostic = |value: Option<f64>, digits: usize, fails: fn(f64) -> bool| match value {
        Some(value) => html! { td.flagged[fails(value)] { (format!("{value:.digits$}")) } },
        None => html! { td { "–" } },
    };
    let rows = html! {
        @for (place, meaning) in rows { tr {
            @let ((name, element), estimate) = (names[&place], &at.draws.estimates()[place]);
            td { code { (text::name(name)) "[" (element.indices(',')) "]" } }
            td { (meaning) }
            @for value in [estimate.mean, estimate.sd, estimate.q5, estimate.q50, estimate.q95] {
                td { (to_spread(value, estimate.sd)) }
            }
            (diagnostic(estimate.r_hat, 3, |r_hat| r_hat > MAX_R_HAT))
            (diagnostic(estimate.ess_bulk, 0, |ess| ess < MIN_ESS))
            (diagnostic(estimate.ess_tail, 0, |ess| ess < MIN_ESS))
        } }
    };
    let headings =
        ["Parameter", "Meaning", "Mean", "SD", "5%", "50%", "95%", "R-hat", "Bulk ESS", "Tail ESS"];
    table(2, &headings, rows)
}

pub fn section(input: &Input, at: &AtStates, figures: &mut Figures) -> Markup {
    let (states, columns) = (at.draws.states(), columns(input, at));
    let interval =
        |&(_, &Estimate { q5, q50, q95, .. }): &(usize, &Estimate)| Interval { q5, q50, q95 };
    let panel = |column: &Column| IntervalPanel {
        title: column.meaning.clone(),
        is_probability: column.is_probability,
        states: column.states.iter().map(interval).collect(),
    };
    let panels: Vec<_> =
        choose(&columns, if states > 12 { 6 } else { 12 }).into_iter().map(panel).collect();
    let listed = choose(&columns, MAX_ROWS / states);
    let rows = listed
        .iter()
        .flat_map(|column| column.states.iter().map(|&(place, _)| (place, column.meaning.clone())));
    let mut slots = input.model.slots().iter().enumerate();
    let angles = slots.find_map(|(channel, slot)| Some((channel, slot, slot.family().period()?)));
    html! {
        (figures.show("parameters", figure::intervals(&panels), html! {
            "Posterior medians and 90% intervals, given K = " (states) "."
        }))
        (left_out(panels.len(), columns.len(), "parameters of each state", ""))
        @if let Some((channel, slot, period)) = angles {
            (figures.show("angles", figure::circle(&input.data.panel, channel, slot, period, &at.mode), html! {
                "The values of " (text::name(&input.data.schema.channels[channel].name)) " in grey, and \
                 each state's distribution at the best mode. Areas follow probabilities."
            }))
        }
        details open[listed.len() * states <= OPEN_ROWS] {
            summary { "Table of estimates" }
            (estimates(input, at, rows))
            (left_out(listed.len() * states, columns.len() * states, "parameters", ELSEWHERE))
            p.aside {
                "R-hat should be at most " (MAX_R_HAT) ", and each effective sample size (ESS) at \
                 least " (MIN_ESS) "."
            }
        }
    }
}
