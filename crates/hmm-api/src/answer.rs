//! A posterior with all that it rests on: what the summary, the report and predictions are made from.

use std::borrow::Cow;
use std::sync::{Arc, OnceLock};

use hmm_core::{Error, Model};
use hmm_data::Dataset;
use hmm_mcmc::predict::{self, Checks, LongRun};
use hmm_rj::{Fit, Note, Posterior, Problem, Settings, StateProbability};

use crate::forms::{Choice, FormRecord, FormSummary, Screening, words};
use crate::priors::Priors;
use crate::terms;

/// More draws than any prediction averages over.
pub const DRAWS: usize = 4000;

#[derive(Debug)]
pub struct Answer {
    pub data: Arc<Dataset>,
    pub priors: Priors,
    pub model: Model,
    /// Those of the first run, if several are pooled.
    pub settings: Settings,
    /// Its P(K | y) is averaged over the forms. Its parameters may be at any K, or absent.
    pub posterior: Posterior,
    pub form: FormRecord,
    pub screening: Screening,
    given_form: AboutK,
    derived: Derived,
}

/// What a posterior says of K.
#[derive(Debug)]
struct AboutK {
    states: Vec<StateProbability>,
    selected: usize,
    is_flat: bool,
}

/// What is costly, and so is worked out when it is first wanted.
#[derive(Debug, Default)]
struct Derived {
    checks: OnceLock<Result<Checks, Error>>,
    long_run: OnceLock<Result<LongRun, Error>>,
}

/// What `cell` holds, after filling it if it is empty. The work is done outside its lock, since a thread
/// that waits in rayon may pick up another call for the same value.
pub fn once<T>(cell: &OnceLock<T>, work: impl FnOnce() -> T) -> &T {
    cell.get().unwrap_or_else(|| {
        let value = work();
        cell.get_or_init(|| value)
    })
}

impl Answer {
    /// `posterior` is under the form that is shown, and `fit` is the first of those that it rests on.
    pub fn new(
        data: Arc<Dataset>,
        priors: Priors,
        fit: &Fit,
        mut posterior: Posterior,
        form: FormRecord,
        screening: Screening,
    ) -> Self {
        let Posterior { selected, is_flat, .. } = posterior;
        let given_form = AboutK { states: posterior.states.clone(), selected, is_flat };
        form.average(&mut posterior);
        if form.is_pending() {
            let problem = "the run stopped before it had chosen the form, and has no draws";
            posterior.problems = vec![Problem::Recorded(problem.into())];
        }
        let (model, settings) = (fit.engine().model().clone(), fit.settings().clone());
        let derived = Derived::default();
        Self { data, priors, model, settings, posterior, form, screening, given_form, derived }
    }

    /// The posterior under the form that is shown, as its fit knows it.
    pub fn given_form(&self) -> Cow<'_, Posterior> {
        let AboutK { ref states, selected, is_flat } = self.given_form;
        let mut posterior = Cow::Borrowed(&self.posterior);
        if (states, selected, is_flat) != (&posterior.states, posterior.selected, posterior.is_flat)
        {
            let own = posterior.to_mut();
            (own.states, own.selected, own.is_flat) = (states.clone(), selected, is_flat);
        }
        posterior
    }

    /// The forms to list; none unless the data chose.
    pub fn forms(&self) -> Vec<FormSummary> {
        let AboutK { states, selected, .. } = &self.given_form;
        self.form.summaries((!states.is_empty()).then_some(*selected))
    }

    /// Sentences on the form that the data chose.
    pub fn about_form(&self) -> Vec<String> {
        words::choice(&self.form, &self.forms(), &self.settings.states)
    }

    /// Whether the checks fail at the shown form's own K. At another they may fail for lack of states.
    fn fails_checks(&self) -> bool {
        let at = self.posterior.parameters.as_ref().map(|at| at.draws.states());
        at == Some(self.given_form.selected)
            && matches!(self.checks(), Some(Ok(checks)) if !checks.passed)
    }

    /// Why K is not to be trusted however long the chains run, as a sentence.
    pub fn distrust(&self) -> Option<String> {
        let Posterior { ref states, selected, is_flat, .. } = self.posterior;
        let [_, .., largest] = states[..] else { return None };
        let mut reasons = Vec::new();
        if self.screening.rival().is_some_and(|rival| rival.selected != selected) {
            reasons.push("another form fits far better");
        }
        if self.fails_checks() {
            reasons.push("the model fails its checks");
        }
        if selected == largest.k && !is_flat {
            reasons.push("it is the largest allowed");
        }
        (!reasons.is_empty())
            .then(|| format!("K is not to be trusted: {}.", reasons.join(", and ")))
    }

    fn notes_on_form(&self) -> Vec<String> {
        let mut notes = Vec::new();
        if matches!(self.form.choice, Choice::Made { is_sampled: true, .. }) {
            notes.push("the data are large, so an even sample of them chose the form, and the Bayes factors of forms are the sample's".into());
        }
        let (own, overall) = (self.given_form.selected, self.posterior.selected);
        if own != overall {
            notes.push(format!(
                "K = {overall} leads over all forms, but K = {own} in the form that is shown; for \
                 its parameters at K = {overall}, use --states {overall}"
            ));
        }
        if matches!(self.screening, Screening::CutShort) {
            notes.push("the search for a better form was stopped; hmm resume makes it".into());
        }
        notes
    }

    /// The model checks, if there are parameters: the fit's own, unless it made none at this K.
    pub fn checks(&self) -> Option<&Result<Checks, Error>> {
        let draws = &self.posterior.parameters.as_ref()?.draws;
        let (panel, seed) = (&self.data.panel, self.settings.seed);
        Some(once(&self.derived.checks, || match &self.posterior.checks {
            Some(checks) => Ok(checks.clone()),
            None => predict::check(panel, &self.model, &draws.sample(DRAWS), seed),
        }))
    }

    /// Stationary probabilities and dwell times, if there are parameters.
    pub fn long_run(&self) -> Option<&Result<LongRun, Error>> {
        let draws = &self.posterior.parameters.as_ref()?.draws;
        Some(once(&self.derived.long_run, || predict::long_run(&draws.sample(DRAWS))))
    }

    /// What else to know, each with the option that acts on it.
    pub fn notes(&self) -> Vec<String> {
        /// A wider range has half as many states again, and at least this many more.
        const LEAST_WIDENING: usize = 5;
        let is_misfit = self.fails_checks() || self.screening.rival().is_some();
        let advise = |note: &Note| match note {
            Note::AtLargest(largest) if is_misfit => format!(
                "K = {}, the largest allowed, has probability {:.3}; states may stand in for what \
                 the model lacks, so mend the model first",
                largest.k, largest.probability
            ),
            Note::AtLargest(largest) if largest.k < self.model.most_states() => {
                let least = self.settings.states.start();
                let most =
                    (largest.k + (largest.k / 2).max(LEAST_WIDENING)).min(self.model.most_states());
                format!("{note}: fit again with --states {least}..{most}")
            }
            Note::RareMode { .. } => format!("{note} (--seed)"),
            _ => note.to_string(),
        };
        let of_terms = terms::notes(&self.data, &self.model, &self.settings);
        let of_fit = self.posterior.notes.iter().map(advise);
        of_fit
            .chain(self.notes_on_form())
            .chain(self.priors.notes(&self.data))
            .chain(of_terms)
            .collect()
    }
}
