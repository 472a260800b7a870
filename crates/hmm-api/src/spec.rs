//! What to fit, as plain data.

use std::hash::{BuildHasher, RandomState};

use hmm_core::{ChainPrior, Initial, Model};
use hmm_data::{DataOptions, Dataset, Message};
use hmm_rj::{Sampler, Settings};
use serde::{Deserialize, Serialize};

use crate::forms::{Base, Defaults, Departure};
use crate::priors::GivenPrior;
use crate::{Failure, Form, TermOptions};

/// All that decides a fit, but for the table. The defaults are the command's, with seed 0.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Spec {
    /// How to read the table, and each channel's family.
    pub data: DataOptions,
    /// The form and the priors.
    pub model: ModelSpec,
    /// The numbers of states allowed, the seed, and how hard to try.
    pub settings: Settings,
    /// The words of the command line that asked for the fit, if one did. The report shows them.
    pub command: Vec<String>,
}

/// The model, apart from its channels and its number of states.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct ModelSpec {
    /// The departures from the plain model. With no word, they are [`Form::Auto`], unless a family or a
    /// prior is named or the sampler is the textbook's: then there are none.
    pub form: Vec<Form>,
    /// Covariates, memory, subject levels and shared parameters.
    pub terms: TermOptions,
    /// Whether the first state has its own distribution, or the stationary one.
    pub initial: Initial,
    /// Each row of the transition matrix is Dirichlet(alpha, ..., alpha).
    pub alpha: f64,
    /// Added to that prior on the diagonal.
    pub sticky: f64,
    /// Priors in place of the defaults, which follow the data's units.
    pub priors: Vec<GivenPrior>,
}

impl Default for ModelSpec {
    fn default() -> Self {
        let chain = ChainPrior::default();
        let (initial, alpha, sticky) = (chain.initial(), chain.alpha(), chain.sticky());
        let terms = TermOptions::default();
        Self { form: Vec::new(), terms, initial, alpha, sticky, priors: Vec::new() }
    }
}

impl ModelSpec {
    /// The model of `data` with the departures that are named here, for use with [`hmm_rj`] itself. The
    /// data must have been read with the [covariates](TermOptions::wanted) of the terms, and for a
    /// drift be [given the time](Dataset::with_drift).
    pub fn model_for(&self, data: &Dataset) -> Result<Model, Failure> {
        let priors =
            self.base(data, |_| false, &Defaults::default())?.priors(&self.departures())?;
        Ok(priors.model(&data.schema)?)
    }

    /// The departures that are named, in their order.
    pub(crate) fn departures(&self) -> Vec<Departure> {
        Departure::all().filter(|&departure| self.form.contains(&Form::With(departure))).collect()
    }

    /// The plain model of `data`, whose channels keep their families where `is_kept` says so.
    pub(crate) fn base<'a>(
        &'a self,
        data: &'a Dataset,
        is_kept: impl Fn(usize) -> bool,
        defaults: &'a Defaults,
    ) -> Result<Base<'a>, Failure> {
        Base::new(data, self.chain()?, &self.priors, &self.terms, is_kept, defaults)
    }

    fn chain(&self) -> Result<ChainPrior, Failure> {
        ChainPrior::new(self.alpha, self.sticky, self.initial).map_err(Failure::usage)
    }
}

impl Spec {
    /// Refuses what no table could mend, before any is read.
    pub(crate) fn check(&self) -> Result<(), Failure> {
        self.settings.check().map_err(Failure::usage)?;
        let form = &self.model.form;
        for alone in [Form::Plain, Form::Auto] {
            if form.contains(&alone) && form.iter().any(|&other| other != alone) {
                let marked = format!("`form {}` goes with no other form", String::from(alone));
                return Err(Failure::Usage(Message::marked(&marked)));
            }
        }
        if self.is_auto() && self.settings.sampler == Sampler::Textbook {
            return Err(Failure::Usage(Message::marked(
                "`form auto` does not go with `sampler textbook`, which fits only the plain form",
            )));
        }
        self.model.chain().map(drop)
    }

    /// Whether the data are to choose the form.
    pub(crate) fn is_auto(&self) -> bool {
        if !self.model.form.is_empty() {
            return self.model.form.contains(&Form::Auto);
        }
        let mut channels = 0..self.data.values.len().max(1);
        !channels.any(|channel| self.data.names_family(channel))
            && self.model.priors.is_empty()
            && self.settings.sampler != Sampler::Textbook
    }

    /// The plain model of `data`, whose named families no departure changes.
    pub(crate) fn base<'a>(
        &'a self,
        data: &'a Dataset,
        defaults: &'a Defaults,
    ) -> Result<Base<'a>, Failure> {
        self.model.base(data, |channel| self.data.names_family(channel), defaults)
    }

    /// The settings, with the range of K cut to what `model` allows. A range of the user's own is cut only
    /// for a model that the data chose.
    pub(crate) fn within_reach_of(
        &self,
        model: &Model,
        is_chosen: bool,
    ) -> Result<Settings, Failure> {
        let (mut settings, most) = (self.settings.clone(), model.most_states());
        let states = &mut settings.states;
        if *states.end() > most {
            if *states != Settings::default().states && !is_chosen {
                let order = model.terms().noise_order();
                return Err(Failure::Usage(Message::marked(&format!(
                    "noise of order {order} allows at most {most} states; lower `states` or `ar`"
                ))));
            }
            *states = *states.start()..=most;
        }
        Ok(settings)
    }
}

/// A random seed that is short enough to type, and exact in any reader of JSON.
pub fn fresh_seed() -> u64 {
    RandomState::new().hash_one(()) >> 33
}
