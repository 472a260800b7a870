//! Gathers what the [plan](super::plan) needs to know whenever the planned work is done.

use std::collections::BTreeSet;

use hmm_mcmc::Draws;

use super::Checkpoint;
use super::plan::across::{Doubt, Haunt};
use super::plan::closing::Varied;
use super::plan::{Stage, across, at, closing, growth, is_stuck};
use super::run::Run;
use super::sensitivity;
use super::task::{Target, Task};
use crate::Sampler;
use crate::survey::{Job, Survey};
use crate::verdict::{MIN_ESS, Problem, Visits, judge_parameters, start_of_plateau};

/// Once this much work is done, parameters get this share of it even though K has not converged, so
/// that a run that is cut short has some to show.
const IMPATIENCE: f64 = 1e10;
const PARAMETERS_SHARE: f64 = 0.2;
/// The work of a first stretch in likelihoods alone, and its fewest and most iterations. The
/// textbook's iterations are lighter.
const STRETCH_WORK: f64 = 2e7;
const STRETCH: (f64, f64) = (60.0, 200.0);
const TEXTBOOK_STRETCH: f64 = 1000.0;
/// A weighing or a comparison may take this much work, and this share of all that was done before.
const BUDGET: (f64, f64) = (2e8, 0.3);
/// Odds that only the other priors need get this share of that.
const CLOSING_SHARE: f64 = 0.5;
/// A K that may have this share of the draws is one where the chains spend their time.
const COMMON: f64 = 0.03;
/// A K with less than this share gets next to no visits.
const UNVISITED: f64 = 1e-3;
/// Chains that have changed K this often show that others could measure its odds too.
const MANY_CHANGES: f64 = 200.0;
/// The work and the most draws that chains at one K get even if they need less.
const GENEROUS: (f64, f64) = (1.5e8, 1000.0);
/// The draws that it usually takes to make one effective draw.
const DRAWS_AN_EFFECTIVE_ONE: f64 = 1.5;

impl Checkpoint {
    /// The next tasks; none once the fit is complete.
    pub(super) fn review(&mut self, job: Job<'_>) -> Vec<Task> {
        if self.is_closed {
            return self.review_parameters(None, job);
        }
        let jumps = self.settings.jumps();
        let visits = self.visits(Target::Across);
        let tasks = if jumps { self.review_across(visits.as_ref(), job) } else { Vec::new() };
        let shown = match &visits {
            Some(visits) => Some(start_of_plateau(&visits.states).unwrap_or(visits.leader)),
            None => (!jumps).then_some(*self.settings.states.start()),
        };
        let due = shown.filter(|&states| tasks.is_empty() || self.is_overdue(states));
        let tasks = [self.review_parameters(due, job), tasks].concat();
        match shown {
            Some(shown) if tasks.is_empty() => closing::next(&self.closing(shown, visits.as_ref())),
            _ => tasks,
        }
    }

    /// What the present draws of some chains over K say, warm-up or not.
    pub(super) fn visits(&self, target: Target) -> Option<Visits> {
        Visits::of(self.runs.get(&target)?.chains.traces(), &self.settings)
    }

    fn is_overdue(&self, states: usize) -> bool {
        let spent = self.work(Target::Across) + self.survey.work;
        self.settings.length.is_none()
            && self.stage(Target::Across) == Stage::Sampling
            && spent > IMPATIENCE
            && self.work(Target::At(states)) < PARAMETERS_SHARE * spent
    }

    fn review_across(&mut self, visits: Option<&Visits>, job: Job<'_>) -> Vec<Task> {
        self.runs.entry(Target::Across).and_modify(|run| run.reviews += 1);
        let found = self.across(visits, job);
        let tasks = across::next(&found);
        if found.stage == Stage::Sampling {
            self.error = visits.map(|visits| visits.least_precise().mcse);
            for task in &tasks {
                if let Task::Bound { pair: [states, _], .. } = task {
                    *self.tries.entry(*states).or_default() += 1;
                }
            }
        }
        tasks
    }

