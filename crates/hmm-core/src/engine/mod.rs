//! The recursions over a whole panel.

mod costs;
mod draw;
mod emission;
mod exact;
mod layout;
mod links;
mod pass;
mod scaled;
mod spread;
mod symbols;
mod transfer;
mod walk;
mod words;

use std::sync::Arc;

use rand::RngExt;

pub use self::costs::Costs;
use self::exact::Exact;
use self::layout::Layout;
use self::pass::{Job, Observer};
use self::scaled::Scaled;
use crate::counts::add_to;
use crate::{ChainPrior, Counts, Error, Generator, Model, Panel, Parameters, VectorLevel, random};

/// A panel prepared for a model, with the working memory of the recursions.
///
/// Clones share the data, so give each chain its own. Once warm, an engine allocates nothing for
/// ordinary models. Large panels are spread over the current [rayon] pool, and the results do not
/// depend on its size.
///
/// Methods panic if given parameters made for a model with other families.
#[derive(Clone, Debug)]
pub struct Engine {
    panel: Arc<Panel>,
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
        let layout = Arc::new(Layout::new(&panel, model));
        Ok(Self { scaled: Scaled::new(&layout), panel, layout, model: model.clone() })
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

    /// The model.
    pub fn model(&self) -> &Model {
        &self.model
    }

    /// About how many nanoseconds each kind of pass takes with `states` states. It is a formula, not
    /// a timing, so that samplers can share out their effort and still repeat exactly.
    pub fn costs(&self, states: usize) -> Costs {
        let by_words = self.layout.words().and_then(|words| words.costs(states));
        by_words.unwrap_or_else(|| costs::by_lanes(&self.layout, states))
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

    /// Draws one path for each sequence, whatever its weight: the state at every step.
    pub fn sample_paths(
        &mut self,
        parameters: &Parameters,
        rng: &mut Generator,
    ) -> Result<Vec<u8>, Error> {
        let mut paths = vec![0; self.panel.steps()];
        let mut record = |step: usize, _: &[f64], shares: &[f64]| {
            paths[step] = shares.iter().position(|&share| share > 0.0).unwrap_or(0) as u8
        };
        let (seed, counts) = (rng.random(), &mut Counts::default());
        if self.layout.copies.is_empty() && self.panel.weights().iter().all(|&weight| weight == 1) {
            self.run(Job::Sample(seed), parameters, counts, Some(&mut record))?;
        } else {
            self.run_exact(Job::Sample(seed), parameters, counts, Some(&mut record), |_| 1)?;
        }
        Ok(paths)
    }

    /// Adds each step's filtered and smoothed state probabilities to two tables of a row a step and a
    /// column a state. Adding makes it cheap to average over draws.
    pub fn add_state_probabilities(
        &mut self,
        parameters: &Parameters,
        filtered: &mut [f64],
        smoothed: &mut [f64],
    ) -> Result<(), Error> {
        let states = parameters.states();
        for table in [&*filtered, &*smoothed] {
            Error::check_size(
                "entries in a table of state probabilities",
                self.panel.steps() * states,
                table.len(),
            )?;
        }
        let mut add = |step: usize, weights: &[f64], shares: &[f64]| {
            let scale = weights.iter().sum::<f64>().recip();
            filtered[step * states..]
                .iter_mut()
                .zip(weights)
                .for_each(|(total, weight)| *total += weight * scale);
            add_to(&mut smoothed[step * states..], shares);
        };
        // An observer must not see a pass that is then abandoned, so try the model first.
        let counts = &mut Counts::default();
        let idle: Observer<'_> = &mut |_, _, _| ();
        if self
            .scaled
            .run(&self.layout, &self.model, Job::Likelihood, parameters, counts, Some(idle))
            .is_none()
        {
            return self
                .run_exact(Job::Expect, parameters, counts, Some(&mut add), |_| 1)
                .map(drop);
        }
        self.run(Job::Expect, parameters, counts, Some(&mut add))?;
        if self.panel.weights().contains(&0) {
            self.run_exact(Job::Expect, parameters, counts, Some(&mut add), |weight| {
                u64::from(weight == 0)
            })?;
        }
        for &(copy, original) in &self.layout.copies {
            let original = self.panel.span(original);
            for table in [&mut *filtered, &mut *smoothed] {
                table.copy_within(
                    original.start * states..original.end * states,
                    self.panel.span(copy).start * states,
                );
            }
        }
        Ok(())
    }

    /// The most probable path of each sequence: the state at every step.
    pub fn viterbi(&self, parameters: &Parameters) -> Result<Vec<u8>, Error> {
        let mut paths = vec![0; self.panel.steps()];
        let mut exact = Exact::new(&self.panel, &self.model, parameters);
        let mut copies = self.layout.copies.iter().peekable();
        for (sequence, (steps, _)) in self.panel.spans().enumerate() {
            match copies.next_if(|(copy, _)| *copy == sequence) {
                Some(&(_, original)) => paths.copy_within(self.panel.span(original), steps.start),
                None => exact.viterbi(steps.clone(), &mut paths[steps])?,
            }
        }
        Ok(paths)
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
            None => self.run_exact(job, parameters, counts, observer, |weight| weight)?,
        };
        Ok(log_likelihood + self.layout.log_constant)
    }

    /// The safe path, with `copies(weight)` copies of each sequence.
    fn run_exact(
        &self,
        job: Job,
        parameters: &Parameters,
        counts: &mut Counts,
        mut observer: Option<Observer<'_>>,
        copies: impl Fn(u64) -> u64,
    ) -> Result<f64, Error> {
        let mut exact = Exact::new(&self.panel, &self.model, parameters);
        let mut rng =
            if let Job::Sample(seed) = job { Some(random::stream(seed, &[])) } else { None };
        counts.reset(&self.model, parameters.states());
        let mut log_likelihood = 0.0;
        for (steps, weight) in self.panel.spans().filter(|(_, weight)| copies(*weight) > 0) {
            let copies = copies(weight) as f64;
            log_likelihood += copies
                * match job {
                    Job::Likelihood => exact.log_likelihood(steps)?,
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
