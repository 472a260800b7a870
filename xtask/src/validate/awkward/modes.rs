//! Whether a fit has missed the mode, or the K, that a climb from the truth finds.

use hmm_core::Parameters;
use hmm_rj::StateProbability;

use super::case::Case;
use super::climb::{Summit, climb, height, most_log_mass};
use crate::Result;
use crate::validate::capped::ALLOWED;

/// The nats by which the fit's mode may lie below the climb's, or one bound cross another.
const SLACK: f64 = 2.0;
/// A K or a mode with less than this share has no mass.
pub const NO_MASS: f64 = 0.01;

/// How the fit's mode stands to the climb's, with the nats by which it lies below.
#[derive(Clone, Copy, Debug)]
pub enum Mode {
    /// It is about as high, or higher.
    Reached(f64),
    /// It is lower, but the climb's has no mass beside it.
    Excused(f64),
    /// It is lower.
    Missed(f64),
}

impl Mode {
    pub fn gap(self) -> f64 {
        let (Self::Reached(gap) | Self::Excused(gap) | Self::Missed(gap)) = self;
        gap
    }
}

/// Judges the best mode that a fit `found` at the true K.
pub fn judge_mode(case: &Case, from_truth: &Summit, found: &Parameters) -> Result<Mode> {
    let gap = from_truth.height - height(&mut case.engine.clone(), found);
    if gap <= SLACK {
        return Ok(Mode::Reached(gap));
    }
    // Both masses are lower bounds of one kind, so their ratio is only an estimate.
    let log_ratio = from_truth.log_mass - climb(case, found)?.log_mass;
    Ok(if log_ratio < NO_MASS.ln() { Mode::Excused(gap) } else { Mode::Missed(gap) })
}

/// The nats by which the odds of the true K against the selected one are surely too low, if they are.
///
/// `draws` are those at the selected K. If that is the true K, the question is whether they have
/// left out a heavier mode.
pub fn missed_odds(
    case: &Case,
    from_truth: &Summit,
    [at_truth, selected]: [StateProbability; 2],
    draws: &[Parameters],
) -> Result<Option<f64>> {
    let least_log_odds = from_truth.log_mass - most_log_mass(&case.engine, draws)?;
    let most_stated = (at_truth.probability + ALLOWED * at_truth.mcse).max(NO_MASS);
    let excess = least_log_odds - (most_stated / selected.probability).ln();
    Ok((excess > SLACK).then_some(excess))
}
