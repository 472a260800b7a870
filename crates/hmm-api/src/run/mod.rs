//! Run folders: all that is needed to continue a fit and to use it. See `docs/formats.md`.

mod answer;
mod draw_files;
mod folder;
mod format_1;
pub mod memory;
mod results;
mod sampling;
mod sealed;
mod store;

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use hmm_core::{Channel, Engine, Model};
use hmm_rj::{Fit, Posterior, Settings};
use serde::{Deserialize, Serialize};

pub use self::answer::posterior;
pub use self::folder::Folder;
use self::folder::{DATA, LOCK, MANIFEST};
pub use self::sampling::{Watch, sample};
use self::sealed::{Checksum, Encoding};
use self::store::Store;
use crate::output::command_line;
use crate::output::terminal::path as shown;
use crate::priors::Priors;
use crate::table::{DataOptions, Dataset};
use crate::{Failure, tell};

const FORMAT: u64 = 2;
/// More draws than any prediction averages over.
pub const DRAWS: usize = 4000;

/// What `run.json` holds: how a run began. It changes only with the folder's format.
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
    record_checksum: Checksum,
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
        let words = std::env::args_os().skip(1).map(|word| word.to_string_lossy().into_owned());
        let manifest = Manifest {
            format: FORMAT,
            version: env!("CARGO_PKG_VERSION").into(),
            command: ["hmm".into()].into_iter().chain(words).collect(),
            options,
            priors,
            settings: fit.settings().clone(),
            data_checksum: 0,
        };
        let (path, data) = (folder.path().into(), data.into());
        let mut run = Self { path, manifest, data, fit, manifest_checksum: 0, record_checksum: 0 };
        run.save_whole(folder)?;
        Ok(run)
    }

    /// Saves everything in the present format. The manifest comes last, so until then a folder of an
    /// earlier format stays as it was.
    fn save_whole(&mut self, folder: &Folder) -> Result<(), Failure> {
        let (bytes, data_checksum) = sealed::seal(Encoding::Named, 0, &*self.data);
        folder.write(DATA, bytes)?;
        (self.manifest.format, self.manifest.data_checksum) = (FORMAT, data_checksum);
        let mut text = Vec::new();
        crate::output::json(&mut text, &self.manifest)?;
        self.manifest_checksum = sealed::checksum(0, &text);
        self.save(folder, None)?;
        folder.write(MANIFEST, text)?;
        [format_1::DATA, format_1::CHECKPOINT].into_iter().try_for_each(|name| folder.remove(name))
    }

    fn store(&self) -> Store<'_> {
        Store { run: &self.path, subfolder: PathBuf::new(), parent: self.manifest_checksum }
    }

    /// Saves the fit, with its result if it has one.
    pub fn save(&mut self, folder: &Folder, result: Option<&Posterior>) -> Result<(), Failure> {
        self.record_checksum = self.store().save(folder, &self.fit, result)?;
        Ok(())
    }

    /// Readies an opened run for more work. Returns whether it has its tuning, and so goes on exactly as
    /// it would have.
    pub fn wake(&mut self, folder: &Folder) -> Result<bool, Failure> {
        if self.manifest.format < FORMAT {
            self.save_whole(folder)?;
            return Ok(false);
        }
        let Some(fit) = self.store().load_tuned(self.fit.engine()) else { return Ok(false) };
        self.fit = fit;
        Ok(true)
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

    /// Opens runs that can be pooled, and refuses any others. Folders that are still empty are left out.
    pub fn open_pool(paths: &[PathBuf]) -> Result<Vec<Self>, Failure> {
        let mut runs: Vec<Self> = Vec::new();
        let has_others = !paths.iter().all(|path| folder::is_unused(path));
        for path in paths {
            if has_others && folder::is_unused(path) {
                tell(format_args!("note: {} holds no run yet, and is left out.", shown(path)));
                continue;
            }
            let run = Self::open_like(path, runs.first())?;
            for earlier in &runs {
                if let Some(cause) = earlier.obstacle_to_pooling(&run) {
                    let (first, second) = (shown(&earlier.path), shown(path));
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
            let (manifest, manifest_checksum) = read_manifest(path)?;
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
                None => Engine::new(data.panel.clone(), &manifest.priors.model(&data.schema)?)?,
            };
            if !data.schema.describes(engine.model()) {
                Err(format!("{name} has other channels than {MANIFEST}"))?;
            }
            let store = Store { run: path, subfolder: PathBuf::new(), parent: manifest_checksum };
            let (fit, record_checksum) = match is_format_1 {
                true => store.load_format_1(engine, &data.schema)?,
                false => store.load(engine)?,
            };
            Ok(Self { path: path.into(), manifest, data, fit, manifest_checksum, record_checksum })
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
    Failure::Data(format!("cannot open the run {}: {cause}", shown(path)))
}

fn read_manifest(path: &Path) -> Result<(Manifest, Checksum), String> {
    #[derive(Deserialize)]
    struct Version {
        format: u64,
    }
    let bytes = fs::read(path.join(MANIFEST)).map_err(|cause| match cause.kind() {
        _ if path.is_file() => "it is a file, and a run is a folder that `hmm fit` writes".into(),
        std::io::ErrorKind::NotFound if folder::is_unused(path) => {
            "it holds no run yet: fit one there".into()
        }
        std::io::ErrorKind::NotFound if path.join(LOCK).exists() => {
            format!("it has no {MANIFEST}, so it is damaged; fit again with --force")
        }
        std::io::ErrorKind::NotFound if path.is_dir() => format!("it has no {MANIFEST}"),
        _ => cause.to_string(),
    })?;
    let damaged = |cause| format!("{MANIFEST} is damaged: {cause}");
    let Version { format } = serde_json::from_slice(&bytes).map_err(damaged)?;
    if format > FORMAT {
        Err(format!(
            "it has format {format}, and this hmm reads formats up to {FORMAT}; use a newer hmm"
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
