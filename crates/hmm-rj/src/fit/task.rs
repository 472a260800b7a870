//! The pieces of work that a fit is made of.

use hmm_core::{ChainPrior, Engine, Parameters, random};
use hmm_mcmc::mode::Objective;
use hmm_mcmc::{Boost, Chains, Stopped};
use serde::{Deserialize, Serialize};

use super::Checkpoint;
use super::run::{Run, is_in_light_mode};
use crate::Sampler;
use crate::survey::{Job, NEGLIGIBLE};
use crate::sweep::Recipe;
use crate::verdict::Visits;

/// Which set of chains.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(super) enum Target {
    /// Over all allowed K.
    Across,
    /// At one K.
    At(usize),
    /// Over all allowed K, with α halved.
    Halved,
    /// Over all allowed K, with α doubled.
    Doubled,
}

impl Target {
    /// The prior of the hidden chain that these chains sample under.
    pub fn prior(self, engine: &Engine) -> ChainPrior {
        let prior = *engine.model().chain_prior();
        let factor = match self {
            Self::Halved => 0.5,
            Self::Doubled => 2.0,
            Self::Across | Self::At(_) => 1.0,
        };
        // At the limits of α the run repeats the prior, and says so by the α that it reports.
        ChainPrior::new(factor * prior.alpha(), prior.sticky(), prior.initial()).unwrap_or(prior)
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) enum Task {
    /// Search at least as far as this K.
    Search(usize),
    /// Search jointly, also at this K.
    Refine(Option<usize>),
    Chart(usize),
    /// Weigh a K to this error, within this budget.
    Weigh(usize, f64, f64),
    /// See [`Survey::bound`](crate::survey::Survey::bound).
    Bound {
        pair: [usize; 2],
        ceiling: f64,
        se: f64,
        budget: f64,
    },
    Start(Target),
    /// Reach this many iterations since warm-up.
    Extend(Target, usize),
    /// Climb from where the chains are.
    Inspect(Target),
    /// Move stranded chains, take up what the survey has learnt, and make all draws so far warm-up.
    Retune(Target),
    /// End warm-up.
    Discard(Target),
    /// Find the posterior mode at a K.
    Summit(usize),
}

impl std::fmt::Display for Task {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Search(_) | Self::Refine(_) | Self::Inspect(_) | Self::Summit(_) => {
                write!(out, "searching for modes")
            }
            Self::Chart(states) => write!(out, "tuning at K = {states}"),
            Self::Weigh(states, ..) => write!(out, "weighing K = {states}"),
            Self::Bound { pair: [states, reference], .. } => {
                write!(out, "comparing K = {states} with {reference}")
            }
            Self::Start(target)
            | Self::Extend(target, _)
            | Self::Retune(target)
            | Self::Discard(target) => match target {
                Target::Across => write!(out, "sampling K"),
                Target::At(states) => write!(out, "sampling parameters at K = {states}"),
                Target::Halved | Target::Doubled => write!(out, "varying alpha"),
            },
        }
    }
}

impl Task {
    /// Does one piece of the task, and returns whether it is complete.
    pub fn perform(&mut self, fit: &mut Checkpoint, job: Job<'_>) -> Result<bool, Stopped> {
        match self {
            Self::Search(least) => {
                return fit.survey.search(*least, *fit.settings.states.end().max(least), job);
            }
            Self::Refine(also) => return fit.survey.refine(&fit.settings, *also, job),
            Self::Chart(states) => return fit.survey.chart(*states, job),
            Self::Weigh(states, se, budget) => return fit.survey.weigh(*states, *se, budget, job),
            Self::Extend(target, iterations) => {
                let engine = job.engine.clone().with_chain_prior(target.prior(job.engine));
                return fit
                    .runs
                    .get_mut(target)
                    .map_or(Ok(true), |run| run.extend(*iterations, &engine, job.stop));
            }
            Self::Bound { pair, ceiling, se, budget } => {
                return fit.survey.bound(*pair, *ceiling, *se, budget, job);
            }
            Self::Start(target) => fit.start(*target, job),
            Self::Inspect(target) => fit.survey.inspect(fit.runs[target].chains.current(), job)?,
            Self::Retune(target) => fit.retune(*target, job),
            Self::Discard(target) => _ = fit.runs.entry(*target).and_modify(Run::warm),
            Self::Summit(states) => {
                let ends = fit.runs[&Target::At(*states)].chains.current();
                let summit = fit.survey.summit(*states, Objective::Posterior, ends, job)?;
                fit.summits.extend(summit.map(|summit| (*states, summit)));
            }
        }
        Ok(true)
    }
}

impl Checkpoint {
    pub(super) fn range(&self, target: Target) -> std::ops::RangeInclusive<usize> {
        if let Target::At(states) = target { states..=states } else { self.settings.states.clone() }
    }

    fn recipe(&self, target: Target, job: Job<'_>) -> Recipe {
        let typical = if let Target::At(states) = target {
            states
        } else {
            self.survey.favourite(&self.settings)
        };
        let across = self
            .runs
            .get(&Target::Across)
            .filter(|run| run.iterations() > 0 && !matches!(target, Target::At(_)));
        Recipe::new(
            self.settings.sampler,
            self.range(target),
            typical,
            across.map(|run| {
                if run.is_lively() && self.doubts.is_empty() {
                    0.0
                } else {
                    run.work() / (run.changes().sum::<f64>() + 1.0)
                }
            }),
            &self.survey,
            job.engine,
            job.observations,
        )
    }

