//! What a run has found: its summary, its checks and its report.

use std::path::PathBuf;

use crate::run::{self, Folder, Run};
use crate::{CheckSummary, Context, Failure, Report, Summary, report};

/// Pools runs of the same data and model that have different seeds, or summarises just one.
///
/// The parameters are those at `k` states, or else at the selected K. A run that lacks them samples
/// them now, and keeps them if it has a folder.
pub fn summarise(runs: &[&Run], k: Option<usize>, context: &Context) -> Result<Summary, Failure> {
    context.on_pool(|| Run::summary_of(runs, run::answer(runs, k, context)?, k))
}

impl Run {
    /// The result as it stands.
    pub fn summary(&self, context: &Context) -> Result<Summary, Failure> {
        context.on_pool(|| Self::summary_of(&[self], self.answer(), None))
    }

    /// Tests whether the model reproduces the data, with `k` as in [`summarise`].
    pub fn check(&self, k: Option<usize>, context: &Context) -> Result<CheckSummary, Failure> {
        context.on_pool(|| {
            let answer = run::answer(&[self], k, context)?;
            let checks = self.vouch_for(answer.checks(), &answer, k, context)?;
            Ok(CheckSummary::new(checks.clone()?, &self.data.schema))
        })
    }

    /// The report, with `k` as in [`summarise`].
    pub fn report(&self, k: Option<usize>, context: &Context) -> Result<Report, Failure> {
        context.on_pool(|| {
            let answer = run::answer(&[self], k, context)?;
            self.warn(&answer, k, context);
            Ok(report::render(&answer, self.command()))
        })
    }

    /// Puts a report in the run's folder, in place of the one there. Returns the page's path.
    pub fn save_report(&self, report: &Report) -> Result<PathBuf, Failure> {
        let path = self.folder().ok_or_else(|| Failure::usage("the run has no folder; save it"))?;
        Folder::lock(path)?.replace_report(report)?;
        Ok(path.join(report::PAGE))
    }
}
