//! The top of the page: the answer, and whether to trust it.

use hmm_rj::{MAX_R_HAT, Posterior, StateProbability};
use maud::{Html, html};

use super::Input;
use super::provenance::COMMAND_LENGTH;
use super::text::{clip, hidden_states, probability, sentence};
use crate::forms::words;

/// One K with this much probability is called the answer.
const CLEAR: f64 = 0.9;
/// A probability that moves this much with a prior depends on it.
const SENSITIVE: f64 = 0.2;
/// Notes and problems can quote the names of columns.
const NOTE_LENGTH: usize = 600;

/// P(K | y) under another prior.
pub struct Variant<'a> {
    /// The prior, in a few words.
    pub prior: String,
    pub states: &'a [StateProbability],
    leader: Option<usize>,
}

pub fn variants(posterior: &Posterior) -> Vec<Variant<'_>> {
    let by_alpha =
        posterior.sensitivity.iter().filter(|other| other.is_good()).map(|other| Variant {
            prior: format!("α = {}", other.alpha),
            states: &other.states,
            leader: other.leader(),
        });
    let by_width = posterior.emission_sensitivity.iter().map(|other| Variant {
        prior: format!(
            "emission priors {} as wide",
            if other.width < 1.0 { "half" } else { "twice" }
        ),
        states: &other.states,
        leader: other.leader(),
    });
    by_alpha.chain(by_width).collect()
}

#[derive(Clone, Copy)]
enum Grade {
    Good,
    Caution,
    Bad,
    Neutral,
}

fn ranked(states: &[StateProbability]) -> Vec<StateProbability> {
    let mut states = states.to_vec();
    states.sort_by(|a, b| b.probability.total_cmp(&a.probability));
    states
}

fn chance_of(states: &[StateProbability], k: usize) -> f64 {
    states.iter().find(|state| state.k == k).map_or(0.0, |state| state.probability)
}

pub fn headline(input: &Input) -> String {
    let posterior = input.posterior;
    let (states, chance) =
        (hidden_states(posterior.selected), chance_of(&posterior.states, posterior.selected));
    match (posterior.states.len(), posterior.converged()) {
        (0, _) => "No answer yet: the run has no draws.".into(),
        (1, true) => format!("A model with {states}, as asked."),
        (1, false) => format!("Not converged: a provisional model with {states}."),
        (_, false) => format!("Not converged: so far the chains favour {states}."),
        _ if let Some(distrust) = &input.distrust => {
            format!("The fit has {states}, but {distrust}")
        }
        _ if posterior.is_flat && posterior.selected == 1 => {
            "No sign of more than one state.".into()
        }
        _ if posterior.is_flat => format!("The data say little about K: {states} serve."),
        _ if let Some(rival) = posterior.tied() => {
            let (fewer, more) = (rival.min(posterior.selected), rival.max(posterior.selected));
            format!("The data do not decide between {fewer} and {}.", hidden_states(more))
        }
        _ if chance >= CLEAR => format!("The data point to {states}."),
        _ => format!("The data favour {states}, but not decisively."),
    }
}

fn lead(posterior: &Posterior) -> String {
    let states = ranked(&posterior.states);
    let cite = |state: &StateProbability| {
        format!("K = {} has probability {}", state.k, probability(state.probability))
    };
    match &states[..] {
        [] => String::new(),
        [_] => {
            "The number of states K was fixed, so this fit does not say whether it is right.".into()
        }
        _ if posterior.is_flat => format!(
            "Every K from {} on is about as probable, so the smallest is shown.",
            posterior.selected
        ),
        [first, second, ..] => format!(
            "{}, and {}. K from {} to {} was allowed.",
            cite(first),
            cite(second),
            posterior.states[0].k,
            posterior.states[states.len() - 1].k
        ),
    }
}

fn convergence(posterior: &Posterior) -> (Grade, String) {
    if !posterior.converged() {
        return (Grade::Bad, "The run has not converged, so everything below may change.".into());
    }
    let mut text = format!("Converged, with no R-hat above {MAX_R_HAT}.");
    if posterior.states.len() > 1 {
        let error = posterior.states.iter().map(|state| state.mcse).fold(0.001, f64::max);
        text += &format!(
            " Monte Carlo errors of P(K | y) are at most {:.3}.",
            (error * 1e3).ceil() / 1e3
        );
    }
    (Grade::Good, text)
}

