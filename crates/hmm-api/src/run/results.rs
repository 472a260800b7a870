//! The files that a run leaves for people and other programs.

use super::files::{MODEL, SUBJECTS, SUMMARY, TUNING};
use super::{Folder, Run, draw_files};
use crate::{Context, Failure, ModelFile, json, output, report};

impl Run {
    /// Saves the fit and its results in place of an earlier one and of all that was made from it.
    pub(crate) fn save_results(&mut self, folder: &Folder) -> Result<(), Failure> {
        let answer = self.answer();
        folder.remove(SUMMARY)?;
        self.save_screening(folder)?;
        if let Some(home) = &mut self.home {
            home.record = home.store().save(folder, &self.fit, Some(&answer.given_form()))?;
        }
        folder.remove_results()?;
        self.write_results(folder)
    }

    /// Whether no result is waiting to be written.
    pub(crate) fn has_its_results(&self) -> bool {
        self.folder().is_none_or(|path| path.join(SUMMARY).is_file())
    }

    /// Writes the draws, the model file, any subjects' levels, the report and the summary.
    fn write_results(&self, folder: &Folder) -> Result<(), Failure> {
        let answer = self.answer();
        draw_files::write_label_free(folder, &answer)?;
        if let Some(at) = &answer.posterior.parameters {
            draw_files::write_parameters(folder, &answer, at, true)?;
            folder.write(MODEL, ModelFile::text(&self.data, self.model(), &at.mode))?;
            if self.model().terms().has_subjects() {
                folder.write(SUBJECTS, output::subjects::table(&self.data, self.model(), at)?)?;
            }
        }
        folder.replace_report(&report::render(&answer, self.command()))?;
        folder.write(SUMMARY, json::bytes(&Self::summary_of(&[self], answer, None)?)?)
    }

    /// Writes the results of a converged run again, and changes nothing else that matters.
    pub(crate) fn restore_results(&self, context: &Context) -> Result<(), Failure> {
        let Some(path) = self.folder() else { return Ok(()) };
        let restored = Folder::lock(path).and_then(|folder| {
            if !self.is_as_saved() {
                return Err(Failure::data("the run has changed meanwhile"));
            }
            self.write_results(&folder)?;
            folder.remove(TUNING)
        });
        // With nothing left to do, a run need not be writable unless its results are missing.
        match restored {
            Err(failure) if self.has_its_results() => {
                context.note(format!("the result files stay as they are: {failure}"));
                Ok(())
            }
            restored => restored,
        }
    }
}
