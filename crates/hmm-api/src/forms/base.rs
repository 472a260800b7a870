//! The plain model, and what the departures must know of its channels.

use std::collections::BTreeMap;
use std::sync::{Mutex, OnceLock};

use hmm_core::family::FamilyPrior;
use hmm_core::{ChainPrior, Panel, Terms};
use hmm_data::{Dataset, FamilyKind};

use crate::priors::{GivenPrior, OwnPriors};
use crate::{Failure, TermOptions};

/// The default priors of one table's channels. Each sorts the data, and so is worked out only once.
#[derive(Debug, Default)]
pub struct Defaults(Mutex<BTreeMap<(usize, &'static str), FamilyPrior>>);

impl Defaults {
    pub(super) fn get(
        &self,
        data: &Dataset,
        channel: usize,
        family: FamilyKind,
    ) -> Result<FamilyPrior, Failure> {
        let known = || self.0.lock().expect("nothing panics while holding it");
        let registration = family.registration();
        if let Some(prior) = known().get(&(channel, registration.name)) {
            return Ok(prior.clone());
        }
        let name = &data.schema.channels[channel].name;
        let prior = (registration.default_prior)(&data.panel, channel)
            .map_err(|cause| Failure::data(format!("column {name:?}: {cause}")))?;
        let prior = FamilyPrior { registration, prior };
        known().insert((channel, registration.name), prior.clone());
        Ok(prior)
    }
}

/// Where a channel's values lie.
#[derive(Clone, Copy)]
pub struct Extent {
    pub least: f64,
    pub most: f64,
    pub least_positive: f64,
    /// The number of exact zeros, weights included.
    pub zeros: f64,
    /// Whether there are any, be it only in a sequence of weight 0.
    pub has_zeros: bool,
}

impl Extent {
    fn of(panel: &Panel, channel: usize) -> Self {
        let (mut least, mut most, mut zeros) = (f64::INFINITY, f64::NEG_INFINITY, 0.0);
        let mut least_positive = f64::INFINITY;
        for (value, weight) in panel.observed(channel) {
            (least, most) = (least.min(value), most.max(value));
            if value == 0.0 {
                zeros += weight;
            } else if value > 0.0 {
                least_positive = least_positive.min(value);
            }
        }
        let has_zeros = panel.channels()[channel].values().contains(&0.0);
        Self { least, most, least_positive, zeros, has_zeros }
    }
}

/// One channel of the plain model.
pub struct BaseChannel {
    pub prior: FamilyPrior,
    pub extent: Extent,
    /// Whether a departure may give it another family.
    pub is_free: bool,
}

/// What every form starts from.
pub struct Base<'a> {
    /// With the plain model's families, and the drift if a form may have it.
    pub(super) data: &'a Dataset,
    pub(super) chain: ChainPrior,
    pub(super) options: &'a TermOptions,
    pub(super) channels: Vec<BaseChannel>,
    /// The user's own prior of a mass at 0.
    pub(super) zero: Option<[f64; 2]>,
    pub(super) defaults: &'a Defaults,
    idle: OnceLock<Vec<usize>>,
}

impl<'a> Base<'a> {
    /// A channel keeps its family if `is_kept` says so, or if it has a prior of the user's own.
    pub fn new(
        data: &'a Dataset,
        chain: ChainPrior,
        given: &[GivenPrior],
        options: &'a TermOptions,
        is_kept: impl Fn(usize) -> bool,
        defaults: &'a Defaults,
    ) -> Result<Self, Failure> {
        let OwnPriors { channels: own, zero } = OwnPriors::resolve(given, data)?;
        let mut channels = Vec::new();
        for (index, own) in own.into_iter().enumerate() {
            let is_free = own.is_none() && !is_kept(index);
            let prior = match own {
                Some(prior) => prior,
                None => defaults.get(data, index, data.schema.channels[index].family)?,
            };
            channels.push(BaseChannel { prior, extent: Extent::of(&data.panel, index), is_free });
        }
        Ok(Self { data, chain, options, channels, zero, defaults, idle: OnceLock::new() })
    }

    /// The channels that do not seem to differ between the states of the plain model.
    pub(super) fn idle_channels(&self) -> &[usize] {
        let find = || {
            let model = self.priors(&[]).ok()?.model(&self.data.schema).ok()?;
            hmm_rj::forms::idle_channels(
                &self.data.panel,
                &model.with_terms(Terms::default()).ok()?,
            )
            .ok()
        };
        self.idle.get_or_init(|| (self.channels.len() > 1).then(find).flatten().unwrap_or_default())
    }
}
