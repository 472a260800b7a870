//! Reproducible random streams, and draws that stay finite for extreme shapes.

use rand::{RngExt, SeedableRng};
use rand_distr::{Binomial, Distribution, Exp1, Gamma, StandardNormal};
use rand_xoshiro::SplitMix64;

/// The generator behind every draw. It gives the same numbers on every platform.
pub type Generator = rand_xoshiro::Xoshiro256PlusPlus;

/// The stream that a seed gives to the job named by `keys` (a stage, a chain, a chunk).
pub fn stream(seed: u64, keys: &[u64]) -> Generator {
    let scramble = |value: u64| SplitMix64::seed_from_u64(value).random::<u64>();
    Generator::seed_from_u64(keys.iter().fold(scramble(seed), |mixed, &key| scramble(mixed ^ key)))
}

/// A standard normal draw.
#[inline]
pub fn normal(rng: &mut Generator) -> f64 {
    StandardNormal.sample(rng)
}

/// A Gamma(`shape`, 1) draw, or NaN if `shape` is not positive. Tiny shapes can give 0.
#[inline]
pub fn gamma(shape: f64, rng: &mut Generator) -> f64 {
    Gamma::new(shape, 1.0).map_or(f64::NAN, |gamma| gamma.sample(rng))
}

/// The logarithm of a Gamma(`shape`, 1) draw, finite however small the shape.
pub(crate) fn log_gamma(shape: f64, rng: &mut Generator) -> f64 {
    if shape >= 1.0 {
        return gamma(shape, rng).ln();
    }
    let exponential: f64 = Exp1.sample(rng);
    gamma(shape + 1.0, rng).ln() - exponential / shape
}

/// A Beta(`a`, `b`) draw strictly between 0 and 1.
pub fn beta(a: f64, b: f64, rng: &mut Generator) -> f64 {
    let mut pair = [0.0; 2];
    crate::simplex::draw(|index| [a, b][index], rng, &mut pair);
    pair[0].min(1.0 - f64::EPSILON / 2.0)
}

/// An index drawn in proportion to `weights`, of which one must be positive.
#[inline]
pub fn choose(weights: &[f64], rng: &mut Generator) -> usize {
    let threshold = rng.random::<f64>() * weights.iter().sum::<f64>();
    // Counting takes no branch that depends on the draw.
    let (mut sum, mut passed) = (0.0, 0);
    for weight in &weights[..weights.len() - 1] {
        sum += weight;
        passed += usize::from(sum <= threshold);
    }
    passed
}

/// Replaces `weights` by how many of `copies` independent draws in proportion to them fall on each.
pub(crate) fn multinomial(mut copies: f64, rng: &mut Generator, weights: &mut [f64]) {
    if copies == 1.0 {
        let drawn = choose(weights, rng);
        weights.fill(0.0);
        weights[drawn] = 1.0;
        return;
    }
    for index in 0..weights.len() {
        let chance = weights[index] / weights[index..].iter().sum::<f64>();
        let binomial = Binomial::new(copies as u64, chance);
        weights[index] = binomial.map_or(0.0, |binomial| binomial.sample(rng) as f64);
        copies -= weights[index];
    }
}
