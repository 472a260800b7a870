//! The priors of a fit with every default filled in: what is printed, saved and sampled under.

use std::fmt;
use std::str::FromStr;
use std::sync::Arc;

use hmm_core::family::{
    self, Band, Bernoulli, Binomial, Categorical, Gaussian, Poisson, REGISTRY, Support, Zeros,
};
use hmm_core::{ChainPrior, Error, Family, Initial, Model};
use hmm_data::{ChannelSchema, Dataset, FamilyKind, Message, Remedy, Schema};
use serde::{Deserialize, Serialize};

use crate::Failure;
use crate::output::numbers::significant;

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
#[serde(tag = "family", rename_all = "lowercase")]
enum Prior {
    Bernoulli {
        a: f64,
        b: f64,
    },
    Binomial {
        a: f64,
        b: f64,
        typical_trials: Option<f64>,
    },
    Categorical {
        c: f64,
    },
    Poisson {
        shape: f64,
        rate: f64,
    },
    Gaussian {
        m: f64,
        s: f64,
        #[serde(default)]
        variance: Variance,
        shape: f64,
        scale: f64,
        floor: f64,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        band: Option<Band>,
        heaps: Vec<f64>,
    },
    #[serde(untagged)]
    Registered {
        family: FamilyKind,
        #[serde(flatten)]
        prior: family::Prior,
    },
}

/// That, and the a and b of the Beta prior of `zero` if the channel has it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct ChannelPrior {
    #[serde(flatten)]
    own: Prior,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    zero: Option<[f64; 2]>,
}

impl ChannelPrior {
    fn family(&self, channel: &ChannelSchema) -> Result<Arc<dyn Family>, Error> {
        let own = self.own.family(channel)?;
        let Some([a, b]) = self.zero else { return Ok(own) };
        Ok(Arc::new(Zeros::new(own, Bernoulli::new(a, b)?)?))
    }
}

impl fmt::Display for ChannelPrior {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "{}", self.own)?;
        let Some([a, b]) = self.zero.map(|shapes| shapes.map(significant)) else { return Ok(()) };
        write!(out, ", zero ~ Beta({a}, {b})")
    }
}

/// What is added to the named families.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[cfg_attr(feature = "clap", derive(clap::ValueEnum))]
pub enum Form {
    /// Nothing
    #[default]
    Plain,
    /// Each state's own extra chance of a 0, in every channel of counts or positive values
    Zeros,
}

/// What each number of a registered family's prior is.
fn meanings(place: usize) -> Vec<String> {
    (REGISTRY[place].numbers)().into_iter().map(|number| number.0).collect()
}

/// The distribution that a Gaussian prior's shape and scale belong to.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Variance {
    #[default]
    InverseGamma,
    Lomax,
}

impl Prior {
    fn new(family: FamilyKind, numbers: &[f64]) -> Result<Self, String> {
        Ok(match (family, numbers) {
            (FamilyKind::Bernoulli, &[a, b]) => Self::Bernoulli { a, b },
            (FamilyKind::Binomial, &[a, b]) => Self::Binomial { a, b, typical_trials: None },
            (FamilyKind::Categorical, &[c]) => Self::Categorical { c },
            (FamilyKind::Poisson, &[shape, rate]) => Self::Poisson { shape, rate },
            (FamilyKind::Gaussian, &[m, s, shape, scale]) => {
                let variance = Variance::InverseGamma;
                Self::Gaussian {
                    m,
                    s,
                    variance,
                    shape,
                    scale,
                    floor: 0.0,
                    band: None,
                    heaps: Vec::new(),
                }
            }
            (FamilyKind::Registered(place), _) if numbers.len() == meanings(place).len() => {
                Self::Registered { family, prior: family::Prior::new(numbers) }
            }
            (FamilyKind::Registered(place), _) => Err(meanings(place).join(","))?,
            (FamilyKind::Bernoulli | FamilyKind::Binomial, _) => Err("a,b")?,
            (FamilyKind::Categorical, _) => Err("c")?,
            (FamilyKind::Poisson, _) => Err("shape,rate")?,
            (FamilyKind::Gaussian, _) => Err("m,s,shape,scale")?,
        })
    }