    fn across(&self, visits: Option<&Visits>, job: Job<'_>) -> across::Findings {
        let Self { survey, settings, .. } = self;
        let (target, favourite) = (Target::Across, survey.favourite(&settings.states));
        let contenders = survey.contenders(favourite, &settings.states);
        let found = across::Findings {
            stage: self.stage(target),
            length: settings.length,
            stretch: self.stretch(favourite, job),
            budget: self.budget(target),
            favourite,
            is_contested: contenders.len() > 1,
            uncharted: contenders.into_iter().filter(|&k| !survey.is_charted(k)).collect(),
            ..Default::default()
        };
        let Some((run, visits)) = self.runs.get(&target).zip(visits) else { return found };
        let problems = visits.problems(settings.precision);
        // Chains can be lively among some K, and yet make rare, long visits to another.
        let lags = |k: usize| visits.shortfall(k) > 1.0 && visits.at(k).mcse > settings.precision;
        let is_slow = !run.is_lively() || settings.states.clone().any(lags);
        let could_use_help = settings.sampler == Sampler::Auto && is_slow;
        let recipe = run.recipe.as_ref();
        let lacks_mode = recipe.is_some_and(|recipe| recipe.lacks_mode(visits.leader, survey));
        across::Findings {
            leader: visits.leader,
            reviews: run.reviews,
            iterations: run.iterations(),
            work: run.work(),
            growth: growth(&problems, settings.precision),
            is_stuck: is_stuck(&problems),
            is_sluggish: !run.is_lively() && run.changes() > 0.0 && run.work() > 0.0,
            haunts: if could_use_help { self.haunts(visits, favourite, job) } else { Vec::new() },
            doubts: self.doubts(visits, run),
            is_misplaced: (could_use_help && lacks_mode) || self.is_stranded(target, job),
            is_outdated: could_use_help && recipe.is_some_and(|recipe| recipe.is_outdated(survey)),
            ..found
        }
    }

    fn haunts(&self, visits: &Visits, favourite: usize, job: Job<'_>) -> Vec<Haunt> {
        let (survey, evidences) = (&self.survey, self.survey.evidences(true));
        let is_haunt = |&k: &usize| {
            let share = visits.at(k).probability + visits.at(k).mcse;
            k == favourite || (share >= COMMON && !evidences.rules_out(k, favourite))
        };
        let haunt = |k: usize| Haunt {
            k,
            chart_work: Survey::chart_work(k, job),
            is_charted: survey.has_charts(k),
            is_weighed: survey.is_weighed(k),
            has_spare_state: k > survey.supported(),
        };
        self.settings.states.clone().filter(is_haunt).map(haunt).collect()
    }

    fn doubts(&self, visits: &Visits, run: &Run) -> Vec<Doubt> {
        let (precision, mut doubts) = (self.settings.precision, Vec::new());
        for rival in visits.rivals(&self.survey, &self.settings) {
            let Some(problem) = visits.doubt(rival, precision) else { continue };
            let (k, is_missed) = (rival.k, matches!(problem, Problem::MissedStates(_)));
            doubts.push(Doubt {
                k,
                tries: self.tries.get(&k).copied().unwrap_or(0),
                shortfall: visits.shortfall(k),
                is_unvisited: visits.at(k).probability < UNVISITED,
                is_underrated: is_missed || visits.is_underrated(rival, precision),
                is_missed,
                has_jumps: run.recipe.as_ref().is_some_and(|recipe| recipe.jumps_to(k)),
                ceiling: visits.ceiling(k, precision),
            });
        }
        doubts
    }

    /// The tasks for the chains at the K that is `due`, and at those that were asked for.
    fn review_parameters(&mut self, due: Option<usize>, job: Job<'_>) -> Vec<Task> {
        let wanted: BTreeSet<usize> = self.requested.iter().copied().chain(due).collect();
        let mut tasks = Vec::new();
        for states in wanted {
            let problems = self.judge_at(states, job);
            let own = at::next(&self.at(states, &problems, job));
            if own.is_empty() {
                self.requested.remove(&states);
            }
            tasks.extend(own);
        }
        tasks
    }

