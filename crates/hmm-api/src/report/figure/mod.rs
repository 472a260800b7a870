//! The report's figures, each a standalone SVG document.

mod axes;
mod canvas;
mod circle;
mod count;
mod curves;
mod excerpt;
mod grid;
mod histograms;
mod intervals;
mod palette;
mod residuals;
mod series;
mod transitions;

pub use canvas::Svg;
pub(super) use circle::circle;
pub use count::{MAX_CHAINS, k_posterior, k_trace};
pub(super) use curves::{Abscissa, curves};
pub(super) use excerpt::Excerpt;
pub(super) use grid::{MAX_WRITTEN, state_grid};
pub(super) use histograms::{Histogram, histograms};
pub(super) use intervals::{IntervalPanel, intervals};
pub(super) use palette::state_colour;
pub(super) use residuals::residuals;
pub(super) use series::{MAX_CHANNELS, series};
pub(super) use transitions::transitions;
