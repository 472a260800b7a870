//! The example's family, which the library knows only through its trait.

use hmm_core::{Engine, Error};
use hmm_rj::{Sampler, Settings};

use crate::negative_binomial;
use crate::support::*;

#[test]
fn it_gets_the_number_of_states_and_their_parameters() {
    let (model, truth, panel) = negative_binomial::simulate().unwrap();
    let posterior = converge(panel, &model, &settings(1..=3, 0.03));
    assert_eq!(posterior.selected, 2);
    let at = posterior.parameters.unwrap();
    for (estimate, &value) in at.draws.estimates().iter().zip(truth.values()) {
        let found = Measured { value: estimate.mean, se: estimate.sd };
        assert_agree(&[found], &[Measured { value, se: 0.0 }], estimate);
    }
    assert!(at.draws.estimates()[8].sd < 1.0);
}

#[test]
fn with_no_data_its_prior_has_mass_one_and_k_keeps_its_prior() {
    let model = &negative_binomial::simulate().unwrap().0;
    let found = probabilities(&converge(no_data(model), model, &settings(1..=3, 0.01)));
    assert_agree(&found, &[Measured { value: 1.0 / 3.0, se: 0.0 }; 3], "the prior");
    let engine = &Engine::new(no_data(model), model).unwrap();
    let mass = hmm_rj::evidence(engine, &settings(1..=1, 0.01), NEVER, |_| ()).unwrap().states[0];
    let found = Measured { value: mass.log_evidence.unwrap(), se: mass.se.unwrap() };
    assert_agree(&[found], &[Measured { value: 0.0, se: 1e-9 }], "its mass");
}

#[test]
fn the_textbook_sampler_refuses_it_for_want_of_a_gibbs_draw() {
    let (model, _, panel) = negative_binomial::simulate().unwrap();
    let settings = Settings { sampler: Sampler::Textbook, ..settings(1..=3, 0.03) };
    assert!(matches!(hmm_rj::fit(panel, &model, &settings), Err(Error::NoConditional(_))));
}
