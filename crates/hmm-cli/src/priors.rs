//! The priors of a fit with every default filled in: what is printed, saved and sampled under.

use std::fmt;
use std::str::FromStr;
use std::sync::Arc;

use hmm_core::family::{Bernoulli, Binomial, Categorical, Gaussian, Poisson};
use hmm_core::{ChainPrior, Error, Family, Initial, Model};
use serde::{Deserialize, Serialize};

use crate::Failure;
use crate::output::numbers::significant;
use crate::table::{ChannelSchema, Dataset, FamilyKind, Schema};

/// The argument of `--prior`: a family or a column, and numbers.
#[derive(Clone, Debug)]
pub struct GivenPrior {
    target: String,
    numbers: Vec<f64>,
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
        heaps: Vec<f64>,
    },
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
    fn new(family: FamilyKind, numbers: &[f64]) -> Result<Self, &'static str> {
        Ok(match (family, numbers) {
            (FamilyKind::Bernoulli, &[a, b]) => Self::Bernoulli { a, b },
            (FamilyKind::Binomial, &[a, b]) => Self::Binomial { a, b, typical_trials: None },
            (FamilyKind::Categorical, &[c]) => Self::Categorical { c },
            (FamilyKind::Poisson, &[shape, rate]) => Self::Poisson { shape, rate },
            (FamilyKind::Gaussian, &[m, s, shape, scale]) => {
                let variance = Variance::InverseGamma;
                Self::Gaussian { m, s, variance, shape, scale, floor: 0.0, heaps: Vec::new() }
            }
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
            FamilyKind::Poisson => {
                let [shape, rate] = Poisson::for_data(&data.panel, channel)?.prior();
                Self::Poisson { shape, rate }
            }
            FamilyKind::Gaussian => {
                let family = Gaussian::for_data(&data.panel, channel)?;
                let ([m, s, shape, scale], heaps) = (family.prior(), family.heaps().to_vec());
                let variance =
                    if family.is_lomax() { Variance::Lomax } else { Variance::InverseGamma };
                Self::Gaussian { m, s, variance, shape, scale, floor: family.floor(), heaps }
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
            Self::Gaussian { m, s, variance, shape, scale, floor, ref heaps } => {
                let family = match variance {
                    Variance::InverseGamma => Gaussian::new(m, s, shape, scale)?,
                    Variance::Lomax => Gaussian::lomax(m, s, shape, scale)?,
                };
                Arc::new(family.with_floor(floor)?.with_heaps(heaps)?)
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
            Self::Categorical { c } => write!(out, "prob ~ Dirichlet({})", show(c)),
            Self::Poisson { shape, rate } => {
                write!(out, "rate ~ Gamma(shape {}, rate {})", show(shape), show(rate))
            }
            Self::Gaussian { m, s, variance, shape, scale, floor, .. } => {
                write!(out, "mean ~ Normal({}, sd {}), ", show(m), show(s))?;
                write!(out, "variance ~ {variance:?}({}, {})", show(shape), show(scale))?;
                if floor > 0.0 { write!(out, ", sd at least {}", show(floor)) } else { Ok(()) }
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
    channels: Vec<Prior>,
}

impl Priors {
    /// The user's priors as given, and for other channels the defaults for `data`.
    pub fn resolve(
        chain: ChainPrior,
        given: &[GivenPrior],
        data: &Dataset,
    ) -> Result<Self, Failure> {
        let schema = &data.schema;
        let is_unused = |prior: &&GivenPrior| {
            schema.channels.iter().all(|channel| prior.matches(channel, schema).is_none())
        };
        if let Some(GivenPrior { target, .. }) = given.iter().find(is_unused) {
            let named =
                |channel: &ChannelSchema| format!("{:?} ({})", channel.name, channel.family);
            return Err(Failure::Usage(format!(
                "--prior names {target:?}, which is no channel or family here: the data have {}",
                schema.channels.iter().map(named).collect::<Vec<_>>().join(", ")
            )));
        }
        let resolve = |(index, channel): (usize, &ChannelSchema)| {
            let (name, family) = (&channel.name, channel.family);
            let closest = given.iter().filter_map(|prior| prior.matches(channel, schema)).max();
            let mut chosen = (given.iter())
                .filter(|prior| closest.is_some() && prior.matches(channel, schema) == closest);
            let Some(GivenPrior { target, numbers }) = chosen.next() else {
                return Prior::for_data(data, index)
                    .map_err(|cause| Failure::Data(format!("column {name:?}: {cause}")));
            };
            let misuse = |cause: String| Failure::Usage(format!("--prior {target}: {cause}"));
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
        Ok(Self {
            alpha: chain.alpha(),
            sticky: chain.sticky(),
            initial: chain.initial(),
            channels,
        })
    }

    /// The concentration of the transition rows' prior.
    pub fn alpha(&self) -> f64 {
        self.alpha
    }

    /// The model with these priors.
    pub fn model(&self, schema: &Schema) -> Result<Model, Error> {
        let families = self.channels.iter().zip(&schema.channels);
        let families: Result<Vec<_>, _> = families.map(|(prior, of)| prior.family(of)).collect();
        let chain = ChainPrior::new(self.alpha, self.sticky, self.initial)?;
        Ok(Model::from_families(families?)?.with_chain_prior(chain))
    }

    /// A line for the hidden chain, then one for each channel.
    pub fn describe(&self, schema: &Schema) -> Vec<String> {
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
    pub fn notes(&self, data: &Dataset) -> Vec<String> {
        let mut notes = Vec::new();
        for (index, (prior, channel)) in self.channels.iter().zip(&data.schema.channels).enumerate()
        {
            let Prior::Gaussian { heaps, .. } = prior else { continue };
            for heap in heaps {
                let cells = data.panel.observed(index).filter(|(value, _)| value == heap);
                notes.push(format!(
                    "{:?} is exactly {heap} in {} cells, far more than the values around it \
                     explain, so these are set aside like missing cells; a prior of your own \
                     (--prior gaussian=m,s,shape,scale) keeps them",
                    channel.name,
                    cells.map(|(_, weight)| weight).sum::<f64>()
                ));
            }
        }
        notes
    }
}
