//! Each family's densities, draws and splits.

use hmm_core::family::{Band, Bernoulli, Binomial, Categorical, Gaussian, Pair, Poisson, Support};
use hmm_core::{Cells, Family};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use crate::reference::log_density;
use crate::support::*;

fn floored(floor: f64) -> Box<dyn Family> {
    Box::new(Gaussian::new(1.0, 2.0, 2.0, 1.5).unwrap().with_floor(floor).unwrap())
}

/// The band's edges fall between the cells of the grid that the prior is summed on.
fn banded() -> Gaussian {
    let band = Band { means: [-1.0, 2.0], floor: 2.0 };
    Gaussian::lomax(1.0, 2.0, 3.0, 4.0).unwrap().with_band(Some(band)).unwrap()
}

/// The floors lie below the prior's bulk, within it, and far beyond it.
fn families() -> Vec<Box<dyn Family>> {
    vec![
        Box::new(Bernoulli::new(2.0, 0.8).unwrap()),
        Box::new(Binomial::default()),
        Box::new(Binomial::default().with_typical_trials(40.0).unwrap()),
        Box::new(Categorical::new(3, 1.5).unwrap()),
        Box::new(Poisson::new(2.5, 0.4).unwrap()),
        floored(0.0),
        floored(0.8),
        floored(1.15),
        floored(6.0),
        Box::new(banded()),
        Box::new(Gaussian::lomax(1.0, 2.0, 3.0, 4.0).unwrap()),
        Box::new(Gaussian::lomax(1.0, 2.0, 3.0, 4.0).unwrap().with_floor(0.8).unwrap()),
    ]
}

fn trials(family: &dyn Family) -> f64 {
    if family.needs_trials() { TRIALS as f64 } else { 1.0 }
}

fn drawn(family: &dyn Family, key: usize) -> Vec<f64> {
    let mut parameters = vec![0.0; family.names().len()];
    family.draw_prior(&mut rng(key), &mut parameters);
    parameters
}

fn coordinates(family: &dyn Family, parameters: &[f64]) -> Vec<f64> {
    let mut free = vec![0.0; family.dimension()];
    family.to_free(parameters, &mut free);
    free
}

fn at(family: &dyn Family, free: &[f64]) -> Vec<f64> {
    let mut parameters = vec![0.0; family.names().len()];
    family.from_free(free, &mut parameters);
    parameters
}

fn density(family: &dyn Family, parameters: &[f64], value: f64) -> f64 {
    let mut out = [family.log_constant(value, trials(family))];
    family.add_log_density(
        parameters,
        Cells { values: &[value], trials: &[trials(family)] },
        &mut out,
    );
    out[0]
}

#[test]
fn densities_agree_with_statrs() {
    for family in families().iter().map(|family| &**family) {
        for key in 0..30 {
            let parameters = drawn(family, key);
            let value = family.draw_value(&parameters, trials(family), &mut rng(key + 50));
            let expected = log_density(family.name(), &parameters, value, trials(family));
            assert_close(density(family, &parameters, value), expected, 1e-12);
        }
    }
    let poisson = Poisson::new(1.0, 1.0).unwrap();
    for count in [999.0, 1000.0, 1e6, 1e6 + 1.0] {
        let expected = log_density("poisson", &[1.001 * count], count, 1.0);
        assert_close(density(&poisson, &[1.001 * count], count), expected, 1e-8);
    }
}

#[test]
fn cdf_and_moments_follow_from_the_density() {
    for family in families().iter().map(|family| &**family) {
        let (parameters, trials) = (drawn(family, 3), trials(family));
        let (mean, variance) = family.moments(&parameters, trials);
        let real = family.support() == Support::Real;
        let (first, step) = if real {
            (mean - 10.0 * variance.sqrt(), variance.sqrt() / 500.0)
        } else {
            (0.0, 1.0)
        };
        let values = (0..10_000).map(|index| first + f64::from(index) * step);
        let mut sums = [0.0; 3];
        assert_close(family.cdf(&parameters, first - 0.5, trials), 0.0, 1e-15);
        for value in values.filter(|&value| family.supports(value, trials)) {
            let mass = density(family, &parameters, value).exp() * step;
            sums =
                [sums[0] + mass, sums[1] + mass * value, sums[2] + mass * (value - mean).powi(2)];
            assert_close(family.cdf(&parameters, value + 0.5 * step, trials), sums[0], 1e-6);
        }
        assert_all_close(&sums, &[1.0, mean, variance], 1e-9);
    }
}

#[test]
fn the_cdf_of_large_counts_is_close() {
    use statrs::distribution::{self, DiscreteCDF};
    for value in [19_700, 20_000, 20_150] {
        let found = Poisson::new(1.0, 1.0).unwrap().cdf(&[2e4], value as f64, 1.0);
        assert_close(found, distribution::Poisson::new(2e4).unwrap().cdf(value), 1e-5);
        let found = Binomial::default().cdf(&[0.2], value as f64, 1e5);
        assert_close(found, distribution::Binomial::new(0.2, 100_000).unwrap().cdf(value), 1e-5);
    }
}

/// Cells of a grid over the coordinates, each with its mass under prior × likelihood.
fn grid(family: &dyn Family, values: &[f64]) -> Vec<(Vec<f64>, f64)> {
    const SIDE: usize = 480;
    const STEP: f64 = 0.1;
    let cell = |number: usize| {
        let place =
            |axis: usize| ((number / SIDE.pow(axis as u32) % SIDE) as f64 + 0.5) * STEP - 24.0;
        let free: Vec<f64> = (0..family.dimension()).map(place).collect();
        let point = at(family, &free);
        let likelihood: f64 = values.iter().map(|&value| density(family, &point, value)).sum();
        let log = family.log_prior(&point) + family.log_jacobian(&point) + likelihood;
        (free, log.exp() * STEP.powi(family.dimension() as i32))
    };
    (0..SIDE.pow(family.dimension() as u32)).map(cell).collect()
}

