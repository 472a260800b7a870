//! One pass over batches, on one thread.

use std::array::from_fn;
use std::cell::RefCell;
use std::ops::Range;

use super::draw::most_paths;
use super::emission::{Emitter, TILE, tiles};
use super::layout::{Batch, Layout};
use super::links::Links;
use crate::simd::{self, Ending, Front, LANES, LaneGenerator, Lanes, sized};
use crate::{Counts, Generator, MAX_STATES, Model, random};

/// The exit of a sequence that nothing follows.
static FREE_EXIT: [Lanes; MAX_STATES] = [Lanes::ONE; MAX_STATES];

/// What a pass computes beside the likelihood.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Job {
    Likelihood,
    /// The forward pass, of which an observer sees at least each sequence's last step.
    Filter,
    Expect,
    /// With the seed of the chunks' streams.
    Sample(u64),
}

impl Job {
    /// Whether it needs to know what follows a step.
    pub fn looks_ahead(self) -> bool {
        matches!(self, Self::Expect | Self::Sample(_))
    }

    /// The stream of the part that `keys` name, if the job draws.
    pub fn stream(self, keys: &[u64]) -> Option<Generator> {
        if let Self::Sample(seed) = self { Some(random::stream(seed, keys)) } else { None }
    }
}

/// Gets a step's filtered weights, in proportion only, and its share of copies in each state.
pub(super) type Observer<'a> = &'a mut dyn FnMut(usize, &[f64], &[f64]);

/// What one chunk adds up.
#[derive(Clone, Debug, Default)]
pub(super) struct Tally {
    /// NaN if underflow may have cost accuracy.
    pub log_likelihood: f64,
    pub counts: Counts,
    pub by_symbol: Vec<f64>,
}

impl Tally {
    pub fn clear(&mut self, model: &Model, states: usize, symbols: usize) {
        self.counts.reset(model, states);
        self.by_symbol.clear();
        self.by_symbol.resize(symbols * states, 0.0);
    }
}

/// A thread's working memory.
#[derive(Default)]
pub(super) struct Buffers {
    pub densities: Vec<Lanes>,
    pub filtered: Vec<Lanes>,
    pub scratch: Vec<Lanes>,
    pub flows: Vec<Lanes>,
    pub matrix: Vec<Lanes>,
    pub transposed: Vec<f64>,
    pub masks: Vec<u8>,
    pub front: Front,
    pub words: [Vec<Lanes>; 4],
}

thread_local!(pub(super) static BUFFERS: RefCell<Buffers> = RefCell::default());

#[derive(Clone, Copy)]
pub(super) struct Pass<'a> {
    pub layout: &'a Layout,
    pub emitter: Emitter<'a>,
}

