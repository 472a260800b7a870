//! Simulation-based calibration: for data from the prior, the truth's rank among posterior draws
//! is uniform.

use std::sync::Arc;

use hmm_core::family::{Bernoulli, Binomial, Blend, Categorical, Gaussian, Poisson, REGISTRY};
use hmm_core::{
    ChainPrior, Channel, Engine, Generator, Initial, Model, Panel, Parameters, Role, Slot, random,
};
use hmm_sim::Simulator;
use rand::RngExt;
use statrs::distribution::{ChiSquared, ContinuousCDF, Normal};

use self::with_terms::{covariates, of_each_term};
use super::capped::Cap;
use super::{Trial, parallel};
use crate::Result;
use crate::markdown::{cells, header};

#[expect(dead_code, reason = "the other families with terms are left to the tests")]
#[path = "../../../crates/hmm-core/tests/all/with_terms.rs"]
mod with_terms;

const MOST_STATES: usize = 4;
const LENGTHS: [usize; 4] = [12; 4];
/// So few of a converged fit's draws are nearly independent.
const DRAWS: usize = 39;
/// The chance that a sound fit fails the study.
const FALSE_ALARM: f64 = 0.01;
/// The last two are from the chains at the selected K, where that is the true one.
const QUANTITIES: [&str; 8] = [
    "K",
    "Log-likelihood",
    "First mean",
    "Chance of staying",
    "Highest mean",
    "Size of the terms",
    "Log-likelihood at K",
    "Highest mean at K",
];

fn quantities(parameters: &Parameters, engine: &mut Engine) -> [f64; 6] {
    let (log_likelihood, slot) = (engine.log_likelihood(parameters), &engine.model().slots()[0]);
    let mean =
        |state: usize| slot.family().moments(&parameters.emission(state)[slot.parameters()], 1.0).0;
    let states = 0..parameters.states();
    let at_start = |value: &dyn Fn(usize) -> f64| {
        states.clone().map(|state| parameters.initial()[state] * value(state)).sum()
    };
    [
        states.len() as f64,
        log_likelihood,
        at_start(&mean),
        at_start(&|state| parameters.row(state)[state]),
        states.clone().map(mean).fold(f64::MIN, f64::max),
        size_of_terms(parameters, engine.model()),
    ]
}

/// The mean square of the parameters that terms add, which no numbering of the states changes. Initial
/// slopes are left out, since draws at one K are taken against the first state.
fn size_of_terms(parameters: &Parameters, model: &Model) -> f64 {
    let is_plain = |role| {
        matches!(role, Role::Initial | Role::Transition | Role::Family | Role::InitialSlope(_))
    };
    let terms = model
        .variables(parameters.states())
        .into_iter()
        .filter(|variable| !is_plain(variable.role));
    let values: Vec<f64> =
        terms.flat_map(|own| own.elements).map(|own| parameters.values()[own.place]).collect();
    values.iter().map(|value| value * value).sum::<f64>() / values.len().max(1) as f64
}

/// Data from `truth`. Values that are only regressors are 1, since they must not depend on it.
fn simulate(model: &Model, truth: &Parameters, rng: &mut Generator) -> Result<Panel> {
    let steps = LENGTHS.iter().sum();
    let ones = Channel::with_trials(vec![1.0; steps], vec![5.0; steps])?;
    let channel = |slot: &Slot| {
        if slot.family().needs_trials() { ones.clone() } else { Channel::new(vec![1.0; steps]) }
    };
    let pattern = Panel::new(&LENGTHS, model.slots().iter().map(channel).collect())?;
    let columns = if model.terms().vary() { covariates(steps, rng) } else { Vec::new() };
    Ok(Simulator::new(model, truth).like(&pattern.with_covariates(columns)?, rng)?.panel)
}

/// The truth's ranks, with ties broken at random and spread evenly over (0, 1).
fn ranks(
    truth: &Parameters,
    draws: &[Parameters],
    engine: &mut Engine,
    rng: &mut Generator,
) -> [f64; 6] {
    let truth = quantities(truth, engine);
    let draws: Vec<_> = draws.iter().map(|draw| quantities(draw, engine)).collect();
    std::array::from_fn(|index| {
        // Values that differ by rounding alone, such as chances of 1 with one state, are ties.
        let below = |edge: f64| {
            draws.iter().filter(|draw| draw[index] < truth[index] + edge).count() as f64
        };
        rng.random_range(below(-1e-12)..below(1e-12) + 1.0) / (draws.len() + 1) as f64
    })
}

struct Case {
    converged: bool,
    ranks: [Option<f64>; QUANTITIES.len()],
}

fn case(source: &Model, model: &Model, cap: Cap, rng: &mut Generator) -> Result<Case> {
    let truth = hmm_sim::from_prior(source, rng.random_range(1..=MOST_STATES), rng)?;
    let panel = simulate(source, &truth, rng)?;
    let engine = &mut Engine::new(panel, model)?;
    let posterior = cap.fit(engine, 1..=MOST_STATES, rng.random())?.posterior;
    let across = ranks(&truth, &posterior.sample(DRAWS), engine, rng);
    let at = posterior.parameters.as_ref().filter(|at| at.draws.states() == truth.states());
    let at = at.map(|at| ranks(&truth, &at.draws.sample(DRAWS), engine, rng));
    let [a, b, c, d, e, f] = across.map(Some);
    let ranks = [a, b, c, d, e, f, at.map(|at| at[1]), at.map(|at| at[4])];
    Ok(Case { converged: posterior.converged(), ranks })
}

