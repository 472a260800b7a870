//! Each K's evidence as text.

use std::io::{self, Write};

use hmm_rj::{Evidence, StateEvidence};

use super::{columns, numbers};

/// Writes a row for each K, with a dash for what the work did not reach.
pub fn write_text(out: &mut dyn Write, evidence: &Evidence) -> io::Result<()> {
    if !evidence.converged {
        writeln!(out, "NOT CONVERGED. The probabilities compare only the K with an evidence.\n")?;
    }
    let fixed = |number: Option<f64>, decimals: usize| {
        number.map_or("-".into(), |number| format!("{number:.decimals$}"))
    };
    let row = |state: &StateEvidence| {
        let share = state.probability.zip(state.mcse);
        vec![
            state.k.to_string(),
            fixed(state.log_evidence, 2),
            fixed(state.se.map(|se| se.max(0.01)), 2),
            state.probability.map_or("-".into(), numbers::probability),
            share.map_or(String::new(), |(share, mcse)| numbers::error(share, mcse)),
            state.parameters.to_string(),
            fixed(state.max_log_likelihood, 2),
            fixed(state.aic, 1),
            fixed(state.bic, 1),
        ]
    };
    let headings =
        ["K", "log evidence", "se", "P(K | y)", "", "parameters", "max log-lik", "AIC", "BIC"];
    let mut rows = vec![columns::headings(&headings)];
    rows.extend(evidence.states.iter().map(row));
    columns::write(out, ">>>><>>>>", &rows)
}
