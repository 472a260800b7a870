//! The cost of each command, as a whole process.

use super::Bench;
use super::breadth::{Cost, Grid};
use super::program::{Desk, Usage};
use super::workloads::{Case, Kind};
use crate::Result;

pub fn grid(bench: &Bench) -> Grid {
    Grid {
        caption: "Commands, in CPU milliseconds:",
        jobs: "`fit` | `evidence` | `summary` | `forecast` | `check` | `report` | `resume` \
            | `decode` | `score` | `simulate`",
        states: 3,
        observations: bench.by_size(1000, 10_000),
        swept: &[Kind::Gaussian],
        measure,
    }
}

fn measure(bench: &Bench, case: Case) -> Result<Vec<Cost>> {
    let workload = case.workload(bench)?;
    let desk = Desk::new(bench, &workload)?;
    let (data, seed, limit) = (&desk.data, bench.seed, bench.by_size(0.5, 120.0));
    let question = format!("--states {} --max-time {limit}", case.states);
    let limited = |usage: Usage| match usage.is_unconverged && usage.wall_seconds >= limit {
        true => Cost::Stopped(usage.seconds),
        false => Cost::Seconds(usage.seconds),
    };
    let (fit, summary) = desk.fit(&format!("{question} --warmup 50 --draws 50"))?;
    let evidence =
        desk.run(&format!("evidence {data} --form plain {question} --seed {seed} --threads 1"))?;
    let mut costs = vec![limited(fit), limited(evidence)];

    let time = |arguments: &str| desk.run(arguments).map(|usage| Cost::Seconds(usage.seconds));
    let resume = "resume run --max-time 0 --threads 1";
    for arguments in ["summary run", "forecast run --steps 1", "check run", "report run", resume] {
        costs.push(if summary.parameters.is_empty() { Cost::NoDraws } else { time(arguments)? });
    }
    let sequences = workload.panel.sequences();
    let shape = format!("--sequences {sequences} --length {}", case.observations / sequences);
    for arguments in [
        format!("decode {data}"),
        format!("score {data}"),
        format!("simulate {shape} --seed {seed}"),
    ] {
        costs.push(time(&format!("{arguments} --model model.json"))?);
    }
    Ok(costs)
}
