//! Slow, plain answers to hold the engine against. Densities come from statrs.

use std::ops::Range;

use hmm_core::{Counts, Engine, Model, Panel, Parameters};
use statrs::distribution::{Binomial, Continuous, Discrete, Normal, Poisson};

use crate::support::{assert_all_close, assert_close, engines, rng};

pub fn log_density(family: &str, own: &[f64], value: f64, trials: f64) -> f64 {
    match family {
        "bernoulli" | "binomial" => {
            Binomial::new(own[0], trials as u64).unwrap().ln_pmf(value as u64)
        }
        "categorical" => own[value as usize].ln(),
        "poisson" => Poisson::new(own[0]).unwrap().ln_pmf(value as u64),
        _ => Normal::new(own[0], own[1]).unwrap().ln_pdf(value),
    }
}

fn log_sum(logs: impl Iterator<Item = f64> + Clone) -> f64 {
    let largest = logs.clone().fold(f64::MIN, f64::max);
    largest + logs.map(|log| (log - largest).exp()).sum::<f64>().ln()
}

/// What one sequence says about its states. Tables have a row a step.
#[derive(Default)]
pub struct Posterior {
    log_likelihood: f64,
    filtered: Vec<f64>,
    smoothed: Vec<f64>,
    moves: Vec<f64>,
}

/// The first states, the moves, then the statistics.
pub fn flatten(counts: &Counts) -> Vec<f64> {
    let states = 0..counts.initial().len();
    let moves = states.clone().flat_map(|state| counts.row(state));
    let statistics = states.flat_map(|state| counts.statistics(state));
    counts.initial().iter().chain(moves).chain(statistics).copied().collect()
}

#[derive(Clone, Copy)]
pub struct Case<'a> {
    pub model: &'a Model,
    pub parameters: &'a Parameters,
    pub panel: &'a Panel,
}

