//! Figures of the number of states.

use hmm_rj::StateProbability;

use super::axes::{Axes, Scale};
use super::canvas::{Anchor, Canvas, Path, Svg, WIDTH};
use super::palette::{BLUE, INK, PALE_BLUE};
use crate::report::text::probability;

/// The most chains that [`k_trace`] draws.
pub const MAX_CHAINS: usize = 8;
/// The most draws of a chain that its line joins.
const POINTS: usize = 300;
const LEFT: f64 = 54.0;

/// A bar for each P(K | y), with whiskers of two Monte Carlo errors. `states` rise in K.
pub fn k_posterior(states: &[StateProbability], selected: usize) -> Svg {
    let k = |state: Option<&StateProbability>| state.map_or(selected, |state| state.k);
    let upper = |state: &StateProbability| (state.probability + 2.0 * state.mcse).min(1.0);
    let top = ((states.iter().map(upper).fold(0.1, f64::max) * 10.0).ceil() / 10.0).min(1.0);
    let x = Scale::bands(k(states.first()), k(states.last()), [LEFT, WIDTH - 10.0]);
    let y = Scale::new([0.0, top], [190.0, 22.0]);
    let (axes, mut canvas) = (Axes { x, y }, Canvas::default());
    axes.left(&mut canvas, &y.ticks(4), "P(K | y)", 44.0);
    for state in states {
        let (k, high) = (state.k as f64, y.at(upper(state)));
        let low = y.at((state.probability - 2.0 * state.mcse).max(0.0));
        let sides = x.near(k, 0.36_f64.min(40.0 / x.unit()));
        let colour = if state.k == selected { BLUE } else { PALE_BLUE };
        canvas.fill(Path::default().rectangle(sides, [y.at(state.probability), y.at(0.0)]), colour);
        if low - high > 1.0 {
            let ([left, right], mut path) = ([x.at(k) - 3.0, x.at(k) + 3.0], Path::default());
            path.start(x.at(k), low).upright(high);
            path.start(left, low).across(right).start(left, high).across(right);
            canvas.stroke(&path, INK, 1.0);
        }
        if x.unit() >= 46.0 || state.k == selected {
            canvas.text(x.at(k), high - 10.0, Anchor::Middle, &probability(state.probability));
        }
    }
    axes.bottom(&mut canvas, &x.whole_ticks(25), "Number of hidden states, K");
    canvas.finish("Posterior probability of each number of states", 232.0)
}

/// K against the iteration, in a panel for each of the first [`MAX_CHAINS`] chains.
///
/// `thinning` is the number of iterations from one draw to the next. A line joins up to 300 evenly
/// spaced draws, and shading spans those between them, so that no excursion is lost.
pub fn k_trace(chains: &[&[u8]], thinning: usize) -> Svg {
    const PANEL: f64 = 66.0;
    let chains = &chains[..chains.len().min(MAX_CHAINS)];
    let extremes = |draws: &[u8]| Some([*draws.iter().min()?, *draws.iter().max()?]);
    let [least, most] = extremes(&chains.concat()).unwrap_or([1, 1]);
    let [least, most] = match least == most {
        true => [least.saturating_sub(1).max(1), most.saturating_add(1)],
        false => [least, most],
    };
    let longest = chains.iter().map(|chain| chain.len()).max().unwrap_or(0).max(1);
    let x = Scale::new([0.0, (longest * thinning.max(1)) as f64], [LEFT, WIDTH - 34.0]);
    let (stride, mut canvas) = (longest.div_ceil(POINTS), Canvas::default());
    for (index, chain) in chains.iter().enumerate() {
        let top = 6.0 + index as f64 * (PANEL + 10.0);
        let y = Scale::bands(least.into(), most.into(), [top + PANEL, top]);
        let (axes, mut line, mut shade) = (Axes { x, y }, Path::default(), Path::default());
        axes.left(&mut canvas, &y.whole_ticks(3), "K", 36.0);
        line.start(LEFT, y.at(chain.first().map_or(0.0, |&k| k.into())));
        for (part, draws) in chain.chunks(stride).enumerate() {
            let sides = [0, draws.len()].map(|at| x.at(((part * stride + at) * thinning) as f64));
            line.upright(y.at(draws[0].into())).across(sides[1]);
            if let Some(range) = extremes(draws).filter(|[low, high]| low < high) {
                shade.rectangle(sides, range.map(|k| y.at(k.into())));
            }
        }
        canvas.wash(&shade, PALE_BLUE, 0.55);
        canvas.stroke(&line, BLUE, 0.9);
        canvas.sideways(WIDTH - 20.0, y.middle(), &format!("Chain {}", index + 1));
        match index + 1 == chains.len() {
            true => axes.bottom(&mut canvas, &x.whole_ticks(7), "Iteration"),
            false => axes.bottom(&mut canvas, &[], ""),
        }
    }
    canvas.finish("The number of states in each chain", chains.len() as f64 * (PANEL + 10.0) + 38.0)
}
