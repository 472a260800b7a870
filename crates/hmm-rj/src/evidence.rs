//! Each K's marginal likelihood, without reversible jump.

use std::ops::RangeInclusive;

use hmm_core::{Engine, Error, random, simplex};
use hmm_mcmc::chart::WALKERS;
use hmm_mcmc::mode::Objective;
use hmm_mcmc::{Stop, Stopped};
use rand::RngExt;
use serde::{Deserialize, Serialize};

use crate::Settings;
use crate::survey::{COMPETITIVE, Job, Survey};

/// The error wanted on every log evidence, and the work that one K may take to reach it.
const WANTED_SE: f64 = 0.05;
const BUDGET: f64 = 8e8;
/// Odds that keep a probability from its precision are measured again to this share of their error.
const SHARPENING: f64 = 0.8;
/// The random starts that the likelihood is also climbed from, where the data are few.
const RANDOM_STARTS: usize = 12;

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

/// Estimates each K's log marginal likelihood from chains that never change their K. `report` hears
/// which K is being worked on. If `stop` ends it early, the result holds what is known by then.
///
/// Of the settings, it uses the range of K, the seed and the precision.
pub fn evidence(
    engine: &Engine,
    settings: &Settings,
    stop: Stop<'_>,
    mut report: impl FnMut(usize),
) -> Result<Evidence, Error> {
    settings.check_for(engine.model())?;
    let engine = &engine.clone().with_threads(rayon::current_num_threads() > WALKERS);
    let job =
        Job { engine, observations: engine.panel().observations(), seed: settings.seed, stop };
    let states = settings
        .states
        .clone()
        .map(|k| StateEvidence {
            k,
            parameters: engine.model().free_parameters(k),
            ..Default::default()
        })
        .collect();
    let mut assessor = Assessor { settings, job, survey: Survey::default(), states };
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
            Stopped::check(self.job.stop)?;
            self.job.seed = random::stream(self.job.seed, &[]).random();
            if work(&mut self.survey, self.job)? {
                return Ok(());
            }
        }
    }

    fn weigh(&mut self, states: usize, se: f64) -> Result<(), Stopped> {
        let mut budget = BUDGET;
        self.until(|survey, job| survey.chart(states, job))?;
        self.until(|survey, job| survey.weigh(states, se, &mut budget, job))
    }

    fn compare(&mut self, lower: usize, se: f64) -> Result<(), Stopped> {
        let mut budget = BUDGET;
        self.until(|survey, job| survey.compare(lower, se, &mut budget, job))
    }

    fn assess(&mut self, report: &mut impl FnMut(usize)) -> Result<(), Stopped> {
        // Spare states are reached from the K that the data call for, even if that is not allowed.
        let (least, most) = self.settings.states.clone().into_inner();
        let searched = &(1..=most);
        self.until(|survey, job| survey.search(searched, None, job))?;
        let mut states = least.min(self.largest_sharp(searched));
        while states <= most {
            report(states);
            let heights = self.heights();
            self.until(|survey, job| survey.search(searched, Some(states), job))?;
            if states <= self.largest_sharp(searched) {
                self.weigh(states, WANTED_SE)?
            } else {
                self.compare(states - 1, WANTED_SE)?
            }
            self.maximise(states)?;
            // A mode that was missed at a smaller K outdates what was measured there.
            let gains = self.heights().into_iter().zip(heights).map(|(now, then)| now - then);
            let outdated = gains.take(states).position(|gain| gain > COMPETITIVE);
            states = outdated.map_or(states + 1, |index| least.min(states).max(index + 1));
        }
        while let Some((lower, se)) = self.tabulate() {
            report(lower + 1);
            self.compare(lower, SHARPENING * se)?;
        }
        Ok(())
    }

    /// The largest K that is weighed by itself, not against the one before.
    fn largest_sharp(&self, searched: &RangeInclusive<usize>) -> usize {
        self.survey.favourite(searched).max(self.survey.supported())
    }

    /// The height of the best mode with 1, 2, ... states, as far as there are any.
    fn heights(&self) -> Vec<f64> {
        (1..).map_while(|states| Some(self.survey.best(states)?.height)).collect()
    }

    /// Finds the maximum of the likelihood, also from wherever the walkers at this K have gone.
    fn maximise(&mut self, states: usize) -> Result<(), Stopped> {
        let walkers = self.survey.walkers_at(states);
        let best = self.survey.best(states).map_or(f64::MIN, |best| best.log_likelihood);
        let mut engine = self.job.engine.clone();
        let higher: Vec<_> =
            walkers.iter().filter(|walker| engine.log_likelihood(walker) > best).cloned().collect();
        self.survey.inspect(&higher, self.job)?;
        let Some(index) = states.checked_sub(*self.settings.states.start()) else { return Ok(()) };
        let others: Vec<_> = (0..WALKERS)
            .filter_map(|walker| self.survey.start(walker, states))
            .chain(self.survey.scatter(states, RANDOM_STARTS, self.job))
            .collect();
        let summit = self.survey.summit(states, Objective::Likelihood, &others, self.job)?;
        // One state fewer is a special case, so the maximum cannot fall.
        let smaller = self.states[..index].last().and_then(|state| state.max_log_likelihood);
        self.states[index].max_log_likelihood =
            summit.map(|mode| mode.log_likelihood.max(smaller.unwrap_or(f64::MIN)));
        Ok(())
    }

    /// Fills in the table. If a probability is not yet precise enough, returns the K whose odds against
    /// the next are most to blame, with their error.
    fn tabulate(&mut self) -> Option<(usize, f64)> {
        let evidences = self.survey.evidences(false);
        let masses: Vec<_> =
            self.states.iter().map(|state| evidences.combine(&[(state.k, 1.0)])).collect();
        let mut shares: Vec<f64> =
            masses.iter().map(|mass| mass.map_or(f64::NEG_INFINITY, |mass| mass.value)).collect();
        simplex::normalize_logs(&mut shares);
        let known: Vec<(usize, f64)> = self
            .states
            .iter()
            .zip(&masses)
            .zip(&shares)
            .filter_map(|((state, mass), &share)| mass.map(|_| (state.k, share)))
            .collect();
        // Beyond the linear range of an error, what matters is the share that a K could have.
        let spread = |share: f64, se: f64| (share * se.max(se.exp_m1().min(1e100) - se)).min(0.5);
        let mut worst: f64 = 0.0;
        for ((state, mass), &share) in self.states.iter_mut().zip(&masses).zip(&shares) {
            let terms: Vec<_> =
                known.iter().map(|&(k, its)| (k, f64::from(k == state.k) - its)).collect();
            let mcse =
                mass.and(evidences.combine(&terms)).map(|log_share| spread(share, log_share.se));
            worst = worst.max(mcse.unwrap_or(0.0));
            (state.log_evidence, state.se) = mass.map(|mass| (mass.value, mass.se)).unzip();
            (state.probability, state.mcse) = (mcse.map(|_| share), mcse);
            let penalised = |penalty: f64| {
                state
                    .max_log_likelihood
                    .map(|maximum| penalty * state.parameters as f64 - 2.0 * maximum)
            };
            (state.aic, state.bic) =
                (penalised(2.0), penalised(self.job.observations.max(1.0).ln()));
        }
        let blame = |cut: usize| {
            let (lower, (below, above)) = (known[cut - 1].0, known.split_at(cut));
            let [below, above] =
                [below, above].map(|side| side.iter().map(|state| state.1).sum::<f64>());
            let se = evidences.odds(lower + 1, lower)?.se;
            Some((lower, se, spread(below * above, se)))
        };
        let blamed = (1..known.len()).filter_map(blame).max_by(|a, b| a.2.total_cmp(&b.2));
        blamed.filter(|_| worst > self.settings.precision).map(|(lower, se, _)| (lower, se))
    }
}
