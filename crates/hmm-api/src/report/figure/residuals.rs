//! Pseudo-residuals: a normal quantile plot and their autocorrelation, for each channel.

use hmm_mcmc::predict::Residuals;

use super::axes::{Axes, Scale};
use super::canvas::{Canvas, Path, Svg, WIDTH, fitted};
use super::palette::{BLUE, GREY};

const ROW: f64 = 250.0;

fn quantiles(canvas: &mut Canvas, points: &[[f64; 2]], pixels: [f64; 2]) {
    let x = Scale::around(points.iter().map(|point| point[0]), [50.0, WIDTH / 2.0 - 20.0]);
    let y = Scale::around(points.iter().map(|point| point[1]).chain(x.values), pixels);
    let axes = Axes { x, y };
    axes.left(canvas, &y.ticks(5), "Pseudo-residual", 38.0);
    axes.bottom(canvas, &x.ticks(6), "Normal quantile");
    let ([low, high], mut dots) = (x.values, Path::default());
    canvas.stroke(
        Path::default().start(x.at(low), y.at(low)).line(x.at(high), y.at(high)),
        GREY,
        1.0,
    );
    for &[expected, residual] in points {
        dots.dot(x.at(expected), y.at(residual));
    }
    canvas.stroke(&dots, BLUE, 3.6);
}

fn autocorrelation(canvas: &mut Canvas, lags: &[f64], pixels: [f64; 2]) {
    let reach = lags.iter().map(|value| 1.15 * value.abs()).fold(0.2, f64::max);
    let x = Scale::bands(1, lags.len(), [WIDTH / 2.0 + 60.0, WIDTH - 10.0]);
    let y = Scale::new([-reach, reach], pixels);
    let (axes, mut stems, mut dots) = (Axes { x, y }, Path::default(), Path::default());
    axes.left(canvas, &y.ticks(4), "Rank autocorrelation", 46.0);
    axes.bottom(canvas, &x.whole_ticks(10), "Lag");
    canvas.stroke(Path::default().start(x.pixels[0], y.at(0.0)).across(x.pixels[1]), GREY, 1.0);
    for (lag, &value) in (1..).map(f64::from).zip(lags) {
        stems.start(x.at(lag), y.at(0.0)).upright(y.at(value));
        dots.dot(x.at(lag), y.at(value));
    }
    canvas.stroke(&stems, BLUE, 1.6);
    canvas.stroke(&dots, BLUE, 6.0);
}

pub fn residuals(channels: &[(&str, &Residuals)]) -> Svg {
    let mut canvas = Canvas::default();
    for (index, (name, residuals)) in channels.iter().enumerate() {
        let top = index as f64 * ROW;
        let pixels = [top + ROW - 48.0, top + 24.0];
        canvas.heading(50.0, top + 10.0, &fitted(name, WIDTH / 2.0));
        quantiles(&mut canvas, &residuals.qq, pixels);
        if !residuals.autocorrelation.is_empty() {
            autocorrelation(&mut canvas, &residuals.autocorrelation, pixels);
        }
    }
    canvas.finish("Pseudo-residuals", channels.len() as f64 * ROW - 6.0)
}
