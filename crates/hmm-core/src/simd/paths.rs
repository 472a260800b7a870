//! Draws the paths of all copies of a [`Program`]'s sequences at once, by running it backwards.
//!
//! Each product sums over a state. The copies that pass through an entry of its result are divided
//! among the terms of that sum, multinomially. Copies in one state at the end of a shared prefix or
//! word are alike from there on, so they are divided together, whichever sequences they belong to.

use super::program::{Memory, Program, Step};
use super::rows::Rows;
use super::{LANES, Section};
use crate::Generator;
use crate::counts::add_to;
use crate::random::multinomial;

/// Takes the `copies` in each entry of `vector × matrix` back to the vector's entries, which it
/// returns, and adds their `moves` through the matrix.
fn retrace<const W: usize>(
    vector: &[f64; W],
    matrix: &Rows<W>,
    copies: [f64; W],
    moves: &mut Rows<W>,
    rng: &mut Generator,
) -> [f64; W] {
    let (mut sources, shares) = ([0.0; W], &mut [0.0; W][..matrix.len()]);
    for (to, copies) in copies.into_iter().enumerate().filter(|(_, copies)| *copies > 0.0) {
        for ((share, weight), row) in shares.iter_mut().zip(vector).zip(matrix) {
            *share = weight * row[to];
        }
        multinomial(copies, rng, shares);
        add_to(&mut sources, shares);
        moves.iter_mut().zip(&*shares).for_each(|(row, share)| row[to] += share);
    }
    sources
}

/// Retraces steps whose results stand from `first` on. The pairs hold vectors, then matrices.
fn retrace_steps<const W: usize>(
    states: usize,
    steps: &[Step],
    first: usize,
    (vectors, words): (&Rows<W>, &Rows<W>),
    (copies, moves): (&mut Rows<W>, &mut Rows<W>),
    rng: &mut Generator,
) {
    for (index, step) in steps.iter().enumerate().rev() {
        let (source, word) = (step.source as usize, step.word as usize * states);
        let (matrix, moves) = (&words[word..][..states], &mut moves[word..]);
        let sources = retrace(&vectors[source], matrix, copies[first + index], moves, rng);
        add_to(&mut copies[source], &sources);
    }
}

impl Section {
    /// Draws the states where prefixes meet suffixes, and then those of the prefixes.
    #[inline(never)]
    pub(super) fn draw<const W: usize>(
        &self,
        states: usize,
        values: &Memory<'_, W>,
        counts: &mut Memory<'_, W>,
        rng: &mut Generator,
    ) {
        let (mut next, shares) = (self.vectors(), &mut [0.0; W][..states]);
        counts.prefixes[1..next].fill([0.0; W]);
        let mut meetings = self.meetings.iter().zip(&self.weights);
        for &(end, count) in &self.ends {
            for (&group, weights) in meetings.by_ref().take(count as usize) {
                let (end, first) = (end as usize, group as usize * states);
                for lane in (0..LANES).filter(|&lane| weights.0[lane] > 0.0) {
                    for (state, share) in shares.iter_mut().enumerate() {
                        *share = values.prefixes[end][state] * values.groups[first + state].0[lane];
                    }
                    multinomial(weights.0[lane], rng, shares);
                    add_to(&mut counts.prefixes[end], shares);
                    let suffix = counts.groups[first..].iter_mut();
                    suffix.zip(&*shares).for_each(|(copies, share)| copies.0[lane] += share);
                }
            }
        }
        for stage in self.stages.iter().rev() {
            next -= stage.steps.len();
            let counts = (&mut *counts.prefixes, &mut *counts.words);
            retrace_steps(states, &stage.steps, next, (values.prefixes, values.words), counts, rng);
        }
    }
}

impl Program {
    /// Draws the states within suffixes and words, which leaves counts for the symbols alone.
    #[inline(never)]
    pub(super) fn draw<const W: usize>(
        &self,
        states: usize,
        values: &Memory<'_, W>,
        counts: &mut Memory<'_, W>,
        rng: &mut Generator,
    ) {
        let of_suffixes = (&mut *counts.suffixes, &mut *counts.transposes);
        let (steps, vectors) = (&self.suffix_steps, (&*values.suffixes, &*values.transposes));
        retrace_steps(states, steps, self.symbols, vectors, of_suffixes, rng);
        for (index, pair) in self.pairs.iter().enumerate().rev() {
            let [first, second] = pair.map(|part| usize::from(part) * states);
            let (word, matrix) = (self.symbols + index, &values.words[second..][..states]);
            for from in 0..states {
                let (row, copies) = (first + from, counts.words[word * states + from]);
                let moves = &mut counts.words[second..];
                let sources = retrace(&values.words[row], matrix, copies, moves, rng);
                add_to(&mut counts.words[row], &sources);
            }
        }
    }
}
