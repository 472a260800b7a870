//! All vector code. Instructions are chosen at run time, and no vector type leaves this module.
//!
//! Eight sequences advance side by side, one a lane, at every vector level. A *row* is one step of
//! all eight; a buffer holds one [`Lanes`] a state for each row in turn.

mod cells;
mod emit;
mod math;
mod program;
mod recursions;
mod rows;

use std::sync::LazyLock;

use fearless_simd::prelude::*;
use fearless_simd::{Level, f64x8};

pub(crate) use cells::{add_each, weighted_sums};
pub(crate) use emit::{Codes, count_moves, count_symbols, expand_masks, exponentiate, look_up};
pub(crate) use program::{MAX_WORD_STATES, Program, Section, Stage, Step, Totals};
pub(crate) use recursions::{Ending, Front, LaneGenerator, backward, forward, sample};

/// The number of sequences that advance together.
pub(crate) const LANES: usize = 8;

/// Below this total, what has underflowed since the last rescaling might have mattered.
const SAFE_TOTAL: f64 = 1e-150;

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

    /// `avx512`, `avx2`, `sse4.2` or `baseline`.
    pub fn name(self) -> &'static str {
        self.name
    }
}
