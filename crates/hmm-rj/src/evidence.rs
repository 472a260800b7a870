//! Each K's marginal likelihood, without reversible jump.

use hmm_core::{Engine, Error, random, simplex};
use hmm_mcmc::mode::Objective;
use hmm_mcmc::{Stop, Stopped};
use rand::RngExt;
use serde::{Deserialize, Serialize};

use crate::Settings;
use crate::survey::{Job, Survey};

/// The error wanted on every log evidence, and the work that one K may take to reach it.
const WANTED_SE: f64 = 0.05;
const BUDGET: f64 = 1.5e9;

/// What is known of one K. A value is `None` if the work stopped before it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct StateEvidence {
    /// The number of states.
    pub k: usize,
    /// log p(y | K).
    pub log_evidence: Option<f64>,
    /// Its standard error.
    pub se: Option<f64>,
    /// P(K | y) among the K that have an evidence.
    pub probability: Option<f64>,
    /// Its standard error.
    pub mcse: Option<f64>,
    /// The number of free parameters.
    pub parameters: usize,
    /// The highest local maximum found of the log-likelihood.
    pub max_log_likelihood: Option<f64>,
    /// 2 × parameters − 2 × that maximum.
    pub aic: Option<f64>,
    /// log(observations) × parameters − 2 × that maximum.
    pub bic: Option<f64>,
}

/// The evidence of each allowed K.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Evidence {
    /// Whether every K has an estimate, and every probability the precision asked for.
    pub converged: bool,
    /// One entry a K.
    pub states: Vec<StateEvidence>,
}

struct Assessor<'a> {
    settings: &'a Settings,
    job: Job<'a>,
    survey: Survey,
    states: Vec<StateEvidence>,
}

/// Estimates each K's log marginal likelihood by annealing between a Gaussian and the posterior, in
/// both directions. `report` hears which K is being worked on. If `stop` ends it early, the
/// result holds what is known by then.
///
/// Of the settings, it uses the range of K, the seed and the precision.
pub fn evidence(
    engine: &Engine,
    settings: &Settings,
    stop: Stop<'_>,
    mut report: impl FnMut(usize),
) -> Result<Evidence, Error> {
    settings.check()?;
    let engine = &engine.clone().with_threads(rayon::current_num_threads() > 4);
    let job =
        Job { engine, observations: engine.panel().observations(), seed: settings.seed, stop };
    let states = settings
        .states
        .clone()
        .map(|k| StateEvidence { k, parameters: engine.model().dimension(k), ..Default::default() })
        .collect();
    let mut assessor = Assessor { settings, job, survey: Survey::new(engine, settings), states };
    let finished = assessor.assess(&mut report).is_ok();
    let converged = assessor.tabulate().is_none()
        && finished
        && assessor.states.iter().all(|state| state.log_evidence.is_some());
    Ok(Evidence { converged, states: assessor.states })
}

impl Assessor<'_> {
    /// Repeats a piece of the survey's work until its goal is met.
    fn until(
        &mut self,
        mut work: impl FnMut(&mut Survey, Job<'_>) -> Result<bool, Stopped>,
    ) -> Result<(), Stopped> {
        loop {
            self.job.seed = random::stream(self.job.seed, &[]).random();
            if work(&mut self.survey, self.job)? {
                return Ok(());
            }
        }
    }

    fn assess(&mut self, report: &mut impl FnMut(usize)) -> Result<(), Stopped> {
        let settings = self.settings;
        for (index, states) in settings.states.clone().enumerate() {
            report(states);
            self.until(|survey, job| survey.search(states, *settings.states.end(), job))?;
            self.until(|survey, job| survey.refine(settings, Some(states), job))?;
            self.until(|survey, job| survey.chart(states, job))?;
            let mut budget = BUDGET;
            self.until(|survey, job| survey.weigh(states, WANTED_SE, &mut budget, job))?;
            let draws: Vec<_> = self
                .survey
                .regions_at(states)
                .flat_map(|region| (0..4).map(|walker| region.pilot.draw(walker).clone()))
                .collect();
            self.states[index].max_log_likelihood = self
                .survey
                .summit(states, Objective::Likelihood, &draws, self.job)?
                .map(|mode| mode.log_likelihood);
        }
        while let Some((states, se)) = self.tabulate() {
            report(states);
            let mut budget = BUDGET;
            self.until(|survey, job| survey.weigh(states, 0.7 * se, &mut budget, job))?;
            Stopped::check(self.job.stop)?;
        }
        Ok(())
    }

    /// Fills in the table. If a probability is not yet precise enough, returns the K that is most to
    /// blame, with its error.
    fn tabulate(&mut self) -> Option<(usize, f64)> {
        let masses: Vec<_> = self.states.iter().map(|state| self.survey.mass(state.k)).collect();
        let mut shares: Vec<f64> =
            masses.iter().map(|mass| mass.map_or(f64::NEG_INFINITY, |mass| mass.value)).collect();
        let total = simplex::normalize_logs(&mut shares);
        // Past the linear range of an error, what matters is the share that a K could have.
        let sway: Vec<f64> = masses
            .iter()
            .map(|mass| {
                mass.map_or(0.0, |mass| {
                    mass.se * (mass.value + mass.se * mass.se.min(2.0) - total).min(0.0).exp()
                })
            })
            .collect();
        let mut blame: Option<(usize, f64)> = None;
        for (index, (state, mass)) in self.states.iter_mut().zip(&masses).enumerate() {
            let effect =
                |other: usize| sway[other] * (f64::from(other == index) - shares[index]).abs();
            let mcse = (0..shares.len()).map(|other| effect(other).powi(2)).sum::<f64>().sqrt();
            if mcse > self.settings.precision {
                blame = (0..shares.len())
                    .map(|other| (other, effect(other)))
                    .chain(blame)
                    .max_by(|a, b| a.1.total_cmp(&b.1));
            }
            (state.log_evidence, state.se) = mass.map(|mass| (mass.value, mass.se)).unzip();
            (state.probability, state.mcse) = mass.map(|_| (shares[index], mcse.min(0.5))).unzip();
            let penalised = |penalty: f64| {
                state
                    .max_log_likelihood
                    .map(|maximum| penalty * state.parameters as f64 - 2.0 * maximum)
            };
            (state.aic, state.bic) =
                (penalised(2.0), penalised(self.job.observations.max(1.0).ln()));
        }
        blame.and_then(|(index, _)| Some((self.states[index].k, self.states[index].se?)))
    }
}
