use hmm_core::family::Bernoulli;
use hmm_core::{Model, Parameters};
use hmm_mcmc::predict::long_run;

fn chain(leave: f64, come_back: f64) -> Parameters {
    let transition = [[1.0 - leave, leave], [come_back, 1.0 - come_back]];
    Parameters::new(&Model::new(Bernoulli::default()), &[0.5; 2], &transition, &[[0.5]; 2]).unwrap()
}

#[test]
fn two_states_match_the_closed_forms() {
    let draws: Vec<_> = (0..=100).map(|at| chain(0.1 + 0.001 * f64::from(at), 0.3)).collect();
    let found = long_run(&draws).unwrap();
    let dwell = found.states[0].dwell_time.unwrap();
    for (found, expected) in [
        (dwell.q5, 1.0 / 0.195),
        (dwell.q95, 1.0 / 0.105),
        (found.states[0].stationary.unwrap().q50, 0.3 / 0.45),
        (found.relaxation_time.unwrap().q50, 1.0 / 0.45),
    ] {
        assert!((found - expected).abs() < 1e-9, "{found} is not {expected}");
    }
}

#[test]
fn what_is_infinite_or_undefined_is_absent() {
    let found = long_run(&[chain(0.0, 0.0)]).unwrap();
    let state = found.states[0];
    assert_eq!([state.stationary, state.dwell_time, found.relaxation_time], [None; 3]);
    assert!(long_run(&[]).is_err());
}
