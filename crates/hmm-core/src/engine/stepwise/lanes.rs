//! The likelihood and the expected counts of a stepwise model, eight lanes at a time.
//!
//! The lanes of a batch are different sequences or pieces. With subject levels they are one sequence at
//! different levels.

use std::array::from_fn;
use std::cell::RefCell;
use std::ops::Range;

use bytemuck::{cast_slice, cast_slice_mut};
use rayon::prelude::*;

use super::levels::Quadrature;
use super::weights::Weights;
use crate::engine::layout::{Batch, Layout};
use crate::engine::links::Links;
use crate::engine::observed::Observed;
use crate::engine::scaled::SAFE_TRANSITION;
use crate::model::Stretch;
use crate::simd::{Flows, LANES, Lanes, Lattice, exponentiate, on_vectors, sized};
use crate::{Channel, Counts, Model, Parameters, VectorLevel};

/// Short batches are weighed together up to this many rows, which spreads the cost of each call.
const GROUP_ROWS: usize = 40;

/// A thread's working memory.
#[derive(Default)]
struct Buffers {
    chances: Vec<Lanes>,
    densities: Vec<Lanes>,
    /// The logarithm taken out of each row's densities.
    shifts: Vec<Lanes>,
    levels: Vec<Lanes>,
    filtered: Vec<Lanes>,
    scales: Vec<Lanes>,
    future: Vec<Lanes>,
    by_chance: Vec<Lanes>,
    by_density: Vec<Lanes>,
}

thread_local!(static BUFFERS: RefCell<Buffers> = RefCell::default());

/// Underflow may have cost accuracy.
struct Underflow;

/// Some consecutive batches, on one thread.
struct Group<'a> {
    level: VectorLevel,
    weights: &'a Weights<'a>,
    channels: &'a [Channel],
    rows: Range<usize>,
    buffers: &'a mut Buffers,
}

fn zeroed(buffer: &mut Vec<Lanes>, length: usize) {
    buffer.clear();
    buffer.resize(length, Lanes::ZERO);
}

