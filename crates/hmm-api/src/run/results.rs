//! The files that a run leaves for people and other programs.

use hmm_core::MAX_STATES;
use hmm_rj::{Note, Posterior};

use super::folder::{MODEL, SUMMARY, TUNING};
use super::{Folder, Run, command_line, draw_files};
use crate::model_file::ModelFile;
use crate::output::summary::Summary;
use crate::{Failure, output, report};

impl Run {
    /// Saves the fit and its result in place of an earlier one and of all that was made from it.
    pub fn save_anew(&mut self, folder: &Folder, result: &Posterior) -> Result<(), Failure> {
        folder.remove(SUMMARY)?;
        self.save(folder, Some(result))?;
        folder.remove_results()
    }

    /// Whether the fit is finished and all its results were written.
    pub fn is_complete(&self) -> bool {
        self.fit.is_finished() && self.path.join(SUMMARY).is_file()
    }

    /// What else to know about a posterior of this run, each with the option that acts on it.
    pub fn notes(&self, posterior: &Posterior) -> Vec<String> {
        let advise = |note: &Note| match note {
            Note::AtLargest(largest) if largest.k < MAX_STATES => {
                let least = self.fit.settings().states.start();
                let most = (largest.k + (largest.k / 2).max(5)).min(MAX_STATES);
                format!("{note}: fit again with --states {least}..{most}")
            }
            Note::RareMode { .. } => format!("{note} (--seed)"),
            _ => note.to_string(),
        };
        posterior.notes.iter().map(advise).chain(self.manifest.priors.notes(&self.data)).collect()
    }

    /// Writes the report and its figures in place of any earlier ones.
    pub fn write_report(&self, folder: &Folder, posterior: &Posterior) -> Result<(), Failure> {
        let files = report::files(&report::Input {
            data: &self.data,
            model: self.model(),
            posterior,
            notes: &self.notes(posterior),
            priors: &self.manifest.priors.describe(&self.data.schema),
            command: &command_line(&self.manifest.command),
            seed: self.fit.settings().seed,
        });
        folder.remove_report()?;
        files.into_iter().try_for_each(|(name, contents)| folder.write(name, contents))
    }

    /// Writes the draws, the model file, the report and the summary.
    pub fn write_results(
        &self,
        folder: &Folder,
        posterior: &Posterior,
        summary: &Summary,
    ) -> Result<(), Failure> {
        draw_files::write_label_free(folder, self, posterior)?;
        if let Some(at) = &posterior.parameters {
            draw_files::write_parameters(folder, self, at, true)?;
            folder.write(MODEL, ModelFile::text(&self.data, self.model(), &at.mode))?;
        }
        self.write_report(folder, posterior)?;
        let mut text = Vec::new();
        output::json(&mut text, summary)?;
        folder.write(SUMMARY, text)
    }

    /// Writes the results of a converged run again, and changes nothing else that matters.
    pub fn restore_results(&self, posterior: &Posterior, summary: &Summary) -> Result<(), Failure> {
        let folder = Folder::lock(&self.path)?;
        self.write_results(&folder, posterior, summary)?;
        folder.remove(TUNING)
    }
}
