//! What to do next about the chains over K.

use std::collections::BTreeSet;

use super::{Checkpoint, Run, Target, Task, chart, growth, is_stuck, restart};
use crate::Sampler;
use crate::survey::{Job, NEGLIGIBLE, Survey};
use crate::verdict::{Problem, Visits};

const TARGET: Target = Target::Across;
/// A K with this share of the steps gets a chart when mixing is slow.
const COMMON: f64 = 0.03;
/// Chains that are within this factor of measuring a K's odds themselves are left to do so.
const WITHIN_REACH: f64 = 8.0;

/// Chains that change K seldom get at least this much work, to give long visits a chance to be seen.
const THOROUGH: f64 = 1e9;

impl Checkpoint {
    /// The next tasks, and the most probable K once there are draws.
    pub(super) fn review_across(&mut self, job: Job<'_>) -> (Vec<Task>, Option<usize>) {
        let (favourite, length) = (self.survey.favourite(&self.settings), self.settings.length);
        let stretch = self.first_stretch(favourite, job);
        let Some(run) = self.runs.get_mut(&TARGET) else {
            let exploration = length.map_or(stretch, |length| length.warmup / 2);
            return (self.opening(favourite, exploration, job), None);
        };
        run.reviews += 1;
        let run = &self.runs[&TARGET];
        let visits = Visits::of(run.chains.traces(), &self.settings);
        if let Some(visits) = visits.as_ref().filter(|_| run.reviews > 1) {
            self.error = Some(visits.least_precise().mcse);
            return (self.continuation(visits, job), Some(visits.selected));
        }
        let (warmup, draws) = length.map_or((stretch / 4, 2 * stretch), |length| {
            (length.warmup - length.warmup / 2, length.draws)
        });
        let mut tasks = visits.map_or_else(Vec::new, |visits| {
            self.remedies(&visits, is_stuck(&visits.problems(&self.settings)), 0.0, job)
        });
        tasks.extend(restart(TARGET, warmup, draws));
        (tasks, None)
    }

    /// Charts and weighs each K with sharp modes that could matter, and lets the chains explore.
    fn opening(&self, favourite: usize, iterations: usize, job: Job<'_>) -> Vec<Task> {
        let contenders = self.survey.contenders(favourite, &self.settings);
        let first_look = |&states: &usize| {
            let weigh = (contenders.len() > 1).then_some(Task::Weigh(states, 0.5, 0.0));
            chart(states).into_iter().chain(weigh)
        };
        let bound = |&states: &usize| Task::Bound {
            pair: [states, favourite],
            ceiling: -NEGLIGIBLE,
            se: 0.6,
            budget: 3.0 * Survey::chart_work(states, job),
        };
        let exploration = [
            Task::Start(TARGET),
            Task::Extend(TARGET, iterations / 4),
            Task::Retune(TARGET),
            Task::Extend(TARGET, iterations - iterations / 4),
        ];
        let looks = contenders.iter().flat_map(first_look);
        looks.chain(contenders.iter().map(bound)).chain(exploration).collect()
    }

    /// What chains that are past their warm-up still need.
    fn continuation(&mut self, visits: &Visits, job: Job<'_>) -> Vec<Task> {
        let (run, is_open_ended) = (&self.runs[&TARGET], self.settings.length.is_none());
        let problems = visits.problems(&self.settings);
        let is_in_reach = |doubt: &Problem| matches!(*doubt, Problem::UncertainNeighbour(states) if is_open_ended && visits.shortfall(states) <= WITHIN_REACH);
        let (in_reach, doubts): (Vec<_>, Vec<_>) =
            visits.doubts(&self.survey, &self.settings).into_iter().partition(is_in_reach);
        let growth = (in_reach.iter().filter_map(Problem::states))
            .map(|states| visits.shortfall(states))
            .chain(
                (!run.is_lively() && run.changes().sum::<f64>() > 0.0)
                    .then(|| THOROUGH / run.work().max(1e7)),
            )
            .fold(growth(&problems, self.settings.precision), f64::max);
        let underrated = self.underrated(&doubts, visits);
        // Jumps into a K that gets too few visits are worth a new start, but only every so often.
        let lacks_jumps = |states: &usize| {
            !run.recipe.jumps_to(*states)
                && self.doubts.get(states).is_none_or(|tries| tries % 2 == 0)
        };
        let missed: Vec<usize> = underrated.iter().copied().filter(lacks_jumps).collect();

        let (iterations, is_short) = (run.iterations(), growth > 1.0 || !underrated.is_empty());
        let remedies = self.remedies(visits, is_stuck(&problems), (growth - 1.0) * run.work(), job);
        let starts_afresh = !missed.is_empty()
            || !remedies.is_empty()
            || !self.stranded(TARGET, job.engine).is_empty()
            || (is_short && run.has_overrun(iterations))
            || (growth > 2.0 && self.is_outdated(run, visits));
        let is_late = growth < 2.0 || !is_open_ended;
        let mut tasks: Vec<Task> = (doubts.iter().filter_map(Problem::states))
            .flat_map(|states| self.settle(states, missed.contains(&states), visits, is_late))
            .collect();
        if is_open_ended && starts_afresh {
            tasks.extend(remedies);
            // Long visits make restarts likelier, so the next run must be long enough to see its own.
            let longer = iterations as f64 * (growth / 3.0).clamp(1.5, 4.0);
            tasks.extend(restart(TARGET, iterations / 8, (longer as usize).max(100)));
        } else if is_open_ended && is_short {
            let longer = iterations as f64 * growth.clamp(1.15, 2.0);
            tasks.push(Task::Extend(TARGET, longer as usize + 1));
        }
        tasks
    }

