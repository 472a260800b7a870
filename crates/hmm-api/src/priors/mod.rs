//! The priors of a fit with every default filled in: what is printed, saved and sampled under.

mod given;

use std::sync::Arc;

use hmm_core::family::{Bernoulli, Blend, FamilyPrior};
use hmm_core::{ChainPrior, Error, Family, Initial, Model, Panel, Terms};
use hmm_data::{ChannelSchema, Dataset, FamilyKind, Schema};
use serde::{Deserialize, Serialize};

pub use self::given::GivenPrior;
pub(crate) use self::given::OwnPriors;
use crate::output::numbers::significant;
use crate::terms;

/// The prior of a channel's stray values.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Strays {
    /// The a and b of the Beta prior of their share.
    pub shapes: [f64; 2],
    /// What they are uniform on.
    pub range: [f64; 2],
}

impl Strays {
    /// A channel's range, widened because the strays that were seen are not the farthest possible.
    pub fn range_for(panel: &Panel, channel: usize) -> [f64; 2] {
        /// The share of the range that is added on each side.
        const MARGIN: f64 = 0.1;
        let (mut least, mut most) = (f64::INFINITY, f64::NEG_INFINITY);
        for (value, _) in panel.observed(channel) {
            (least, most) = (least.min(value), most.max(value));
        }
        let margin = MARGIN * (most - least);
        [least - margin, most + margin]
    }
}

/// The prior of one channel's parameters in each state.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct ChannelPrior {
    #[serde(flatten)]
    pub own: FamilyPrior,
    /// The a and b of the Beta prior of `zero`, if the channel has it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub zero: Option<[f64; 2]>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub stray: Option<Strays>,
}

impl ChannelPrior {
    pub fn new(own: FamilyPrior) -> Self {
        Self { own, zero: None, stray: None }
    }

    pub fn kind(&self) -> FamilyKind {
        FamilyKind::named(self.own.registration.name).expect("it is registered")
    }

    fn family(&self, channel: &ChannelSchema) -> Result<Arc<dyn Family>, Error> {
        let mut family = self.own.build(channel.levels.len())?;
        if let Some([a, b]) = self.zero {
            family = Arc::new(Blend::zeros(family, Bernoulli::new(a, b)?)?);
        }
        if let Some(Strays { shapes: [a, b], range }) = self.stray {
            family = Arc::new(Blend::strays(family, Bernoulli::new(a, b)?, range)?);
        }
        Ok(family)
    }

    fn describe(&self) -> String {
        let mut words = self.own.describe(significant);
        if let Some([a, b]) = self.zero.map(|shapes| shapes.map(significant)) {
            words += &format!(", zero ~ Beta({a}, {b})");
        }
        if let Some(Strays { shapes, range }) = self.stray {
            let ([a, b], [low, high]) = (shapes.map(significant), range.map(significant));
            words += &format!(", stray ~ Beta({a}, {b}), with strays uniform from {low} to {high}");
        }
        words
    }
}

/// Every prior of a fit but that of K.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Priors {
    alpha: f64,
    sticky: f64,
    initial: Initial,
    channels: Vec<ChannelPrior>,
    /// Their centres and scales set the priors of their coefficients.
    #[serde(default, skip_serializing_if = "Terms::are_none")]
    terms: Terms,
}

impl Priors {
    /// Priors with no terms.
    pub(crate) fn new(chain: &ChainPrior, channels: Vec<ChannelPrior>) -> Self {
        let (alpha, sticky, initial) = (chain.alpha(), chain.sticky(), chain.initial());
        Self { alpha, sticky, initial, channels, terms: Terms::default() }
    }

    pub(crate) fn with_terms(mut self, terms: Terms) -> Self {
        for (channel, terms) in self.channels.iter_mut().zip(&terms.channels) {
            if !terms.shared.is_empty() {
                channel.own.prior.level_floor();
            }
        }
        Self { terms, ..self }
    }

    pub(crate) fn families(&self) -> Vec<FamilyKind> {
        self.channels.iter().map(ChannelPrior::kind).collect()
    }

    /// The concentration of the transition rows' prior.
    pub(crate) fn alpha(&self) -> f64 {
        self.alpha
    }

    /// The model with these priors.
    pub(crate) fn model(&self, schema: &Schema) -> Result<Model, Error> {
        let families = self.channels.iter().zip(&schema.channels);
        let families: Result<Vec<_>, _> = families.map(|(prior, of)| prior.family(of)).collect();
        let chain = ChainPrior::new(self.alpha, self.sticky, self.initial)?;
        Model::from_families(families?)?.with_chain_prior(chain).with_terms(self.terms.clone())
    }

    /// A line for the hidden chain, one for each channel, then those of any terms.
    pub(crate) fn describe(&self, schema: &Schema, model: &Model) -> Vec<String> {
        let sticky = match self.sticky {
            0.0 => String::new(),
            sticky => format!(" with {sticky} added on the diagonal"),
        };
        let initial = match self.initial {
            Initial::Free => "initial ~ Dirichlet(1)",
            Initial::Stationary => "initial is the stationary distribution",
        };
        let chain = format!("transition rows ~ Dirichlet({}){sticky}; {initial}", self.alpha);
        let channels = self.channels.iter().zip(&schema.channels);
        let channels =
            channels.map(|(prior, channel)| format!("{:?}: {}", channel.name, prior.describe()));
        [chain].into_iter().chain(channels).chain(terms::describe(schema, model)).collect()
    }

    /// A note for each heaped value that is set aside.
    pub(crate) fn notes(&self, data: &Dataset) -> Vec<String> {
        let mut notes = Vec::new();
        for (index, (own, channel)) in self.channels.iter().zip(&data.schema.channels).enumerate() {
            let FamilyPrior { registration, prior } = &own.own;
            // The meanings of other families' numbers are too long for a note.
            let numbers = if registration.is_conjugate {
                registration.meanings().join(",")
            } else {
                "...".into()
            };
            for heap in &prior.heaps {
                let cells = data.panel.observed(index).filter(|(value, _)| value == heap);
                notes.push(format!(
                    "{:?} is exactly {heap} in {} cells, far more than the values around it \
                     explain, so these are set aside like missing cells; a prior of your own \
                     (--prior {}={numbers}) keeps them",
                    channel.name,
                    cells.map(|(_, weight)| weight).sum::<f64>(),
                    channel.family
                ));
            }
        }
        notes
    }
}
