//! Scales from data to pixels, and the axes that show them.

use super::canvas::{Anchor, Canvas, Path, fitted, room};
use super::palette::{GRID, INK};
use crate::report::text::rounded;

/// A value and its label.
pub type Tick = (f64, String);

/// A linear map from a range of values to a range of pixels.
#[derive(Clone, Copy)]
pub struct Scale {
    pub values: [f64; 2],
    pub pixels: [f64; 2],
}

impl Scale {
    pub fn new(values: [f64; 2], pixels: [f64; 2]) -> Self {
        Self { values, pixels }
    }

    /// A scale that holds the finite `values` with a little room to spare.
    pub fn around(values: impl IntoIterator<Item = f64>, pixels: [f64; 2]) -> Self {
        let finite = values.into_iter().filter(|value| value.is_finite());
        let [low, high] = finite
            .map(|value| [value, value])
            .reduce(|a, b| [a[0].min(b[0]), a[1].max(b[1])])
            .unwrap_or([0.0, 1.0]);
        let spare = if high > low { 0.06 * (high - low) } else { 0.5 };
        let spare = spare.max(1e-12 * high.abs());
        Self::new([low - spare, high + spare], pixels)
    }

    /// Equal bands for the whole numbers from `first` to `last`.
    pub fn bands(first: usize, last: usize, pixels: [f64; 2]) -> Self {
        Self::new([first as f64 - 0.5, last as f64 + 0.5], pixels)
    }

    pub fn at(&self, value: f64) -> f64 {
        let share = (value - self.values[0]) / (self.values[1] - self.values[0]);
        self.pixels[0] + share * (self.pixels[1] - self.pixels[0])
    }

    /// The pixels within `reach` of a value.
    pub fn near(&self, value: f64, reach: f64) -> [f64; 2] {
        [self.at(value - reach), self.at(value + reach)]
    }

    pub fn length(&self) -> f64 {
        (self.pixels[1] - self.pixels[0]).abs()
    }

    /// The pixels in one unit.
    pub fn unit(&self) -> f64 {
        self.length() / (self.values[1] - self.values[0])
    }

    pub fn middle(&self) -> f64 {
        self.pixels[0].midpoint(self.pixels[1])
    }

    /// About `count` round values.
    pub fn ticks(&self, count: usize) -> Vec<Tick> {
        let values = axis_ticks::ticks(self.values[0], self.values[1], count);
        let step = match values[..] {
            [first, second, ..] => (second - first) * 1.01,
            _ => (self.values[1] - self.values[0]) / 10.0,
        };
        let inside = self.values[0] - 1e-6 * step..=self.values[1] + 1e-6 * step;
        let values = values.into_iter().filter(|value| inside.contains(value));
        values.map(|value| (value, rounded(value, step))).collect()
    }

    /// At most about `count` round whole numbers.
    pub fn whole_ticks(&self, count: usize) -> Vec<Tick> {
        let count = count.min((self.values[1] - self.values[0]).ceil() as usize).max(1);
        let whole = self.ticks(count).into_iter().filter(|tick| tick.0.fract() == 0.0);
        whole.map(|(value, _)| (value, rounded(value, 1.0))).collect()
    }
}

/// A plotting area. The vertical scale runs from its bottom to its top.
#[derive(Clone, Copy)]
pub struct Axes {
    pub x: Scale,
    pub y: Scale,
}

impl Axes {
    /// The axis below, with as many of `ticks` as have room for their labels.
    pub fn bottom(&self, canvas: &mut Canvas, ticks: &[Tick], title: &str) {
        let (base, mut path) = (self.y.pixels[0], Path::default());
        path.start(self.x.pixels[0], base).across(self.x.pixels[1]);
        let gap = match ticks {
            [first, second, ..] => self.x.at(second.0) - self.x.at(first.0),
            _ => f64::INFINITY,
        };
        let stride = ((room(ticks.iter().map(|tick| &tick.1)) + 4.0) / gap).ceil().max(1.0);
        for (value, label) in ticks.iter().step_by(stride as usize) {
            path.start(self.x.at(*value), base).upright(base + 4.0);
            canvas.text(self.x.at(*value), base + 14.0, Anchor::Middle, label);
        }
        canvas.stroke(&path, INK, 0.8);
        if !title.is_empty() {
            canvas.text(
                self.x.middle(),
                base + 33.0,
                Anchor::Middle,
                &fitted(title, self.x.length()),
            );
        }
    }

    /// The axis on the left, with grid lines. Its title is `offset` pixels further left.
    pub fn left(&self, canvas: &mut Canvas, ticks: &[Tick], title: &str, offset: f64) {
        let (side, mut path, mut grid) = (self.x.pixels[0], Path::default(), Path::default());
        path.start(side, self.y.pixels[0]).upright(self.y.pixels[1]);
        for (value, label) in ticks {
            grid.start(side, self.y.at(*value)).across(self.x.pixels[1]);
            path.start(side, self.y.at(*value)).across(side - 4.0);
            canvas.text(side - 7.0, self.y.at(*value), Anchor::End, label);
        }
        canvas.stroke(&grid, GRID, 0.8);
        canvas.stroke(&path, INK, 0.8);
        if !title.is_empty() {
            canvas.sideways(side - offset, self.y.middle(), &fitted(title, self.y.length() + 14.0));
        }
    }
}
