//! One chain's own search for modes, upward in K, and on subsamples first when the data are large.

use std::ops::Range;

use hmm_core::{Engine, Generator, Parameters};
use hmm_mcmc::mode::{Mode, Objective};
use hmm_mcmc::{Stop, Stopped, Workspace};
use rand::RngExt;
use rand::seq::SliceRandom;
use serde::{Deserialize, Serialize};

use super::starts;

/// Data whose gradient takes more work than this are searched on a subsample first.
const LARGE: f64 = 2e6;
/// Each subsample is this many times the one before.
const GROWTH: f64 = 8.0;
/// Long sequences are subsampled in windows of this many steps.
const WINDOW: usize = 500;
/// Modes whose heights differ by less than this are taken to be the same.
pub(super) const SAME_HEIGHT: f64 = 0.15;

/// Climbs a little from every start, further from the better ones, and to the top from the best two.
pub(super) fn race(
    starts: Vec<Parameters>,
    workspace: &mut Workspace,
    stop: Stop<'_>,
) -> Result<Vec<Mode>, Stopped> {
    let gradient = starts.first().map_or(1.0, |start| workspace.costs(start.states()).expectation);
    let patience = (4e9 / gradient).clamp(50.0, 500.0) as usize;
    let states = starts.first().map_or(1, Parameters::states);
    let finalists = if gradient > LARGE || states > 12 { 1 } else { 2 };
    // With many parameters, the last fraction of a nat takes most of a climb.
    let tolerance = 0.005 * (states as f64 / 12.0).max(1.0).powi(2);
    let heats = [
        (if gradient < 2e4 { 20 } else { 10 }, starts.len().div_ceil(2).min(5)),
        (25, finalists),
        (patience, finalists),
    ];
    let (mut runners, mut modes) = (starts, Vec::new());
    for (iterations, survivors) in heats {
        if runners.len() <= finalists && iterations < patience {
            continue;
        }
        modes = runners
            .iter()
            .map(|start| {
                Mode::climb(start, Objective::Mass, iterations, tolerance, workspace, stop)
            })
            .collect::<Result<_, _>>()?;
        modes.sort_by(|a, b| b.height.total_cmp(&a.height));
        modes.dedup_by(|lower, higher| higher.height - lower.height < 0.01);
        modes.truncate(survivors);
        runners = modes.iter().map(|mode| mode.parameters.clone()).collect();
    }
    Ok(modes)
}

/// Of the best modes with 1, 2, ... states, the most states whose last one adds clearly more to the
/// likelihood than a spare state would. A spare state makes no sharp mode of its own, though by
/// chance it can pass at a `strictness` of 1.
pub(super) fn supported<'a>(
    modes: impl Iterator<Item = &'a Mode> + Clone,
    engine: &Engine,
    strictness: f64,
) -> usize {
    let pays = |(smaller, larger): &(&Mode, &Mode)| {
        let parameters =
            engine.model().dimension(larger.states()) - engine.model().dimension(smaller.states());
        larger.log_likelihood - smaller.log_likelihood
            > strictness * (0.5 * parameters as f64 + 3.0)
    };
    modes.clone().zip(modes.skip(1)).filter(pays).last().map_or(1, |(_, larger)| larger.states())
}

