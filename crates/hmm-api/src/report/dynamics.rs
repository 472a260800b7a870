//! The section on how the hidden chain moves.

use hmm_core::Role;
use hmm_mcmc::predict::{Interval, LongRun};
use hmm_rj::AtStates;
use maud::{Html, html};

use super::Input;
use super::figure::{self, state_colour};
use super::page::{Figures, left_out, table};
use super::parameters::{ELSEWHERE, MAX_ROWS, estimates};
use super::text::{self, number, probability};

fn cells(interval: Option<Interval>, show: fn(f64) -> String) -> Html {
    match interval {
        Some(Interval { q5, q50, q95 }) => {
            html! { td { (show(q50)) } td { (show(q5)) " to " (show(q95)) } }
        }
        None => html! { td { "undefined" } td {} },
    }
}

fn in_the_long_run(LongRun { states, relaxation_time }: &LongRun) -> Html {
    let rows = html! {
        @for (index, state) in states.iter().enumerate() { tr {
            td { span.swatch style={ "background:" (state_colour(index, states.len())) } {} (index + 1) }
            (cells(state.stationary, probability))
            (cells(state.dwell_time, number))
        } }
    };
    let headings =
        ["State", "Stationary probability", "90% interval", "Mean dwell time", "90% interval"];
    html! {
        (table(1, &headings, rows))
        p.aside {
            "Posterior medians. The stationary probability is the long-run share of time in a state. \
             The dwell time is the length of one visit, in steps."
            @if let Some(time) = relaxation_time {
                " The chain forgets its state over about " (number(time.q50)) " steps."
            }
        }
    }
}

pub fn section(input: &Input, at: &AtStates, figures: &mut Figures) -> Html {
    let states = at.draws.states();
    let covariates = &input.model.terms().transition;
    let (condition, things) = if covariates.is_empty() {
        ("", "probabilities")
    } else {
        (", at the covariates' means", "parameters")
    };
    let (mut entries, mut rows) = (Vec::new(), Vec::new());
    for variable in input.model.variables(states) {
        let suffix = match variable.role {
            Role::Transition => String::new(),
            Role::TransitionSlope(at) => format!(": slope on {}", text::name(&covariates[at].name)),
            _ => continue,
        };
        for element in &variable.elements {
            let ends: Vec<String> = element.indices().map(|state| state.to_string()).collect();
            rows.push((element.place, format!("From {}{suffix}", ends.join(" to "))));
            if variable.role == Role::Transition {
                entries.push(at.draws.estimates()[element.place].clone());
            }
        }
    }
    let count = rows.len();
    html! {
        (figures.show("transitions", figure::transitions(&entries, states), html! {
            "The probability of each move in one step" (condition) ": posterior means, with 90% intervals where \
             there is room. Each row sums to 1."
        }))
        details {
            summary { "Table of transition probabilities" }
            (estimates(input, at, rows.into_iter().take(MAX_ROWS)))
            (left_out(MAX_ROWS, count, things, ELSEWHERE))
        }
        h3 { "In the long run" (condition) }
        @match input.long_run {
            Some(Ok(summary)) => (in_the_long_run(summary)),
            Some(Err(error)) => p { "Not available: " (error) "." },
            None => {},
        }
    }
}
