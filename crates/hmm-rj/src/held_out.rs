//! The predictive density of sequences that say too much for a posterior's draws to score them.

use hmm_core::{Engine, Error, Panel, random, simplex};
use hmm_mcmc::Stop;
use hmm_mcmc::predict::HeldOut;
use rand::RngExt;

use crate::{Settings, evidence};

/// The error wanted on each P(K | y). Only the sum over K matters here, so it need be no finer than
/// the error of one log evidence.
const PRECISION: f64 = 0.05;

/// The logarithm of a density, with its Monte Carlo error.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct LogDensity {
    /// The estimate.
    pub value: f64,
    /// Its standard error.
    pub mcse: f64,
}

/// Completes `by_draws`, the [`held_out`](hmm_mcmc::predict::held_out) density of `new` under a fit
/// of `fitted` with `settings`.
///
/// Each unreliable sequence y gets log p(fitted, y) − log p(fitted), with both terms summed over all
/// allowed K by [`evidence()`]. That takes seconds a sequence, and holds even if y shows states that
/// the fitted data do not. `report` hears the share of the work that will be done when the present
/// piece ends. The result is `None` if an evidence does not converge before `stop` ends it.
pub fn held_out_by_evidence(
    by_draws: &HeldOut,
    new: &Panel,
    fitted: &Engine,
    settings: &Settings,
    stop: Stop<'_>,
    mut report: impl FnMut(f64),
) -> Result<Option<LogDensity>, Error> {
    let (mut value, mut variance) = (by_draws.log_density, by_draws.mcse.powi(2));
    if by_draws.unreliable.is_empty() {
        return Ok(Some(LogDensity { value, mcse: by_draws.mcse }));
    }
    fitted.model().check(new)?;
    let mut weigh = |engine: &Engine, piece: usize| {
        report((piece + 1) as f64 / (by_draws.unreliable.len() + 1) as f64);
        let seed = random::stream(settings.seed, &[piece as u64]).random();
        let states = settings.states.clone();
        let settings = Settings { states, seed, precision: PRECISION, ..Settings::default() };
        summed_evidence(engine, &settings, stop)
    };
    let Some(alone) = weigh(fitted, 0)? else { return Ok(None) };
    let mut copies = 0.0;
    for (own, piece) in by_draws.unreliable.iter().zip(1..) {
        let added = new.select(&[(new.span(own.sequence), 1)])?;
        let engine = Engine::new(fitted.panel().joined(&added)?, fitted.model())?;
        let Some(together) = weigh(&engine, piece)? else { return Ok(None) };
        value += own.weight * (together.value - alone.value);
        variance += (own.weight * together.mcse).powi(2);
        copies += own.weight;
    }
    // Every sequence shares the one error of the fitted data's evidence.
    variance += (copies * alone.mcse).powi(2);
    Ok(Some(LogDensity { value, mcse: variance.sqrt() }))
}

/// log Σ p(y | K) over the allowed K.
fn summed_evidence(
    engine: &Engine,
    settings: &Settings,
    stop: Stop<'_>,
) -> Result<Option<LogDensity>, Error> {
    let found = evidence(engine, settings, stop, |_| ())?;
    let known: Option<(Vec<f64>, Vec<f64>)> =
        found.states.iter().map(|state| state.log_evidence.zip(state.se)).collect();
    let Some((mut shares, errors)) = known.filter(|_| found.converged) else { return Ok(None) };
    let value = simplex::normalize_logs(&mut shares);
    // One K's evidence may be built on another's, so their errors are added as if they moved together.
    let mcse = shares.iter().zip(errors).map(|(share, error)| share * error).sum();
    Ok(Some(LogDensity { value, mcse }))
}
