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
/// The error is the largest of what independent draws would give, what the chains' disagreement
/// shows and what that of their quarters shows. Where the two directions do not overlap, it spans
/// the gap between their bounds.
pub fn estimate(chains: &[Crossings]) -> Option<LogRatio> {
    let forward = || chains.iter().flat_map(|chain| &chain.forward).copied();
    let reverse = || chains.iter().flat_map(|chain| &chain.reverse).copied();
    let (lower, upper) = (log_mean_exp(forward()), -log_mean_exp(reverse().map(|weight| -weight)));
    (lower.is_finite() && upper.is_finite()).then_some(())?;
    let (tried, returned) = (forward().count() as f64, reverse().count() as f64);
    let offset = (returned / tried).ln();
    let (mut low, mut high) = (lower.min(upper) - 20.0, lower.max(upper) + 20.0);
    let (mut value, mut total) = (0.5 * (lower + upper), Balance::default());
    for _ in 0..60 {
        total = Balance::of(forward(), reverse(), value - offset);
        let excess = total.forward - total.reverse;
        if excess.abs() <= 1e-6 * total.overlap {
            break;
        }
        (low, high) = if excess > 0.0 { (value, high) } else { (low, value) };
        let newton = value + excess / total.overlap;
        value = if newton > low && newton < high { newton } else { 0.5 * (low + high) };
    }
    let between = |parts: usize| {
        let part_of = |weights: &[f64], part: usize| {
            weights[weights.len() * part / parts..weights.len() * (part + 1) / parts].to_vec()
        };
        let influence = |(chain, part): (&Crossings, usize)| {
            let (forward, reverse) = (part_of(&chain.forward, part), part_of(&chain.reverse, part));
            let expected = total.forward * forward.len() as f64 / tried
                - total.reverse * reverse.len() as f64 / returned;
            let own = Balance::of(forward.into_iter(), reverse.into_iter(), value - offset);
            ((own.forward - own.reverse - expected) / total.overlap).powi(2)
        };
        let blocks = (chains.len() * parts) as f64;
        chains
            .iter()
            .flat_map(|chain| (0..parts).map(move |part| (chain, part)))
            .map(influence)
            .sum::<f64>()
            * blocks
            / (blocks - 1.0).max(1.0)
    };
    let independent = total.overlap.recip() - tried.recip() - returned.recip();
    let se = independent.max(between(1)).max(between(4)).max(1e-12).sqrt();
    Some(LogRatio { value, se: se.min(1.0 + 0.5 * (upper - lower).abs()) })
}

fn log_mean_exp(values: impl Iterator<Item = f64>) -> f64 {
    let mut values: Vec<f64> = values.collect();
    hmm_core::simplex::normalize_logs(&mut values) - (values.len() as f64).ln()
}

/// For each direction, the summed chances that its weights came from the other. The estimate makes
/// the two equal, and `overlap` is how fast their difference changes with it.
#[derive(Default)]
struct Balance {
    forward: f64,
    reverse: f64,
    overlap: f64,
}

impl Balance {
    fn of(
        forward: impl Iterator<Item = f64>,
        reverse: impl Iterator<Item = f64>,
        threshold: f64,
    ) -> Self {
        let add = |(sum, overlap): (f64, f64), excess: f64| {
            let chance = (1.0 + (-excess).exp()).recip();
            (sum + chance, overlap + chance * (1.0 - chance))
        };
        let (forward, overlap) = forward.map(|weight| weight - threshold).fold((0.0, 0.0), add);
        let (reverse, overlap) = reverse.map(|weight| threshold - weight).fold((0.0, overlap), add);
        Self { forward, reverse, overlap }
    }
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