    fn for_data(data: &Dataset, channel: usize) -> Result<Self, Error> {
        Ok(match data.schema.channels[channel].family {
            FamilyKind::Bernoulli => {
                let [a, b] = Bernoulli::default().prior();
                Self::Bernoulli { a, b }
            }
            FamilyKind::Binomial => {
                let [a, b] = Binomial::default().prior();
                Self::Binomial { a, b, typical_trials: None }
            }
            FamilyKind::Categorical => Self::Categorical { c: 1.0 },
            family @ FamilyKind::Registered(place) => Self::Registered {
                family,
                prior: (REGISTRY[place].default_prior)(&data.panel, channel)?,
            },
            FamilyKind::Poisson => {
                let [shape, rate] = Poisson::for_data(&data.panel, channel)?.prior();
                Self::Poisson { shape, rate }
            }
            FamilyKind::Gaussian => {
                let family = Gaussian::for_data(&data.panel, channel)?;
                let ([m, s, shape, scale], heaps) = (family.prior(), family.heaps().to_vec());
                let variance =
                    if family.is_lomax() { Variance::Lomax } else { Variance::InverseGamma };
                Self::Gaussian {
                    m,
                    s,
                    variance,
                    shape,
                    scale,
                    floor: family.floor(),
                    band: family.band(),
                    heaps,
                }
            }
        })
    }

    fn family(&self, channel: &ChannelSchema) -> Result<Arc<dyn Family>, Error> {
        Ok(match *self {
            Self::Bernoulli { a, b } => Arc::new(Bernoulli::new(a, b)?),
            Self::Binomial { a, b, typical_trials } => {
                Arc::new(Binomial::new(a, b)?.with_typical_trials(typical_trials.unwrap_or(1.0))?)
            }
            Self::Categorical { c } => Arc::new(Categorical::new(channel.levels.len(), c)?),
            Self::Poisson { shape, rate } => Arc::new(Poisson::new(shape, rate)?),
            Self::Registered { family: FamilyKind::Registered(place), ref prior } => {
                (REGISTRY[place].build)(prior.clone())?
            }
            Self::Registered { ref prior, .. } => {
                let (what, found) = ("numbers in a conjugate family's prior", prior.numbers.len());
                Err(Error::Size { what, expected: 0, found })?
            }
            Self::Gaussian { m, s, variance, shape, scale, floor, band, ref heaps } => {
                let family = match variance {
                    Variance::InverseGamma => Gaussian::new(m, s, shape, scale)?,
                    Variance::Lomax => Gaussian::lomax(m, s, shape, scale)?,
                };
                Arc::new(family.with_floor(floor)?.with_band(band)?.with_heaps(heaps)?)
            }
        })
    }
}

impl fmt::Display for Prior {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let show = significant;
        match *self {
            Self::Bernoulli { a, b } | Self::Binomial { a, b, .. } => {
                write!(out, "theta ~ Beta({}, {})", show(a), show(b))
            }
            Self::Registered { family, ref prior } => {
                let meanings = if let FamilyKind::Registered(place) = family {
                    meanings(place)
                } else {
                    Vec::new()
                };
                let numbers = meanings.into_iter().zip(prior.numbers.iter().copied());
                let floor = (prior.floor > 0.0).then_some(("spread at least".into(), prior.floor));
                let ceiling = prior.ceiling.map(|most| ("spread at most".into(), most));
                let all = numbers.chain(floor).chain(ceiling);
                let words: Vec<_> =
                    all.map(|(what, number)| format!("{what} {}", show(number))).collect();
                write!(out, "{}", words.join(", "))
            }
            Self::Categorical { c } => write!(out, "prob ~ Dirichlet({})", show(c)),
            Self::Poisson { shape, rate } => {
                write!(out, "rate ~ Gamma(shape {}, rate {})", show(shape), show(rate))
            }
            Self::Gaussian { m, s, variance, shape, scale, floor, band, .. } => {
                write!(out, "mean ~ Normal({}, sd {}), ", show(m), show(s))?;
                write!(out, "variance ~ {variance:?}({}, {})", show(shape), show(scale))?;
                if floor > 0.0 {
                    write!(out, ", sd at least {}", show(floor))?;
                }
                let Some(Band { means: [low, high], floor }) = band else { return Ok(()) };
                write!(out, " ({} for a mean from {} to {})", show(floor), show(low), show(high))
            }
        }
    }
}

