//! The section that says what was fitted, and how to do it again.

use hmm_mcmc::Trace;
use maud::{Html, html};

use super::Input;
use super::page::left_out;
use super::text::clip;

const MAX_LINES: usize = 30;
const LINE_LENGTH: usize = 500;
pub const COMMAND_LENGTH: usize = 10_000;

fn list(lines: &[impl AsRef<str>]) -> Html {
    html! {
        ul { @for line in lines.iter().take(MAX_LINES) { li { (clip(line.as_ref(), LINE_LENGTH)) } } }
        (left_out(MAX_LINES, lines.len(), "lines", ""))
    }
}

fn chains(what: &str, traces: &[Trace], warmup: usize, thinning: usize) -> Html {
    html! {
        @if let Some(first) = traces.first() { li {
            (what) ": " (traces.len()) " × " (first.states.len()) " draws"
            @if thinning > 1 { ", one every " (thinning) " iterations," }
            " after " (warmup) " warm-up iterations."
        } }
    }
}

pub fn section(input: &Input) -> Html {
    let (posterior, description) = (input.posterior, input.data.describe());
    let (notes, facts): (Vec<_>, Vec<_>) =
        description.lines().partition(|line| line.starts_with("Note: "));
    html! {
        @if !input.command.is_empty() { pre { (clip(input.command, COMMAND_LENGTH)) } }
        h3 { "Data" }
        (list(&facts))
        @if !notes.is_empty() { (list(&notes)) }
        h3 { "Priors" }
        (list(input.priors))
        h3 { "Sampling" }
        ul {
            li { "Seed " (input.seed) ", hmm " (env!("CARGO_PKG_VERSION")) "." }
            @if posterior.states.len() > 1 {
                (chains("Chains over K", &posterior.traces, posterior.warmup, posterior.thinning))
            }
            @if let Some(at) = &posterior.parameters {
                @let what = format!("Chains at K = {}", at.draws.states());
                (chains(&what, at.draws.traces(), at.warmup, at.thinning))
            }
        }
    }
}
