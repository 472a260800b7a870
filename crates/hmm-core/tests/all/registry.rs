//! The suite that every registered family must pass, alone and with zeros.

use std::f64::consts::{PI, TAU};
use std::sync::Arc;

use hmm_core::family::{Bernoulli, Blend, Pair, Poisson, Prior, REGISTRY, Support, VonMises};
use hmm_core::{Cells, Family, Panel, random};
use statrs::distribution::{self as outside, Continuous, ContinuousCDF, Discrete, DiscreteCDF};

use crate::support::*;

fn families() -> Vec<Arc<dyn Family>> {
    let mut all = Vec::new();
    // The conjugate families have exact tests of their own.
    for registration in REGISTRY.iter().filter(|registration| !registration.is_conjugate) {
        let numbers: Vec<f64> = (registration.numbers)().iter().map(|number| number.1).collect();
        let limited = Prior { floor: 0.01, ceiling: Some(50.0), ..Prior::new(numbers) };
        all.extend([registration.example(&[]), (registration.build)(limited, 0).unwrap()]);
    }
    let counts: Arc<dyn Family> = Arc::new(Poisson::new(4.0, 2.0).unwrap());
    let inner = all.iter().step_by(2).cloned().chain([counts]);
    let with_zeros =
        inner.filter_map(|inner| Blend::zeros(inner, Bernoulli::new(2.0, 5.0).unwrap()).ok());
    let with_zeros: Vec<_> = with_zeros.map(|family| Arc::new(family) as Arc<dyn Family>).collect();
    [all, with_zeros].concat()
}

fn at(family: &dyn Family, free: &[f64]) -> Vec<f64> {
    let mut parameters = vec![0.0; family.names().len()];
    family.from_free(free, &mut parameters);
    parameters
}

fn coordinates(family: &dyn Family, parameters: &[f64]) -> Vec<f64> {
    let mut free = vec![0.0; family.dimension()];
    family.to_free(parameters, &mut free);
    free
}

/// Each family at several draws from its prior.
fn cases() -> impl Iterator<Item = (Arc<dyn Family>, Vec<f64>)> {
    families().into_iter().flat_map(|family| {
        (0..6).map(move |key| {
            let mut parameters = vec![0.0; family.names().len()];
            family.draw_prior(&mut rng(key), &mut parameters);
            (family.clone(), parameters)
        })
    })
}

fn values(family: &dyn Family, parameters: &[f64], count: usize) -> Vec<f64> {
    let rng = &mut rng(99);
    (0..count).map(|_| family.draw_value(parameters, 1.0, rng)).collect()
}

/// Of many values at once, so that the vector code runs.
fn log_densities(family: &dyn Family, parameters: &[f64], values: &[f64]) -> Vec<f64> {
    let constant =
        |&value: &f64| if value.is_nan() { 0.0 } else { family.log_constant(value, 1.0) };
    let mut logs: Vec<f64> = values.iter().map(constant).collect();
    family.add_log_density(parameters, Cells { values, trials: &[] }, &mut logs);
    logs
}

/// The log density and the distribution function by statrs; `None` for angles, which it lacks.
fn by_statrs(name: &str, own: &[f64], x: f64) -> Option<(f64, f64)> {
    fn real(of: impl Continuous<f64, f64> + ContinuousCDF<f64, f64>, x: f64) -> (f64, f64) {
        (of.ln_pdf(x), of.cdf(x))
    }
    fn count(of: impl Discrete<u64, f64> + DiscreteCDF<u64, f64>, x: f64) -> (f64, f64) {
        (of.ln_pmf(x as u64), of.cdf(x as u64))
    }
    Some(match (name, own) {
        ("poisson", &[rate]) => count(outside::Poisson::new(rate).unwrap(), x),
        ("negbin", &[mean, size]) => {
            count(outside::NegativeBinomial::new(size, size / (size + mean)).unwrap(), x)
        }
        ("student", &[location, scale, df]) => {
            real(outside::StudentsT::new(location, scale, df).unwrap(), x)
        }
        ("gamma", &[mean, sd]) => {
            real(outside::Gamma::new((mean / sd).powi(2), mean / (sd * sd)).unwrap(), x)
        }
        ("lognormal", &[mean, sd]) => real(outside::LogNormal::new(mean, sd).unwrap(), x),
        ("beta", &[mean, sum]) => {
            real(outside::Beta::new(mean * sum, (1.0 - mean) * sum).unwrap(), x)
        }
        ("vonmises" | "vonmises_degrees", _) => return None,
        _ => panic!("{name} needs an outside reference"),
    })
}