impl Case<'_> {
    fn emission(&self, step: usize, state: usize) -> f64 {
        let channels = self.model.slots().iter().zip(self.panel.channels());
        let present = channels.filter(|(_, channel)| !channel.values()[step].is_nan());
        present
            .map(|(slot, channel)| {
                let own = &self.parameters.emission(state)[slot.parameters()];
                let (value, trials) = (channel.values()[step], channel.all().trials_at(step));
                log_density(slot.family().name(), own, value, trials)
            })
            .sum()
    }

    /// The joint log density of a path and the observations from step `start` on.
    pub fn log_joint(&self, start: usize, path: &[u8]) -> f64 {
        let mut next = self.parameters.initial();
        let mut total = 0.0;
        for (step, state) in (start..).zip(path.iter().map(|&state| usize::from(state))) {
            total += next[state].ln() + self.emission(step, state);
            next = self.parameters.row(state);
        }
        total
    }

    /// Every path with its posterior probability, and the log-likelihood.
    pub fn paths(&self, steps: Range<usize>) -> (Vec<(Vec<u8>, f64)>, f64) {
        let (states, length) = (self.parameters.states(), steps.len() as u32);
        let path = |number: usize| -> Vec<u8> {
            (0..length).map(|step| (number / states.pow(step) % states) as u8).collect()
        };
        let paths: Vec<_> = (0..states.pow(length)).map(path).collect();
        let logs: Vec<f64> = paths.iter().map(|path| self.log_joint(steps.start, path)).collect();
        let total = log_sum(logs.iter().copied());
        (paths.into_iter().zip(logs.iter().map(|log| (log - total).exp())).collect(), total)
    }

    pub fn by_enumeration(&self, steps: Range<usize>) -> Posterior {
        let states = self.parameters.states();
        let table = vec![0.0; steps.len() * states];
        let (mut filtered, mut smoothed) = (table.clone(), table);
        for step in 0..steps.len() {
            for (path, chance) in self.paths(steps.start..steps.start + step + 1).0 {
                filtered[step * states + usize::from(path[step])] += chance;
            }
        }
        let ((paths, log_likelihood), mut moves) = (self.paths(steps), vec![0.0; states * states]);
        for (path, chance) in paths {
            for (step, &state) in path.iter().enumerate() {
                smoothed[step * states + usize::from(state)] += chance;
            }
            for pair in path.windows(2) {
                moves[usize::from(pair[0]) * states + usize::from(pair[1])] += chance;
            }
        }
        Posterior { log_likelihood, filtered, smoothed, moves }
    }

    /// Forward-backward on logarithms.
    pub fn by_recursion(&self, steps: Range<usize>) -> Posterior {
        let (states, length) = (self.parameters.states(), steps.len());
        let all = 0..states;
        let moving: Vec<f64> =
            self.parameters.transition().iter().map(|entry| entry.ln()).collect();
        let mut posterior = Posterior { moves: vec![0.0; moving.len()], ..Posterior::default() };
        let (mut forward, mut scaled) = (Vec::<Vec<f64>>::new(), Vec::<Vec<f64>>::new());
        for step in steps {
            let predicted = |to: usize| match forward.last() {
                None => self.parameters.initial()[to].ln(),
                Some(last) => {
                    log_sum(all.clone().map(|from| last[from] + moving[from * states + to]))
                }
            };
            let emissions: Vec<f64> = all.clone().map(|state| self.emission(step, state)).collect();
            // A far outlier's log densities would swallow the digits of whatever is added to them.
            let largest = emissions.iter().copied().fold(f64::MIN, f64::max);
            let emissions: Vec<f64> = emissions.iter().map(|log| log - largest).collect();
            let joint: Vec<f64> = all.clone().map(|to| predicted(to) + emissions[to]).collect();
            let scale = log_sum(joint.iter().copied());
            posterior.log_likelihood += largest + scale;
            forward.push(joint.iter().map(|log| log - scale).collect());
            scaled.push(emissions.iter().map(|log| log - scale).collect());
        }
        let mut backward = vec![vec![0.0; states]; length];
        for step in (1..length).rev() {
            for from in all.clone() {
                let onward =
                    |to: usize| moving[from * states + to] + scaled[step][to] + backward[step][to];
                for to in all.clone() {
                    posterior.moves[from * states + to] +=
                        (forward[step - 1][from] + onward(to)).exp();
                }
                backward[step - 1][from] = log_sum(all.clone().map(onward));
            }
        }
        for (forward, backward) in forward.concat().iter().zip(backward.concat()) {
            posterior.filtered.push(forward.exp());
            posterior.smoothed.push((forward + backward).exp());
        }
        posterior
    }

    /// The whole panel's posterior, and its expected counts as [`flatten`] orders them.
    fn totals(&self, method: fn(&Self, Range<usize>) -> Posterior) -> (Posterior, Vec<f64>) {
        let states = self.parameters.states();
        let width = self.model.slots().last().unwrap().statistics().end;
        let mut counts = vec![0.0; states * (1 + states + width)];
        let mut all = Posterior::default();
        for (steps, weight) in self.panel.spans() {
            let (one, weight) = (method(self, steps.clone()), weight as f64);
            let (chain, statistics) = counts.split_at_mut(states * (1 + states));
            for (total, count) in
                chain.iter_mut().zip(one.smoothed[..states].iter().chain(&one.moves))
            {
                *total += weight * count;
            }
            for (state, statistics) in statistics.chunks_mut(width).enumerate() {
                let shares = one.smoothed[state..].iter().step_by(states);
                let weights: Vec<f64> = shares.map(|share| share * weight).collect();
                for (slot, channel) in self.model.slots().iter().zip(self.panel.channels()) {
                    let own = &self.parameters.emission(state)[slot.parameters()];
                    let out = &mut statistics[slot.statistics()];
                    slot.family().accumulate(own, channel.cells(steps.clone()), &weights, out);
                }
            }
            all.log_likelihood += weight * one.log_likelihood;
            all.filtered.extend(one.filtered);
            all.smoothed.extend(one.smoothed);
        }
        (all, counts)
    }

    /// Checks every result that is not random, at every vector level.
    pub fn check(&self, method: fn(&Self, Range<usize>) -> Posterior) {
        let ((truth, expected), parameters) = (self.totals(method), self.parameters);
        for mut engine in engines(self.panel, self.model) {
            let counts = &mut Counts::default();
            let sampled = engine.sample_counts(parameters, &mut rng(0), counts);
            let found = [
                sampled,
                engine.log_likelihood(parameters),
                engine.expected_counts(parameters, counts),
            ];
            assert_all_close(&found, &[truth.log_likelihood; 3], 1e-11);
            assert_all_close(&flatten(counts), &expected, 1e-9);
            let (mut filtered, mut smoothed) =
                (vec![0.0; truth.filtered.len()], vec![0.0; truth.filtered.len()]);
            engine.add_state_probabilities(parameters, &mut filtered, &mut smoothed).unwrap();
            assert_all_close(&filtered, &truth.filtered, 1e-10);
            assert_all_close(&smoothed, &truth.smoothed, 1e-10);
            let rows: Vec<_> = truth.filtered.chunks(parameters.states()).collect();
            let last: Vec<_> = self.panel.spans().map(|(steps, _)| rows[steps.end - 1]).collect();
            assert_all_close(
                &engine.last_state_probabilities(parameters).unwrap(),
                &last.concat(),
                1e-10,
            );
        }
    }

    /// Checks that sampled counts average to the expected ones, to seven standard errors and the few
    /// events that a run may miss: a false alarm once in 10⁸ counts.
    pub fn check_sampled_counts(&self, draws: usize) {
        let expected = self.totals(Self::by_recursion).1;
        for mut engine in engines(self.panel, self.model) {
            let moments = sampled_moments(&mut engine, self.parameters, draws);
            for (&(mean, variance), expected) in moments.iter().zip(&expected) {
                let allowed = 7.0 * (variance / draws as f64).sqrt() + 20.0 / draws as f64;
                assert!((mean - expected).abs() < allowed, "found {mean}, expected {expected}");
            }
            let chain = &moments[..self.parameters.states() * (self.parameters.states() + 1)];
            let steps =
                self.panel.spans().map(|(steps, weight)| steps.len() as f64 * weight as f64);
            assert_close(chain.iter().map(|moments| moments.0).sum(), steps.sum(), 1e-12);
        }
    }
}

/// The mean and variance of each sampled count.
pub fn sampled_moments(
    engine: &mut Engine,
    parameters: &Parameters,
    draws: usize,
) -> Vec<(f64, f64)> {
    use statrs::statistics::Statistics;
    let (rng, counts) = (&mut rng(draws), &mut Counts::default());
    let draw = |_| {
        engine.sample_counts(parameters, rng, counts);
        flatten(counts)
    };
    let draws: Vec<Vec<f64>> = (0..draws).map(draw).collect();
    let column = |index: usize| draws.iter().map(move |draw| draw[index]);
    (0..draws[0].len()).map(|index| (column(index).mean(), column(index).variance())).collect()
}
