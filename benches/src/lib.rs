//! Simulated workloads for the benchmarks: `cargo bench -p hmm-benches`.

use hmm_core::family::{Bernoulli, Gaussian};
use hmm_core::{Error, Model, Panel, Parameters, markov, random};
use hmm_sim::Simulator;

/// Data, with the model and parameters that they came from.
#[derive(Clone, Debug)]
pub struct Workload {
    /// The family and priors.
    pub model: Model,
    /// The truth.
    pub parameters: Parameters,
    /// The data.
    pub panel: Panel,
}

/// A transition matrix that stays with probability `stay`, and else moves anywhere alike.
pub fn sticky(states: usize, stay: f64) -> Vec<Vec<f64>> {
    let leave = (1.0 - stay) / (states - 1) as f64;
    let row = |from| (0..states).map(|to| if from == to { stay } else { leave }).collect();
    (0..states).map(row).collect()
}

impl Workload {
    fn simulate(
        model: Model,
        transition: &[Vec<f64>],
        emissions: &[impl AsRef<[f64]>],
        lengths: &[usize],
    ) -> Result<Self, Error> {
        let mut initial = vec![0.0; transition.len()];
        markov::stationary(&transition.concat(), &mut initial)?;
        let parameters = Parameters::new(&model, &initial, transition, emissions)?;
        let rng = &mut random::stream(1, &[]);
        let panel = Simulator::new(&model, &parameters).panel(lengths, rng)?.panel;
        Ok(Self { model, parameters, panel })
    }

    /// Binary sequences from two or more sticky states with evenly spaced probabilities.
    pub fn binary(states: usize, sequences: usize, length: usize) -> Result<Self, Error> {
        let thetas: Vec<_> =
            (0..states).map(|state| [(state as f64 + 0.5) / states as f64]).collect();
        Self::simulate(
            Model::new(Bernoulli::default()),
            &sticky(states, 0.9),
            &thetas,
            &vec![length; sequences],
        )
    }

    /// The four workloads on which other tools are compared, by name.
    pub fn standard() -> Result<[(&'static str, Self); 4], Error> {
        let binary = || Model::new(Bernoulli::default());
        let real = Model::new(Gaussian::new(0.0, 4.0, 1.0, 0.25)?);
        let paper = [vec![0.9, 0.1], vec![0.2, 0.8]];
        let (wide, deep) = ([[0.1], [0.5], [0.9]], [[0.05], [0.35], [0.65], [0.95]]);
        let long = [[-2.0, 1.0], [0.0, 0.7], [2.0, 1.2]];
        Ok([
            ("paper", Self::simulate(binary(), &paper, &[[0.4], [0.7]], &[10; 500])?),
            ("wide", Self::simulate(binary(), &sticky(3, 0.85), &wide, &vec![10; 100_000])?),
            ("deep", Self::simulate(binary(), &sticky(4, 0.94), &deep, &[200; 1000])?),
            ("long", Self::simulate(real, &sticky(3, 0.95), &long, &[100_000])?),
        ])
    }
}
