//! The Bernoulli family with the split of θ as Li and Liu wrote it.

use hmm_core::family::{Bernoulli, Name, Pair, Support};
use hmm_core::{Cells, Error, Family, Generator};
use statrs::distribution::{Continuous, ContinuousCDF, Normal};

/// Splits θ into εθ and (1 − ε)θ. The textbook move draws a standard normal gap, so ε = Φ(gap) is
/// uniform, as in the paper.
#[derive(Debug, Default)]
pub struct Literal(Bernoulli);

fn log_jacobian(theta: f64, gap: f64) -> f64 {
    theta.ln() + Normal::standard().ln_pdf(gap)
}

macro_rules! delegate {
    ($(fn $name:ident($($argument:ident: $kind:ty),*) $(-> $output:ty)?;)*) => {
        $(fn $name(&self, $($argument: $kind),*) $(-> $output)? { self.0.$name($($argument),*) })*
    };
}

impl Family for Literal {
    fn split(&self, parent: &[f64], gap: &[f64], pair: Pair<&mut [f64]>) -> Option<f64> {
        let share = Normal::standard().cdf(gap[0]);
        (pair.first[0], pair.second[0]) = (share * parent[0], (1.0 - share) * parent[0]);
        Some(log_jacobian(parent[0], gap[0]))
    }

    fn merge(&self, pair: Pair<&[f64]>, parent: &mut [f64], gap: &mut [f64]) -> Option<f64> {
        parent[0] = pair.first[0] + pair.second[0];
        gap[0] = Normal::standard().inverse_cdf(pair.first[0] / parent[0]);
        (parent[0] < 1.0).then(|| log_jacobian(parent[0], gap[0]))
    }

    delegate! {
        fn name() -> &'static str;
        fn names() -> Vec<Name>;
        fn dimension() -> usize;
        fn statistics() -> usize;
        fn support() -> Support;
        fn validate(parameters: &mut [f64]) -> Result<(), Error>;
        fn add_log_density(parameters: &[f64], cells: Cells<'_>, out: &mut [f64]);
        fn accumulate(parameters: &[f64], cells: Cells<'_>, weights: &[f64], sums: &mut [f64]);
        fn log_prior(parameters: &[f64]) -> f64;
        fn draw_prior(rng: &mut Generator, parameters: &mut [f64]);
        fn draw_conditional(sums: &[f64], rng: &mut Generator, parameters: &mut [f64]);
        fn to_free(parameters: &[f64], free: &mut [f64]);
        fn from_free(free: &[f64], parameters: &mut [f64]);
        fn log_jacobian(parameters: &[f64]) -> f64;
        fn gradient(parameters: &[f64], sums: &[f64], out: &mut [f64]);
        fn precondition(parameters: &[f64], sums: &[f64], gradient: &mut [f64]);
        fn draw_value(parameters: &[f64], trials: f64, rng: &mut Generator) -> f64;
        fn moments(parameters: &[f64], trials: f64) -> (f64, f64);
        fn cdf(parameters: &[f64], value: f64, trials: f64) -> f64;
    }
}
