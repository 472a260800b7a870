//! Default fits to data with a known number of states, each checked by the evidence.

use hmm_core::family::{Bernoulli, Gaussian};
use hmm_core::{Engine, Generator, Model, Parameters};
use hmm_rj::{Settings, StateProbability};
use hmm_sim::Simulator;
use rand::RngExt;

use super::Trial;
use super::capped::{ALLOWED, around, largest_gap, median_and_largest, probabilities};
use crate::Result;
use crate::markdown::header;

#[derive(Clone, Copy, Debug)]
enum Shape {
    /// Binary sequences of 50, with evenly spaced probabilities.
    Panel,
    /// One Gaussian series, with means 2.5 sds apart.
    Series,
}

impl Shape {
    /// At each step the chain forgets its state with probability 0.1.
    fn simulate(self, states: usize, observations: usize, rng: &mut Generator) -> Result<Engine> {
        let (k, each) = (states as f64, (0..states).map(|state| state as f64));
        let row =
            |from: f64| each.clone().map(|to| 0.1 / k + 0.9 * f64::from(from == to)).collect();
        let transition: Vec<Vec<f64>> = each.clone().map(row).collect();
        let (model, emissions, lengths): (_, Vec<_>, _) = match self {
            Self::Panel => (
                Model::new(Bernoulli::default()),
                each.map(|state| vec![(state + 0.5) / k]).collect(),
                vec![50; observations / 50],
            ),
            Self::Series => (
                Model::new(Gaussian::new(0.0, 1.0, 1.0, 1.0)?),
                each.map(|state| vec![2.5 * state, 1.0]).collect(),
                vec![observations],
            ),
        };
        let truth = Parameters::new(&model, &vec![1.0 / k; states], &transition, &emissions)?;
        let panel = Simulator::new(&model, &truth).panel(&lengths, rng)?.panel;
        let model = match self {
            Self::Panel => model,
            Self::Series => Model::new(Gaussian::for_data(&panel, 0)?),
        };
        Ok(Engine::new(panel, &model)?)
    }
}

/// Whether some other K is more probable than `selected` by more than the errors explain.
fn contradicts(
    by_evidence: &[StateProbability],
    found: &[StateProbability],
    selected: usize,
) -> bool {
    let chosen = by_evidence[selected - by_evidence[0].k];
    let fit_error = found[selected - 1].mcse;
    by_evidence.iter().any(|other| {
        other.probability - chosen.probability
            > ALLOWED * (other.mcse + chosen.mcse).hypot(2.0 * fit_error)
    })
}

pub fn run(trial: &mut Trial<'_>) -> Result<()> {
    let powers = Some(trial.options.powers.clone()).filter(|powers| !powers.is_empty());
    let powers = powers.unwrap_or_else(|| (2..=trial.by_size(3, 7)).collect());
    let (cap, truths) = (trial.cap(), 1..=trial.by_size(3, 6));
    println!(
        "\nTrue K from 1 to {}, and {} seconds a fit. A ? marks one that did not converge.",
        truths.end(),
        cap.0
    );
    header(
        "Data | Selected K | Converged | Median CPU seconds | Largest | Checked by evidence \
         | Largest gap, in errors | Contradicted | Verdict",
    );
    for (power, shape) in
        powers.into_iter().flat_map(|power| [(power, Shape::Panel), (power, Shape::Series)])
    {
        let (mut selections, mut times, mut gaps) = (Vec::new(), Vec::new(), Vec::new());
        let (mut converged, mut contradicted) = (0, 0);
        for truth in truths.clone() {
            let engine = shape.simulate(truth, 10_usize.pow(power), &mut trial.rng)?;
            let [fit_seed, evidence_seed] = trial.rng.random();
            let fit = cap.fit(&engine, Settings::default().states, fit_seed)?;
            let (posterior, selected) = (&fit.posterior, fit.posterior.selected);
            selections.push(format!("{selected}{}", if posterior.converged() { "" } else { "?" }));
            times.push(fit.cpu_seconds);
            if !posterior.converged() {
                continue;
            }
            converged += 1;
            if let Some(by_evidence) =
                probabilities(&cap.evidence(&engine, around(truth, selected), evidence_seed)?)
            {
                gaps.push(largest_gap(&posterior.states, &by_evidence));
                contradicted += usize::from(contradicts(&by_evidence, &posterior.states, selected));
            }
        }
        let gap = gaps.iter().copied().fold(0.0, f64::max);
        let is_checked = converged == times.len() && !gaps.is_empty();
        println!(
            "| {shape:?} of 10^{power} | {} | {converged} of {} | {} | {} | {gap:.1} | {contradicted} | {} |",
            selections.join(" "),
            times.len(),
            median_and_largest(times.iter().copied()),
            gaps.len(),
            trial.judge(is_checked && contradicted == 0 && gap <= ALLOWED),
        );
    }
    Ok(())
}
