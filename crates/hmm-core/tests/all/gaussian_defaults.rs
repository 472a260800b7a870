//! The Gaussian prior that follows the data.

use std::f64::consts::TAU;

use hmm_core::family::Gaussian;
use hmm_core::{Engine, Error, Generator, Model, Panel, Parameters, random::normal};
use rand::RngExt;

use crate::support::*;

fn column(length: usize, mut draw: impl FnMut(&mut Generator) -> f64) -> Vec<f64> {
    let rng = &mut rng(length);
    (0..length).map(|_| draw(rng)).collect()
}

fn default_for(values: &[f64]) -> Gaussian {
    Gaussian::for_data(&Panel::from_sequences(&[values]).unwrap(), 0).unwrap()
}

fn round_to(step: f64, value: f64) -> f64 {
    (value / step).round() * step
}

fn returns(length: usize) -> Vec<f64> {
    column(
        length,
        |rng| if rng.random_bool(0.15) { 0.0 } else { round_to(1e-4, 0.02 * normal(rng)) },
    )
}

fn partly_rounded(length: usize) -> Vec<f64> {
    column(length, |rng| {
        round_to(if rng.random_bool(1.0 / 3.0) { 1.0 } else { 0.01 }, 3.0 * normal(rng))
    })
}

fn summary(family: Gaussian) -> Vec<f64> {
    [&family.prior()[..], &[family.floor()], family.heaps()].concat()
}

#[test]
fn it_follows_units_and_origin() {
    let rounded = column(2000, |rng| round_to(0.1, normal(rng)));
    for values in [column(500, normal), rounded, returns(3000), partly_rounded(3000)] {
        let expected = summary(default_for(&values));
        for (unit, origin) in [(1e-9, 0.0), (1.8, 32.0), (1e3, 1e7), (1.0, -273.15)] {
            let moved: Vec<f64> = values.iter().map(|value| origin + unit * value).collect();
            let mut found = summary(default_for(&moved));
            for (index, value) in found.iter_mut().enumerate() {
                *value = match index {
                    1 | 4 => *value / unit,
                    2 => *value,
                    3 => *value / (unit * unit),
                    _ => (*value - origin) / unit,
                };
            }
            assert_all_close(&found, &expected, 1e-9);
        }
    }
}

#[test]
fn a_weight_is_so_many_copies() {
    for values in [column(600, normal), returns(600)] {
        let weights: Vec<u64> = (0..60).map(|sequence| sequence % 4).collect();
        let sequences: Vec<&[f64]> = values.chunks(10).collect();
        let copies: Vec<&[f64]> = sequences
            .iter()
            .zip(&weights)
            .flat_map(|(&sequence, &weight)| vec![sequence; weight as usize])
            .collect();
        let weighted = Panel::from_sequences(&sequences).unwrap().with_weights(weights).unwrap();
        let [weighted, copied] = [weighted, Panel::from_sequences(&copies).unwrap()]
            .map(|panel| summary(Gaussian::for_data(&panel, 0).unwrap()));
        assert_all_close(&weighted, &copied, 1e-12);
    }
}

#[test]
fn plain_rounding_gives_a_floor_and_no_heap() {
    for step in [0.01, 0.1, 0.5, 1.0, 1.5, 2.5] {
        for length in [20, 50, 100, 300, 1000, 10_000, 100_000, 1_000_000] {
            let family = default_for(&column(length, |rng| round_to(step, 0.3 + normal(rng))));
            assert_eq!(family.heaps(), [], "{length} values rounded to {step}");
            // What all the values would gain from a state at the floor, by lying on the grid.
            let sd = family.floor() / step;
            let heights = (-999..=999).map(|point| (-0.5 * (f64::from(point) / sd).powi(2)).exp());
            let gain = length as f64 * (heights.sum::<f64>() / (sd * TAU.sqrt())).ln();
            assert!(gain < 1.001, "{length} values rounded to {step} gain {gain}");
            assert!(length < 1000 || gain > 0.99, "the floor is needlessly high: {sd} steps");
        }
    }
}

#[test]
fn zeros_among_returns_are_a_heap_and_count_as_missing() {
    for length in [200, 2000, 100_000] {
        assert_eq!(default_for(&returns(length)).heaps(), [0.0]);
    }
    let model = Model::new(gaussian_with_heap());
    let parameters = Parameters::new(&model, &[1.0], &[[1.0]], &[[0.0, 1.0]]).unwrap();
    let [heaped, missing] = [0.0, f64::NAN].map(|middle| {
        let panel = Panel::from_sequences(&[[1.0, middle, 2.0]]).unwrap();
        Engine::new(panel, &model).unwrap().log_likelihood(&parameters)
    });
    assert_eq!(heaped, missing);
}

fn gaussian_with_heap() -> Gaussian {
    Gaussian::new(0.0, 1.0, 1.0, 1.0).unwrap().with_heaps(&[0.0]).unwrap()
}

#[test]
fn zeros_that_come_in_runs_are_kept() {
    let mut values = column(2000, normal);
    values.chunks_mut(50).step_by(4).for_each(|run| run.fill(0.0));
    assert_eq!(default_for(&values).heaps(), []);
}

#[test]
fn scattered_zeros_at_the_edge_of_the_values_are_kept() {
    let rain = |rng: &mut Generator| f64::from(rng.random_bool(0.6)) * (10.0 + 2.0 * normal(rng));
    assert_eq!(default_for(&column(2000, rain)).heaps(), []);
}

#[test]
fn heaps_on_a_coarser_grid_set_the_floor() {
    for length in [1000, 10_000, 200_000] {
        assert_close(default_for(&partly_rounded(length)).floor(), 1.0, 1e-9);
        let age = |rng: &mut Generator| {
            round_to(if rng.random_bool(0.4) { 5.0 } else { 1.0 }, 45.0 + 12.0 * normal(rng))
        };
        assert_close(default_for(&column(length, age)).floor(), 5.0, 1e-9);
    }
}

#[test]
fn a_column_without_spread_is_refused() {
    for values in [[f64::NAN; 3], [0.1; 3]] {
        let panel = Panel::from_sequences(&[values]).unwrap();
        assert_eq!(Gaussian::for_data(&panel, 0), Err(Error::NoSpread));
    }
}
