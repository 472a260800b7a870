//! The odds between two K, from outside the reversible-jump chains.

use hmm_core::{Generator, Parameters, random};
use hmm_mcmc::bridge::{self, Crossings, LogRatio};
use hmm_mcmc::chart::Chart;
use hmm_mcmc::{Kernel, State, Stopped, Within, Workspace};
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::{Job, Survey};
use crate::jump::{Jump, Shuffle, SplitMerge};

const WALKERS: usize = 4;

/// Splits proposed by walkers held at K and merges proposed by walkers held at K + 1, none of them
/// made. It needs no chart, and measures odds far too long for a chain to visit.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct SplitBridge {
    walkers: Vec<[Parameters; 2]>,
    crossings: Vec<Crossings>,
    odds: Option<LogRatio>,
}

/// Moves a walker on, and returns the log ratios of the jumps it proposes on the way.
fn propose(
    walker: &mut Parameters,
    upward: bool,
    warmup: usize,
    count: usize,
    charts: &[Chart],
    rng: &mut Generator,
    job: Job<'_>,
) -> Result<(Vec<f64>, f64), Stopped> {
    let (workspace, mut jump) =
        (&mut Workspace::new(job.engine), SplitMerge::for_observations(job.observations));
    let (mut within, mut shuffle) =
        (Within::new(charts, job.observations), Shuffle::new(jump.clone()));
    let mut state = State::new(walker.clone(), workspace);
    let mut log_ratios = Vec::new();
    for round in 0..warmup + count {
        Stopped::check(job.stop)?;
        within.spend(2.0 * workspace.costs(state.states()).likelihood, &mut state, rng, workspace);
        shuffle.repeat(if upward { 0.0 } else { 0.5 }, &mut state, rng, workspace);
        if round >= warmup {
            let (model, from, to) =
                (workspace.engine.model(), &state.parameters, &mut workspace.proposal);
            let rest = if upward {
                jump.up(model, from, to, rng)
            } else {
                jump.down(model, from, to, rng)
            };
            let log_ratio =
                rest.map(|rest| rest + workspace.score_proposal() - state.log_likelihood);
            log_ratios.push(log_ratio.unwrap_or(f64::NEG_INFINITY));
        }
    }
    *walker = state.parameters;
    Ok((log_ratios, workspace.work()))
}

impl Survey {
    /// Doubles the proposals between `states` and one more.
    pub fn bridge(&mut self, states: usize, job: Job<'_>) -> Result<(), Stopped> {
        let start = |walker: usize, states: usize| {
            let drawn = self.regions_at(states).next().map(|region| region.pilot.draw(walker));
            let near_best = |own: &&hmm_mcmc::mode::Mode| {
                self.best(states).is_some_and(|best| best.height - own.height < 5.0)
            };
            drawn
                .or_else(|| {
                    Some(
                        &self
                            .own(walker, states)
                            .filter(near_best)
                            .or(self.best(states))?
                            .parameters,
                    )
                })
                .cloned()
        };
        let fresh = || {
            let walkers = (0..WALKERS)
                .map(|walker| Some([start(walker, states)?, start(walker, states + 1)?]))
                .collect::<Option<_>>()?;
            Some(SplitBridge {
                walkers,
                crossings: vec![Crossings::default(); WALKERS],
                odds: None,
            })
        };
        let Some(mut bridge) = self.bridges.get(&states).cloned().or_else(fresh) else {
            return Ok(());
        };
        let charts: Vec<Chart> = (states..=states + 1)
            .flat_map(|states| self.regions_at(states))
            .map(|region| region.pilot.chart.clone())
            .collect();
        let done = bridge.crossings[0].forward.len();
        let count =
            done.max((3e7 / job.engine.costs(states + 1).likelihood).clamp(30.0, 500.0) as usize);
        let warmup = if done == 0 { count / 3 } else { 0 };
        let extend = |(index, ([below, above], crossings)): (
            usize,
            (&mut [Parameters; 2], &mut Crossings),
        )| {
            let rng = &mut random::stream(job.seed, &[index as u64]);
            let (splits, merges) = (
                propose(below, true, warmup, count, &charts, rng, job)?,
                propose(above, false, warmup, count, &charts, rng, job)?,
            );
            crossings.forward.extend(splits.0);
            crossings.reverse.extend(merges.0.iter().map(|log_ratio| -log_ratio));
            Ok(splits.1 + merges.1)
        };
        let work: Vec<f64> = bridge
            .walkers
            .par_iter_mut()
            .zip(&mut bridge.crossings)
            .enumerate()
            .map(extend)
            .collect::<Result<_, _>>()?;
        bridge.odds = bridge::estimate(&bridge.crossings);
        self.work += work.iter().sum::<f64>();
        self.bridges.insert(states, bridge);
        Ok(())
    }

    /// The log odds of `states` against `reference`, by the best means that has been tried.
    pub fn odds(
        &self,
        states: usize,
        reference: usize,
        engine: &hmm_core::Engine,
    ) -> Option<LogRatio> {
        let weighed = self.mass(states).zip(self.mass(reference));
        let weighed = weighed.map(|(ours, theirs)| LogRatio {
            value: ours.value - theirs.value,
            se: ours.se.hypot(theirs.se),
        });
        let bridge =
            self.bridges.get(&states.min(reference)).filter(|_| states.abs_diff(reference) == 1);
        // Walkers without a chart may not have seen all of their K, which their own error cannot show.
        let bridged = bridge.and_then(|bridge| bridge.odds).map(|odds| LogRatio {
            value: if states > reference { odds.value } else { -odds.value },
            se: odds.se.hypot(0.5),
        });
        let rough = || {
            let value = self.rough_mass(states)? - self.rough_mass(reference)?;
            self.is_ruled_out(states, reference, engine).then_some(LogRatio { value, se: 1.0 })
        };
        [weighed, bridged]
            .into_iter()
            .flatten()
            .min_by(|a, b| a.se.total_cmp(&b.se))
            .filter(|odds| odds.value + 2.0 * odds.se < -super::NEGLIGIBLE || odds.se < 1.0)
            .or_else(rough)
            .or(weighed)
            .or(bridged)
    }
}
