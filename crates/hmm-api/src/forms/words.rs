//! Forms in plain words, for the terminal and the report.

use std::ops::RangeInclusive;

use hmm_data::FamilyKind;

use super::name::{Departure, spelled};
use super::outcome::{FormRecord, FormSummary, REAL_PROBABILITY};
use super::rival::Rival;
use crate::output::numbers::probability;

pub const HEADINGS: [&str; 4] = ["Form", "Probability", "K", "Log Bayes factor"];
pub const ABOUT_FORMS: &str =
    "Bayes factors are against the plain form, and those marked ~ are good to a few nats.";

pub fn states(count: usize) -> String {
    format!("{count} state{}", if count == 1 { "" } else { "s" })
}

/// What a form says of the data, as a clause.
fn findings(form: &[Departure]) -> String {
    let clauses: Vec<_> = form.iter().map(|departure| departure.definition().finding).collect();
    match &clauses[..] {
        [] => "the model is plain".into(),
        [only] => (*only).into(),
        [most @ .., last] => format!("{} and {last}", most.join(", ")),
    }
}

fn plain_model(families: &[FamilyKind]) -> &'static str {
    let all_are = |family| families.iter().all(|&own| own == family);
    match () {
        () if all_are(FamilyKind::GAUSSIAN) => "a plain Gaussian model",
        () if all_are(FamilyKind::POISSON) => "a plain Poisson model",
        () => "a plain model",
    }
}

fn nats(log_factor: f64) -> String {
    let decimals = usize::from(log_factor.abs() < 10.0);
    format!("{log_factor:.decimals$}")
}

/// Sentences on the form that the data chose, and on those that disagree with it about K. `forms` are the
/// record's summaries, and `allowed` is the range of K.
pub fn choice(
    record: &FormRecord,
    forms: &[FormSummary],
    allowed: &RangeInclusive<usize>,
) -> Vec<String> {
    let [shown, others @ ..] = forms else { return Vec::new() };
    if others.is_empty() {
        return Vec::new();
    }
    let model = plain_model(&record.plain);
    let mut sentences = vec![match others.iter().find(|other| other.form.is_empty()) {
        Some(plain) => against_plain(shown, plain, model, allowed),
        None => {
            format!("The form is {model}, with probability {}.", probability(shown.probability))
        }
    }];
    let is_rival = |other: &&FormSummary| {
        other.probability >= REAL_PROBABILITY && other.selected != shown.selected
    };
    let mut accounts = Vec::new();
    for one in [shown].into_iter().chain(others.iter().filter(is_rival)) {
        let (clause, chance) = (findings(&one.form), probability(one.probability));
        accounts.extend(one.selected.map(|k| format!("{} if {clause} ({chance})", states(k))));
    }
    if accounts.len() > 1 {
        sentences.push(format!("The forms disagree about K: {}.", accounts.join("; ")));
    }
    sentences
}

fn against_plain(
    shown: &FormSummary,
    plain: &FormSummary,
    model: &str,
    allowed: &RangeInclusive<usize>,
) -> String {
    let need = match plain.selected.zip(shown.selected) {
        Some((k, own)) if k > own && k == *allowed.end() => {
            format!("would need {k} or more states and ")
        }
        Some((k, own)) if k > own => format!("would need {} and ", states(k)),
        Some((k, own)) if k < own => format!("would find {} and ", states(k)),
        _ => String::new(),
    };
    let side = if shown.log_bayes_factor < 0.0 { "better" } else { "worse" };
    let (clause, gap) = (findings(&shown.form), nats(shown.log_bayes_factor.abs()));
    let (first, rest) = clause.split_at(1);
    format!("{}{rest}; {model} {need}is {gap} nats {side}.", first.to_uppercase())
}

/// The sentence that goes before a rival's command.
pub fn rival(rival: &Rival) -> String {
    let (form, gap) = (spelled(&rival.form), nats(rival.log_bayes_factor));
    let (clause, states) = (findings(&rival.form), states(rival.selected));
    format!("The form {form}, in which {clause}, is {gap} nats better and has {states}.")
}

/// A form's cells under the [`HEADINGS`].
pub fn cells(one: &FormSummary) -> Vec<String> {
    let mark = if one.approximate && !one.form.is_empty() { "~" } else { "" };
    vec![
        spelled(&one.form),
        probability(one.probability),
        one.selected.map_or("-".into(), |k| k.to_string()),
        format!("{mark}{:.1}", one.log_bayes_factor),
    ]
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn forms_that_disagree_about_k_are_named_if_they_have_real_probability() {
        let one = |names: &[&str], probability, selected, log_bayes_factor| FormSummary {
            form: names.iter().map(|name| name.parse().unwrap()).collect(),
            probability,
            selected: Some(selected),
            log_bayes_factor,
            approximate: false,
        };
        let forms =
            [one(&["subjects"], 0.6, 1, 2.7), one(&[], 0.39, 2, 0.0), one(&["lag"], 0.01, 3, -1.4)];
        let record = FormRecord { plain: vec![FamilyKind::POISSON], ..FormRecord::default() };
        assert_eq!(
            choice(&record, &forms, &(1..=10)),
            [
                "Sequences differ in level; a plain Poisson model would need 2 states and is 2.7 nats worse.",
                "The forms disagree about K: 1 state if sequences differ in level (0.600); 2 states if the model is plain (0.390).",
            ]
        );
    }
}
