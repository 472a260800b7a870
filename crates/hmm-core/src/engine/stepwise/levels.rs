//! Sums a subject's standard normal level out of its likelihood, by the trapezoid rule.
//!
//! That rule is all but exact once the nodes lie about as close as the integrand is wide. So a coarse
//! grid is refined wherever its curvature allows any mass, which also finds a posterior that is narrow
//! or has a mode for each state.

use std::f64::consts::TAU;

use crate::simplex;

/// Levels lie within this many sds of 0.
const REACH: f64 = 8.0;
/// The first grid has nodes this many resolutions apart, so that no state's mode falls between them,
/// within these limits on its spacing.
const FIRST_RESOLUTIONS: f64 = 2.0;
const FIRST_SPACINGS: (f64, f64) = (1.0 / 32.0, 1.0);
/// The largest second difference of the log integrand on a grid that is fine enough. A Gaussian is then
/// summed to within 10⁻⁶.
const FINE: f64 = 1.3;
/// Nodes this many nats below the highest add nothing.
const NEGLIGIBLE: f64 = 14.0;
/// A grid is at most this much finer than the last, so that its curvature is measured again in time.
const MOST_REFINEMENT: f64 = 12.0;
const FINEST: f64 = 1e-9;

/// The nodes that hold a subject's posterior.
#[derive(Clone, Debug)]
pub(super) struct Quadrature {
    pub levels: Vec<f64>,
    /// The posterior probability of each.
    pub shares: Vec<f64>,
    pub log_likelihood: f64,
    spacing: f64,
}

/// Node `i` of a grid lies half a spacing above `i` spacings.
fn level(index: i64, spacing: f64) -> f64 {
    (index as f64 + 0.5) * spacing
}

fn within_reach(spacing: f64) -> std::ops::Range<i64> {
    let count = (REACH / spacing).ceil() as i64;
    -count..count
}

/// The log of a node's share of the prior.
fn log_prior(level: f64, spacing: f64) -> f64 {
    spacing.ln() - 0.5 * (level * level + TAU.ln())
}

impl Quadrature {
    /// `evaluate` writes the log-likelihood at each of some levels, or gives up. `resolution` is the change
    /// in the level that one value can tell.
    pub fn new<E>(
        resolution: f64,
        mut evaluate: impl FnMut(&[f64], &mut [f64]) -> Result<(), E>,
    ) -> Result<Self, E> {
        let mut spacing =
            (FIRST_RESOLUTIONS * resolution).min(FIRST_SPACINGS.1).max(FIRST_SPACINGS.0);
        let mut indices: Vec<i64> = within_reach(spacing).collect();
        loop {
            let levels: Vec<f64> = indices.iter().map(|&index| level(index, spacing)).collect();
            let mut logs = vec![0.0; levels.len()];
            evaluate(&levels, &mut logs)?;
            logs.iter_mut()
                .zip(&levels)
                .for_each(|(log, &level)| *log += log_prior(level, spacing));
            match refined(&indices, &logs, spacing) {
                Some(finer) => (indices, spacing) = finer,
                None => {
                    let log_likelihood = simplex::normalize_logs(&mut logs);
                    let is_heavy = |(_, share): &(f64, f64)| share.ln() > -NEGLIGIBLE - 2.0;
                    let (levels, shares) = levels.into_iter().zip(logs).filter(is_heavy).unzip();
                    return Ok(Self { levels, shares, log_likelihood, spacing });
                }
            }
        }
    }

    /// The one node of a model with no subject levels.
    pub fn single() -> Self {
        Self {
            levels: vec![0.0],
            shares: vec![1.0],
            log_likelihood: f64::NAN,
            spacing: f64::INFINITY,
        }
    }

    /// A grid over all levels, nearest to the posterior first, with each node's log prior share. It
    /// serves any beginning of the sequence.
    pub fn whole_grid(&self) -> Vec<(f64, f64)> {
        /// Finer grids would take too long, and change the states' probabilities very little.
        const FINEST_WHOLE: f64 = 0.004;
        if self.spacing.is_infinite() {
            return vec![(0.0, 0.0)];
        }
        let spacing = self.spacing.max(FINEST_WHOLE);
        let mean = self.moments()[0];
        let mut levels: Vec<f64> =
            within_reach(spacing).map(|index| level(index, spacing)).collect();
        levels.sort_by(|a, b| (a - mean).abs().total_cmp(&(b - mean).abs()));
        levels.into_iter().map(|level| (level, log_prior(level, spacing))).collect()
    }

