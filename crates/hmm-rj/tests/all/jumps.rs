//! Each jump, alternated with Gibbs sweeps, visits each K in its posterior share.

use hmm_core::{Engine, Generator, Model, Panel, Parameters, random};
use hmm_mcmc::{Gibbs, Kernel, Local, State, Workspace, diagnostics};
use hmm_rj::jump::{BirthDeath, Detour, Guided, Jacobian, Jump, Proposal, Reversible, SplitMerge};

use crate::exact;
use crate::support::*;
use crate::with_terms::{of_each_family, of_each_term};

const MOST: usize = 4;
const UNIFORM: [Measured; MOST] = [Measured { value: 1.0 / MOST as f64, se: 0.0 }; MOST];

fn visits(jump: impl Proposal, model: &Model, panel: Panel) -> Vec<Measured> {
    let workspace = &mut Workspace::new(&Engine::new(panel, model).unwrap());
    let state = &mut State::new(Parameters::neutral(model, 1).unwrap(), workspace);
    let mut jump = Reversible::new(jump, 1..=MOST).leaning(|states| [0.7, 0.5][states % 2]);
    let rng = &mut random::stream(1, &[]);
    let mut local = Local::new(1.0);
    let iterate = |_| {
        for _ in 0..4 {
            Gibbs.step(state, rng, workspace);
            // Not every family has a Gibbs draw.
            local.repeat(4.0, state, rng, workspace);
            jump.repeat(2.0, state, rng, workspace);
        }
        state.states()
    };
    let trace: Vec<usize> = (0..12_000).map(iterate).skip(100).collect();
    shares(&trace)
}

fn shares(trace: &[usize]) -> Vec<Measured> {
    let share = |k: usize| {
        let visits: Vec<f64> = trace.iter().map(|&at| f64::from(at == k)).collect();
        let se = diagnostics::mcse_mean(&[&visits]).unwrap_or(0.0);
        Measured { se, ..Measured::mean(&visits) }
    };
    (1..=MOST).map(share).collect()
}

fn check_all_jumps(model: &Model, panel: &Panel, expected: &[Measured]) {
    let charts = &charts(&Engine::new(panel.clone(), model).unwrap(), [1, 2]);
    for (name, found) in [
        ("textbook", visits(SplitMerge::textbook(), model, panel.clone())),
        ("multi-scale", visits(SplitMerge::for_observations(1e6), model, panel.clone())),
        (
            "in coordinates",
            visits(SplitMerge::for_observations(1e4).in_coordinates(), model, panel.clone()),
        ),
        ("birth", visits(BirthDeath, model, panel.clone())),
        ("detour", visits(Detour::for_observations(5e4), model, panel.clone())),
        (
            "guided",
            visits(Guided::new(SplitMerge::for_observations(1e4), charts), model, panel.clone()),
        ),
    ] {
        assert!(found.iter().all(|share| share.se < 0.025), "{name} hardly mixes: {found:?}");
        assert_agree(&found, expected, (name, model.chain_prior()));
    }
}

#[test]
fn with_no_data_they_return_the_prior() {
    for model in priors().into_iter().chain([mixed()]).chain(registered()) {
        check_all_jumps(&model, &no_data(&model), &UNIFORM);
    }
}

#[test]
fn with_no_data_they_return_the_prior_under_terms() {
    // Splits of as many parameters as the last model has are too seldom accepted for so short a run.
    let terms = of_each_term().into_iter().filter(|case| case.0 != "everything");
    for (name, model) in
        terms.chain(of_each_family().into_iter().filter(|case| case.0.contains("zeros")))
    {
        for (jump, found) in [
            ("split", visits(SplitMerge::for_observations(1e3), &model, no_data(&model))),
            ("birth", visits(BirthDeath, &model, no_data(&model))),
            ("detour", visits(Detour::for_observations(1e4), &model, no_data(&model))),
        ] {
            assert!(
                found.iter().all(|share| share.se < 0.04),
                "{jump} hardly mixes under {name}: {found:?}"
            );
            assert_agree(&found, &UNIFORM, (jump, name));
        }
    }
}

#[test]
fn on_a_tiny_panel_they_return_the_exact_posterior() {
    for model in &priors() {
        check_all_jumps(model, &exact::panel(), &exact::posterior(model, MOST));
    }
}

/// The textbook move with one factor of its Jacobian left out.
struct Faulty(SplitMerge, fn(&Jacobian) -> f64);

impl Faulty {
    fn dropped(&self) -> f64 {
        self.1(&self.0.terms().jacobian)
    }
}

impl Jump for Faulty {
    fn up(
        &mut self,
        model: &Model,
        from: &Parameters,
        to: &mut Parameters,
        rng: &mut Generator,
    ) -> Option<f64> {
        Some(self.0.up(model, from, to, rng)? - self.dropped())
    }

    fn down(
        &mut self,
        model: &Model,
        from: &Parameters,
        to: &mut Parameters,
        rng: &mut Generator,
    ) -> Option<f64> {
        Some(self.0.down(model, from, to, rng)? + self.dropped())
    }
}

#[test]
fn dropping_any_jacobian_factor_fails_both_checks() {
    let model = &bernoulli();
    let factors: [fn(&Jacobian) -> f64; 4] =
        [|j| j.outside, |j| j.inside, |j| j.passage, |j| j.emission];
    let cases =
        [(no_data(model), UNIFORM.to_vec()), (exact::panel(), exact::posterior(model, MOST))];
    for (index, factor) in factors.into_iter().enumerate() {
        for (panel, expected) in &cases {
            let found = visits(Faulty(SplitMerge::textbook(), factor), model, panel.clone());
            assert!(!all_agree(&found, expected), "factor {index} went unnoticed: {found:?}");
        }
    }
}
