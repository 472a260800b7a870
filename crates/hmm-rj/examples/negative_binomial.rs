//! A family of your own: overdispersed counts, fitted with an unknown number of states.
//!
//! It has no conjugate prior, so it gives no Gibbs draw, and it keeps the default split.
//! Run it with `cargo run --release -p hmm-rj --example negative_binomial`.

use hmm_core::family::{Name, Support};
use hmm_core::{Cells, Error, Family, Generator, Model, Panel, Parameters, random};
use hmm_mcmc::Quantity;
use hmm_rj::Settings;
use hmm_sim::Simulator;
use rand_distr::{Distribution, Poisson};
use statrs::function::beta::beta_reg;
use statrs::function::gamma::{digamma, ln_gamma};

/// Counts with a `mean`, and the variance mean + mean² / `size`.
///
/// The logarithms of both have normal priors of sd 1, whose scores are the coordinates.
#[derive(Debug)]
pub struct NegativeBinomial {
    /// The prior medians of the mean and the size.
    pub medians: [f64; 2],
}

impl Family for NegativeBinomial {
    fn name(&self) -> &'static str {
        "negative binomial"
    }

    fn names(&self) -> Vec<Name> {
        vec!["mean".into(), "size".into()]
    }

    fn dimension(&self) -> usize {
        2
    }

    fn statistics(&self) -> usize {
        3
    }

    fn support(&self) -> Support {
        Support::Counts
    }

    fn validate(&self, parameters: &mut [f64]) -> Result<(), Error> {
        match parameters.iter().find(|value| !(value.is_finite() && **value > 0.0)) {
            Some(&value) => Err(Error::Range { what: "a mean or size", allowed: "above 0", value }),
            None => Ok(()),
        }
    }

    fn add_log_density(&self, parameters: &[f64], cells: Cells<'_>, out: &mut [f64]) {
        let (mean, size) = (parameters[0], parameters[1]);
        let (at_zero, per_count) = (-size * (mean / size).ln_1p(), -(size / mean).ln_1p());
        let of_size = ln_gamma(size);
        for (out, &count) in out.iter_mut().zip(cells.values).filter(|cell| !cell.1.is_nan()) {
            *out += ln_gamma(count + size) - of_size + at_zero + count * per_count;
        }
    }

    fn log_constant(&self, count: f64, _: f64) -> f64 {
        -ln_gamma(count + 1.0)
    }

    /// With no sufficient statistics, it sums the weights and the derivatives in the coordinates.
    fn accumulate(&self, parameters: &[f64], cells: Cells<'_>, weights: &[f64], sums: &mut [f64]) {
        let (mean, size) = (parameters[0], parameters[1]);
        let offset = digamma(size) + (mean / size).ln_1p();
        for (weight, &count) in weights.iter().zip(cells.values).filter(|cell| !cell.1.is_nan()) {
            let residual = (count - mean) / (mean + size);
            sums[0] += weight;
            sums[1] += weight * size * residual;
            sums[2] += weight * size * (digamma(count + size) - offset - residual);
        }
    }

    fn log_prior(&self, parameters: &[f64]) -> f64 {
        let mut free = [0.0; 2];
        self.to_free(parameters, &mut free);
        -0.5 * (free[0].powi(2) + free[1].powi(2))
            - std::f64::consts::TAU.ln()
            - self.log_jacobian(parameters)
    }

    fn draw_prior(&self, rng: &mut Generator, parameters: &mut [f64]) {
        self.from_free(&[random::normal(rng), random::normal(rng)], parameters);
    }

    fn to_free(&self, parameters: &[f64], free: &mut [f64]) {
        free.copy_from_slice(&[0, 1].map(|index| (parameters[index] / self.medians[index]).ln()));
    }

    fn from_free(&self, free: &[f64], parameters: &mut [f64]) {
        parameters.copy_from_slice(&[0, 1].map(|index| self.medians[index] * free[index].exp()));
    }

    fn log_jacobian(&self, parameters: &[f64]) -> f64 {
        parameters[0].ln() + parameters[1].ln()
    }

    fn gradient(&self, parameters: &[f64], sums: &[f64], out: &mut [f64]) {
        self.to_free(parameters, out);
        out.iter_mut().zip(&sums[1..]).for_each(|(out, derivative)| *out = derivative - *out);
    }

    fn precondition(&self, parameters: &[f64], sums: &[f64], gradient: &mut [f64]) {
        let (mean, size) = (parameters[0], parameters[1]);
        let overdispersion = mean / (mean + size);
        gradient[0] /= 1.0 + sums[0] * size * overdispersion;
        gradient[1] /= 1.0 + sums[0] * 0.5 * overdispersion.powi(2);
    }

    fn draw_value(&self, parameters: &[f64], _: f64, rng: &mut Generator) -> f64 {
        let rate = random::gamma(parameters[1], rng) * parameters[0] / parameters[1];
        Poisson::new(rate).map_or(0.0, |poisson| poisson.sample(rng))
    }

    fn moments(&self, parameters: &[f64], _: f64) -> (f64, f64) {
        (parameters[0], parameters[0] + parameters[0].powi(2) / parameters[1])
    }

    fn cdf(&self, parameters: &[f64], value: f64, _: f64) -> f64 {
        let (mean, size) = (parameters[0], parameters[1]);
        if value < 0.0 || value.is_infinite() {
            return f64::from(value > 0.0);
        }
        beta_reg(size, value.floor() + 1.0, size / (size + mean))
    }
}

/// A model, two states of it, and counts drawn from them.
pub fn simulate() -> Result<(Model, Parameters, Panel), Error> {
    let model = Model::new(NegativeBinomial { medians: [6.0, 3.0] });
    let (transition, emissions) = ([[0.95, 0.05], [0.1, 0.9]], [[2.0, 2.0], [15.0, 5.0]]);
    let truth = Parameters::new(&model, &[0.5, 0.5], &transition, &emissions)?;
    let panel = Simulator::new(&model, &truth).panel(&[30; 16], &mut random::stream(1, &[]))?.panel;
    Ok((model, truth, panel))
}

fn main() -> Result<(), Error> {
    let (model, _, panel) = simulate()?;
    let posterior = hmm_rj::fit(panel, &model, &Settings::default())?;
    for state in &posterior.states {
        println!("P(K = {}) = {:.3} ± {:.3}", state.k, state.probability, state.mcse);
    }
    if let Some(at) = &posterior.parameters {
        let quantities = Quantity::all(&model, posterior.selected);
        for (quantity, estimate) in quantities.iter().zip(at.draws.estimates()) {
            println!("{quantity} = {:.2} ± {:.2}", estimate.mean, estimate.sd);
        }
    }
    Ok(())
}
