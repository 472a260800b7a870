//! A model in the making, which departures change one after another.

use std::f64::consts::TAU;

use hmm_core::family::{Bernoulli, Blend};
use hmm_core::{ChainPrior, Family};
use hmm_data::{FamilyChoice, FamilyKind, Message};

use super::base::{Base, Extent};
use crate::priors::{ChannelPrior, Strays};
use crate::{Failure, ForChannel, Priors, TermOptions, terms};

pub struct Draft<'a> {
    pub base: &'a Base<'a>,
    channels: Vec<ChannelPrior>,
    /// Whether a departure has settled the shape of each channel's values.
    claimed: Vec<bool>,
    /// The user's own, and those that the departures add.
    pub options: TermOptions,
    pub correlated: Vec<usize>,
    pub chain: ChainPrior,
    /// The log prior probability of what a departure has chosen by the data.
    pub log_prior: f64,
    /// The shortest mean stay of data that the form is offered to.
    pub least_stay: f64,
}

impl<'a> Draft<'a> {
    /// The plain model.
    pub fn new(base: &'a Base<'a>) -> Self {
        let channels = base.channels.iter().map(|own| ChannelPrior::new(own.prior.clone()));
        let mut draft = Self {
            base,
            channels: channels.collect(),
            claimed: vec![false; base.channels.len()],
            options: base.options.clone(),
            correlated: Vec::new(),
            chain: base.chain,
            log_prior: 0.0,
            least_stay: 0.0,
        };
        draft.channels().for_each(|channel| draft.admit_zeros(channel));
        draft
    }

    pub fn channels(&self) -> std::ops::Range<usize> {
        0..self.channels.len()
    }

    pub fn name(&self, channel: usize) -> String {
        self.base.data.schema.channels[channel].name.clone()
    }

    pub fn extent(&self, channel: usize) -> Extent {
        self.base.channels[channel].extent
    }

    pub fn family(&self, channel: usize) -> FamilyKind {
        self.channels[channel].kind()
    }

    pub fn specimen(&self, channel: usize) -> &'static dyn Family {
        self.family(channel).specimen()
    }

    pub fn is_claimed(&self, channel: usize) -> bool {
        self.claimed[channel]
    }

    /// Whether a channel is free to take another family of its kind, and has a prior under it.
    pub fn can_become(&self, channel: usize, family: FamilyKind) -> bool {
        let (base, own) = (self.base, self.family(channel));
        base.channels[channel].is_free
            && !self.claimed[channel]
            && own != family
            && FamilyChoice::kind_of(own) == FamilyChoice::kind_of(family)
            && base.defaults.get(base.data, channel, family).is_ok()
    }

    /// Claims a channel for a family that it [can become](Self::can_become).
    pub fn set_family(&mut self, channel: usize, family: FamilyKind) {
        let default = self.base.defaults.get(self.base.data, channel, family);
        let mut own = default.expect("it can become this family");
        // Evidences compare only if they are of the same values.
        own.prior.heaps.clone_from(&self.base.channels[channel].prior.prior.heaps);
        (self.channels[channel], self.claimed[channel]) = (ChannelPrior::new(own), true);
        self.admit_zeros(channel);
    }

    /// Claims a channel for its own family with stray values.
    pub fn add_strays(&mut self, channel: usize, strays: Strays) {
        (self.channels[channel].stray, self.claimed[channel]) = (Some(strays), true);
    }

    pub fn add_zeros(&mut self, channel: usize) {
        self.channels[channel].zero = Some(self.base.zero.unwrap_or(Bernoulli::default().prior()));
    }

    pub fn has_zero_mass(&self, channel: usize) -> bool {
        self.channels[channel].zero.is_some()
    }

    /// A family of positive values can give a 0 only by a mass there.
    fn admit_zeros(&mut self, channel: usize) {
        let is_positive =
            self.family(channel).is_real() && Blend::takes_zeros(self.specimen(channel));
        if is_positive && self.extent(channel).has_zeros {
            self.add_zeros(channel);
        }
    }

    /// Makes a parameter of a channel the same in all states.
    pub fn share(&mut self, channel: usize, parameter: &str) {
        let channel = Some(self.name(channel));
        self.options.shared.push(ForChannel { channel, value: parameter.into() });
    }

    /// What puts the masses at 0 among real values on the scale of a density: each is spread up to the
    /// smallest positive value, but no wider than a Gaussian state that sits on the zeros at its floor.
    pub fn log_constant(&self) -> f64 {
        let mut total = 0.0;
        for (channel, prior) in self.channels.iter().enumerate() {
            let is_set_aside = prior.own.prior.heaps.contains(&0.0);
            if prior.kind().is_real() && prior.zero.is_some() && !is_set_aside {
                let extent = self.extent(channel);
                let at_floor = self.base.channels[channel].prior.prior.floor * TAU.sqrt();
                let width = if at_floor > 0.0 {
                    at_floor.min(extent.least_positive)
                } else {
                    extent.least_positive
                };
                total -= extent.zeros * width.ln();
            }
        }
        total
    }

    pub fn finish(self) -> Result<Priors, Failure> {
        let Base { data, zero, .. } = self.base;
        if zero.is_some() && !self.channels().any(|channel| self.has_zero_mass(channel)) {
            return Err(Failure::Usage(Message::marked(
                "`prior zero`: no channel has a mass at 0; add `form zeros`",
            )));
        }
        let priors = Priors::new(&self.chain, self.channels);
        let without_terms = priors.model(&data.schema)?;
        let terms = terms::resolve(&self.options, self.correlated, &without_terms, data)?;
        let priors = priors.with_terms(terms);
        priors.model(&data.schema).map_err(Failure::usage)?;
        Ok(priors)
    }
}
