//! How P(K | y) varies from seed to seed, beside the error that the fits state.

use std::ops::Range;

use hmm_rj::StateProbability;

/// The spread of one K's probability, or of several with their variances summed.
#[derive(Clone, Copy)]
pub struct Spread {
    /// The mean over seeds.
    pub probability: f64,
    pub sd: f64,
    /// The root mean square of the stated errors.
    pub stated: f64,
}

impl Spread {
    /// Of the K at `places` in each seed's answer.
    pub fn of(answers: &[Vec<StateProbability>], places: Range<usize>) -> Self {
        let seeds = answers.len() as f64;
        let (mut probability, mut variance, mut stated) = (0.0, 0.0, 0.0);
        for place in places {
            let mean = answers.iter().map(|answer| answer[place].probability).sum::<f64>() / seeds;
            probability += mean;
            for answer in answers {
                variance += (answer[place].probability - mean).powi(2) / (seeds - 1.0);
                stated += answer[place].mcse.powi(2) / seeds;
            }
        }
        Self { probability, sd: variance.sqrt(), stated: stated.sqrt() }
    }
}
