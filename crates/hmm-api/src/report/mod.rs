//! A fit as one offline page, and its figures as SVG files.
//!
//! Every part is capped, so the page stays under 2 MB whatever the size of the data or the model.
//! All markup goes through [maud], which keeps the user's text as text.

mod checks;
mod count;
mod curves;
mod distributions;
mod dynamics;
mod effects;
mod figure;
mod forms;
mod input;
mod opening;
mod outline;
mod page;
mod parameters;
mod provenance;
mod states;
#[cfg(test)]
mod tests;
mod text;

use self::input::Input;
pub use self::page::{FIGURES, PAGE, is_figure};
use crate::answer::Answer;
use crate::shell;

/// A fit as one offline page.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Report {
    /// The page, with its figures in it.
    pub html: String,
    /// Each figure again: its path in a run's folder, and its SVG.
    pub figures: Vec<(String, String)>,
}

/// `command` is the command line of the fit, if it had one.
pub fn render(answer: &Answer, command: &[String]) -> Report {
    render_input(&Input {
        data: &answer.data,
        model: &answer.model,
        posterior: &answer.posterior,
        checks: answer.checks(),
        long_run: answer.long_run(),
        distrust: answer.distrust(),
        about_form: &answer.about_form(),
        forms: &answer.forms(),
        rival: answer.screening.rival(),
        notes: &answer.notes(),
        priors: &answer.priors.describe(&answer.data.schema, &answer.model),
        command: &shell::command_line(command),
        seed: answer.settings.seed,
    })
}

fn render_input(input: &Input) -> Report {
    let mut figures = page::Figures::default();
    let html = outline::render(input, &mut figures).into_string();
    Report { html, figures: figures.into_files() }
}

/// The report's figure of K against the iteration, for any chains with `thinning` iterations a draw.
pub fn k_trace_svg(chains: &[&[u8]], thinning: usize) -> String {
    figure::k_trace(chains, thinning).into_string()
}
