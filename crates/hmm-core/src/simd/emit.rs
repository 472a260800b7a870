//! Emission densities into row buffers, and state weights out of them.

use bytemuck::cast_slice;
use fearless_simd::prelude::*;
use fearless_simd::{dispatch, f64x8};

use super::{LANES, Lanes, VectorLevel, math};

/// The symbol in each lane of a row. Symbol 0 is a step with nothing observed.
pub(crate) type Codes = [u16; LANES];

/// Up to this many symbols, a comparison with each beats indexing lane by lane.
const FEW_SYMBOLS: usize = 6;

#[inline(always)]
fn load_codes<S: Simd>(simd: S, codes: &Codes) -> fearless_simd::u64x8<S> {
    fearless_simd::u64x8::from_fn(
        simd,
        #[inline(always)]
        |lane| u64::from(codes[lane]),
    )
}

/// Rows of at most two symbols beside the missing one, with the table of their densities.
#[derive(Clone, Copy)]
pub(crate) struct Binary<'a> {
    pub table: &'a [Lanes],
    pub codes: &'a [Codes],
}

impl Binary<'_> {
    pub const SYMBOLS: usize = 3;

    #[inline(always)]
    pub(super) fn look_up<S: Simd>(self, simd: S, row: usize, densities: &mut [Lanes]) {
        let (codes, table) = (load_codes(simd, &self.codes[row]), &self.table[..densities.len()]);
        let (is_one, is_two) = (codes.simd_eq(1), codes.simd_eq(2));
        for (density, Lanes([_, one, two, ..])) in densities.iter_mut().zip(table) {
            let lower = is_one.select(f64x8::splat(simd, *one), f64x8::splat(simd, 1.0));
            density.store(is_two.select(f64x8::splat(simd, *two), lower));
        }
    }
}

/// Turns log densities, state by state, into densities, row by row. Each step is divided by its
/// largest density, whose logarithm goes to `shifts`.
pub(crate) fn exponentiate(
    level: VectorLevel,
    logs: &[Lanes],
    densities: &mut [Lanes],
    shifts: &mut [Lanes],
) {
    let rows = shifts.len();
    let states = logs.len() / rows;
    dispatch!(level.level, simd => {
        shifts.copy_from_slice(&logs[..rows]);
        for of_state in logs.chunks_exact(rows).skip(1) {
            for (shift, log) in shifts.iter_mut().zip(of_state) {
                shift.store(shift.load(simd).max(log.load(simd)));
            }
        }
        for (state, of_state) in logs.chunks_exact(rows).enumerate() {
            for ((row, log), shift) in densities.chunks_exact_mut(states).zip(of_state).zip(&*shifts) {
                row[state].store(math::exp(log.load(simd) - shift.load(simd)));
            }
        }
    });
}

/// Fills rows with each lane's entry of `table`, which holds every symbol's density state by state.
pub(crate) fn look_up(
    level: VectorLevel,
    table: &[Lanes],
    symbols: usize,
    codes: &[Codes],
    densities: &mut [Lanes],
) {
    let states = densities.len() / codes.len();
    dispatch!(level.level, simd => {
        let rows = densities.chunks_exact_mut(states).zip(codes);
        #[cfg(target_arch = "x86_64")]
        if let (Some(avx512), true) = (simd.level().as_avx512(), symbols <= 2 * LANES) {
            let upper = if symbols > LANES { &table[states..] } else { table };
            for (row, codes) in rows {
                for ((density, low), high) in row.iter_mut().zip(table).zip(upper) {
                    permute(avx512, low, high, codes, density);
                }
            }
            return;
        }
        for (row, codes) in rows {
            if symbols <= Binary::SYMBOLS {
                Binary { table, codes: std::slice::from_ref(codes) }.look_up(simd, 0, row);
                continue;
            }
            let mut columns = [cast_slice::<_, f64>(table); LANES];
            for (column, &code) in columns.iter_mut().zip(codes) {
                let first = usize::from(code) / LANES * states * LANES + usize::from(code) % LANES;
                *column = &column[first..][..(states - 1) * LANES + 1];
            }
            for (state, density) in row.iter_mut().enumerate() {
                density.store(f64x8::from_fn(simd, #[inline(always)] |lane| columns[lane][state * LANES]));
            }
        }
    });
}

#[cfg(target_arch = "x86_64")]
fearless_simd::kernel!(
    #[inline(always)]
    fn permute(avx512: Avx512, low: &Lanes, high: &Lanes, codes: &Codes, out: &mut Lanes) {
        use std::arch::x86_64::{_mm512_cvtepu16_epi64, _mm512_permutex2var_pd};
        let index =
            _mm512_cvtepu16_epi64(fearless_simd::u16x8::load_array_ref(avx512, codes).into());
        let picked =
            _mm512_permutex2var_pd(low.load(avx512).into(), index, high.load(avx512).into());
        out.store(f64x8::simd_from(avx512, picked));
    }
);

/// Adds each step's state weights to the counts of its symbol, kept symbol by symbol.
pub(crate) fn count_symbols(
    level: VectorLevel,
    codes: &[Codes],
    weights: &[Lanes],
    counts: &mut [f64],
) {
    let states = weights.len() / codes.len();
    dispatch!(level.level, simd => {
        if counts.len() > FEW_SYMBOLS * states {
            for (row, codes) in weights.chunks_exact(states).zip(codes) {
                for (lane, &code) in codes.iter().enumerate() {
                    let counts = &mut counts[usize::from(code) * states..][..states];
                    counts.iter_mut().zip(row).for_each(|(count, weight)| *count += weight.0[lane]);
                }
            }
            return;
        }
        let zero = f64x8::splat(simd, 0.0);
        for (symbol, counts) in counts.chunks_exact_mut(states).enumerate().skip(1) {
            for (pair, counts) in counts.chunks_mut(2).enumerate() {
                let (first, second) = (2 * pair, 2 * pair + counts.len() - 1);
                let mut sums = [zero; 2];
                for (row, codes) in weights.chunks_exact(states).zip(codes) {
                    let matches = load_codes(simd, codes).simd_eq(symbol as u64);
                    sums[0] += matches.select(row[first].load(simd), zero);
                    sums[1] += matches.select(row[second].load(simd), zero);
                }
                for (count, sum) in counts.iter_mut().zip(sums) {
                    *count += sum.reduce_sum();
                }
            }
        }
    });
}