impl Pass<'_> {
    pub fn states(&self) -> usize {
        self.emitter.parameters.states()
    }

    /// Runs a job over one chunk. The likelihood of pieces is left to their [`Links`].
    pub fn run(
        &self,
        job: Job,
        chunk: usize,
        links: &Links,
        tally: &mut Tally,
        mut observer: Option<Observer<'_>>,
    ) {
        let (states, parameters) = (self.states(), self.emitter.parameters);
        let mut batches: Range<usize> = self.layout.chunks[chunk].clone();
        tally.log_likelihood = 0.0;
        if job == Job::Likelihood {
            batches.start = batches.start.max(self.layout.linked);
        } else {
            tally.clear(self.emitter.model, states, self.layout.symbols());
        }
        let mut generators =
            job.stream(&[chunk as u64]).map(|mut rng| (LaneGenerator::new(&mut rng), rng));
        BUFFERS.with_borrow_mut(|buffers| {
            if job == Job::Expect {
                sized(&mut buffers.flows, states * states).fill(Lanes::ZERO);
                buffers.transposed.clear();
                buffers.transposed.extend(
                    (0..states).flat_map(|to| parameters.transition()[to..].iter().step_by(states)),
                );
            }
            for index in batches {
                let batch = &self.layout.batches[index];
                let (entry, exit) = if index < self.layout.linked {
                    links.ends(index)
                } else {
                    (&[][..], &FREE_EXIT[..states])
                };
                let log_likelihood = self.filter(job, batch, entry, buffers);
                tally.log_likelihood +=
                    if entry.is_empty() || log_likelihood.is_nan() { log_likelihood } else { 0.0 };
                if tally.log_likelihood.is_nan() {
                    return;
                }
                let ending = Ending { lengths: &batch.lengths, weights: &batch.weights, exit };
                match &mut generators {
                    None if job == Job::Likelihood => continue,
                    None if job == Job::Filter => {}
                    None => self.smooth(batch, ending, buffers, tally),
                    Some((_, rng)) if batch.heaviest() > most_paths(states) => {
                        self.sample_heavy(batch, rng, buffers, tally)
                    }
                    Some((rng, _)) => {
                        self.sample(batch, ending, rng, buffers, tally, observer.is_some())
                    }
                }
                if let Some(observer) = &mut observer {
                    self.observe(job, batch, buffers, observer);
                }
            }
            if job == Job::Expect {
                let moves = buffers
                    .flows
                    .iter()
                    .zip(parameters.transition())
                    .map(|(flow, probability)| flow.sum() * probability);
                tally
                    .counts
                    .transition
                    .iter_mut()
                    .zip(moves)
                    .for_each(|(count, moves)| *count += moves);
            }
        });
    }

    /// The forward pass. It keeps the rows that the job needs, with `entry` as the row before the first.
    fn filter(&self, job: Job, batch: &Batch, entry: &[Lanes], buffers: &mut Buffers) -> f64 {
        let (states, Emitter { level, parameters, .. }) = (self.states(), self.emitter);
        let front = &mut buffers.front;
        front.start(parameters.initial().iter().map(|&initial| Lanes([initial; LANES])));
        if batch.opening != u8::MAX {
            for (to, predicted) in front.predicted.iter_mut().enumerate() {
                let mut moved = Lanes::ZERO;
                for (from, entry) in entry.iter().enumerate() {
                    let chance = parameters.row(from)[to];
                    moved.0 = from_fn(|lane| moved.0[lane] + entry.0[lane] * chance);
                }
                predicted.0 =
                    from_fn(
                        |lane| if batch.opens(lane) { predicted.0[lane] } else { moved.0[lane] },
                    );
            }
        }
        let rows = if job == Job::Likelihood { TILE } else { batch.rows.len() };
        let densities = sized(&mut buffers.densities, rows * states);
        let (before, filtered) =
            sized(&mut buffers.filtered, (rows + 1) * states).split_at_mut(states);
        if entry.is_empty() {
            before.fill(Lanes::ZERO)
        } else {
            before.copy_from_slice(entry)
        }

        for tile in tiles(batch.rows.clone()) {
            let (kept, size) = ((tile.start - batch.rows.start) * states, tile.len() * states);
            let densities = &mut densities[if job == Job::Expect { kept } else { 0 }..][..size];
            let filtered = &mut filtered[if job == Job::Likelihood { 0 } else { kept }..][..size];
            let source = self.emitter.source(tile, &mut buffers.scratch, densities);
            simd::forward(level, parameters.transition(), front, source, densities, filtered);
        }
        if front.underflowed { f64::NAN } else { front.log_likelihood(level, &batch.weights) }
    }

    /// Adds the state weights that `buffers.densities` holds for a whole batch to the statistics.
    pub fn absorb(&self, batch: &Batch, buffers: &mut Buffers, tally: &mut Tally) {
        let weights = &buffers.densities[..batch.rows.len() * self.states()];
        for (tile, weights) in tiles(batch.rows.clone()).zip(weights.chunks(TILE * self.states())) {
            self.emitter.absorb(
                tile,
                weights,
                &mut buffers.scratch,
                &mut tally.by_symbol,
                &mut tally.counts,
            );
        }
    }

    fn smooth(&self, batch: &Batch, ending: Ending<'_>, buffers: &mut Buffers, tally: &mut Tally) {
        let weights = &mut buffers.densities[..batch.rows.len() * self.states()];
        simd::backward(
            self.emitter.level,
            &buffers.transposed,
            ending,
            &buffers.filtered,
            weights,
            &mut buffers.flows,
        );
        for (count, first) in tally.counts.initial.iter_mut().zip(&*weights) {
            *count +=
                Lanes(from_fn(|lane| if batch.opens(lane) { first.0[lane] } else { 0.0 })).sum();
        }
        self.absorb(batch, buffers, tally);
    }

    fn observe(&self, job: Job, batch: &Batch, buffers: &Buffers, observer: Observer<'_>) {
        let states = self.states();
        let (mut filtered, mut shares) = ([0.0; MAX_STATES], [0.0; MAX_STATES]);
        let (filtered, shares) = (&mut filtered[..states], &mut shares[..states]);
        for lane in 0..LANES {
            let (per_copy, steps) = (batch.weights.0[lane].recip(), batch.lane(lane));
            let first = if job == Job::Filter { steps.len().saturating_sub(1) } else { 0 };
            for row in first..steps.len() {
                let forward = &buffers.filtered[(row + 1) * states..][..states];
                let weights = &buffers.densities[row * states..][..states];
                for state in 0..states {
                    (filtered[state], shares[state]) =
                        (forward[state].0[lane], weights[state].0[lane] * per_copy);
                }
                observer(steps.start + row, filtered, shares);
            }
        }
    }
}
