//! The files that a run leaves for people and other programs.

use hmm_rj::Posterior;

use super::folder::{MODEL, SUMMARY};
use super::{Folder, Run, command_line, draw_files};
use crate::model_file::ModelFile;
use crate::output::summary::Summary;
use crate::{Failure, output, report};

impl Run {
    /// Saves the checkpoint in place of an earlier one and of all that was made from it.
    pub fn save_anew(&mut self, folder: &Folder) -> Result<(), Failure> {
        folder.remove(SUMMARY)?;
        self.save(folder)?;
        folder.remove_results()
    }

    /// Whether the fit is finished and all its results were written.
    pub fn is_complete(&self) -> bool {
        self.fit.is_finished() && self.path.join(SUMMARY).is_file()
    }

    /// Writes the report and its figures in place of any earlier ones.
    pub fn write_report(&self, folder: &Folder, posterior: &Posterior) -> Result<(), Failure> {
        let priors = &self.manifest.priors;
        let files = report::files(&report::Input {
            data: &self.data,
            model: self.model(),
            posterior,
            priors: &[priors.describe(&self.data.schema), priors.notes(&self.data)].concat(),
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
}
