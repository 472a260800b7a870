//! Finds the highest modes that many starts lead to, at a fraction of the cost of climbing from each.

use std::ops::Range;

use hmm_core::{Engine, Generator, Parameters};
use hmm_mcmc::mode::{Mode, Objective};
use hmm_mcmc::{Stop, Stopped, Workspace};
use rand::RngExt;
use rayon::prelude::*;

/// Where a gradient takes more work than this, the first heat is run on a subsample.
pub(super) const LARGE: f64 = 2e6;
/// The work of a gradient on that subsample.
const SAMPLE_WORK: f64 = 3e5;
/// Long sequences are subsampled in windows of this many steps.
const WINDOW: usize = 500;
/// The iterations of each heat, and how many runners go on from it.
const HEATS: [(usize, usize); 2] = [(15, 6), (25, 3)];
const HEATS_OF_LARGE_DATA: [(usize, usize); 2] = [(30, 3), (4, 1)];
/// The work that a climb to the top may take, and its fewest and most iterations.
const FINAL_WORK: f64 = 2e9;
const FINAL_ITERATIONS: (f64, f64) = (40.0, 500.0);
/// A climb ends when it gains less than this for each parameter, since with many of them the last
/// fraction of a nat takes most of the time.
const TOLERANCE: f64 = 3e-4;
/// Runners this close in height are taken to be on the same path.
const TIE: f64 = 0.01;

/// A random part of the data, if all of them are too dear to try many starts on.
pub(super) fn subsample(engine: &Engine, states: usize, rng: &mut Generator) -> Option<Engine> {
    let work = engine.costs(states).expectation;
    if work <= LARGE {
        return None;
    }
    let mut picked: Vec<(Range<usize>, u64)> = Vec::new();
    for (steps, weight) in engine.panel().spans() {
        // A subject's level ties its whole sequence together.
        let window = if engine.model().terms().has_subjects() { steps.len() } else { WINDOW };
        for start in steps.clone().step_by(window) {
            if rng.random::<f64>() * work < SAMPLE_WORK {
                picked.push((start..steps.end.min(start + window), weight));
            }
        }
    }
    (!picked.is_empty()).then_some(())?;
    let sample = Engine::new(engine.panel().select(&picked).ok()?, engine.model()).ok()?;
    Some(sample.with_threads(false))
}

/// Climbs from each start for at most `iterations`.
pub(crate) fn climb_all(
    starts: &[Parameters],
    iterations: usize,
    engine: &Engine,
    stop: Stop<'_>,
) -> Result<Vec<Mode>, Stopped> {
    let climb = |workspace: &mut Workspace, start: &Parameters| {
        let tolerance = TOLERANCE * engine.model().dimension(start.states()) as f64;
        Mode::climb(start, Objective::Mass, iterations, tolerance, workspace, stop)
    };
    starts.par_iter().map_init(|| Workspace::new(engine), climb).collect()
}

/// Climbs to the top from each start, all of which have `states` states.
pub(super) fn finish(
    starts: &[Parameters],
    states: usize,
    engine: &Engine,
    stop: Stop<'_>,
) -> Result<Vec<Mode>, Stopped> {
    let (fewest, most) = FINAL_ITERATIONS;
    let iterations = (FINAL_WORK / engine.costs(states).expectation).clamp(fewest, most);
    climb_all(starts, iterations as usize, engine, stop)
}

/// Climbs on a sample, and ranks on all the data. A start stays as it was if the sample led it
/// astray, as a sample does that lacks a rare state.
fn heat_on_sample(
    starts: &[Parameters],
    iterations: usize,
    [sample, engine]: [&Engine; 2],
    stop: Stop<'_>,
) -> Result<Vec<Mode>, Stopped> {
    let climbed = climb_all(starts, iterations, sample, stop)?;
    let better = |workspace: &mut Workspace, (start, end): (&Parameters, Mode)| {
        Stopped::check(stop)?;
        let (start, end) =
            (Mode::at(start.clone(), workspace), Mode::at(end.parameters, workspace));
        Ok(if start.height > end.height { start } else { end })
    };
    starts.par_iter().zip(climbed).map_init(|| Workspace::new(engine), better).collect()
}

/// Climbs a little from every start, further from the better ones, and to the top from the best.
pub(super) fn race(
    mut runners: Vec<Parameters>,
    sample: Option<&Engine>,
    engine: &Engine,
    stop: Stop<'_>,
) -> Result<Vec<Mode>, Stopped> {
    let Some(states) = runners.first().map(Parameters::states) else { return Ok(Vec::new()) };
    let heats = if sample.is_some() { HEATS_OF_LARGE_DATA } else { HEATS };
    for (heat, (iterations, survivors)) in heats.into_iter().enumerate() {
        let mut modes = match sample {
            Some(sample) if heat == 0 => {
                heat_on_sample(&runners, iterations, [sample, engine], stop)?
            }
            _ if runners.len() <= survivors => continue,
            _ => climb_all(&runners, iterations, engine, stop)?,
        };
        modes.sort_by(|a, b| b.height.total_cmp(&a.height));
        modes.dedup_by(|lower, higher| higher.height - lower.height < TIE);
        runners = modes.into_iter().take(survivors).map(|mode| mode.parameters).collect();
    }
    finish(&runners, states, engine, stop)
}
