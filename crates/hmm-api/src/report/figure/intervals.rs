//! Intervals of each state's parameters, in a panel for each parameter.

use hmm_mcmc::predict::Interval;

use super::axes::{Axes, Scale};
use super::canvas::{Canvas, Path, Svg, WIDTH};
use super::palette::{INK, state_colour};

pub struct IntervalPanel {
    pub title: String,
    pub is_probability: bool,
    pub states: Vec<Interval>,
}

pub fn intervals(panels: &[IntervalPanel]) -> Svg {
    let states = panels.first().map_or(1, |panel| panel.states.len());
    let across = if matches!(panels.len(), 1 | 2 | 4) { panels.len().min(2) } else { 3 };
    let (width, height) = (WIDTH / across as f64, (states as f64 * 14.0 + 44.0).min(560.0));
    let mut canvas = Canvas::default();
    for (index, panel) in panels.iter().enumerate() {
        let (left, top) =
            ((index % across) as f64 * width, (index / across) as f64 * (height + 56.0) + 6.0);
        let pixels = [left + 44.0, left + width - 20.0];
        let ends = panel.states.iter().flat_map(|interval| [interval.q5, interval.q95]);
        let x = match Scale::around(ends, pixels) {
            // The whole range of a probability would flatten the differences between rare labels.
            own if panel.is_probability && own.values[1] < 0.2 => {
                Scale::new([0.0, own.values[1]], pixels)
            }
            _ if panel.is_probability => Scale::new([-0.03, 1.03], pixels),
            own => own,
        };
        let y = Scale::bands(1, states, [top, top + height]);
        let axes = Axes { x, y: Scale::new([y.values[1], y.values[0]], [top + height, top]) };
        axes.left(&mut canvas, &y.whole_ticks(25), "State", 33.0);
        axes.bottom(&mut canvas, &x.ticks(if across == 3 { 4 } else { 5 }), &panel.title);
        for (state, interval) in panel.states.iter().enumerate() {
            let (level, colour) = (y.at(state as f64 + 1.0), state_colour(state, states));
            let (mut bar, mut dot) = (Path::default(), Path::default());
            bar.start(x.at(interval.q5), level).across(x.at(interval.q95));
            dot.dot(x.at(interval.q50), level);
            canvas.stroke(&bar, &colour, 3.0);
            canvas.stroke(&dot, INK, 8.6);
            canvas.stroke(&dot, &colour, 7.0);
        }
    }
    let rows = panels.len().div_ceil(across) as f64;
    canvas.finish("Posterior intervals of each state's parameters", rows * (height + 56.0) - 6.0)
}