/// About one in `thinning` of the data, picked at random.
fn subsample(engine: &Engine, thinning: f64, rng: &mut Generator) -> Option<Engine> {
    let windows = |(steps, weight): (Range<usize>, u64)| {
        steps
            .clone()
            .step_by(WINDOW)
            .map(move |start| (start..steps.end.min(start + WINDOW), weight))
    };
    let picked: Vec<_> = engine
        .panel()
        .spans()
        .flat_map(windows)
        .filter(|_| rng.random::<f64>() * thinning < 1.0)
        .collect();
    Engine::new(engine.panel().select(&picked).ok()?, engine.model())
        .ok()
        .map(|engine| engine.with_threads(false))
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Search {
    /// The best modes with 1, 2, ... states, best first.
    modes: Vec<Vec<Mode>>,
    /// How many of them have been climbed on the present sample.
    done: usize,
    /// The present sample is one in `GROWTH` to this power of the data.
    coarseness: i32,
    /// The most states that a smaller sample called for.
    carried: usize,
    /// Its number among the searches.
    index: usize,
    seed: u64,
}

impl Search {
    pub fn new(engine: &Engine, index: usize, most_states: usize, seed: u64) -> Self {
        let excess = engine.costs(most_states.min(4)).expectation / LARGE;
        let coarseness = if excess > 1.0 { (1.0 + excess.log(GROWTH)).round() as i32 } else { 0 };
        Self { modes: Vec::new(), done: 0, coarseness, carried: 0, index, seed }
    }

    /// The best modes with `states` states on all the data, best first.
    pub fn modes(&self, states: usize) -> &[Mode] {
        if self.coarseness == 0 && (1..=self.done).contains(&states) {
            &self.modes[states - 1]
        } else {
            &[]
        }
    }

    fn supported(&self, engine: &Engine) -> usize {
        supported(self.modes[..self.done].iter().map(|modes| &modes[0]), engine, 1.0)
    }

    fn has_finished_sample(&self, engine: &Engine, wanted: &Range<usize>) -> bool {
        let lookahead =
            if self.coarseness == 0 && engine.costs(self.done.max(1)).expectation > LARGE / 4.0 {
                1
            } else {
                2
            };
        self.done >= (self.supported(engine) + lookahead).min(wanted.end).max(wanted.start)
    }

    /// Whether it has reached `wanted.start` states, and `wanted.end` or as many as the data call for.
    pub fn is_finished(&self, engine: &Engine, wanted: &Range<usize>) -> bool {
        self.coarseness == 0 && self.has_finished_sample(engine, wanted)
    }

    /// Searches one more K.
    pub fn advanced(
        &self,
        engine: &Engine,
        wanted: &Range<usize>,
        stop: Stop<'_>,
    ) -> Result<Self, Stopped> {
        let mut next = self.clone();
        if self.has_finished_sample(engine, wanted) {
            if self.coarseness == 0 {
                return Ok(next);
            }
            (next.carried, next.done, next.coarseness) =
                (self.supported(engine), 0, self.coarseness - 1);
        }
        let sampling = &mut hmm_core::random::stream(next.seed, &[next.coarseness as u64]);
        let sample = if next.coarseness > 0 {
            subsample(engine, GROWTH.powi(next.coarseness), sampling)
        } else {
            None
        };
        let workspace = &mut Workspace::new(sample.as_ref().unwrap_or(engine));
        let rng =
            &mut hmm_core::random::stream(next.seed, &[next.coarseness as u64, next.done as u64]);
        let mut starts = next.starts(workspace, rng);
        // Far past the states that the data call for, every start ends about as high as any other.
        let is_idle = next.done >= next.supported(engine) + 3
            && workspace.costs(next.done + 1).expectation > 3e4;
        let found = if is_idle {
            vec![Mode::climb(&starts.swap_remove(0), Objective::Mass, 30, 0.1, workspace, stop)?]
        } else {
            race(starts, workspace, stop)?
        };
        next.modes.resize(next.modes.len().max(next.done + 1), Vec::new());
        next.modes[next.done] = found;
        next.done += 1;
        Ok(next)
    }

    fn starts(&self, workspace: &mut Workspace, rng: &mut Generator) -> Vec<Parameters> {
        let (states, gradient) = (self.done + 1, workspace.costs(self.done + 1).expectation);
        let (model, known) =
            (workspace.model(), self.modes.get(self.done).map_or(&[][..], Vec::as_slice));
        let mut found: Vec<Parameters> =
            known.iter().take(1).map(|mode| mode.parameters.clone()).collect();
        if states == 1 {
            // The workspace's own proposal is a neutral single state.
            found.extend(found.is_empty().then(|| workspace.proposal.clone()));
        } else if states > self.carried {
            let (smaller, effort) =
                (&self.modes[states - 2][0].parameters, (1e5 / gradient).clamp(1.0, 3.0) as usize);
            let mut parents: Vec<usize> = (0..states - 1).collect();
            // On large data the searches share out the states to split, by their first parameter.
            let count = if gradient > LARGE && !known.is_empty() && states > 3 {
                parents.sort_by(|&a, &b| smaller.emission(a)[0].total_cmp(&smaller.emission(b)[0]));
                parents.rotate_left(self.index * (states - 1) / 4 % (states - 1));
                states / 2
            } else {
                parents.shuffle(rng);
                if gradient > LARGE { states - 1 } else { (states - 1).max(2 * effort) }
            };
            found.extend(
                parents
                    .iter()
                    .cycle()
                    .take(count.min(16))
                    .map(|&parent| starts::divided(model, smaller, parent, rng)),
            );
            if known.is_empty() && gradient <= LARGE {
                found.push(starts::enlarged(model, smaller, rng));
                found.extend(
                    (0..=effort).map(|_| {
                        starts::scattered(model, &self.modes[0][0].parameters, states, rng)
                    }),
                );
            }
        }
        found
    }
}
