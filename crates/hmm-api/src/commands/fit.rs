//! Starting a fit, and going on with one.

use std::path::Path;

use hmm_data::Table;
use hmm_rj::Fit;

use crate::forms::Defaults;
use crate::run::{Folder, Run, Setup, memory};
use crate::{Context, Event, Failure, Spec};

/// The folder that a fit is saved in as it goes.
#[derive(Clone, Copy, Debug)]
pub enum Destination<'a> {
    /// The first of `hmm-run`, `hmm-run-2`, ... that does not exist.
    Fresh,
    /// This one, which must be absent or empty.
    Vacant(&'a Path),
    /// This one, in place of any run that is there.
    Replacing(&'a Path),
}

/// Fits a model in memory. A fit that stops unconverged is no failure: its summary says so.
pub fn fit<'a>(
    table: impl Into<Table<'a>>,
    spec: &Spec,
    context: &Context,
) -> Result<Run, Failure> {
    let table = table.into();
    context.on_pool(|| start(table, spec, None, context))
}

/// [`fit()`], saving now and then so that little is lost if the process dies, and at the end with the
/// draw files, the model file, the report and the summary.
pub fn fit_into<'a>(
    table: impl Into<Table<'a>>,
    spec: &Spec,
    destination: Destination,
    context: &Context,
) -> Result<Run, Failure> {
    let table = table.into();
    context.on_pool(|| start(table, spec, Some(destination), context))
}

fn start(
    table: Table,
    spec: &Spec,
    destination: Option<Destination>,
    context: &Context,
) -> Result<Run, Failure> {
    spec.check()?;
    let named = match destination {
        Some(Destination::Vacant(path)) => Some((path, false)),
        Some(Destination::Replacing(path)) => Some((path, true)),
        Some(Destination::Fresh) | None => None,
    };
    named.map_or(Ok(()), |(path, force)| Folder::check_vacant(path, force))?;
    let defaults = Defaults::default();
    let setup = Setup::read(table, spec, &defaults, context)?;
    let fit = Fit::new(setup.engine.clone(), &setup.settings)?;
    let mut run = Run::new(spec, setup, fit, defaults);
    let folder = match named {
        Some((path, force)) => Some(Folder::create(path, force)?),
        None => destination.map(|_| Folder::fresh()).transpose()?,
    };
    let seed = spec.settings.seed;
    context.tell(Event::Started { seed, folder: folder.as_ref().map(Folder::path) });
    let watch = context.watch();
    if let Some(folder) = &folder {
        run.settle_in(folder)?;
    }
    run.complete(folder.as_ref(), &watch)?;
    Ok(run)
}

impl Run {
    /// Continues a fit that was stopped, or that made all its draws without converging. A saved run
    /// that has converged has its result files written again.
    ///
    /// Returns whether there was any sampling left to do.
    pub fn resume(&mut self, context: &Context) -> Result<bool, Failure> {
        context.on_pool(|| {
            if self.is_done() && !self.owes_screening() {
                self.restore_results(context)?;
                return Ok(false);
            }
            let folder = self.lock()?;
            let is_spent = self.fit.is_finished()
                && !(self.owes_screening() && self.is_done())
                && (self.has_its_results() || self.fit.settings().length.is_none());
            memory::check(&self.data.panel, self.model(), self.fit.settings())?;
            let is_exact = folder.as_ref().map_or(Ok(true), |folder| self.wake(folder))?;
            if is_spent {
                self.fit.reopen();
            }
            context.tell(Event::Resumed { folder: self.folder(), is_exact });
            self.complete(folder.as_ref(), &context.watch())?;
            Ok(true)
        })
    }

    /// Saves the run and all its results in a folder that is absent or empty. From then on it is
    /// that folder's run.
    pub fn save(&mut self, path: impl AsRef<Path>, context: &Context) -> Result<(), Failure> {
        let folder = Folder::create(path.as_ref(), false)?;
        context.on_pool(|| {
            self.settle_in(&folder)?;
            self.save_results(&folder)
        })
    }
}
