//! Timing a call within this process.

use std::hint::black_box;
use std::time::Instant;

use cpu_time::ProcessTime;

/// A batch lasts about this long, so that reading the clock costs nothing beside it.
const BATCH_SECONDS: f64 = 1e-3;

/// The CPU seconds of one call: the median over batches that last `budget` seconds in all.
pub fn cpu_seconds<T>(budget: f64, call: impl FnMut() -> T) -> f64 {
    let start = ProcessTime::now();
    seconds(|| start.elapsed().as_secs_f64(), budget, call)
}

/// The same by the wall clock, for work on several threads.
pub fn wall_seconds<T>(budget: f64, call: impl FnMut() -> T) -> f64 {
    let start = Instant::now();
    seconds(|| start.elapsed().as_secs_f64(), budget, call)
}

fn seconds<T>(now: impl Fn() -> f64, budget: f64, mut call: impl FnMut() -> T) -> f64 {
    let mut batch = |calls: usize| {
        let start = now();
        (0..calls).for_each(|_| drop(black_box(call())));
        (now() - start) / calls as f64
    };
    // The first call warms the buffers, and counts only if it is too slow to repeat often.
    let first = batch(1);
    if first > 10.0 * budget {
        return first.min(batch(1));
    }
    let mut times = vec![batch(1)];
    let calls = (BATCH_SECONDS / times[0].max(1e-7)).ceil() as usize;
    while now() < budget {
        times.push(batch(calls));
    }
    median(times)
}

/// The middle value, or the lower of two.
pub fn median(mut values: Vec<f64>) -> f64 {
    values.sort_by(f64::total_cmp);
    values[(values.len() - 1) / 2]
}
