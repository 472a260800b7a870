//! One iteration of each sampler.

use std::ops::RangeInclusive;

use hmm_core::{Generator, simplex};
use hmm_mcmc::chart::{Chart, ChartJump};
use hmm_mcmc::{Gibbs, Info, Kernel, State, Within, Workspace};
use serde::{Deserialize, Serialize};

use crate::Sampler;
use crate::jump::{Mixture, Reversible, Shuffle, SplitMerge};
use crate::survey::{Job, NEGLIGIBLE, Region, Survey};

/// The work of an iteration over K where the data are few, and the most rounds that it then has.
const ITERATION_WORK: f64 = 1e6;
const MOST_ROUNDS: f64 = 10.0;
/// What a round over K holds where another K is in play, and where jumps only check the survey.
const CONTESTED: Round = Round { within: 1.2, jumps: 1.0 };
const UNCONTESTED: Round = Round { within: 2.0, jumps: 0.4 };
/// At one K an iteration is worth this many independent draws: fewer where one is dearer than
/// [`ITERATION_WORK`], since ESS then matters more than the length of the record.
const DRAWS_AN_ITERATION: (f64, f64) = (1.5, 0.7);
/// Its most work, its fewest and most likelihoods, and its likelihoods where there is no chart.
const MOST_ITERATION_WORK: f64 = 2e7;
const LIKELIHOODS: (f64, f64) = (2.0, 2000.0);
const BLIND_LIKELIHOODS: f64 = 20.0;
/// A round at one K has this many likelihoods' worth of moves, and a shuffle if a state may be spare.
/// If none is, a few shuffles still test that.
const LIKELIHOODS_A_ROUND: f64 = 8.0;
const TOKEN_SHUFFLES: f64 = 0.03;
/// The work in chart jumps, as a multiple of that in other moves: before anything is known of how
/// well other jumps do, and at least and at most after.
const FIRST_CHART_SHARE: f64 = 0.5;
const CHART_SHARES: (f64, f64) = (0.05, 4.0);
/// The most chart jumps in a round, and about how many are accepted between charts of equal mass.
const MOST_CHART_JUMPS: f64 = 0.5;
const CHART_ACCEPTANCE: f64 = 0.4;
/// Blind jumps reach a spare state more cheaply than an annealing of this many steps does.
const LONG_LADDER: usize = 1000;
/// On a ridge, moves that keep K get this many times their work.
const RIDGE_EFFORT: f64 = 4.0;
/// The chance of proposing a state more at the smallest K with mass, and at the next. Proposals to go
/// below it are wasted.
const LEANINGS: [f64; 2] = [0.95, 0.35];

/// What a round of moves holds, on average.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
struct Round {
    /// Likelihoods' worth of moves that keep K.
    within: f64,
    /// Jumps, or at one K shuffles.
    jumps: f64,
}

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
    /// The rounds in an iteration.
    rounds: usize,
    round: Round,
    /// The chart jumps in a round, on average.
    chart_jumps: f64,
}

