//! What to do next about the chains that are held at one K.

use hmm_mcmc::Draws;

use super::{Checkpoint, Target, Task, chart, growth, is_stuck, restart};
use crate::survey::Job;
use crate::verdict::{MIN_ESS, judge_parameters};

/// The work that chains at one K get even if they need less.
const GENEROUS: f64 = 1.5e8;

impl Checkpoint {
    pub(super) fn review_at(&mut self, states: usize, job: Job<'_>) -> Vec<Task> {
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
        let problems = draws
            .as_ref()
            .map_or_else(Vec::new, |draws| judge_parameters(job.engine.model(), draws));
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
            self.runs.entry(target).and_modify(|run| {
                run.has_passed = length.is_none();
                run.judged = draws.or(run.judged.take());
            });
            self.requested.remove(&states);
            (!self.summits.contains_key(&states))
                .then_some(Task::Summit(states))
                .into_iter()
                .collect()
        }
    }
}
