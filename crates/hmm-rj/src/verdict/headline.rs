//! Which K to put forward.

use super::StateProbability;

/// A K serves if the most probable is at most this many times as probable.
const SERVES: f64 = 5.0;
/// The most probable K stands out if it is this many times as probable as the others are on average.
const STANDS_OUT: f64 = 2.5;
/// It takes this many K to make a plateau, unless it begins at one state. Fewer may be a slope.
const PLATEAU: usize = 4;

/// The smallest K that serves, if P(K | y) is about flat from there on. Which K is then the most
/// probable is noise.
pub(crate) fn start_of_plateau(states: &[StateProbability]) -> Option<usize> {
    let top = states.iter().map(|state| state.probability).fold(0.0, f64::max);
    let plateau = &states[states.iter().position(|state| SERVES * state.probability >= top)?..];
    let total: f64 = plateau.iter().map(|state| state.probability).sum();
    let usual = (total - top) / (plateau.len() - 1) as f64;
    let is_wide = plateau.len() >= PLATEAU || plateau[0].k == 1;
    (is_wide && top < STANDS_OUT * usual).then_some(plateau[0].k)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_plateau_is_told_from_a_peak_and_from_a_slope() {
        for (case, probabilities, expected) in [
            ("noise", &[0.07, 0.1, 0.11, 0.1, 0.12, 0.1, 0.1, 0.1, 0.1, 0.1][..], Some(1)),
            ("flat from three", &[0.0, 0.0, 0.2, 0.3, 0.25, 0.25], Some(3)),
            ("a peak with a tail", &[0.0, 0.6, 0.25, 0.1, 0.05], None),
            ("a slope up to the limit", &[0.0, 0.0, 0.15, 0.35, 0.5], None),
            ("a tie of two among many", &[0.0, 0.48, 0.48, 0.04, 0.0, 0.0], None),
            ("one K allowed", &[1.0], None),
        ] {
            let state = |(k, &probability)| StateProbability { k, probability, mcse: 0.0 };
            let states: Vec<_> = (1..).zip(probabilities).map(state).collect();
            assert_eq!(start_of_plateau(&states), expected, "{case}");
        }
    }
}
