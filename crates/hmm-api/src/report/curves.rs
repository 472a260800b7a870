//! The hidden chain against each of its covariates, with the others at their means.

use std::ops::Range;

use hmm_core::{Error, Parameters};
use hmm_data::{Coding, CovariateSchema, Origin};
use hmm_mcmc::predict::chain_at;
use hmm_rj::AtStates;
use maud::{Html, html};

use super::figure::{self, Abscissa};
use super::page::{Figures, left_out};
use super::{Input, text};

/// These keep the page small, and the curves apart.
const MAX_FIGURES: usize = 10;
const MAX_STATES: usize = 8;
const LABEL_LENGTH: usize = 12;
/// Enough for a smooth curve, and for its 90% band.
const POINTS: usize = 41;
const DRAWS: usize = 400;

/// Covariates that must move together, such as a column and its square, with their places in the panel.
type Group<'a> = Vec<(&'a CovariateSchema, Range<usize>)>;

fn groups<'a>(input: &Input<'a>) -> Vec<Group<'a>> {
    let is_power = |one: &CovariateSchema| matches!(one.coding, Coding::Plain | Coding::Square(_));
    let mut groups: Vec<Group> = Vec::new();
    for (covariate, places) in input.data.schema.covariate_places() {
        if !input.model.terms().transition.iter().any(|own| own.column == places.start) {
            continue;
        }
        let is_kin = |group: &&mut Group| {
            group[0].0.origin == covariate.origin && is_power(group[0].0) && is_power(covariate)
        };
        match groups.iter_mut().find(is_kin) {
            Some(group) => group.push((covariate, places)),
            None => groups.push(vec![(covariate, places)]),
        }
    }
    groups
}

/// The raw values at which a group is shown: its levels, one period, or the range of the data.
fn abscissa(input: &Input, group: &Group) -> Abscissa {
    let (covariate, places) =
        group.iter().find(|one| one.0.coding == Coding::Plain).unwrap_or(&group[0]);
    let name = match &covariate.origin {
        Origin::Column(name) => text::name(name),
        Origin::Time(clock) => clock.describe().into(),
    };
    let seen = input.data.panel.covariates()[places.start].iter().copied();
    let range =
        [seen.clone().fold(f64::INFINITY, f64::min), seen.fold(f64::NEG_INFINITY, f64::max)];
    let (title, [low, high]) = match &covariate.coding {
        Coding::Indicators(levels) => {
            let values = (0..levels.len()).map(|code| code as f64).collect();
            let labels = levels.iter().map(|level| text::clip(level, LABEL_LENGTH)).collect();
            return Abscissa { title: name, values, labels };
        }
        Coding::Plain => (name, range),
        Coding::Square(origin) => {
            (format!("{name}, above its mean"), range.map(|square| origin + square.sqrt()))
        }
        Coding::Cycle(period) => {
            (format!("phase of {}", text::name(&covariate.name)), [0.0, *period])
        }
    };
    let at = |point: usize| low + (high - low) * point as f64 / (POINTS - 1) as f64;
    Abscissa { title, values: (0..POINTS).map(at).collect(), labels: Vec::new() }
}

fn plot(
    input: &Input,
    group: &Group,
    draws: &[Parameters],
) -> Result<(String, figure::Svg), Error> {
    let (abscissa, mut chains) = (abscissa(input, group), Vec::new());
    let mut values = vec![0.0; input.data.panel.covariates().len()];
    for covariate in &input.model.terms().transition {
        values[covariate.column] = covariate.centre;
    }
    for &raw in &abscissa.values {
        for (covariate, places) in group {
            values[places.clone()].copy_from_slice(&covariate.code(&[raw]).concat());
        }
        chains.push(chain_at(input.model, draws, |place| values[place])?);
    }
    let svg = figure::curves(&abscissa, &chains);
    Ok((abscissa.title, svg))
}

pub fn figures(input: &Input, at: &AtStates, figures: &mut Figures) -> Html {
    let (groups, states) = (groups(input), at.draws.states());
    if groups.is_empty() || states == 1 {
        return html! {};
    }
    if states > MAX_STATES {
        return html! { p.aside { "The chain is drawn against its covariates for up to " (MAX_STATES) " states." } };
    }
    let draws = at.draws.sample(DRAWS);
    html! {
        h3 { "The chain against each covariate" }
        @for (index, group) in groups.iter().take(MAX_FIGURES).enumerate() {
            @match plot(input, group, &draws) {
                Ok((title, svg)) => (figures.show(&format!("covariate_{}", index + 1), svg, html! {
                    "The probability of the next state against " (title) ", and the long-run share of \
                     each state if it stayed there: medians and 90% intervals."
                    @if groups.len() > 1 { " Other covariates are at their means." }
                })),
                Err(error) => p { "Not available: " (error) "." },
            }
        }
        (left_out(MAX_FIGURES, groups.len(), "covariates", ""))
    }
}
