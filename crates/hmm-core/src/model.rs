//! A model without its number of states: one family a channel, and the priors.

use std::ops::Range;
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use statrs::function::{factorial::ln_factorial, gamma::ln_gamma};

use crate::{Error, Family, Generator, MAX_STATES, Panel, Parameters, markov, simplex};

/// Where a sequence's first state comes from.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Initial {
    /// A parameter of its own, with a Dirichlet(1, ..., 1) prior.
    #[default]
    Free,
    /// The stationary distribution of the transition matrix.
    Stationary,
}

/// The prior of the hidden chain: each transition row is Dirichlet(α, ..., α), with the stickiness
/// added on the diagonal.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct ChainPrior {
    alpha: f64,
    sticky: f64,
    initial: Initial,
}

impl Default for ChainPrior {
    fn default() -> Self {
        Self { alpha: 1.0, sticky: 0.0, initial: Initial::Free }
    }
}

impl ChainPrior {
    /// A prior with `sticky` at least 0, and both `alpha` and their sum from 10⁻⁹ to 10⁹.
    pub fn new(alpha: f64, sticky: f64, initial: Initial) -> Result<Self, Error> {
        if !(sticky >= 0.0 && sticky.is_finite()) {
            return Err(Error::Range {
                what: "the stickiness",
                allowed: "finite and at least 0",
                value: sticky,
            });
        }
        Error::check_shape("alpha", alpha)?;
        Error::check_shape("alpha plus the stickiness", alpha + sticky)?;
        Ok(Self { alpha, sticky, initial })
    }

    /// The concentration of each entry off the diagonal.
    #[inline]
    pub fn alpha(&self) -> f64 {
        self.alpha
    }

    /// What is added to the concentration on the diagonal.
    #[inline]
    pub fn sticky(&self) -> f64 {
        self.sticky
    }

    /// Where first states come from.
    pub fn initial(&self) -> Initial {
        self.initial
    }

    /// The concentration of one entry of the transition matrix.
    #[inline]
    pub fn concentration(&self, from: usize, to: usize) -> f64 {
        if from == to { self.alpha + self.sticky } else { self.alpha }
    }

    fn log_normalizer(&self, states: usize) -> f64 {
        let (k, Self { alpha, sticky, .. }) = (states as f64, *self);
        let row =
            ln_gamma(k * alpha + sticky) - (k - 1.0) * ln_gamma(alpha) - ln_gamma(alpha + sticky);
        k * row + if self.initial == Initial::Free { ln_factorial(states as u64 - 1) } else { 0.0 }
    }
}

/// One channel's family, and where its numbers stand among those of a state.
#[derive(Clone, Debug)]
pub struct Slot {
    family: Arc<dyn Family>,
    parameters: Range<usize>,
    coordinates: Range<usize>,
    statistics: Range<usize>,
}

impl Slot {
    /// The channel's family.
    #[inline]
    pub fn family(&self) -> &dyn Family {
        &*self.family
    }

    /// Its place in [`Parameters::emission`].
    #[inline]
    pub fn parameters(&self) -> Range<usize> {
        self.parameters.clone()
    }

    /// Its place among a state's unconstrained emission coordinates.
    #[inline]
    pub fn coordinates(&self) -> Range<usize> {
        self.coordinates.clone()
    }

    /// Its place in [`Counts::statistics`](crate::Counts::statistics).
    #[inline]
    pub fn statistics(&self) -> Range<usize> {
        self.statistics.clone()
    }
}

/// The emission families and priors. Channels are independent given the state.
///
/// ```
/// use hmm_core::{ChainPrior, Initial, Model, family::{Bernoulli, Poisson}};
///
/// let model = Model::new(Poisson::new(2.0, 0.1)?)
///     .with_channel(Bernoulli::default())
///     .with_chain_prior(ChainPrior::new(1.0, 5.0, Initial::Stationary)?);
/// assert_eq!(model.dimension(3), 3 * 2 + 3 * 2);
/// # Ok::<(), hmm_core::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Model {
    slots: Vec<Slot>,
    chain: ChainPrior,
    /// The Dirichlet constants for 1, 2, ... states.
    log_normalizers: Arc<[f64]>,
}

impl Model {
    /// A model of one channel, with the default [`ChainPrior`].
    pub fn new(family: impl Family + 'static) -> Self {
        Self::empty().with_channel(family)
    }

    /// A model of one channel for each family, with the default [`ChainPrior`].
    pub fn from_families(
        families: impl IntoIterator<Item = Arc<dyn Family>>,
    ) -> Result<Self, Error> {
        let model = families.into_iter().fold(Self::empty(), Self::with_shared);
        Error::check_positive("the number of channels", model.slots.len() as f64)?;
        Ok(model)
    }

    fn empty() -> Self {
        let chain = ChainPrior::default();
        Self { slots: Vec::new(), chain, log_normalizers: Arc::default() }.with_chain_prior(chain)
    }

    /// Adds a channel.
    pub fn with_channel(self, family: impl Family + 'static) -> Self {
        self.with_shared(Arc::new(family))
    }

    fn with_shared(mut self, family: Arc<dyn Family>) -> Self {
        let after = |start: usize, length: usize| start..start + length;
        self.slots.push(Slot {
            parameters: after(self.width(), family.names().len()),
            coordinates: after(self.emission_dimension(), family.dimension()),
            statistics: after(self.statistics(), family.statistics()),
            family,
        });
        self
    }

