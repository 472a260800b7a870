//! Drives a run's fit under the clock, saving as it goes.

use std::time::Duration;

use hmm_data::Message;

use super::files::{DATA, MANIFEST};
use super::manifest::FORMAT;
use super::sealed::{self, Encoding};
use super::store::Store;
use super::{Folder, Home, Run, format_1};
use crate::context::Watch;
use crate::{Failure, json};

/// Saves begin this close together, and draw apart as the run grows older.
const SHORTEST_GAP: Duration = Duration::from_millis(250);
const LONGEST_GAP: Duration = Duration::from_secs(5);
/// The gap is also this many times as long as a save takes.
const WORK_A_SAVE: u32 = 40;

impl Run {
    /// Makes a folder its own, and saves there what a fit needs, in the present format. The manifest
    /// comes last, so until then a folder of an earlier format stays as it was.
    pub(crate) fn settle_in(&mut self, folder: &Folder) -> Result<(), Failure> {
        let (bytes, data_checksum) = sealed::seal(Encoding::Named, 0, &*self.data);
        folder.write(DATA, bytes)?;
        let mut manifest = self.manifest.clone();
        (manifest.format, manifest.data_checksum) = (FORMAT, data_checksum);
        let text = json::bytes(&manifest)?;
        let path = folder.path().into();
        let mut home = Home { path, manifest: sealed::checksum(0, &text), record: 0 };
        home.record = home.store().save(folder, &self.fit, None)?;
        folder.write(MANIFEST, text)?;
        (self.manifest, self.home) = (manifest, Some(home));
        [format_1::DATA, format_1::CHECKPOINT].into_iter().try_for_each(|name| folder.remove(name))
    }

    /// Readies a saved run for more work. Returns whether it has its tuning, and so goes on exactly as
    /// it would have.
    pub(crate) fn wake(&mut self, folder: &Folder) -> Result<bool, Failure> {
        if self.manifest.format < FORMAT {
            self.settle_in(folder)?;
            return Ok(false);
        }
        let tuned = self.home.as_ref().and_then(|home| home.store().load_tuned(self.fit.engine()));
        Ok(tuned.map(|fit| self.fit = fit).is_some())
    }

    /// Samples for as long as it may, and writes the results if it has a folder.
    pub(crate) fn complete(
        &mut self,
        folder: Option<&Folder>,
        watch: &Watch,
    ) -> Result<(), Failure> {
        self.sample_and_save(folder, watch).map_err(|failure| {
            let safe = Message::from("\nThe run is safe as it was last saved. ");
            Failure::Data(failure.message().then(safe).then(self.how_to_resume()))
        })
    }

    fn sample_and_save(&mut self, folder: Option<&Folder>, watch: &Watch) -> Result<(), Failure> {
        self.answer.take();
        self.choose_form(folder, watch)?;
        let mut due = SHORTEST_GAP;
        while !self.manifest.form.is_pending() && watch.advance(&mut self.fit) {
            let before = watch.started.elapsed();
            if let (Some(folder), Some(home)) = (folder, &mut self.home)
                && before >= due
            {
                home.record = home.store().save(folder, &self.fit, None)?;
                let after = watch.started.elapsed();
                let gap = (after / 2).clamp(SHORTEST_GAP, LONGEST_GAP);
                due = after + gap.max((after - before) * WORK_A_SAVE);
            }
        }
        self.seek_rival(watch)?;
        self.halt = watch.halt().filter(|_| !self.fit.is_finished());
        let Some(folder) = folder else { return Ok(()) };
        watch.show("writing the results".into());
        self.save_results(folder)
    }
}

impl Home {
    pub(super) fn store(&self) -> Store<'_> {
        Store { run: &self.path, parent: self.manifest, extension: None }
    }
}
