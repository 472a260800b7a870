//! A model without its number of states: one family a channel, any terms, and the priors.

mod assembly;
mod block;
mod chain;
mod coordinates;
mod correlation;
mod density;
mod design;
mod effects;
mod preparation;
mod terms;
mod trajectory;
mod variables;

use std::ops::Range;
use std::sync::Arc;

pub use self::block::Block;
use self::block::Law;
pub use self::chain::{ChainPrior, Initial};
use self::correlation::Correlation;
pub(crate) use self::density::Stretch;
use self::design::Design;
use self::effects::Effects;
pub(crate) use self::preparation::OPENS;
pub use self::terms::{ChannelTerms, Covariate, Memory, Slope, Terms};
pub use self::trajectory::Trajectory;
pub use self::variables::{Element, Role, Variable};
use crate::{Error, Family, Generator, MAX_STATES, Panel, Parameters, markov, simplex};

/// The most histories of states whose densities a step may need under autoregressive noise.
const MAX_HISTORIES: usize = 1024;

/// One channel's family, and where its numbers stand among those of a state.
#[derive(Clone, Debug)]
pub struct Slot {
    family: Arc<dyn Family>,
    parameters: Range<usize>,
    coordinates: Range<usize>,
    statistics: Range<usize>,
    design: Option<Arc<Design>>,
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

