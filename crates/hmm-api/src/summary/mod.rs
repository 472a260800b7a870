//! The result of a fit, as JSON and as text.

mod text;

use hmm_mcmc::Acceptance;
use hmm_mcmc::diagnostics::Estimate;
use hmm_mcmc::predict::{self, LongRun};
use hmm_rj::{AtStates, EmissionSensitivity, Posterior, Sensitivity};
use serde::Serialize;

use super::variables::{Variable, variables};
use crate::Failure;
use crate::priors::Priors;
use crate::run::{DRAWS, Run};
use crate::table::{ChannelSchema, Counts};

/// The result of one run, or of several pooled. It serialises as `summary.json`.
#[derive(Serialize)]
pub struct Summary<'a> {
    format: u64,
    converged: bool,
    problems: Vec<String>,
    checks: Option<Checks>,
    notes: Vec<String>,
    data: Counts,
    channels: &'a [ChannelSchema],
    priors: &'a Priors,
    seeds: Vec<u64>,
    chains: usize,
    states: Vec<Share>,
    selected: Option<usize>,
    flat: bool,
    k: Option<&'a Estimate>,
    sensitivity: &'a [Sensitivity],
    emission_sensitivity: &'a [EmissionSensitivity],
    parameters_at: Option<usize>,
    parameters: Vec<Parameter<'a>>,
    long_run: Option<LongRun>,
    moves: &'a [Acceptance],
    #[serde(skip)]
    posterior: &'a Posterior,
    #[serde(skip)]
    variables: Vec<Variable>,
}

#[derive(Serialize)]
struct Checks {
    passed: bool,
    failures: Vec<String>,
}

#[derive(Serialize)]
struct Share {
    k: usize,
    probability: Option<f64>,
    mcse: Option<f64>,
}

#[derive(Serialize)]
struct Parameter<'a> {
    name: String,
    /// The name in `draws.csv`.
    column: String,
    #[serde(flatten)]
    estimate: &'a Estimate,
}

impl<'a> Summary<'a> {
    /// Summarises the posterior of `runs`, of which there must be some.
    pub fn new(runs: &'a [Run], posterior: &'a Posterior) -> Result<Self, Failure> {
        let (run, at) = (&runs[0], posterior.parameters.as_ref());
        let (schema, priors) = (&run.data.schema, &run.manifest.priors);
        let parameters_at = at.map(|at| at.draws.states());
        let variables =
            parameters_at.map_or(Vec::new(), |states| variables(schema, run.model(), states));
        let share = |k: usize| {
            let known = posterior.states.iter().find(|state| state.k == k);
            let (probability, mcse) = known.map(|state| (state.probability, state.mcse)).unzip();
            Share { k, probability, mcse }
        };
        let long_run = at.map(|at| predict::long_run(&at.draws.sample(DRAWS)));
        let failures = posterior.failed_checks.clone().or_else(|| {
            let (draws, seed) = (at?.draws.sample(DRAWS), run.fit.settings().seed);
            Some(predict::check(&run.data.panel, run.model(), &draws, seed).ok()?.failures())
        });
        Ok(Self {
            format: 1,
            converged: posterior.converged(),
            problems: posterior.problems.iter().map(ToString::to_string).collect(),
            checks: failures.map(|failures| Checks { passed: failures.is_empty(), failures }),
            notes: run.notes(posterior),
            data: run.data.counts(),
            channels: &schema.channels,
            priors,
            seeds: runs.iter().map(|run| run.fit.settings().seed).collect(),
            chains: posterior.traces.len(),
            states: run.fit.settings().states.clone().map(share).collect(),
            selected: (!posterior.states.is_empty()).then_some(posterior.selected),
            flat: posterior.is_flat,
            k: posterior.k.as_ref(),
            sensitivity: &posterior.sensitivity,
            emission_sensitivity: &posterior.emission_sensitivity,
            parameters_at,
            parameters: at.map_or(Vec::new(), |at| parameters(&variables, at)),
            long_run: long_run.transpose()?,
            moves: &posterior.moves,
            posterior,
            variables,
        })
    }
}

fn parameters<'a>(variables: &[Variable], at: &'a AtStates) -> Vec<Parameter<'a>> {
    let of_variable =
        variables.iter().flat_map(|Variable { name, safe_name, elements, .. }| {
            elements.iter().map(move |element| Parameter {
                name: format!("{name}[{}]", element.indices(',')),
                column: format!("{safe_name}[{}]", element.indices(',')),
                estimate: &at.draws.estimates()[element.place],
            })
        });
    of_variable.collect()
}