    /// The problems of the draws at a K. Draws that pass are kept, and not judged again.
    fn judge_at(&mut self, states: usize, job: Job<'_>) -> Vec<Problem> {
        let Some(run) = self.runs.get_mut(&Target::At(states)) else { return Vec::new() };
        run.reviews += 1;
        if !run.is_warm || run.has_passed || self.settings.length.is_some() {
            return Vec::new();
        }
        let model = job.engine.model();
        let Some(draws) = Draws::new(model, run.chains.traces().to_vec()) else {
            return vec![Problem::TooFewDraws { quantity: String::new(), ess: 0.0 }];
        };
        let problems = judge_parameters(model, &draws);
        if problems.is_empty() {
            (run.has_passed, run.judged) = (true, Some(draws));
        }
        problems
    }

    fn at(&self, states: usize, problems: &[Problem], job: Job<'_>) -> at::Findings {
        let (target, settings) = (Target::At(states), &self.settings);
        let found = at::Findings {
            states,
            stage: self.stage(target),
            length: settings.length,
            warmup: self.stretch(states, job) / 2,
            budget: self.budget(target),
            is_charted: self.survey.is_charted(states),
            has_summit: self.summits.contains_key(&states),
            growth: growth(problems, 1.0),
            is_stuck: is_stuck(problems),
            ..Default::default()
        };
        let Some(run) = self.runs.get(&target) else { return found };
        let (work, most) = GENEROUS;
        let affordable = work / run.chains.iteration_work().unwrap_or(work);
        let least = DRAWS_AN_EFFECTIVE_ONE * MIN_ESS / settings.chains as f64;
        let lacks_mode =
            run.recipe.as_ref().is_some_and(|own| own.lacks_mode(states, &self.survey));
        at::Findings {
            draws: affordable.min(most).max(least) as usize,
            reviews: run.reviews,
            iterations: run.iterations(),
            is_misplaced: lacks_mode || self.is_stranded(target, job),
            ..found
        }
    }

    fn closing(&self, shown: usize, visits: Option<&Visits>) -> closing::Findings {
        let checked = self.checks.get(&shown);
        let may_widen = self.settings.length.is_none() && !self.widened.contains(&shown);
        let across = self.runs.get(&Target::Across);
        let varied = |target: Target| {
            let run = self.runs.get(&target);
            Varied {
                target,
                iterations: run.map_or(0, Run::iterations),
                work: run.map_or(0.0, Run::work),
                growth: self
                    .visits(target)
                    .or(visits.cloned())
                    .map_or(1.0, |of| sensitivity::growth(&of)),
            }
        };
        let travels = across.is_some_and(|run| run.changes() >= MANY_CHANGES);
        let needs_chains = |target: &Target| travels && self.reweighted.needs_chains(*target);
        closing::Findings {
            shown,
            leader: visits.map_or(shown, |visits| visits.leader),
            is_checked: checked.is_some(),
            leads: checked.and_then(|checked| checked.leads).filter(|_| may_widen),
            has_several_k: self.settings.jumps(),
            reweighings: self.reweighted.attempts,
            blamed: self.reweighted.blamed,
            budget: CLOSING_SHARE * self.budget(Target::Across),
            iterations: across.map_or(0, Run::iterations),
            work: self.work(Target::Across),
            varied: sensitivity::TARGETS.into_iter().filter(needs_chains).map(varied).collect(),
        }
    }

    fn stage(&self, target: Target) -> Stage {
        match self.runs.get(&target) {
            None => Stage::Absent,
            Some(run) if run.is_sampling() => Stage::Sampling,
            Some(_) => Stage::Exploring,
        }
    }

    fn is_stranded(&self, target: Target, job: Job<'_>) -> bool {
        !self.stranded(target, job.engine).is_empty()
    }

    fn work(&self, target: Target) -> f64 {
        self.runs.get(&target).map_or(0.0, Run::work)
    }

    fn stretch(&self, states: usize, job: Job<'_>) -> usize {
        let most =
            if self.settings.sampler == Sampler::Auto { STRETCH.1 } else { TEXTBOOK_STRETCH };
        (STRETCH_WORK / job.engine.costs(states).likelihood).clamp(STRETCH.0, most) as usize
    }

    fn budget(&self, target: Target) -> f64 {
        BUDGET.0 + BUDGET.1 * (self.survey.work + self.work(target))
    }
}