impl Group<'_> {
    fn cells(&self) -> Range<usize> {
        self.rows.start * LANES..self.rows.end * LANES
    }

    fn load_chances(&mut self) -> Result<(), Underflow> {
        let stretch = Stretch { channels: self.channels, cells: self.cells(), levels: &[] };
        let (Buffers { chances, shifts, .. }, rows) = (&mut *self.buffers, self.rows.len());
        let chances = cast_slice_mut(sized(chances, self.weights.states().pow(2) * rows));
        self.weights.write_chances(&stretch, chances, cast_slice_mut(sized(shifts, rows)));
        let is_safe = on_vectors(
            #[inline(always)]
            || chances.iter().fold(true, |safe, &chance| safe & (chance >= SAFE_TRANSITION)),
        );
        // A first state may be ruled out, since every later one can still be reached.
        let starts_only = || {
            self.weights.model.pair_width() == 0
                && self
                    .weights
                    .parameters
                    .transition()
                    .iter()
                    .all(|&chance| chance >= SAFE_TRANSITION)
        };
        if is_safe || starts_only() { Ok(()) } else { Err(Underflow) }
    }

    fn load_densities(&mut self, levels: Option<Lanes>) {
        let (cells, rows) = (self.cells(), self.rows.len());
        let Buffers { densities, shifts, levels: all, .. } = &mut *self.buffers;
        all.clear();
        if let Some(levels) = levels {
            all.resize(rows, levels);
        }
        let stretch = Stretch { channels: self.channels, cells, levels: cast_slice(all) };
        let densities = cast_slice_mut(sized(densities, self.weights.histories() * rows));
        self.weights.write_log_densities(&stretch, densities);
        exponentiate(densities, cast_slice_mut(sized(shifts, rows)));
    }

    /// The forward pass from the starts in `filtered`, and each lane's logarithm taken out of them.
    fn forward(
        &mut self,
        batch: &Batch,
        starts: usize,
        kept_rows: usize,
    ) -> Result<Lanes, Underflow> {
        let Buffers { chances, densities, shifts, filtered, scales, .. } = &mut *self.buffers;
        let (Weights { edges, nodes, .. }, first) =
            (self.weights, batch.rows.start - self.rows.start);
        let lattice = Lattice {
            level: self.level,
            edges,
            nodes: *nodes,
            chances,
            densities,
            stride: self.rows.len(),
            first,
        };
        let filtered = sized(filtered, kept_rows * starts * nodes);
        let mut logs =
            lattice.forward(starts, filtered, sized(scales, batch.rows.len())).ok_or(Underflow)?;
        shifts[first..][..batch.rows.len()]
            .iter()
            .for_each(|shift| crate::counts::add_to(&mut logs.0, &shift.0));
        Ok(logs)
    }

    /// Filters a batch, and returns each lane's log-likelihood. Lanes that continue a sequence have an `entry`.
    fn filter(&mut self, batch: &Batch, entry: &[Lanes]) -> Result<Lanes, Underflow> {
        let (nodes, rows) = (self.weights.nodes, batch.rows.len());
        let first = sized(&mut self.buffers.filtered, nodes);
        if entry.is_empty() {
            first.fill(Lanes::ZERO)
        } else {
            first.copy_from_slice(entry)
        }
        first[0].0 = from_fn(|lane| if batch.opens(lane) { 1.0 } else { first[0].0[lane] });
        let logs = self.forward(batch, 1, rows + 1)?;
        let last = &self.buffers.filtered[rows * nodes..][..nodes];
        Ok(Lanes(from_fn(|lane| {
            logs.0[lane] + last.iter().map(|weight| weight.0[lane]).sum::<f64>().ln()
        })))
    }

    /// Writes a batch's transfer matrices, and returns the log-likelihood taken out of them.
    fn transfer(&mut self, batch: &Batch, matrix: &mut [Lanes]) -> Result<f64, Underflow> {
        let nodes = self.weights.nodes;
        zeroed(&mut self.buffers.filtered, matrix.len());
        self.buffers.filtered.iter_mut().step_by(nodes + 1).for_each(|weight| *weight = Lanes::ONE);
        let logs = self.forward(batch, nodes, 2)?;
        matrix.copy_from_slice(
            &self.buffers.filtered[batch.rows.len() % 2 * matrix.len()..][..matrix.len()],
        );
        Ok(weighted(&logs, &batch.weights))
    }

    /// Adds the flows of the batch that was filtered last, for so many `copies` of each lane.
    fn smooth(&mut self, batch: &Batch, exit: &[Lanes], copies: &Lanes) {
        let Buffers { chances, densities, filtered, scales, future, by_chance, by_density, .. } =
            &mut *self.buffers;
        let (Weights { edges, nodes, .. }, rows) = (self.weights, batch.rows.len());
        let (future, last) = (sized(future, 2 * nodes), &filtered[rows * nodes..][..*nodes]);
        if exit.is_empty() {
            future.fill(Lanes::ONE)
        } else {
            future[..*nodes].copy_from_slice(exit)
        }
        for lane in 0..LANES {
            let total: f64 =
                last.iter().zip(&*future).map(|(past, next)| past.0[lane] * next.0[lane]).sum();
            future.iter_mut().for_each(|weight| weight.0[lane] *= copies.0[lane] / total);
        }
        let (stride, first) = (self.rows.len(), batch.rows.start - self.rows.start);
        let lattice =
            Lattice { level: self.level, edges, nodes: *nodes, chances, densities, stride, first };
        lattice.backward(filtered, &scales[..rows], future, Flows { by_chance, by_density });
    }

    fn clear_flows(&mut self) {
        zeroed(&mut self.buffers.by_chance, self.weights.states().pow(2) * self.rows.len());
        zeroed(&mut self.buffers.by_density, self.weights.histories() * self.rows.len());
    }

    fn absorb_densities(&mut self, counts: &mut Counts) {
        let stretch = Stretch {
            channels: self.channels,
            cells: self.cells(),
            levels: cast_slice(&self.buffers.levels),
        };
        self.weights.absorb_densities(&stretch, cast_slice(&self.buffers.by_density), counts);
        self.buffers.by_density.fill(Lanes::ZERO);
    }

    fn absorb_chances(&mut self, counts: &mut Counts) {
        let stretch = Stretch { channels: self.channels, cells: self.cells(), levels: &[] };
        let Buffers { chances, by_chance, shifts, .. } = &mut *self.buffers;
        let (chances, scratch) = (cast_slice(&chances[..by_chance.len()]), cast_slice_mut(shifts));
        self.weights.absorb_chances(&stretch, chances, cast_slice_mut(by_chance), scratch, counts);
    }

    /// The log-likelihood of the batches that hold whole sequences. `ends` gives those of pieces.
    fn run<'b>(
        &mut self,
        batches: impl Iterator<Item = (&'b Batch, (&'b [Lanes], &'b [Lanes]))>,
        counts: Option<&mut Counts>,
    ) -> Result<f64, Underflow> {
        self.load_densities(None);
        let mut log_likelihood = 0.0;
        for (batch, (entry, exit)) in batches {
            let logs = self.filter(batch, entry)?;
            log_likelihood += if entry.is_empty() { weighted(&logs, &batch.weights) } else { 0.0 };
            if counts.is_some() {
                self.smooth(batch, exit, &batch.weights);
            }
        }
        counts.into_iter().for_each(|counts| self.absorb_densities(counts));
        Ok(log_likelihood)
    }

    /// The same for one subject.
    fn run_subject(
        &mut self,
        batch: &Batch,
        counts: Option<&mut Counts>,
    ) -> Result<f64, Underflow> {
        let padded = |values: &[f64], rest: f64| {
            Lanes(from_fn(|lane| values.get(lane).copied().unwrap_or(rest)))
        };
        let Quadrature { levels, shares, log_likelihood, .. } =
            Quadrature::new(self.weights.level_resolution, |levels, logs| {
                for (levels, logs) in levels.chunks(LANES).zip(logs.chunks_mut(LANES)) {
                    self.load_densities(Some(padded(levels, levels[0])));
                    logs.copy_from_slice(&self.filter(batch, &[])?.0[..logs.len()]);
                }
                Ok(())
            })?;
        if let Some(counts) = counts {
            for (levels, shares) in levels.chunks(LANES).zip(shares.chunks(LANES)) {
                self.load_densities(Some(padded(levels, levels[0])));
                self.filter(batch, &[])?;
                self.smooth(
                    batch,
                    &[],
                    &Lanes(padded(shares, 0.0).0.map(|share| share * batch.weights.0[0])),
                );
                self.absorb_densities(counts);
            }
        }
        Ok(batch.weights.0[0] * log_likelihood)
    }
}

