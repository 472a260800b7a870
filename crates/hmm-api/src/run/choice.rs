//! The answer of one run or several with the parameters at any K, and whether to trust it.

use std::sync::Arc;

use hmm_data::{Message, Remedy};
use hmm_rj::{Fit, Posterior};

use super::store::Store;
use super::{Folder, Run, draw_files};
use crate::answer::Answer;
use crate::{Context, Event, Failure, Summary};

/// Pools `runs`, with the parameters at `k` states or else at the selected K.
///
/// A finished run that lacks that K samples it now. What the runs say of K itself stays as it was.
pub fn answer(runs: &[&Run], k: Option<usize>, context: &Context) -> Result<Arc<Answer>, Failure> {
    let pooled = pool(runs)?;
    let own = pooled.given_form();
    let wanted = k.unwrap_or(own.selected);
    if wanted == own.selected && (own.parameters.is_some() || own.states.is_empty()) {
        return Ok(pooled);
    }
    let fits: Vec<Fit> =
        runs.iter().map(|run| run.extended_to(wanted, context)).collect::<Result<_, _>>()?;
    let mut other = Posterior::pool(&fits.iter().collect::<Vec<_>>(), Some(wanted))?;
    let own = own.into_owned();
    if wanted != own.selected {
        let known: Vec<String> = own.problems.iter().map(ToString::to_string).collect();
        other.problems.retain(|problem| !known.contains(&problem.to_string()));
        other.problems.extend(own.problems);
    }
    (other.states, other.selected, other.k) = (own.states, own.selected, own.k);
    (other.traces, other.warmup, other.thinning) = (own.traces, own.warmup, own.thinning);
    (other.sensitivity, other.emission_sensitivity) = (own.sensitivity, own.emission_sensitivity);
    other.is_flat = own.is_flat;
    Ok(Run::answer_of(runs, other))
}

fn pool(runs: &[&Run]) -> Result<Arc<Answer>, Failure> {
    if let [run] = runs {
        return Ok(run.answer());
    }
    for (index, run) in runs.iter().enumerate() {
        for earlier in &runs[..index] {
            if let Some(cause) = earlier.obstacle_to_pooling(run) {
                let (first, second) = (earlier.name(), run.name());
                let opening = Message::from(format!("cannot pool {first} and {second}: "));
                return Err(Failure::Data(opening.then(cause)));
            }
        }
    }
    let posterior = Posterior::pool(&runs.iter().map(|run| &run.fit).collect::<Vec<_>>(), None)?;
    Ok(Run::answer_of(runs, posterior))
}

/// How to get on with runs whose answer has not converged.
fn advice(runs: &[&Run], k: Option<usize>) -> Message {
    match runs.iter().find(|run| !run.is_done()) {
        Some(run) => run.how_to_resume(),
        None if k.is_some() => Message::marked(
            "Repeat this command to sample further, or fit this K alone with `states`.",
        ),
        None => "Each run converged alone, but they disagree: fit more seeds.".into(),
    }
}

impl Run {
    pub(super) fn how_to_resume(&self) -> Message {
        Message::from("Continue with: ").then(Remedy::Resume(self.folder().map(Into::into)))
    }

    pub(crate) fn summary_of(
        runs: &[&Self],
        answer: Arc<Answer>,
        k: Option<usize>,
    ) -> Result<Summary, Failure> {
        let seeds = runs.iter().map(|run| run.fit.settings().seed).collect();
        let advice = (!answer.posterior.converged()).then(|| advice(runs, k));
        Summary::new(answer, seeds, advice)
    }

    /// Says so if an answer of this run has not converged.
    pub(crate) fn warn(&self, answer: &Answer, k: Option<usize>, context: &Context) {
        if let Some(problem) = answer.posterior.problems.first() {
            let warning = Message::from(format!("the run has not converged: {problem}. "));
            context.tell(Event::Warning(warning.then(advice(&[self], k))));
        }
    }

    /// Passes on a part of an answer with what its user should know, or says how to get it.
    pub(crate) fn vouch_for<T>(
        &self,
        part: Option<T>,
        answer: &Answer,
        k: Option<usize>,
        context: &Context,
    ) -> Result<T, Failure> {
        let Some(part) = part else {
            let cause = Message::from(format!("{} has no such draws yet. ", self.name()));
            return Err(Failure::Unconverged(cause.then(advice(&[self], k))));
        };
        self.warn(answer, k, context);
        answer.priors.notes(&self.data).into_iter().for_each(|heap| context.note(heap + "."));
        Ok(part)
    }

    /// A copy of the fit that has sampled `k` states too. A folder keeps those draws apart.
    fn extended_to(&self, k: usize, context: &Context) -> Result<Fit, Failure> {
        let (mut fit, engine) = (self.fit.clone(), self.fit.engine());
        if !fit.is_finished() {
            return Ok(fit);
        }
        fit.request(k)?;
        let extension = Some((&self.fit, k));
        let store = self.home.as_ref().map(|home| Store {
            run: &home.path,
            parent: home.record,
            extension,
        });
        if let Some(store) = &store {
            // One that is damaged, or stems from an earlier record, is simply made again.
            let recorded = (store.load(engine.clone()))
                .or_else(|_| store.load_format_1(engine.clone(), &self.data.schema));
            fit = match recorded {
                Ok((saved, _)) if saved.is_finished() => saved,
                Ok(_) => store.load_tuned(engine).unwrap_or(fit),
                Err(_) => fit,
            };
        }
        if fit.is_finished() {
            return Ok(fit);
        }
        context.tell(Event::Extending { folder: self.folder(), k });
        let watch = context.watch();
        while watch.advance(&mut fit) {}
        drop(watch);
        if let Some(Err(failure)) = store.map(|store| self.keep(&store, &fit, k)) {
            context.note(format!("the draws at K = {k} are not saved: {failure}"));
        }
        Ok(fit)
    }

    fn keep(&self, store: &Store, extended: &Fit, k: usize) -> Result<(), Failure> {
        let folder = Folder::lock(store.run)?;
        if !self.is_as_saved() {
            return Err(Failure::data("the run has changed meanwhile"));
        }
        let answer = Self::answer_of(&[self], Posterior::pool(&[extended], Some(k))?);
        if let Some(at) = &answer.posterior.parameters {
            draw_files::write_parameters(&folder, &answer, at, false)?;
        }
        store.save(&folder, extended, Some(&answer.given_form())).map(drop)
    }
}
