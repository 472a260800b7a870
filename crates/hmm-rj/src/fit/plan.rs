//! Reviews a fit whenever its planned work is done, and decides what to do next.
//!
//! Runs grow geometrically between reviews. Effort is judged in nominal work, never by the clock.

use std::collections::BTreeSet;

use hmm_mcmc::Draws;

use super::Checkpoint;
use super::run::Run;
use super::task::{Target, Task};
use crate::Sampler;
use crate::survey::{Job, NEGLIGIBLE, Survey};

use crate::verdict::{MAX_R_HAT, MIN_ESS, Problem, Visits, judge_parameters};

/// Above this R-hat, more of the same is unlikely to help.
const STUCK: f64 = 1.15;
/// A K with this share of the visits gets a chart when mixing is slow.
const COMMON: f64 = 0.03;
/// Once this much work is done, parameters are sampled even though K has not converged.
const IMPATIENCE: f64 = 1e10;
/// The work that chains at one K get even if they need less.
const GENEROUS: f64 = 1.5e8;

/// How many times longer chains with these problems must run.
fn growth(problems: &[Problem], precision: f64) -> f64 {
    let needed = problems.iter().map(|problem| match problem {
        Problem::Imprecise(state) => (state.mcse / precision).powi(2),
        Problem::TooFewDraws { ess, .. } => MIN_ESS / ess,
        Problem::Disagreement { r_hat, .. } => ((r_hat - 1.0) / (MAX_R_HAT - 1.0)).max(1.3),
        _ => 1.0,
    });
    needed.fold(1.0, f64::max)
}

fn is_stuck(problems: &[Problem]) -> bool {
    problems
        .iter()
        .any(|problem| matches!(problem, Problem::Disagreement { r_hat, .. } if *r_hat > STUCK))
}

/// The tasks that give a K its charts.
fn chart(states: usize) -> [Task; 3] {
    [Task::Search(states), Task::Refine(Some(states)), Task::Chart(states)]
}

/// The tasks that give chains a new recipe, and then so many iterations.
fn restart(target: Target, warmup: usize, iterations: usize) -> [Task; 4] {
    [
        Task::Retune(target),
        Task::Extend(target, warmup),
        Task::Discard(target),
        Task::Extend(target, iterations),
    ]
}

impl Checkpoint {
    /// The next tasks; none once the fit is complete.
    pub(super) fn review(&mut self, job: Job<'_>) -> Vec<Task> {
        let (mut tasks, selected) = if self.settings.jumps() {
            self.review_across(job)
        } else {
            (Vec::new(), Some(*self.settings.states.start()))
        };
        let spent = self.work(Target::Across) + self.survey.work;
        let is_overdue = |states: usize| {
            self.settings.length.is_none()
                && spent > IMPATIENCE
                && self.work(Target::At(states)) < 0.2 * spent
        };
        let due = selected.filter(|&states| tasks.is_empty() || is_overdue(states));
        let wanted: BTreeSet<usize> =
            due.into_iter().chain(self.requested.iter().copied()).collect();
        // These go first, so that a run that is cut short has parameters to show.
        let first: Vec<Task> =
            wanted.into_iter().flat_map(|states| self.review_at(states, job)).collect();
        tasks.splice(0..0, first);
        if tasks.is_empty() && self.settings.jumps() && !self.runs.contains_key(&Target::Doubled) {
            let share = (1e8 / self.work(Target::Across)).clamp(1.0 / 20.0, 1.0);
            let iterations =
                ((self.runs[&Target::Across].iterations() as f64 * share) as usize).max(20);
            for target in [Target::Halved, Target::Doubled] {
                tasks.extend([
                    Task::Start(target),
                    Task::Extend(target, iterations / 5),
                    Task::Discard(target),
                    Task::Extend(target, iterations),
                ]);
            }
        }
        tasks
    }

    fn work(&self, target: Target) -> f64 {
        self.runs.get(&target).map_or(0.0, Run::work)
    }

    /// The iterations of a first stretch of warm-up or of sampling.
    fn first_stretch(&self, states: usize, job: Job<'_>) -> usize {
        let most = if self.settings.sampler == Sampler::Auto { 200.0 } else { 1000.0 };
        (2e7 / job.engine.costs(states).likelihood).clamp(60.0, most) as usize
    }

    /// The work that the next weighing or comparison may take.
    fn budget(&self, target: Target) -> f64 {
        2e8 + 0.3 * (self.survey.work + self.work(target))
    }