    /// Its place among a state's own unconstrained coordinates.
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

/// The emission families and priors. Unless it has [`Terms`], the chain is constant and channels are
/// independent given the state.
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
    blocks: Vec<Block>,
    /// The slopes that each move has.
    pair_effects: Arc<Effects>,
    terms: Arc<Terms>,
    is_plain: bool,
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
        let model = Self::empty().assemble(families.into_iter().collect(), Terms::default())?;
        Error::check_positive("the number of channels", model.slots.len() as f64)?;
        Ok(model)
    }

    fn empty() -> Self {
        let empty = Self {
            slots: Vec::new(),
            blocks: Vec::new(),
            pair_effects: Arc::default(),
            terms: Arc::default(),
            is_plain: true,
            chain: ChainPrior::default(),
            log_normalizers: Arc::default(),
        };
        empty.with_chain_prior(ChainPrior::default())
    }

    /// The family of each channel.
    pub fn families(&self) -> Vec<Arc<dyn Family>> {
        self.slots.iter().map(|slot| slot.family.clone()).collect()
    }

    /// Adds a channel.
    pub fn with_channel(self, family: impl Family + 'static) -> Self {
        let (mut families, mut terms) = (self.families(), self.terms().clone());
        families.push(Arc::new(family));
        terms.channels.push(ChannelTerms::default());
        self.assemble(families, terms).expect("a channel with no terms suits any model")
    }

    /// Replaces the terms, or says why the families or the start cannot have them.
    pub fn with_terms(self, terms: Terms) -> Result<Self, Error> {
        self.assemble(self.families(), terms)
    }

    /// The model with [wider](Family::widened) priors for its families, if they all have them.
    pub fn widened(&self, factor: f64) -> Option<Self> {
        let families = self.slots.iter().map(|slot| slot.family.widened(factor));
        self.assemble(families.collect::<Option<_>>()?, self.terms().clone()).ok()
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
        self.chain.initial() == Initial::Free
    }

    /// The channels.
    #[inline]
    pub fn slots(&self) -> &[Slot] {
        &self.slots
    }

    /// The groups of parameters that make up [`Parameters::emission`]. The channels' families come first.
    #[inline]
    pub fn blocks(&self) -> &[Block] {
        &self.blocks
    }

    /// What it has beyond its families and a constant chain, with an entry for every channel.
    #[inline]
    pub fn terms(&self) -> &Terms {
        &self.terms
    }

    fn correlation(&self) -> Option<(&Correlation, &Block)> {
        self.blocks[self.slots.len()..].iter().find_map(|block| match &block.law {
            Law::Correlation(correlation) => Some((correlation, block)),
            _ => None,
        })
    }

    /// Parameters that give the same distribution where the families have no floors. A correlation holds
    /// for the variance above the floors, so that of the values themselves is a little smaller.
    pub fn without_floors(&self, parameters: &Parameters) -> Parameters {
        let mut bare = parameters.clone();
        if let Some((correlation, block)) = self.correlation() {
            for emission in bare.parts_mut().emissions.chunks_exact_mut(self.width()) {
                let observed = correlation.observed(emission);
                emission[block.parameters()].copy_from_slice(&observed);
            }
        }
        bare
    }

    /// The largest number of states that it allows. Autoregressive noise lowers that.
    pub fn most_states(&self) -> usize {
        let power = 1 + self.terms.noise_order() as i32;
        let fits = |&states: &usize| (states as f64).powi(power) <= MAX_HISTORIES as f64;
        (1..=MAX_STATES).take_while(fits).count()
    }

    /// The number of values in a state's [emission](Parameters::emission).
    #[inline]
    pub fn width(&self) -> usize {
        self.blocks.last().map_or(0, |block| block.parameters.end)
    }

    /// The number of [slopes that a move has](Parameters::pair).
    #[inline]
    pub fn pair_width(&self) -> usize {
        self.pair_effects.0.len()
    }

    /// The prior sd of each of a move's slopes, whose priors are normal about 0.
    pub fn pair_sds(&self) -> impl Iterator<Item = f64> + Clone {
        self.pair_effects.0.iter().map(|effect| effect.sd)
    }

    /// The place in [`Parameters::emission`] of each parameter that is an angle, and its whole turn.
    pub fn angles(&self) -> Vec<(usize, f64)> {
        let angle = |slot: &Slot| Some((slot.parameters.start, slot.family.period()?));
        self.slots.iter().filter_map(angle).collect()
    }

    /// The number of a state's own unconstrained coordinates, apart from those of its moves.
    #[inline]
    pub fn emission_dimension(&self) -> usize {
        self.blocks.last().map_or(0, |block| block.own.end)
    }

    /// A state's statistics are those of the blocks. With terms, they end in the derivative in each
    /// value of its emission that the blocks' statistics leave out.
    pub(crate) fn statistics(&self) -> usize {
        self.first_score() + if self.is_plain { 0 } else { self.width() }
    }

    pub(crate) fn first_score(&self) -> usize {
        self.blocks.last().map_or(0, |block| block.statistics.end)
    }

    /// Checks that the panel has one channel a family, only values that the family can give, and the
    /// covariates that the terms need.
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
        self.check_covariates(panel)
    }

    /// The log prior density of labelled parameters given their number of states, with all constants.
    pub fn log_prior(&self, parameters: &Parameters) -> f64 {
        let states = parameters.states();
        let mut density = self.log_normalizers[states - 1];
        if self.chain.alpha() != 1.0 {
            density += (self.chain.alpha() - 1.0)
                * simplex::sum_of_logs(parameters.transition().iter().copied());
        }
        if self.chain.sticky() != 0.0 {
            let diagonal = parameters.transition().iter().copied().step_by(states + 1);
            density += self.chain.sticky() * simplex::sum_of_logs(diagonal);
        }
        density
            + self.sum_over_blocks(parameters, Block::log_prior, |shared| shared[0])
            + self.log_prior_of_pairs(parameters)
    }

    /// The log prior density of one state's own part of `emission`.
    pub fn log_prior_of_state(&self, emission: &[f64]) -> f64 {
        self.blocks.iter().map(|block| block.log_prior(&emission[block.parameters()])).sum()
    }

    /// Adds up a term for each state's own parameters, and one for the shared ones.
    fn sum_over_blocks(
        &self,
        parameters: &Parameters,
        own: impl Fn(&Block, &[f64]) -> f64,
        shared: impl Fn([f64; 2]) -> f64,
    ) -> f64 {
        let mut total = 0.0;
        for block in &self.blocks {
            let values = |state: usize| &parameters.emission(state)[block.parameters()];
            total += (0..parameters.states()).map(|state| own(block, values(state))).sum::<f64>();
            total += shared(block.of_shared(values(0)));
        }
        total
    }

    /// Draws one state's emission parameters from the prior, the shared ones too.
    pub fn draw_emission(&self, rng: &mut Generator, emission: &mut [f64]) {
        self.blocks
            .iter()
            .for_each(|block| block.draw_prior(rng, &mut emission[block.parameters()]));
    }

    /// Draws the slopes of one move from the prior.
    pub fn draw_pair(&self, rng: &mut Generator, slopes: &mut [f64]) {
        self.pair_effects.draw_prior(rng, slopes);
    }

    /// The log prior density of the slopes of one move.
    pub fn log_prior_of_pair(&self, slopes: &[f64]) -> f64 {
        self.pair_effects.log_prior(slopes)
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
        for (from, to) in (0..states * states).map(|pair| (pair / states, pair % states)) {
            self.draw_pair(rng, parameters.pair_mut(from, to));
        }
        self.settle(parameters);
    }

    /// Checks the number of emission parameters.
    ///
    /// # Panics
    /// If `parameters` were made for a model with other families.
    #[track_caller]
    pub fn assert_fits(&self, parameters: &Parameters) {
        assert_eq!(
            (parameters.emission(0).len(), parameters.pair(0, 0).len()),
            (self.width(), self.pair_width()),
            "the parameters are another model's"
        );
    }

    /// Brings in line all that follows from other parameters: every state's copy of the shared ones,
    /// which the first state decides, the slopes of staying, which are 0, and [the start](Self::settle_start).
    pub fn settle(&self, parameters: &mut Parameters) {
        for block in self.blocks.iter().filter(|block| !block.common.is_empty()) {
            let (first, others) = parameters.parts_mut().emissions.split_at_mut(self.width());
            for emission in others.chunks_exact_mut(self.width()) {
                block.copy_shared(&first[block.parameters()], &mut emission[block.parameters()]);
            }
        }
        (0..parameters.states()).for_each(|state| parameters.pair_mut(state, state).fill(0.0));
        self.settle_start(parameters);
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
