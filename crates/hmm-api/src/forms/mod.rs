//! Forms: the plain model with a set of departures. [`hmm_rj::forms`] weighs them. This module says what
//! they are, and keeps and words the outcome. See `docs/forms.md`.

mod base;
mod departure;
mod departures;
mod draft;
mod menu;
mod name;
mod outcome;
mod rival;
pub mod words;

pub use base::{Base, Defaults};
pub use menu::{choose, find_rival};
pub use name::{Departure, Form, spelled};
pub use outcome::{Choice, FormRecord, FormSummary};
pub use rival::{Rival, Screening};
