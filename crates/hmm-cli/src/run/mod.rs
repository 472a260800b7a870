//! Run folders: all that is needed to continue a fit and to use it. See `docs/formats.md`.

mod answer;
mod draw_files;
mod folder;
pub mod memory;
mod results;
mod sampling;
mod sealed;

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use hmm_core::{Channel, Engine, Model};
use hmm_rj::{Fit, Settings};
use serde::{Deserialize, Serialize};

pub use self::answer::posterior;
pub use self::folder::Folder;
use self::folder::{CHECKPOINT, DATA, LOCK, MANIFEST};
pub use self::sampling::{Watch, sample};
use self::sealed::Checksum;
use crate::Failure;
use crate::output::command_line;
use crate::priors::Priors;
use crate::table::{DataOptions, Dataset};

const FORMAT: u64 = 1;
/// More draws than any prediction averages over.
pub const DRAWS: usize = 4000;

/// What `run.json` holds: how a run began. It never changes.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Manifest {
    format: u64,
    version: String,
    /// The words of the command line.
    pub command: Vec<String>,
    /// How the table was read.
    pub options: DataOptions,
    /// The priors.
    pub priors: Priors,
    settings: Settings,
    data_checksum: Checksum,
}

/// A fit with its data, and the folder that they are saved in.
#[derive(Debug)]
pub struct Run {
    /// The folder.
    pub path: PathBuf,
    /// How it began.
    pub manifest: Manifest,
    /// The data.
    pub data: Arc<Dataset>,
    /// The fit.
    pub fit: Fit,
    manifest_checksum: Checksum,
    checkpoint_checksum: Checksum,
}

impl Run {
    /// Saves a fit that has done nothing yet.
    pub fn create(
        folder: &Folder,
        data: Dataset,
        options: DataOptions,
        priors: Priors,
        fit: Fit,
    ) -> Result<Self, Failure> {
        let (bytes, data_checksum) = sealed::seal(0, &data);
        folder.write(DATA, bytes)?;
        let words = std::env::args_os().skip(1).map(|word| word.to_string_lossy().into_owned());
        let manifest = Manifest {
            format: FORMAT,
            version: env!("CARGO_PKG_VERSION").into(),
            command: ["hmm".into()].into_iter().chain(words).collect(),
            options,
            priors,
            settings: fit.settings().clone(),
            data_checksum,
        };
        let mut text = Vec::new();
        crate::output::json(&mut text, &manifest)?;
        let mut run = Self {
            path: folder.path().into(),
            manifest,
            data: data.into(),
            fit,
            manifest_checksum: sealed::checksum(0, &text),
            checkpoint_checksum: 0,
        };
        run.save(folder)?;
        folder.write(MANIFEST, text)?;
        Ok(run)
    }

    /// Saves the checkpoint.
    pub fn save(&mut self, folder: &Folder) -> Result<(), Failure> {
        let (bytes, checksum) = sealed::seal(self.manifest_checksum, self.fit.checkpoint());
        self.checkpoint_checksum = checksum;
        folder.write(CHECKPOINT, bytes)
    }

    /// Opens a run as it was last saved.
    pub fn open(path: &Path) -> Result<Self, Failure> {
        Self::open_like(path, None)
    }

    /// Opens a run to write it.
    pub fn open_locked(path: &Path) -> Result<(Self, Folder), Failure> {
        // Only a run's folder may get a lock file.
        read_manifest(path).map_err(|cause| cannot_open(path, cause))?;
        let folder = Folder::lock(path)?;
        Ok((Self::open(path)?, folder))
    }

    /// Opens runs that can be pooled, and refuses any others.
    pub fn open_pool(paths: &[PathBuf]) -> Result<Vec<Self>, Failure> {
        let mut runs: Vec<Self> = Vec::new();
        for path in paths {
            let run = Self::open_like(path, runs.first())?;
            for earlier in &runs {
                if let Some(cause) = earlier.obstacle_to_pooling(&run) {
                    let (first, second) = (earlier.path.display(), path.display());
                    return Err(Failure::Data(format!(
                        "cannot pool {first} and {second}: {cause}"
                    )));
                }
            }
            runs.push(run);
        }
        Ok(runs)
    }

