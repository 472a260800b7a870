//! Emission densities into row buffers, and state weights out of them.

use bytemuck::cast_slice;
use fearless_simd::prelude::*;
use fearless_simd::{dispatch, f64x8};

use super::math::{self, each};
use super::{LANES, Lanes, VectorLevel, with_states};

/// The symbol in each lane of a row. Symbol 0 is a step with nothing observed.
pub(crate) type Codes = [u16; LANES];

/// Up to this many symbols, a comparison with each beats indexing lane by lane.
pub(crate) const FEW_SYMBOLS: usize = 8;
/// Up to this many, so does picking from each sixteen in turn.
#[cfg(target_arch = "x86_64")]
const PERMUTED_SYMBOLS: usize = 48;

#[inline(always)]
fn load_codes<S: Simd>(simd: S, codes: &Codes) -> fearless_simd::u64x8<S> {
    fearless_simd::u64x8::from_fn(
        simd,
        #[inline(always)]
        |lane| u64::from(codes[lane]),
    )
}

/// What the densities of some rows are made from.
#[derive(Clone, Copy)]
pub(crate) enum Source<'a> {
    Coded(Coded<'a>),
    /// Log densities, state by state and so many rows apart.
    Logs(&'a [Lanes], usize),
}

impl Source<'_> {
    /// The rows after the first `rows`.
    pub fn after(self, rows: usize) -> Self {
        match self {
            Self::Coded(coded) => Self::Coded(Coded { codes: &coded.codes[rows..], ..coded }),
            Self::Logs(logs, stride) => Self::Logs(&logs[rows..], stride),
        }
    }

    /// Writes the densities of all rows. Each step is divided by its largest, whose logarithm goes
    /// to `shifts`, unless the table has seen to that.
    pub fn fill(self, level: VectorLevel, densities: &mut [Lanes], shifts: &mut [Lanes]) {
        with_states!(level, densities.len() / shifts.len(), fill_rows(self, densities, shifts));
    }

    /// Writes the densities of one row, and returns their shift.
    #[inline(always)]
    pub(super) fn write<S: Simd>(self, simd: S, row: usize, densities: &mut [Lanes]) -> f64x8<S> {
        match self {
            Self::Coded(coded) => {
                coded.look_up(simd, row, densities);
                f64x8::splat(simd, 0.0)
            }
            Self::Logs(logs, rows) => exponentiate(simd, &logs[row..], rows, densities),
        }
    }
}

#[inline(always)]
fn fill_rows<S: Simd, const N: usize>(
    simd: S,
    states: usize,
    source: Source<'_>,
    densities: &mut [Lanes],
    shifts: &mut [Lanes],
) {
    for (row, shift) in shifts.iter_mut().enumerate() {
        shift.store(source.write(simd, row, &mut densities[row * states..][..states]));
    }
}

/// Turns logarithms that lie `stride` apart into densities over the largest, and returns its logarithm.
#[inline(always)]
fn exponentiate<S: Simd>(
    simd: S,
    logs: &[Lanes],
    stride: usize,
    densities: &mut [Lanes],
) -> f64x8<S> {
    let (last, mut largest) = (densities.len() - 1, logs[0].load(simd));
    for state in 1..last + 1 {
        largest = largest.max(logs[state * stride].load(simd));
    }
    for four in 0..last / 4 + 1 {
        // Where the number of states is a constant, the repeats of the last cost nothing.
        let states = each!([0; 4], at => (4 * four + at).min(last));
        let powers =
            math::exp(each!([largest; 4], at => logs[states[at] * stride].load(simd) - largest));
        for at in 0..4 {
            densities[states[at]].store(powers[at]);
        }
    }
    largest
}

/// Rows of symbols, with the table of their densities: for each eight symbols, a row a state.
#[derive(Clone, Copy)]
pub(crate) struct Coded<'a> {
    pub table: &'a [Lanes],
    pub symbols: usize,
    pub codes: &'a [Codes],
}

