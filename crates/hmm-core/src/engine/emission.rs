//! Between families and recursions: densities for rows, and statistics from the rows' state weights.

use std::ops::Range;

use bytemuck::{cast_slice, cast_slice_mut};

use super::observed::{Alphabet, Observed};
use crate::model::Stretch;
use crate::simd::{self, Coded, LANES, Lanes, Source, sized};
use crate::{Channel, Counts, Model, Parameters, VectorLevel};

/// Rows handled at a time, so that they stay in the fastest cache.
pub(super) const TILE: usize = 64;

/// The tiles of a run of rows.
pub(super) fn tiles(rows: Range<usize>) -> impl Iterator<Item = Range<usize>> {
    rows.clone().step_by(TILE).map(move |start| start..rows.end.min(start + TILE))
}

/// Writes the log densities of a run of cells, less their constants, state by state.
pub(super) fn log_densities(
    model: &Model,
    parameters: &Parameters,
    channels: &[Channel],
    cells: Range<usize>,
    out: &mut [f64],
) {
    out.fill(0.0);
    let stretch = Stretch { channels, cells, levels: &[] };
    for (state, out) in out.chunks_exact_mut(stretch.cells.len()).enumerate() {
        model.add_log_density(parameters, &[state], &stretch, out);
    }
}

/// Adds a run of cells, with their weights in one state, to that state's statistics.
pub(super) fn accumulate(
    model: &Model,
    parameters: &Parameters,
    channels: &[Channel],
    cells: Range<usize>,
    state: usize,
    weights: &[f64],
    counts: &mut Counts,
) {
    model.accumulate(
        parameters,
        &[state],
        &Stretch { channels, cells, levels: &[] },
        weights,
        counts,
    );
}

/// Every symbol's density in every state, divided by its largest.
#[derive(Clone, Debug, Default)]
pub(super) struct Table {
    /// Rows of eight symbols.
    densities: Vec<Lanes>,
    logs: Vec<Lanes>,
    shifts: Vec<Lanes>,
}

impl Table {
    /// Fills the table, and returns what the division takes out of the log-likelihood.
    pub fn fill(
        &mut self,
        level: VectorLevel,
        model: &Model,
        parameters: &Parameters,
        alphabet: &Alphabet,
    ) -> f64 {
        let rows = alphabet.symbols.div_ceil(LANES);
        let size = rows * parameters.states();
        let (logs, shifts) = (sized(&mut self.logs, size), sized(&mut self.shifts, rows));
        log_densities(model, parameters, &alphabet.channels, 0..rows * LANES, cast_slice_mut(logs));
        Source::Logs(logs, rows).fill(level, sized(&mut self.densities, size), shifts);
        cast_slice::<_, f64>(shifts)
            .iter()
            .zip(&alphabet.frequencies)
            .map(|(shift, frequency)| shift * frequency)
            .sum()
    }

    pub fn densities(&self) -> &[Lanes] {
        &self.densities
    }

    /// Turns counts of each symbol in each state, kept symbol by symbol, into statistics.
    pub fn accumulate(
        &mut self,
        model: &Model,
        parameters: &Parameters,
        alphabet: &Alphabet,
        by_symbol: &[f64],
        counts: &mut Counts,
    ) {
        let weights = &mut cast_slice_mut(&mut self.logs)[..alphabet.symbols];
        for state in 0..parameters.states() {
            weights
                .iter_mut()
                .zip(by_symbol[state..].iter().step_by(parameters.states()))
                .for_each(|(weight, count)| *weight = *count);
            accumulate(
                model,
                parameters,
                &alphabet.channels,
                0..alphabet.symbols,
                state,
                weights,
                counts,
            );
        }
    }
}

/// The emissions of one set of parameters.
#[derive(Clone, Copy)]
pub(super) struct Emitter<'a> {
    pub level: VectorLevel,
    pub model: &'a Model,
    pub parameters: &'a Parameters,
    pub observed: &'a Observed,
    pub table: &'a Table,
    /// The densities of the first rows, if they are known. Their shifts are already counted.
    pub kept: &'a [Lanes],
}

impl<'a> Emitter<'a> {
    /// What the densities of a tile of rows are made from; `None` if they were kept, and are now in `out`.
    pub fn source<'b>(
        &self,
        rows: Range<usize>,
        scratch: &'b mut Vec<Lanes>,
        out: &mut [Lanes],
    ) -> Option<Source<'b>>
    where
        'a: 'b,
    {
        let states = self.parameters.states();
        if let Some(kept) = self.kept.get(rows.start * states..rows.end * states) {
            out.copy_from_slice(kept);
            return None;
        }
        Some(match self.observed {
            Observed::Symbols { codes, alphabet: Alphabet { symbols, .. } } => {
                Source::Coded(Coded {
                    table: &self.table.densities,
                    symbols: *symbols,
                    codes: &codes[rows],
                })
            }
            Observed::Cells(channels) => {
                let (logs, cells) =
                    (sized(scratch, out.len()), rows.start * LANES..rows.end * LANES);
                log_densities(self.model, self.parameters, channels, cells, cast_slice_mut(logs));
                Source::Logs(logs, rows.len())
            }
        })
    }

    /// Writes the densities of a tile of rows, and adds to `shift` the logarithms divided out of them.
    pub fn densities(
        &self,
        rows: Range<usize>,
        scratch: &mut Vec<Lanes>,
        out: &mut [Lanes],
        shift: &mut Lanes,
    ) {
        let shifts = &mut [Lanes::ZERO; TILE][..rows.len()];
        if let Some(source) = self.source(rows, scratch, out) {
            source.fill(self.level, out, shifts);
            shifts.iter().for_each(|row| crate::counts::add_to(&mut shift.0, &row.0));
        }
    }

    /// Adds a tile of rows' state weights to `by_symbol` if there are symbols, and else to `counts`.
    pub fn absorb(
        &self,
        rows: Range<usize>,
        weights: &[Lanes],
        scratch: &mut Vec<Lanes>,
        by_symbol: &mut [f64],
        counts: &mut Counts,
    ) {
        match self.observed {
            Observed::Symbols { codes, .. } => {
                simd::count_symbols(self.level, &codes[rows], weights, by_symbol)
            }
            Observed::Cells(channels) => {
                let (states, of_state) = (self.parameters.states(), sized(scratch, rows.len()));
                for state in 0..states {
                    of_state
                        .iter_mut()
                        .zip(weights.chunks_exact(states))
                        .for_each(|(weight, row)| *weight = row[state]);
                    accumulate(
                        self.model,
                        self.parameters,
                        channels,
                        rows.start * LANES..rows.end * LANES,
                        state,
                        cast_slice(of_state),
                        counts,
                    );
                }
            }
        }
    }
}
