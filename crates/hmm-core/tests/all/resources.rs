//! Threads and memory.

use hmm_core::{ChainPrior, Counts, Engine, Initial, Parameters};

use crate::reference::flatten;
use crate::support::*;

fn passes(engine: &mut Engine, parameters: &Parameters) -> Vec<f64> {
    let (mut expected, mut sampled) = (Counts::default(), Counts::default());
    let likelihoods = vec![
        engine.log_likelihood(parameters),
        engine.expected_counts(parameters, &mut expected),
        engine.sample_counts(parameters, &mut rng(0), &mut sampled),
    ];
    [likelihoods, flatten(&expected), flatten(&sampled)].concat()
}

#[test]
fn threads_change_no_bit() {
    for model in &[bernoulli(), mixed()] {
        for lengths in [&[100; 1000][..], &[70_000], &[300; 6000]] {
            let (parameters, panel) = simulate(model, 3, lengths, 0.1);
            let engine = Engine::new(panel, model).unwrap();
            let [one, two] = [1, 2].map(|threads| {
                let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
                pool.install(|| passes(&mut engine.clone(), &parameters))
            });
            assert_eq!(one, two);
        }
    }
}

#[test]
fn a_warm_engine_allocates_nothing() {
    let stationary = ChainPrior::new(1.0, 0.0, Initial::Stationary).unwrap();
    for model in &[bernoulli(), mixed().with_chain_prior(stationary)] {
        for lengths in [&[4; 30_000][..], &[100; 200], &[5000]] {
            let (mut parameters, panel) = simulate(model, 3, lengths, 0.0);
            let mut engine = Engine::new(panel, model).unwrap().with_threads(false);
            let (rng, counts, free) = (&mut rng(0), &mut Counts::default(), &mut Vec::new());
            let mut sweep = || {
                model.to_free(&parameters, free);
                model.from_free(3, free, &mut parameters);
                engine.log_likelihood(&parameters);
                engine.sample_counts(&parameters, rng, counts);
                engine.expected_counts(&parameters, counts);
                model.gradient(&parameters, counts, free);
            };
            assert!(allocation_counter::measure(&mut sweep).count_total > 0);
            assert_eq!(allocation_counter::measure(&mut sweep).count_total, 0);
        }
    }
}