impl Coded<'_> {
    /// Writes the densities of one row.
    #[inline(always)]
    fn look_up<S: Simd>(self, simd: S, row: usize, densities: &mut [Lanes]) {
        let (Self { table, symbols, .. }, states) = (self, densities.len());
        let codes = load_codes(simd, &self.codes[row]);
        if symbols <= 3 {
            let (is_one, is_two) = (codes.simd_eq(1), codes.simd_eq(2));
            for (state, Lanes([_, one, two, ..])) in table[..states].iter().enumerate() {
                let lower = is_one.select(f64x8::splat(simd, *one), f64x8::splat(simd, 1.0));
                densities[state].store(is_two.select(f64x8::splat(simd, *two), lower));
            }
            return;
        }
        #[cfg(target_arch = "x86_64")]
        if let (Some(avx512), true) = (simd.level().as_avx512(), symbols <= PERMUTED_SYMBOLS) {
            let (low, high) =
                (&table[..states], &table[(symbols > LANES) as usize * states..][..states]);
            for state in 0..states {
                densities[state] = permute(avx512, &low[state], &high[state], &self.codes[row]);
            }
            let mut first = 2 * LANES;
            while first < symbols {
                let is_later = codes.simd_ge(first as u64);
                let [low, high] = [first, (first + LANES).min(symbols - 1)];
                let (low, high) = (
                    &table[low / LANES * states..][..states],
                    &table[high / LANES * states..][..states],
                );
                for state in 0..states {
                    let later = permute(avx512, &low[state], &high[state], &self.codes[row]);
                    densities[state]
                        .store(is_later.select(later.load(simd), densities[state].load(simd)));
                }
                first += 2 * LANES;
            }
            return;
        }
        let mut columns = [cast_slice::<_, f64>(table); LANES];
        for (column, &code) in columns.iter_mut().zip(&self.codes[row]) {
            let first = usize::from(code) / LANES * states * LANES + usize::from(code) % LANES;
            *column = &column[first..][..(states - 1) * LANES + 1];
        }
        for (state, density) in densities.iter_mut().enumerate() {
            density.store(f64x8::from_fn(
                simd,
                #[inline(always)]
                |lane| columns[lane][state * LANES],
            ));
        }
    }
}

#[cfg(target_arch = "x86_64")]
fearless_simd::kernel!(
    /// Each lane's entry among the sixteen of `low` and `high`, by the last four bits of its code.
    #[inline(always)]
    fn permute(avx512: Avx512, low: &Lanes, high: &Lanes, codes: &Codes) -> Lanes {
        use std::arch::x86_64::{_mm512_cvtepu16_epi64, _mm512_permutex2var_pd};
        let index =
            _mm512_cvtepu16_epi64(fearless_simd::u16x8::load_array_ref(avx512, codes).into());
        let picked =
            _mm512_permutex2var_pd(low.load(avx512).into(), index, high.load(avx512).into());
        Lanes(f64x8::simd_from(avx512, picked).to_array())
    }
);

/// Adds each step's state weights to the counts of its symbol, kept symbol by symbol.
pub(crate) fn count_symbols(
    level: VectorLevel,
    codes: &[Codes],
    weights: &[Lanes],
    counts: &mut [f64],
) {
    with_states!(level, weights.len() / codes.len(), count_rows(codes, weights, counts));
}

#[inline(always)]
fn count_rows<S: Simd, const N: usize>(
    simd: S,
    states: usize,
    codes: &[Codes],
    weights: &[Lanes],
    counts: &mut [f64],
) {
    if counts.len() > FEW_SYMBOLS * states {
        for (row, codes) in codes.iter().enumerate() {
            let row = &weights[row * states..][..states];
            for (lane, &code) in codes.iter().enumerate() {
                let counts = &mut counts[usize::from(code) * states..][..states];
                for state in 0..states {
                    counts[state] += row[state].0[lane];
                }
            }
        }
        return;
    }
    for symbol in 1..counts.len() / states {
        let sums = &mut [f64x8::splat(simd, 0.0); N][..states];
        for (row, codes) in codes.iter().enumerate() {
            let row = &weights[row * states..][..states];
            let matches = load_codes(simd, codes).simd_eq(symbol as u64);
            for state in 0..states {
                sums[state] = matches.select(sums[state] + row[state].load(simd), sums[state]);
            }
        }
        for state in 0..states {
            counts[symbol * states + state] += sums[state].reduce_sum();
        }
    }
}
