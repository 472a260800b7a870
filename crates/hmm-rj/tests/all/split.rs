//! The split as a map: its inverse, what it keeps, and its Jacobian.

use hmm_core::{Engine, Generator, Initial, Model, Parameters, markov, random};
use hmm_rj::jump::{Jacobian, Split};
use nalgebra::DMatrix;
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};
use rand::RngExt;

use crate::negative_binomial::NegativeBinomial;
use crate::support::*;
use crate::with_terms::of_each_term;

fn plain_models() -> Vec<Model> {
    let custom = Model::new(NegativeBinomial { medians: [6.0, 3.0] });
    let starts = |model: Model| {
        [Initial::Free, Initial::Stationary].map(|start| with_prior(model.clone(), 2.0, 1.0, start))
    };
    families().into_iter().chain([mixed(), custom]).flat_map(starts).collect()
}

/// A model, and whether its split is the one in coordinates.
#[derive(Clone, Debug)]
struct Map(Model, bool);

fn maps() -> impl Strategy<Value = Map> {
    let models = plain_models().into_iter().chain(of_each_term().into_iter().map(|case| case.1));
    let maps = models.flat_map(|model| [Map(model.clone(), false), Map(model, true)]);
    prop::sample::select(maps.filter(|map| map.1 || map.0.pair_width() == 0).collect::<Vec<_>>())
}

/// A split with its gaps in the slopes.
type Numbers = (Split, Vec<f64>);

impl Map {
    fn apply(
        &self,
        (split, slopes): &Numbers,
        from: &Parameters,
        to: &mut Parameters,
    ) -> Option<Jacobian> {
        if self.1 {
            split.apply_in_coordinates(slopes, &self.0, from, to)
        } else {
            split.apply(&self.0, from, to)
        }
    }

    fn undo(
        &self,
        from: &Parameters,
        pair: [usize; 2],
        to: &mut Parameters,
    ) -> (Numbers, Jacobian) {
        let (mut split, mut slopes) = Numbers::default();
        let jacobian = match self.1 {
            true => split.undo_in_coordinates(&mut slopes, &self.0, from, pair, to),
            false => split.undo(&self.0, from, pair, to),
        };
        ((split, slopes), jacobian.unwrap())
    }
}

/// A parent, a split of it, and the children, clear of the boundary where differences lose digits.
fn valid_split(
    map @ Map(model, _): &Map,
    states: usize,
    seed: u64,
) -> (Parameters, Numbers, Parameters, Jacobian) {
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
        let split =
            (split, (0..Split::slope_gaps(model, states)).map(|_| random::normal(rng)).collect());
        let (mut children, mut free) = (parent.clone(), Vec::new());
        let jacobian = map.apply(&split, &parent, &mut children)?;
        model.to_free(&children, &mut free);
        let is_clear = free.iter().all(|coordinate| coordinate.abs() < 6.0);
        (is_clear && model.log_prior(&children).is_finite())
            .then_some((parent, split, children, jacobian))
    };
    (0..10_000).find_map(attempt).expect("some split is valid")
}

fn numbers((split, slopes): &Numbers) -> Vec<f64> {
    [&[split.share, split.crossing], &split.inward[..], &split.outward, &split.gap, slopes].concat()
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
fn by_differences(map @ Map(model, _): &Map, parent: &Parameters, split: &Numbers) -> f64 {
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
        let (Split { share, crossing, inward, outward, gap, .. }, slopes) = &mut split;
        let places =
            [share, crossing].into_iter().chain(inward).chain(outward).chain(gap).chain(slopes);
        places.zip(&point[size..]).for_each(|(place, value)| *place = *value);
        map.apply(&split, &from, &mut to).unwrap();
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
    fn a_merge_undoes_a_split(map in maps(), states in 1..6_usize, seed: u64) {
        let (parent, split, children, jacobian) = valid_split(&map, states, seed);
        let mut merged = children.clone();
        let (found, back) = map.undo(&children, [split.0.parent, states], &mut merged);
        prop_assert_eq!(found.0.parent, split.0.parent);
        prop_assert!(close(merged.values(), parent.values()));
        prop_assert!(close(&numbers(&found), &numbers(&split)));
        prop_assert!(close(&[back.total()], &[jacobian.total()]));
    }

    #[test]
    fn a_split_undoes_any_merge(map in maps(), states in 2..7_usize, seed: u64) {
        let rng = &mut random::stream(seed, &[]);
        let start = hmm_sim::from_prior(&map.0, states, rng).unwrap();
        let first = rng.random_range(0..states);
        let second = (first + rng.random_range(1..states)) % states;
        let [mut merged, mut again, mut expected] = [(); 3].map(|()| start.clone());
        let (split, down) = map.undo(&start, [first, second], &mut merged);
        let up = map.apply(&split, &merged, &mut again).unwrap();
        let order: Vec<usize> = (0..states).filter(|&state| state != second).chain([second]).collect();
        expected.permute_from(&start, &order);
        prop_assert!(close(again.values(), expected.values()));
        prop_assert!(close(&[up.total()], &[down.total()]));
        prop_assert!((0.0..=1.0).contains(&split.0.crossing));
    }

    #[test]
    fn the_stationary_distribution_is_kept(model in prop::sample::select(plain_models()), states in 1..6_usize, seed: u64) {
        let (parent, (split, _), children, _) = valid_split(&Map(model.clone(), false), states, seed);
        let mut expected = stationary(&parent);
        expected.push((1.0 - split.share) * expected[split.parent]);
        expected[split.parent] *= split.share;
        prop_assert!(close(&stationary(&children), &expected));
        prop_assert!(model.has_free_start() || close(children.initial(), &expected));
    }

    #[test]
    fn with_no_gaps_a_split_in_coordinates_keeps_the_likelihood(map in maps(), states in 1..4_usize, seed: u64) {
        let map = Map(map.0, true);
        let (parent, (mut split, mut slopes), mut children, _) = valid_split(&map, states, seed);
        split.outward.fill(split.share);
        split.gap.fill(0.0);
        slopes.fill(0.0);
        map.apply(&(split, slopes), &parent, &mut children).unwrap();
        let mut engine = Engine::new(simulate(&map.0, &parent, &[6, 3], seed), &map.0).unwrap();
        prop_assert!(close(&[engine.log_likelihood(&children)], &[engine.log_likelihood(&parent)]));
    }

    #[test]
    fn the_jacobian_matches_finite_differences(map in maps(), states in 1..5_usize, seed: u64) {
        let (parent, split, children, jacobian) = valid_split(&map, states, seed);
        let expected = by_differences(&map, &parent, &split) + map.0.log_jacobian(&children)
            - map.0.log_jacobian(&parent);
        prop_assert!((jacobian.total() - expected).abs() < 1e-5, "{jacobian:?} against {expected}");
    }
}
