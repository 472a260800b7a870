//! The section on what the covariates do.

use hmm_rj::AtStates;
use maud::{Html, html};

use super::page::{Figures, left_out, table};
use super::parameters::{ELSEWHERE, MAX_ROWS};
use super::{Input, curves, text};
use crate::effects::{self, ABOUT_EFFECTS, ABOUT_EVIDENCE, CovariateEvidence, Effect};

/// Enough for a name and the states that follow it.
const CELL_LENGTH: usize = 60;

fn rows(all: impl Iterator<Item = Vec<String>>) -> Html {
    html! {
        @for cells in all.take(MAX_ROWS) { tr { @for cell in cells { td { (text::clip(&cell, CELL_LENGTH)) } } } }
    }
}

/// `None` if there are no effects at this K.
pub fn section(input: &Input, at: &AtStates, figures: &mut Figures) -> Option<Html> {
    let effects = effects::effects(&input.data.schema, input.model, at);
    if effects.is_empty() {
        return None;
    }
    let evidence = effects::evidence(&input.data.schema, input.model, at);
    Some(html! {
        (table(3, &Effect::HEADINGS, rows(effects.iter().map(Effect::cells))))
        p.aside { (ABOUT_EFFECTS) }
        (left_out(MAX_ROWS, effects.len(), "effects", ELSEWHERE))
        h3 { "Evidence for each covariate" }
        (table(2, &CovariateEvidence::HEADINGS, rows(evidence.iter().map(CovariateEvidence::cells))))
        p.aside { (ABOUT_EVIDENCE) }
        (left_out(MAX_ROWS, evidence.len(), "covariates", ELSEWHERE))
        (curves::figures(input, at, figures))
    })
}
