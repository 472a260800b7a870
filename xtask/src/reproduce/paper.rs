//! Li and Liu's simulation study, at their settings.

use std::ops::RangeInclusive;
use std::path::Path;

use hmm_core::family::Bernoulli;
use hmm_core::{Engine, Generator, Model, Panel, Parameters, random};
use hmm_data::DataOptions;
use hmm_mcmc::{
    Chains, Draws, Gibbs, Info, Kernel, Quantity, State, Trace, Workspace, diagnostics,
};
use hmm_rj::Settings;
use hmm_rj::jump::{Reversible, SplitMerge};
use hmm_sim::Simulator;
use rand::RngExt;
use rayon::prelude::*;

use super::literal::Literal;
use crate::markdown::{cells, header};
use crate::{Result, in_workspace};

const STATES: RangeInclusive<usize> = 2..=10;
/// The sweeps that choose K, and how many of them are dropped.
const CHOOSING: (usize, usize) = (50_000, 30_000);
/// The sweeps at K = 2, and how many of them are dropped.
const ESTIMATING: (usize, usize) = (8_000, 4_000);
const DATA_SETS: u64 = 20;

/// Their four steps: paths, transition rows and θ, then one split or merge.
struct Sweep(Reversible<SplitMerge>);

impl Kernel for Sweep {
    fn step(&mut self, state: &mut State, rng: &mut Generator, workspace: &mut Workspace) -> Info {
        Gibbs.step(state, rng, workspace);
        self.0.step(state, rng, workspace)
    }
}

/// One chain, started from the prior at K = 2.
fn chain(model: &Model, seed: u64) -> Result<Chains> {
    Ok(Chains::new(vec![hmm_sim::from_prior(model, 2, &mut random::stream(seed, &[]))?], seed))
}

/// All the sweeps that choose K.
fn choose(panel: &Panel, model: &Model, seed: u64) -> Result<Trace> {
    let (engine, mut chain) = (Engine::new(panel.clone(), model)?, chain(model, seed)?.sparse());
    let sweep = || Sweep(Reversible::new(SplitMerge::textbook(), STATES));
    chain.extend(CHOOSING.0, &engine.with_threads(false), sweep, &|| false)?;
    Ok(chain.traces()[0].clone())
}

/// Each K's share of the sweeps that are kept.
fn shares(trace: &Trace) -> Vec<f64> {
    let kept = &trace.states[CHOOSING.1..];
    let visits = |k: usize| kept.iter().filter(|&&at| usize::from(at) == k).count();
    STATES.map(|k| visits(k) as f64 / kept.len() as f64).collect()
}

fn print_shares(name: &str, trace: &Trace) {
    let jumps = trace.states.windows(2).filter(|pair| pair[0] != pair[1]).count();
    let kept: Vec<f64> = trace.states[CHOOSING.1..].iter().map(|&k| k.into()).collect();
    println!(
        "| {name} | {} | {:.3}% | {} |",
        cells(shares(trace), |share| format!("{share:.3}")),
        100.0 * jumps as f64 / CHOOSING.0 as f64,
        diagnostics::ess_bulk(&[&kept]).map_or("none".into(), |ess| format!("{ess:.0}")),
    );
}

fn print_estimates(panel: &Panel, model: &Model, truth: &Parameters, seed: u64) -> Result<()> {
    let (engine, mut chain) = (Engine::new(panel.clone(), model)?, chain(model, seed)?);
    chain.extend(ESTIMATING.1, &engine, || Gibbs, &|| false)?;
    chain.discard();
    chain.extend(ESTIMATING.0 - ESTIMATING.1, &engine, || Gibbs, &|| false)?;
    let draws = Draws::new(model, chain.traces().to_vec()).ok_or("the chain has no draws")?;
    header("Parameter at K = 2 | Truth | Mean | sd | 90% interval | Effective draws");
    let rows = Quantity::all(model, 2).into_iter().zip(truth.values()).zip(draws.estimates());
    for ((quantity, truth), estimate) in rows {
        let diagnostics::Estimate { mean, sd, q5, q95, ess_bulk, .. } = estimate;
        let ess = ess_bulk.unwrap_or(0.0);
        println!(
            "| `{quantity}` | {truth:.3} | {mean:.3} | {sd:.3} | {q5:.3} to {q95:.3} | {ess:.0} |"
        );
    }
    Ok(())
}

fn print_replicates(model: &Model, truth: &Parameters, seed: u64) -> Result<()> {
    let replicate = |index: u64| {
        let rng = &mut random::stream(seed, &[index]);
        let panel = Simulator::new(model, truth).panel(&[10; 500], rng)?.panel;
        Ok(shares(&choose(&panel, model, rng.random())?))
    };
    let mut runs = (0..DATA_SETS).into_par_iter().map(replicate).collect::<Result<Vec<_>>>()?;
    runs.sort_by(|a, b| a[0].total_cmp(&b[0]));
    let modes = runs.iter().filter(|run| run.iter().all(|&share| share <= run[0])).count();
    let (last, of_two) = (runs.len() - 1, |rank: usize| runs[rank][0]);
    let spread = [of_two(0), of_two(last / 2).midpoint(of_two(runs.len() / 2)), of_two(last)];
    header("Data sets with K = 2 as the mode | Lowest P(K = 2) | Median | Highest");
    println!("| {modes} of {DATA_SETS} | {} |", cells(spread, |p| format!("{p:.2}")));
    Ok(())
}

pub fn report(seed: u64, figure: &Path) -> Result<()> {
    let panel = hmm_data::read(&in_workspace("examples/paper.csv"), &DataOptions::default())?.panel;
    let models = [
        ("Mean-preserving", Model::new(Bernoulli::default())),
        ("Literal", Model::new(Literal::default())),
    ];
    let (model, transition) = (&models[0].1, [[0.9, 0.1], [0.2, 0.8]]);
    let truth = Parameters::new(model, &[2.0 / 3.0, 1.0 / 3.0], &transition, &[[0.4], [0.7]])?;
    println!("## Li and Liu's experiment\n");
    println!(
        "A = (0.9 0.1 / 0.2 0.8) stands in for their transition matrix, which our copy lacks."
    );

    let columns = cells(STATES, |k| k.to_string());
    header(&format!("Split of θ | K = {columns} | Sweeps that change K | Effective draws of K"));
    let traces = [choose(&panel, model, seed)?, choose(&panel, &models[1].1, seed)?];
    models.iter().zip(&traces).for_each(|((name, _), trace)| print_shares(name, trace));
    let svg = hmm_api::k_trace_svg(&[&traces[0].states, &traces[1].states], 1);
    std::fs::create_dir_all(figure.parent().unwrap_or(figure))?;
    std::fs::write(figure, svg)?;
    let settings = Settings { states: STATES, seed, ..Settings::default() };
    let converged = hmm_rj::fit(panel.clone(), model, &settings)?;
    println!(
        "| The default fit, to ±0.01 | {} | | {:.0} |",
        cells(&converged.states, |state| format!("{:.3}", state.probability)),
        converged.k.and_then(|k| k.ess_bulk).unwrap_or(0.0),
    );

    print_estimates(&panel, model, &truth, seed)?;
    print_replicates(model, &truth, seed)?;
    println!("\nThe trace of K is in {}.\n", figure.display());
    Ok(())
}
