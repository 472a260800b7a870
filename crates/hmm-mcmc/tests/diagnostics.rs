//! The diagnostics against ArviZ, closed forms and degenerate draws.

use hmm_mcmc::diagnostics::{Estimate, ess_bulk, ess_mean, mcse_mean};

/// Chains, length, autoregressive coefficient, offset between chains, chance of repeating, grid.
type Case = (usize, usize, f64, f64, f64, f64);

/// Printed by `arviz_reference.py`: the fields of `Estimate` in order, then the ESS of the mean.
#[rustfmt::skip]
const ARVIZ: &[(Case, [f64; 10])] = &[
    ((4, 1000, 0.0, 0.0, 0.0, 0.0), [5.45669877e-03, 2.91304855e-01, -4.52667936e-01, 1.25137819e-02, 4.50603998e-01, 4.64115065e-03, 3.93871289e+03, 3.93054270e+03, 9.99704656e-01, 3.93952729e+03]),
    ((4, 1001, 0.9, 0.0, 0.0, 0.0), [5.56530684e-02, 6.60238693e-01, -1.01012123e+00, 6.48371211e-02, 1.11896498e+00, 4.46176342e-02, 2.21953341e+02, 3.62693305e+02, 1.01476564e+00, 2.18972142e+02]),
    ((3, 501, -0.7, 0.0, 0.0, 0.0), [4.06137621e-03, 4.14006568e-01, -6.93399921e-01, 1.37181420e-02, 6.85910947e-01, 5.99811952e-03, 4.76413689e+03, 1.07450416e+03, 1.00125733e+00, 4.76413689e+03]),
    ((4, 777, 0.5, 0.0, 0.75, 0.0), [1.92737176e-02, 3.27076765e-01, -5.08150482e-01, -9.33237307e-04, 5.35178843e-01, 1.96167438e-02, 2.72059285e+02, 4.75773814e+02, 1.00963110e+00, 2.78000481e+02]),
    ((4, 600, 0.8, 0.0, 0.0, 1.0), [-4.46666667e-01, 5.50558977e-01, -1.00000000e+00, 0.00000000e+00, 0.00000000e+00, 2.92011301e-02, 3.59193265e+02, 3.79790540e+02, 1.00233893e+00, 3.55474439e+02]),
    ((2, 333, 0.3, 0.0, 0.5, 0.1), [-8.81381381e-02, 2.99664703e-01, -6.00000000e-01, -1.00000000e-01, 4.00000000e-01, 2.30060035e-02, 1.67959209e+02, 1.99386603e+02, 1.01224465e+00, 1.69663655e+02]),
    ((2, 20001, 0.999, 0.0, 0.0, 0.0), [-1.48848502e-01, 7.79225313e+00, -1.35109478e+01, 4.62475647e-01, 1.24491056e+01, 2.99688509e+00, 6.79155782e+00, 2.06653295e+01, 1.23183003e+00, 6.76061060e+00]),
    ((4, 3000, 0.4, 0.3, 0.0, 0.0), [4.51058821e-01, 4.58439003e-01, -3.12528810e-01, 4.51702894e-01, 1.21090538e+00, 1.68354516e-01, 7.55043696e+00, 3.51326724e+01, 1.47633857e+00, 7.41504135e+00]),
    ((2, 4, 0.0, 0.0, 0.0, 0.0), [2.36904340e-02, 2.89501110e-01, -3.78337488e-01, 3.60512405e-02, 3.62895659e-01, 1.07705957e-01, 7.22471990e+00, 7.22471990e+00, 1.37451710e+00, 7.22471990e+00]),
    ((5, 13, 0.6, 0.0, 0.0, 0.0), [7.19733487e-03, 3.62874211e-01, -5.57406247e-01, -1.25594622e-02, 5.37025552e-01, 7.50190571e-02, 2.29108521e+01, 4.08268734e+01, 1.56212134e+00, 2.33974758e+01]),
];

fn series((chains, length, phi, offset, repeat, grid): Case) -> Vec<Vec<f64>> {
    let mut state = 1_u64;
    let mut uniform = || {
        state = state * 48_271 % 2_147_483_647;
        state as f64 / 2_147_483_647.0
    };
    let mut draws = vec![Vec::new(); chains];
    for (chain, draws) in draws.iter_mut().enumerate() {
        let mut x = 0.0;
        for _ in 0..length {
            if uniform() >= repeat {
                x = phi * x + (uniform() - 0.5);
            }
            let rounded = if grid > 0.0 { (x / grid).floor() * grid } else { x };
            draws.push(rounded + offset * chain as f64);
        }
    }
    draws
}

fn slices(chains: &[Vec<f64>]) -> Vec<&[f64]> {
    chains.iter().map(Vec::as_slice).collect()
}

fn diagnostics(estimate: &Estimate) -> [Option<f64>; 4] {
    [estimate.mcse, estimate.ess_bulk, estimate.ess_tail, estimate.r_hat]
}

