//! Parameters from the prior are an exact posterior draw for data simulated from them. So over
//! many such pairs, a sound kernel changes no label-free quantity on average.
//!
//! The states are sorted before every step, as the chart kernels sort them in a real sweep. That
//! exposes a kernel which is sound only while the numbering is random.

use std::ops::RangeInclusive;

use hmm_core::{ChainPrior, Engine, Initial, Model, random};
use hmm_mcmc::chart::{Chart, ChartJump, Hamiltonian, Independence};
use hmm_mcmc::{Gibbs, Kernel, Local, State, Workspace};
use hmm_rj::jump::{BirthDeath, Detour, Guided, Mixture, Reversible, Shuffle, SplitMerge};
use rand::RngExt;

use crate::support::*;
use crate::with_terms::of_each_term;

fn sort(state: &mut State, workspace: &mut Workspace) {
    let (mut order, initial): (Vec<_>, _) =
        ((0..state.states()).collect(), state.parameters.initial());
    order.sort_by(|&a, &b| initial[a].total_cmp(&initial[b]));
    workspace.proposal.permute_from(&state.parameters, &order);
    std::mem::swap(&mut state.parameters, &mut workspace.proposal);
}

/// Of sorted states.
fn quantities(state: &State, model: &Model) -> [f64; 8] {
    let (parameters, last) = (&state.parameters, state.states() - 1);
    [
        state.states() as f64,
        state.log_likelihood,
        model.log_prior(parameters),
        model.log_jacobian(parameters),
        parameters.initial()[last],
        parameters.row(last)[last],
        parameters.row(0)[0],
        parameters.emission(last)[0],
    ]
}

struct Trial {
    cases: Vec<(State, Workspace)>,
    steps: usize,
}

impl Trial {
    fn new(model: &Model, states: RangeInclusive<usize>, lengths: &[usize], count: usize) -> Self {
        let rng = &mut random::stream(2, &[]);
        let case = |_| {
            let truth = hmm_sim::from_prior(model, rng.random_range(states.clone()), rng).unwrap();
            let panel = simulate(model, &truth, lengths, rng.random());
            // Counts with memory can explode. Leaving data sets out keeps each truth a posterior draw.
            let mut workspace = Workspace::new(&Engine::new(panel, model).ok()?);
            let mut state = State::new(truth, &mut workspace);
            sort(&mut state, &mut workspace);
            Some((state, workspace))
        };
        let cases: Vec<_> = (0..count).filter_map(case).collect();
        assert!(cases.len() > count * 9 / 10);
        Self { cases, steps: 12 }
    }

    /// Any chart gives sound kernels, so one tuned to the first data set serves all.
    fn charts(&self, states: impl IntoIterator<Item = usize>) -> Vec<Chart> {
        charts(&self.cases[0].1.engine, states)
    }

    /// The mean change in each quantity, and the share of cases that moved.
    fn run(&mut self, kernel: &mut dyn Kernel) -> ([Measured; 8], f64) {
        let (rng, mut moved) = (&mut random::stream(3, &[]), 0.0);
        let mut changes: [Vec<f64>; 8] = Default::default();
        for (start, workspace) in &mut self.cases {
            let mut state = start.clone();
            for _ in 0..self.steps {
                kernel.step(&mut state, rng, workspace);
                sort(&mut state, workspace);
            }
            let fresh = workspace.log_likelihood(&state.parameters);
            assert!((state.log_likelihood - fresh).abs() < 1e-8, "a stale log-likelihood");
            let [before, after] = [start, &state].map(|at| quantities(at, workspace.model()));
            (0..8).for_each(|index| changes[index].push(after[index] - before[index]));
            moved += f64::from(state.parameters != start.parameters);
        }
        (changes.map(|changes| Measured::mean(&changes)), moved / self.cases.len() as f64)
    }

    fn check(&mut self, name: &str, mut kernel: impl Kernel) {
        let (changes, moved) = self.run(&mut kernel);
        let model = self.cases[0].1.model();
        let case = (name, model.slots()[0].family().name(), model.chain_prior());
        assert!(moved > 0.05, "only {moved} moved: {case:?}");
        assert_agree(&changes, &UNCHANGED, case);
    }
}

/// The error is that of rounding.
const UNCHANGED: [Measured; 8] = [Measured { value: 0.0, se: 1e-12 }; 8];

