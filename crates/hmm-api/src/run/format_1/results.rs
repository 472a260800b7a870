//! Format 1 did not save how a run was judged or how its states were numbered. Its result files tell.

use std::fs;
use std::path::Path;

use hmm_core::Model;
use hmm_data::Schema;
use hmm_rj::record::{Chain, Judgement, Measured, Point, Record};
use serde::Deserialize;

use crate::output::variables::in_file_order;
use crate::run::files::{SUMMARY, at_k};

#[derive(Deserialize)]
struct Summary {
    problems: Vec<String>,
    seeds: Vec<u64>,
    states: Vec<Share>,
    selected: usize,
    k: Mean,
    sensitivity: Vec<Sensitivity>,
    parameters_at: Option<usize>,
}

#[derive(Deserialize)]
struct Share {
    probability: f64,
    mcse: f64,
}

#[derive(Deserialize)]
struct Mean {
    mean: f64,
}

#[derive(Deserialize)]
struct Sensitivity {
    alpha: f64,
    states: Vec<Share>,
}

/// Gives the record the result in `summary.json`, if that is of the same draws. A run that was killed
/// has none, or an older one, and is judged anew.
pub fn adopt_judgement(record: &mut Record, run: &Path) -> Option<()> {
    let summary: Summary = serde_json::from_slice(&fs::read(run.join(SUMMARY)).ok()?).ok()?;
    let (request, shown) = (&record.request, record.at.get(&summary.selected));
    let chains = &record.across.as_ref().or(shown)?.chains;
    let ks: Vec<f64> = chains.iter().flat_map(|chain| &chain.k).map(|&k| k.into()).collect();
    let has_parameters = shown.is_some_and(|at| at.chains.iter().any(|chain| !chain.k.is_empty()));
    let is_current = summary.seeds == [request.seed]
        && summary.states.len() + request.least_states == request.most_states + 1
        && (ks.iter().sum::<f64>() / ks.len() as f64 - summary.k.mean).abs() < 1e-9
        && has_parameters == summary.parameters_at.is_some();
    let measured = |shares: Vec<Share>| {
        shares.into_iter().map(|of| Measured { value: of.probability, se: of.mcse }).collect()
    };
    let by_alpha = summary.sensitivity.into_iter().map(|of| (of.alpha, measured(of.states)));
    record.judgement = is_current.then(|| Judgement {
        problems: summary.problems,
        probabilities: measured(summary.states),
        selected: summary.selected,
        by_alpha: by_alpha.collect(),
        ..Judgement::default()
    });
    Some(())
}

/// Numbers the states of the draws at each K as the files in `kK/` do, if those hold the same draws.
pub fn adopt_numbering(record: &mut Record, run: &Path, schema: &Schema, model: &Model) {
    for (&states, sample) in record.at.range_mut(1..=hmm_core::MAX_STATES) {
        let places: Vec<usize> =
            in_file_order(schema, model, states).iter().filter_map(|column| column.place).collect();
        let read = |(id, chain): (usize, &Chain)| {
            let file = run.join(at_k(states)).join(format!("chain_{id}.csv"));
            numbered_draws(&file, chain, &places)
        };
        if let Some(all) = (1..).zip(&sample.chains).map(read).collect::<Option<Vec<_>>>() {
            sample.chains.iter_mut().zip(all).for_each(|(chain, draws)| chain.draws = draws);
            sample.numbered = true;
        }
    }
}

/// The rows of a chain file, if each holds the values of the chain's own draw in some order.
fn numbered_draws(file: &Path, chain: &Chain, places: &[usize]) -> Option<Vec<Point>> {
    let reader = csv::ReaderBuilder::new().comment(Some(b'#')).from_path(file).ok()?;
    let rows: Vec<Vec<f64>> = reader.into_deserialize().collect::<Result<_, _>>().ok()?;
    let sorted = |values: &[f64]| {
        let mut values = values.to_vec();
        values.sort_by(f64::total_cmp);
        values
    };
    let renumbered = |(row, own): (&Vec<f64>, &Point)| {
        // The first two columns are densities.
        let cells = row.get(2..).filter(|cells| cells.len() == places.len())?;
        let mut values = vec![0.0; places.len()];
        places.iter().zip(cells).for_each(|(&place, &cell)| values[place] = cell);
        (sorted(&values) == sorted(&own.values)).then_some(Point { k: own.k, values })
    };
    (rows.len() == chain.draws.len()).then_some(())?;
    rows.iter().zip(&chain.draws).map(renumbered).collect()
}
