//! A channel of angles on the circle: the data as a rose, and each state's distribution around it.

use std::f64::consts::TAU;

use hmm_core::{Panel, Parameters, Slot};

use super::canvas::{Anchor, Canvas, Path, Svg, WIDTH};
use super::palette::{GREY, state_colour};

const RADIUS: f64 = 130.0;
const PETALS: usize = 24;
const POINTS: usize = 120;

/// The rose's area, and that inside each curve, follow the probability.
pub fn circle(panel: &Panel, channel: usize, slot: &Slot, period: f64, mode: &Parameters) -> Svg {
    let mut canvas = Canvas::default();
    let (x, y) = (WIDTH / 2.0, canvas.legend(20.0, mode.states()) + RADIUS + 24.0);
    // Turns run anticlockwise from the right.
    let at =
        |turn: f64, radius: f64| (x + radius * (turn * TAU).cos(), y - radius * (turn * TAU).sin());
    let outline = |radii: &[f64], steps: usize| {
        let mut path = Path::default();
        for step in 0..=steps {
            let turn = step as f64 / steps as f64;
            let (x, y) = at(turn - 0.5, radii[step % steps * radii.len() / steps]);
            if step == 0 {
                path.start(x, y)
            } else {
                path.line(x, y)
            };
        }
        path
    };

    let mut rose = [0.0; PETALS];
    for (value, weight) in panel.observed(channel) {
        rose[((value / period + 0.5).rem_euclid(1.0) * PETALS as f64) as usize % PETALS] += weight;
    }
    let total: f64 = rose.iter().sum();
    let mut densities = vec![rose.map(|count| count * PETALS as f64 / total).to_vec()];
    for state in 0..mode.states() {
        let cdf = |point: usize| {
            let angle = (point as f64 / POINTS as f64 - 0.5) * period;
            slot.family().cdf(&mode.emission(state)[slot.parameters()], angle, 1.0)
        };
        densities.push((0..POINTS).map(|at| (cdf(at + 1) - cdf(at)) * POINTS as f64).collect());
    }
    let peak = densities.iter().flatten().fold(0.0, |peak: f64, &density| peak.max(density));
    let radii = |of: &[f64]| -> Vec<f64> {
        of.iter().map(|at| RADIUS * (at / peak).max(0.0).sqrt()).collect()
    };

    canvas.stroke(&outline(&[RADIUS], POINTS), "#c3c9d0", 1.0);
    canvas.fill(&outline(&radii(&densities[0]), 4 * POINTS), "#dde1e6");
    let mut cross = Path::default();
    cross.start(x - RADIUS, y).across(x + RADIUS).start(x, y - RADIUS).upright(y + RADIUS);
    canvas.stroke(&cross, GREY, 0.6);
    for (state, density) in densities[1..].iter().enumerate() {
        canvas.stroke(&outline(&radii(density), POINTS), &state_colour(state, mode.states()), 2.0);
    }
    let labels = if period == TAU {
        ["0", "π/2", "±π", "−π/2"]
    } else {
        ["0°", "90°", "±180°", "−90°"]
    };
    for (quarter, label) in labels.into_iter().enumerate() {
        let (x, y) = at(quarter as f64 / 4.0, RADIUS + if quarter % 2 == 0 { 26.0 } else { 14.0 });
        canvas.text(x, y, Anchor::Middle, label);
    }
    canvas.finish("The angles, and each state's distribution", y + RADIUS + 28.0)
}