#[test]
fn densities_and_distribution_functions_agree_with_statrs() {
    for (family, parameters) in cases() {
        let has_zeros = family.names().last().unwrap().stem == "zero";
        let (own, zero) = parameters.split_at(parameters.len() - usize::from(has_zeros));
        let (zero, values) = (zero.first().unwrap_or(&0.0), values(&*family, &parameters, 40));
        for (&x, found) in values.iter().zip(log_densities(&*family, &parameters, &values)) {
            let Some((log, cdf)) = by_statrs(family.name(), own, x) else { continue };
            let inner = if x == 0.0 && family.support() == Support::Real { 0.0 } else { log.exp() };
            assert_close(found, (f64::from(x == 0.0) * zero + (1.0 - zero) * inner).ln(), 1e-9);
            // Its gamma takes any value under 10⁻¹⁵ for 0.
            if !(0.0..1e-12).contains(&x) {
                assert_close(family.cdf(&parameters, x, 1.0), zero + (1.0 - zero) * cdf, 1e-9);
            }
        }
    }
}

#[test]
fn angles_agree_with_scipy_in_any_units() {
    // The concentration, the angle, then the log density and the probability from −π, about 0.5.
    for (kappa, x, log, cdf) in [
        (0.3, 1.0, -1.596_976_986_464_275_8, 0.662_126_726_945_366_2),
        (4.0, -2.0, -7.467_424_324_112_54, 0.000_376_758_966_025_375_6),
        (30.0, 0.7, 0.179_418_835_655_968_06, 0.861_916_657_929_666_1),
        (900.0, 0.52, 2.302_125_882_238_639, 0.725_715_767_380_646),
    ] {
        for (period, unit) in [(TAU, 1.0), (360.0, 180.0 / PI)] {
            let (family, own) =
                (VonMises::new(period, Prior::new([2.0])).unwrap(), [0.5 * unit, kappa]);
            let found = log_densities(&family, &own, &[x * unit, x * unit - period]);
            assert_all_close(&found, &[log - unit.ln(); 2], 1e-11);
            assert_close(
                family.cdf(&own, x * unit, 1.0),
                cdf,
                if kappa > 500.0 { 1e-4 } else { 1e-9 },
            );
        }
    }
}

/// Each comparison allows six standard errors, so all of them together raise under 10⁻⁵ false alarms.
#[test]
fn draws_follow_the_distribution_function_and_stay_in_the_support() {
    for (family, parameters) in cases() {
        let draws = values(&*family, &parameters, 4000);
        assert!(draws.iter().all(|&x| family.supports(x, 1.0)), "{family:?}");
        let follows = |parameters: &[f64]| {
            draws[..12].iter().all(|&cut| {
                let hits = draws.iter().filter(|&&x| x <= cut).count() as f64;
                fits_chance(hits, 4000.0, family.cdf(parameters, cut, 1.0))
            })
        };
        assert!(follows(&parameters), "{family:?} {parameters:?}");
        let moved: Vec<f64> =
            coordinates(&*family, &parameters).iter().map(|free| -4.0 * free.signum()).collect();
        assert!(!follows(&at(&*family, &moved)), "other parameters must be caught: {family:?}");
    }
}

#[test]
fn means_are_those_of_the_draws() {
    for (family, parameters) in cases().filter(|case| case.0.period().is_none()) {
        let (mean, variance) = family.moments(&parameters, 1.0);
        let found = values(&*family, &parameters, 4000).iter().sum::<f64>() / 4000.0;
        assert!(
            (found - mean).abs() <= 6.0 * (variance / 4000.0).sqrt(),
            "{family:?} {parameters:?}"
        );
    }
}

