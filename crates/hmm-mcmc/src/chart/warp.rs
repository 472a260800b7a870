//! Straightens skewed coordinates before a frame makes them uncorrelated.
//!
//! The logarithm of a probability that the data put near zero has a long left tail, and a power of
//! the probability is far more Gaussian. Real data have many such probabilities.

use std::ops::Range;

use hmm_core::Model;
use serde::{Deserialize, Serialize};

/// A bend continues as a straight line once it has steepened this many times, so that it maps the
/// whole line onto itself.
const STEEPEST: f64 = 4.0;
/// Coordinates with a smaller standard deviation rest on many counts, and are left alone.
const NARROW: f64 = 0.2;

/// A Box-Cox transform of one coordinate, which has slope 1 at `origin`.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
struct Bend {
    index: usize,
    origin: f64,
    power: f64,
}

/// A smooth, invertible map between a model's unconstrained coordinates and straightened ones.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Warp {
    /// Log ratios that are taken against their largest probability instead, with its place. A small
    /// reference would give its own tail to all the others.
    rebased: Vec<(Range<usize>, usize)>,
    bends: Vec<Bend>,
}

impl Warp {
    /// The linear warp for a mode with the coordinates `free`.
    pub fn at(model: &Model, states: usize, free: &[f64]) -> Self {
        let rebase = |place: Range<usize>| {
            let largest = place.clone().max_by(|&a, &b| free[a].total_cmp(&free[b]))?;
            (free[largest] > 0.0).then_some((place, largest))
        };
        Self {
            rebased: model.simplexes(states).into_iter().filter_map(rebase).collect(),
            bends: Vec::new(),
        }
    }

    /// The linear part, which is its own inverse.
    pub fn rebase(&self, values: &mut [f64]) {
        for (place, largest) in &self.rebased {
            let reference = std::mem::take(&mut values[*largest]);
            values[place.clone()].iter_mut().for_each(|value| *value -= reference);
        }
    }

    /// Chooses the bends that remove the skewness of these draws of unconstrained coordinates.
    pub fn fit(&mut self, mut draws: Vec<Vec<f64>>) {
        draws.iter_mut().for_each(|draw| self.rebase(draw));
        let count = draws.len() as f64;
        let bend = |index: usize| {
            let origin = draws.iter().map(|draw| draw[index]).sum::<f64>() / count;
            let moment = |order: i32| {
                draws.iter().map(|draw| (draw[index] - origin).powi(order)).sum::<f64>() / count
            };
            let sd = moment(2).sqrt();
            let skewness = (moment(3) / sd.powi(3)).clamp(-1.3, 1.3) * count / (count + 30.0);
            (sd > NARROW && skewness.abs() > 0.1).then(|| Bend {
                index,
                origin,
                power: -skewness / (3.0 * sd),
            })
        };
        self.bends = (0..draws.first().map_or(0, Vec::len)).filter_map(bend).collect();
    }

    /// Straightens unconstrained coordinates. Returns the log Jacobian of the way back.
    pub fn straighten(&self, values: &mut [f64]) -> f64 {
        self.rebase(values);
        let mut log_jacobian = 0.0;
        for &Bend { index, origin, power } in &self.bends {
            let bent = power * (values[index] - origin);
            let curved = bent.max(-STEEPEST.ln());
            values[index] = origin + (curved.exp() - 1.0 + (bent - curved) / STEEPEST) / power;
            log_jacobian -= curved;
        }
        log_jacobian
    }

    /// The way back from `straight`, with its log Jacobian.
    pub fn restore(&self, straight: &[f64], free: &mut Vec<f64>) -> f64 {
        straight.clone_into(free);
        let mut log_jacobian = 0.0;
        for &Bend { index, origin, power } in &self.bends {
            let level = 1.0 + power * (straight[index] - origin);
            let curved = level.max(STEEPEST.recip());
            let log = curved.ln();
            free[index] = origin + (log + (level - curved) * STEEPEST) / power;
            log_jacobian -= log;
        }
        self.rebase(free);
        log_jacobian
    }

    /// Turns the gradient of the unconstrained coordinates' log density into that of the straightened ones'.
    pub fn straighten_gradient(&self, straight: &[f64], gradient: &mut [f64]) {
        for (place, largest) in &self.rebased {
            gradient[*largest] = -gradient[place.clone()].iter().sum::<f64>();
        }
        for &Bend { index, origin, power } in &self.bends {
            let level = 1.0 + power * (straight[index] - origin);
            gradient[index] = if level > STEEPEST.recip() {
                (gradient[index] - power) / level
            } else {
                gradient[index] * STEEPEST
            };
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_way_back_its_jacobian_and_the_gradient_agree_with_differences() {
        let bends = vec![
            Bend { index: 0, origin: -2.0, power: 0.3 },
            Bend { index: 1, origin: 1.0, power: -0.4 },
        ];
        let warp = Warp { rebased: vec![(0..3, 1)], bends };
        // The density of the straightened coordinates, if that of the others is exp(slopes · free).
        let slopes = [0.7, -1.1, 0.4];
        let restore = |straight: &[f64]| {
            let mut free = Vec::new();
            let log_jacobian = warp.restore(straight, &mut free);
            (
                free.iter().zip(slopes).map(|(free, slope)| free * slope).sum::<f64>()
                    + log_jacobian,
                free,
                log_jacobian,
            )
        };
        for straight in [[-1.0, 0.5, 2.0], [-9.0, 7.0, -1.0]] {
            let (density, free, log_jacobian) = restore(&straight);
            let (mut again, mut gradient) = (free.clone(), slopes);
            assert!((warp.straighten(&mut again) - log_jacobian).abs() < 1e-12);
            warp.straighten_gradient(&straight, &mut gradient);
            let mut jacobian = nalgebra::Matrix3::zeros();
            for index in 0..3 {
                let mut moved = straight;
                moved[index] += 1e-7;
                let there = restore(&moved);
                (0..3).for_each(|row| jacobian[(row, index)] = (there.1[row] - free[row]) / 1e-7);
                assert!((again[index] - straight[index]).abs() < 1e-12);
                assert!(((there.0 - density) / 1e-7 - gradient[index]).abs() < 1e-5);
            }
            assert!((f64::abs(jacobian.determinant()).ln() - log_jacobian).abs() < 1e-5);
        }
    }
}
