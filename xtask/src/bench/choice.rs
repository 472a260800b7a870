//! Choosing K: a default fit against hmmlearn's search by BIC.

use hmm_core::Engine;
use serde::Deserialize;
use serde_json::json;

use super::Bench;
use super::page::{Section, figure};
use super::peers::{FLOAT64_GAP, ask};
use super::program::Desk;
use super::workloads::{self, Case, Kind};
use crate::Result;

const GOAL: f64 = 10.0;
/// The observations of each family besides paper's, at which hmmlearn takes 20 seconds or so.
const SIZES: [(Kind, usize); 4] = [
    (Kind::Categorical, 14_000),
    (Kind::Poisson, 4000),
    (Kind::Gaussian, 11_000),
    (Kind::Binomial, 3500),
];

#[derive(Deserialize)]
struct Search {
    seconds: f64,
    selected: usize,
    log_likelihood: f64,
}

pub fn run(bench: &Bench, section: &mut Section) -> Result<()> {
    let [(name, paper), ..] = workloads::standard(bench)?;
    let mut all = vec![(name.to_string(), paper)];
    for (kind, observations) in SIZES {
        let observations = bench.by_size(500, observations);
        all.push((kind.name(), Case { kind, states: 3, observations }.workload(bench)?));
    }
    let settings = json!({ "most": 6, "restarts": bench.by_size(1, 10) });
    section.table(
        "The time to choose K, in CPU seconds:",
        "Workload | Observations | True K | Our K | BIC's K | hmm | hmmlearn | Lead | Goal \
         | Gap in log-likelihood",
    );
    for (name, workload) in &all {
        let limit = format!("--max-time {}", bench.by_size(3, 30));
        let (usage, summary) = Desk::new(bench, workload)?.fit(&limit)?;
        let search: Search = ask(bench, section, "hmmlearn", workload, &settings)?;
        let mut engine = Engine::new(workload.panel.clone(), &workload.model)?;
        let ours = engine.log_likelihood(&workload.parameters);
        let gap = section.likelihood_gap(ours, search.log_likelihood, FLOAT64_GAP);
        let lead = match summary.converged {
            true => section.lead(search.seconds / usage.seconds, GOAL),
            false => section.judge("no lead".into(), false, "not converged"),
        };
        section.row(&[
            name,
            &workload.panel.steps().to_string(),
            &workload.parameters.states().to_string(),
            &summary.selected.map_or("none".into(), |k| k.to_string()),
            &search.selected.to_string(),
            &figure(usage.seconds),
            &figure(search.seconds),
            &lead,
            &format!("{GOAL}×"),
            &gap,
        ]);
    }
    Ok(())
}