    fn review_across(&mut self, job: Job<'_>) -> (Vec<Task>, Option<usize>) {
        const TARGET: Target = Target::Across;
        let (favourite, length) = (self.survey.favourite(&self.settings), self.settings.length);
        let stretch = self.first_stretch(favourite, job);
        let Some(run) = self.runs.get_mut(&TARGET) else {
            let exploration = length.map_or(stretch, |length| length.warmup / 2);
            let contenders = self.survey.contenders(favourite, &self.settings);
            let first_look = |&states: &usize| {
                chart(states)
                    .into_iter()
                    .chain((contenders.len() > 1).then_some(Task::Weigh(states, 0.5, 0.0)))
            };
            let bound = |&states: &usize| Task::Bound {
                pair: [states, favourite],
                ceiling: -NEGLIGIBLE,
                se: 0.6,
                budget: 3.0 * Survey::chart_work(states, job),
            };
            let tasks = contenders.iter().flat_map(first_look).chain(contenders.iter().map(bound));
            return (
                tasks.chain([Task::Start(TARGET), Task::Extend(TARGET, exploration)]).collect(),
                None,
            );
        };
        run.reviews += 1;
        let run = &self.runs[&TARGET];
        let visits = Visits::of(run.chains.traces(), &self.settings);
        let problems =
            visits.as_ref().map_or_else(Vec::new, |visits| visits.problems(&self.settings));
        let growth = growth(&problems, self.settings.precision);
        let mut remedies = visits.as_ref().map_or_else(Vec::new, |visits| {
            self.remedies(visits, is_stuck(&problems), growth * run.work(), job)
        });
        let Some(visits) = visits.filter(|_| run.reviews > 1) else {
            let (warmup, draws) = length.map_or((stretch / 4, 2 * stretch), |length| {
                (length.warmup - length.warmup / 2, length.draws)
            });
            remedies.extend(restart(TARGET, warmup, draws));
            return (remedies, None);
        };
        self.error = Some(visits.least_precise().mcse);
        let (iterations, doubts) = (run.iterations(), visits.doubts(&self.survey, &self.settings));
        let is_astray = !self.stranded(TARGET, job.engine).is_empty();
        let is_outdated = growth > 4.0 && !run.is_lively() && run.recipe.is_outdated(&self.survey);
        let is_underrated = |doubt: &&Problem| match **doubt {
            Problem::UncertainNeighbour(states) => {
                visits.is_underrated(states, &self.survey, &self.settings)
            }
            _ => true,
        };
        let underrated: Vec<usize> =
            doubts.iter().filter(is_underrated).filter_map(Problem::states).collect();
        // Jumps into a K that gets too few visits are worth a new start, but only every so often.
        let lacks_jumps = |states: &usize| {
            !run.recipe.jumps_to(*states)
                && self.doubts.get(states).is_none_or(|tries| tries % 2 == 0)
        };
        let missed: Vec<usize> = underrated.iter().copied().filter(lacks_jumps).collect();
        let is_late = growth < 2.0 || length.is_some();
        let mut tasks: Vec<Task> = doubts
            .iter()
            .filter_map(Problem::states)
            .flat_map(|states| self.settle(states, missed.contains(&states), &visits, is_late))
            .collect();
        if length.is_none() {
            let longer = (iterations as f64 * (1.1 * growth).clamp(1.2, 3.0)) as usize;
            if !missed.is_empty() || is_astray || is_outdated || !remedies.is_empty() {
                tasks.extend(remedies);
                tasks.extend(restart(TARGET, iterations / 8, iterations * 3 / 2));
            } else if !problems.is_empty() || !underrated.is_empty() {
                tasks.push(Task::Extend(TARGET, longer));
            }
        }
        (tasks, Some(visits.selected))
    }

    /// What to learn about the posterior so that chains that are stuck or slow do better.
    fn remedies(
        &self,
        visits: &Visits,
        is_stuck: bool,
        work_needed: f64,
        job: Job<'_>,
    ) -> Vec<Task> {
        let (run, favourite) = (&self.runs[&Target::Across], self.survey.favourite(&self.settings));
        if self.settings.sampler == Sampler::Textbook || run.is_lively() {
            return Vec::new();
        }
        let budget = self.budget(Target::Across);
        let common =
            visits.states.iter().filter(|state| state.probability >= COMMON).map(|state| state.k);
        let wanted: BTreeSet<usize> = common
            .chain([favourite])
            .filter(|&states| !self.survey.is_ruled_out(states, favourite))
            .collect();
        if is_stuck && run.reviews <= 2 {
            // A chain that has not come down may be at a K that is quickly shown to have no mass.
            let bound = |states: usize| Task::Bound {
                pair: [states, favourite],
                ceiling: -0.5 * NEGLIGIBLE,
                se: 1.0,
                budget: 1.0,
            };
            return [Task::Inspect(Target::Across), Task::Refine(None)]
                .into_iter()
                .chain(wanted.into_iter().map(bound))
                .collect();
        }
        let cost: f64 = wanted
            .iter()
            .filter(|&&states| !self.survey.is_charted(states))
            .map(|&states| Survey::chart_work(states, job))
            .sum();
        let is_slow = cost > 0.0 && work_needed > 8.0 * cost;
        if !(is_slow || is_stuck && (cost > 0.0 || run.reviews.is_multiple_of(3))) {
            return Vec::new();
        }
        // A spare state needs annealing only if blind jumps have failed with the help of its chart.
        let weigh = |states: usize| {
            (states <= self.survey.supported() + usize::from(run.reviews > 5))
                .then_some(Task::Weigh(states, 0.5, budget))
        };
        let tasks =
            wanted.into_iter().flat_map(|states| chart(states).into_iter().chain(weigh(states)));
        is_stuck.then_some(Task::Inspect(Target::Across)).into_iter().chain(tasks).collect()
    }

