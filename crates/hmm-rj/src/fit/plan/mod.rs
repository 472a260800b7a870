//! What a fit does next: pure functions from what a [review](super::review) found to tasks.
//!
//! Each set of chains is started, explores, and then samples until nothing speaks against it. Runs
//! grow geometrically between reviews. Effort is judged in nominal work, never by the clock.

pub(super) mod across;
pub(super) mod at;
pub(super) mod closing;

use super::task::{Target, Task};
use crate::verdict::{MAX_R_HAT, MIN_ESS, Problem};

/// Above this R-hat, more of the same is unlikely to help.
const STUCK: f64 = 1.15;
/// R-hat falls unevenly, so chains that disagree at all grow by at least this factor.
const LEAST_FOR_AGREEMENT: f64 = 1.3;
/// After a new start, chains warm up for one iteration in this many of those that they had made.
const WARMUP_RATIO: usize = 8;

/// How far a set of chains has come.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) enum Stage {
    Absent,
    Exploring,
    #[default]
    Sampling,
}

/// How many times longer chains with these problems must run.
pub(super) fn growth(problems: &[Problem], precision: f64) -> f64 {
    let needed = problems.iter().map(|problem| match problem {
        Problem::Imprecise(state) => (state.mcse / precision).powi(2),
        Problem::TooFewDraws { ess, .. } => MIN_ESS / ess,
        Problem::Disagreement { r_hat, .. } => {
            ((r_hat - 1.0) / (MAX_R_HAT - 1.0)).max(LEAST_FOR_AGREEMENT)
        }
        _ => 1.0,
    });
    needed.fold(1.0, f64::max)
}

pub(super) fn is_stuck(problems: &[Problem]) -> bool {
    let is_far = |problem: &Problem| matches!(problem, Problem::Disagreement { r_hat, .. } if *r_hat > STUCK);
    problems.iter().any(is_far)
}

/// The tasks that give a K its charts.
fn chart(states: usize) -> [Task; 2] {
    [Task::Search(Some(states)), Task::Chart(states)]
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

/// The kinds of some tasks, in a form that a table of cases can hold.
#[cfg(test)]
fn outline(tasks: &[Task]) -> String {
    let kind = |task: &Task| match task {
        Task::Extend(_, iterations) => format!("Extend({iterations})"),
        Task::Chart(k) => format!("Chart({k})"),
        Task::Weigh { states, .. } => format!("Weigh({states})"),
        Task::Bound { pair: [k, _], .. } => format!("Bound({k})"),
        _ => format!("{task:?}").chars().take_while(char::is_ascii_alphabetic).collect(),
    };
    tasks.iter().map(kind).collect::<Vec<_>>().join(" ")
}
