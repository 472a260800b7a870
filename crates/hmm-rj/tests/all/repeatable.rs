//! Threads, interruptions and memory.

use std::sync::atomic::{AtomicUsize, Ordering};

use hmm_core::{Engine, Parameters, random};
use hmm_mcmc::chart::ChartJump;
use hmm_mcmc::{Kernel, Move, State, Trace, Within, Workspace};
use hmm_rj::jump::{Mixture, Reversible, Shuffle};
use hmm_rj::{Fit, Settings};
use rand::RngExt;

use crate::exact;
use crate::support::*;

fn new_fit(seed: u64) -> Fit {
    let model = &bernoulli();
    let truth = Parameters::new(model, &[0.5; 2], &[[0.9, 0.1], [0.2, 0.8]], &[[0.1], [0.8]]);
    let engine = Engine::new(simulate(model, &truth.unwrap(), &[8; 30], 5), model).unwrap();
    // With one chain, a second thread goes to the engine.
    let chains = if seed == 0 { 4 } else { 1 };
    Fit::new(engine, &Settings { seed, chains, ..settings(1..=3, 0.03) }).unwrap()
}

fn draws(mut fit: Fit) -> Vec<Trace> {
    fit.run(NEVER).unwrap();
    let posterior = fit.posterior();
    [&posterior.traces, posterior.parameters.unwrap().draws.traces()].concat()
}

#[test]
fn the_seed_decides_every_draw_and_threads_none() {
    let on = |threads, seed| {
        let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
        pool.install(|| draws(new_fit(seed)))
    };
    let single = on(1, 1);
    assert!(on(1, 0) == on(2, 0) && single == on(2, 1));
    assert!(single != on(1, 2));
}

#[test]
fn stopping_and_saving_at_any_moment_changes_no_draw() {
    let (mut fit, rng, mut cut_short) = (new_fit(0), &mut random::stream(6, &[]), 0);
    while !fit.is_finished() {
        let (asked, patience) = (AtomicUsize::new(0), 1e4_f64.powf(rng.random()) as usize);
        cut_short +=
            usize::from(fit.run(&|| asked.fetch_add(1, Ordering::Relaxed) > patience).is_err());
        let saved = postcard::to_vec(fit.checkpoint()).unwrap();
        fit = Fit::resume(new_fit(0).engine().clone(), postcard::from_bytes(&saved).unwrap());
        fit.advance(NEVER).unwrap();
    }
    assert!(cut_short > 5);
    assert!(draws(fit) == draws(new_fit(0)));
}

#[test]
fn warm_kernels_allocate_nothing() {
    let start = hmm_sim::from_prior(&mixed(), 2, &mut random::stream(7, &[])).unwrap();
    let cases = priors().map(|model| (exact::panel(), model));
    for (panel, model) in
        cases.into_iter().chain([(simulate(&mixed(), &start, &[3; 2], 7), mixed())])
    {
        let engine = &Engine::new(panel, &model).unwrap().with_threads(false);
        let charts = &charts(engine, 1..=3);
        let mut within = Within::new(charts, 8.0);
        let mut others: [Box<dyn Kernel>; 3] = [
            Box::new(Shuffle::new(Mixture::new(&[], 1e3))),
            Box::new(Reversible::new(Mixture::new(charts, 1e6), 1..=3)),
            Box::new(ChartJump::new(charts, vec![1.0; 3])),
        ];
        let (workspace, rng) = (&mut Workspace::new(engine), &mut random::stream(8, &[]));
        let state = &mut State::new(Parameters::neutral(&model, 1).unwrap(), workspace);
        let mut sweeps = || {
            for _ in 0..300 {
                Move::ALL
                    .iter()
                    .for_each(|&one| _ = within.kernel(one).step(state, rng, workspace));
                others.iter_mut().for_each(|kernel| _ = kernel.step(state, rng, workspace));
            }
        };
        assert!(allocation_counter::measure(&mut sweeps).count_total > 0);
        assert_eq!(
            allocation_counter::measure(&mut sweeps).count_total,
            0,
            "{:?}",
            model.chain_prior()
        );
    }
}