    fn start(&mut self, target: Target, job: Job<'_>) {
        let starts =
            (0..self.settings.chains).map(|chain| self.start_of(target, chain, job)).collect();
        let (chains, settings) = (Chains::new(starts, job.seed), &self.settings);
        let (chains, capacity) = match target {
            Target::At(states) => (
                chains,
                (4e6 / (job.engine.model().dimension(states) * settings.chains + 1) as f64)
                    .clamp(1000.0, 10_000.0),
            ),
            // Even independent draws need this many for the precision.
            _ => (
                chains.sparse(),
                (settings.precision.powi(-2) / settings.chains as f64).clamp(4000.0, 2e6),
            ),
        };
        let capacity = (capacity as usize)
            .max(settings.length.map_or(0, |length| length.draws))
            .next_multiple_of(2);
        self.runs.insert(
            target,
            Run {
                chains,
                recipe: self.recipe(target, job),
                capacity,
                reviews: 0,
                is_warm: false,
                has_passed: false,
                former: Vec::new(),
                judged: None,
            },
        );
    }

    fn start_of(&self, target: Target, chain: usize, job: Job<'_>) -> Parameters {
        let (survey, (least, most)) = (&self.survey, self.range(target).into_inner());
        let from_prior = |states: usize| {
            let mut start =
                Parameters::neutral(job.engine.model(), states).expect("the settings were checked");
            job.engine
                .model()
                .draw_prior(&mut random::stream(job.seed, &[chain as u64]), &mut start);
            start
        };
        let states = match target {
            Target::Halved | Target::Doubled => {
                return self.runs[&Target::Across].chains.current()[chain].clone();
            }
            _ if self.settings.sampler == Sampler::Textbook => {
                return from_prior(least + (most - least) * chain / self.settings.chains);
            }
            Target::At(states) => states,
            // Chains start above and below the favourite, so that they have to travel to agree.
            Target::Across => {
                let favourite = survey.favourite(&self.settings);
                let lower = Some(favourite - 1)
                    .filter(|&lower| lower >= least && !survey.is_ruled_out(lower, favourite));
                if chain % 2 == 1 {
                    most.min(favourite + 1)
                } else {
                    lower.filter(|_| chain % 4 == 2).unwrap_or(favourite)
                }
            }
        };
        let competitive = |own: &&hmm_mcmc::mode::Mode| {
            survey.best(states).is_some_and(|best| best.height - own.height < NEGLIGIBLE)
        };
        let own = survey.own(chain, states).filter(competitive).map(|own| &own.parameters);
        own.cloned().or_else(|| survey.start(chain, states)).unwrap_or_else(|| from_prior(states))
    }

    /// The chains that are stuck where there is next to no mass, each with a better place.
    pub(super) fn stranded(&self, target: Target, engine: &Engine) -> Vec<(usize, Parameters)> {
        let evidences = self.survey.evidences(true);
        let masses = self
            .range(target)
            .filter_map(|states| Some((states, evidences.combine(&[(states, 1.0)])?)));
        let best = masses.max_by(|a, b| (a.1.value - a.1.se).total_cmp(&(b.1.value - b.1.se)));
        let Some((run, (best, _))) = self.runs.get(&target).zip(best) else { return Vec::new() };
        let rescue = |(chain, (position, trace)): (usize, (&Parameters, &hmm_mcmc::Trace))| {
            // A short visit to an unlikely K is as it should be.
            let stays_away = trace.states[trace.states.len() / 2..]
                .iter()
                .all(|&states| usize::from(states) != best);
            let is_unlikely = evidences
                .odds(position.states(), best)
                .is_some_and(|odds| odds.value + 2.0 * odds.se < -0.5 * NEGLIGIBLE);
            let states = if stays_away && is_unlikely { best } else { position.states() };
            (states != position.states() || is_in_light_mode(position, &self.survey, engine))
                .then_some(())?;
            Some((chain, self.survey.start(chain, states)?))
        };
        run.chains
            .current()
            .iter()
            .zip(run.chains.traces())
            .enumerate()
            .filter_map(rescue)
            .collect()
    }

    fn retune(&mut self, target: Target, job: Job<'_>) {
        let moves = if self.settings.sampler == Sampler::Auto {
            self.stranded(target, job.engine)
        } else {
            Vec::new()
        };
        if let Target::At(states) = target {
            // The chains may end in another mode, so its summit is found again.
            self.requested.extend(self.summits.remove(&states).map(|_| states));
        }
        let (recipe, settings) = (self.recipe(target, job), &self.settings);
        let Some(run) = self.runs.get_mut(&target) else { return };
        run.recipe = recipe;
        // A set length should take a foreseeable time.
        if run.reviews > 0
            && target == Target::Across
            && settings.sampler == Sampler::Auto
            && settings.length.is_none()
        {
            let visits = Visits::of(run.chains.traces(), settings);
            run.chains.set_boost(visits.map_or(Boost::NONE, |visits| visits.boost()));
        }
        run.cool();
        moves.into_iter().for_each(|(chain, position)| run.chains.restart(chain, position));
    }
}