#[test]
fn every_kernel_moves_and_keeps_the_posterior() {
    let stationary = with_prior(bernoulli(), 1.0, 1.0, Initial::Stationary);
    for model in [with_prior(mixed(), 0.8, 2.0, Initial::Free), stationary] {
        let mut trial = Trial::new(&model, 1..=3, &[3, 1], 6000);
        // Two charts at K = 2 share its parameters between them.
        let charts = &trial.charts([1, 2, 2, 3]);
        assert!(charts.iter().any(|chart| chart.annealing_steps() > 2));
        trial.check("Gibbs", Gibbs);
        trial.check("Local", Local::new(4.0));
        trial.check("Shuffle of splits", Shuffle::new(SplitMerge::for_observations(1e4)));
        trial.check("Shuffle of births", Shuffle::new(BirthDeath));
        trial.check("Shuffle of all jumps", Shuffle::new(Mixture::new(charts, 1e6)));
        trial.check("Independence", Independence::new(charts));
        trial.check("Hamiltonian", Hamiltonian::new(charts));
        trial.check("ChartJump", ChartJump::new(charts, vec![1.0, 3.0, 0.5, 2.0]));
        // A guide refuses most jumps on other data than its chart's.
        trial.steps *= 4;
        let (split, detour) = (SplitMerge::for_observations(1e4), Detour::for_observations(1e5));
        trial.check("Guided split", Reversible::new(Guided::new(split, charts), 1..=3));
        trial.check("Guided detour", Reversible::new(Guided::new(detour, charts), 1..=3));
    }
}

#[test]
fn blind_kernels_keep_the_posterior_of_each_family() {
    for model in families().iter().chain(&registered()) {
        let mut trial = Trial::new(model, 1..=3, &[4, 2], 4000);
        trial.check("Gibbs", Gibbs);
        trial.check("Local", Local::new(6.0));
        trial.check("split", Reversible::new(SplitMerge::for_observations(1e4), 1..=3));
        trial.check("detour", Reversible::new(Detour::for_observations(1e4), 1..=3));
        trial.check("birth", Reversible::new(BirthDeath, 1..=3));
    }
}

#[test]
fn every_kernel_keeps_the_posterior_under_each_kind_of_term() {
    for (name, model) in of_each_term() {
        let is_dear = model.terms().has_subjects();
        let mut trial = Trial::new(&model, 1..=3, &[4, 2], if is_dear { 400 } else { 1500 });
        let split = || SplitMerge::for_observations(1e4);
        println!("{name}");
        // With many parameters few jumps are accepted.
        trial.steps *= model.slots().len();
        if !model.terms().are_stepwise() {
            trial.check("Gibbs", Gibbs);
        }
        trial.check("Local", Local::new(6.0));
        trial.check("split", Reversible::new(split(), 1..=3));
        trial.check("split in coordinates", Reversible::new(split().in_coordinates(), 1..=3));
        trial.check("detour", Reversible::new(Detour::for_observations(1e4), 1..=3));
        trial.check("birth", Reversible::new(BirthDeath, 1..=3));
        if ["covariates on the chain", "noise of order 1", "correlation"].contains(&name) {
            let charts = &trial.charts([1, 2]);
            trial.check("Hamiltonian", Hamiltonian::new(charts));
        }
        // A chart of other data is out of a jump's reach where there are many parameters.
        if name == "covariates on the chain" {
            trial.check("ChartJump", ChartJump::new(&trial.charts([1, 2]), vec![1.0, 2.0]));
        }
    }
}

/// With many short sequences the first states say most of what is known about the matrix.
#[test]
fn gibbs_keeps_the_posterior_where_a_stationary_start_matters_most() {
    let model = Model::new(hmm_core::family::Gaussian::new(0.0, 10.0, 3.0, 2.0).unwrap());
    let model = with_prior(model, 1.0, 0.0, Initial::Stationary);
    Trial::new(&model, 2..=3, &[1; 6], 20_000).check("Gibbs", Gibbs);
}

#[test]
fn a_kernel_with_a_slightly_wrong_target_is_caught() {
    let mut trial = Trial::new(&bernoulli(), 1..=3, &[4, 2], 4000);
    let wrong = ChainPrior::new(1.15, 0.0, Initial::Free).unwrap();
    for (_, workspace) in &mut trial.cases {
        workspace.engine = workspace.engine.clone().with_chain_prior(wrong);
    }
    assert!(!all_agree(&trial.run(&mut Gibbs).0, &UNCHANGED));
}
