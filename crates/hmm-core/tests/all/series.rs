//! Larger panels and long series against a plain recursion.

use hmm_core::{Model, Panel, Parameters};

use crate::reference::Case;
use crate::support::*;

#[test]
fn symbol_tables_of_every_size() {
    for labels in [2, 3, 5, 7, 8, 15, 16, 24, 40, 90, 300] {
        let model = &categorical(labels);
        let (parameters, panel) = &simulate(model, 3, &[45; 70], 0.1);
        Case { model, parameters, panel }.check(Case::by_recursion);
    }
}

#[test]
fn discrete_panels_of_every_shape() {
    let ragged: Vec<usize> = (0..150).map(|sequence| 1 + sequence * sequence % 97).collect();
    for model in &[bernoulli(), categorical(4)] {
        for states in [1, 2, 3, 4, 5, 6, 7, 8, 9, 12, 13, 17] {
            for (lengths, missing) in
                [(&[10; 500][..], 0.0), (&ragged, 0.1), (&[300; 24], 0.0), (&[150], 0.0)]
            {
                let (parameters, panel) = &simulate(model, states, lengths, missing);
                Case { model, parameters, panel }.check(Case::by_recursion);
            }
        }
    }
}

#[test]
fn cut_series() {
    for model in &[bernoulli(), gaussian(), mixed()] {
        for states in [1, 2, 3, 7, 11] {
            for lengths in [&[61][..], &[201], &[190, 170, 180], &[9001], &[5000, 3, 4100, 60]] {
                let (parameters, panel) = &simulate(model, states, lengths, 0.1);
                Case { model, parameters, panel }.check(Case::by_recursion);
            }
        }
    }
}

/// So sticky and so alike that no piece forgets the state it started in.
fn unforgetting(model: &Model) -> Parameters {
    let transition = [[0.9995, 0.0005], [0.001, 0.999]];
    Parameters::new(model, &[0.3, 0.7], &transition, &[[0.45], [0.55]]).unwrap()
}

#[test]
fn cut_series_that_never_forget() {
    let model = &bernoulli();
    let parameters = &unforgetting(model);
    for lengths in [&[700][..], &[20_000, 4500]] {
        let panel = &simulate_from(model, parameters, lengths, 0.1);
        Case { model, parameters, panel }.check(Case::by_recursion);
    }
}

#[test]
fn paths_are_continuous_across_cuts() {
    let model = &bernoulli();
    let parameters = &unforgetting(model);
    let panel = &simulate_from(model, parameters, &[900], 0.0);
    Case { model, parameters, panel }.check_sampled_counts(3000);
    let model = &gaussian();
    let (parameters, panel) = &simulate(model, 3, &[333, 20], 0.1);
    Case { model, parameters, panel }.check_sampled_counts(3000);
}

/// With so many states, the states at the cuts are drawn by walking.
#[test]
fn paths_of_many_states_are_continuous_across_cuts() {
    const STATES: usize = 12;
    let model = &bernoulli();
    let row =
        |from| (0..STATES).map(|to| if to == from { 0.989 } else { 0.001 }).collect::<Vec<_>>();
    let (transition, thetas): (Vec<_>, Vec<_>) =
        (0..STATES).map(|state| (row(state), [(state as f64 + 0.5) / STATES as f64])).unzip();
    let parameters =
        &Parameters::new(model, &[1.0 / STATES as f64; STATES], &transition, &thetas).unwrap();
    for lengths in [&[200][..], &[150, 140, 3]] {
        let panel = &simulate_from(model, parameters, lengths, 0.1);
        Case { model, parameters, panel }.check_sampled_counts(3000);
    }
}

/// Such panels have their copies divided over shared prefixes, suffixes and words.
#[test]
fn heavily_weighted_discrete_panels() {
    for model in &[bernoulli(), categorical(3)] {
        for (states, lengths) in
            [(2, &[6; 60][..]), (3, &[300; 3]), (5, &[6; 60]), (9, &[1, 5, 40])]
        {
            let (parameters, panel) = simulate(model, states, lengths, 0.05);
            let weights = (0..lengths.len() as u64).map(|index| 1 + index % 3 * 100_000).collect();
            let panel = &panel.with_weights(weights).unwrap();
            Case { model, parameters: &parameters, panel }.check_sampled_counts(200);
        }
    }
}

#[test]
fn a_weighted_long_series() {
    let model = &gaussian();
    let (parameters, panel) = simulate(model, 2, &[5000, 4200], 0.0);
    let case =
        Case { model, parameters: &parameters, panel: &panel.with_weights(vec![3, 1]).unwrap() };
    case.check(Case::by_recursion);
    case.check_sampled_counts(200);
}

#[test]
fn cut_series_with_many_states() {
    for model in &[bernoulli(), gaussian()] {
        for (states, lengths) in [(17, &[9000][..]), (24, &[300, 150]), (31, &[100]), (50, &[100])]
        {
            let (parameters, panel) = &simulate(model, states, lengths, 0.1);
            Case { model, parameters, panel }.check(Case::by_recursion);
        }
    }
}

#[test]
fn values_that_could_be_mistaken_for_each_other() {
    let model = &gaussian();
    let (parameters, _) = &simulate(model, 2, &[], 0.0);
    for odd in [-1.0, -2.0, 0.5, 1e-30, 65_535.0, 65_536.0] {
        let panel =
            &Panel::from_sequences(&[[0.0, 1.0, f64::NAN], [0.0, 1.0, odd], [0.0, 1.0, 0.0]])
                .unwrap();
        Case { model, parameters, panel }.check(Case::by_recursion);
    }
}

#[test]
fn a_panel_large_enough_for_several_word_plans() {
    let model = &bernoulli();
    let (parameters, panel) = &simulate(model, 2, &[130; 4000], 0.05);
    Case { model, parameters, panel }.check(Case::by_recursion);
}
