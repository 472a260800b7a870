//! Annealing against the exact evidence of a tiny panel.

use hmm_core::{Engine, random};
use hmm_mcmc::Workspace;
use hmm_mcmc::chart::Annealer;

use crate::exact;
use crate::support::*;

#[test]
fn annealing_weights_sum_over_cells_to_the_evidence() {
    for model in &priors() {
        let engine = &Engine::new(exact::panel(), model).unwrap();
        let charts = &charts(engine, [2, 2]);
        let (mut annealer, workspace) = (Annealer::new(charts), &mut Workspace::new(engine));
        let rng = &mut random::stream(4, &[]);
        let total = |_| (0..2).map(|cell| annealer.ascend(cell, rng, workspace).exp()).sum();
        let found = Measured::mean(&(0..8000).map(total).collect::<Vec<f64>>());
        assert!(found.se < 0.04 * found.value, "{found:?}");
        assert_agree(&[found], &[exact::evidence(model, 2)], model.chain_prior());
    }
}

#[test]
fn evidence_matches_the_exact_values() {
    for model in &priors() {
        let engine = &Engine::new(exact::panel(), model).unwrap();
        let evidence = hmm_rj::evidence(engine, &settings(1..=3, 0.02), NEVER, |_| ()).unwrap();
        assert!(evidence.converged);
        for state in evidence.states {
            let found = Measured { value: state.log_evidence.unwrap(), se: state.se.unwrap() };
            let Measured { value, se } = exact::evidence(model, state.k);
            assert!(found.se < 0.1);
            let expected = Measured { value: value.ln(), se: se / value };
            assert_agree(&[found], &[expected], (state.k, model.chain_prior()));
            // One state gives each value a half. With two, only which sequence is which is unsure.
            let maximum = if state.k == 1 { 8.0 } else { 2.0 } * 0.5_f64.ln();
            assert!((state.max_log_likelihood.unwrap() - maximum).abs() < 0.01, "{state:?}");
        }
    }
}