fn weighted(logs: &Lanes, weights: &Lanes) -> f64 {
    Lanes(from_fn(|lane| logs.0[lane] * weights.0[lane])).sum()
}

struct Pass<'a> {
    level: VectorLevel,
    layout: &'a Layout,
    weights: Weights<'a>,
}

impl Pass<'_> {
    /// Runs `job` on some consecutive batches, with their chances loaded.
    fn with_group<T>(
        &self,
        batches: &[Batch],
        job: impl FnOnce(&mut Group<'_>) -> Result<T, Underflow>,
    ) -> Result<T, Underflow> {
        let Observed::Cells(channels) = &self.layout.observed else { return Err(Underflow) };
        let rows = batches[0].rows.start..batches[batches.len() - 1].rows.end;
        BUFFERS.with_borrow_mut(|buffers| {
            let mut group =
                Group { level: self.level, weights: &self.weights, channels, rows, buffers };
            group.load_chances()?;
            job(&mut group)
        })
    }

    /// Ties the pieces of cut sequences together, and returns the log-likelihood of those sequences.
    fn link(&self, links: &mut Links, looks_ahead: bool, threaded: bool) -> Result<f64, Underflow> {
        let (layout, nodes) = (self.layout, self.weights.nodes);
        links.reset(layout.linked, nodes);
        let transfer = |(matrix, batch): (&mut [Lanes], &Batch)| {
            self.with_group(std::slice::from_ref(batch), |group| {
                group.load_densities(None);
                group.transfer(batch, matrix)
            })
        };
        let scales: Result<Vec<f64>, _> = match threaded {
            true => links
                .transfers
                .par_chunks_mut(nodes * nodes)
                .zip(&layout.batches)
                .map(transfer)
                .collect(),
            false => links
                .transfers
                .chunks_mut(nodes * nodes)
                .zip(&layout.batches)
                .map(transfer)
                .collect(),
        };
        let mut log_likelihood = scales?.iter().sum();
        for pieces in &layout.series {
            log_likelihood += links.filter(pieces.clone());
            if looks_ahead {
                links.close(pieces.clone(), None);
            }
        }
        Ok(log_likelihood)
    }

    fn run_chunk(
        &self,
        mut chunk: Range<usize>,
        links: &Links,
        mut counts: Option<&mut Counts>,
    ) -> Result<f64, Underflow> {
        let (Layout { batches, linked, .. }, mut log_likelihood) = (self.layout, 0.0);
        let has_subjects = self.weights.model.terms().has_subjects();
        chunk.start = chunk.start.max(if counts.is_some() { 0 } else { *linked });
        while let Some(first) = chunk.next() {
            let is_near = |&next: &usize| {
                !has_subjects && batches[next].rows.end - batches[first].rows.start <= GROUP_ROWS
            };
            chunk.start += chunk.clone().take_while(is_near).count();
            let ends =
                |index: usize| if index < *linked { links.ends(index) } else { (&[][..], &[][..]) };
            log_likelihood += self.with_group(&batches[first..chunk.start], |group| {
                if counts.is_some() {
                    group.clear_flows();
                }
                let own = match has_subjects {
                    true => group.run_subject(&batches[first], counts.as_deref_mut())?,
                    false => group.run(
                        (first..chunk.start).map(|at| (&batches[at], ends(at))),
                        counts.as_deref_mut(),
                    )?,
                };
                counts.iter_mut().for_each(|counts| group.absorb_chances(counts));
                Ok(own)
            })?;
        }
        Ok(log_likelihood)
    }
}

/// The log-likelihood less its constant, with any expected `counts`; `None` if underflow may have cost accuracy.
pub(in crate::engine) fn run_on_lanes(
    (level, threaded): (VectorLevel, bool),
    layout: &Layout,
    (model, parameters): (&Model, &Parameters),
    links: &mut Links,
    mut counts: Option<&mut Counts>,
) -> Option<f64> {
    let pass = Pass { level, layout, weights: Weights::new(model, parameters) };
    let mut log_likelihood = pass.link(links, counts.is_some(), threaded).ok()?;
    counts.iter_mut().for_each(|counts| counts.reset(model, parameters.states()));
    let empty = counts.as_deref();
    let run = |chunk: &Range<usize>| {
        let mut own = empty.cloned();
        Some((pass.run_chunk(chunk.clone(), links, own.as_mut()).ok()?, own))
    };
    let parts: Option<Vec<_>> = match threaded {
        true => layout.chunks.par_iter().map(run).collect(),
        false => layout.chunks.iter().map(run).collect(),
    };
    for (own, own_counts) in parts? {
        log_likelihood += own;
        counts.iter_mut().zip(own_counts).for_each(|(counts, own)| counts.add(&own));
    }
    log_likelihood.is_finite().then_some(log_likelihood)
}