/// The p-value of uniformity, from a test of the histogram and a sharper one of the mean.
fn uniformity(ranks: &[f64]) -> Result<f64> {
    if ranks.is_empty() {
        return Ok(1.0);
    }
    let (count, bins) = (ranks.len() as f64, (ranks.len() / 10).clamp(2, 10));
    let (mut histogram, expected) = (vec![0.0; bins], count / bins as f64);
    ranks.iter().for_each(|rank| histogram[(rank * bins as f64) as usize] += 1.0);
    let misfit: f64 = histogram.iter().map(|seen| (seen - expected).powi(2) / expected).sum();
    let shift = (ranks.iter().sum::<f64>() - 0.5 * count) / (count / 12.0).sqrt();
    let of_shape = ChiSquared::new(bins as f64 - 1.0)?.sf(misfit);
    Ok((2.0 * of_shape.min(2.0 * Normal::standard().sf(shift.abs()))).min(1.0))
}

/// The models with each kind of term. The one that has them all at once is left to the tests of each kernel.
pub fn run_terms(trial: &mut Trial<'_>) -> Result<()> {
    let (sets, models) = (trial.by_size(10, 100), of_each_term().into_iter());
    let models =
        models.filter(|case| case.0 != "everything").map(|(name, model)| (name, model, sets));
    calibrate(trial, models.collect())
}

pub fn run(trial: &mut Trial<'_>) -> Result<()> {
    let (binary, gaussian) = (Model::new(Bernoulli::default()), Gaussian::new(0.0, 2.0, 3.0, 2.0)?);
    let (categorical, poisson) = (Categorical::new(3, 1.0)?, Poisson::new(2.0, 0.4)?);
    let sticky = |sticky, initial| {
        ChainPrior::new(1.0, sticky, initial).map(|prior| binary.clone().with_chain_prior(prior))
    };
    let (many, some) = trial.by_size((40, 10), (500, 100));
    let mut sound = vec![
        ("Bernoulli", binary.clone(), many),
        ("Bernoulli, sticky and stationary", sticky(3.0, Initial::Stationary)?, some),
        ("Binomial", Model::new(Binomial::default()), some),
        ("Categorical", Model::new(categorical), some),
        ("Poisson", Model::new(poisson), some),
        ("Gaussian", Model::new(gaussian), some),
        ("Gaussian, Lomax", Model::new(Gaussian::lomax(0.0, 2.0, 1.0, 1.0)?), some),
        ("Mixed", Model::new(gaussian).with_channel(poisson).with_channel(categorical), some),
    ];
    for registration in REGISTRY.iter().filter(|registration| !registration.is_conjugate) {
        sound.push((registration.name, Model::from_families([registration.example(&[])])?, some));
    }
    let zeros = Blend::zeros(Arc::new(poisson), Bernoulli::default())?;
    sound.push(("Poisson with zeros", Model::new(zeros), some));
    calibrate(trial, sound)
}

/// Each row is a name, a model, and its number of data sets.
fn calibrate(trial: &mut Trial<'_>, sound: Vec<(&str, Model, u64)>) -> Result<()> {
    let binary = Model::new(Bernoulli::default());
    let wrong = binary.clone().with_chain_prior(ChainPrior::new(1.0, 10.0, Initial::Free)?);
    let threshold = FALSE_ALARM / (sound.len() * QUANTITIES.len()) as f64;
    println!("\nEach cell is the p-value of uniform ranks. A model fails below {threshold:.4}.");
    header(&format!("Model | Data sets | Converged | {} | Verdict", QUANTITIES.join(" | ")));

    let control = ("Control that must be rejected: a wrong prior", wrong, 40);
    let rows = sound.iter().map(|row| (row, &row.1, true)).chain([(&control, &binary, false)]);
    for ((name, source, sets), model, is_sound) in rows {
        let (seed, cap) = (trial.rng.random(), trial.cap());
        let one = |&index: &u64| case(source, model, cap, &mut random::stream(seed, &[index]));
        let cases = parallel::each(&Vec::from_iter(0..*sets), one)?;
        let p_value = |index: usize| {
            uniformity(&cases.iter().filter_map(|case| case.ranks[index]).collect::<Vec<_>>())
        };
        let p_values = (0..QUANTITIES.len()).map(p_value).collect::<Result<Vec<_>>>()?;
        let converged = cases.iter().filter(|case| case.converged).count();
        let is_uniform = p_values.iter().all(|&p| p >= threshold);
        let verdict = trial.judge(is_uniform == is_sound && converged as f64 >= 0.9 * *sets as f64);
        let p_values = cells(p_values, |p| format!("{p:.4}"));
        println!("| {name} | {sets} | {converged} | {p_values} | {verdict} |");
    }
    Ok(())
}
