//! The split as a map: its inverse, what it keeps, and its Jacobian.

use hmm_core::{Generator, Initial, Model, Parameters, markov, random};
use hmm_rj::jump::{Jacobian, Split};
use nalgebra::DMatrix;
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};
use rand::RngExt;

use crate::negative_binomial::NegativeBinomial;
use crate::support::*;

fn models() -> impl Strategy<Value = Model> {
    let custom = Model::new(NegativeBinomial { medians: [6.0, 3.0] });
    let starts = |model: Model| {
        [Initial::Free, Initial::Stationary].map(|start| with_prior(model.clone(), 2.0, 1.0, start))
    };
    let all = families().into_iter().chain([mixed(), custom]).flat_map(starts);
    prop::sample::select(all.collect::<Vec<_>>())
}

/// A parent, a split of it, and the children, clear of the boundary where differences lose digits.
fn valid_split(
    model: &Model,
    states: usize,
    seed: u64,
) -> (Parameters, Split, Parameters, Jacobian) {
    let rng = &mut random::stream(seed, &[]);
    let shares = |count: usize, rng: &mut Generator| -> Vec<f64> {
        (0..count).map(|_| random::beta(3.0, 3.0, rng)).collect()
    };
    let attempt = |_| {
        let parent = hmm_sim::from_prior(model, states, rng).unwrap();
        let split = Split {
            parent: rng.random_range(0..states),
            share: rng.random_range(0.05..0.95),
            inward: shares(states - usize::from(!model.has_free_start()), rng),
            outward: shares(states - 1, rng),
            crossing: rng.random_range(0.02..0.98),
            gap: (0..model.emission_dimension()).map(|_| random::normal(rng)).collect(),
        };
        let (mut children, mut free) = (parent.clone(), Vec::new());
        let jacobian = split.apply(model, &parent, &mut children)?;
        model.to_free(&children, &mut free);
        let is_clear = free.iter().all(|coordinate| coordinate.abs() < 6.0);
        (is_clear && model.log_prior(&children).is_finite())
            .then_some((parent, split, children, jacobian))
    };
    (0..10_000).find_map(attempt).expect("some split is valid")
}

fn numbers(split: &Split) -> Vec<f64> {
    [&[split.share, split.crossing], &split.inward[..], &split.outward, &split.gap].concat()
}

fn close(a: &[f64], b: &[f64]) -> bool {
    a.len() == b.len() && a.iter().zip(b).all(|(a, b)| (a - b).abs() < 1e-8 * (1.0 + b.abs()))
}

fn stationary(parameters: &Parameters) -> Vec<f64> {
    let mut shares = vec![0.0; parameters.states()];
    markov::stationary(parameters.transition(), &mut shares).unwrap();
    shares
}

/// log |det| of the map from the parent's coordinates and the split to the children's coordinates.
fn by_differences(model: &Model, parent: &Parameters, split: &Split) -> f64 {
    const STEP: f64 = 1e-7;
    let mut point = Vec::new();
    model.to_free(parent, &mut point);
    let size = point.len();
    point.extend(numbers(split));
    let image = |index: usize, step: f64| {
        let (mut point, mut split) = (point.clone(), split.clone());
        let (mut from, mut to) = (parent.clone(), parent.clone());
        point[index] += step;
        model.from_free(parent.states(), &point[..size], &mut from);
        let Split { share, crossing, inward, outward, gap, .. } = &mut split;
        let places = [share, crossing].into_iter().chain(inward).chain(outward).chain(gap);
        places.zip(&point[size..]).for_each(|(place, value)| *place = *value);
        split.apply(model, &from, &mut to).unwrap();
        model.to_free(&to, &mut point);
        point
    };
    let column = |index| {
        let pairs = image(index, STEP).into_iter().zip(image(index, -STEP));
        pairs.map(|(above, below)| (above - below) / (2.0 * STEP))
    };
    let slopes = (0..point.len()).flat_map(column).collect();
    DMatrix::<f64>::from_vec(point.len(), point.len(), slopes).determinant().abs().ln()
}

proptest! {
    #![proptest_config(Config {
        cases: 500,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..Config::default()
    })]

    #[test]
    fn a_merge_undoes_a_split(model in models(), states in 1..6_usize, seed: u64) {
        let (parent, split, children, jacobian) = valid_split(&model, states, seed);
        let (mut found, mut merged) = (Split::default(), children.clone());
        let back = found.undo(&model, &children, [split.parent, states], &mut merged).unwrap();
        prop_assert_eq!(found.parent, split.parent);
        prop_assert!(close(merged.values(), parent.values()));
        prop_assert!(close(&numbers(&found), &numbers(&split)));
        prop_assert!(close(&[back.total()], &[jacobian.total()]));
    }

    #[test]
    fn a_split_undoes_any_merge(model in models(), states in 2..7_usize, seed: u64) {
        let rng = &mut random::stream(seed, &[]);
        let start = hmm_sim::from_prior(&model, states, rng).unwrap();
        let first = rng.random_range(0..states);
        let second = (first + rng.random_range(1..states)) % states;
        let (mut split, [mut merged, mut again, mut expected]) =
            (Split::default(), [(); 3].map(|()| start.clone()));
        let down = split.undo(&model, &start, [first, second], &mut merged).unwrap();
        let up = split.apply(&model, &merged, &mut again).unwrap();
        let order: Vec<usize> = (0..states).filter(|&state| state != second).chain([second]).collect();
        expected.permute_from(&start, &order);
        prop_assert!(close(again.values(), expected.values()));
        prop_assert!(close(&[up.total()], &[down.total()]));
        prop_assert!((0.0..=1.0).contains(&split.crossing));
    }

    #[test]
    fn the_stationary_distribution_is_kept(model in models(), states in 1..6_usize, seed: u64) {
        let (parent, split, children, _) = valid_split(&model, states, seed);
        let mut expected = stationary(&parent);
        expected.push((1.0 - split.share) * expected[split.parent]);
        expected[split.parent] *= split.share;
        prop_assert!(close(&stationary(&children), &expected));
        prop_assert!(model.has_free_start() || close(children.initial(), &expected));
    }

    #[test]
    fn the_jacobian_matches_finite_differences(model in models(), states in 1..5_usize, seed: u64) {
        let (parent, split, children, jacobian) = valid_split(&model, states, seed);
        let expected = by_differences(&model, &parent, &split) + model.log_jacobian(&children)
            - model.log_jacobian(&parent);
        prop_assert!((jacobian.total() - expected).abs() < 1e-5, "{jacobian:?} against {expected}");
    }
}
