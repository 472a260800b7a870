//! Draws whose states are numbered at random come back numbered alike.

use hmm_core::family::Gaussian;
use hmm_core::{Model, Parameters, random};
use hmm_mcmc::{Draws, Trace};
use rand::seq::SliceRandom;

#[test]
fn features_that_all_states_share_do_not_outvote_the_one_that_differs() {
    let (states, channels, rng) = (4, 40, &mut random::stream(1, &[]));
    let gaussian = || Gaussian::new(0.0, 1.0, 1.0, 1.0).unwrap();
    let model =
        (1..channels).fold(Model::new(gaussian()), |model, _| model.with_channel(gaussian()));
    let mut trace = Trace::default();
    for _ in 0..50 {
        let emission = |state: usize| {
            let mut values: Vec<f64> =
                (0..2 * channels).map(|_| 1.0 + 0.01 * random::normal(rng)).collect();
            values[0] += state as f64;
            values
        };
        let mut emissions: Vec<_> = (0..states).map(emission).collect();
        emissions.shuffle(rng);
        let draw = Parameters::new(&model, &[0.25; 4], &[[0.25; 4]; 4], &emissions).unwrap();
        trace.parameters.push(draw);
        trace.states.push(4);
        trace.log_posterior.push(0.0);
    }
    for draw in &Draws::new(&model, vec![trace]).unwrap().traces()[0].parameters {
        let means: Vec<f64> = (0..states).map(|state| draw.emission(state)[0].round()).collect();
        assert_eq!(means, [1.0, 2.0, 3.0, 4.0]);
    }
}
