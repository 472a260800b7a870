//! Probability vectors: normalising them, Dirichlet draws and sums of logarithms.

use crate::Generator;
use crate::random::{gamma, log_gamma};

/// Drawn probabilities stop here, so that their logarithms stay finite.
pub const SMALLEST: f64 = 1e-300;

/// Scales weights to sum to one, and returns their former sum.
#[inline]
pub fn normalize(weights: &mut [f64]) -> f64 {
    let total: f64 = weights.iter().sum();
    let scale = total.recip();
    weights.iter_mut().for_each(|weight| *weight *= scale);
    total
}

/// Turns log weights into probabilities, and returns the logarithm of their former sum.
pub fn normalize_logs(logs: &mut [f64]) -> f64 {
    let largest = logs.iter().copied().fold(f64::NEG_INFINITY, f64::max);
    if largest == f64::NEG_INFINITY {
        logs.fill(0.0);
        return largest;
    }
    logs.iter_mut().for_each(|log| *log = (*log - largest).exp());
    largest + normalize(logs).ln()
}

/// Fills `out` with a Dirichlet draw whose entry `i` has the concentration `shape(i)`.
pub fn draw(shape: impl Fn(usize) -> f64, rng: &mut Generator, out: &mut [f64]) {
    if (0..out.len()).any(|index| shape(index) >= 1.0) {
        out.iter_mut().enumerate().for_each(|(index, entry)| *entry = gamma(shape(index), rng));
        normalize(out);
    } else {
        // Every gamma draw could underflow at once.
        out.iter_mut().enumerate().for_each(|(index, entry)| *entry = log_gamma(shape(index), rng));
        normalize_logs(out);
    }
    keep_positive(out);
    if let [only] = out {
        *only = 1.0;
    }
}

fn keep_positive(probabilities: &mut [f64]) {
    probabilities.iter_mut().for_each(|entry| *entry = entry.max(SMALLEST));
}

/// The sum of the logarithms of positive numbers up to 1, with few calls to `ln`.
pub fn sum_of_logs(probabilities: impl IntoIterator<Item = f64>) -> f64 {
    let (mut sum, mut product) = (0.0, 1.0_f64);
    for probability in probabilities {
        if product * probability < 1e-280 {
            sum += product.ln();
            product = 1.0;
        }
        product *= probability;
    }
    sum + product.ln()
}

fn others(length: usize, reference: usize) -> impl Iterator<Item = usize> {
    (0..length - 1).map(move |index| index + usize::from(index >= reference))
}

/// Writes the coordinates of `probabilities`: the logarithms of its entries over the `reference` one.
pub(crate) fn to_free(probabilities: &[f64], reference: usize, free: &mut [f64]) {
    for (coordinate, index) in free.iter_mut().zip(others(probabilities.len(), reference)) {
        *coordinate = (probabilities[index] / probabilities[reference]).ln();
    }
}

/// Writes the probabilities that have the coordinates `free`.
pub(crate) fn from_free(free: &[f64], reference: usize, probabilities: &mut [f64]) {
    logs_from_free(free, reference, probabilities);
    from_logs(probabilities, probabilities.len());
}

/// Writes the logarithms of those probabilities over the largest.
#[inline]
pub(crate) fn logs_from_free(free: &[f64], reference: usize, logs: &mut [f64]) {
    let largest =
        free.iter().fold(0.0, |largest, &next| if next > largest { next } else { largest });
    logs[reference] = -largest;
    for (coordinate, index) in free.iter().zip(others(logs.len(), reference)) {
        logs[index] = coordinate - largest;
    }
}

/// Turns vectors of such logarithms, end to end, into probabilities.
#[inline]
pub(crate) fn from_logs(logs: &mut [f64], length: usize) {
    crate::simd::exp_each(logs);
    for probabilities in logs.chunks_exact_mut(length) {
        normalize(probabilities);
    }
    keep_positive(logs);
}

/// Writes the gradient of Σ `count(i)` log pᵢ in the coordinates.
pub(crate) fn gradient(
    probabilities: &[f64],
    reference: usize,
    count: impl Fn(usize) -> f64,
    out: &mut [f64],
) {
    let total: f64 = (0..probabilities.len()).map(&count).sum();
    for (slope, index) in out.iter_mut().zip(others(probabilities.len(), reference)) {
        *slope = count(index) - total * probabilities[index];
    }
}

/// Divides a gradient by the information in `total` observations of the vector's outcome.
pub(crate) fn precondition(
    probabilities: &[f64],
    reference: usize,
    total: f64,
    gradient: &mut [f64],
) {
    // The half count keeps steps short where an outcome is all but impossible.
    let information = |index: usize| total * probabilities[index] + 0.5;
    let shared = gradient.iter().sum::<f64>() / information(reference);
    for (slope, index) in gradient.iter_mut().zip(others(probabilities.len(), reference)) {
        *slope = *slope / information(index) + shared;
    }
}
