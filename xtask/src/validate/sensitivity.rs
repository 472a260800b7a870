//! The figures that a fit gives for other priors, against direct fits under those priors.

use hmm_core::{ChainPrior, Engine, Model};
use hmm_rj::{EmissionSensitivity, Posterior, Sensitivity, Settings, StateProbability};
use rand::RngExt;

use super::capped::Cap;
use super::data::{DISCOVERIES, Data, PAPER, WHEEZE};
use super::{Trial, parallel};
use crate::Result;
use crate::markdown::header;

/// How far a figure that is shown may lie from the direct fit's.
const TOLERANCE: f64 = 0.05;
/// The direct fit stands for the truth, so its error is a tenth of that.
const DIRECT_PRECISION: f64 = TOLERANCE / 10.0;

/// The last is used if the data folder has it.
const DATA: [Data; 4] =
    [WHEEZE, DISCOVERIES, PAPER, Data("fedfunds.csv", "--time quarter --value rate")];

/// The figures shown for one other prior, and those of a direct fit if it converged.
struct Pair {
    prior: String,
    shown: Vec<StateProbability>,
    direct: Option<Vec<StateProbability>>,
}

/// Each other prior that a fit shows figures for: its name, the data under it, and the figures.
fn variants(
    engine: &Engine,
    posterior: Posterior,
) -> Result<Vec<(String, Engine, Vec<StateProbability>)>> {
    let (own, mut found) = (*engine.model().chain_prior(), Vec::new());
    for Sensitivity { alpha, states } in posterior.sensitivity {
        let prior = ChainPrior::new(alpha, own.sticky(), own.initial())?;
        found.push((format!("α = {alpha}"), engine.clone().with_chain_prior(prior), states));
    }
    for EmissionSensitivity { width, states } in posterior.emission_sensitivity {
        let families = engine.model().slots().iter().map(|slot| slot.family().widened(width));
        let families: Vec<_> =
            families.collect::<Option<_>>().ok_or("a prior cannot be widened")?;
        let model = Model::from_families(families)?.with_chain_prior(own);
        found.push((
            format!("emissions × {width}"),
            Engine::new(engine.panel().clone(), &model)?,
            states,
        ));
    }
    Ok(found)
}

/// `None` if the main fit does not converge.
fn pairs(engine: &Engine, seed: u64, cap: Cap) -> Result<Option<Vec<Pair>>> {
    let posterior = cap.fit(engine, Settings::default().states, seed)?.posterior;
    if !posterior.converged() {
        return Ok(None);
    }
    let mut pairs = Vec::new();
    for ((prior, engine, shown), offset) in variants(engine, posterior)?.into_iter().zip(1..) {
        let seed = seed.wrapping_add(offset);
        let settings = Settings { seed, precision: DIRECT_PRECISION, ..Settings::default() };
        let direct = cap.fit_with(&engine, &settings)?;
        let direct = direct.posterior.converged().then_some(direct.posterior.states);
        pairs.push(Pair { prior, shown, direct });
    }
    Ok(Some(pairs))
}

/// The shown and the direct figure that are furthest apart.
fn worst(pair: &Pair) -> Option<(StateProbability, StateProbability)> {
    let direct = pair.direct.as_ref()?;
    let partner = |shown: &StateProbability| direct.iter().find(|direct| direct.k == shown.k);
    let figures = pair.shown.iter().filter_map(|shown| Some((*shown, *partner(shown)?)));
    figures.max_by(|a, b| distance(a).total_cmp(&distance(b)))
}

fn distance((shown, direct): &(StateProbability, StateProbability)) -> f64 {
    (shown.probability - direct.probability).abs()
}

pub fn run(trial: &mut Trial<'_>) -> Result<()> {
    let mut cases = Vec::new();
    for data in &DATA[..trial.by_size(1, DATA.len())] {
        if data.path(trial).is_some() {
            cases.push((data.0, data.engine(trial)?, trial.rng.random::<u64>()));
        }
    }
    let cap = trial.cap();
    let outcomes = parallel::each(&cases, |(_, engine, seed)| pairs(engine, *seed, cap))?;

    header("Data | Prior | Worst K | Shown | Direct fit | Verdict");
    let mut shown_priors = 0;
    for ((name, ..), pairs) in cases.iter().zip(outcomes) {
        let Some(pairs) = pairs else {
            println!("| `{name}` | default | | not converged | | {} |", trial.judge(false));
            continue;
        };
        if pairs.is_empty() {
            println!("| `{name}` | | | none | | |");
        }
        shown_priors += pairs.len();
        for pair in &pairs {
            let Some((shown, direct)) = worst(pair) else {
                let verdict = trial.judge(false);
                println!("| `{name}` | {} | | | not converged | {verdict} |", pair.prior);
                continue;
            };
            println!(
                "| `{name}` | {} | {} | {:.3} | {:.3} ± {:.3} | {} |",
                pair.prior,
                shown.k,
                shown.probability,
                direct.probability,
                direct.mcse,
                trial.judge(distance(&(shown, direct)) <= TOLERANCE),
            );
        }
    }
    // A fit that showed nothing would otherwise pass.
    let verdict = trial.judge(shown_priors >= cases.len());
    println!(
        "\nFigures were shown for {shown_priors} priors on {} data sets: {verdict}.",
        cases.len()
    );
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn one_figure_that_is_too_far_off_fails() {
        let states = |probabilities: [f64; 3]| {
            let state = |(probability, k)| StateProbability { k, probability, mcse: 0.01 };
            probabilities.into_iter().zip(1..).map(state).collect()
        };
        let passes = |shown| {
            let direct = Some(states([0.5, 0.3, 0.2]));
            let pair = Pair { prior: String::new(), shown: states(shown), direct };
            distance(&worst(&pair).unwrap()) <= TOLERANCE
        };
        assert!(passes([0.54, 0.26, 0.2]));
        assert!(!passes([0.53, 0.24, 0.23]));
    }
}
