//! What the caller asked for.

use super::{DataOptions, Message, Remedy, Schema, Step};

#[derive(Clone, Copy)]
pub(super) struct Request<'a> {
    pub options: &'a DataOptions,
    /// That of the fitted model, if these are new data for one.
    pub schema: Option<&'a Schema>,
}

impl Request<'_> {
    /// A line that names a `case`, and below it the user's options after a change that suits it.
    pub fn suggest(self, case: &str, change: impl FnOnce(&mut DataOptions)) -> Message {
        let mut options = self.options.clone();
        change(&mut options);
        Message::from(format!("\n{case}:\n  ")).then(Remedy::Reread(options.named_options()))
    }

    /// The fitted model's step, unless the user gives another.
    pub fn inherited_step(self) -> Option<Step> {
        self.schema?.step.filter(|_| self.options.step.is_none())
    }
}
