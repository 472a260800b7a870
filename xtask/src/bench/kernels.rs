//! One pass over the data: FFBS and the log-likelihood.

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
/// Nanoseconds an observation for an AVX-512 prototype at K = 4.
const PROTOTYPE: Passes = Passes { likelihood: 0.46, paths: 1.2 };
const TWO_THREAD_GOAL: f64 = 1.7;

/// The time of each kind of pass.
#[derive(Clone, Copy, Deserialize)]
struct Passes {
    likelihood: f64,
    paths: f64,
}

#[derive(Deserialize)]
struct Peer {
    #[serde(flatten)]
    passes: Passes,
    /// The likelihood's time with identical sequences merged, if there are any.
    merged: Option<f64>,
    log_likelihood: f64,
}

struct Measured {
    name: &'static str,
    /// What turns the seconds of a pass into nanoseconds an observation.
    scale: f64,
    log_likelihood: f64,
    best: Passes,
    avx2: Option<Passes>,
    dynamax: Peer,
    hmmlearn: Peer,
}

impl Measured {
    fn row(&self, section: &mut Section, pick: fn(Passes) -> f64, goal: f64, merged: Option<f64>) {
        let show = |seconds: f64| figure(seconds * self.scale);
        let (ours, hmmlearn) = (pick(self.best), pick(self.hmmlearn.passes));
        let dynamax = merged.unwrap_or(pick(self.dynamax.passes));
        let lead = section.lead(dynamax.min(hmmlearn) / ours, goal);
        section.row(&[
            &format!("{}{}", self.name, merged.map_or("", |_| ", merged for dynamax")),
            &show(ours),
            &self.avx2.map_or("none".into(), |passes| show(pick(passes))),
            &show(dynamax),
            &show(hmmlearn),
            &lead,
            &format!("{goal}×"),
        ]);
    }
}

pub fn run(bench: &Bench, section: &mut Section) -> Result<()> {
    let budget = bench.by_size(0.01, 0.4);
    let settings = &json!({ "seconds": budget });
    let avx2 = VectorLevel::available().into_iter().find(|level| level.name() == "avx2");
    let mut all = Vec::new();
    for (name, workload) in &workloads::standard(bench)? {
        let Workload { model, parameters, panel } = workload;
        let mut engine = Engine::new(panel.clone(), model)?.with_threads(false);
        let time = |level| {
            let engine = &mut engine.clone().with_level(level);
            let likelihood = cpu_seconds(budget, || engine.log_likelihood(parameters));
            Passes { likelihood, paths: cpu_seconds(budget, ffbs(engine, workload)) }
        };
        all.push(Measured {
            name,
            scale: 1e9 / panel.steps() as f64,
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

fn ffbs(engine: &mut Engine, workload: &Workload) -> impl FnMut() -> f64 {
    let (mut rng, mut counts) = (random::stream(0, &[]), Counts::default());
    move || engine.sample_counts(&workload.parameters, &mut rng, &mut counts)
}

fn compare(section: &mut Section, all: &[Measured]) {
    let names = "Workload | hmm | hmm, AVX2 | dynamax | hmmlearn | Lead on the faster peer | Goal";
    section.table("FFBS, in nanoseconds an observation:", names);
    for one in all {
        let goal = if one.name == "long" { 10.0 } else { 15.0 };
        one.row(section, |passes| passes.paths, goal, None);
    }
    section.table("The log-likelihood, in nanoseconds an observation:", names);
    for one in all {
        let goal = if one.name == "long" { 5.0 } else { 10.0 };
        for merged in [None].into_iter().chain(one.dynamax.merged.map(Some)) {
            one.row(section, |passes| passes.likelihood, goal, merged);
        }
    }
    section.table("The relative gap from our log-likelihood:", "Workload | dynamax | hmmlearn");
    for one in all {
        let gaps =
            [(&one.dynamax, FLOAT32_GAP), (&one.hmmlearn, FLOAT64_GAP)].map(|(peer, gap)| {
                section.likelihood_gap(one.log_likelihood, peer.log_likelihood, gap)
            });
        section.row(&[one.name, &gaps[0], &gaps[1]]);
    }
    section.table(
        "On deep, beside the prototype:",
        "Pass | Prototype, ns an observation | Our time as a multiple of it",
    );
    for Measured { best, scale, .. } in all.iter().filter(|one| one.name == "deep") {
        for (pass, prototype, ours) in [
            ("Log-likelihood", PROTOTYPE.likelihood, best.likelihood),
            ("FFBS", PROTOTYPE.paths, best.paths),
        ] {
            section.row(&[pass, &prototype.to_string(), &times(ours * scale / prototype)]);
        }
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
        &format!("One chain's FFBS on {observations} observations at K = 4, by the wall clock:"),
        "Data | One thread, ms | Two threads, ms | Speed-up | Goal",
    );
    for (name, kind) in [("Binary panel", Kind::Bernoulli), ("Gaussian series", Kind::Series)] {
        let workload = &Case { kind, states: 4, observations }.workload(bench)?;
        let engine = Engine::new(workload.panel.clone(), &workload.model)?;
        let [one, two] = [false, true].map(|threaded| {
            let engine = &mut engine.clone().with_threads(threaded);
            1e3 * pool.install(|| wall_seconds(budget, ffbs(engine, workload)))
        });
        let gain = section.judge(times(one / two), one / two >= TWO_THREAD_GOAL, "short");
        section.row(&[name, &figure(one), &figure(two), &gain, &format!("{TWO_THREAD_GOAL}×")]);
    }
    Ok(())
}
