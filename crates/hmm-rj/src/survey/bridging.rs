//! The odds of K + 1 against K from jumps that are proposed but never made.

use hmm_core::{Generator, Parameters, random};
use hmm_mcmc::bridge::{self, Crossings, LogRatio};
use hmm_mcmc::chart::{Chart, WALKERS};
use hmm_mcmc::{Kernel, State, Stopped, Within, Workspace};

use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::{Job, OVERHEAD, Survey};
use crate::jump::{Mixture, Proposal, Shuffle};

/// The most proposals that a walker records. Past it they are spaced further apart.
const CAPACITY: usize = 20_000;
/// The likelihoods' worth of moves between proposals, at first.
const FIRST_SPACING: f64 = 2.0;
/// The share of that which walkers with a spare state add in shuffles.
const SHUFFLES: f64 = 0.2;
/// The work of one stretch, and the proposals that a walker makes in it: at least the first number,
/// and more than the second only once that adds no more than half to its record.
const STRETCH_WORK: f64 = 5e8;
const STRETCH_PROPOSALS: (usize, usize) = (25, 1000);
/// Walkers that barely mix may not have seen all of their K, which their own error cannot show. So an
/// error grows by this many times its square, up to a limit.
const UNSEEN: f64 = 3.0;
const MOST_UNSEEN: f64 = 0.5;

/// Walkers held at K that propose jumps up, and walkers held at K + 1 that propose jumps down.
///
/// It needs no chart, suits a K + 1 with a spare state, and measures odds too long for a chain to visit.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Bridge {
    walkers: Vec<[Parameters; 2]>,
    crossings: Vec<Crossings>,
    /// The charts that its walkers have had.
    charts: usize,
    /// The likelihoods' worth of moves between proposals.
    spacing: f64,
    odds: Option<LogRatio>,
    pub work: f64,
}

impl Bridge {
    /// The log odds.
    pub fn odds(&self) -> Option<LogRatio> {
        self.odds.map(|odds| LogRatio {
            se: odds.se + (UNSEEN * odds.se * odds.se).min(MOST_UNSEEN),
            ..odds
        })
    }
}

struct Stretch<'a> {
    warmup: usize,
    count: usize,
    spacing: f64,
    charts: &'a [Chart],
    job: Job<'a>,
}

impl Stretch<'_> {
    /// Moves a walker on. Returns the log ratios of the jumps it proposes on the way, and the work.
    fn propose(
        &self,
        walker: &mut Parameters,
        upward: bool,
        rng: &mut Generator,
    ) -> Result<(Vec<f64>, f64), Stopped> {
        let (job, workspace) = (self.job, &mut Workspace::new(self.job.engine));
        let mut jump = Mixture::new(self.charts, job.observations);
        let (mut within, mut shuffle) = (
            Within::new(self.charts, job.observations),
            Shuffle::new(Mixture::new(self.charts, job.observations)),
        );
        let mut state = State::new(walker.clone(), workspace);
        let mut log_ratios = Vec::new();
        for round in 0..self.warmup + self.count {
            Stopped::check(job.stop)?;
            within.spend(
                self.spacing * workspace.costs(state.states()).likelihood,
                &mut state,
                rng,
                workspace,
            );
            shuffle.repeat(
                if upward { 0.0 } else { SHUFFLES * self.spacing },
                &mut state,
                rng,
                workspace,
            );
            if round >= self.warmup {
                let rest = jump.propose(upward, &state.parameters, rng, workspace);
                let log_ratio =
                    rest.map(|rest| rest + workspace.score_proposal() - state.log_likelihood);
                log_ratios.push(
                    log_ratio
                        .filter(|log_ratio| log_ratio.is_finite())
                        .unwrap_or(f64::NEG_INFINITY),
                );
            }
        }
        *walker = state.parameters;
        Ok((log_ratios, workspace.work()))
    }
}

impl Survey {
    /// Where the walkers of the bridges are that are held at this K.
    pub fn walkers_at(&self, states: usize) -> Vec<Parameters> {
        let walkers = self.bridges.values().flat_map(|bridge| bridge.walkers.as_flattened());
        walkers.filter(|walker| walker.states() == states).cloned().collect()
    }

    /// Adds proposals between `lower` states and one more. With new charts it starts afresh.
    pub(super) fn bridge(&mut self, lower: usize, job: Job<'_>) -> Result<(), Stopped> {
        let regions = (lower..=lower + 1).filter_map(|states| self.heaviest(states));
        let charts: Vec<Chart> = regions.map(|region| region.pilot.chart.clone()).collect();
        let former = self.bridges.get(&lower);
        let fresh = || {
            let walkers = (0..WALKERS)
                .map(|walker| Some([self.start(walker, lower)?, self.start(walker, lower + 1)?]))
                .collect::<Option<_>>()?;
            let (crossings, work) =
                (vec![Crossings::default(); WALKERS], former.map_or(0.0, |former| former.work));
            Some(Bridge {
                walkers,
                crossings,
                charts: charts.len(),
                spacing: FIRST_SPACING,
                odds: None,
                work,
            })
        };
        let is_current =
            |bridge: &&Bridge| bridge.charts == charts.len() || self.heaviest(lower + 1).is_none();
        let Some(mut bridge) = former.filter(is_current).cloned().or_else(fresh) else {
            return Ok(());
        };
        if bridge.crossings[0].forward.len() >= CAPACITY {
            let halve =
                |weights: &mut Vec<f64>| *weights = weights.iter().copied().step_by(2).collect();
            bridge
                .crossings
                .iter_mut()
                .flat_map(|walker| [&mut walker.forward, &mut walker.reverse])
                .for_each(halve);
            bridge.spacing = 2.0 * bridge.spacing + 1.0;
        }
        let (done, round) = (
            bridge.crossings[0].forward.len(),
            (2 * WALKERS) as f64
                * (1.0 + bridge.spacing)
                * (job.engine.costs(lower + 1).likelihood + OVERHEAD),
        );
        let (fewest, usual) = STRETCH_PROPOSALS;
        let count = ((STRETCH_WORK / round) as usize).clamp(fewest, usual.max(done / 2));
        let stretch = Stretch {
            warmup: if done == 0 { count / 3 } else { 0 },
            count,
            spacing: bridge.spacing,
            charts: &charts,
            job,
        };
        let extend = |(index, ([below, above], crossings)): (
            usize,
            (&mut [Parameters; 2], &mut Crossings),
        )| {
            let rng = &mut random::stream(job.seed, &[index as u64]);
            let (ups, downs) =
                (stretch.propose(below, true, rng)?, stretch.propose(above, false, rng)?);
            crossings.forward.extend(ups.0);
            crossings.reverse.extend(downs.0.iter().map(|log_ratio| -log_ratio));
            Ok(ups.1 + downs.1)
        };
        let work: Vec<f64> = bridge
            .walkers
            .par_iter_mut()
            .zip(&mut bridge.crossings)
            .enumerate()
            .map(extend)
            .collect::<Result<_, _>>()?;
        bridge.odds = bridge::estimate(&bridge.crossings);
        bridge.work += work.iter().sum::<f64>();
        self.work += work.iter().sum::<f64>();
        self.bridges.insert(lower, bridge);
        Ok(())
    }
}