    /// The next thing to try about a K in doubt. Until the chains are nearly done, their own visits
    /// may yet settle it, unless they make next to none.
    fn settle(
        &mut self,
        states: usize,
        is_missed: bool,
        visits: &Visits,
        is_late: bool,
    ) -> Vec<Task> {
        if !(is_late || is_missed || visits.at(states).probability < 1e-3) {
            return Vec::new();
        }
        let tries = *self.doubts.entry(states).and_modify(|tries| *tries += 1).or_default();
        if self.settings.length.is_some() && tries > 3 {
            return Vec::new();
        }
        let (pair, se, budget) = (
            [states, visits.selected],
            0.6 * 0.7_f64.powi(tries as i32),
            self.budget(Target::Across),
        );
        let bound =
            Task::Bound { pair, ceiling: visits.ceiling(states, &self.settings), se, budget };
        let jumps = pair
            .into_iter()
            .filter(|_| is_missed)
            .flat_map(|states| chart(states).into_iter().chain([Task::Weigh(states, se, budget)]));
        [Task::Search(states.max(visits.selected)), Task::Refine(None)]
            .into_iter()
            .chain(jumps)
            .chain([bound])
            .collect()
    }

    fn review_at(&mut self, states: usize, job: Job<'_>) -> Vec<Task> {
        let (target, length) = (Target::At(states), self.settings.length);
        let weigh = Task::Weigh(states, 0.3, self.budget(target));
        let has_rivals = self.survey.regions_at(states).count() > 1;
        let Some(run) = self.runs.get_mut(&target) else {
            return chart(states).into_iter().chain([Task::Start(target)]).collect();
        };
        run.reviews += 1;
        let run = &self.runs[&target];
        if run.reviews == 1 {
            let warmup = length.map_or(self.first_stretch(states, job) / 2, |length| length.warmup);
            let rivalry = [weigh, Task::Retune(target)].into_iter().filter(|_| has_rivals);
            return rivalry.chain([Task::Extend(target, warmup)]).collect();
        }
        if run.reviews == 2 {
            // With one K allowed the parameters are the whole answer, and repay the search with more draws.
            let (work, most) = if self.settings.jumps() {
                (GENEROUS, 1000.0)
            } else {
                (15.0 * GENEROUS, run.capacity as f64)
            };
            let affordable = work / run.chains.iteration_work().unwrap_or(work);
            let least = 1.5 * MIN_ESS / self.settings.chains as f64;
            let draws =
                length.map_or(affordable.min(most).max(least) as usize, |length| length.draws);
            return restart(target, 0, draws).into();
        }
        let is_judged = length.is_none() && !run.has_passed;
        let draws = is_judged
            .then(|| Draws::new(job.engine.model(), run.chains.traces().to_vec()))
            .flatten();
        let problems =
            draws.map_or_else(Vec::new, |draws| judge_parameters(job.engine.model(), &draws));
        let is_stranded = length.is_none() && !self.stranded(target, job.engine).is_empty();
        let longer =
            (run.iterations() as f64 * (1.2 * growth(&problems, 1.0)).clamp(1.5, 3.0)) as usize;
        if is_stranded || (is_stuck(&problems) && run.reviews > 3) {
            let remedies = [Task::Inspect(target)].into_iter().chain(chart(states)).chain([weigh]);
            remedies
                .chain(restart(target, run.iterations() / 8, run.iterations() * 3 / 2))
                .collect()
        } else if !problems.is_empty() {
            vec![Task::Extend(target, longer)]
        } else {
            self.runs.entry(target).and_modify(|run| run.has_passed = length.is_none());
            self.requested.remove(&states);
            (!self.summits.contains_key(&states))
                .then_some(Task::Summit(states))
                .into_iter()
                .collect()
        }
    }
}
