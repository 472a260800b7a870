//! The page's frame, and the order of its sections.

use maud::{DOCTYPE, Html, html};

use super::page::Figures;
use super::{
    Input, checks, count, dynamics, effects, forms, opening, parameters, provenance, states,
};

pub fn render(input: &Input, figures: &mut Figures) -> Html {
    let at = input.posterior.parameters.as_ref();
    let mut sections = Vec::new();
    if input.posterior.states.len() > 1 {
        sections.push(("count", "Number of states", count::section(input.posterior, figures)));
    }
    if input.forms.len() > 1 {
        sections.push(("forms", "Forms", forms::section(input.forms)));
    }
    if let Some((at, checked)) = at.zip(input.checks) {
        sections.push(("parameters", "Parameters", parameters::section(input, at, figures)));
        if at.draws.states() > 1 {
            sections.push(("transitions", "Transitions", dynamics::section(input, at, figures)));
        }
        if let Some(section) = effects::section(input, at, figures) {
            sections.push(("effects", "Effects of covariates", section));
        }
        sections.push(("states", "States over the data", states::section(input, at, figures)));
        sections.push(("checks", "Model checks", checks::section(input, checked, figures)));
    }
    sections.push(("record", "Data and settings", provenance::section(input)));
    html! {
        (DOCTYPE)
        html lang="en" {
            head {
                meta charset="utf-8";
                meta name="viewport" content="width=device-width, initial-scale=1";
                title { (opening::headline(input)) }
                style { (Html::from_already_escaped_const(include_str!("style.css"))) }
            }
            body {
                header { (opening::section(input)) }
                nav { @for (id, title, _) in &sections { a href={ "#" (id) } { (title) } } }
                main { @for (id, title, body) in &sections { section id=(id) { h2 { (title) } (body) } } }
            }
        }
    }
}