/// Whether draws fall below several cuts on each coordinate as often as the grid says.
fn follows(grid: &[(Vec<f64>, f64)], draws: &[Vec<f64>]) -> bool {
    let total: f64 = grid.iter().map(|cell| cell.1).sum();
    let cuts = [-2.0, -1.0, -0.5, 0.0, 0.5, 1.0, 2.0];
    (0..draws[0].len()).flat_map(|axis| cuts.map(|cut| (axis, cut))).all(|(axis, cut)| {
        let mass: f64 = grid.iter().filter(|cell| cell.0[axis] < cut).map(|cell| cell.1).sum();
        let hits = draws.iter().filter(|draw| draw[axis] < cut).count();
        fits_chance(hits as f64, draws.len() as f64, mass / total)
    })
}

#[test]
fn priors_integrate_to_one_and_give_their_draws() {
    for family in families().iter().map(|family| &**family) {
        let grid = grid(family, &[]);
        // The midpoint rule is of second order across a band's edge, and far better elsewhere.
        let tolerance = if format!("{family:?}").contains("Band") { 1e-3 } else { 1e-6 };
        assert_close(grid.iter().map(|cell| cell.1).sum(), 1.0, tolerance);
        let mut draws: Vec<_> =
            (0..20_000).map(|key| coordinates(family, &drawn(family, key))).collect();
        assert!(follows(&grid, &draws), "{family:?}");
        draws.iter_mut().for_each(|draw| draw[0] += 0.25);
        assert!(!follows(&grid, &draws), "a shift must be caught");
    }
}

#[test]
fn conditional_draws_reach_the_posterior() {
    for family in families().iter().map(|family| &**family) {
        let values = [1.0, 0.0, 1.0, 1.0, 0.0];
        let cells = Cells { values: &values, trials: &[trials(family); 5] };
        let (rng, mut parameters) = (&mut rng(0), drawn(family, 0));
        let draw = |_| {
            for _ in 0..6 {
                let mut statistics = vec![0.0; family.statistics()];
                family.accumulate(&parameters, cells, &[1.0; 5], &mut statistics);
                family.draw_conditional(&statistics, rng, &mut parameters);
            }
            coordinates(family, &parameters)
        };
        let draws: Vec<_> = (0..10_000).map(draw).collect();
        assert!(follows(&grid(family, &values), &draws), "{family:?}");
    }
}

#[test]
fn the_sd_draw_ends_and_respects_any_floor() {
    let rng = &mut rng(0);
    for floor in [0.0, 1e-200, 1e-9, 0.5, 1.0, 1e3] {
        for shape in [1e-3, 0.5, 1.0, 1.5, 30.0] {
            let family = Gaussian::new(0.0, 1.0, shape, 1.0).unwrap().with_floor(floor).unwrap();
            for count in [0.0, 1e-9, 1.0, 3.0, 1e4, 1e18] {
                for squares in [0.0, 0.25 * count, count, 1e300, f64::INFINITY, f64::NAN] {
                    let mut parameters = [0.0, 1.0];
                    family.draw_conditional(&[count, 0.0, squares], rng, &mut parameters);
                    assert!(parameters[1] > floor, "{family:?} {count} {squares}");
                }
            }
        }
    }
}

fn split(
    family: &dyn Family,
    parent: &[f64],
    gap: &[f64],
    share: f64,
) -> Option<([Vec<f64>; 2], f64)> {
    let [mut first, mut second] = [parent.to_vec(), parent.to_vec()];
    let log_jacobian =
        family.split(parent, gap, Pair { first: &mut first, second: &mut second, share })?;
    Some(([first, second], log_jacobian))
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 1000,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn merge_undoes_split_and_jacobians_match_differences(
        index in 0..6_usize,
        free in prop::array::uniform2(-1.5..1.5),
        gap in prop::array::uniform2(-0.6..0.6),
        share in 0.05..0.95,
    ) {
        let family = &*families()[index];
        let dimension = family.dimension();
        let (free, gap) = (&free[..dimension], &gap[..dimension]);
        let parent = at(family, free);
        assert_all_close(&coordinates(family, &parent), free, 1e-12);
        let slopes = differences(free, |free| at(family, free)[..dimension].to_vec());
        assert_close(family.log_jacobian(&parent), slopes.determinant().abs().ln(), 1e-6);

        let outcome = split(family, &parent, gap, share);
        prop_assume!(outcome.is_some());
        let ([first, second], log_jacobian) = outcome.unwrap();
        let (mut merged, mut distance) = (first.clone(), vec![0.0; dimension]);
        let back = family.merge(Pair { first: &first, second: &second, share }, &mut merged, &mut distance);
        assert_all_close(&[&merged, &distance, &[back.unwrap()][..]].concat(), &[&parent, gap, &[log_jacobian]].concat(), 1e-10);

        let slopes = differences(&[free, gap].concat(), |input| {
            let (pair, _) = split(family, &at(family, &input[..dimension]), &input[dimension..], share).unwrap();
            pair.iter().flat_map(|child| child[..dimension].to_vec()).collect()
        });
        assert_close(log_jacobian + family.log_jacobian(&parent), slopes.determinant().abs().ln(), 1e-6);
    }
}
