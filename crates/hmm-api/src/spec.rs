//! What to fit, as plain data.

use std::hash::{BuildHasher, RandomState};

use hmm_core::{ChainPrior, Initial, Model};
use hmm_data::{DataOptions, Dataset, Message};
use hmm_rj::Settings;
use serde::{Deserialize, Serialize};

use crate::priors::{GivenPrior, Priors};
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
    /// What is added to the named families.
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
    /// The families and priors that a fit of `data` would have, for use with [`hmm_rj`] itself. The
    /// data must have been read with the [covariates](TermOptions::wanted) of the terms.
    pub fn model_for(&self, data: &Dataset) -> Result<Model, Failure> {
        Ok(self.priors_for(data)?.model(&data.schema)?)
    }

    pub(crate) fn priors_for(&self, data: &Dataset) -> Result<Priors, Failure> {
        Priors::resolve(self.chain()?, &self.priors, &self.form, &self.terms, data)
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
        if form.contains(&Form::Plain) && form.iter().any(|&other| other != Form::Plain) {
            return Err(Failure::Usage(Message::marked("`form plain` goes with no other form")));
        }
        self.model.chain().map(drop)
    }

    /// This spec, with the default range of K cut to what `model` allows.
    pub(crate) fn within_reach_of(&self, model: &Model) -> Result<Self, Failure> {
        let (mut spec, most) = (self.clone(), model.most_states());
        let states = &mut spec.settings.states;
        if *states.end() > most {
            if *states != Settings::default().states {
                let order = model.terms().noise_order();
                return Err(Failure::Usage(Message::marked(&format!(
                    "noise of order {order} allows at most {most} states; lower `states` or `ar`"
                ))));
            }
            *states = *states.start()..=most;
        }
        Ok(spec)
    }
}

/// A random seed that is short enough to type, and exact in any reader of JSON.
pub fn fresh_seed() -> u64 {
    RandomState::new().hash_one(()) >> 33
}
