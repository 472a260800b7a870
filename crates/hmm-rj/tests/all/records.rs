//! A fit that is restored from its record.

use hmm_core::Engine;
use hmm_rj::{Fit, Posterior};

use crate::exact;
use crate::support::*;

fn new_fit() -> Fit {
    let engine = Engine::new(exact::panel(), &bernoulli()).unwrap();
    Fit::new(engine, &settings(1..=3, 0.02)).unwrap()
}

fn shown(posterior: &Posterior) -> String {
    let Posterior { states, selected, traces, sensitivity, checks, moves, .. } = posterior;
    let at = posterior.parameters.as_ref().map(|at| (at.draws.estimates(), &at.mode));
    let problems: Vec<String> = posterior.problems.iter().map(ToString::to_string).collect();
    let draws: Vec<_> = traces.iter().map(|trace| (&trace.states, &trace.parameters)).collect();
    format!("{:?}", (states, selected, draws, sensitivity, checks, moves, at, problems))
}

#[test]
fn at_any_moment_it_has_the_same_result_and_goes_on_to_the_exact_one() {
    let (mut fit, expected) = (new_fit(), exact::posterior(&bernoulli(), 3));
    for job in 0.. {
        let posterior = fit.posterior();
        let record = fit.record(Some(&posterior));
        let mut restored = Fit::restore(fit.engine().clone(), &record).unwrap();
        assert!(shown(&restored.posterior()) == shown(&posterior), "after {job} jobs");
        if job % 8 == 0 || fit.is_finished() {
            restored.run(NEVER).unwrap();
            assert!(restored.posterior().converged());
            assert_agree(&probabilities(&restored.posterior()), &expected, job);
        }
        if fit.is_finished() {
            break;
        }
        fit.advance(NEVER).unwrap();
    }
}

#[test]
fn a_record_of_another_model_is_refused() {
    let mut fit = new_fit();
    fit.run(NEVER).unwrap();
    let other = Engine::new(no_data(&mixed()), &mixed()).unwrap();
    assert!(Fit::restore(other, &fit.record(None)).is_err());
}
