//! One iteration of each sampler.

use std::ops::RangeInclusive;

use hmm_core::{Engine, Generator, simplex};
use hmm_mcmc::chart::{Chart, ChartJump};
use hmm_mcmc::{Gibbs, Info, Kernel, State, Within, Workspace};
use serde::{Deserialize, Serialize};

use crate::Sampler;
use crate::jump::{Mixture, Reversible, Shuffle, SplitMerge};
use crate::survey::{NEGLIGIBLE, Region, Survey};

/// Everything that is tuned about a set of chains. It stays frozen while they run.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Recipe {
    sampler: Sampler,
    states: RangeInclusive<usize>,
    observations: f64,
    charts: Vec<Chart>,
    appeal: Vec<f64>,
    /// Below this K there is next to no mass.
    floor: usize,
    /// The rounds in an iteration. The next three say what a round holds, on average.
    rounds: usize,
    /// Likelihoods' worth of moves that keep K.
    within: f64,
    jumps: f64,
    chart_jumps: f64,
}

impl Recipe {
    /// The recipe for chains over `states`, most of whose time will be spent at `typical` states.
    /// `change_work` is what each change of K has cost so far; 0 if the chains need no help.
    pub fn new(
        sampler: Sampler,
        states: RangeInclusive<usize>,
        typical: usize,
        change_work: Option<f64>,
        survey: &Survey,
        engine: &Engine,
        observations: f64,
    ) -> Self {
        let regions: Vec<&Region> = states
            .clone()
            .flat_map(|states| survey.regions_at(states))
            .filter(|_| sampler == Sampler::Auto)
            .collect();
        let workspace = &mut Workspace::new(engine);
        let likelihood = workspace.costs(typical).likelihood;
        let (rounds, within, jumps) = if states.start() < states.end() {
            // Where no other K is in play, jumps are only a check on the survey.
            let is_alone = [typical - 1, typical + 1]
                .into_iter()
                .all(|near| !states.contains(&near) || survey.is_ruled_out(near, typical));
            let (within, jumps) = if is_alone { (2.0, 0.4) } else { (1.2, 1.0) };
            ((1e6 / likelihood).clamp(1.0, 10.0) as usize, within, jumps)
        } else {
            // An iteration should be worth its record: about one independent draw.
            let chart = regions.first().map(|region| &region.pilot.chart);
            let draw_work = chart.map_or(0.0, Chart::draw_work);
            let worthy = draw_work * if draw_work > 1e6 { 0.7 } else { 1.5 };
            let within = if draw_work > 0.0 {
                (worthy.min(2e7) / likelihood).clamp(2.0, 2000.0)
            } else {
                20.0
            };
            let rounds = (within / 8.0).ceil();
            let has_spare = typical > survey.supported() || chart.is_none_or(Chart::is_loose);
            (rounds as usize, within / rounds, if has_spare { 1.0 } else { 0.03 })
        };

        let crossing = Crossing::plan(&regions, survey.supported().max(*states.start()), workspace);
        // The dearer a change of K has been by other means, the more of the work goes into these jumps.
        let share = change_work.map_or(0.5, |change_work| {
            (2.0 * change_work * crossing.changes / crossing.work).clamp(0.05, 4.0)
        });
        let chart_jumps = if crossing.work > 0.0 {
            (share * (within + jumps) * likelihood / crossing.work).min(0.5)
        } else {
            0.0
        };
        let appeal = crossing.appeal;

        let charts = regions.iter().map(|region| region.pilot.chart.clone()).collect();
        let floor =
            states.clone().find(|&states| !survey.is_ruled_out(states, typical)).unwrap_or(typical);
        Self {
            sampler,
            states,
            observations,
            charts,
            appeal,
            floor,
            rounds,
            within,
            jumps,
            chart_jumps,
        }
    }

    /// Whether the survey has charts for its K that it lacks.
    pub fn is_outdated(&self, survey: &Survey) -> bool {
        self.sampler == Sampler::Auto
            && self.states.clone().flat_map(|states| survey.regions_at(states)).count()
                > self.charts.len()
    }

    /// Whether it jumps into a chart at this K.
    pub fn jumps_to(&self, states: usize) -> bool {
        self.chart_jumps > 0.0
            && self
                .charts
                .iter()
                .zip(&self.appeal)
                .any(|(chart, &appeal)| chart.states() == states && appeal > 0.0)
    }

