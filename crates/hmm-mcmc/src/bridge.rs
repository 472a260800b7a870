//! Bennett's two-way estimate of a ratio of normalising constants.

use serde::{Deserialize, Serialize};

/// The logarithm of a ratio, with its standard error.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct LogRatio {
    /// The estimate.
    pub value: f64,
    /// Its standard error.
    pub se: f64,
}

/// Log weights of moves between two distributions, from one chain. Both are the logarithm of the
/// second's unnormalised density over the first's.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Crossings {
    /// From draws of the first distribution; −∞ for a move that was refused.
    pub forward: Vec<f64>,
    /// From draws of the second; +∞ for a move that was refused.
    pub reverse: Vec<f64>,
}

/// Estimates the second distribution's normalising constant over the first's.
///
/// The error is the larger of what independent draws would give and what the chains' disagreement
/// shows. Where the two directions do not overlap, it spans the gap between their bounds.
pub fn estimate(chains: &[Crossings]) -> Option<LogRatio> {
    let pool = |side: fn(&Crossings) -> &Vec<f64>, skip: usize| -> Vec<f64> {
        chains
            .iter()
            .enumerate()
            .filter(|(chain, _)| *chain != skip)
            .flat_map(|(_, chain)| side(chain))
            .copied()
            .collect()
    };
    let without = |skip: usize| {
        solve(&pool(|chain| &chain.forward, skip), &pool(|chain| &chain.reverse, skip))
    };
    let pooled = without(usize::MAX)?;
    // The jackknife over chains sees both autocorrelation and a chain stuck in a corner.
    let count = chains.len() as f64;
    let deviation =
        |chain: usize| without(chain).map_or(0.0, |rest| (rest.value - pooled.value).powi(2));
    let jackknife = (0..chains.len()).map(deviation).sum::<f64>() * (count - 1.0) / count;
    Some(LogRatio { value: pooled.value, se: pooled.se.max(jackknife.sqrt()) })
}

fn log_mean_exp(values: impl Iterator<Item = f64>) -> f64 {
    let mut values: Vec<f64> = values.collect();
    hmm_core::simplex::normalize_logs(&mut values) - (values.len() as f64).ln()
}

fn solve(forward: &[f64], reverse: &[f64]) -> Option<LogRatio> {
    let lower = log_mean_exp(forward.iter().copied());
    let upper = -log_mean_exp(reverse.iter().map(|weight| -weight));
    (lower.is_finite() && upper.is_finite()).then_some(())?;
    let (tried, returned) = (forward.len() as f64, reverse.len() as f64);
    let offset = (returned / tried).ln();
    // Each weight's chance of having come from the second distribution, were the ratio `value`.
    let tally = |value: f64| {
        let chance = |weight: f64| (1.0 + (value - offset - weight).exp()).recip();
        let against = |weight: f64| (1.0 + (weight + offset - value).exp()).recip();
        let terms = forward
            .iter()
            .map(|&weight| (chance(weight), 1.0))
            .chain(reverse.iter().map(|&weight| (against(weight), -1.0)));
        terms.fold((0.0, 0.0), |(excess, overlap), (share, side)| {
            (excess + side * share, overlap + share * (1.0 - share))
        })
    };
    let (mut low, mut high) = (lower.min(upper) - 20.0, lower.max(upper) + 20.0);
    let mut value = 0.5 * (lower + upper);
    let mut overlap = 0.0;
    for _ in 0..60 {
        let excess;
        (excess, overlap) = tally(value);
        if excess.abs() <= 1e-6 * overlap {
            break;
        }
        (low, high) = if excess > 0.0 { (value, high) } else { (low, value) };
        let newton = value + excess / overlap;
        value = if newton > low && newton < high { newton } else { 0.5 * (low + high) };
    }
    let se = (overlap.recip() - tried.recip() - returned.recip()).max(0.0).sqrt();
    Some(LogRatio { value, se: se.min(1.0 + 0.5 * (upper - lower).abs()) })
}

#[cfg(test)]
mod tests {
    use hmm_core::random::{normal, stream};

    use super::*;

    /// Between unit normals `distance` apart, the second with e³ times the mass.
    fn errors(distance: f64) -> Vec<f64> {
        let weight = |x: f64| 3.0 + distance * x - 0.5 * distance * distance;
        let error = |seed: u64| {
            let rng = &mut stream(seed, &[]);
            let mut draws =
                |mean: f64, count: usize| (0..count).map(|_| weight(mean + normal(rng))).collect();
            let chains: Vec<_> = (0..4)
                .map(|_| Crossings { forward: draws(0.0, 100), reverse: draws(distance, 60) })
                .collect();
            let ratio = estimate(&chains).unwrap();
            (ratio.value - 3.0) / ratio.se
        };
        (0..200).map(error).collect()
    }

    /// The mean of 200 squared standard errors is below 1.5 in all but 1 run in 10⁴, and an error
    /// that was a third too small would put it near 2.
    #[test]
    fn the_stated_error_covers_the_truth_with_and_without_overlap() {
        for distance in [0.5, 2.0, 4.0, 12.0] {
            let mean_square =
                errors(distance).iter().map(|error| error * error).sum::<f64>() / 200.0;
            assert!(mean_square < 1.5, "{distance}: {mean_square}");
            assert!(mean_square > 0.4 || distance > 5.0, "{distance}: {mean_square}");
        }
    }
}
