//! The section on what each state emits, and where sequences start.

use std::collections::BTreeMap;

use hmm_core::{Role, Variable};
use hmm_mcmc::diagnostics::Estimate;
use hmm_mcmc::predict::Interval;
use hmm_rj::{AtStates, MAX_R_HAT, MIN_ESS};
use maud::{Html, html};
use rustc_hash::FxHashMap;

use super::figure::{self, IntervalPanel};
use super::page::{Figures, left_out, table};
use super::{Input, distributions, text};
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
    /// Where that holds, if terms move it.
    condition: &'static str,
    is_probability: bool,
    /// The place of each among the parameters, and its estimate. A shared parameter has just one.
    states: Vec<(usize, &'a Estimate)>,
}

/// `label` is the code whose probability it is, if it is one of several.
fn meaning(input: &Input, variable: &Variable, label: Option<usize>) -> String {
    let (channels, stem) = (&input.data.schema.channels, variable.name.as_str());
    let name = |channel: usize| text::clip(&channels[channel].name, 24);
    let Some(index) = variable.channel else {
        return match variable.role {
            Role::InitialSlope(at) => {
                format!("Initial slope on {}", text::name(&input.model.terms().initial[at].name))
            }
            _ => "Initial probability".into(),
        };
    };
    let (channel, column) = (&channels[index], name(index));
    match variable.role {
        Role::Slope(at) => {
            let covariate = &input.model.terms().channels[index].slopes[at].covariate;
            format!("Slope of {column} on {}", text::name(&covariate.name))
        }
        Role::Lag(lag) => format!("Lag {lag} of {column}"),
        Role::Noise(lag) => format!("AR {lag} of {column}"),
        Role::Subjects => format!("SD of subjects in {column}"),
        Role::Correlation(other) => format!("Correlation of {column}, {}", name(other)),
        _ if channel.family.has_levels() => {
            format!("P({column} = {})", text::level(channel, label.unwrap_or(1)))
        }
        _ if channel.family.needs_trials() => format!("Success probability of {column}"),
        _ if stem == "sd" => format!("SD of {column}"),
        _ if stem == "zero" => format!("Mass at 0 of {column}"),
        _ if stem == "stray" => format!("Share of strays in {column}"),
        _ if stem == "rate" => format!("Mean of {column}"),
        _ => format!("{}{} of {column}", stem[..1].to_uppercase(), &stem[1..]),
    }
}

fn condition(input: &Input, variable: &Variable) -> &'static str {
    let terms = input.model.terms();
    if variable.role == Role::Initial && !terms.initial.is_empty() {
        return " at the covariates' means";
    }
    let Some(channel) = variable.channel else { return "" };
    // Terms move a family's first parameter only.
    if input.model.slots()[channel].family().names()[0].stem != variable.name {
        return "";
    }
    let own = &terms.channels[channel];
    match (!own.slopes.is_empty() || own.lags.order > 0, own.offset.is_some()) {
        (true, true) => " at the covariates' means, per unit of exposure",
        (true, false) => " at the covariates' means",
        (false, true) => " per unit of exposure",
        (false, false) if own.subjects => " for a typical subject",
        (false, false) => "",
    }
}

/// The channels' parameters in the model's order, then those of the start if it is free.
fn columns<'a>(input: &Input, at: &'a AtStates) -> Vec<Column<'a>> {
    let (states, mut columns) = (at.draws.states(), Vec::new());
    let has_start = states > 1 && input.model.has_free_start();
    for variable in input.model.variables(states) {
        let is_of_start = matches!(variable.role, Role::Initial | Role::InitialSlope(_));
        if variable.channel.is_none() && !(is_of_start && has_start) {
            continue;
        }
        let mut by_label: BTreeMap<Option<usize>, Vec<_>> = BTreeMap::new();
        for element in &variable.elements {
            let estimate = &at.draws.estimates()[element.place];
            by_label.entry(element.second).or_default().push((element.place, estimate));
        }
        columns.extend(by_label.into_iter().map(|(label, states)| Column {
            channel: variable.channel,
            meaning: meaning(input, &variable, label),
            condition: condition(input, &variable),
            is_probability: label.is_some()
                || matches!(&*variable.name, "initial" | "theta" | "zero" | "stray"),
            states,
        }));
    }
    columns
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
) -> Html {
    let variables = variables(&input.data.schema, input.model, at.draws.states());
    let elements = variables.iter().flat_map(|variable| {
        variable.own.elements.iter().map(move |element| (element.place, (&variable.name, element)))
    });
    let names: FxHashMap<_, _> = elements.collect();
    let diagnostic = |value: Option<f64>, digits: usize, fails: fn(f64) -> bool| match value {
        Some(value) => html! { td.flagged[fails(value)] { (format!("{value:.digits$}")) } },
        None => html! { td { "–" } },
    };
    let rows = html! {
        @for (place, meaning) in rows { tr {
            @let ((name, element), estimate) = (names[&place], &at.draws.estimates()[place]);
            td { code { (element.label(&text::name(name))) } }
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

pub fn section(input: &Input, at: &AtStates, figures: &mut Figures) -> Html {
    let (states, columns) = (at.draws.states(), columns(input, at));
    let interval =
        |&(_, &Estimate { q5, q50, q95, .. }): &(usize, &Estimate)| Interval { q5, q50, q95 };
    let panel = |column: &Column| IntervalPanel {
        title: column.meaning.clone(),
        is_probability: column.is_probability,
        states: column.states.iter().cycle().take(states).map(interval).collect(),
    };
    let panels: Vec<_> =
        choose(&columns, if states > 12 { 6 } else { 12 }).into_iter().map(panel).collect();
    let listed = choose(&columns, MAX_ROWS / states);
    let mut rows = Vec::new();
    for Column { meaning, condition, states, .. } in listed {
        rows.extend(states.iter().map(|&(place, _)| (place, format!("{meaning}{condition}"))));
    }
    let (shown, all) = (rows.len(), columns.iter().map(|column| column.states.len()).sum());
    let mut slots = input.model.slots().iter().enumerate();
    let angles = slots.find_map(|(channel, slot)| Some((channel, slot, slot.family().period()?)));
    html! {
        (figures.show("parameters", figure::intervals(&panels), html! {
            "Posterior medians and 90% intervals, given K = " (states) "."
            @if columns.iter().any(|column| !column.condition.is_empty()) {
                " Parameters that vary are shown at the covariates' means, for a typical subject and past, and per unit of any exposure."
            }
        }))
        (left_out(panels.len(), columns.len(), "parameters of each state", ""))
        @if let Some(figure) = distributions::figure(input, &at.mode, figures) { (figure) }
        @if let Some((channel, slot, period)) = angles {
            (figures.show("angles", figure::circle(&input.data.panel, channel, slot, period, &at.mode), html! {
                "The values of " (text::name(&input.data.schema.channels[channel].name)) " in grey, and \
                 each state's distribution at the best mode. Areas follow probabilities."
            }))
        }
        details open[shown <= OPEN_ROWS] {
            summary { "Table of estimates" }
            (estimates(input, at, rows.into_iter()))
            (left_out(shown, all, "parameters", ELSEWHERE))
            p.aside {
                "R-hat should be at most " (MAX_R_HAT) ", and each effective sample size (ESS) at \
                 least " (MIN_ESS) "."
            }
        }
    }
}
