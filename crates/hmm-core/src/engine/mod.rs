//! The recursions over a whole panel.

mod costs;
mod decode;
mod draw;
mod emission;
mod exact;
mod layout;
mod links;
mod observed;
mod pass;
mod scaled;
mod spread;
mod stepwise;
mod symbols;
mod transfer;
mod walk;
mod words;

use std::ops::Range;
use std::sync::Arc;

use rand::RngExt;

pub use self::costs::Costs;
use self::exact::Exact;
use self::layout::{Copies, Layout};
use self::pass::{Job, Observer};
use self::scaled::Scaled;
pub use self::stepwise::Hidden;
use self::stepwise::{Choice, Logs};
use crate::{ChainPrior, Counts, Error, Generator, Model, Panel, Parameters, VectorLevel};

/// A panel prepared for a model, with the working memory of the recursions.
///
/// Clones share the data, so give each chain its own. Once warm, an engine allocates nothing for
/// ordinary models. Large panels are spread over the current [rayon] pool, and the results do not
/// depend on its size.
///
/// Methods panic if given parameters made for a model with another number of emission parameters.
#[derive(Clone, Debug)]
pub struct Engine {
    panel: Arc<Panel>,
    /// The panel with the regressors that the model needs.
    prepared: Arc<Panel>,
    layout: Arc<Layout>,
    model: Model,
    scaled: Scaled,
}

impl Engine {
    /// Prepares `panel`, or says why `model` cannot have produced it.
    pub fn new(panel: impl Into<Arc<Panel>>, model: &Model) -> Result<Self, Error> {
        let mut panel = panel.into();
        model.check(&panel)?;
        for (channel, slot) in model.slots().iter().enumerate() {
            if !slot.family().all_informative(panel.channels()[channel].values()) {
                Arc::make_mut(&mut panel)
                    .blank(channel, |value| !slot.family().is_informative(value));
            }
        }
        let prepared =
            if model.terms().vary() { Arc::new(model.prepare(&panel)) } else { panel.clone() };
        let layout = Arc::new(Layout::new(&prepared, model, Copies::Merged));
        Ok(Self { scaled: Scaled::new(), panel, prepared, layout, model: model.clone() })
    }

    /// Uses the given vector instructions in place of the best.
    pub fn with_level(mut self, level: VectorLevel) -> Self {
        self.scaled.level = level;
        self
    }

    /// Whether one pass may use several threads. Turn it off when every thread has a chain to run.
    pub fn with_threads(mut self, threaded: bool) -> Self {
        self.scaled.threaded = threaded;
        self
    }

    /// The same data and families under another prior of the hidden chain.
    pub fn with_chain_prior(self, prior: ChainPrior) -> Self {
        Self { model: self.model.with_chain_prior(prior), ..self }
    }

    /// The data. Values that [say nothing about the state](crate::Family::is_informative) are missing here.
    pub fn panel(&self) -> &Panel {
        &self.panel
    }

    /// Whether a cell of [the data](Self::panel) adds to the likelihood. One that is only a regressor does not.
    pub fn is_modelled(&self, channel: usize, step: usize) -> bool {
        !self.prepared.channels()[channel].values()[step].is_nan()
    }

    /// The model.
    pub fn model(&self) -> &Model {
        &self.model
    }

    /// About how many nanoseconds each kind of pass takes with `states` states. It is a formula, not
    /// a timing, so that samplers can share out their effort and still repeat exactly.
    pub fn costs(&self, states: usize) -> Costs {
        if self.model.terms().are_stepwise() {
            return costs::stepwise(&self.layout, &self.model, states);
        }
        let least = self.layout.words().and_then(|words| words.least_costs(states));
        least.unwrap_or_else(|| costs::by_lanes(&self.layout, states))
    }

    /// The log-likelihood with all constants; −∞ if the data are impossible.
    pub fn log_likelihood(&mut self, parameters: &Parameters) -> f64 {
        self.run(Job::Likelihood, parameters, &mut Counts::default(), None)
            .unwrap_or(f64::NEG_INFINITY)
    }

    /// Writes the counts expected over all paths, by forward-backward, and returns the log-likelihood.
    pub fn expected_counts(&mut self, parameters: &Parameters, counts: &mut Counts) -> f64 {
        self.run(Job::Expect, parameters, counts, None).unwrap_or(f64::NEG_INFINITY)
    }

    /// Draws a path for each copy of each sequence, by forward filtering and backward sampling.
    /// Writes their counts, and returns the log-likelihood.
    pub fn sample_counts(
        &mut self,
        parameters: &Parameters,
        rng: &mut Generator,
        counts: &mut Counts,
    ) -> f64 {
        self.run(Job::Sample(rng.random()), parameters, counts, None).unwrap_or(f64::NEG_INFINITY)
    }

    /// Like [`log_likelihood`](Self::log_likelihood), but says where impossible data first fail.
    pub fn score(&mut self, parameters: &Parameters) -> Result<f64, Error> {
        self.run(Job::Likelihood, parameters, &mut Counts::default(), None)
    }

    fn run(
        &mut self,
        job: Job,
        parameters: &Parameters,
        counts: &mut Counts,
        mut observer: Option<Observer<'_>>,
    ) -> Result<f64, Error> {
        self.model.assert_fits(parameters);
        let scaled = self.scaled.run(
            &self.layout,
            &self.model,
            job,
            parameters,
            counts,
            reborrow(&mut observer),
        );
        let log_likelihood = match scaled {
            Some(log_likelihood) => log_likelihood,
            None => self.run_exact(
                job,
                parameters,
                counts,
                observer,
                self.layout.distinct.iter().cloned(),
            )?,
        };
        Ok(log_likelihood + self.layout.log_constant)
    }

    /// The recursions on logarithms, if the model is stepwise.
    fn stepwise<'a>(&'a self, parameters: &'a Parameters) -> Option<Logs<'a>> {
        self.model
            .terms()
            .are_stepwise()
            .then(|| Logs::new(&self.prepared, &self.model, parameters))
    }

    /// The safe path, over sequences with so many copies each.
    fn run_exact(
        &self,
        job: Job,
        parameters: &Parameters,
        counts: &mut Counts,
        mut observer: Option<Observer<'_>>,
        sequences: impl Iterator<Item = (Range<usize>, u64)>,
    ) -> Result<f64, Error> {
        let mut exact = Exact::new(&self.prepared, &self.model, parameters);
        let mut rng = job.stream(&[]);
        counts.reset(&self.model, parameters.states());
        let (mut log_likelihood, mut stepwise) = (0.0, self.stepwise(parameters));
        for (steps, copies) in sequences {
            let copies = copies as f64;
            log_likelihood += copies
                * match (&mut stepwise, job) {
                    (Some(logs), Job::Likelihood) => logs.log_likelihood(&steps)?,
                    (Some(logs), _) => {
                        let choice = rng.as_mut().map_or(Choice::Expected, Choice::Drawn);
                        logs.spread(&steps, copies, choice, Some(counts), |_, _, _| ())?
                    }
                    (None, Job::Likelihood) => exact.filter(steps, |_| ())?,
                    _ => exact.smooth(
                        steps,
                        copies,
                        rng.as_mut(),
                        counts,
                        reborrow(&mut observer),
                    )?,
                };
        }
        Ok(log_likelihood)
    }
}

fn reborrow<'a>(observer: &'a mut Option<Observer<'_>>) -> Option<Observer<'a>> {
    observer.as_mut().map(|observer| &mut **observer as _)
}