    /// Opens a run. If it has the data and priors of `other`, the two share their memory.
    fn open_like(path: &Path, other: Option<&Self>) -> Result<Self, Failure> {
        let open = || -> Result<Self, Box<dyn std::error::Error>> {
            let read = |name| fs::read(path.join(name)).map_err(|cause| format!("{name}: {cause}"));
            let (manifest, manifest_checksum) = read_manifest(path)?;
            let (checkpoint, checkpoint_checksum) =
                sealed::unseal(manifest_checksum, &read(CHECKPOINT)?)
                    .map_err(|fault| format!("{CHECKPOINT} {fault}"))?;
            let (data, data_checksum): (Dataset, _) =
                sealed::unseal(0, &read(DATA)?).map_err(|fault| format!("{DATA} {fault}"))?;
            if data_checksum != manifest.data_checksum {
                Err(format!("{DATA} belongs to another run"))?;
            }
            let other = other.filter(|other| has_same_values(&other.data, &data));
            let data = other.map_or_else(|| data.into(), |other| other.data.clone());
            let engine = match other.filter(|other| other.manifest.priors == manifest.priors) {
                Some(other) => other.fit.engine().clone(),
                None => Engine::new(data.panel.clone(), &manifest.priors.model(&data.schema)?)?,
            };
            if !data.schema.describes(engine.model()) {
                Err(format!("{DATA} has other channels than {MANIFEST}"))?;
            }
            let (path, fit) = (path.into(), Fit::resume(engine, checkpoint));
            Ok(Self { path, manifest, data, fit, manifest_checksum, checkpoint_checksum })
        };
        open().map_err(|cause| cannot_open(path, cause))
    }

    fn obstacle_to_pooling(&self, other: &Self) -> Option<String> {
        let (ours, theirs) = (self.fit.settings(), other.fit.settings());
        if !Arc::ptr_eq(&self.data, &other.data) {
            Some("they were fitted to different data".into())
        } else if self.manifest.priors != other.manifest.priors {
            Some(format!("they have different models; compare the priors in each {MANIFEST}"))
        } else if ours.states != theirs.states {
            Some("they allow different numbers of states".into())
        } else {
            (ours.seed == theirs.seed)
                .then(|| format!("both have seed {}, so they are not independent", ours.seed))
        }
    }

    /// The families and priors.
    pub fn model(&self) -> &Model {
        self.fit.engine().model()
    }

    /// The command that continues it.
    pub fn resume_command(&self) -> String {
        command_line(&["hmm", "resume", &crate::output::shell::path_word(&self.path)])
    }
}

fn cannot_open(path: &Path, cause: impl std::fmt::Display) -> Failure {
    Failure::Data(format!("cannot open the run {}: {cause}", path.display()))
}

fn read_manifest(path: &Path) -> Result<(Manifest, Checksum), String> {
    #[derive(Deserialize)]
    struct Version {
        format: u64,
    }
    let bytes = fs::read(path.join(MANIFEST)).map_err(|cause| match cause.kind() {
        _ if path.is_file() => "it is a file, and a run is a folder that `hmm fit` writes".into(),
        std::io::ErrorKind::NotFound if path.join(LOCK).exists() => format!(
            "it has no {MANIFEST}, so it is damaged or was stopped before it was first saved; \
             fit again with --force"
        ),
        std::io::ErrorKind::NotFound if path.is_dir() => format!("it has no {MANIFEST}"),
        _ => cause.to_string(),
    })?;
    let damaged = |cause| format!("{MANIFEST} is damaged: {cause}");
    let Version { format } = serde_json::from_slice(&bytes).map_err(damaged)?;
    if format > FORMAT {
        Err(format!(
            "it has format {format}, and this hmm reads format {FORMAT}; use a newer hmm"
        ))?;
    }
    Ok((serde_json::from_slice(&bytes).map_err(damaged)?, sealed::checksum(0, &bytes)))
}

/// Whether two tables gave the same panel and channels, whatever the order of their rows.
fn has_same_values(ours: &Dataset, theirs: &Dataset) -> bool {
    fn bits(data: &Dataset) -> impl Iterator<Item = u64> {
        let cells = data.panel.channels().iter().map(Channel::all);
        cells.flat_map(|cells| cells.values.iter().chain(cells.trials)).map(|cell| cell.to_bits())
    }
    ours.schema == theirs.schema
        && ours.panel.spans().eq(theirs.panel.spans())
        && bits(ours).eq(bits(theirs))
}
