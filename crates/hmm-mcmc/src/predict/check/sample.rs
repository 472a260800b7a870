//! The part of the data that is checked: all of it if it is small, with weights turned into copies.

use std::ops::Range;

use hmm_core::{Engine, Error, Model, Panel, Parameters};
use nalgebra::{DMatrix, DVector};

use super::column::Column;

/// About how many values are checked, when each is cheap to draw.
const VALUES: f64 = 20_000.0;
/// A sample of long sequences has at least about this many windows.
const WINDOWS: usize = 10;

/// The windows that begin equally far into their sequences.
pub(super) struct Part {
    offset: usize,
    /// Their numbers in the sample.
    pub windows: Range<usize>,
}

impl Part {
    /// `draw`, with the distribution that its state has at the windows' first step.
    pub fn shifted(&self, draw: &Parameters) -> Parameters {
        let states = draw.states();
        let mut power = DMatrix::from_column_slice(states, states, draw.transition());
        let mut start = DVector::from_column_slice(draw.initial());
        let mut left = self.offset;
        while left > 0 {
            if left % 2 == 1 {
                start = &power * start;
            }
            power = &power * &power;
            left /= 2;
        }
        let mut shifted = draw.clone();
        shifted.parts_mut().initial.copy_from_slice(start.as_slice());
        shifted
    }
}

pub(super) struct Sample {
    /// One sequence a window. Values that say nothing about the state are missing.
    pub panel: Panel,
    pub parts: Vec<Part>,
    /// The channels that have values.
    pub columns: Vec<Column>,
    pub is_partial: bool,
}

impl Sample {
    /// The windows of one part.
    pub fn part(&self, part: &Part) -> Result<Panel, Error> {
        self.panel.select(
            &part.windows.clone().map(|window| (self.panel.span(window), 1)).collect::<Vec<_>>(),
        )
    }

    pub fn new(panel: &Panel, model: &Model, states: f64) -> Result<Self, Error> {
        let effort = model.slots().len() as f64 + (model.width() as f64 + states - 3.0) / 40.0;
        let budget = (VALUES / effort).max(100.0);
        let total: f64 =
            panel.spans().map(|(span, weight)| span.len() as f64 * weight as f64).sum();
        let length = if total > budget { budget as usize / WINDOWS } else { usize::MAX };
        let has_values = |run: &Range<usize>| {
            let mut cells = panel.channels().iter().map(|channel| &channel.values()[run.clone()]);
            cells.any(|values| values.iter().any(|value| !value.is_nan()))
        };
        let windows = panel.spans().flat_map(|(span, weight)| {
            let window = move |offset: usize| {
                let start = span.start + offset;
                (offset, start..span.end.min(start.saturating_add(length)), weight as f64)
            };
            (0..span.end - span.start).step_by(length).map(window)
        });
        let windows = windows.filter(|(_, run, _)| has_values(run));
        let total: f64 = windows.clone().map(|(_, run, weight)| run.len() as f64 * weight).sum();
        let rate = (budget / total).min(1.0);

        // Every copy of every window has the same chance, whatever its length.
        let (mut chosen, mut owed, mut steps) = (Vec::new(), 0.5, 0);
        for (offset, run, weight) in windows {
            owed += weight * rate;
            while owed >= 1.0 && (steps as f64) < 2.0 * budget {
                owed -= 1.0;
                steps += run.len();
                chosen.push((offset, run.clone()));
            }
        }
        chosen.sort_by_key(|(offset, _)| *offset);
        let mut parts: Vec<Part> = Vec::new();
        for alike in chosen.chunk_by(|a, b| a.0 == b.0) {
            let start = parts.last().map_or(0, |part| part.windows.end);
            parts.push(Part { offset: alike[0].0, windows: start..start + alike.len() });
        }
        let runs: Vec<_> = chosen.into_iter().map(|(_, run)| (run, 1)).collect();
        let engine = Engine::new(panel.select(&runs)?, model)?;
        let channels = 0..panel.channels().len();
        let columns = channels.filter_map(|channel| Column::new(&engine, channel)).collect();
        let panel = engine.panel().clone();
        Ok(Self { panel, parts, columns, is_partial: rate < 1.0 })
    }
}
