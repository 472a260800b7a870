//! Refuses covariates whose effects the data cannot tell from a constant, or from each other.

use std::ops::Range;

use hmm_data::Dataset;

use crate::Failure;

/// A covariate is collinear if the others leave less than this share of its variance. Rounding leaves far less.
const LEAST_SHARE: f64 = 1e-10;
/// A covariate whose standardised weight in such a combination is below this plays no part in it.
const LEAST_WEIGHT: f64 = 1e-4;

/// Checks the panel's covariates at `places`, on the steps of each sequence that `is_used` picks.
/// `purpose` says what they act on.
pub fn check(
    data: &Dataset,
    places: &[usize],
    purpose: &str,
    is_used: impl Fn(&Range<usize>, usize) -> bool,
) -> Result<(), Failure> {
    if places.is_empty() {
        return Ok(());
    }
    let columns: Vec<&[f64]> = places.iter().map(|&at| &data.panel.covariates()[at][..]).collect();
    let mut steps = Vec::new();
    for (span, _) in data.panel.spans().filter(|&(_, weight)| weight > 0) {
        steps.extend(span.clone().filter(|&step| is_used(&span, step)));
    }
    let Some(&first) = steps.first() else {
        return Err(Failure::data(format!(
            "no row can show the effect of a covariate on {purpose}"
        )));
    };
    for &step in &steps {
        if let Some(at) = columns.iter().position(|column| column[step].is_nan()) {
            return Err(data.unusable_covariate(places[at], step).into());
        }
    }
    let names = data.schema.covariate_names();
    let name = |at: usize| format!("{:?}", names[places[at]]);
    let rows = format!("in every row that bears on {purpose}, from {} on", data.cite(first));
    let is_constant = |column: &&[f64]| steps.iter().all(|&step| column[step] == column[first]);
    if let Some(at) = columns.iter().position(is_constant) {
        let (name, value) = (name(at), columns[at][first]);
        return Err(Failure::data(format!(
            "the covariate {name} is constant: it is {value} {rows}; leave it out"
        )));
    }
    match collinear(columns.iter().map(|column| standardised(column, &steps))) {
        None => Ok(()),
        Some(involved) => Err(Failure::data(format!(
            "the covariates {} are collinear: each follows from the rest {rows}; leave one out",
            involved.into_iter().map(name).collect::<Vec<_>>().join(", ")
        ))),
    }
}

fn dot(first: &[f64], second: &[f64]) -> f64 {
    first.iter().zip(second).map(|(a, b)| a * b).sum()
}

fn subtract(from: &mut [f64], factor: f64, other: &[f64]) {
    from.iter_mut().zip(other).for_each(|(value, other)| *value -= factor * other);
}

/// A column's values at `steps`, with mean 0 and length 1.
fn standardised(column: &[f64], steps: &[usize]) -> Vec<f64> {
    let mean = steps.iter().map(|&step| column[step]).sum::<f64>() / steps.len() as f64;
    let centred: Vec<f64> = steps.iter().map(|&step| column[step] - mean).collect();
    let length = dot(&centred, &centred).sqrt();
    centred.into_iter().map(|value| value / length).collect()
}

/// The first columns of which some combination is 0, by Gram and Schmidt's method.
fn collinear(columns: impl ExactSizeIterator<Item = Vec<f64>>) -> Option<Vec<usize>> {
    let count = columns.len();
    // Each is what a column adds to those before it, and the columns' weights in that.
    let mut basis: Vec<(Vec<f64>, Vec<f64>)> = Vec::new();
    for (index, mut rest) in columns.enumerate() {
        let mut weights = vec![0.0; count];
        weights[index] = 1.0;
        for (earlier, its_weights) in &basis {
            let factor = dot(&rest, earlier) / dot(earlier, earlier);
            subtract(&mut rest, factor, earlier);
            subtract(&mut weights, factor, its_weights);
        }
        if dot(&rest, &rest) < LEAST_SHARE {
            return Some((0..count).filter(|&at| weights[at].abs() > LEAST_WEIGHT).collect());
        }
        basis.push((rest, weights));
    }
    None
}
