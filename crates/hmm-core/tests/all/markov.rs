//! Long-run properties against linear algebra and closed forms.

use hmm_core::Error;
use hmm_core::markov::{passage, relaxation_time, stationary};
use nalgebra::{DMatrix, DVector};

use crate::support::*;

fn solved(transition: &[f64]) -> Result<Vec<f64>, Error> {
    let mut out = vec![0.0; transition.len().isqrt()];
    stationary(transition, &mut out).map(|()| out)
}

#[test]
fn random_chains_agree_with_nalgebra() {
    for states in [1, 2, 3, 6, 20, 50] {
        let (parameters, _) = simulate(&bernoulli(), states, &[], 0.0);
        let matrix = DMatrix::from_row_slice(states, states, parameters.transition());
        let found = solved(parameters.transition()).unwrap();
        let limit: Vec<f64> = matrix.pow(4096).row(0).iter().copied().collect();
        assert_all_close(&found, &limit, 1e-10);
        for (from, to) in [(0, states - 1), (states - 1, 0), (states / 2, 1)] {
            if from == to || states == 1 {
                continue;
            }
            let mut system = DMatrix::identity(states, states) - &matrix;
            for end in [from, to] {
                system.row_mut(end).fill(0.0);
                system[(end, end)] = 1.0;
            }
            let reaches =
                system.lu().solve(&DVector::from_fn(states, |state, _| f64::from(state == to)));
            let expected = (matrix.row(from) * reaches.unwrap())[0];
            assert_close(passage(parameters.transition(), from, to), expected, 1e-12);
        }
    }
}

#[test]
fn very_sticky_chains_keep_their_digits() {
    for leak in [1e-3, 1e-18, 1e-250] {
        let two = [1.0 - leak, leak, 3.0 * leak, 1.0 - 3.0 * leak];
        assert_all_close(&solved(&two).unwrap(), &[0.75, 0.25], 1e-15);
        let cycle = [1.0, leak, 0.0, 0.0, 1.0, 2.0 * leak, 4.0 * leak, 0.0, 1.0];
        assert_all_close(&solved(&cycle).unwrap(), &[4.0 / 7.0, 2.0 / 7.0, 1.0 / 7.0], 1e-15);
    }
}

#[test]
fn absorbing_and_reducible_chains() {
    assert_eq!(solved(&[0.5, 0.5, 0.0, 0.0, 0.5, 0.5, 0.0, 0.0, 1.0]).unwrap(), [0.0, 0.0, 1.0]);
    assert_eq!(solved(&[0.5, 0.5, 0.0, 0.0, 1.0, 0.0, 0.2, 0.3, 0.5]).unwrap(), [0.0, 1.0, 0.0]);
    assert_eq!(solved(&[0.0, 1.0, 1.0, 0.0]).unwrap(), [0.5, 0.5]);
    assert_eq!(solved(&[1.0, 0.0, 0.0, 0.2, 0.5, 0.3, 0.0, 0.0, 1.0]), Err(Error::Reducible));
}

#[test]
fn relaxation_times() {
    assert_close(relaxation_time(&[1.0]), 1.0, 0.0);
    assert_close(relaxation_time(&[0.9, 0.1, 0.2, 0.8]), 1.0 / 0.3, 1e-12);
    // The other eigenvalues are (1 + e^(±2πi/3)) / 2, of modulus ½.
    assert_close(relaxation_time(&[0.5, 0.5, 0.0, 0.0, 0.5, 0.5, 0.5, 0.0, 0.5]), 2.0, 1e-9);
    assert!(relaxation_time(&[1.0, 0.0, 0.0, 1.0]).is_infinite());
}