    /// The K in doubt that seem to get too few visits.
    fn underrated(&self, doubts: &[Problem], visits: &Visits) -> Vec<usize> {
        let is_underrated = |doubt: &&Problem| match **doubt {
            Problem::UncertainNeighbour(states) => {
                visits.is_underrated(states, &self.survey, &self.settings)
            }
            _ => true,
        };
        doubts.iter().filter(is_underrated).filter_map(Problem::states).collect()
    }

    /// Whether a new start would give the chains charts that they lack, or a far better boost.
    fn is_outdated(&self, run: &Run, visits: &Visits) -> bool {
        let (ours, best) = (run.chains.boost(), visits.boost());
        let misfit = |states: usize| (ours.at(states) / best.at(states)).ln().abs();
        let is_misboosted = misfit(best.above()).max(misfit(best.above() + 1)) > 1.3;
        self.settings.sampler == Sampler::Auto
            && !run.is_lively()
            && (is_misboosted || run.recipe.is_outdated(&self.survey))
    }

    /// What to learn about the posterior so that chains that are stuck or slow do better.
    fn remedies(
        &self,
        visits: &Visits,
        is_stuck: bool,
        work_needed: f64,
        job: Job<'_>,
    ) -> Vec<Task> {
        let (run, favourite) = (&self.runs[&TARGET], self.survey.favourite(&self.settings));
        if self.settings.sampler == Sampler::Textbook || run.is_lively() {
            return Vec::new();
        }
        let boost = run.chains.boost();
        let common =
            visits.states.iter().filter(|state| state.probability * boost.at(state.k) >= COMMON);
        let wanted: BTreeSet<usize> = (common.map(|state| state.k).chain([favourite]))
            .filter(|&states| !self.survey.is_ruled_out(states, favourite))
            .collect();
        if is_stuck && run.reviews <= 1 {
            // A chain that has not come down may be at a K that is quickly shown to have no mass.
            let bound = |states: usize| Task::Bound {
                pair: [states, favourite],
                ceiling: -0.5 * NEGLIGIBLE,
                se: 1.0,
                budget: 1.0,
            };
            let bounds = wanted.into_iter().map(bound);
            return [Task::Inspect(TARGET), Task::Refine(None)].into_iter().chain(bounds).collect();
        }
        let cost: f64 = (wanted.iter().filter(|&&states| !self.survey.is_charted(states)))
            .map(|&states| Survey::chart_work(states, job))
            .sum();
        let is_slow = cost > 0.0 && work_needed > 5.0 * cost;
        if !(is_slow || is_stuck && (cost > 0.0 || run.reviews.is_multiple_of(3))) {
            return Vec::new();
        }
        // A spare state needs annealing only if other jumps have failed with the help of its chart.
        let weigh = |states: usize| {
            (states <= self.survey.supported() + usize::from(run.reviews > 5))
                .then_some(Task::Weigh(states, 0.5, self.budget(TARGET)))
        };
        let tasks =
            wanted.into_iter().flat_map(|states| chart(states).into_iter().chain(weigh(states)));
        is_stuck.then_some(Task::Inspect(TARGET)).into_iter().chain(tasks).collect()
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
        let (pair, se, budget) =
            ([states, visits.selected], 0.6 * 0.7_f64.powi(tries as i32), self.budget(TARGET));
        let bound =
            Task::Bound { pair, ceiling: visits.ceiling(states, &self.settings), se, budget };
        let jumps = (pair.into_iter().filter(|_| is_missed))
            .flat_map(|states| chart(states).into_iter().chain([Task::Weigh(states, se, budget)]));
        let searches = [Task::Search(states.max(visits.selected)), Task::Refine(None)];
        searches.into_iter().chain(jumps).chain([bound]).collect()
    }
}
