//! The extremes: a small fit, the memory of a large one, and a million subjects.

use hmm_benches::Workload;
use hmm_data::DataOptions;

use super::Bench;
use super::clock::{cpu_seconds, median};
use super::page::{Section, figure, times};
use super::program::Desk;
use super::workloads::{self, Case, Kind};
use crate::Result;

pub fn run(bench: &Bench, section: &mut Section) -> Result<()> {
    section.table("Whole fits at the extremes:", "Fit | Result | Goal");
    small(bench, section)?;
    memory(bench, section)?;
    subjects(bench, section)
}

fn small(bench: &Bench, section: &mut Section) -> Result<()> {
    for kind in Kind::FAMILIES {
        let desk = Desk::new(bench, &Case { kind, states: 2, observations: 300 }.workload(bench)?)?;
        let (usage, summary) = desk.fit(&format!("--max-time {}", bench.by_size(1, 10)))?;
        let fault = if summary.converged { "short" } else { "not converged" };
        let is_met = summary.converged && usage.seconds <= 1.0;
        let cell = section.judge(format!("{} s", figure(usage.seconds)), is_met, fault);
        section.row(&[&format!("Defaults, 300 observations, {}", kind.name()), &cell, "1 s"]);
    }
    Ok(())
}

fn memory(bench: &Bench, section: &mut Section) -> Result<()> {
    let (observations, limit) = bench.by_size((10_000, 1), (10_000_000, 150));
    let case = Case { kind: Kind::Gaussian, states: 5, observations };
    let desk = Desk::new(bench, &case.workload(bench)?)?;
    let options = format!("--states 5 --chains 4 --threads 4 --max-time {limit}");
    let (bytes, summary) = desk.peak_memory(&options)?;
    // A fit that never reached its draws has not shown that they fit too.
    let fault = if bytes < 1e9 { "stopped before any draws" } else { "short" };
    let is_met = bytes < 1e9 && !summary.parameters.is_empty();
    let cell = section.judge(format!("{} GB", figure(bytes / 1e9)), is_met, fault);
    let name = format!("Peak memory, {observations} Gaussian observations, `{options}`");
    section.row(&[&name, &cell, "1 GB"]);
    let report = format!("{} s", figure(desk.run("report run")?.seconds));
    section.row(&["`hmm report` on that run", &report, ""]);
    Ok(())
}

fn subjects(bench: &Bench, section: &mut Section) -> Result<()> {
    let [_, (_, Workload { model, parameters, panel }), ..] = workloads::standard(bench)?;
    let length = panel.span(0).len();
    let mut converged = true;
    let mut once_read = |subjects: usize| -> Result<f64> {
        let panel = workloads::simulate(bench, &model, &parameters, &vec![length; subjects])?;
        let workload = Workload { model: model.clone(), parameters: parameters.clone(), panel };
        let desk = Desk::new(bench, &workload)?;
        let wide = Some(format!("y1..y{length}").parse()?);
        let options = DataOptions { wide, ..DataOptions::default() };
        let read = || hmm_data::read(&desk.path("data.csv"), &options);
        read()?;
        let reading = cpu_seconds(bench.by_size(0.01, 1.0), read);
        let question = format!("--states {} --max-time 5", parameters.states());
        let fit = |_| -> Result<f64> {
            let (usage, summary) = desk.fit(&question)?;
            converged &= summary.converged;
            Ok(usage.seconds)
        };
        let rest = median((0..3).map(fit).collect::<Result<_>>()?) - reading;
        let cell = format!("{} s to read, then {} s", figure(reading), figure(rest));
        section.row(&[&format!("Wide with {subjects} subjects, at the true K"), &cell, ""]);
        Ok(rest)
    };
    let fewer = bench.by_size(1000, 100_000);
    let (small, large) = (once_read(fewer)?, once_read(10 * fewer)?);
    let fault = if converged { "short" } else { "not converged" };
    let cell = section.judge(times(large / small), converged && large <= 2.0 * small, fault);
    section.row(&["The larger over the smaller, once read", &cell, "2×"]);
    Ok(())
}
