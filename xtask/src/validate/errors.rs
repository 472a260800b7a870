//! Small data under many seeds: P(K | y) must vary no more than its stated error says.

use hmm_rj::{Settings, StateProbability};
use rand::RngExt;
use statrs::distribution::{ChiSquared, ContinuousCDF};

use super::capped::median_and_largest;
use super::data::{DISCOVERIES, PAPER, WHEEZE};
use super::spread::Spread;
use super::{Trial, parallel};
use crate::Result;
use crate::markdown::header;

/// The largest ratio of the sd over seeds to the stated error.
const LARGEST_RATIO: f64 = 1.2;
/// How often a true error exceeds that ratio by chance over 100 seeds.
const FALSE_ALARMS: f64 = 0.003;
/// A rarer K is seen in a few bursts, far from normally, and is judged only in the pool.
const SMALLEST_PROBABILITY: f64 = 0.01;

/// [`LARGEST_RATIO`], or with under 100 seeds the ratio that chance exceeds as rarely.
fn allowed_ratio(seeds: usize) -> Result<f64> {
    let freedom = seeds as f64 - 1.0;
    let by_chance = ChiSquared::new(freedom)?.inverse_cdf(1.0 - FALSE_ALARMS) / freedom;
    Ok(by_chance.sqrt().max(LARGEST_RATIO))
}

/// The name and spread of each K that is judged, and then of all pooled.
fn comparisons(answers: &[Vec<StateProbability>]) -> Vec<(String, Spread)> {
    let mut rows = Vec::new();
    for (place, state) in answers[0].iter().enumerate() {
        let spread = Spread::of(answers, place..place + 1);
        if spread.probability >= SMALLEST_PROBABILITY {
            rows.push((state.k.to_string(), spread));
        }
    }
    rows.push(("all".into(), Spread::of(answers, 0..answers[0].len())));
    rows
}

pub fn run(trial: &mut Trial<'_>) -> Result<()> {
    let (cap, count) = (trial.cap(), trial.options.seeds.unwrap_or(trial.by_size(6, 100)));
    for data in [PAPER, WHEEZE, DISCOVERIES] {
        let engine = data.engine(trial)?;
        let seeds: Vec<u64> = (0..count).map(|_| trial.rng.random()).collect();
        let fits = parallel::each(&seeds, |&seed| {
            let fit = cap.fit(&engine, Settings::default().states, seed)?;
            Ok((fit.posterior.converged().then_some(fit.posterior.states), fit.cpu_seconds))
        })?;
        let answers: Vec<_> = fits.iter().filter_map(|fit| fit.0.clone()).collect();
        header("Data | Converged | Median CPU seconds | Largest | Verdict");
        println!(
            "| `{}` | {} of {count} | {} | {} |",
            data.0,
            answers.len(),
            median_and_largest(fits.iter().map(|fit| fit.1)),
            trial.judge(answers.len() == fits.len()),
        );
        if answers.len() < 2 {
            continue;
        }
        header("K | Probability | sd over seeds | Stated error | Ratio | Allowed | Verdict");
        let allowed = allowed_ratio(answers.len())?;
        for (name, Spread { probability, sd, stated }) in comparisons(&answers) {
            println!(
                "| {name} | {probability:.3} | {sd:.4} | {stated:.4} | {:.2} | {allowed:.2} | {} |",
                sd / stated,
                trial.judge(sd <= allowed * stated),
            );
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use hmm_core::random;

    use super::*;

    /// The first assertion fails for 3 seeds in 1,000, and the second for under 1.
    #[test]
    fn true_errors_pass_and_understated_ones_fail() {
        let passes = |mcse: f64| {
            let rng = &mut random::stream(1, &[]);
            let answer = |_| {
                let first = 0.6 + 0.01 * random::normal(rng);
                let state = |(k, probability)| StateProbability { k, probability, mcse };
                [(1, first), (2, 1.0 - first)].map(state).to_vec()
            };
            let answers: Vec<_> = (0..100).map(answer).collect();
            comparisons(&answers).iter().all(|(_, own)| own.sd <= LARGEST_RATIO * own.stated)
        };
        assert!(passes(0.01));
        assert!(!passes(0.01 / 1.6));
    }

    #[test]
    fn only_fewer_seeds_than_a_hundred_are_allowed_more() {
        assert_eq!(allowed_ratio(100).unwrap(), LARGEST_RATIO);
        assert!(allowed_ratio(90).unwrap() > LARGEST_RATIO);
    }
}
