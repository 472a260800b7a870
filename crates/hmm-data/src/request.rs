//! What the caller asked for.

use super::{DataOptions, Message, Remedy, Schema, Step, Wanted};

#[derive(Clone, Copy)]
pub(super) struct Request<'a> {
    pub options: &'a DataOptions,
    /// That of the fitted model, if these are new data for one.
    pub schema: Option<&'a Schema>,
    /// The covariates, if there is no fitted model to have them.
    pub wanted: &'a Wanted,
    /// Whether the table may lack the columns of ids and times that the options name.
    pub has_optional_keys: bool,
}

static NO_COVARIATES: Wanted = Wanted { covariates: Vec::new(), baselines: Vec::new() };

impl<'a> Request<'a> {
    pub fn new(options: &'a DataOptions, schema: Option<&'a Schema>) -> Self {
        Self { options, schema, wanted: &NO_COVARIATES, has_optional_keys: false }
    }

    /// Whether the table has covariates alone, and no observations.
    pub fn is_design(self) -> bool {
        self.schema.is_some_and(|schema| schema.channels.is_empty())
    }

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
