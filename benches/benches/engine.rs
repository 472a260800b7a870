//! The likelihood, expected counts and path sampling on one thread. An element is an observation.

use criterion::{Criterion, Throughput};
use hmm_benches::Workload;
use hmm_core::{Counts, Engine, Error, random};

fn measure(criterion: &mut Criterion, name: &str, workload: Workload) -> Result<(), Error> {
    let Workload { model, parameters, panel } = workload;
    let mut group = criterion.benchmark_group(name);
    group.throughput(Throughput::Elements(panel.steps() as u64));
    let mut engine = Engine::new(panel, &model)?.with_threads(false);
    let (rng, counts) = (&mut random::stream(2, &[]), &mut Counts::default());
    group.bench_function("likelihood", |timer| timer.iter(|| engine.log_likelihood(&parameters)));
    group.bench_function("expected_counts", |timer| {
        timer.iter(|| engine.expected_counts(&parameters, counts))
    });
    group.bench_function("ffbs", |timer| {
        timer.iter(|| engine.sample_counts(&parameters, rng, counts))
    });
    group.finish();
    Ok(())
}

fn main() -> Result<(), Error> {
    let second = std::time::Duration::from_secs(1);
    let criterion = &mut Criterion::default()
        .warm_up_time(second / 5)
        .measurement_time(second)
        .configure_from_args();
    for (name, workload) in Workload::standard()? {
        measure(criterion, name, workload)?;
    }
    for states in [2, 5, 10, 20, 50] {
        measure(criterion, &format!("K={states}"), Workload::binary(states, 1000, 100)?)?;
    }
    for sequences in [1, 10, 100, 10_000] {
        measure(criterion, &format!("N={sequences}"), Workload::binary(4, sequences, 100)?)?;
    }
    for length in [4, 16, 256, 4096] {
        measure(criterion, &format!("T={length}"), Workload::binary(4, 1000, length)?)?;
    }
    criterion.final_summary();
    Ok(())
}
