//! The priors of a fit with every default filled in: what is printed, saved and sampled under.

use std::str::FromStr;
use std::sync::Arc;

use hmm_core::family::{Bernoulli, Blend, FamilyPrior, Support};
use hmm_core::{ChainPrior, Error, Family, Initial, Model, Terms};
use hmm_data::{ChannelSchema, Dataset, Message, Remedy, Schema};
use serde::{Deserialize, Serialize};

use crate::output::numbers::significant;
use crate::{Failure, Form, TermOptions, terms};

/// A prior of the user's own. It parses from text such as `poisson=2,0.1`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct GivenPrior {
    /// A family, a column, or `zero` for the mass at 0.
    pub target: String,
    /// The numbers, as `docs/models.md` lists them.
    pub numbers: Vec<f64>,
}

impl FromStr for GivenPrior {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let (target, numbers) =
            text.rsplit_once('=').ok_or("give a family or a column, such as poisson=2,0.1")?;
        let number = |text: &str| text.trim().parse().or(Err(format!("{text:?} is not a number")));
        let numbers = numbers.split(',').map(number).collect::<Result<_, _>>()?;
        Ok(Self { target: target.trim().into(), numbers })
    }
}

/// How closely a `--prior` names a channel. The closest one applies.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Match {
    Family,
    Column,
}

impl GivenPrior {
    fn matches(&self, channel: &ChannelSchema, schema: &Schema) -> Option<Match> {
        let is_exact = schema.channels.iter().any(|channel| channel.name == self.target);
        let target = self.target.to_lowercase();
        if channel.name == self.target || !is_exact && channel.name.to_lowercase() == target {
            Some(Match::Column)
        } else {
            (!is_exact && channel.family.to_string() == target).then_some(Match::Family)
        }
    }
}

/// The prior of one channel's parameters in each state.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct ChannelPrior {
    #[serde(flatten)]
    own: FamilyPrior,
    /// The a and b of the Beta prior of `zero`, if the channel has it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    zero: Option<[f64; 2]>,
}

impl ChannelPrior {
    fn family(&self, channel: &ChannelSchema) -> Result<Arc<dyn Family>, Error> {
        let own = self.own.build(channel.levels.len())?;
        let Some([a, b]) = self.zero else { return Ok(own) };
        Ok(Arc::new(Blend::zeros(own, Bernoulli::new(a, b)?)?))
    }

    fn describe(&self) -> String {
        let own = self.own.describe(significant);
        let Some([a, b]) = self.zero.map(|shapes| shapes.map(significant)) else { return own };
        format!("{own}, zero ~ Beta({a}, {b})")
    }
}

/// The prior of a channel: the closest of those `given`, or else the default.
fn own_prior(given: &[GivenPrior], data: &Dataset, index: usize) -> Result<FamilyPrior, Failure> {
    let (schema, channel) = (&data.schema, &data.schema.channels[index]);
    let registration = channel.family.registration();
    let closest = given.iter().filter_map(|prior| prior.matches(channel, schema)).max();
    let mut chosen =
        given.iter().filter(|prior| closest.is_some() && prior.matches(channel, schema) == closest);
    let Some(GivenPrior { target, numbers }) = chosen.next() else {
        let prior = (registration.default_prior)(&data.panel, index)
            .map_err(|cause| Failure::data(format!("column {:?}: {cause}", channel.name)))?;
        return Ok(FamilyPrior { registration, prior });
    };
    if chosen.next().is_some() {
        return Err(misused_prior(target, "it is given twice"));
    }
    let meanings = registration.meanings();
    if numbers.len() != meanings.len() {
        let wanted = format!("a {} prior is {target}={}", channel.family, meanings.join(","));
        return Err(misused_prior(target, &wanted));
    }
    let prior = registration.given_prior(numbers, &data.panel, index)?;
    let own = FamilyPrior { registration, prior };
    own.build(channel.levels.len()).map_err(|cause| misused_prior(target, &cause.to_string()))?;
    Ok(own)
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
    /// The user's priors as given, and for other channels the defaults for `data`.
    pub(crate) fn resolve(
        chain: ChainPrior,
        given: &[GivenPrior],
        form: &[Form],
        options: &TermOptions,
        data: &Dataset,
    ) -> Result<Self, Failure> {
        let schema = &data.schema;
        let (zero, given): (Vec<_>, Vec<_>) = given.iter().cloned().partition(|prior| {
            prior.target == "zero" && schema.channels.iter().all(|channel| channel.name != "zero")
        });
        let is_unused = |prior: &&GivenPrior| {
            schema.channels.iter().all(|channel| prior.matches(channel, schema).is_none())
        };
        if let Some(GivenPrior { target, .. }) = given.iter().find(is_unused) {
            let named =
                |channel: &ChannelSchema| format!("{:?} ({})", channel.name, channel.family);
            return Err(Failure::Usage(Message::marked(&format!(
                "`prior` names {target:?}, which is no channel or family here: the data have {}",
                schema.channels.iter().map(named).collect::<Vec<_>>().join(", ")
            ))));
        }
        let channels = (0..schema.channels.len()).map(|index| own_prior(&given, data, index));
        let channels = channels.collect::<Result<_, _>>()?;
        let mut priors = Self {
            alpha: chain.alpha(),
            sticky: chain.sticky(),
            initial: chain.initial(),
            channels: add_zeros(channels, form.contains(&Form::Zeros), &zero, data)?,
            terms: Terms::default(),
        };
        priors.terms = terms::resolve(form, options, &priors.model(schema)?, data)?;
        for (channel, terms) in priors.channels.iter_mut().zip(&priors.terms.channels) {
            if !terms.shared.is_empty() {
                channel.own.prior.level_floor();
            }
        }
        priors.model(schema).map_err(Failure::usage)?;
        Ok(priors)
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

fn misused_prior(target: &str, cause: &str) -> Failure {
    Failure::Usage(Message::from(Remedy::set("prior", Some(target))).then(format!(": {cause}")))
}

/// Gives a chance of 0 to positive values that have zeros, and if asked to all that can.
fn add_zeros(
    priors: Vec<FamilyPrior>,
    is_asked: bool,
    given: &[GivenPrior],
    data: &Dataset,
) -> Result<Vec<ChannelPrior>, Failure> {
    let misuse = |cause: &str| misused_prior("zero", cause);
    let shapes = match given {
        [] => Bernoulli::default().prior(),
        [GivenPrior { numbers, .. }] if let [a, b] = numbers[..] => {
            Bernoulli::new(a, b).map_err(|cause| misuse(&cause.to_string()))?.prior()
        }
        _ => return Err(misuse("give it once, as zero=a,b")),
    };
    let mut channels = Vec::new();
    for (index, (own, channel)) in priors.into_iter().zip(&data.schema.channels).enumerate() {
        let family = channel.family.specimen();
        let has_zeros = || data.panel.channels()[index].values().contains(&0.0);
        let is_wanted = is_asked || family.support() == Support::Real && has_zeros();
        channels.push(ChannelPrior {
            own,
            zero: (is_wanted && Blend::takes_zeros(family)).then_some(shapes),
        });
    }
    match channels.iter().any(|channel| channel.zero.is_some()) {
        false if is_asked => Err(Failure::Usage(Message::marked(
            "`form zeros` needs a channel of counts with no trials, or of positive values",
        ))),
        false if !given.is_empty() => Err(Failure::Usage(Message::marked(
            "`prior zero`: no channel has a mass at 0; add `form zeros`",
        ))),
        _ => Ok(channels),
    }
}