#[test]
fn gradients_match_finite_differences_with_weights_and_missing_cells() {
    for (family, parameters) in cases() {
        let (family, mut values) = (&*family, values(&*family, &parameters, 150));
        values[3] = f64::NAN;
        let weights: Vec<f64> = (0..values.len()).map(|cell| (cell % 4) as f64 / 2.0).collect();
        let (mut sums, mut gradient) =
            (vec![0.0; family.statistics()], vec![0.0; family.dimension()]);
        family.accumulate(&parameters, Cells { values: &values, trials: &[] }, &weights, &mut sums);
        family.gradient(&parameters, &sums, &mut gradient);
        let expected = differences(&coordinates(family, &parameters), |free| {
            let own = at(family, free);
            let logs = log_densities(family, &own, &values).into_iter().zip(&weights);
            let likelihood: f64 = logs.map(|(log, weight)| log * weight).sum();
            vec![likelihood + family.log_prior(&own) + family.log_jacobian(&own)]
        });
        assert_all_close(&gradient, expected.as_slice(), 1e-5);
    }
}

#[test]
fn coordinates_and_splits_invert_and_have_their_jacobians() {
    for (family, parent) in cases() {
        let (family, size) = (&*family, parent.len());
        let free = coordinates(family, &parent);
        assert_all_close(&at(family, &free), &parent, 1e-10);
        let slopes = differences(&free, |free| at(family, free));
        assert_close(family.log_jacobian(&parent), slopes.determinant().abs().ln(), 1e-6);

        let split = |input: &[f64]| {
            let mut children = vec![0.0; 2 * size];
            let ((first, second), (parent, gap)) =
                (children.split_at_mut(size), input.split_at(size));
            let log_jacobian = family.split(parent, gap, Pair { first, second, share: 0.3 });
            (children, log_jacobian.unwrap())
        };
        let gap: Vec<f64> = (0..size).map(|key| 0.05 * random::normal(&mut rng(key))).collect();
        let input = [parent, gap].concat();
        let ((children, log_jacobian), mut back) = (split(&input), vec![0.0; 2 * size]);
        let ((first, second), (parent, gap)) = (children.split_at(size), back.split_at_mut(size));
        assert_close(
            family.merge(Pair { first, second, share: 0.3 }, parent, gap).unwrap(),
            log_jacobian,
            1e-9,
        );
        assert_all_close(&back, &input, 1e-8);
        assert_close(
            log_jacobian,
            differences(&input, |input| split(input).0).determinant().abs().ln(),
            1e-5,
        );
    }
}

#[test]
fn default_priors_follow_the_units() {
    // The power of the unit that each number of the prior has, or for a logarithm `None`.
    for (name, powers) in [
        ("student", &[Some(1), Some(1), Some(1), Some(0), Some(0), Some(0)][..]),
        ("gamma", &[Some(1), Some(0), Some(1), Some(0)]),
        ("lognormal", &[None, Some(0), Some(0), Some(0)]),
    ] {
        let registration = REGISTRY.iter().find(|registration| registration.name == name).unwrap();
        let [plain, scaled] = [1.0, 1e6].map(|unit| {
            let rng = &mut rng(0);
            let values: Vec<f64> = (0..300).map(|_| unit * random::gamma(2.0, rng)).collect();
            (registration.default_prior)(&Panel::from_sequences(&[values]).unwrap(), 0)
                .unwrap()
                .numbers
        });
        for ((plain, scaled), power) in plain.into_iter().zip(scaled).zip(powers) {
            let expected = power.map_or(plain + 1e6_f64.ln(), |power| plain * 1e6_f64.powi(power));
            assert_close(scaled, expected, 1e-9);
        }
    }
}

#[test]
fn each_registration_builds_the_family_that_it_names() {
    for registration in REGISTRY {
        assert_eq!(registration.example(&[]).name(), registration.name);
        assert!((registration.build)(Prior::new([]), 2).is_err(), "{}", registration.name);
    }
}
