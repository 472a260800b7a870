//! The result of a fit, as JSON and as text.

mod text;

use std::sync::Arc;

use hmm_data::{ChannelSchema, Counts, Message};
use hmm_mcmc::Acceptance;
use hmm_mcmc::diagnostics::Estimate;
use hmm_mcmc::predict::LongRun;
use hmm_rj::{AtStates, EmissionSensitivity, Posterior, Sensitivity};
use serde::Serialize;

use crate::answer::Answer;
use crate::output::variables::{Variable, variables};
use crate::{
    CovariateEvidence, Departure, Effect, Failure, FormSummary, Priors, Rival, effects, json,
};

/// The result of one run, or of several pooled. It serialises as `summary.json`.
#[derive(Clone, Debug, Serialize)]
pub struct Summary {
    format: u64,
    /// Whether the result can be trusted to its stated errors.
    pub converged: bool,
    /// Why not.
    pub problems: Vec<String>,
    /// Whether the model reproduces the data.
    pub checks: Option<CheckVerdict>,
    /// What else to know.
    pub notes: Vec<String>,
    /// The size of the data.
    pub data: Counts,
    /// The channels.
    pub channels: Vec<ChannelSchema>,
    /// The priors, with every default filled in.
    pub priors: Priors,
    /// The seed of each run.
    pub seeds: Vec<u64>,
    /// The number of chains with draws.
    pub chains: usize,
    /// The departures of the form whose parameters are shown; none if it is plain.
    pub form: Vec<Departure>,
    /// That form, the next most probable and the plain one, if the data chose.
    pub forms: Vec<FormSummary>,
    /// A form that is decisively better than the one that was fixed.
    pub rival: Option<Rival>,
    /// P(K | y) for each allowed K, averaged over the forms.
    #[serde(rename = "states")]
    pub shares: Vec<Share>,
    /// The most probable K, or if P(K | y) is flat the smallest that serves.
    pub selected: Option<usize>,
    /// Whether the data say little about K.
    pub flat: bool,
    /// The summary of K itself.
    pub k: Option<Estimate>,
    /// P(K | y) under a halved and a doubled α.
    pub sensitivity: Vec<Sensitivity>,
    /// The same under emission priors that are half and twice as wide.
    pub emission_sensitivity: Vec<EmissionSensitivity>,
    /// The K that the parameters, the long run and the checks are at.
    pub parameters_at: Option<usize>,
    /// The parameters.
    pub parameters: Vec<ParameterSummary>,
    /// The effects of any covariates.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub effects: Vec<Effect>,
    /// The evidence for each of them.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub covariate_evidence: Vec<CovariateEvidence>,
    /// Stationary probabilities and dwell times, at the means of any covariates.
    pub long_run: Option<LongRun>,
    /// How often each kind of move was accepted.
    pub moves: Vec<Acceptance>,
    /// How to go on, if it has not converged.
    #[serde(skip)]
    pub advice: Option<Message>,
    #[serde(skip)]
    answer: Arc<Answer>,
    #[serde(skip)]
    variables: Vec<Variable>,
}

/// The outcome of the model checks, in brief.
#[derive(Clone, Debug, Serialize)]
pub struct CheckVerdict {
    /// Whether nothing was flagged.
    pub passed: bool,
    /// What the model does not reproduce, as phrases.
    pub failures: Vec<String>,
}

/// The posterior probability of one K.
#[derive(Clone, Debug, Serialize)]
pub struct Share {
    /// The number of states.
    pub k: usize,
    /// P(K | y), once there are draws.
    pub probability: Option<f64>,
    /// Its Monte Carlo error.
    pub mcse: Option<f64>,
}

/// The posterior of one number.
#[derive(Clone, Debug, Serialize)]
pub struct ParameterSummary {
    /// Such as `transition[1,2]`.
    pub name: String,
    /// The name in `draws.csv`.
    pub column: String,
    /// Its moments, quantiles and diagnostics.
    #[serde(flatten)]
    pub estimate: Estimate,
}

impl Summary {
    pub(crate) fn new(
        answer: Arc<Answer>,
        seeds: Vec<u64>,
        advice: Option<Message>,
    ) -> Result<Self, Failure> {
        let Answer { data, priors, model, settings, posterior, .. } = &*answer;
        let at = posterior.parameters.as_ref();
        let parameters_at = at.map(|at| at.draws.states());
        let variables = parameters_at.map_or(Vec::new(), |k| variables(&data.schema, model, k));
        let share = |k: usize| {
            let known = posterior.states.iter().find(|state| state.k == k);
            let (probability, mcse) = known.map(|state| (state.probability, state.mcse)).unzip();
            Share { k, probability, mcse }
        };
        let checks = answer.checks().and_then(|checks| checks.as_ref().ok());
        Ok(Self {
            format: json::FORMAT,
            converged: posterior.converged(),
            problems: posterior.problems.iter().map(ToString::to_string).collect(),
            checks: checks.map(|all| CheckVerdict { passed: all.passed, failures: all.failures() }),
            notes: answer.notes(),
            data: data.counts(),
            channels: data.schema.channels.clone(),
            priors: priors.clone(),
            seeds,
            chains: posterior.traces.len(),
            form: answer.form.shown.clone(),
            forms: answer.forms(),
            rival: answer.screening.rival().cloned(),
            shares: settings.states.clone().map(share).collect(),
            selected: (!posterior.states.is_empty()).then_some(posterior.selected),
            flat: posterior.is_flat,
            k: posterior.k.clone(),
            sensitivity: posterior.sensitivity.clone(),
            emission_sensitivity: posterior.emission_sensitivity.clone(),
            parameters_at,
            parameters: at.map_or(Vec::new(), |at| parameters(&variables, at)),
            effects: at.map_or(Vec::new(), |at| effects::effects(&data.schema, model, at)),
            covariate_evidence: at
                .map_or(Vec::new(), |at| effects::evidence(&data.schema, model, at)),
            long_run: answer.long_run().cloned().transpose()?,
            moves: posterior.moves.clone(),
            advice,
            variables,
            answer,
        })
    }

    /// The draws behind it.
    pub fn posterior(&self) -> &Posterior {
        &self.answer.posterior
    }
}

fn parameters(variables: &[Variable], at: &AtStates) -> Vec<ParameterSummary> {
    let mut parameters = Vec::new();
    for Variable { name, safe_name, own } in variables {
        parameters.extend(own.elements.iter().map(|element| ParameterSummary {
            name: element.label(name),
            column: element.label(safe_name),
            estimate: at.draws.estimates()[element.place].clone(),
        }));
    }
    parameters
}
