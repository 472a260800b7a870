//! The cost of the libraries' entry points.

use std::sync::Arc;

use hmm_benches::Workload;
use hmm_core::{Counts, Engine, Error, random};
use hmm_mcmc::predict;
use hmm_sim::Simulator;

use super::Bench;
use super::breadth::{Cost, Grid};
use super::clock::cpu_seconds;
use super::workloads::{Case, Kind};
use crate::Result;

pub fn grid(bench: &Bench) -> Grid {
    Grid {
        caption: "Library calls, in CPU milliseconds:",
        jobs: "`Engine::new` | `log_likelihood` | `expected_counts` | `sample_counts` \
            | `sample_paths` | `add_state_probabilities` | `last_state_probabilities` \
            | `viterbi` | `decode` | `forecast` \
            | `check` | `log_predictive_density` | `Simulator::panel`",
        states: 5,
        observations: bench.by_size(1000, 100_000),
        swept: &[Kind::Bernoulli, Kind::Gaussian],
        measure,
    }
}

fn measure(bench: &Bench, case: Case) -> Result<Vec<Cost>> {
    let Workload { model, parameters, panel } = case.workload(bench)?;
    let (model, truth, panel) = (&model, &parameters, &Arc::new(panel));
    let time = |call: &mut dyn FnMut() -> std::result::Result<(), Error>| -> Result<Cost> {
        let mut fault = None;
        let seconds = cpu_seconds(bench.by_size(0.001, 0.02), || fault = call().err());
        fault.map_or(Ok(Cost::Seconds(seconds)), |fault| Err(format!("{case:?}: {fault}").into()))
    };
    let possible = |log_likelihood: f64| {
        Error::check_positive("minus the log-likelihood", -log_likelihood).map(drop)
    };
    let engine = &mut Engine::new(panel.clone(), model)?.with_threads(false);
    let (rng, counts) = (&mut random::stream(bench.seed.into(), &[2]), &mut Counts::default());
    // Zeros would leave the pages to be fetched within the timed call.
    let [filtered, smoothed] = &mut [(); 2].map(|()| vec![1.0; panel.steps() * case.states]);
    let lengths: Vec<_> = panel.spans().map(|(steps, _)| steps.len()).collect();
    let draws = std::slice::from_ref(truth);
    Ok(vec![
        time(&mut || Engine::new(panel.clone(), model).map(drop))?,
        time(&mut || possible(engine.log_likelihood(truth)))?,
        time(&mut || possible(engine.expected_counts(truth, counts)))?,
        time(&mut || possible(engine.sample_counts(truth, rng, counts)))?,
        time(&mut || engine.sample_paths(truth, rng).map(drop))?,
        time(&mut || engine.add_state_probabilities(truth, filtered, smoothed))?,
        time(&mut || engine.last_state_probabilities(truth).map(drop))?,
        time(&mut || engine.viterbi(truth).map(drop))?,
        time(&mut || predict::decode(panel, model, draws, truth, |_| Ok(())))?,
        time(&mut || predict::forecast(panel, model, draws, 1, |_| Ok(())))?,
        time(&mut || predict::check(panel, model, draws, bench.seed.into()).map(drop))?,
        time(&mut || predict::log_predictive_density(panel, model, draws).map(drop))?,
        time(&mut || Simulator::new(model, truth).panel(&lengths, rng).map(drop))?,
    ])
}
