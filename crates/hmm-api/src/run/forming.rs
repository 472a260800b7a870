//! A run and its form: the choice before the fit, or the search for a rival after it.

use std::fs;
use std::io::ErrorKind::NotFound;
use std::path::Path;

use hmm_core::Parameters;
use hmm_rj::{Fit, Sampler};

use super::files::{MANIFEST, RIVAL};
use super::sealed::{self, Checksum, Encoding};
use super::{Folder, Run, Setup};
use crate::context::Watch;
use crate::forms::{self, Choice, Screening};
use crate::{Failure, Spec};

impl Run {
    /// What was asked for, unless the run is from before there were forms.
    fn spec(&self) -> Option<Spec> {
        Some(Spec {
            data: self.manifest.options.clone(),
            model: self.manifest.model.clone()?,
            settings: self.fit.settings().clone(),
            command: self.manifest.command.clone(),
        })
    }

    /// Lets the data choose the form if they have yet to, and begins the run again with it. If that is
    /// stopped, the run stays as it was.
    pub(super) fn choose_form(
        &mut self,
        folder: Option<&Folder>,
        watch: &Watch,
    ) -> Result<(), Failure> {
        let Some(spec) = self.spec().filter(|_| self.manifest.form.is_pending()) else {
            return Ok(());
        };
        let Some((setup, chosen)) = Setup::choose(&self.data, &spec, &self.defaults, watch)? else {
            return Ok(());
        };
        let fit = match chosen {
            Some(chosen) => chosen.fit(setup.engine.clone(), &setup.settings)?,
            None => Fit::new(setup.engine.clone(), &setup.settings)?,
        };
        let mut run = Self::new(&spec, setup, fit, std::mem::take(&mut self.defaults));
        if let Some(folder) = folder {
            // Nothing of the plain run may be taken for a part of this one.
            folder.remove_results()?;
            folder.remove(MANIFEST)?;
            run.settle_in(folder)?;
        }
        *self = run;
        Ok(())
    }

    /// After a fit of a fixed form has run to its end, looks for a form that is decisively better.
    pub(super) fn seek_rival(&mut self, watch: &Watch) -> Result<(), Failure> {
        let (record, settings) = (&self.manifest.form, self.fit.settings());
        let is_due = matches!(record.choice, Choice::Fixed)
            && self.fit.is_finished()
            && settings.sampler != Sampler::Textbook
            && settings.length.is_none();
        let Some(spec) = self.spec().filter(|_| is_due) else { return Ok(()) };
        let mut plain = (*self.data).clone().with_drift()?;
        plain.schema.set_families(&record.plain);
        let base = spec.base(&plain, &self.defaults)?;
        let freed = spec.model.base(&plain, |_| false, &self.defaults)?;
        let mut screening =
            forms::find_rival([&base, &freed], &record.shown, &self.best_modes(), settings, watch)?;
        if let Screening::Found(rival) = &mut screening {
            rival.spell(&spec.command, &spec.data, &freed.priors(&rival.form)?.families());
        }
        self.screening = screening;
        Ok(())
    }

    /// The highest mode that the fit has found at each K.
    fn best_modes(&self) -> Vec<Parameters> {
        let mut modes = Vec::new();
        for (states, landscape) in self.fit.record(None).landscapes {
            if let Some(peak) = landscape.peaks.first() {
                modes
                    .extend(Parameters::from_values(self.model(), states, &peak.point.values).ok());
            }
        }
        modes
    }

    /// Whether the search for a rival was stopped.
    pub(crate) fn owes_screening(&self) -> bool {
        matches!(self.screening, Screening::CutShort)
    }

    pub(super) fn save_screening(&self, folder: &Folder) -> Result<(), Failure> {
        if matches!(self.screening, Screening::Clear) {
            return folder.remove(RIVAL);
        }
        let parent = self.manifest.data_checksum;
        folder.write(RIVAL, sealed::seal(Encoding::Named, parent, &self.screening).0)
    }
}

/// The search that is saved in a folder. One that cannot be read is owed again.
pub(super) fn load_screening(path: &Path, parent: Checksum) -> Screening {
    match fs::read(path.join(RIVAL)) {
        Err(cause) if cause.kind() == NotFound => Screening::Clear,
        bytes => sealed::unseal(Encoding::Named, parent, &bytes.unwrap_or_default())
            .map_or(Screening::CutShort, |(screening, _)| screening),
    }
}
