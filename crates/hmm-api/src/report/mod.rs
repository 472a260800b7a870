//! A fit as one offline page, and its figures as SVG files.
//!
//! Every part is capped, so the page stays under 2 MB whatever the size of the data or the model.
//! All markup goes through [maud], which keeps the user's text as text.

mod answer;
mod checks;
mod count;
mod dynamics;
pub mod figure;
mod page;
mod parameters;
mod record;
mod states;
mod text;

use std::path::PathBuf;

use hmm_core::Model;
use hmm_rj::Posterior;

use crate::table::Dataset;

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
        "angles",
        "transitions",
        "states",
        "series",
        "residuals",
    ];
    name.strip_suffix(".svg").is_some_and(|stem| stems.contains(&stem))
}

/// What a report is made from.
#[derive(Clone, Copy, Debug)]
pub struct Input<'a> {
    /// The data that were fitted.
    pub data: &'a Dataset,
    /// The families and priors.
    pub model: &'a Model,
    /// The answer. Its parameters may be at any K, or absent.
    pub posterior: &'a Posterior,
    /// What else to know about the answer.
    pub notes: &'a [String],
    /// The priors in words, one a line.
    pub priors: &'a [String],
    /// The command line of the fit.
    pub command: &'a str,
    /// The seed of the fit, which also seeds the checks.
    pub seed: u64,
}

/// `report.html`, then each of its figures under `figures/`, as relative paths and contents.
pub fn files(input: &Input) -> Vec<(PathBuf, String)> {
    let mut figures = page::Figures::default();
    let page = page::render(input, &mut figures);
    [(PAGE.into(), page.into_string())].into_iter().chain(figures.into_files()).collect()
}
