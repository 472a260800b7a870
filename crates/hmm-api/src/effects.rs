//! The effects of covariates as a paper gives them, and the evidence for each.

use std::fmt;

use hmm_core::family::Link;
use hmm_core::{Covariate, Element, Model, Role};
use hmm_data::Schema;
use hmm_mcmc::predict::log_bayes_factor;
use hmm_rj::AtStates;
use serde::Serialize;

use crate::answer::DRAWS;
use crate::output::numbers::to_spread;
use crate::output::variables::{Variable, variables};

/// What a covariate acts on.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(tag = "on", rename_all = "lowercase")]
pub enum Target {
    /// The odds of each move against staying.
    Transition,
    /// The odds of each first state against state 1.
    Initial,
    /// A channel's mean.
    Emission {
        /// The channel's name.
        channel: String,
    },
}

/// The scale of an effect.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Measure {
    /// The factor on the odds.
    OddsRatio,
    /// The factor on the mean.
    RateRatio,
    /// What is added to the mean or the location.
    Slope,
}

/// What one more unit of a covariate does, given K.
#[derive(Clone, Debug, Serialize)]
pub struct Effect {
    /// Its coefficient among the parameters, such as `transition_dose[1,2]`.
    pub name: String,
    /// The column, such as `dose` or `arm_drug`.
    pub covariate: String,
    /// What it acts on.
    #[serde(flatten)]
    pub target: Target,
    /// The state, or the two of a move, from 1. Empty if all states share the effect.
    pub states: Vec<usize>,
    /// The scale of the quantiles.
    pub measure: Measure,
    /// The 5% quantile.
    pub q5: f64,
    /// The median.
    pub q50: f64,
    /// The 95% quantile.
    pub q95: f64,
}

/// The evidence that a covariate has any effect on one part of the model.
#[derive(Clone, Debug, Serialize)]
pub struct CovariateEvidence {
    /// The covariate as it was named, with all its indicators or both parts of its cycle.
    pub covariate: String,
    /// What it acts on.
    #[serde(flatten)]
    pub target: Target,
    /// Approximate, and given K. `None` if the draws are too few.
    pub log_bayes_factor: Option<f64>,
}

/// How to read a table of effects.
pub const ABOUT_EFFECTS: &str = "Each is for one more unit of its column, or for a level against the baseline. A move's odds are against staying.";
/// How to read the evidence.
pub const ABOUT_EVIDENCE: &str = "It is approximate, and given K. Above 3 is strong evidence of an effect, and below 0 favours none.";

impl fmt::Display for Target {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str(match self {
            Self::Transition => "transitions",
            Self::Initial => "first state",
            Self::Emission { channel } => channel,
        })
    }
}

impl Effect {
    pub(crate) const HEADINGS: [&str; 5] = ["Covariate", "On", "Measure", "Median", "90% interval"];

    pub(crate) fn cells(&self) -> Vec<String> {
        let on = match (&self.target, &self.states[..]) {
            (_, [from, to]) => format!("move from {from} to {to}"),
            (Target::Initial, [state]) => format!("start in {state}, not 1"),
            (target, [state]) => format!("{target} in state {state}"),
            (target, _) => format!("{target} in all states"),
        };
        let (measure, least) = match self.measure {
            Measure::OddsRatio => ("odds ratio", self.q5),
            Measure::RateRatio => ("rate ratio", self.q5),
            Measure::Slope => ("slope", f64::INFINITY),
        };
        // The low end of a wide ratio must keep its digits.
        let spread = (self.q50 - self.q5).min(least);
        let [low, median, high] =
            [self.q5, self.q50, self.q95].map(|value| to_spread(value, spread));
        vec![self.covariate.clone(), on, measure.into(), median, format!("{low} to {high}")]
    }
}

impl CovariateEvidence {
    pub(crate) const HEADINGS: [&str; 3] = ["Covariate", "On", "Log Bayes factor"];

    pub(crate) fn cells(&self) -> Vec<String> {
        let figure =
            self.log_bayes_factor.map_or("too few draws".into(), |log| format!("{log:.1}"));
        vec![self.covariate.clone(), self.target.to_string(), figure]
    }
}

/// The coefficients of one column on one target.
struct Coefficients<'a> {
    variable: Variable,
    covariate: &'a Covariate,
    target: Target,
    measure: Measure,
}

fn coefficients<'a>(schema: &Schema, model: &'a Model, states: usize) -> Vec<Coefficients<'a>> {
    let (terms, mut all) = (model.terms(), Vec::new());
    for variable in variables(schema, model, states) {
        let (covariate, target, measure) = match (variable.own.role, variable.own.channel) {
            (Role::TransitionSlope(at), _) => {
                (&terms.transition[at], Target::Transition, Measure::OddsRatio)
            }
            (Role::InitialSlope(at), _) if states > 1 => {
                (&terms.initial[at], Target::Initial, Measure::OddsRatio)
            }
            (Role::Slope(at), Some(channel)) => {
                let measure =
                    match model.slots()[channel].family().regression().map(|own| own.link()) {
                        Some(Link::Logit) => Measure::OddsRatio,
                        Some(Link::Log { .. }) => Measure::RateRatio,
                        Some(Link::Identity) | None => Measure::Slope,
                    };
                let target = Target::Emission { channel: schema.channels[channel].name.clone() };
                (&terms.channels[channel].slopes[at].covariate, target, measure)
            }
            _ => continue,
        };
        all.push(Coefficients { variable, covariate, target, measure });
    }
    all
}

pub fn effects(schema: &Schema, model: &Model, at: &AtStates) -> Vec<Effect> {
    let mut effects = Vec::new();
    for Coefficients { variable, covariate, target, measure } in
        coefficients(schema, model, at.draws.states())
    {
        let is_reference =
            |element: &&Element| target == Target::Initial && element.state == Some(0);
        for element in variable.own.elements.iter().filter(|element| !is_reference(element)) {
            let estimate = &at.draws.estimates()[element.place];
            let [q5, q50, q95] = [estimate.q5, estimate.q50, estimate.q95]
                .map(|value| if measure == Measure::Slope { value } else { value.exp() });
            effects.push(Effect {
                name: element.label(&variable.name),
                covariate: covariate.name.clone(),
                target: target.clone(),
                states: element.indices().collect(),
                measure,
                q5,
                q50,
                q95,
            });
        }
    }
    effects
}

pub fn evidence(schema: &Schema, model: &Model, at: &AtStates) -> Vec<CovariateEvidence> {
    let (all, mut evidence) = (coefficients(schema, model, at.draws.states()), Vec::new());
    if all.is_empty() {
        return evidence;
    }
    let draws = at.draws.sample(DRAWS);
    let whole = |one: &Coefficients| &schema.covariate_at(one.covariate.column).name;
    for group in all.chunk_by(|a, b| a.target == b.target && whole(a) == whole(b)) {
        let variables: Vec<_> = group.iter().map(|one| &one.variable.own).collect();
        evidence.push(CovariateEvidence {
            covariate: whole(&group[0]).clone(),
            target: group[0].target.clone(),
            log_bayes_factor: log_bayes_factor(model, &draws, &variables),
        });
    }
    evidence
}
