//! A few sequences in full: their values above the probability of each state.

use hmm_data::Dataset;

use super::axes::{Axes, Scale, Tick};
use super::canvas::{Canvas, Path, Svg, WIDTH, room};
use super::excerpt::Excerpt;
use super::palette::state_colour;
use crate::report::text::{clip, level};

/// The most channels that are drawn.
pub const MAX_CHANNELS: usize = 3;
const MAX_LABELS: usize = 10;
const BAND: f64 = 56.0;
const GAP: f64 = 14.0;

/// One channel of one excerpt, on a scale whose top is at 0.
struct Track {
    title: String,
    values: Vec<f64>,
    scale: Scale,
    ticks: Vec<Tick>,
    is_ordered: bool,
}

impl Track {
    fn new(data: &Dataset, excerpt: &Excerpt, index: usize) -> Self {
        let (channel, cells) = (&data.schema.channels[index], excerpt.cells(data, index));
        let values: Vec<f64> = cells
            .values
            .iter()
            .enumerate()
            .map(|(at, value)| value / cells.trials_at(at))
            .collect();
        let (labels, mut title) = (channel.levels.len(), channel.name.clone());
        let scale = match labels {
            0 => Scale::around(values.iter().copied(), [120.0, 0.0]),
            _ => Scale::bands(0, labels - 1, [labels.min(MAX_LABELS) as f64 * 13.0 + 34.0, 0.0]),
        };
        let label = |code: usize| (code as f64, clip(&level(channel, code), 14));
        let ticks = match channel.family {
            family if family.is_real() => scale.ticks(4),
            family if family.needs_trials() => {
                title = format!("{} / trials", clip(&title, 10));
                scale.ticks(4)
            }
            _ if labels == 0 => scale.whole_ticks(4),
            _ => (0..labels).step_by(labels.div_ceil(MAX_LABELS)).map(label).collect(),
        };
        Self { title, values, scale, ticks, is_ordered: labels == 0 }
    }

    /// Returns the height of its bottom.
    fn draw(&self, canvas: &mut Canvas, excerpt: &Excerpt, x: Scale, top: f64) -> f64 {
        let y = Scale::new(self.scale.values, self.scale.pixels.map(|pixel| pixel + top));
        let axes = Axes { x, y };
        axes.left(canvas, &self.ticks, &self.title, x.pixels[0] - 10.0);
        axes.bottom(canvas, &[], "");
        let (mut line, mut dots) = (Path::default(), vec![Path::default(); excerpt.states]);
        let mut is_joined = false;
        for (step, (&value, (state, _))) in self.values.iter().zip(excerpt.likeliest()).enumerate()
        {
            if value.is_finite() {
                let (x, y) = (x.at(step as f64 + 1.0), y.at(value));
                if is_joined {
                    line.line(x, y)
                } else {
                    line.start(x, y)
                };
                dots[state].dot(x, y);
            }
            is_joined = value.is_finite();
        }
        if self.is_ordered {
            canvas.stroke(&line, "#c3c9d0", 0.7);
        }
        for (state, dots) in dots.iter().enumerate() {
            canvas.stroke(
                dots,
                &state_colour(state, excerpt.states),
                (2.2 + x.unit() / 2.0).min(6.0),
            );
        }
        y.pixels[0]
    }
}

/// Stacks the states' probabilities by painting their running totals, the largest first.
fn probabilities(canvas: &mut Canvas, excerpt: &Excerpt, Axes { x, y }: Axes) {
    for state in (0..excerpt.states).rev() {
        let (mut area, mut height) = (Path::default(), y.at(0.0));
        area.start(x.pixels[0], height);
        for (step, row) in excerpt.smoothed.chunks_exact(excerpt.states).enumerate() {
            let next = y.at(row[..=state].iter().sum());
            if (next - height).abs() > 0.2 {
                area.across(x.at(step as f64 + 0.5)).upright(next);
                height = next;
            }
        }
        canvas.fill(
            area.across(x.pixels[1]).upright(y.at(0.0)),
            &state_colour(state, excerpt.states),
        );
    }
}

/// # Panics
/// If there are no excerpts.
pub fn series(data: &Dataset, excerpts: &[Excerpt]) -> Svg {
    let channels = data.schema.channels.len().min(MAX_CHANNELS);
    let tracks: Vec<Vec<Track>> = (excerpts.iter())
        .map(|excerpt| (0..channels).map(|channel| Track::new(data, excerpt, channel)).collect())
        .collect();
    let labels = tracks.iter().flatten().flat_map(|track| &track.ticks).map(|tick| &tick.1);
    let (left, mut canvas) = (room(labels).max(18.0) + 32.0, Canvas::default());
    let mut top = canvas.legend(left, excerpts[0].states);
    for (excerpt, tracks) in excerpts.iter().zip(&tracks) {
        if data.panel.sequences() > 1 {
            canvas.heading(left, top + 8.0, &format!("Sequence {}", excerpt.name(data)));
            top += 20.0;
        }
        let x = Scale::bands(1, excerpt.steps(), [left, WIDTH - 24.0]);
        for track in tracks {
            top = track.draw(&mut canvas, excerpt, x, top) + GAP;
        }
        let axes = Axes { x, y: Scale::new([0.0, 1.0], [top + BAND, top]) };
        axes.left(&mut canvas, &axes.y.ticks(1), "P(state)", left - 10.0);
        probabilities(&mut canvas, excerpt, axes);
        axes.bottom(&mut canvas, &excerpt.time_ticks(data, &x), "Time");
        top += BAND + 44.0;
    }
    canvas.finish("The data and the probability of each state", top)
}
