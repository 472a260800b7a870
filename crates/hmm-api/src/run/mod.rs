//! A fit with its data, in memory or in a folder that holds all that is needed to continue and use it.

mod choice;
mod draw_files;
mod files;
mod folder;
mod format_1;
mod loading;
mod manifest;
pub mod memory;
mod results;
mod sampling;
mod sealed;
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
use crate::answer::{Answer, Derived, once};
use crate::{Halt, Priors, Spec};

/// A fit with its data, and the folder that they are saved in if they have one.
#[derive(Debug)]
pub struct Run {
    pub(crate) data: Arc<Dataset>,
    pub(crate) fit: Fit,
    manifest: Manifest,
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
    pub(crate) fn new(spec: &Spec, data: Dataset, priors: Priors, fit: Fit) -> Self {
        let (manifest, data) = (Manifest::new(spec, priors), data.into());
        Self { data, fit, manifest, home: None, halt: None, answer: OnceLock::new() }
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
        once(&self.answer, || self.answer_of(self.fit.posterior())).clone()
    }

    fn answer_of(&self, posterior: Posterior) -> Arc<Answer> {
        Arc::new(Answer {
            data: self.data.clone(),
            priors: self.manifest.priors.clone(),
            model: self.model().clone(),
            settings: self.fit.settings().clone(),
            posterior,
            derived: Derived::default(),
        })
    }

    /// How messages refer to it.
    fn name(&self) -> String {
        let unsaved = || format!("the run with seed {}", self.fit.settings().seed);
        self.folder().map_or_else(unsaved, hmm_data::text::path)
    }
}
