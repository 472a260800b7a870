//! The search for cliffs: cells that cost far more than their neighbours predict.

use super::clock::median;
use super::page::{Section, figure, times};
use super::workloads::{Case, Kind};
use super::{Bench, commands, library, limits};
use crate::Result;

/// A cell may cost this many times its prediction.
const CLIFF: f64 = 3.0;

/// What one job took on one case.
#[derive(Clone, Copy)]
pub enum Cost {
    Seconds(f64),
    /// It was stopped after so many seconds.
    Stopped(f64),
    /// It needs draws, and the fit was stopped before it had any.
    NoDraws,
}

impl Cost {
    fn seconds(self) -> Option<f64> {
        if let Self::Seconds(seconds) = self { Some(seconds) } else { None }
    }
}

/// Jobs to time, and the cases to time them on.
pub struct Grid {
    pub caption: &'static str,
    /// The jobs' names, parted by ` | `.
    pub jobs: &'static str,
    /// K while the kind or the size varies.
    pub states: usize,
    /// The size of the data while their kind or K varies.
    pub observations: usize,
    /// The kinds over which K and the size vary.
    pub swept: &'static [Kind],
    pub measure: fn(&Bench, Case) -> Result<Vec<Cost>>,
}

pub fn run(bench: &Bench, section: &mut Section) -> Result<()> {
    for grid in [library::grid(bench), commands::grid(bench)] {
        let cases = cases(bench, &grid);
        let costs = cases.iter().map(|&case| {
            eprintln!(
                "Timing {}, K = {}, {} observations.",
                case.kind.name(),
                case.states,
                case.observations
            );
            (grid.measure)(bench, case)
        });
        let costs = costs.collect::<Result<Vec<_>>>()?;
        section.table(grid.caption, &format!("Data | K | Observations | {}", grid.jobs));
        for (case, row) in cases.iter().zip(&costs) {
            let cell = |(job, &cost): (usize, &Cost)| {
                let others = cases.iter().zip(&costs);
                let others = others.filter_map(|(&case, row)| Some((case, row[job].seconds()?)));
                show(section, cost, predict(*case, &others.collect::<Vec<_>>()))
            };
            let cells = row.iter().enumerate().map(cell).collect::<Vec<_>>().join(" | ");
            let size = format!("{} | {}", case.states, case.observations);
            section.row(&[&case.kind.name(), &size, &cells]);
        }
    }
    limits::run(bench, section)
}

/// Every kind at one K and size, then the swept kinds at each other K and each other size.
fn cases(bench: &Bench, grid: &Grid) -> Vec<Case> {
    let base = |kind| Case { kind, states: grid.states, observations: grid.observations };
    let mut cases: Vec<_> =
        Kind::FAMILIES.into_iter().chain(Kind::COMPLICATIONS).map(base).collect();
    for base in grid.swept.iter().map(|&kind| base(kind)) {
        let by_states = [2, 5, 10, 20, 50].map(|states| Case { states, ..base });
        let sizes = (2..=bench.by_size(3, 7)).map(|power| 10usize.pow(power));
        let by_size = sizes.map(|observations| Case { observations, ..base });
        cases.extend(by_states.into_iter().chain(by_size).filter(|&case| case != base));
    }
    cases
}

/// The least cost that any of a case's neighbours predicts.
fn predict(case: Case, known: &[(Case, f64)]) -> Option<f64> {
    let work = |case: Case| (case.states.pow(2) * case.observations) as f64;
    let nearest = |is_in_line: &dyn Fn(Case) -> bool| {
        let line = known.iter().filter(|(other, _)| other.kind == case.kind && is_in_line(*other));
        let order = |a: &&(Case, f64), b: &&(Case, f64)| work(a.0).total_cmp(&work(b.0));
        let smaller = line.clone().filter(|(other, _)| work(*other) < work(case)).max_by(order);
        let larger = line.filter(|(other, _)| work(*other) > work(case)).min_by(order);
        // Fixed costs do not shrink, so a larger neighbour predicts only its own time.
        [smaller.map(|&(other, cost)| cost * work(case) / work(other)), larger.map(|pair| pair.1)]
    };
    let of_kinds = |kinds: &[Kind]| {
        let cost = |&kind| known.iter().find(|(other, _)| *other == Case { kind, ..case });
        kinds.iter().filter_map(cost).map(|pair| pair.1).collect::<Vec<_>>()
    };
    let by_kind = match case.kind {
        Kind::Mixed => Some(of_kinds(&Kind::MIXTURE))
            .filter(|costs| costs.len() == Kind::MIXTURE.len())
            .map(|costs| costs.iter().sum()),
        kind if Kind::COMPLICATIONS.contains(&kind) => of_kinds(&[Kind::Gaussian]).pop(),
        _ => Some(of_kinds(&Kind::FAMILIES)).filter(|costs| costs.len() > 2).map(median),
    };
    let by_states = nearest(&|other| other.observations == case.observations);
    let by_size = nearest(&|other| other.states == case.states);
    by_states.into_iter().chain(by_size).chain([by_kind]).flatten().reduce(f64::min)
}

fn show(section: &mut Section, cost: Cost, predicted: Option<f64>) -> String {
    let (prefix, seconds) = match cost {
        Cost::Seconds(seconds) => ("", seconds),
        Cost::Stopped(seconds) => ("over ", seconds),
        Cost::NoDraws => return "no draws".into(),
    };
    let cell = format!("{prefix}{}", figure(1e3 * seconds));
    match predicted.map(|predicted| seconds / predicted) {
        // A job that was stopped can be shown to be a cliff, but never to be none.
        Some(excess) if excess > CLIFF || cost.seconds().is_some() => {
            section.judge(cell, excess <= CLIFF, &format!("cliff {}", times(excess)))
        }
        _ => cell,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_planted_cliff_exceeds_its_prediction() {
        let case = |states| Case { kind: Kind::Gaussian, states, observations: 100 };
        let known = [(case(2), 4.0), (case(5), 25.0), (case(10), 400.0), (case(20), 400.0)];
        let excess = known.map(|(case, cost)| cost / predict(case, &known).unwrap());
        assert_eq!(excess.map(|excess| excess > CLIFF), [false, false, true, false]);
    }
}
