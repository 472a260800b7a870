//! How a fit is kept in a folder: a record that every later release reads, and tuning that only this
//! build does.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use hmm_core::Engine;
use hmm_data::Schema;
use hmm_rj::record::Record;
use hmm_rj::{Fit, Posterior};

use super::files::{RECORD, TUNING, at_k};
use super::sealed::{self, Checksum, Encoding};
use super::{Folder, format_1};
use crate::Failure;

/// The checksum of this program, if it can be read, and of this version, in case the program is only a
/// host such as Python.
static BUILD: LazyLock<Option<Checksum>> = LazyLock::new(|| {
    let version = sealed::checksum(0, env!("CARGO_PKG_VERSION").as_bytes());
    Some(sealed::checksum(version, &fs::read(std::env::current_exe().ok()?).ok()?))
});

/// The place of one fit in a run's folder.
pub(super) struct Store<'a> {
    pub run: &'a Path,
    /// The checksum of the file that the fit belongs with.
    pub parent: Checksum,
    /// If this is not the run's own fit: that one, and the K which this one adds to it.
    pub extension: Option<(&'a Fit, usize)>,
}

impl Store<'_> {
    fn subfolder(&self) -> PathBuf {
        self.extension.map_or_else(PathBuf::new, |(_, k)| at_k(k))
    }

    fn read(&self, name: &str) -> Result<Vec<u8>, String> {
        fs::read(self.run.join(self.subfolder()).join(name))
            .map_err(|cause| format!("{name}: {cause}"))
    }

    /// Tuning belongs with its run and with the build that made it.
    fn tuning_parent(&self) -> Option<Checksum> {
        Some(sealed::checksum(self.parent, &(*BUILD)?.to_le_bytes()))
    }

    /// Saves a fit, with its result if it has one, and returns the record's checksum. Each file is of
    /// some moment of the same fit, so it does no harm to be killed between the two.
    pub fn save(
        &self,
        folder: &Folder,
        fit: &Fit,
        result: Option<&Posterior>,
    ) -> Result<Checksum, Failure> {
        let is_done = fit.is_finished() && result.is_some_and(Posterior::converged);
        let (tuning, parent) =
            (self.subfolder().join(TUNING), self.tuning_parent().filter(|_| !is_done));
        if let Some(parent) = parent {
            folder
                .write(&tuning, sealed::seal(Encoding::Positional, parent, fit.checkpoint()).0)?;
        }
        let mut record = fit.record(result);
        if let Some((_, k)) = self.extension {
            // The run's own record has all other draws.
            record.across = None;
            record.at.retain(|&other, _| other == k);
            record.names.retain(|&other, _| other == k);
        }
        let (bytes, checksum) = sealed::seal(Encoding::Named, self.parent, &record);
        folder.write(self.subfolder().join(RECORD), bytes)?;
        if parent.is_none() {
            folder.remove(tuning)?;
        }
        Ok(checksum)
    }

    /// The fit as it was recorded, and the record's checksum.
    pub fn load(&self, engine: Engine) -> Result<(Fit, Checksum), String> {
        let (mut record, checksum): (Record, _) =
            sealed::unseal(Encoding::Named, self.parent, &self.read(RECORD)?)
                .map_err(|fault| format!("{RECORD} {fault}"))?;
        if let Some((own, _)) = self.extension {
            let Record { across, mut at, .. } = own.record(None);
            at.append(&mut record.at);
            (record.across, record.at) = (across, at);
        }
        Ok((restore(engine, &record, RECORD)?, checksum))
    }

    /// The same from a folder of format 1.
    pub fn load_format_1(
        &self,
        engine: Engine,
        schema: &Schema,
    ) -> Result<(Fit, Checksum), String> {
        let name = format_1::CHECKPOINT;
        let (mut record, checksum) = format_1::record(self.parent, &self.read(name)?)
            .map_err(|fault| format!("{name} {fault}"))?;
        format_1::adopt_judgement(&mut record, self.run);
        format_1::adopt_numbering(&mut record, self.run, schema, engine.model());
        Ok((restore(engine, &record, name)?, checksum))
    }

    /// The fit with its tuning, so that it goes on exactly as it would have; `None` if that is absent,
    /// damaged or of another build.
    pub fn load_tuned(&self, engine: &Engine) -> Option<Fit> {
        let bytes = self.read(TUNING).ok()?;
        let (checkpoint, _) =
            sealed::unseal(Encoding::Positional, self.tuning_parent()?, &bytes).ok()?;
        Some(Fit::resume(engine.clone(), checkpoint))
    }
}

fn restore(engine: Engine, record: &Record, name: &str) -> Result<Fit, String> {
    Fit::restore(engine, record).map_err(|cause| format!("{name} is damaged: {cause}"))
}