    /// The posterior mean and variance of the level.
    pub fn moments(&self) -> [f64; 2] {
        let nodes = self.levels.iter().copied().zip(self.shares.iter().copied());
        crate::family::mean_and_variance(nodes).unwrap_or_default().into()
    }
}

/// The nodes and the spacing of a finer grid, if this one is too coarse.
fn refined(indices: &[i64], logs: &[f64], spacing: f64) -> Option<(Vec<i64>, f64)> {
    let bar = logs.iter().copied().fold(f64::NEG_INFINITY, f64::max) - NEGLIGIBLE;
    let curvature = |at: usize| {
        let is_inside = at > 0 && indices.get(at + 1) == Some(&(indices[at - 1] + 2));
        let difference = if is_inside { 2.0 * logs[at] - logs[at - 1] - logs[at + 1] } else { 0.0 };
        if difference.is_finite() { difference.max(0.0) } else { 0.0 }
    };
    // Between two nodes, the integrand lies under the parabola with the largest curvature nearby.
    let gaps = (1..indices.len()).filter(|&at| indices[at] == indices[at - 1] + 1);
    let bends = gaps.map(|at| {
        (at, (at.saturating_sub(2)..indices.len().min(at + 2)).map(curvature).fold(0.0, f64::max))
    });
    let bound = |(at, bend): (usize, f64), part: f64| {
        let (low, high) = (logs[at - 1].max(f64::MIN), logs[at].max(f64::MIN));
        (1.0 - part) * low + part * high + 0.5 * bend * part * (1.0 - part)
    };
    let peak = |(at, bend): (usize, f64)| {
        (0.5 + (logs[at] - logs[at - 1]) / bend.max(1e-9)).clamp(0.0, 1.0)
    };
    let live: Vec<(usize, f64)> = bends.filter(|&gap| bound(gap, peak(gap)) > bar).collect();
    let sharpest = live.iter().map(|gap| gap.1).fold(0.0, f64::max);
    if sharpest <= FINE || spacing < FINEST {
        return None;
    }
    // Aiming past the limit spares most subjects another grid.
    let finer = spacing / (1.15 * sharpest / FINE).sqrt().min(MOST_REFINEMENT);
    let bar = bar.max(
        live.iter().map(|gap| logs[gap.0].max(logs[gap.0 - 1])).fold(f64::MIN, f64::max)
            - NEGLIGIBLE,
    );
    let mut nodes: Vec<i64> = Vec::new();
    for gap in live {
        let start = level(indices[gap.0 - 1], spacing);
        let [first, last] = [start, start + spacing].map(|end| (end / finer - 0.5).floor() as i64);
        let part = |index: i64| ((level(index, finer) - start) / spacing).clamp(0.0, 1.0);
        for index in first..=last {
            // A node stays if the bound passes the bar anywhere within a spacing of it.
            let nearest = peak(gap).clamp(part(index), part(index + 1));
            if bound(gap, nearest) > bar {
                nodes.extend([index, index + 1]);
            }
        }
    }
    nodes.sort_unstable();
    nodes.dedup();
    Some((nodes, finer))
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Mixtures of Gaussian likelihoods have a closed form.
    #[test]
    fn it_finds_narrow_and_separate_modes() {
        for width in [3.0, 0.7, 0.14, 0.02, 1e-4] {
            for centres in [&[0.3][..], &[-4.1], &[-1.13, 0.9], &[0.2, 0.6, 2.7]] {
                let density =
                    |x: f64, variance: f64| -0.5 * (x * x / variance + (TAU * variance).ln());
                let mixture = |at: f64, variance: f64| {
                    let mut logs: Vec<f64> =
                        centres.iter().map(|own| density(at - own, variance)).collect();
                    simplex::normalize_logs(&mut logs)
                };
                let mut evaluations = 0;
                let found = Quadrature::new(1.0, |levels, logs| {
                    evaluations += levels.len();
                    logs.iter_mut()
                        .zip(levels)
                        .for_each(|(log, &at)| *log = mixture(at, width * width));
                    Ok::<(), ()>(())
                });
                let error = found.unwrap().log_likelihood - mixture(0.0, 1.0 + width * width);
                assert!(error.abs() < 1e-5, "{width} {centres:?}: {error}");
                assert!(evaluations < 150 * centres.len(), "{width} {centres:?}: {evaluations}");
            }
        }
    }
}
