//! Reviews a fit whenever its planned work is done, and decides what to do next.
//!
//! Runs grow geometrically between reviews. Effort is judged in nominal work, never by the clock.

use std::collections::BTreeSet;

use hmm_mcmc::Draws;

use super::Checkpoint;
use super::task::{Target, Task};
use crate::Sampler;
use crate::survey::{Job, Survey};
use crate::sweep::knob;
use crate::verdict::{MAX_R_HAT, MIN_ESS, Problem, Visits, judge_parameters};

/// Above this R-hat, more of the same is unlikely to help.
const STUCK: f64 = 1.15;
/// A K with this share of the visits gets a chart when mixing is slow.
const COMMON: f64 = 0.03;
/// Once this much work is done, parameters are sampled even though K has not converged.
const IMPATIENCE: f64 = 5e9;
/// The work that chains at one K get even if they need less.
const GENEROUS: f64 = 1.5e8;

/// How many times longer chains with these problems must run.
fn growth(problems: &[Problem], precision: f64) -> f64 {
    let needed = problems.iter().map(|problem| match problem {
        Problem::Imprecise(state) => (state.mcse / precision).powi(2),
        Problem::TooFewDraws { ess, .. } => MIN_ESS / ess,
        Problem::Disagreement { r_hat, .. } => ((r_hat - 1.0) / (MAX_R_HAT - 1.0)).max(1.4),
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

impl Checkpoint {
    /// The next tasks; none once the fit is complete.
    pub(super) fn review(&mut self, job: Job<'_>) -> Vec<Task> {
        let (mut tasks, selected) = if self.settings.jumps() {
            self.review_across(job)
        } else {
            (Vec::new(), Some(*self.settings.states.start()))
        };
        let spent = self.runs.get(&Target::Across).map_or(0.0, |run| run.work()) + self.survey.work;
        let at_work =
            |states: usize| self.runs.get(&Target::At(states)).map_or(0.0, |run| run.work());
        let is_due = |&states: &usize| {
            tasks.is_empty()
                || (self.settings.length.is_none()
                    && spent > IMPATIENCE
                    && at_work(states) < 0.2 * spent)
        };
        let wanted: BTreeSet<usize> =
            selected.filter(is_due).into_iter().chain(self.requested.iter().copied()).collect();
        // These go first, so that a run that is cut short has parameters to show.
        tasks.splice(
            0..0,
            wanted.into_iter().flat_map(|states| self.review_at(states, job)).collect::<Vec<_>>(),
        );
        if tasks.is_empty() && self.settings.jumps() && !self.runs.contains_key(&Target::Doubled) {
            let iterations = (self.runs[&Target::Across].iterations() / 8).max(20);
            for target in [Target::Halved, Target::Doubled] {
                tasks.extend([
                    Task::Start(target),
                    Task::Extend(target, iterations / 4),
                    Task::Discard(target),
                    Task::Extend(target, iterations),
                ]);
            }
        }
        tasks
    }

    /// The iterations of a first stretch of warm-up or of sampling.
    fn first_stretch(&self, states: usize, job: Job<'_>) -> usize {
        let most = if self.settings.sampler == Sampler::Auto { 200.0 } else { 1000.0 };
        (2e8 / job.engine.costs(states).likelihood).clamp(40.0, most) as usize
    }

    /// The work that one K's weighing may take next.
    fn budget(&self, target: Target) -> f64 {
        3e8 + 0.5 * (self.survey.work + self.runs.get(&target).map_or(0.0, |run| run.work()))
    }

    fn review_across(&mut self, job: Job<'_>) -> (Vec<Task>, Option<usize>) {
        const TARGET: Target = Target::Across;
        let (favourite, length) = (self.survey.favourite(&self.settings), self.settings.length);
        let stretch = self.first_stretch(favourite, job);
        let Some(run) = self.runs.get_mut(&TARGET) else {
            let exploration = length.map_or(stretch, |length| length.warmup / 2);
            return (
                chart(favourite)
                    .into_iter()
                    .chain([Task::Start(TARGET), Task::Extend(TARGET, exploration)])
                    .collect(),
                None,
            );
        };
        run.reviews += 1;
        let (run, visits) =
            (&self.runs[&TARGET], Visits::of(self.runs[&TARGET].chains.traces(), &self.settings));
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
            remedies.extend([
                Task::Retune(TARGET),
                Task::Extend(TARGET, warmup),
                Task::Discard(TARGET),
                Task::Extend(TARGET, draws),
            ]);
            return (remedies, None);
        };
        self.error = Some(visits.least_precise().mcse);
        let (iterations, doubts) =
            (run.iterations(), visits.doubts(&self.survey, job.engine, &self.settings));
        let is_stranded = !self.stranded(TARGET, job.engine).is_empty();
        let mut tasks: Vec<Task> =
            doubts.iter().flat_map(|doubt| self.settle(doubt, visits.selected, job)).collect();
        if length.is_none() {
            let is_missed = doubts.iter().any(|doubt| matches!(doubt, Problem::MissedStates(_)));
            let longer = (iterations as f64 * (1.15 * growth).clamp(1.3, 3.0)) as usize;
            if is_missed || is_stranded || !remedies.is_empty() {
                tasks.extend(remedies);
                let iterations = longer.min(iterations * 3 / 2);
                tasks.extend([
                    Task::Retune(TARGET),
                    Task::Extend(TARGET, iterations / 10),
                    Task::Discard(TARGET),
                    Task::Extend(TARGET, iterations),
                ]);
            } else if !problems.is_empty() {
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
        let occupied = self.runs[&Target::Across]
            .chains
            .current()
            .iter()
            .map(|position| position.states())
            .filter(|_| is_stuck);
        let common = visits
            .states
            .iter()
            .filter(|state| state.probability >= knob("COMMON", COMMON))
            .map(|state| state.k);
        let worth_it = |states: &usize| {
            !self.survey.is_ruled_out(*states, self.survey.favourite(&self.settings), job.engine)
        };
        let wanted: BTreeSet<usize> = common.chain(occupied).filter(worth_it).collect();
        let is_unready =
            |states: &&usize| self.survey.regions_at(**states).all(|region| !region.is_crossable());
        let cost: f64 =
            wanted.iter().filter(is_unready).map(|&states| Survey::chart_work(states, job)).sum();
        let is_slow = wanted.len() > 1 && cost > 0.0 && work_needed > knob("SLOW", 10.0) * cost;
        if self.settings.sampler == Sampler::Textbook || !(is_stuck || is_slow) {
            return Vec::new();
        }
        let budget = self.budget(Target::Across).max(0.1 * work_needed.min(2e10));
        let tasks = wanted
            .into_iter()
            .flat_map(|states| chart(states).into_iter().chain([Task::Weigh(states, 0.5, budget)]));
        is_stuck.then_some(Task::Inspect(Target::Across)).into_iter().chain(tasks).collect()
    }

    /// The next thing to try about a K in doubt: the cheap bridge first, and then annealing.
    fn settle(&mut self, doubt: &Problem, selected: usize, job: Job<'_>) -> Vec<Task> {
        let (&Problem::UncertainNeighbour(states) | &Problem::MissedStates(states)) = doubt else {
            return Vec::new();
        };
        let tries = *self.doubts.entry(states).and_modify(|tries| *tries += 1).or_default();
        let budget = self.budget(Target::Across);
        if self.settings.length.is_some() && tries > 2 {
            return Vec::new();
        }
        let is_dear = Survey::chart_work(states, job) > 10.0 * budget
            || job.engine.model().dimension(states) > hmm_mcmc::chart::MAX_DIMENSION;
        if states.abs_diff(selected) == 1
            && matches!(doubt, Problem::UncertainNeighbour(_))
            && (tries == 0 || is_dear)
        {
            return vec![
                Task::Search(states.max(selected)),
                Task::Refine(None),
                Task::Bridge(states.min(selected)),
            ];
        }
        let se = 0.3 * 0.7_f64.powi(tries as i32);
        [selected, states]
            .into_iter()
            .flat_map(|states| chart(states).into_iter().chain([Task::Weigh(states, se, budget)]))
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
            let affordable = GENEROUS / run.chains.iteration_work().unwrap_or(GENEROUS);
            let least = 1.5 * MIN_ESS / self.settings.chains as f64;
            let draws =
                length.map_or(affordable.min(1000.0).max(least) as usize, |length| length.draws);
            return vec![Task::Retune(target), Task::Discard(target), Task::Extend(target, draws)];
        }
        let draws = length
            .is_none()
            .then(|| Draws::new(job.engine.model(), run.chains.traces().to_vec()))
            .flatten();
        let problems =
            draws.map_or_else(Vec::new, |draws| judge_parameters(job.engine.model(), &draws));
        let is_stranded = length.is_none() && !self.stranded(target, job.engine).is_empty();
        let longer =
            (run.iterations() as f64 * (1.2 * growth(&problems, 1.0)).clamp(1.5, 3.0)) as usize;
        if is_stranded || (is_stuck(&problems) && run.reviews > 3) {
            let remedies = [Task::Inspect(target)]
                .into_iter()
                .chain(chart(states))
                .chain([weigh, Task::Retune(target)]);
            remedies.chain([Task::Extend(target, longer)]).collect()
        } else if !problems.is_empty() {
            vec![Task::Extend(target, longer)]
        } else {
            self.requested.remove(&states);
            (!self.summits.contains_key(&states))
                .then_some(Task::Summit(states))
                .into_iter()
                .collect()
        }
    }
}