    /// Replaces the prior of the hidden chain.
    pub fn with_chain_prior(self, chain: ChainPrior) -> Self {
        let log_normalizers = (1..=MAX_STATES).map(|states| chain.log_normalizer(states)).collect();
        Self { chain, log_normalizers, ..self }
    }

    /// The prior of the hidden chain.
    #[inline]
    pub fn chain_prior(&self) -> &ChainPrior {
        &self.chain
    }

    /// Whether the initial distribution is a parameter of its own.
    #[inline]
    pub fn has_free_start(&self) -> bool {
        self.chain.initial == Initial::Free
    }

    /// The channels.
    #[inline]
    pub fn slots(&self) -> &[Slot] {
        &self.slots
    }

    /// The number of emission parameters of a state.
    #[inline]
    pub fn width(&self) -> usize {
        self.slots.last().map_or(0, |slot| slot.parameters.end)
    }

    /// The place in [`Parameters::emission`] of each parameter that is an angle, and its whole turn.
    pub fn angles(&self) -> Vec<(usize, f64)> {
        let angle = |slot: &Slot| Some((slot.parameters.start, slot.family.period()?));
        self.slots.iter().filter_map(angle).collect()
    }

    /// The number of unconstrained emission coordinates of a state.
    #[inline]
    pub fn emission_dimension(&self) -> usize {
        self.slots.last().map_or(0, |slot| slot.coordinates.end)
    }

    pub(crate) fn statistics(&self) -> usize {
        self.slots.last().map_or(0, |slot| slot.statistics.end)
    }

    /// Checks that the panel has one channel a family, and only values that the family can give.
    pub fn check(&self, panel: &Panel) -> Result<(), Error> {
        Error::check_size("channels, one a family", self.slots.len(), panel.channels().len())?;
        for (channel, (slot, data)) in self.slots.iter().zip(panel.channels()).enumerate() {
            let cells = data.all();
            if slot.family.needs_trials() {
                Error::check_size("trials, one a value", cells.values.len(), cells.trials.len())?;
            }
            if let Some(index) = slot.family.first_unsupported(cells) {
                let (sequence, step) = panel.locate(index);
                return Err(Error::Value {
                    family: slot.family.name(),
                    channel,
                    sequence,
                    step,
                    value: cells.values[index],
                });
            }
        }
        Ok(())
    }

    /// The log prior density of labelled parameters given their number of states, with all constants.
    pub fn log_prior(&self, parameters: &Parameters) -> f64 {
        let states = parameters.states();
        let mut density = self.log_normalizers[states - 1];
        if self.chain.alpha != 1.0 {
            density += (self.chain.alpha - 1.0)
                * simplex::sum_of_logs(parameters.transition().iter().copied());
        }
        if self.chain.sticky != 0.0 {
            let diagonal = parameters.transition().iter().copied().step_by(states + 1);
            density += self.chain.sticky * simplex::sum_of_logs(diagonal);
        }
        density + self.sum_over_emissions(parameters, |family, own| family.log_prior(own))
    }

    pub(crate) fn sum_over_emissions(
        &self,
        parameters: &Parameters,
        term: impl Fn(&dyn Family, &[f64]) -> f64,
    ) -> f64 {
        let of_state = |emission: &[f64]| -> f64 {
            self.slots.iter().map(|slot| term(slot.family(), &emission[slot.parameters()])).sum()
        };
        (0..parameters.states()).map(|state| of_state(parameters.emission(state))).sum()
    }

    /// Draws one state's emission parameters from the prior.
    pub fn draw_emission(&self, rng: &mut Generator, emission: &mut [f64]) {
        self.slots
            .iter()
            .for_each(|slot| slot.family.draw_prior(rng, &mut emission[slot.parameters()]));
    }

    /// Replaces `parameters` by a draw from the prior with as many states.
    pub fn draw_prior(&self, rng: &mut Generator, parameters: &mut Parameters) {
        let states = parameters.states();
        let parts = parameters.parts_mut();
        simplex::draw(|_| 1.0, rng, parts.initial);
        for (from, row) in parts.transition.chunks_exact_mut(states).enumerate() {
            simplex::draw(|to| self.chain.concentration(from, to), rng, row);
        }
        parts
            .emissions
            .chunks_exact_mut(self.width())
            .for_each(|emission| self.draw_emission(rng, emission));
        self.settle_start(parameters);
    }

    /// Checks the number of emission parameters.
    ///
    /// # Panics
    /// If `parameters` were made for a model with other families.
    #[track_caller]
    pub fn assert_fits(&self, parameters: &Parameters) {
        assert_eq!(
            parameters.emission(0).len(),
            self.width(),
            "the parameters are another model's"
        );
    }

    /// Under a stationary start, brings the initial distribution in line with the transition matrix.
    /// Without a single stationary distribution it becomes zero, and so does any likelihood.
    pub fn settle_start(&self, parameters: &mut Parameters) {
        let parts = parameters.parts_mut();
        if !self.has_free_start() && markov::stationary(parts.transition, parts.initial).is_err() {
            parts.initial.fill(0.0);
        }
    }
}