/// The rounds of an iteration at one K, which should be worth its record: about one independent draw.
fn rounds_at_one_k(chart: Option<&Chart>, has_spare: bool, likelihood: f64) -> (usize, Round) {
    let within = match chart.map_or(0.0, Chart::draw_work) {
        0.0 => BLIND_LIKELIHOODS,
        draw_work => {
            let (cheap, dear) = DRAWS_AN_ITERATION;
            let work = draw_work * if draw_work > ITERATION_WORK { dear } else { cheap };
            (work.min(MOST_ITERATION_WORK) / likelihood).clamp(LIKELIHOODS.0, LIKELIHOODS.1)
        }
    };
    let rounds = (within / LIKELIHOODS_A_ROUND).ceil();
    let jumps = if has_spare || chart.is_none_or(Chart::is_loose) { 1.0 } else { TOKEN_SHUFFLES };
    (rounds as usize, Round { within: within / rounds, jumps })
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
        job: Job<'_>,
    ) -> Self {
        let regions: Vec<&Region> = states
            .clone()
            .flat_map(|states| survey.regions_at(states))
            .filter(|_| sampler == Sampler::Auto)
            .collect();
        let charts: Vec<Chart> = regions.iter().map(|region| region.pilot.chart.clone()).collect();
        let (workspace, evidences) = (&mut Workspace::new(job.engine), survey.evidences(true));
        let likelihood = workspace.costs(typical).likelihood;
        let is_in_play = |k: usize| states.contains(&k) && !evidences.rules_out(k, typical);
        let (rounds, round) = if states.start() < states.end() {
            let is_contested = is_in_play(typical - 1) || is_in_play(typical + 1);
            let rounds = (ITERATION_WORK / likelihood).clamp(1.0, MOST_ROUNDS) as usize;
            (rounds, if is_contested { CONTESTED } else { UNCONTESTED })
        } else {
            rounds_at_one_k(charts.first(), typical > survey.supported(), likelihood)
        };

        let crossing = Crossing::plan(&regions, survey.supported().max(*states.start()), workspace);
        // The dearer a change of K has been by other means, the more of the work goes into these jumps.
        let share = change_work.map_or(FIRST_CHART_SHARE, |change_work| {
            let advantage = change_work * crossing.changes / crossing.work;
            (2.0 * advantage).clamp(CHART_SHARES.0, CHART_SHARES.1)
        });
        let other_work = (round.within + round.jumps) * likelihood;
        let chart_jumps = match crossing.work {
            0.0 => 0.0,
            work => (share * other_work / work).min(MOST_CHART_JUMPS),
        };
        let floor = states.clone().find(|&k| is_in_play(k)).unwrap_or(typical);
        let (observations, appeal) = (job.observations, crossing.appeal);
        Self { sampler, states, observations, charts, appeal, floor, rounds, round, chart_jumps }
    }

    /// Whether the survey has charts for its K that it lacks.
    pub fn is_outdated(&self, survey: &Survey) -> bool {
        let known = self.states.clone().flat_map(|states| survey.regions_at(states)).count();
        self.sampler == Sampler::Auto && known > self.charts.len()
    }

    /// Whether the survey has a chart that it lacks of a mode at this K that has a share of the mass.
    pub fn lacks_mode(&self, states: usize, survey: &Survey) -> bool {
        let own = self.charts.iter().filter(|chart| chart.states() == states).count();
        let total = survey.mass(states).map_or(f64::NEG_INFINITY, |mass| mass.value);
        let matters =
            |region: &Region| region.mass.is_none_or(|its| its.value > total - NEGLIGIBLE);
        self.sampler == Sampler::Auto && own > 0 && survey.regions_at(states).skip(own).any(matters)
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
        self.round.within
            * if states > self.floor && self.charts.iter().any(is_ridge) {
                RIDGE_EFFORT
            } else {
                1.0
            }
    }

    pub fn sweep(&self) -> Sweep<'_> {
        let jumps = || Mixture::new(&self.charts, self.observations);
        let upward = |states: usize| match states {
            _ if states == *self.states.end() => 0.0,
            _ if states == *self.states.start() => 1.0,
            _ if states == self.floor => LEANINGS[0],
            _ if states == self.floor + 1 => LEANINGS[1],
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
        let takes_part = |region: &Region| {
            region.is_crossable()
                && (region.states() <= supported
                    || region.pilot.chart.annealing_steps() < LONG_LADDER)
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
                changes += chance * CHART_ACCEPTANCE * (shares[to] / shares[from]).min(1.0);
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
            Gibbs.repeat(1.0, state, rng, workspace);
            let jumps = f64::from(recipe.states.start() < recipe.states.end());
            self.textbook.repeat(jumps, state, rng, workspace);
            return Info { accepted: true, probability: 1.0 };
        }
        for _ in 0..recipe.rounds {
            self.within.spend(
                recipe.within_at(state.states()) * workspace.costs(state.states()).likelihood,
                state,
                rng,
                workspace,
            );
            if recipe.states.start() < recipe.states.end() {
                self.jump.repeat(recipe.round.jumps, state, rng, workspace);
            } else {
                self.shuffle.repeat(recipe.round.jumps, state, rng, workspace);
            }
            self.chart_jump.repeat(recipe.chart_jumps, state, rng, workspace);
        }
        Info { accepted: true, probability: 1.0 }
    }
}
