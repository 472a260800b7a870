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
use hmm_core::{Channel, Error, Generator, Model, Panel, Parameters, Trajectory, random};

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
    ///
    /// # Panics
    /// If the model has terms. Follow a [`Trajectory`] then.
    pub fn step(&self, previous: Option<usize>, rng: &mut Generator, values: &mut [f64]) -> usize {
        assert!(
            self.model.terms().are_none(),
            "a step of this model needs more than the last state"
        );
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
        self.panel_with(lengths, Vec::new(), rng)
    }

    /// The same under [covariates](Panel::with_covariates). A channel with memory starts from a typical past.
    pub fn panel_with(
        &self,
        lengths: &[usize],
        covariates: Vec<Vec<f64>>,
        rng: &mut Generator,
    ) -> Result<Simulated, Error> {
        let steps = lengths.iter().sum();
        let channel = |(slot, &trials): (&hmm_core::Slot, &f64)| match slot.family().needs_trials()
        {
            true => Channel::with_trials(vec![0.0; steps], vec![trials; steps]),
            false => Ok(Channel::new(vec![0.0; steps])),
        };
        let channels =
            self.model.slots().iter().zip(&self.trials).map(channel).collect::<Result<_, _>>()?;
        self.fill(&Panel::new(lengths, channels)?.with_covariates(covariates)?, false, rng)
    }

    /// Draws a replicate of `panel`, with its lengths, weights, trials, covariates and missing cells. Values
    /// that are only regressors are kept.
    pub fn like(&self, panel: &Panel, rng: &mut Generator) -> Result<Simulated, Error> {
        self.fill(panel, true, rng)
    }

    fn fill(
        &self,
        pattern: &Panel,
        keeps_regressors: bool,
        rng: &mut Generator,
    ) -> Result<Simulated, Error> {
        self.model.check_covariates(pattern)?;
        let cells: Vec<_> = pattern.channels().iter().map(Channel::all).collect();
        let mut columns: Vec<Vec<f64>> = cells.iter().map(|cells| cells.values.to_vec()).collect();
        let mut states = Vec::with_capacity(pattern.steps());
        let (mut values, mut trials) = (self.trials.clone(), self.trials.clone());
        for (span, _) in pattern.spans() {
            let level = if self.model.terms().has_subjects() { random::normal(rng) } else { 0.0 };
            let mut path = Trajectory::new(
                self.model,
                self.parameters,
                pattern.covariates(),
                span.clone(),
                level,
            );
            for step in span {
                let state = path.draw_state(rng);
                states.push(state as u8);
                path.enter(state);
                trials
                    .iter_mut()
                    .zip(&cells)
                    .for_each(|(trials, cells)| *trials = cells.trials_at(step));
                path.draw_values(&trials, rng, &mut values);
                for (channel, (column, value)) in columns.iter_mut().zip(&mut values).enumerate() {
                    let is_kept =
                        column[step].is_nan() || (keeps_regressors && !path.has_past(channel));
                    *value = if is_kept { column[step] } else { *value };
                    column[step] = *value;
                }
                path.leave(&values, &trials);
            }
        }
        Ok(Simulated { panel: pattern.with_values(columns)?, states })
    }
}
