//! The transition matrix as a heat map.

use hmm_mcmc::diagnostics::Estimate;

use super::axes::Scale;
use super::canvas::{Anchor, Canvas, Path, Svg, WIDTH};
use super::palette::heat;

const TOP: f64 = 42.0;
const KEY_STEPS: usize = 50;

fn key(canvas: &mut Canvas, left: f64, height: f64) {
    let y = Scale::new([0.0, 1.0], [TOP + height, TOP]);
    // Each band runs to the top and the next covers it, which leaves no seams.
    for share in (0..KEY_STEPS).map(|step| step as f64 / KEY_STEPS as f64) {
        let mut band = Path::default();
        canvas.fill(band.rectangle([left, left + 12.0], [TOP, y.at(share)]), &heat(share).0);
    }
    for (value, label) in y.ticks(2) {
        canvas.text(left + 17.0, y.at(value), Anchor::Start, &label);
    }
    canvas.sideways(left + 50.0, y.middle(), "Probability");
}

/// `entries` is the matrix, row by row.
pub fn transitions(entries: &[Estimate], states: usize) -> Svg {
    let count = states as f64;
    let (width, height) =
        ((630.0 / count).min(130.0), (630.0 / count).min(66.0).min(24.0 + 130.0 / count));
    let left = (WIDTH - width * count) / 2.0 - 18.0;
    let x = Scale::bands(1, states, [left, left + width * count]);
    let y = Scale::bands(1, states, [TOP, TOP + height * count]);
    let mut canvas = Canvas::default();
    for (entry, estimate) in entries.iter().enumerate() {
        let (from, to) = ((entry / states + 1) as f64, (entry % states + 1) as f64);
        let (fill, ink) = heat(estimate.mean);
        let mut cell = Path::default();
        cell.rectangle(x.near(to, 0.5 - 0.6 / width), y.near(from, 0.5 - 0.6 / height));
        canvas.fill(&cell, &fill);
        let (x, y, mean) = (x.at(to), y.at(from), estimate.mean);
        if width >= 76.0 {
            canvas.styled(x, y - 7.0, 14.0, ink, &format!("{mean:.3}"));
            let interval = format!("{:.3}–{:.3}", estimate.q5, estimate.q95);
            canvas.styled(x, y + 9.0, 10.5, ink, &interval);
        } else if width >= 26.0 {
            canvas.styled(x, y, 11.0, ink, &format!("{mean:.2}"));
        } else if mean >= 0.095 {
            canvas.styled(x, y, 7.0, ink, format!("{mean:.2}").trim_start_matches('0'));
        }
    }
    for (state, label) in x.whole_ticks(25) {
        canvas.text(x.at(state), TOP - 10.0, Anchor::Middle, &label);
        canvas.text(left - 8.0, y.at(state), Anchor::End, &label);
    }
    canvas.text(x.middle(), 12.0, Anchor::Middle, "To state");
    canvas.sideways(left - 36.0, y.middle(), "From state");
    key(&mut canvas, x.pixels[1] + 18.0, y.length().min(200.0));
    canvas.finish("Transition probabilities", y.pixels[1] + 10.0)
}
