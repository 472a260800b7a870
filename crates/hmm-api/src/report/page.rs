//! The pieces that the page's sections share.

use maud::{Html, html};

use super::figure::Svg;

/// The page's file.
pub const PAGE: &str = "report.html";
/// The figures' folder.
pub const FIGURES: &str = "figures";

/// Whether some report could have a figure with this file name.
pub fn is_figure(name: &str) -> bool {
    let stems = [
        "k_posterior",
        "k_trace",
        "parameters",
        "distributions",
        "angles",
        "transitions",
        "states",
        "series",
        "residuals",
    ];
    let is_numbered =
        |stem: &str| stem.strip_prefix("covariate_").is_some_and(|at| at.parse::<u8>().is_ok());
    name.strip_suffix(".svg").is_some_and(|stem| stems.contains(&stem) || is_numbered(stem))
}

/// The figures that the page has shown so far.
#[derive(Default)]
pub struct Figures(Vec<(String, String)>);

impl Figures {
    /// A numbered figure, which is also kept as `figures/NAME.svg`.
    pub fn show(&mut self, name: &str, svg: Svg, caption: Html) -> Html {
        debug_assert!(is_figure(&format!("{name}.svg")));
        let path = format!("{FIGURES}/{name}.svg");
        let figure = html! {
            figure {
                (svg)
                figcaption { b { "Figure " (self.0.len() + 1) ". " } (caption) " " code { (path) } }
            }
        };
        self.0.push((path, svg.into_string()));
        figure
    }

    pub fn into_files(self) -> Vec<(String, String)> {
        self.0
    }
}

/// A table whose first `words` columns hold words, and the rest numbers.
pub fn table(words: usize, headings: &[impl AsRef<str>], rows: Html) -> Html {
    html! {
        .scroll { table class={ "words" (words) } {
            thead { tr { @for heading in headings { th scope="col" { (heading.as_ref()) } } } }
            tbody { (rows) }
        } }
    }
}

/// Says what a cap left out, if anything.
pub fn left_out(shown: usize, all: usize, things: &str, rest: &str) -> Html {
    html! { @if shown < all { p.aside { "Showing " (shown) " of " (all) " " (things) ". " (rest) } } }
}
