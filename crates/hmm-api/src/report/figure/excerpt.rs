//! The decoded start of a sequence, in the user's own terms.

use hmm_core::Cells;
use hmm_data::Dataset;

use super::axes::{Scale, Tick};
use crate::report::text::clip;

pub struct Excerpt {
    pub sequence: usize,
    pub states: usize,
    /// P(state | the sequence): a row a step and a column a state.
    pub smoothed: Vec<f64>,
}

impl Excerpt {
    pub fn steps(&self) -> usize {
        self.smoothed.len() / self.states
    }

    /// The most probable state at each step, and its probability.
    pub(super) fn likeliest(&self) -> impl Iterator<Item = (usize, f64)> {
        let best = |row: &[f64]| row.iter().copied().enumerate().max_by(|a, b| a.1.total_cmp(&b.1));
        self.smoothed.chunks_exact(self.states).filter_map(best)
    }

    pub(super) fn cells<'a>(&self, data: &'a Dataset, channel: usize) -> Cells<'a> {
        let start = data.panel.span(self.sequence).start;
        data.panel.channels()[channel].cells(start..start + self.steps())
    }

    /// The sequence's id, with its weight unless that is 1.
    pub(super) fn name(&self, data: &Dataset) -> String {
        let id = clip(&data.id(self.sequence), 18);
        match data.panel.weights()[self.sequence] {
            1 => id,
            weight => format!("{id} (×{weight})"),
        }
    }

    /// The time of a step, counted from 1.
    pub(super) fn time(&self, data: &Dataset, step: usize) -> String {
        clip(&data.time(self.sequence, step - 1), 25)
    }

    /// Ticks for a scale of steps counted from 1, at round times if the times are numbers.
    pub(super) fn time_ticks(&self, data: &Dataset, scale: &Scale) -> Vec<Tick> {
        let steps = self.steps();
        let spacing = match scale.whole_ticks(if steps <= 24 { 24 } else { 10 })[..] {
            [(first, _), (second, _), ..] => (second - first) as usize,
            _ => 1,
        };
        let is_round = |step: &usize| {
            self.time(data, *step).parse::<i64>().is_ok_and(|time| time % spacing as i64 == 0)
        };
        let first = (1..=spacing.min(steps)).find(is_round).unwrap_or(1);
        (first..=steps).step_by(spacing).map(|step| (step as f64, self.time(data, step))).collect()
    }
}
