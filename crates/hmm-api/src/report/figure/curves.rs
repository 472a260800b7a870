//! Probabilities against a covariate: a panel for the moves from each state, and one for the long run.

use hmm_mcmc::predict::{ChainAt, Interval};

use super::axes::{Axes, Scale, Tick};
use super::canvas::{Canvas, Path, Svg, WIDTH};
use super::palette::state_colour;
use crate::report::text::clip;

const ROW: f64 = 220.0;
/// The share of a level's band over which its states are spread, so that their bars do not overlap.
const DODGE: f64 = 0.5;

/// The horizontal axis.
pub struct Abscissa {
    pub title: String,
    pub values: Vec<f64>,
    /// One for each value if they are levels, and otherwise none.
    pub labels: Vec<String>,
}

impl Abscissa {
    fn axis(&self, pixels: [f64; 2]) -> (Scale, Vec<Tick>) {
        let last = self.values.len() - 1;
        if self.labels.is_empty() {
            let scale = Scale::new([self.values[0], self.values[last]], pixels);
            return (scale, scale.ticks(4));
        }
        let labels = self.labels.iter().map(|label| clip(label, 12));
        (Scale::bands(0, last, pixels), self.values.iter().copied().zip(labels).collect())
    }
}

fn band(canvas: &mut Canvas, Axes { x, y }: Axes, points: &[(f64, Interval)], colour: &str) {
    let Some(&(start, first)) = points.first() else { return };
    let (mut area, mut line) = (Path::default(), Path::default());
    area.start(x.at(start), y.at(first.q5));
    line.start(x.at(start), y.at(first.q50));
    for &(value, interval) in points {
        area.line(x.at(value), y.at(interval.q95));
        line.line(x.at(value), y.at(interval.q50));
    }
    for &(value, interval) in points.iter().rev() {
        area.line(x.at(value), y.at(interval.q5));
    }
    canvas.wash(&area, colour, 0.2);
    canvas.stroke(&line, colour, 1.8);
}

fn bars(canvas: &mut Canvas, Axes { x, y }: Axes, points: &[(f64, Interval)], colour: &str) {
    let (mut bars, mut dots) = (Path::default(), Path::default());
    for &(value, interval) in points {
        bars.start(x.at(value), y.at(interval.q5)).upright(y.at(interval.q95));
        dots.dot(x.at(value), y.at(interval.q50));
    }
    canvas.stroke(&bars, colour, 2.0);
    canvas.stroke(&dots, colour, 6.5);
}

/// `chains` has the chain at each value of the abscissa.
pub fn curves(abscissa: &Abscissa, chains: &[ChainAt]) -> Svg {
    let (states, mut canvas) = (chains[0].stationary.len(), Canvas::default());
    let (panels, ceiling) = (states + 1, canvas.legend(50.0, states));
    let across = if panels == 4 { 2 } else { 3 };
    let width = WIDTH / across as f64;
    for panel in 0..panels {
        let (left, top) =
            ((panel % across) as f64 * width, ceiling + (panel / across) as f64 * ROW);
        let (x, ticks) = abscissa.axis([left + 50.0, left + width - 16.0]);
        let axes = Axes { x, y: Scale::new([0.0, 1.0], [top + ROW - 48.0, top + 24.0]) };
        let heading = if panel < states {
            format!("From state {}", panel + 1)
        } else {
            "In the long run".into()
        };
        canvas.heading(x.pixels[0], top + 8.0, &heading);
        axes.left(
            &mut canvas,
            &axes.y.ticks(4),
            if panel % across == 0 { "Probability" } else { "" },
            40.0,
        );
        axes.bottom(&mut canvas, &ticks, &abscissa.title);
        for state in 0..states {
            let has_levels = !abscissa.labels.is_empty();
            let dodge =
                if has_levels { DODGE * ((state as f64 + 0.5) / states as f64 - 0.5) } else { 0.0 };
            let mut points = Vec::new();
            for (value, chain) in abscissa.values.iter().zip(chains) {
                let interval = if panel < states {
                    Some(chain.transition[panel * states + state])
                } else {
                    chain.stationary[state]
                };
                points.extend(interval.map(|interval| (value + dodge, interval)));
            }
            let draw = if has_levels { bars } else { band };
            draw(&mut canvas, axes, &points, &state_colour(state, states));
        }
    }
    canvas.finish(
        "The hidden chain against a covariate",
        ceiling + panels.div_ceil(across) as f64 * ROW - 4.0,
    )
}
