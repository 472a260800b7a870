//! Simulate hidden Markov data from a model, and parameters from a prior.
//!
//! ```
//! use hmm_sim::hmm_core::{Model, family::Bernoulli, random};
//! use hmm_sim::{Simulator, from_prior};
//!
//! let model = Model::new(Bernoulli::default());
//! let mut rng = random::stream(7, &[]);
//! let truth = from_prior(&model, 3, &mut rng)?;
//! let simulated = Simulator::new(&model, &truth).panel(&[10; 500], &mut rng)?;
//! assert_eq!(simulated.panel.steps(), 5000);
//! assert!(simulated.states.iter().all(|&state| state < 3));
//! # Ok::<(), hmm_sim::hmm_core::Error>(())
//! ```
//!
//! To simulate under parameters of your own, make them with [`Parameters::new`].

pub use hmm_core;
use hmm_core::{Channel, Error, Generator, Model, Panel, Parameters, random};

/// Draws parameters with `states` states from the model's prior.
pub fn from_prior(model: &Model, states: usize, rng: &mut Generator) -> Result<Parameters, Error> {
    let mut parameters = Parameters::neutral(model, states)?;
    model.draw_prior(rng, &mut parameters);
    Ok(parameters)
}

/// Simulated data, with the truth behind them.
#[derive(Clone, Debug)]
pub struct Simulated {
    /// The observations.
    pub panel: Panel,
    /// The hidden state at every step.
    pub states: Vec<u8>,
}

/// Draws data under fixed parameters.
#[derive(Clone, Debug)]
pub struct Simulator<'a> {
    model: &'a Model,
    parameters: &'a Parameters,
    trials: Vec<f64>,
}

impl<'a> Simulator<'a> {
    /// A simulator for parameters of `model`, with one trial a cell.
    ///
    /// # Panics
    /// If the parameters are another model's.
    pub fn new(model: &'a Model, parameters: &'a Parameters) -> Self {
        model.assert_fits(parameters);
        Self { model, parameters, trials: vec![1.0; model.slots().len()] }
    }

    /// Sets the trials of every cell of a binomial channel.
    ///
    /// # Panics
    /// If the model has no such channel.
    pub fn with_trials(mut self, channel: usize, trials: u64) -> Self {
        self.trials[channel] = trials as f64;
        self
    }

    /// Draws one step and returns its state, for output too large to hold. `previous` is `None` at
    /// the start of a sequence, and `values` gets a value a channel.
    pub fn step(&self, previous: Option<usize>, rng: &mut Generator, values: &mut [f64]) -> usize {
        let state = random::choose(
            previous.map_or(self.parameters.initial(), |state| self.parameters.row(state)),
            rng,
        );
        for ((value, slot), &trials) in values.iter_mut().zip(self.model.slots()).zip(&self.trials)
        {
            *value = slot.family().draw_value(
                &self.parameters.emission(state)[slot.parameters()],
                trials,
                rng,
            );
        }
        state
    }

    /// Draws sequences of the given lengths.
    pub fn panel(&self, lengths: &[usize], rng: &mut Generator) -> Result<Simulated, Error> {
        let steps = lengths.iter().sum();
        let mut columns: Vec<Vec<f64>> =
            self.trials.iter().map(|_| Vec::with_capacity(steps)).collect();
        let (mut states, mut values) = (Vec::with_capacity(steps), self.trials.clone());
        for &length in lengths {
            let mut previous = None;
            for _ in 0..length {
                let state = self.step(previous, rng, &mut values);
                columns.iter_mut().zip(&values).for_each(|(column, &value)| column.push(value));
                states.push(state as u8);
                previous = Some(state);
            }
        }
        let channels = columns.into_iter().zip(self.model.slots()).zip(&self.trials).map(
            |((values, slot), &trials)| {
                if slot.family().needs_trials() {
                    Channel::with_trials(values, vec![trials; steps])
                } else {
                    Ok(Channel::new(values))
                }
            },
        );
        Ok(Simulated { panel: Panel::new(lengths, channels.collect::<Result<_, _>>()?)?, states })
    }
}