fn one_by_one(chains: &[&[f64]]) -> [Option<f64>; 2] {
    [mcse_mean(chains), ess_bulk(chains)]
}

#[test]
fn every_value_matches_arviz() {
    for &(case, expected) in ARVIZ {
        let draws = series(case);
        let chains = slices(&draws);
        let estimate = Estimate::of(&chains);
        assert_eq!(diagnostics(&estimate)[..2], one_by_one(&chains));
        let mut found = vec![estimate.mean, estimate.sd, estimate.q5, estimate.q50, estimate.q95];
        found.extend(diagnostics(&estimate).map(Option::unwrap));
        found.push(ess_mean(&chains).unwrap());
        let agree = found.iter().zip(expected).all(|(a, b)| (a - b).abs() <= 1e-8 * b.abs());
        assert!(agree, "{case:?}: {found:?}, not {expected:?}");
    }
}

/// The estimate's relative standard error is under 2.5% here, so a false alarm has chance under 1e-4.
#[test]
fn ess_matches_the_autoregressive_closed_form() {
    for phi in [-0.3, 0.0, 0.5, 0.9] {
        let draws = series((4, 200_000, phi, 0.0, 0.0, 0.0));
        let exact = 800_000.0 * (1.0 - phi) / (1.0 + phi);
        let is_close = |ess: f64| (ess / exact - 1.0).abs() < 0.1;
        assert!(is_close(ess_mean(&slices(&draws)).unwrap()), "{phi}");
        // The planted error: counting every draw as independent.
        assert_eq!(is_close(800_000.0), phi == 0.0);
    }
}

#[test]
fn columns_match_separate_estimates() {
    let columns = [(0.0, 0.0), (0.7, 0.0), (1.0, 0.0), (0.0, 1.0)]
        .map(|(repeat, grid)| series((3, 401, 0.8, 0.0, repeat, grid)));
    let rows: Vec<Vec<f64>> = (0..3)
        .map(|c| (0..401).flat_map(|t| columns.iter().map(move |column| column[c][t])).collect())
        .collect();
    let separate = columns.map(|column| Estimate::of(&slices(&column)));
    assert_eq!(Estimate::of_columns(&slices(&rows), 4), separate);
    assert_eq!(Estimate::of_columns(&slices(&rows), 0), []);
}

#[test]
fn draws_that_differ_only_in_their_last_bits_keep_their_ranks() {
    let draws = series((2, 500, 0.5, 0.0, 0.0, 1.0 / 64.0));
    let squeeze = |chain: &Vec<f64>| chain.iter().map(|x| 1.5 + x * 64.0 * f64::EPSILON).collect();
    let squeezed: Vec<Vec<f64>> = draws.iter().map(squeeze).collect();
    assert_eq!(ess_bulk(&slices(&squeezed)), ess_bulk(&slices(&draws)));
}

#[test]
fn constant_scarce_or_broken_draws_have_no_diagnostics() {
    let cases: [&[&[f64]]; 7] = [
        &[],
        &[&[], &[1.0]],
        &[&[1.0]],
        &[&[1.0, 2.0, 3.0], &[4.0, 5.0, 6.0]],
        &[&[0.1; 50], &[0.1; 50]],
        &[&[1.0, 2.0, f64::NAN, 3.0, 4.0]],
        &[&[1.0, 2.0, f64::INFINITY, 3.0]],
    ];
    for chains in cases {
        assert_eq!(one_by_one(chains), [None; 2]);
        assert_eq!(diagnostics(&Estimate::of(chains)), [None; 4]);
    }
    let constant = Estimate::of(&[&[0.1; 51]]);
    assert_eq!([constant.mean, constant.q5, constant.q95, constant.sd], [0.1, 0.1, 0.1, 0.0]);
}

#[test]
fn chains_stuck_at_different_values_fail() {
    let estimate = Estimate::of(&[&[0.1; 1000], &[0.7; 1000]]);
    assert_eq!(estimate.r_hat, Some(f64::INFINITY));
    assert!(estimate.ess_bulk.unwrap() < 3.0 && estimate.ess_tail.unwrap() < 3.0);
    let saved = serde_json::to_string(&estimate).unwrap();
    assert_eq!(serde_json::from_str::<Estimate>(&saved).unwrap(), estimate);
}

#[test]
fn one_chain_is_judged_by_its_halves() {
    let drifting = series((2, 2000, 0.0, 1.0, 0.0, 0.0));
    assert!(Estimate::of(&[&drifting[0]]).r_hat.unwrap() < 1.01);
    assert!(Estimate::of(&[&drifting.concat()]).r_hat.unwrap() > 1.5);
}

#[test]
fn longer_chains_are_cut_to_the_shortest() {
    let draws = series((2, 100, 0.5, 0.0, 0.0, 0.0));
    let short = &draws[1][..61];
    assert_eq!(Estimate::of(&[&draws[0], short]), Estimate::of(&[&draws[0][..61], short]));
}
