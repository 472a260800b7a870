//! The section on the forms that were weighed.

use maud::{Html, html};

use super::page::table;
use crate::FormSummary;
use crate::forms::words::{ABOUT_FORMS, HEADINGS, cells};

pub fn section(forms: &[FormSummary]) -> Html {
    let mut departures: Vec<_> = forms.iter().flat_map(|one| &one.form).collect();
    departures.sort();
    departures.dedup();
    html! {
        p {
            "A form is the plain model with a set of departures. P(K | y) is averaged over the forms, \
             and the rest of this page is of the first."
        }
        (table(1, &HEADINGS, html! { @for one in forms { tr { @for cell in cells(one) { td { (cell) } } } } }))
        p.aside { (ABOUT_FORMS) }
        ul { @for departure in departures { li { code { (departure.name()) } ": " (departure.about()) "." } } }
    }
}
