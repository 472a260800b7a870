//! Long-run properties of a transition matrix, given row by row.
//!
//! States are removed one at a time by the elimination of Grassmann, Taksar and Heyman. It never
//! subtracts, so it stays accurate however sticky the chain is.

use std::cell::RefCell;

use nalgebra::{DMatrix, DMatrixViewMut};

use crate::{Error, MAX_STATES, simplex};

/// The chain as seen only while it is in the states not yet removed.
struct Censored<'a> {
    /// Entry (to, from), so that a state's row is contiguous.
    flow: DMatrixViewMut<'a, f64>,
    /// The state that stands at each position.
    state: [u8; MAX_STATES],
}

impl Censored<'_> {
    fn with<T>(transition: &[f64], job: impl FnOnce(Censored<'_>) -> T) -> T {
        thread_local!(static SCRATCH: RefCell<Vec<f64>> = RefCell::default());
        let states = transition.len().isqrt();
        SCRATCH.with_borrow_mut(|scratch| {
            transition.clone_into(scratch);
            let flow = DMatrixViewMut::from_slice(scratch, states, states);
            job(Censored { flow, state: std::array::from_fn(|state| state as u8) })
        })
    }

    fn swap(&mut self, a: usize, b: usize) {
        self.flow.swap_rows(a, b);
        self.flow.swap_columns(a, b);
        self.state.swap(a, b);
    }

    /// The chance that `from` moves to another of the first `kept` positions.
    fn outflow(&self, from: usize, kept: usize) -> f64 {
        (0..kept).filter(|&to| to != from).map(|to| self.flow[(to, from)]).sum()
    }

    fn remove(&mut self, last: usize) {
        let visits = self.outflow(last, last).recip();
        for from in 0..last {
            let (mut row, removed) = self.flow.columns_range_pair_mut(from, last);
            let (row, removed) = (row.as_mut_slice(), removed.as_slice());
            row[last] *= visits;
            let detour = row[last];
            row[..last]
                .iter_mut()
                .zip(removed)
                .for_each(|(direct, onward)| *direct += detour * onward);
        }
    }
}

/// Writes the stationary distribution: the left eigenvector for eigenvalue 1, summing to 1.
///
/// ```
/// let mut stationary = [0.0; 2];
/// hmm_core::markov::stationary(&[0.9, 0.1, 0.3, 0.7], &mut stationary)?;
/// assert!((stationary[0] - 0.75).abs() < 1e-15);
/// # Ok::<(), hmm_core::Error>(())
/// ```
pub fn stationary(transition: &[f64], out: &mut [f64]) -> Result<(), Error> {
    let states = crate::parameters::check_states(out.len())?;
    Error::check_size("entries of the transition matrix", states * states, transition.len())?;
    Censored::with(transition, |mut chain| {
        for last in (1..states).rev() {
            // A state that is never left has to stay to the end.
            let leaving = (0..=last).rev().find(|&from| chain.outflow(from, last + 1) > 0.0);
            chain.swap(leaving.ok_or(Error::Reducible)?, last);
            chain.remove(last);
        }
        let mut mass = [1.0; MAX_STATES];
        for to in 1..states {
            mass[to] = (0..to).map(|from| mass[from] * chain.flow[(to, from)]).sum();
            if mass[to] > 1.0 {
                simplex::normalize(&mut mass[..=to]);
            }
        }
        (0..states).for_each(|position| out[usize::from(chain.state[position])] = mass[position]);
        simplex::normalize(out);
        Ok(())
    })
}

/// The chance that a chain started in `from` reaches `to` before it is next in `from`.
///
/// Every other state must lead to one of the two.
pub fn passage(transition: &[f64], from: usize, to: usize) -> f64 {
    Censored::with(transition, |mut chain| {
        chain.swap(0, from);
        chain.swap(1, if to == 0 { from } else { to });
        (2..chain.flow.nrows()).rev().for_each(|last| chain.remove(last));
        chain.flow[(1, 0)]
    })
}

/// The number of steps over which the chain forgets its state: 1 / (1 − |λ₂|).
pub fn relaxation_time(transition: &[f64]) -> f64 {
    let states = transition.len().isqrt();
    let matrix = DMatrix::from_row_slice(states, states, transition);
    let Some(schur) = matrix.try_schur(1e-14, 10_000) else { return f64::NAN };
    let mut moduli: Vec<f64> =
        schur.complex_eigenvalues().iter().map(|value| value.re.hypot(value.im)).collect();
    moduli.sort_by(|a, b| b.total_cmp(a));
    (1.0 - moduli.get(1).copied().unwrap_or(0.0)).max(0.0).recip()
}

/// A vector v for which Σ `counts[i]` log πᵢ changes by Σ πᵢ dAᵢⱼ vⱼ.
///
/// It solves v − A v = `counts` / π − Σ `counts`, with v = 0 in the commonest state.
pub(crate) fn stationary_sensitivity(
    transition: &[f64],
    stationary: &[f64],
    counts: &[f64],
) -> [f64; MAX_STATES] {
    let (states, total) = (stationary.len(), counts.iter().sum::<f64>());
    let commonest = (0..states).max_by(|&a, &b| stationary[a].total_cmp(&stationary[b]));
    Censored::with(transition, |mut chain| {
        chain.swap(0, commonest.unwrap_or(0));
        let (mut gains, mut slopes) = ([0.0; MAX_STATES], [0.0; MAX_STATES]);
        for (gain, &state) in gains.iter_mut().zip(&chain.state[..states]) {
            *gain = counts[usize::from(state)] / stationary[usize::from(state)] - total;
        }
        for last in (1..states).rev() {
            chain.remove(last);
            (0..last).for_each(|from| gains[from] += chain.flow[(last, from)] * gains[last]);
        }
        for from in 1..states {
            let onward = |to: usize| chain.flow[(to, from)] * slopes[usize::from(chain.state[to])];
            let gain = gains[from] + (0..from).map(onward).sum::<f64>();
            slopes[usize::from(chain.state[from])] = gain / chain.outflow(from, from);
        }
        slopes
    })
}
