//! The evidence for covariates from one fit's draws, against the evidences of two models.

use hmm_core::{Engine, Model, Parameters, Role, Terms};
use hmm_mcmc::predict::log_bayes_factor;

use crate::support::*;
use crate::with_terms::of_each_term;

/// Half a nat allows for the normal approximation, and for over five errors of the evidences. Leaving out
/// the prior's density would be wrong by more than two. The states are far apart, since where they overlap
/// the posterior is not normal.
#[test]
fn the_density_ratio_agrees_with_the_ratio_of_evidences() {
    let chain =
        of_each_term().into_iter().find(|case| case.0 == "covariates on the chain").unwrap().1;
    let terms = Terms { channels: Vec::new(), ..chain.terms().clone() };
    let family = hmm_core::family::Gaussian::new(2.0, 3.0, 3.0, 3.0).unwrap();
    let model = Model::new(family).with_terms(terms.clone()).unwrap();
    let mut truth = Parameters::neutral(&model, 2).unwrap();
    truth.parts_mut().emissions[model.width()] = 12.0;
    truth.pair_mut(0, 1)[0] = 0.015;
    let panel = simulate(&model, &truth, &[4; 200], 1);
    let evidence = |terms: Terms| {
        let engine = Engine::new(panel.clone(), &model.clone().with_terms(terms).unwrap()).unwrap();
        hmm_rj::evidence(&engine, &settings(2..=2, 0.01), NEVER, |_| ()).unwrap().states[0]
            .log_evidence
            .unwrap()
    };
    let draws = converge(panel.clone(), &model, &settings(2..=2, 0.01))
        .parameters
        .unwrap()
        .draws
        .sample(4000);
    let (variables, whole) = (model.variables(2), evidence(terms.clone()));
    for (role, without) in [
        (
            Role::TransitionSlope(0),
            Terms { transition: terms.transition[1..].to_vec(), ..terms.clone() },
        ),
        (Role::InitialSlope(0), Terms { initial: terms.initial[1..].to_vec(), ..terms.clone() }),
    ] {
        let own: Vec<_> = variables.iter().filter(|variable| variable.role == role).collect();
        let (found, expected) =
            (log_bayes_factor(&model, &draws, &own).unwrap(), whole - evidence(without));
        assert!((found - expected).abs() < 0.5, "{role:?}: {found} against {expected}");
    }
}
