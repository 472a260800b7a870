//! A fit with its data, in memory or in a folder that holds all that is needed to continue and use it.

mod choice;
mod draw_files;
mod files;
mod folder;
mod format_1;
mod forming;
mod loading;
mod manifest;
pub mod memory;
mod results;
mod sampling;
mod sealed;
mod setup;
mod store;

use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use hmm_core::Model;
use hmm_data::{DataOptions, Dataset};
use hmm_rj::{Fit, Posterior};

pub use self::choice::answer;
pub use self::folder::Folder;
use self::manifest::Manifest;
use self::sealed::Checksum;
pub use self::setup::Setup;
use crate::answer::{Answer, once};
use crate::forms::{Defaults, Screening};
use crate::{Halt, Spec};

/// A fit with its data, and the folder that they are saved in if they have one.
#[derive(Debug)]
pub struct Run {
    pub(crate) data: Arc<Dataset>,
    pub(crate) fit: Fit,
    manifest: Manifest,
    screening: Screening,
    defaults: Defaults,
    home: Option<Home>,
    halt: Option<Halt>,
    /// Emptied whenever the fit moves on.
    answer: OnceLock<Arc<Answer>>,
}

/// A run's folder, and the checksums of its files as they were last read or written.
#[derive(Debug)]
struct Home {
    path: PathBuf,
    manifest: Checksum,
    record: Checksum,
}

impl Run {
    pub(crate) fn new(spec: &Spec, setup: Setup, fit: Fit, defaults: Defaults) -> Self {
        let Setup { data, priors, settings, form, .. } = setup;
        let (manifest, data) = (Manifest::new(spec, settings, form, priors), data.into());
        let (screening, answer) = (Screening::Clear, OnceLock::new());
        Self { data, fit, manifest, screening, defaults, home: None, halt: None, answer }
    }

    /// The data as they were read.
    pub fn data(&self) -> &Dataset {
        &self.data
    }

    /// The families and priors.
    pub fn model(&self) -> &Model {
        self.fit.engine().model()
    }

    /// The folder, if it has been saved.
    pub fn folder(&self) -> Option<&Path> {
        self.home.as_ref().map(|home| home.path.as_path())
    }

    /// Why the call that last sampled it was cut short, if it was.
    pub fn halt(&self) -> Option<Halt> {
        self.halt
    }

    /// Whether it has converged, and has nothing left to do.
    pub(crate) fn is_done(&self) -> bool {
        self.fit.is_finished() && self.answer().posterior.converged()
    }

    pub(crate) fn options(&self) -> &DataOptions {
        &self.manifest.options
    }

    pub(crate) fn command(&self) -> &[String] {
        &self.manifest.command
    }

    /// Its own answer so far, with the parameters at the selected K.
    pub(crate) fn answer(&self) -> Arc<Answer> {
        once(&self.answer, || Self::answer_of(&[self], self.fit.posterior())).clone()
    }

    /// The answer of runs that show the same form, from their pooled posterior under it.
    fn answer_of(runs: &[&Self], posterior: Posterior) -> Arc<Answer> {
        let first = runs[0];
        let find = |test: fn(&Self) -> bool| runs.iter().copied().find(|run| test(run));
        let of_form = find(|run| !run.manifest.form.weighed().is_empty())
            .or_else(|| find(|run| !run.manifest.form.is_pending()));
        let of_rival = find(|run| run.screening.rival().is_some());
        Arc::new(Answer::new(
            first.data.clone(),
            first.manifest.priors.clone(),
            &first.fit,
            posterior,
            of_form.unwrap_or(first).manifest.form.clone(),
            of_rival.unwrap_or(first).screening.clone(),
        ))
    }

    /// How messages refer to it.
    fn name(&self) -> String {
        let unsaved = || format!("the run with seed {}", self.fit.settings().seed);
        self.folder().map_or_else(unsaved, hmm_data::text::path)
    }
}
