//! One pass over the data: sampled paths, their counts, and the log-likelihood.

use std::sync::Arc;

use hmm_benches::Workload;
use hmm_core::{Counts, Engine, VectorLevel, random};
use serde::Deserialize;
use serde_json::json;

use super::Bench;
use super::clock::{cpu_seconds, wall_seconds};
use super::page::{Section, figure, times};
use super::peers::{FLOAT64_GAP, ask};
use super::workloads::{self, Case, Kind};
use crate::Result;

/// The relative gap allowed for a sum of 100,000 terms in 32-bit floats.
const FLOAT32_GAP: f64 = 1e-3;
const PATHS_GOAL: f64 = 10.0;
const TWO_THREAD_GOAL: f64 = 1.7;

/// The seconds of each kind of pass of ours.
#[derive(Clone, Copy)]
struct Passes {
    paths: f64,
    counts: f64,
    likelihood: f64,
}

#[derive(Deserialize)]
struct Dynamax {
    paths: f64,
    likelihood: f64,
    /// The likelihood's time with identical sequences merged, if there are any.
    merged: Option<f64>,
    log_likelihood: f64,
}

#[derive(Deserialize)]
struct Hmmlearn {
    likelihood: f64,
    log_likelihood: f64,
}

struct Measured {
    name: &'static str,
    /// What turns seconds into nanoseconds an observation.
    scale: f64,
    log_likelihood: f64,
    preparation: f64,
    best: Passes,
    avx2: Option<Passes>,
    dynamax: Dynamax,
    hmmlearn: Hmmlearn,
}

impl Measured {
    /// Our times for one kind of pass, those of the `peers`, and our lead on the fastest.
    fn row(
        &self,
        section: &mut Section,
        name: &str,
        pick: fn(Passes) -> f64,
        peers: &[f64],
        goal: f64,
    ) {
        let show = |seconds: f64| figure(seconds * self.scale);
        let fastest = peers.iter().copied().fold(f64::INFINITY, f64::min);
        let lead = section.lead(fastest / pick(self.best), goal);
        section.row(&[
            name,
            &show(pick(self.best)),
            &self.avx2.map_or("none".into(), |passes| show(pick(passes))),
            &peers.iter().copied().map(show).collect::<Vec<_>>().join(" | "),
            &lead,
            &format!("{goal}×"),
        ]);
    }
}

pub fn run(bench: &Bench, section: &mut Section) -> Result<()> {
    let budget = bench.by_size(0.01, 1.0);
    let settings = &json!({ "seconds": budget });
    let avx2 = VectorLevel::available().into_iter().find(|level| level.name() == "avx2");
    let mut all = Vec::new();
    for (name, workload) in &workloads::standard(bench)? {
        let Workload { model, parameters, panel } = workload;
        let panel = Arc::new(panel.clone());
        let mut engine = Engine::new(panel.clone(), model)?.with_threads(false);
        let time = |level| {
            let (engine, rng) =
                (&mut engine.clone().with_level(level), &mut random::stream(0, &[]));
            Passes {
                paths: cpu_seconds(budget, || {
                    engine.sample_paths(parameters, rng).expect("the data are possible")
                }),
                counts: cpu_seconds(budget, sample_counts(engine, workload)),
                likelihood: cpu_seconds(budget, || engine.log_likelihood(parameters)),
            }
        };
        all.push(Measured {
            name,
            scale: 1e9 / panel.steps() as f64,
            preparation: cpu_seconds(budget, || Engine::new(panel.clone(), model)),
            best: time(VectorLevel::best()),
            avx2: avx2.map(time),
            log_likelihood: engine.log_likelihood(parameters),
            dynamax: ask(bench, section, "dynamax", workload, settings)?,
            hmmlearn: ask(bench, section, "hmmlearn", workload, settings)?,
        });
    }
    compare(section, &all);
    two_threads(bench, section, budget)
}

fn sample_counts(engine: &mut Engine, workload: &Workload) -> impl FnMut() -> f64 {
    let (mut rng, mut counts) = (random::stream(0, &[]), Counts::default());
    move || engine.sample_counts(&workload.parameters, &mut rng, &mut counts)
}

fn compare(section: &mut Section, all: &[Measured]) {
    let names = "Workload | hmm | hmm, AVX2 | dynamax | Lead | Goal";
    section
        .table("A path for every sequence (`sample_paths`), in nanoseconds an observation:", names);
    for one in all {
        one.row(section, one.name, |passes| passes.paths, &[one.dynamax.paths], PATHS_GOAL);
    }
    section.table(
        "Only the counts of such paths (`sample_counts`), beside dynamax's paths, in the same unit:",
        names,
    );
    for one in all {
        let goal = if one.name == "long" { 10.0 } else { 15.0 };
        one.row(section, one.name, |passes| passes.counts, &[one.dynamax.paths], goal);
    }
    section.table(
        "The log-likelihood, in the same unit:",
        "Workload | hmm | hmm, AVX2 | dynamax | hmmlearn | Lead on the faster peer | Goal",
    );
    for one in all {
        let goal = if one.name == "long" { 5.0 } else { 10.0 };
        let merged = one.dynamax.merged.map(|seconds| (", merged for dynamax", seconds));
        for (how, dynamax) in [("", one.dynamax.likelihood)].into_iter().chain(merged) {
            let (name, peers) = (format!("{}{how}", one.name), [dynamax, one.hmmlearn.likelihood]);
            one.row(section, &name, |passes| passes.likelihood, &peers, goal);
        }
    }
    section.table(
        "Preparing the data once (`Engine::new`), which the tables above leave out, in the same unit:",
        "Workload | hmm",
    );
    for one in all {
        section.row(&[one.name, &figure(one.preparation * one.scale)]);
    }
    section.table("The relative gap from our log-likelihood:", "Workload | dynamax | hmmlearn");
    for one in all {
        let gaps =
            [(one.dynamax.log_likelihood, FLOAT32_GAP), (one.hmmlearn.log_likelihood, FLOAT64_GAP)]
                .map(|(theirs, gap)| section.likelihood_gap(one.log_likelihood, theirs, gap));
        section.row(&[one.name, &gaps[0], &gaps[1]]);
    }
}

fn two_threads(bench: &Bench, section: &mut Section, budget: f64) -> Result<()> {
    let Some(&cores) = bench.cores.last_chunk::<2>() else {
        section.line("\nTwo threads were not timed: there is one core.");
        return Ok(());
    };
    let pool = rayon::ThreadPoolBuilder::new()
        .num_threads(2)
        .start_handler(move |thread| _ = core_affinity::set_for_current(cores[thread]))
        .build()?;
    let observations = bench.by_size(20_000, 2_000_000);
    section.table(
        &format!("`sample_counts` on {observations} observations at K = 4, by the wall clock:"),
        "Data | One thread, ms | Two threads, ms | Speed-up | Goal",
    );
    for (name, kind) in [("Binary panel", Kind::Bernoulli), ("Gaussian series", Kind::Series)] {
        let workload = &Case { kind, states: 4, observations }.workload(bench)?;
        let engine = Engine::new(workload.panel.clone(), &workload.model)?;
        let [one, two] = [false, true].map(|threaded| {
            let engine = &mut engine.clone().with_threads(threaded);
            1e3 * pool.install(|| wall_seconds(budget, sample_counts(engine, workload)))
        });
        let gain = section.judge(times(one / two), one / two >= TWO_THREAD_GOAL, "short");
        section.row(&[name, &figure(one), &figure(two), &gain, &format!("{TWO_THREAD_GOAL}×")]);
    }
    Ok(())
}
