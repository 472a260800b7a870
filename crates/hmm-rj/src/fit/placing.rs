//! Where chains start, which of them are stranded, and the recipe that they follow.

use std::ops::RangeInclusive;

use hmm_core::{Engine, Parameters, random};
use hmm_mcmc::{Chains, Stopped};

use super::Checkpoint;
use super::run::Run;
use super::task::Target;
use crate::Sampler;
use crate::survey::{Job, NEGLIGIBLE};
use crate::sweep::Recipe;

/// A chain that stays at a K whose log odds are surely below this is stranded there.
const UNLIKELY: f64 = -0.5 * NEGLIGIBLE;

impl Checkpoint {
    fn range(&self, target: Target) -> RangeInclusive<usize> {
        if let Target::At(states) = target { states..=states } else { self.settings.states.clone() }
    }

    pub(super) fn recipe(&self, target: Target, job: Job<'_>) -> Recipe {
        let range = self.range(target);
        let across = self.runs.get(&Target::Across).filter(|run| run.work() > 0.0);
        let change_work = across.filter(|_| !matches!(target, Target::At(_))).map(|run| {
            let needs_help = !run.is_lively() || !self.tries.is_empty();
            if needs_help { run.work() / (run.changes() + 1.0) } else { 0.0 }
        });
        let typical = self.survey.favourite(&range);
        Recipe::new(self.settings.sampler, range, typical, change_work, &self.survey, job)
    }

    pub(super) fn start(&mut self, target: Target, job: Job<'_>) {
        let starts = (0..self.settings.chains).map(|chain| self.start_of(target, chain, job));
        let chains = Chains::new(starts.collect(), job.seed);
        self.runs.insert(target, Run::new(chains, target, job.engine.model(), &self.settings));
    }

    pub(super) fn extend(
        &mut self,
        target: Target,
        iterations: usize,
        job: Job<'_>,
    ) -> Result<bool, Stopped> {
        let recipe = self.runs[&target].recipe.is_none().then(|| self.recipe(target, job));
        let run = self.runs.get_mut(&target).expect("it has been started");
        run.recipe = run.recipe.take().or(recipe);
        let engine = job.engine.clone().with_chain_prior(target.prior(job.engine));
        let is_complete = run.extend(iterations, &engine, job.stop)?;
        if let (Target::At(states), false) = (target, is_complete) {
            self.checks.remove(&states);
        }
        Ok(is_complete)
    }

    fn start_of(&self, target: Target, chain: usize, job: Job<'_>) -> Parameters {
        let (survey, range, model) = (&self.survey, self.range(target), job.engine.model());
        let (least, most) = (*range.start(), *range.end());
        let from_prior = |states: usize| {
            let mut start = Parameters::neutral(model, states).expect("the settings were checked");
            model.draw_prior(&mut random::stream(job.seed, &[chain as u64]), &mut start);
            start
        };
        if matches!(target, Target::Halved | Target::Doubled) {
            return self.runs[&Target::Across].chains.current()[chain].clone();
        }
        if self.settings.sampler == Sampler::Textbook {
            return from_prior(least + (most - least) * chain / self.settings.chains);
        }
        // Chains start at, above and below the favourite, so that they have to travel to agree.
        let favourite = survey.favourite(&range);
        let can_go_lower =
            favourite > least && !survey.evidences(true).rules_out(favourite - 1, favourite);
        let states = match chain % 4 {
            1 | 3 => most.min(favourite + 1),
            2 if can_go_lower => favourite - 1,
            _ => favourite,
        };
        survey.scattered_start(chain, states).unwrap_or_else(|| from_prior(states))
    }

    /// The chains that are stuck where there is next to no mass, each with a better place.
    pub(super) fn stranded(&self, target: Target, engine: &Engine) -> Vec<(usize, Parameters)> {
        let Some(run) = self.runs.get(&target) else { return Vec::new() };
        let (evidences, best) =
            (self.survey.evidences(true), self.survey.favourite(&self.range(target)));
        let mut stranded = Vec::new();
        for (chain, (position, trace)) in
            run.chains.current().iter().zip(run.chains.traces()).enumerate()
        {
            // A short visit to an unlikely K is as it should be.
            let stays_away = !trace.states[trace.states.len() / 2..].contains(&(best as u8));
            let odds = evidences.odds(position.states(), best);
            let is_unlikely = odds.is_some_and(|odds| odds.value + 2.0 * odds.se < UNLIKELY);
            let states = if stays_away && is_unlikely { best } else { position.states() };
            if states != position.states() || self.survey.is_light(position, engine) {
                stranded.extend(self.survey.start(chain, states).map(|start| (chain, start)));
            }
        }
        stranded
    }

    pub(super) fn retune(&mut self, target: Target, job: Job<'_>) {
        let adapts = self.settings.sampler == Sampler::Auto;
        let moves = if adapts { self.stranded(target, job.engine) } else { Vec::new() };
        if let Target::At(states) = target {
            // The chains may end in another mode, so its summit is found again.
            self.summits.remove(&states);
        }
        let recipe = self.recipe(target, job);
        let run = self.runs.get_mut(&target).expect("it has been started");
        run.recipe = Some(recipe);
        run.cool();
        moves.into_iter().for_each(|(chain, position)| run.chains.restart(chain, position));
    }
}