/// Every prior of a fit but that of K.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Priors {
    alpha: f64,
    sticky: f64,
    initial: Initial,
    channels: Vec<ChannelPrior>,
}

impl Priors {
    /// The user's priors as given, and for other channels the defaults for `data`.
    pub(crate) fn resolve(
        chain: ChainPrior,
        given: &[GivenPrior],
        form: Form,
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
        let resolve = |(index, channel): (usize, &ChannelSchema)| {
            let (name, family) = (&channel.name, channel.family);
            let closest = given.iter().filter_map(|prior| prior.matches(channel, schema)).max();
            let mut chosen = (given.iter())
                .filter(|prior| closest.is_some() && prior.matches(channel, schema) == closest);
            let Some(GivenPrior { target, numbers }) = chosen.next() else {
                return Prior::for_data(data, index)
                    .map_err(|cause| Failure::data(format!("column {name:?}: {cause}")));
            };
            let misuse = |cause: String| misused_prior(target, &cause);
            if chosen.next().is_some() {
                return Err(misuse("it is given twice".into()));
            }
            let prior = Prior::new(family, numbers)
                .map_err(|wanted| misuse(format!("a {family} prior is {target}={wanted}")))?;
            prior.family(channel).map_err(|cause| misuse(cause.to_string()))?;
            Ok(prior)
        };
        let mut channels: Vec<Prior> =
            schema.channels.iter().enumerate().map(resolve).collect::<Result<_, _>>()?;
        for (index, prior) in channels.iter_mut().enumerate() {
            if let Prior::Binomial { typical_trials, .. } = prior {
                *typical_trials = Some(Binomial::for_data(&data.panel, index)?.typical_trials());
            }
        }
        let channels = add_zeros(channels, form, &zero, data)?;
        Ok(Self {
            alpha: chain.alpha(),
            sticky: chain.sticky(),
            initial: chain.initial(),
            channels,
        })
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
        Ok(Model::from_families(families?)?.with_chain_prior(chain))
    }

    /// A line for the hidden chain, then one for each channel.
    pub(crate) fn describe(&self, schema: &Schema) -> Vec<String> {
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
        let channels = channels.map(|(prior, channel)| format!("{:?}: {prior}", channel.name));
        [chain].into_iter().chain(channels).collect()
    }

    /// A note for each heaped value that is set aside.
    pub(crate) fn notes(&self, data: &Dataset) -> Vec<String> {
        let mut notes = Vec::new();
        for (index, (prior, channel)) in self.channels.iter().zip(&data.schema.channels).enumerate()
        {
            let (heaps, remedy) = match &prior.own {
                Prior::Gaussian { heaps, .. } => (heaps, "=m,s,shape,scale"),
                Prior::Registered { prior, .. } => (&prior.heaps, "=..."),
                _ => continue,
            };
            for heap in heaps {
                let cells = data.panel.observed(index).filter(|(value, _)| value == heap);
                notes.push(format!(
                    "{:?} is exactly {heap} in {} cells, far more than the values around it \
                     explain, so these are set aside like missing cells; a prior of your own \
                     (--prior {}{remedy}) keeps them",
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

/// Gives a chance of 0 to positive values that have zeros, and with [`Form::Zeros`] to all that can.
fn add_zeros(
    priors: Vec<Prior>,
    form: Form,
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
        let is_wanted = form == Form::Zeros || family.support() == Support::Real && has_zeros();
        channels.push(ChannelPrior {
            own,
            zero: (is_wanted && Zeros::suit(&*family)).then_some(shapes),
        });
    }
    match channels.iter().any(|channel| channel.zero.is_some()) {
        false if form == Form::Zeros => Err(Failure::Usage(Message::marked(
            "`form zeros` needs a channel of counts with no trials, or of positive values",
        ))),
        false if !given.is_empty() => Err(Failure::Usage(Message::marked(
            "`prior zero`: no channel has a mass at 0; add `form zeros`",
        ))),
        _ => Ok(channels),
    }
}
