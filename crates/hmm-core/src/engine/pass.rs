//! One pass over batches, on one thread.

use std::cell::RefCell;
use std::ops::Range;

use super::emission::{Emitter, TILE, tiles};
use super::layout::{Batch, Layout};
use super::links::Links;
use super::spread::spread;
use crate::simd::{self, Ending, Front, LANES, LaneGenerator, Lanes, sized};
use crate::{Counts, Generator, MAX_STATES, random};

/// The exit of a sequence that nothing follows.
static FREE_EXIT: [Lanes; MAX_STATES] = [Lanes::ONE; MAX_STATES];

/// What a pass computes beside the likelihood.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Job {
    Likelihood,
    Expect,
    /// With the seed of the chunks' streams.
    Sample(u64),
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

#[derive(Default)]
struct Buffers {
    densities: Vec<Lanes>,
    filtered: Vec<Lanes>,
    scratch: Vec<Lanes>,
    flows: Vec<Lanes>,
    transposed: Vec<f64>,
    masks: Vec<u8>,
    fronts: Vec<Front>,
}

thread_local!(static BUFFERS: RefCell<Buffers> = RefCell::default());

#[derive(Clone, Copy)]
pub(super) struct Pass<'a> {
    pub layout: &'a Layout,
    pub emitter: Emitter<'a>,
}

