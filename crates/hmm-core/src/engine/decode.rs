//! The hidden states at each step.

use rand::RngExt;

use super::Engine;
use super::exact::Exact;
use super::layout::{Copies, Layout};
use super::pass::{Job, Observer};
use super::stepwise::{Choice, Hidden, Logs};
use crate::counts::add_to;
use crate::{Counts, Error, Generator, Parameters, simplex};

impl Engine {
    /// Draws one path for each sequence, whatever its weight: the state at every step.
    pub fn sample_paths(
        &self,
        parameters: &Parameters,
        rng: &mut Generator,
    ) -> Result<Vec<u8>, Error> {
        if self.model.terms().are_stepwise() {
            let draws = self.sample_hidden(parameters, usize::MAX, 1, rng)?;
            return Ok(draws.into_iter().flatten().flat_map(|hidden| hidden.states).collect());
        }
        let mut paths = vec![0; self.panel.steps()];
        let mut record = |step: usize, _: &[f64], shares: &[f64]| {
            paths[step] = shares.iter().position(|&share| share > 0.0).unwrap_or(0) as u8
        };
        self.observe_each(Job::Sample(rng.random()), parameters, &mut record)?;
        Ok(paths)
    }

    /// For each sequence, `count` independent draws of its level and of its last `length` states, or of all
    /// if it has fewer.
    pub fn sample_hidden(
        &self,
        parameters: &Parameters,
        length: usize,
        count: usize,
        rng: &mut Generator,
    ) -> Result<Vec<Vec<Hidden>>, Error> {
        let chained = (!self.model.terms().are_stepwise())
            .then(|| self.model.with_chain_channel(&self.prepared, &self.panel));
        let mut logs =
            Logs::new(chained.as_ref().unwrap_or(&self.prepared), &self.model, parameters);
        self.panel.spans().map(|(steps, _)| logs.sample(&steps, length, count, rng)).collect()
    }

    /// The posterior mean and variance of each sequence's standard normal level. Without subject levels,
    /// both are 0.
    pub fn levels(&self, parameters: &Parameters) -> Result<Vec<[f64; 2]>, Error> {
        let mut logs = self.stepwise(parameters);
        let level = |(steps, _)| logs.as_mut().map_or(Ok([0.0; 2]), |logs| logs.level(&steps));
        self.panel.spans().map(level).collect()
    }

    /// The state probabilities at the last step of each sequence: a row a sequence and a column a state.
    pub fn last_state_probabilities(&self, parameters: &Parameters) -> Result<Vec<f64>, Error> {
        let states = parameters.states();
        let mut table = vec![0.0; self.panel.sequences() * states];
        if let Some(mut logs) = self.stepwise(parameters) {
            for ((steps, _), row) in self.panel.spans().zip(table.chunks_exact_mut(states)) {
                row.copy_from_slice(&logs.filter(&steps)?[(steps.len() - 1) * states..]);
            }
            return Ok(table);
        }
        let mut record = |step: usize, weights: &[f64], _: &[f64]| {
            let (sequence, _) = self.panel.locate(step);
            if step + 1 == self.panel.span(sequence).end {
                let row = &mut table[sequence * states..][..states];
                row.copy_from_slice(weights);
                simplex::normalize(row);
            }
        };
        self.observe_each(Job::Filter, parameters, &mut record)?;
        Ok(table)
    }

    /// Runs a job on each sequence once, whatever its weight. A pass that underflows is run again,
    /// so the observer must keep only the last that it hears of a step.
    fn observe_each(
        &self,
        job: Job,
        parameters: &Parameters,
        observer: Observer<'_>,
    ) -> Result<f64, Error> {
        let mut engine = self.clone();
        if !self.layout.copies.is_empty() || self.panel.weights().iter().any(|&weight| weight != 1)
        {
            engine.layout = Layout::new(&self.prepared, &self.model, Copies::Ignored).into();
        }
        engine.run(job, parameters, &mut Counts::default(), Some(observer))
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
        if let Some(mut logs) = self.stepwise(parameters) {
            for (steps, _) in self.panel.spans() {
                add_to(&mut filtered[steps.start * states..], &logs.filter(&steps)?);
                let add = |step: usize, state: usize, share: f64| {
                    smoothed[step * states + state] += share
                };
                logs.spread(&steps, 1.0, Choice::Expected, None, add)?;
            }
            return Ok(());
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
            let each = self.panel.spans().map(|(steps, _)| (steps, 1));
            return self.run_exact(Job::Expect, parameters, counts, Some(&mut add), each).map(drop);
        }
        self.run(Job::Expect, parameters, counts, Some(&mut add))?;
        if self.panel.weights().contains(&0) {
            let unweighted = self.panel.spans().filter(|(_, weight)| *weight == 0);
            self.run_exact(
                Job::Expect,
                parameters,
                counts,
                Some(&mut add),
                unweighted.map(|(steps, _)| (steps, 1)),
            )?;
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

    /// The most probable path of each sequence, at its most probable level: the state at every step.
    pub fn viterbi(&self, parameters: &Parameters) -> Result<Vec<u8>, Error> {
        let mut paths = vec![0; self.panel.steps()];
        let mut exact = Exact::new(&self.prepared, &self.model, parameters);
        let mut stepwise = self.stepwise(parameters);
        let mut copies = self.layout.copies.iter().peekable();
        for (sequence, (steps, _)) in self.panel.spans().enumerate() {
            match copies.next_if(|(copy, _)| *copy == sequence) {
                Some(&(_, original)) => paths.copy_within(self.panel.span(original), steps.start),
                None if let Some(logs) = &mut stepwise => {
                    logs.spread(&steps, 1.0, Choice::Best, None, |step, state, _| {
                        paths[step] = state as u8
                    })?;
                }
                None => exact.viterbi(steps.clone(), &mut paths[steps])?,
            }
        }
        Ok(paths)
    }
}
