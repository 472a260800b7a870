//! The recursions over a whole panel.

mod emission;
mod exact;
mod layout;
mod links;
mod pass;
mod spread;

use std::sync::Arc;

use rand::RngExt;
use rayon::prelude::*;

use self::emission::{Emitter, Table};
use self::exact::Exact;
use self::layout::{Layout, Observed};
use self::links::Links;
use self::pass::{Job, Observer, Pass, Tally};
use crate::counts::add_to;
use crate::{ChainPrior, Counts, Error, Generator, Model, Panel, Parameters, VectorLevel, random};

/// With a transition probability below this, a state lost to underflow could matter later.
const SAFE_TRANSITION: f64 = 1e-100;

/// Rough nanoseconds for one pass over the data.
#[derive(Clone, Copy, Debug)]
pub struct Costs {
    /// For [`Engine::log_likelihood`].
    pub likelihood: f64,
    /// For [`Engine::expected_counts`].
    pub expectation: f64,
    /// For [`Engine::sample_counts`].
    pub sampling: f64,
}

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
    level: VectorLevel,
    threaded: bool,
    table: Table,
    links: Links,
    scales: Vec<f64>,
    tallies: Vec<Tally>,
}

impl Engine {
    /// Prepares `panel`, or says why `model` cannot have produced it.
    pub fn new(panel: impl Into<Arc<Panel>>, model: &Model) -> Result<Self, Error> {
        let mut panel = panel.into();
        model.check(&panel)?;
        for (channel, slot) in model.slots().iter().enumerate() {
            let says_nothing = |value: f64| !slot.family().is_informative(value);
            if panel.channels()[channel].values().iter().copied().any(says_nothing) {
                Arc::make_mut(&mut panel).blank(channel, says_nothing);
            }
        }
        let layout = Arc::new(Layout::new(&panel, model));
        let (scales, tallies) =
            (vec![0.0; layout.linked], vec![Tally::default(); layout.chunks.len()]);
        let (model, level) = (model.clone(), VectorLevel::best());
        Ok(Self {
            panel,
            layout,
            model,
            level,
            threaded: true,
            table: Table::default(),
            links: Links::default(),
            scales,
            tallies,
        })
    }

    /// Uses the given vector instructions in place of the best.
    pub fn with_level(self, level: VectorLevel) -> Self {
        Self { level, ..self }
    }

    /// Whether one pass may use several threads. Turn it off when every thread has a chain to run.
    pub fn with_threads(self, threaded: bool) -> Self {
        Self { threaded, ..self }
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
        let (k, layout) = (states as f64, &self.layout);
        let emission = match &layout.observed {
            Observed::Symbols { alphabet, .. } if alphabet.symbols <= 16 => 0.3 * k,
            Observed::Symbols { .. } => 1.5 * k,
            Observed::Cells(channels) => (2.0 + channels.len() as f64) * k,
        };
        let row = 2.0 + 0.15 * k * k + emission;
        let mut costs =
            Costs { likelihood: 100.0 * k, expectation: 150.0 * k, sampling: 150.0 * k };
        for (index, batch) in layout.batches.iter().enumerate() {
            let rows = batch.rows.len() as f64;
            let transfer = if index < layout.linked {
                (rows + (k - 1.0) * rows.min(64.0)) * row + 20.0 * k * k
            } else {
                0.0
            };
            let paths = batch.weights.0.iter().copied().fold(0.0, f64::max).min(40.0 * k * k);
            costs.likelihood += if index < layout.linked { transfer } else { 20.0 + rows * row };
            costs.expectation += transfer + 60.0 + 3.0 * rows * row;
            costs.sampling += transfer + (30.0 + rows * row) * (1.0 + 2.0 * paths);
        }
        costs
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
        if self.run_lanes(Job::Likelihood, parameters, counts, None).is_none() {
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
        let log_likelihood = match self.run_lanes(
            job,
            parameters,
            counts,
            observer.as_mut().map(|observer| &mut **observer as _),
        ) {
            Some(log_likelihood) => log_likelihood,
            None => self.run_exact(job, parameters, counts, observer, |weight| weight)?,
        };
        Ok(log_likelihood + self.layout.log_constant)
    }

    /// The fast path; `None` if underflow may have cost accuracy.
    fn run_lanes(
        &mut self,
        job: Job,
        parameters: &Parameters,
        counts: &mut Counts,
        mut observer: Option<Observer<'_>>,
    ) -> Option<f64> {
        let Self { layout, model, level, table, links, scales, tallies, .. } = self;
        let states = parameters.states();
        if !parameters.transition().iter().all(|&probability| probability >= SAFE_TRANSITION) {
            return None;
        }
        let alphabet = if let Observed::Symbols { alphabet, .. } = &layout.observed {
            Some(alphabet)
        } else {
            None
        };
        let mut log_likelihood =
            alphabet.map_or(0.0, |alphabet| table.fill(*level, model, parameters, alphabet));
        let pass = Pass {
            layout,
            emitter: Emitter {
                level: *level,
                model,
                parameters,
                observed: &layout.observed,
                table,
            },
        };
        let threaded = self.threaded
            && tallies.len() > 1
            && observer.is_none()
            && rayon::current_num_threads() > 1;

        if layout.linked > 0 {
            links.reset(layout.linked, states);
            let transfer = |((matrices, scale), batch): ((&mut [_], &mut f64), _)| {
                *scale = pass.transfer(batch, matrices)
            };
            if threaded {
                links
                    .transfers
                    .par_chunks_mut(states * states)
                    .zip(&mut *scales)
                    .zip(&layout.batches)
                    .for_each(transfer);
            } else {
                links
                    .transfers
                    .chunks_mut(states * states)
                    .zip(&mut *scales)
                    .zip(&layout.batches)
                    .for_each(transfer);
            }
            log_likelihood += scales.iter().sum::<f64>();
            let mut rng =
                if let Job::Sample(seed) = job { Some(random::stream(seed, &[])) } else { None };
            for pieces in &layout.series {
                log_likelihood += links.filter(pieces.clone());
                if job != Job::Likelihood {
                    links.close(pieces.clone(), rng.as_mut());
                }
            }
        }
        if !log_likelihood.is_finite() {
            return None;
        }

        if threaded {
            tallies
                .par_iter_mut()
                .enumerate()
                .for_each(|(chunk, tally)| pass.run(job, chunk, links, tally, None));
        } else {
            for (chunk, tally) in tallies.iter_mut().enumerate() {
                pass.run(
                    job,
                    chunk,
                    links,
                    tally,
                    observer.as_mut().map(|observer| &mut **observer as _),
                );
            }
        }
        log_likelihood += tallies.iter().map(|tally| tally.log_likelihood).sum::<f64>();
        if job != Job::Likelihood {
            counts.reset(model, states);
            tallies.iter().for_each(|tally| counts.add(&tally.counts));
            if let (Some(alphabet), [first, rest @ ..]) = (alphabet, &mut tallies[..]) {
                rest.iter().for_each(|tally| add_to(&mut first.by_symbol, &tally.by_symbol));
                table.accumulate(model, parameters, alphabet, &first.by_symbol, counts);
            }
        }
        log_likelihood.is_finite().then_some(log_likelihood)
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
                        observer.as_mut().map(|observer| &mut **observer as _),
                    )?,
                };
        }
        Ok(log_likelihood)
    }
}
