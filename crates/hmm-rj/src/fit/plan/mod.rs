//! Reviews a fit whenever its planned work is done, and decides what to do next.
//!
//! Runs grow geometrically between reviews. Effort is judged in nominal work, never by the clock.

mod across;
mod at;

use std::collections::BTreeSet;

use super::Checkpoint;
use super::run::Run;
use super::task::{Target, Task};
use crate::Sampler;
use crate::survey::Job;
use crate::verdict::{MAX_R_HAT, MIN_ESS, Problem};

/// Above this R-hat, more of the same is unlikely to help.
const STUCK: f64 = 1.15;
/// Once this much work is done, parameters are sampled even though K has not converged.
const IMPATIENCE: f64 = 1e10;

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
            tasks = self.vary_alpha();
        }
        tasks
    }

    /// Two short runs from where the chains over K ended.
    fn vary_alpha(&self) -> Vec<Task> {
        let done = self.runs[&Target::Across].iterations() as f64;
        let share = (1e8 / self.work(Target::Across)).max(60.0 / done.max(400.0)).clamp(0.04, 1.0);
        let iterations = ((done * share) as usize).max(20);
        let run = |target: Target| {
            [
                Task::Start(target),
                Task::Extend(target, iterations / 4),
                Task::Discard(target),
                Task::Extend(target, iterations),
            ]
        };
        [Target::Halved, Target::Doubled].into_iter().flat_map(run).collect()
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
}