impl Pass<'_> {
    fn states(&self) -> usize {
        self.emitter.parameters.states()
    }

    /// Starts a pass from the initial distribution in opening lanes, and else from `continuing(state, lane)`.
    fn start(&self, batch: &Batch, front: &mut Front, continuing: impl Fn(usize, usize) -> f64) {
        front.start(
            self.emitter.parameters.initial().iter().map(|&initial| Lanes([initial; LANES])),
        );
        for lane in (0..LANES).filter(|&lane| batch.opening != u8::MAX && !batch.opens(lane)) {
            front
                .predicted
                .iter_mut()
                .enumerate()
                .for_each(|(state, predicted)| predicted.0[lane] = continuing(state, lane));
        }
    }

    /// Writes the transfer matrices of a batch of pieces, and returns the log-likelihood divided out
    /// of them. It runs one pass from each state until they have forgotten their starts, then one alone.
    pub fn transfer(&self, batch: &Batch, matrices: &mut [Lanes]) -> f64 {
        let (states, Emitter { level, parameters, .. }) = (self.states(), self.emitter);
        BUFFERS.with_borrow_mut(|buffers| {
            let fronts = sized(&mut buffers.fronts, states);
            for (from, front) in fronts.iter_mut().enumerate() {
                self.start(batch, front, |to, _| parameters.row(from)[to]);
            }
            let (mut shift, mut ratios, mut running) =
                (Lanes::ZERO, [Lanes::ONE; MAX_STATES], states);
            for tile in tiles(batch.rows.clone()) {
                let size = tile.len() * states;
                let (densities, copy) = sized(&mut buffers.densities, 2 * size).split_at_mut(size);
                let filtered = sized(&mut buffers.filtered, size);
                self.emitter.densities(tile, &mut buffers.scratch, densities, &mut shift);
                for (from, front) in fronts[..running].iter_mut().enumerate().rev() {
                    // A pass rescales its densities, so only the last may have the originals.
                    let densities = if from == 0 {
                        &mut *densities
                    } else {
                        copy.copy_from_slice(densities);
                        &mut *copy
                    };
                    simd::forward(level, parameters.transition(), front, densities, filtered);
                    matrices[from * states..][..states].copy_from_slice(&filtered[size - states..]);
                }
                if running > 1 && fronts[1..].iter().all(|front| is_proportional(front, &fronts[0]))
                {
                    fronts
                        .iter()
                        .zip(&mut ratios)
                        .for_each(|(front, ratio)| *ratio = relative(front, &fronts[0], true));
                    running = 1;
                }
            }
            for from in 1..states {
                let (source, ratio) = if running == 1 {
                    (0, ratios[from])
                } else {
                    (from, relative(&fronts[from], &fronts[0], false))
                };
                for to in 0..states {
                    let end = matrices[source * states + to];
                    matrices[from * states + to] =
                        Lanes(std::array::from_fn(|lane| end.0[lane] * ratio.0[lane]));
                }
            }
            let scale = |lane: usize| {
                batch.weights.0[lane]
                    * (shift.0[lane] + fronts[0].exponent.0[lane] * std::f64::consts::LN_2)
            };
            if fronts.iter().any(|front| front.underflowed) {
                f64::NAN
            } else {
                (0..LANES).map(scale).sum()
            }
        })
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
            tally.counts.reset(self.emitter.model, states);
            tally.by_symbol.clear();
            tally.by_symbol.resize(self.layout.symbols() * states, 0.0);
        }
        let mut generators = if let Job::Sample(seed) = job {
            let mut rng = random::stream(seed, &[chunk as u64]);
            Some((LaneGenerator::new(&mut rng), rng))
        } else {
            None
        };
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
                    None => self.smooth(batch, ending, buffers, tally),
                    // A lane's path costs about a fortieth of the K² binomial draws that serve any number.
                    Some((_, rng))
                        if batch
                            .weights
                            .0
                            .iter()
                            .any(|&weight| weight > (40 * states * states) as f64) =>
                    {
                        self.sample_heavy(batch, rng, buffers, tally)
                    }
                    Some((rng, _)) => {
                        self.sample(batch, ending, rng, buffers, tally, observer.is_some())
                    }
                }
                if let Some(observer) = &mut observer {
                    self.observe(batch, buffers, observer);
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
        let front = &mut sized(&mut buffers.fronts, 1)[0];
        self.start(batch, front, |to, lane| {
            entry
                .iter()
                .enumerate()
                .map(|(from, entry)| entry.0[lane] * parameters.row(from)[to])
                .sum()
        });
        let rows = if job == Job::Likelihood { TILE } else { batch.rows.len() };
        let densities = sized(&mut buffers.densities, rows * states);
        let (before, filtered) =
            sized(&mut buffers.filtered, (rows + 1) * states).split_at_mut(states);
        if entry.is_empty() {
            before.fill(Lanes::ZERO)
        } else {
            before.copy_from_slice(entry)
        }
        let mut shift = Lanes::ZERO;
        for tile in tiles(batch.rows.clone()) {
            let (kept, size) = ((tile.start - batch.rows.start) * states, tile.len() * states);
            let densities = &mut densities[if job == Job::Expect { kept } else { 0 }..][..size];
            let filtered = &mut filtered[if job == Job::Likelihood { 0 } else { kept }..][..size];
            self.emitter.densities(tile, &mut buffers.scratch, densities, &mut shift);
            simd::forward(level, parameters.transition(), front, densities, filtered);
        }
        if front.underflowed {
            f64::NAN
        } else {
            front.log_likelihood(level, &shift, &batch.weights)
        }
    }

    /// Adds the state weights that `buffers.densities` holds for a whole batch to the statistics.
    fn absorb(&self, batch: &Batch, buffers: &mut Buffers, tally: &mut Tally) {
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
                Lanes(std::array::from_fn(
                    |lane| if batch.opens(lane) { first.0[lane] } else { 0.0 },
                ))
                .sum();
        }
        self.absorb(batch, buffers, tally);
    }

    /// Draws a path for each copy of each lane. With `keep`, the last ones stay in `buffers.densities`.
    fn sample(
        &self,
        batch: &Batch,
        ending: Ending<'_>,
        rng: &mut LaneGenerator,
        buffers: &mut Buffers,
        tally: &mut Tally,
        keep: bool,
    ) {
        let (states, rows, Emitter { level, parameters, .. }) =
            (self.states(), batch.rows.len(), self.emitter);
        let (entry, filtered) = buffers.filtered[..(rows + 1) * states].split_at(states);
        // The zeros after the last row let moves be counted in whole words.
        let stride = rows.next_multiple_of(8) + 1;
        let masks = sized(&mut buffers.masks, stride * states);
        masks.fill(0);
        let mut copies = batch.weights;
        while copies.0.iter().any(|&left| left > 0.0) {
            simd::sample(
                level,
                parameters.transition(),
                Ending { weights: &copies, ..ending },
                filtered,
                rng,
                masks,
            );
            copies.0.iter_mut().for_each(|left| *left -= 1.0);
            simd::count_moves(level, masks, stride, &mut tally.counts.transition);
            for (to, first) in masks.iter().step_by(stride).enumerate() {
                tally.counts.initial[to] += f64::from((first & batch.opening).count_ones());
                for lane in (0..LANES).filter(|lane| {
                    first & !batch.opening != 0 && (first & !batch.opening) >> lane & 1 == 1
                }) {
                    entry.iter().enumerate().for_each(|(from, entry)| {
                        tally.counts.transition[from * states + to] += entry.0[lane]
                    });
                }
            }
            for tile in tiles(batch.rows.clone()) {
                let row = tile.start - batch.rows.start;
                let weights = &mut buffers.densities[if keep { row * states } else { 0 }..]
                    [..tile.len() * states];
                simd::expand_masks(level, &masks[row..], stride, states, weights);
                self.emitter.absorb(
                    tile,
                    weights,
                    &mut buffers.scratch,
                    &mut tally.by_symbol,
                    &mut tally.counts,
                );
            }
        }
    }

    /// Draws the paths of lanes with many copies, by dividing the copies at each step.
    fn sample_heavy(
        &self,
        batch: &Batch,
        rng: &mut Generator,
        buffers: &mut Buffers,
        tally: &mut Tally,
    ) {
        let (states, transition) = (self.states(), self.emitter.parameters.transition());
        let weights = &mut buffers.densities[..batch.rows.len() * states];
        weights.fill(Lanes::ZERO);
        for lane in (0..LANES).filter(|&lane| batch.weights.0[lane] > 0.0) {
            let weigh = |row: usize, next: Option<usize>, out: &mut [f64]| {
                for (state, (weight, filtered)) in
                    out.iter_mut().zip(&buffers.filtered[(row + 1) * states..]).enumerate()
                {
                    *weight = filtered.0[lane]
                        * next.map_or(1.0, |next| transition[state * states + next]);
                }
            };
            let visit = |row: usize, copies: &[f64]| {
                weights[row * states..]
                    .iter_mut()
                    .zip(copies)
                    .for_each(|(weight, &copies)| weight.0[lane] = copies)
            };
            spread(
                batch.lane(lane).len(),
                batch.weights.0[lane],
                Some(rng),
                &mut tally.counts,
                weigh,
                visit,
            );
        }
        self.absorb(batch, buffers, tally);
    }

    fn observe(&self, batch: &Batch, buffers: &Buffers, observer: Observer<'_>) {
        let states = self.states();
        let (mut filtered, mut shares) = ([0.0; MAX_STATES], [0.0; MAX_STATES]);
        for lane in 0..LANES {
            let per_copy = batch.weights.0[lane].recip();
            let rows = buffers.filtered[states..]
                .chunks_exact(states)
                .zip(buffers.densities.chunks_exact(states));
            for (step, (forward, weights)) in batch.lane(lane).zip(rows) {
                for state in 0..states {
                    (filtered[state], shares[state]) =
                        (forward[state].0[lane], weights[state].0[lane] * per_copy);
                }
                observer(step, &filtered[..states], &shares[..states]);
            }
        }
    }
}

/// Whether two passes now differ by a factor alone, to rounding.
fn is_proportional(a: &Front, b: &Front) -> bool {
    a.predicted.iter().zip(&b.predicted).all(|(ours, theirs)| {
        (0..LANES).fold(true, |close, lane| {
            let (ours, theirs) = (ours.0[lane] * b.total.0[lane], theirs.0[lane] * a.total.0[lane]);
            close & ((ours - theirs).abs() <= 1e-13 * theirs)
        })
    })
}

/// The scale of `a` over that of `b`, with or without their remaining totals.
fn relative(a: &Front, b: &Front, with_totals: bool) -> Lanes {
    let totals = |lane: usize| if with_totals { a.total.0[lane] / b.total.0[lane] } else { 1.0 };
    Lanes(std::array::from_fn(|lane| {
        2_f64.powi((a.exponent.0[lane] - b.exponent.0[lane]) as i32) * totals(lane)
    }))
}
