//! The largest tables that are read.

/// Categories of one channel.
pub const CATEGORIES: usize = 1_000;
/// Text labels of one channel when no family is given.
pub const INFERRED_CATEGORIES: usize = 50;
/// Levels of one covariate.
pub const COVARIATE_LEVELS: usize = 50;
/// Channels.
pub const CHANNELS: usize = 200;
/// Steps in all sequences, gaps included.
pub const STEPS: usize = 500_000_000;
/// Steps from one row of a sequence to the next.
pub const GAP: usize = 1_000_000;
/// A count or a number of trials.
pub const COUNT: u64 = 1_000_000_000_000;
/// The size of a Gaussian value, and the inverse of the least spread, so that squares stay in range.
pub const MAGNITUDE: f64 = 1e140;

pub(super) fn check_steps(steps: usize) -> super::Result<()> {
    if steps > STEPS {
        super::error::refuse!(
            "the data have more than {STEPS} steps, gaps included, which is the limit; \
             check the times, or use `step`"
        );
    }
    Ok(())
}

/// An empty vector with room for `steps`, or a refusal: gaps can make a small file a large panel.
pub(super) fn room_for<T>(steps: usize) -> super::Result<Vec<T>> {
    let mut room = Vec::new();
    if room.try_reserve_exact(steps).is_err() {
        super::error::refuse!("there is not enough memory for {steps} steps, gaps included");
    }
    Ok(room)
}
