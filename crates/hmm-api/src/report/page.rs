//! The page's frame, and the pieces that its sections share.

use std::path::PathBuf;

use maud::{DOCTYPE, Markup, PreEscaped, html};

use super::figure::Svg;
use super::{FIGURES, Input, answer, checks, count, dynamics, parameters, record, states};

/// The figures that the page has shown so far.
#[derive(Default)]
pub struct Figures(Vec<(PathBuf, String)>);

impl Figures {
    /// A numbered figure, which is also kept as `figures/NAME.svg`.
    pub fn show(&mut self, name: &str, svg: Svg, caption: Markup) -> Markup {
        debug_assert!(super::is_figure(&format!("{name}.svg")));
        let path = format!("{FIGURES}/{name}.svg");
        let figure = html! {
            figure {
                (svg)
                figcaption { b { "Figure " (self.0.len() + 1) ". " } (caption) " " code { (path) } }
            }
        };
        self.0.push((path.into(), svg.into_string()));
        figure
    }

    pub fn into_files(self) -> Vec<(PathBuf, String)> {
        self.0
    }
}

/// A table whose first `words` columns hold words, and the rest numbers.
pub fn table(words: usize, headings: &[impl AsRef<str>], rows: Markup) -> Markup {
    html! {
        .scroll { table class={ "words" (words) } {
            thead { tr { @for heading in headings { th scope="col" { (heading.as_ref()) } } } }
            tbody { (rows) }
        } }
    }
}

/// Says what a cap left out, if anything.
pub fn left_out(shown: usize, all: usize, things: &str, rest: &str) -> Markup {
    html! { @if shown < all { p.aside { "Showing " (shown) " of " (all) " " (things) ". " (rest) } } }
}

pub fn render(input: &Input, figures: &mut Figures) -> Markup {
    let at = input.posterior.parameters.as_ref();
    let checked = at.map(|at| checks::run(input, at));
    let mut sections = Vec::new();
    if input.posterior.states.len() > 1 {
        sections.push(("count", "Number of states", count::section(input.posterior, figures)));
    }
    if let Some((at, checked)) = at.zip(checked.as_ref()) {
        sections.push(("parameters", "Parameters", parameters::section(input, at, figures)));
        if at.draws.states() > 1 {
            sections.push(("transitions", "Transitions", dynamics::section(input, at, figures)));
        }
        sections.push(("states", "States over the data", states::section(input, at, figures)));
        sections.push(("checks", "Model checks", checks::section(input, checked, figures)));
    }
    sections.push(("record", "Data and settings", record::section(input)));
    html! {
        (DOCTYPE)
        html lang="en" {
            head {
                meta charset="utf-8";
                meta name="viewport" content="width=device-width, initial-scale=1";
                title { (answer::headline(input.posterior)) }
                style { (PreEscaped(include_str!("style.css"))) }
            }
            body {
                header { (answer::opening(input, checked.as_ref())) }
                nav { @for (id, title, _) in &sections { a href={ "#" (id) } { (title) } } }
                main { @for (id, title, body) in &sections { section id=(id) { h2 { (title) } (body) } } }
            }
        }
    }
}