fn fit(input: &Input) -> (Grade, String) {
    match input.checks {
        None => (Grade::Neutral, "Not run: there are no draws of the parameters.".into()),
        Some(Err(error)) => (Grade::Caution, format!("Not run: {error}.")),
        Some(Ok(checks)) if !checks.passed => (
            Grade::Caution,
            format!("{} States may stand in for what the model lacks.", checks.verdict),
        ),
        Some(Ok(checks)) if input.posterior.converged() => (Grade::Good, checks.verdict.clone()),
        Some(Ok(checks)) => (Grade::Neutral, checks.verdict.clone()),
    }
}

fn sensitivity(input: &Input) -> Option<(Grade, String)> {
    let Posterior { selected, states, is_flat, .. } = input.posterior;
    let (mut clauses, mut changes) = (Vec::new(), String::new());
    let (mut has_moved, mut holds) = (false, input.posterior.converged());
    for Variant { prior, states: other, leader } in variants(input.posterior) {
        let (chance, best) = (chance_of(other, *selected), leader.filter(|_| !is_flat));
        clauses.push(format!("{} with {prior}", probability(chance)));
        if let Some(best) = best.filter(|best| best != selected) {
            changes += &format!(" With {prior}, K = {best} is the most probable.");
        }
        has_moved |= (chance - chance_of(states, *selected)).abs() >= SENSITIVE;
        holds &= best == Some(*selected);
    }
    let (grade, verdict) = if has_moved || !changes.is_empty() {
        (Grade::Caution, "The answer depends on the priors")
    } else if holds {
        (Grade::Good, "The answer holds under these other priors")
    } else {
        (Grade::Neutral, "Under other priors")
    };
    let text = format!("{verdict}: P(K = {selected}) is {}.{changes}", clauses.join(", "));
    // No line may break inside an equation.
    (!clauses.is_empty()).then(|| (grade, text.replace(" = ", "\u{a0}=\u{a0}")))
}

fn row(topic: &str, (grade, text): (Grade, String)) -> Html {
    let (class, sign) = match grade {
        Grade::Good => ("good", "✓"),
        Grade::Caution => ("caution", "!"),
        Grade::Bad => ("bad", "✕"),
        Grade::Neutral => ("neutral", "i"),
    };
    html! { div class=(class) { dt { span aria-hidden="true" { (sign) } (topic) } dd { (text) } } }
}

pub fn section(input: &Input) -> Html {
    let posterior = input.posterior;
    let shown = posterior.parameters.as_ref().map(|at| at.draws.states());
    html! {
        @if !posterior.converged() {
            .alarm role="alert" {
                strong { "Not converged. Do not report these results." }
                ul { @for problem in &posterior.problems { li { (sentence(&clip(&problem.to_string(), NOTE_LENGTH))) } } }
                "Continue the run with " code { "hmm resume" } "."
                @if let Some(k) = shown.filter(|&k| k != posterior.selected) {
                    " To sample K = " (k) " further, repeat " code { "hmm report --states " (k) } "."
                }
            }
        }
        p.kicker { "Hidden Markov model report" }
        h1 { (headline(input)) }
        p.lead { (lead(posterior)) @for sentence in input.about_form { " " (sentence) } }
        @if let Some(rival) = input.rival {
            p.lead { (words::rival(rival)) @if rival.command.is_some() { " Fit it with:" } }
            @if let Some(command) = &rival.command { pre { (clip(command, COMMAND_LENGTH)) } }
        }
        dl.trust {
            (row("Convergence", convergence(posterior)))
            (row("Model checks", fit(input)))
            @if let Some(finding) = sensitivity(input) { (row("Prior sensitivity", finding)) }
            @for note in input.notes { (row("Note", (Grade::Caution, sentence(&clip(note, NOTE_LENGTH))))) }
            @if let Some(k) = shown.filter(|&k| k != posterior.selected) {
                @let is_the_forms_own = input.forms.first().is_some_and(|form| form.selected == Some(k));
                @let why = if is_the_forms_own { "as the shown form has it" } else { "as asked" };
                (row("Shown below", (Grade::Neutral, format!(
                    "The parameters, states and checks are at K = {k}, {why}, not at the selected K."
                ))))
            }
        }
    }
}
