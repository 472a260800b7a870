//! The benchmark's large workloads under many seeds: the answers must agree within their errors.

use hmm_benches::Workload;
use hmm_core::family::{Gaussian, Support};
use hmm_core::{Engine, Model};
use hmm_rj::{Settings, StateProbability};
use rand::RngExt;

use super::Trial;
use super::capped::{ALLOWED, around, largest_gap, median_and_largest, probabilities};
use super::spread::Spread;
use crate::Result;
use crate::markdown::header;

/// The mean of the answers other than `skipped`.
fn mean_of_others(answers: &[Vec<StateProbability>], skipped: usize) -> Vec<StateProbability> {
    let count = answers.len() as f64 - 1.0;
    let mean = |(place, own): (usize, &StateProbability)| {
        let others = answers
            .iter()
            .enumerate()
            .filter(|other| other.0 != skipped)
            .map(|other| other.1[place]);
        StateProbability {
            k: own.k,
            probability: others.clone().map(|state| state.probability).sum::<f64>() / count,
            mcse: others.map(|state| state.mcse).fold(0.0, f64::hypot) / count,
        }
    };
    answers[skipped].iter().enumerate().map(mean).collect()
}

pub fn run(trial: &mut Trial<'_>) -> Result<()> {
    let (cap, seeds) = (trial.cap(), trial.options.seeds.unwrap_or(trial.by_size(2, 20)));
    header(
        "Workload | Converged | Median CPU seconds | Largest | True K | Its probability | Stated error \
         | sd over seeds | Largest gap from the other seeds, in errors | From evidence | Verdict",
    );
    let large = Workload::standard()?.into_iter().filter(|workload| workload.0 != "paper");
    for (name, Workload { mut model, parameters, panel }) in large.take(trial.by_size(1, 3)) {
        if model.slots()[0].family().support() == Support::Real {
            model = Model::new(Gaussian::for_data(&panel, 0)?);
        }
        let (engine, truth) = (Engine::new(panel, &model)?, parameters.states());
        let (mut answers, mut times) = (Vec::new(), Vec::new());
        for _ in 0..seeds {
            let fit = cap.fit(&engine, Settings::default().states, trial.rng.random())?;
            times.push(fit.cpu_seconds);
            answers.extend(fit.posterior.converged().then_some(fit.posterior.states));
        }
        let largest = |gap: &dyn Fn(usize) -> f64| (0..answers.len()).map(gap).fold(0.0, f64::max);
        let among = largest(&|seed| largest_gap(&answers[seed], &mean_of_others(&answers, seed)));
        let by_evidence =
            probabilities(&cap.evidence(&engine, around(truth, truth), trial.rng.random())?);
        let against = by_evidence
            .map_or(f64::NAN, |known| largest(&|seed| largest_gap(&answers[seed], &known)));
        let Spread { probability, sd, stated } = Spread::of(&answers, truth - 1..truth);
        println!(
            "| {name} | {} of {seeds} | {} | {truth} | {probability:.3} | {stated:.4} | {sd:.4} | {among:.1} | {against:.1} | {} |",
            answers.len(),
            median_and_largest(times.into_iter()),
            trial.judge(answers.len() as u64 == seeds && among <= ALLOWED && against <= ALLOWED),
        );
    }
    Ok(())
}
