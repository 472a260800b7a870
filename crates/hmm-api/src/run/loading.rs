//! From a folder to a run.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use hmm_core::{Channel, Engine};
use hmm_data::text::path as shown;
use hmm_data::{Dataset, Message, Remedy};

use super::files::{DATA, MANIFEST, RECORD};
use super::folder::{self, Folder};
use super::manifest::Manifest;
use super::sealed::{self, Encoding};
use super::store::Store;
use super::{Home, Run, format_1, forming};
use crate::forms::{Defaults, spelled};
use crate::{Context, Failure};

impl Run {
    /// Opens a run as it was last saved, by this release or an earlier one.
    pub fn open(path: impl AsRef<Path>, context: &Context) -> Result<Self, Failure> {
        let path = path.as_ref();
        context.on_pool(|| Self::open_like(path, None))
    }

    /// Opens runs to be [pooled](crate::summarise), which then share the memory of their data. Folders
    /// that are still empty are left out.
    pub fn open_all(paths: &[PathBuf], context: &Context) -> Result<Vec<Self>, Failure> {
        let mut runs: Vec<Self> = Vec::new();
        let has_others = !paths.iter().all(|path| folder::is_unused(path));
        for path in paths {
            if has_others && folder::is_unused(path) {
                context.note(format!("{} holds no run yet, and is left out.", shown(path)));
            } else {
                runs.push(context.on_pool(|| Self::open_like(path, runs.first()))?);
            }
        }
        Ok(runs)
    }

    fn open_like(path: &Path, other: Option<&Self>) -> Result<Self, Failure> {
        Self::read(path, other).map_err(|cause| {
            Failure::Data(
                Message::from(format!("cannot open the run {}: ", shown(path))).then(cause),
            )
        })
    }

    /// If the run has the data and priors of `other`, the two share their memory.
    fn read(path: &Path, other: Option<&Self>) -> Result<Self, Message> {
        let (manifest, manifest_checksum) = Manifest::read(path)?;
        let is_format_1 = manifest.format == 1;
        let name = if is_format_1 { format_1::DATA } else { DATA };
        let bytes = fs::read(path.join(name)).map_err(|cause| format!("{name}: {cause}"))?;
        let (data, data_checksum): (Dataset, _) = match is_format_1 {
            true => format_1::data(&bytes),
            false => sealed::unseal(Encoding::Named, 0, &bytes).map_err(String::from),
        }
        .map_err(|fault| format!("{name} {fault}"))?;
        drop(bytes);
        if data_checksum != manifest.data_checksum {
            Err(format!("{name} belongs to another run"))?;
        }
        let other = other.filter(|other| has_same_values(&other.data, &data));
        let data = other.map_or_else(|| data.into(), |other| other.data.clone());
        let engine = match other.filter(|other| other.manifest.priors == manifest.priors) {
            Some(other) => other.fit.engine().clone(),
            None => (manifest.priors.model(&data.schema))
                .and_then(|model| Engine::new(data.panel.clone(), &model))
                .map_err(|cause| cause.to_string())?,
        };
        if !data.schema.describes(engine.model()) {
            Err(format!("{name} has other channels than {MANIFEST}"))?;
        }
        let store = Store { run: path, parent: manifest_checksum, extension: None };
        let (fit, record) = match is_format_1 {
            true => store.load_format_1(engine, &data.schema)?,
            false => store.load(engine)?,
        };
        let home = Some(Home { path: path.into(), manifest: manifest_checksum, record });
        let screening = forming::load_screening(path, manifest.data_checksum);
        let (defaults, answer) = (Defaults::default(), OnceLock::new());
        Ok(Self { data, fit, manifest, screening, defaults, home, halt: None, answer })
    }

    /// Takes its folder, if it has one, and catches up with what another process has saved there.
    pub(crate) fn lock(&mut self) -> Result<Option<Folder>, Failure> {
        let Some(folder) = self.folder().map(Folder::lock).transpose()? else { return Ok(None) };
        if !self.is_as_saved() {
            *self = Self::open_like(folder.path(), None)?;
        }
        Ok(Some(folder))
    }

    /// Whether its folder still holds the fit that was read from it or written to it.
    pub(super) fn is_as_saved(&self) -> bool {
        let Some(home) = &self.home else { return false };
        let name = if self.manifest.format == 1 { format_1::CHECKPOINT } else { RECORD };
        fs::read(home.path.join(name)).is_ok_and(|now| now.ends_with(&home.record.to_le_bytes()))
    }

    pub(super) fn obstacle_to_pooling(&self, other: &Self) -> Option<Message> {
        let (ours, theirs) = (self.fit.settings(), other.fit.settings());
        if self.manifest.form.shown != other.manifest.form.shown {
            Some(self.clash_of_forms(other))
        } else if self.data.schema.covariates != other.data.schema.covariates {
            Some("their covariates differ, or are coded differently".into())
        } else if !Arc::ptr_eq(&self.data, &other.data) && !has_same_values(&self.data, &other.data)
        {
            Some("they were fitted to different data".into())
        } else if self.manifest.priors != other.manifest.priors {
            Some(
                format!("they have different models; compare the priors in each {MANIFEST}").into(),
            )
        } else if ours.states != theirs.states {
            Some("they allow different numbers of states".into())
        } else {
            (ours.seed == theirs.seed).then(|| {
                format!("both have seed {}, so they are not independent", ours.seed).into()
            })
        }
    }

    fn clash_of_forms(&self, other: &Self) -> Message {
        if let Some(run) = [self, other].into_iter().find(|run| run.manifest.form.is_pending()) {
            let cause = format!("{} has not chosen its form yet. ", run.name());
            return Message::from(cause).then(run.how_to_resume());
        }
        let [ours, theirs] = [self, other].map(|run| spelled(&run.manifest.form.shown));
        let cause =
            format!("they show different forms, {ours} and {theirs}; fit the second again with ");
        Message::from(cause).then(Remedy::set("form", Some(&ours)))
    }
}

/// Whether two tables gave the same panel, channels and covariates, whatever the order of their rows.
fn has_same_values(ours: &Dataset, theirs: &Dataset) -> bool {
    fn bits(data: &Dataset) -> impl Iterator<Item = u64> {
        let cells = data.panel.channels().iter().map(Channel::all);
        let values = cells.flat_map(|cells| cells.values.iter().chain(cells.trials));
        values.chain(data.panel.covariates().iter().flatten()).map(|cell| cell.to_bits())
    }
    ours.schema == theirs.schema
        && ours.panel.spans().eq(theirs.panel.spans())
        && bits(ours).eq(bits(theirs))
}
