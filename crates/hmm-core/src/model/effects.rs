//! Coefficients whose coordinates are independent and standard normal beforehand.

use std::f64::consts::TAU;

use super::Role;
use crate::{Error, Generator, random};

/// How sharply a positive effect bends away from 0. Half its prior lies under a third of its sd.
const BEND: f64 = 2.0;

/// One coefficient.
#[derive(Clone, Debug)]
pub(crate) struct Effect {
    pub name: String,
    pub role: Role,
    /// The sd of its prior, which is centred on 0.
    pub sd: f64,
    /// The typical size of what it multiplies.
    pub leverage: f64,
    /// Whether it is bent so as to stay above 0.
    pub is_positive: bool,
}

impl Effect {
    pub fn coordinate(&self, value: f64) -> f64 {
        let standard = value / self.sd;
        if self.is_positive {
            standard + (-(-BEND * standard).exp_m1()).ln() / BEND
        } else {
            standard
        }
    }

    pub fn value(&self, free: f64) -> f64 {
        if self.is_positive {
            self.sd * (free.max(0.0) + (-BEND * free.abs()).exp().ln_1p() / BEND)
        } else {
            self.sd * free
        }
    }

    /// The derivative of the value in its coordinate.
    fn slope(&self, value: f64) -> f64 {
        if self.is_positive { -self.sd * (-BEND * value / self.sd).exp_m1() } else { self.sd }
    }
}

/// The law of some coefficients. Their statistics are the information about each.
#[derive(Clone, Debug, Default)]
pub(crate) struct Effects(pub Vec<Effect>);

impl Effects {
    pub fn validate(&self, values: &mut [f64]) -> Result<(), Error> {
        for (effect, &value) in self.0.iter().zip(&*values) {
            if !value.is_finite() || (effect.is_positive && value < 0.0) {
                let allowed = if effect.is_positive { "finite and at least 0" } else { "finite" };
                return Err(Error::Term(format!("{} must be {allowed}", effect.name)));
            }
        }
        Ok(())
    }

    pub fn marginal(&self, index: usize, values: &[f64]) -> Option<[f64; 2]> {
        let (effect, value) = (&self.0[index], values[index]);
        let log_jacobian = effect.slope(value).ln();
        Some([-0.5 * (effect.coordinate(value).powi(2) + TAU.ln()) - log_jacobian, log_jacobian])
    }

    pub fn log_prior(&self, values: &[f64]) -> f64 {
        (0..values.len()).filter_map(|index| self.marginal(index, values)).map(|own| own[0]).sum()
    }

    pub fn log_jacobian(&self, values: &[f64]) -> f64 {
        self.0.iter().zip(values).map(|(effect, &value)| effect.slope(value).ln()).sum()
    }

    pub fn draw_prior(&self, rng: &mut Generator, values: &mut [f64]) {
        for (value, effect) in values.iter_mut().zip(&self.0) {
            *value = effect.value(random::normal(rng));
        }
    }

    pub fn to_free(&self, values: &[f64], free: &mut [f64]) {
        for (index, effect) in self.0.iter().enumerate() {
            free[index] = effect.coordinate(values[index]);
        }
    }

    #[expect(clippy::wrong_self_convention, reason = "it converts coefficients, not their law")]
    pub fn from_free(&self, free: &[f64], values: &mut [f64]) {
        for (index, effect) in self.0.iter().enumerate() {
            values[index] = effect.value(free[index]);
        }
    }

    pub fn gradient(&self, values: &[f64], scores: &[f64], out: &mut [f64]) {
        for (index, effect) in self.0.iter().enumerate() {
            let value = values[index];
            out[index] = scores[index] * effect.slope(value) - effect.coordinate(value);
        }
    }

    pub fn precondition(&self, values: &[f64], information: &[f64], gradient: &mut [f64]) {
        for (index, effect) in self.0.iter().enumerate() {
            gradient[index] /= 1.0 + information[index] * effect.slope(values[index]).powi(2);
        }
    }
}
