//! All vector code. Instructions are chosen at run time, and no vector type leaves this module.
//!
//! Eight sequences advance side by side, one a lane, at every vector level. A *row* is one step of
//! all eight; a buffer holds one [`Lanes`] a state for each row in turn.

mod cells;
mod columns;
mod emit;
mod lattice;
mod math;
mod paths;
mod program;
mod recursions;
mod rows;
mod sampling;
mod section;
mod serial;
mod transfer;

use std::sync::LazyLock;

use fearless_simd::prelude::*;
use fearless_simd::{Level, f64x8};

pub(crate) use cells::{add_each, add_shifted, shifted_scores, weighted_scores, weighted_sums};
pub(crate) use columns::{combine, dots, exponentiate, on_vectors, softmax};
pub(crate) use emit::{Coded, Codes, FEW_SYMBOLS, Source, count_symbols};
pub(crate) use lattice::{Edge, Flows, Lattice};
pub(crate) use math::{exp_each, only_if, scalar_polynomial};
pub use math::{scalar_exp, scalar_ln};
pub(crate) use program::{MAX_WORD_STATES, Program, Step, Totals};
pub(crate) use recursions::{Ending, Front, backward, forward};
pub(crate) use sampling::{LaneGenerator, count_pairs, expand_masks, sample};
pub(crate) use section::{STAGE_DEPTH, Section, Stage};
pub(crate) use serial::{Walker, pad_matrix};
pub(crate) use transfer::Transfer;

/// The number of sequences that advance together.
pub(crate) const LANES: usize = 8;

/// Rows between rescalings of the forward variables.
const RESCALE_EVERY: usize = 8;
/// Below this total, what has underflowed since the last rescaling might have mattered.
const SAFE_TOTAL: f64 = 1e-150;

/// Up to this many states, the number is a compile-time constant and the variables stay in registers.
const UNROLLED: usize = 10;

/// Runs `$job` where the level [is wide](VectorLevel::is_wide). Sparing old processors their own copy
/// of every specialised kernel halves the build time.
macro_rules! dispatch_wide {
    ($level:expr, $simd:ident => $job:expr) => {{
        #[cfg(target_arch = "x86_64")]
        let result = match ($level.level.as_avx512(), $level.level.as_avx2()) {
            (Some($simd), _) => $simd.vectorize(#[inline(always)] || $job),
            (_, Some($simd)) => $simd.vectorize(#[inline(always)] || $job),
            _ => unreachable!("the caller has checked the level"),
        };
        #[cfg(not(target_arch = "x86_64"))]
        let result = dispatch!($level.level, $simd => $job);
        result
    }};
}
use dispatch_wide;

/// Calls `kernel::<_, N>(simd, states, ..)`, where `N` is `states` or else bounds it.
macro_rules! with_states {
    ($level:expr, $states:expr, $kernel:ident($($argument:expr),*)) => {{
        macro_rules! exactly {
            ($known:literal) => {
                $crate::simd::dispatch_wide!($level, simd => $kernel::<_, $known>(simd, $known, $($argument),*))
            };
        }
        match ($states, $level.is_wide()) {
            (2, true) => exactly!(2),
            (3, true) => exactly!(3),
            (4, true) => exactly!(4),
            (5, true) => exactly!(5),
            (6, true) => exactly!(6),
            (7, true) => exactly!(7),
            (8, true) => exactly!(8),
            (9, true) => exactly!(9),
            (10, true) => exactly!(10),
            (states @ ..=16, _) => dispatch!($level.level, simd => $kernel::<_, 16>(simd, states, $($argument),*)),
            (states, _) => dispatch!($level.level, simd => $kernel::<_, { $crate::MAX_STATES }>(simd, states, $($argument),*)),
        }
    }};
}
use with_states;

/// A small matrix's copy in `spare`, which no store can alias and so can stay in registers.
#[inline(always)]
fn held<'a, const N: usize>(matrix: &'a [f64], spare: &'a mut [f64; 16]) -> &'a [f64] {
    if N > 4 {
        return matrix;
    }
    spare[..N * N].copy_from_slice(matrix);
    &spare[..N * N]
}

#[inline(always)]
fn total<S: Simd>(values: &[f64x8<S>]) -> f64x8<S> {
    let (pairs, odd) = values.as_chunks();
    let Some(([a, b], pairs)) = pairs.split_first() else { return odd[0] };
    let mut total = *a + *b;
    for &[a, b] in pairs {
        total += a + b;
    }
    if let [last] = odd { total + *last } else { total }
}

/// Grows a buffer to at least `length` and returns that much of it, with stale contents.
pub(crate) fn sized<T: Clone + Default>(buffer: &mut Vec<T>, length: usize) -> &mut [T] {
    if buffer.len() < length {
        buffer.resize(length, T::default());
    }
    &mut buffer[..length]
}

/// One number a lane.
#[derive(Clone, Copy, Debug, Default, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C, align(64))]
pub(crate) struct Lanes(pub [f64; LANES]);

impl Lanes {
    pub const ZERO: Self = Self([0.0; LANES]);
    pub const ONE: Self = Self([1.0; LANES]);

    pub fn sum(&self) -> f64 {
        let [a, b, c, d, e, f, g, h] = self.0;
        ((a + e) + (c + g)) + ((b + f) + (d + h))
    }

    #[inline(always)]
    fn load<S: Simd>(&self, simd: S) -> f64x8<S> {
        f64x8::load_array_ref(simd, &self.0)
    }

    #[inline(always)]
    fn store<S: Simd>(&mut self, value: f64x8<S>) {
        value.store_array(&mut self.0);
    }
}

/// A set of vector instructions that this processor has.
#[derive(Clone, Copy, Debug)]
pub struct VectorLevel {
    level: Level,
    name: &'static str,
}

impl VectorLevel {
    /// The fastest level, which is what every [`Engine`](crate::Engine) starts with.
    pub fn best() -> Self {
        static BEST: LazyLock<VectorLevel> = LazyLock::new(|| VectorLevel::available()[0]);
        *BEST
    }

    /// Every level that runs here, fastest first.
    pub fn available() -> Vec<Self> {
        let best = Level::new();
        #[cfg(any(target_arch = "x86", target_arch = "x86_64"))]
        let levels = [
            ("avx512", best.as_avx512().map(Level::Avx512)),
            ("avx2", best.as_avx2().map(Level::Avx2)),
            ("sse4.2", best.as_sse4_2().map(Level::Sse4_2)),
            ("baseline", Some(Level::baseline())),
        ];
        #[cfg(not(any(target_arch = "x86", target_arch = "x86_64")))]
        let levels = [("baseline", Some(best))];
        levels.into_iter().filter_map(|(name, level)| Some(Self { level: level?, name })).collect()
    }

    /// Whether it has kernels for each small number of states: AVX2 or better, or any level off x86-64.
    fn is_wide(self) -> bool {
        #[cfg(target_arch = "x86_64")]
        return self.level.as_avx2().is_some();
        #[cfg(not(target_arch = "x86_64"))]
        true
    }

    /// `avx512`, `avx2`, `sse4.2` or `baseline`.
    pub fn name(self) -> &'static str {
        self.name
    }
}
