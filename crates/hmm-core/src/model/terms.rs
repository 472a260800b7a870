//! What a model has beyond its families and a constant chain, as plain data.

use serde::{Deserialize, Serialize};

use crate::family::{Link, mean_and_variance};
use crate::{Error, Family, Panel};

/// Covariates, memory, subject levels, correlations and shared parameters. The default has none.
///
/// ```
/// use hmm_core::{Covariate, Model, Panel, Terms, family::Bernoulli};
///
/// let dose = vec![0.0, 0.0, 5.0, 5.0, 10.0];
/// let panel = Panel::from_sequences(&[[1, 1, 0, 1, 0]])?.with_covariates(vec![dose])?;
/// let terms = Terms { transition: vec![Covariate::of(&panel, 0, "dose")?], ..Terms::default() };
/// let model = Model::new(Bernoulli::default()).with_terms(terms)?;
/// assert!(model.variables(2).iter().any(|variable| variable.name == "transition_dose"));
/// # Ok::<(), hmm_core::Error>(())
/// ```
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Terms {
    /// They shift the log odds of each move against staying. A step's values govern the move into it.
    pub transition: Vec<Covariate>,
    /// They shift the log odds of each first state, by their values at the first step.
    pub initial: Vec<Covariate>,
    /// One entry a channel, or none at all.
    pub channels: Vec<ChannelTerms>,
    /// Gaussian channels, in rising order, among which each state has correlations of its own.
    pub correlated: Vec<usize>,
}

/// One of a panel's [covariates](Panel::with_covariates), as a model uses it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Covariate {
    /// Its part in the names of coefficients.
    pub name: String,
    /// Its place among the panel's covariates.
    pub column: usize,
    /// The value at which it has no effect.
    pub centre: f64,
    /// A typical distance from there. Beforehand, the effect of that is about 1 in log odds.
    pub scale: f64,
}

/// A covariate of a channel's mean.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Slope {
    /// The covariate.
    pub covariate: Covariate,
    /// Whether the states share its coefficient.
    pub is_shared: bool,
}

/// Dependence on a channel's own past. A value whose past is not all there is only a regressor.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Memory {
    /// How many steps back it reaches; 0 for none.
    pub order: usize,
    /// Whether the states share its coefficients.
    pub is_shared: bool,
}

/// What moves one channel's mean, on its [link scale](crate::family::Regression::link), and which of
/// its family's parameters the states share.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct ChannelTerms {
    /// Its covariates.
    pub slopes: Vec<Slope>,
    /// The place among the panel's covariates of an exposure, which multiplies the mean of counts.
    pub offset: Option<usize>,
    /// Regression on the last values.
    pub lags: Memory,
    /// Regression on how far the last values lay from the means of their own states (Hamilton, 1989).
    pub noise: Memory,
    /// Whether each sequence has a level of its own. A sequence has one standard normal number, which
    /// each such channel multiplies by its `subject_sd`. Only the first channel's must be positive.
    pub subjects: bool,
    /// The names of the family's parameters that are the same in all states.
    pub shared: Vec<String>,
    /// The mean of the values as [regressors](crate::family::Regression::regressor).
    pub centre: f64,
    /// Their sd.
    pub scale: f64,
}

impl Default for ChannelTerms {
    fn default() -> Self {
        let (slopes, shared, memory) = (Vec::new(), Vec::new(), Memory::default());
        let (centre, scale) = (0.0, 1.0);
        Self {
            slopes,
            offset: None,
            lags: memory,
            noise: memory,
            subjects: false,
            shared,
            centre,
            scale,
        }
    }
}

impl Terms {
    /// Whether there are none.
    pub fn are_none(&self) -> bool {
        let is_plain = |channel: &ChannelTerms| !channel.shifts() && channel.shared.is_empty();
        self.transition.is_empty()
            && self.initial.is_empty()
            && self.correlated.is_empty()
            && self.channels.iter().all(is_plain)
    }

    /// How many earlier states a step's density depends on.
    pub fn noise_order(&self) -> usize {
        self.channels.iter().map(|channel| channel.noise.order).max().unwrap_or(0)
    }

    /// How many earlier values it depends on.
    pub fn memory(&self) -> usize {
        self.channels.iter().map(ChannelTerms::memory).max().unwrap_or(0)
    }

    /// Whether sequences have levels of their own.
    pub fn has_subjects(&self) -> bool {
        self.channels.iter().any(|channel| channel.subjects)
    }

    /// Whether the states differ from step to step or from sequence to sequence in what they emit, or
    /// in where they go.
    pub fn vary(&self) -> bool {
        self.are_stepwise() || self.channels.iter().any(ChannelTerms::shifts)
    }

    /// Whether a step's weight is more than one matrix for all steps times a density for each state.
    pub fn are_stepwise(&self) -> bool {
        !(self.transition.is_empty() && self.initial.is_empty())
            || self.noise_order() > 0
            || self.has_subjects()
    }
}

impl Covariate {
    /// The covariate in a column of `panel`, centred on its mean. Its scale is its sd, or half the
    /// distance between its values if it has only two.
    ///
    /// # Panics
    /// If the panel has no such column.
    pub fn of(panel: &Panel, column: usize, name: impl Into<String>) -> Result<Self, Error> {
        let (name, values) = (name.into(), panel.weighted(&panel.covariates()[column]));
        let ends = |(low, high): (f64, f64), (value, _)| (low.min(value), high.max(value));
        let (low, high) = values.clone().fold((f64::INFINITY, f64::NEG_INFINITY), ends);
        let Some((centre, variance)) = mean_and_variance(values.clone()).filter(|_| low < high)
        else {
            return Err(Error::Term(format!("the covariate {name:?} is constant or missing")));
        };
        let has_two = values.into_iter().all(|(value, _)| value == low || value == high);
        let scale = if has_two { 0.5 * (high - low) } else { variance.sqrt() };
        Ok(Self { name, column, centre, scale })
    }
}

impl ChannelTerms {
    /// No terms yet, but the centre and the scale of a channel of `panel`, which their priors follow.
    ///
    /// # Panics
    /// If the panel has no such channel.
    pub fn for_data(panel: &Panel, channel: usize, family: &dyn Family) -> Self {
        let Some(regression) = family.regression() else { return Self::default() };
        let cells = panel.channels()[channel].all();
        let regressor = |(step, &value): (usize, &f64)| {
            let regressor = regression.regressor(value, cells.trials_at(step));
            if regressor.is_finite() && family.is_informative(value) { regressor } else { f64::NAN }
        };
        let regressors: Vec<f64> = cells.values.iter().enumerate().map(regressor).collect();
        let (centre, variance) = mean_and_variance(panel.weighted(&regressors)).unwrap_or_default();
        Self {
            centre,
            scale: if variance > 0.0 { variance.sqrt() } else { 1.0 },
            ..Self::default()
        }
    }

    /// How many earlier values a value depends on.
    pub fn memory(&self) -> usize {
        self.lags.order + self.noise.order
    }

    /// Whether anything moves the mean.
    pub fn shifts(&self) -> bool {
        !self.slopes.is_empty() || self.offset.is_some() || self.memory() > 0 || self.subjects
    }

    /// The sd beforehand of the shift that a typical change in a regressor makes.
    pub(super) fn reach(&self, link: Link) -> f64 {
        if link == Link::Identity { self.scale } else { 1.0 }
    }
}
