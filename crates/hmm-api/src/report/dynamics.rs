//! The section on how the hidden chain moves.

use hmm_mcmc::predict::{Interval, LongRun};
use hmm_rj::AtStates;
use maud::{Html, html};

use super::Input;
use super::figure::{self, state_colour};
use super::page::{Figures, left_out, table};
use super::parameters::{ELSEWHERE, MAX_ROWS, estimates};
use super::text::{number, probability};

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
    let entries = &at.draws.estimates()[states..][..states * states];
    let rows = (0..entries.len().min(MAX_ROWS)).map(|entry| {
        let (from, to) = (entry / states, entry % states);
        (states + entry, format!("From {} to {}", from + 1, to + 1))
    });
    html! {
        (figures.show("transitions", figure::transitions(entries, states), html! {
            "The probability of each move in one step: posterior means, with 90% intervals where \
             there is room. Each row sums to 1."
        }))
        details {
            summary { "Table of transition probabilities" }
            (estimates(input, at, rows))
            (left_out(MAX_ROWS, entries.len(), "probabilities", ELSEWHERE))
        }
        h3 { "In the long run" }
        @match input.long_run {
            Some(Ok(summary)) => (in_the_long_run(summary)),
            Some(Err(error)) => p { "Not available: " (error) "." },
            None => {},
        }
    }
}
