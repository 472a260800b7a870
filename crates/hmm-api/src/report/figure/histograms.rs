//! Each channel's values as bars, under the numbers that each state expects.

use super::axes::{Axes, Scale};
use super::canvas::{Canvas, Path, Svg, WIDTH};
use super::palette::{INK, state_colour};

const ROW: f64 = 220.0;
const LEFT: f64 = 76.0;

pub struct Histogram<'a> {
    pub name: &'a str,
    pub edges: Vec<f64>,
    /// The values in each bin.
    pub counts: Vec<f64>,
    /// The same as each state expects them.
    pub expected: Vec<Vec<f64>>,
}

fn draw(canvas: &mut Canvas, histogram: &Histogram, top: f64) {
    let Histogram { name, edges, counts, expected } = histogram;
    let total: Vec<f64> =
        (0..counts.len()).map(|bin| expected.iter().map(|state| state[bin]).sum()).collect();
    let peak = counts.iter().chain(&total).fold(1.0, |peak: f64, &count| peak.max(count));
    let x = Scale::new([edges[0], edges[counts.len()]], [LEFT, WIDTH - 20.0]);
    let y = Scale::new([0.0, 1.05 * peak], [top + ROW - 48.0, top + 6.0]);
    let (axes, mut bars) = (Axes { x, y }, Path::default());
    axes.left(canvas, &y.whole_ticks(4), "Values", LEFT - 12.0);
    for (bin, &count) in edges.windows(2).zip(counts) {
        bars.rectangle([x.at(bin[0]), x.at(bin[1])], [y.at(count), y.at(0.0)]);
    }
    canvas.fill(&bars, "#dde1e6");
    axes.bottom(canvas, &x.ticks(8), name);
    let curve = |heights: &[f64]| {
        let middle = |bin: usize| x.at(edges[bin].midpoint(edges[bin + 1]));
        let mut path = Path::default();
        path.start(middle(0), y.at(heights[0]));
        for (bin, &height) in heights.iter().enumerate() {
            path.line(middle(bin), y.at(height));
        }
        path
    };
    for (state, heights) in expected.iter().enumerate() {
        canvas.stroke(&curve(heights), &state_colour(state, expected.len()), 2.0);
    }
    canvas.stroke(&curve(&total), INK, 0.8);
}

pub fn histograms(channels: &[Histogram], states: usize) -> Svg {
    let mut canvas = Canvas::default();
    let top = canvas.legend(LEFT, states);
    for (row, histogram) in channels.iter().enumerate() {
        draw(&mut canvas, histogram, top + row as f64 * ROW);
    }
    canvas.finish("The values, and each state's distribution", top + channels.len() as f64 * ROW)
}