    /// Only moves that keep K may have rates that depend on it. Above the floor they carry a chain
    /// back along a ridge to where it can jump, if they have a chart.
    fn within_at(&self, states: usize) -> f64 {
        let is_ridge = |chart: &Chart| chart.states() == states && chart.is_loose();
        self.within
            * if states > self.floor && self.charts.iter().any(is_ridge) { 4.0 } else { 1.0 }
    }

    pub fn sweep(&self) -> Sweep<'_> {
        let jumps = || Mixture::new(&self.charts, self.observations);
        let upward = |states: usize| match states {
            _ if states == *self.states.end() => 0.0,
            _ if states == *self.states.start() => 1.0,
            _ if states == self.floor => 0.95,
            _ if states == self.floor + 1 => 0.35,
            _ => 0.5,
        };
        Sweep {
            recipe: self,
            within: Within::new(&self.charts, self.observations),
            shuffle: Shuffle::new(jumps()),
            jump: Reversible::new(jumps(), self.states.clone()).leaning(upward),
            chart_jump: ChartJump::new(&self.charts, self.appeal.clone()),
            textbook: Reversible::new(SplitMerge::textbook(), self.states.clone()),
        }
    }
}

/// How jumps between charts would go.
struct Crossing {
    appeal: Vec<f64>,
    /// The mean work in one jump; 0 if fewer than two charts take part.
    work: f64,
    /// About how many jumps end in another chart, as a share of all.
    changes: f64,
}

impl Crossing {
    fn plan(regions: &[&Region], supported: usize, workspace: &mut Workspace) -> Self {
        // Blind jumps reach a spare state more cheaply than a long annealing does.
        let takes_part = |region: &Region| {
            region.is_crossable()
                && (region.states() <= supported || region.pilot.chart.annealing_steps() < 1000)
        };
        let mass = |region: &&Region| {
            region.mass.filter(|_| takes_part(region)).map_or(f64::NEG_INFINITY, |mass| mass.value)
        };
        let mut shares: Vec<f64> = regions.iter().map(mass).collect();
        simplex::normalize_logs(&mut shares);
        let passes: Vec<f64> = regions
            .iter()
            .map(|region| {
                region.pilot.chart.annealing_steps() as f64
                    * workspace.costs(region.states()).expectation
            })
            .collect();
        let appeal = |(share, pass): (&f64, &f64)| {
            if share.ln() > -NEGLIGIBLE { share.sqrt() / pass.sqrt().sqrt() } else { 0.0 }
        };
        let appeal: Vec<f64> = shares.iter().zip(&passes).map(appeal).collect();
        let members = || (0..regions.len()).filter(|&index| appeal[index] > 0.0);
        let (mut work, mut changes) = (0.0, 0.0);
        for from in members() {
            let others = || members().filter(|&to| to != from);
            for to in others() {
                let chance =
                    shares[from] * appeal[to] / others().map(|other| appeal[other]).sum::<f64>();
                work += chance * (passes[from] + passes[to]);
                changes += chance * 0.4 * (shares[to] / shares[from]).min(1.0);
            }
        }
        Self { appeal, work, changes }
    }
}

/// The kernels of one chain.
pub(crate) struct Sweep<'a> {
    recipe: &'a Recipe,
    within: Within<'a>,
    shuffle: Shuffle<Mixture<'a>>,
    jump: Reversible<Mixture<'a>>,
    textbook: Reversible<SplitMerge>,
    chart_jump: ChartJump<'a>,
}

impl Kernel for Sweep<'_> {
    fn step(&mut self, state: &mut State, rng: &mut Generator, workspace: &mut Workspace) -> Info {
        let recipe = self.recipe;
        if recipe.sampler == Sampler::Textbook {
            Gibbs.step(state, rng, workspace);
            return self.textbook.step(state, rng, workspace);
        }
        for _ in 0..recipe.rounds {
            self.within.spend(
                recipe.within_at(state.states()) * workspace.costs(state.states()).likelihood,
                state,
                rng,
                workspace,
            );
            if recipe.states.start() < recipe.states.end() {
                self.jump.repeat(recipe.jumps, state, rng, workspace);
            } else {
                self.shuffle.repeat(recipe.jumps, state, rng, workspace);
            }
            self.chart_jump.repeat(recipe.chart_jumps, state, rng, workspace);
        }
        Info { accepted: true, probability: 1.0 }
    }
}
