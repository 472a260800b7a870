//! The section on the number of states.

use hmm_rj::{Posterior, StateProbability};
use maud::{Html, html};

use super::figure::{self, MAX_CHAINS};
use super::opening::variants;
use super::page::{Figures, left_out, table};
use crate::output::numbers::{error, probability};

pub fn section(posterior: &Posterior, figures: &mut Figures) -> Html {
    let chains: Vec<&[u8]> = posterior.traces.iter().map(|trace| &trace.states[..]).collect();
    let variants = variants(posterior);
    let headings: Vec<String> = ["K", "P(K | y) ± Monte Carlo error"]
        .map(String::from)
        .into_iter()
        .chain(variants.iter().map(|other| format!("With {}", other.prior)))
        .collect();
    let cell = |state: &StateProbability| {
        html! { td { (probability(state.probability)) " " (error(state.probability, state.mcse)) } }
    };
    let rows = html! {
        @for (index, state) in posterior.states.iter().enumerate() { tr {
            td { (state.k) } (cell(state))
            @for other in &variants {
                (cell(&other.states[index]))
            }
        } }
    };
    html! {
        (figures.show("k_posterior", figure::k_posterior(&posterior.states, posterior.selected), html! {
            "The posterior probability of each number of states. Whiskers reach two Monte Carlo \
             standard errors each way."
        }))
        details { summary { "Table of probabilities" } (table(1, &headings, rows)) }
        (figures.show("k_trace", figure::k_trace(&chains, posterior.thinning), html! {
            "K in each chain after warm-up. Lines join evenly spaced draws, and shading spans all \
             draws between them. Chains that agree look alike."
            @if let Some(r_hat) = posterior.k.as_ref().and_then(|k| k.r_hat) {
                " R-hat of K is " (format!("{r_hat:.3}")) "."
            }
        }))
        (left_out(MAX_CHAINS, chains.len(), "chains", "All of them count towards the results."))
    }
}
