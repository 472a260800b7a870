//! The right to write a run's folder, and writes that are whole or absent.

use std::fs::{self, File, TryLockError};
use std::io::{self, BufWriter, ErrorKind, Write};
use std::path::{Path, PathBuf};

use hmm_data::Message;
use hmm_data::text::path as shown;
use hmm_rj::record::Record;

use super::files::{
    CHAINS, DATA, DRAWS, LOCK, MANIFEST, MODEL, RECORD, RIVAL, SUBJECTS, SUMMARY, TUNING, at_k,
};
use super::{format_1, sealed};
use crate::Failure;
use crate::report::{self, Report};

/// The files that hold a fit, in any format.
const OF_FIT: [&str; 3] = [RECORD, TUNING, format_1::CHECKPOINT];

/// Whether a folder holds no more than a fit leaves that dies before it has saved anything.
pub fn is_unused(path: &Path) -> bool {
    let Ok(entries) = fs::read_dir(path) else { return false };
    let names: Vec<_> = entries.flatten().map(|entry| entry.file_name()).collect();
    let is_early = |name: &str| [LOCK, DATA, TUNING, RECORD, format_1::DATA].contains(&name);
    let is_draft = |name: &str| {
        name.strip_suffix(".tmp").is_some_and(|stem| is_early(stem) || stem == MANIFEST)
    };
    let is_marked = names.is_empty() || path.join(LOCK).is_file();
    let is_ours = |name: &str| is_early(name) || is_draft(name);
    is_marked && names.iter().all(|name| name.to_str().is_some_and(is_ours)) && !has_work(path)
}

/// Without its manifest, a folder whose record holds any work is a damaged run, not none.
fn has_work(path: &Path) -> bool {
    let is_blank = |record: Record| {
        record.across.is_none() && record.at.is_empty() && record.landscapes.is_empty()
    };
    match fs::read(path.join(RECORD)) {
        Ok(bytes) => !sealed::peek(&bytes).is_some_and(is_blank),
        Err(cause) => cause.kind() != ErrorKind::NotFound,
    }
}

/// The codes by which a file system says that it lacks locks or syncs, as those of clusters and shares
/// do. 524 is Linux's own ENOTSUPP, which some of them let out.
#[cfg(unix)]
const UNSUPPORTED: &[i32] =
    &[libc::ENOLCK, libc::ENOTSUP, libc::EOPNOTSUPP, libc::ENOSYS, libc::EINVAL, 524];
/// Windows's ERROR_INVALID_FUNCTION and ERROR_NOT_SUPPORTED.
#[cfg(not(unix))]
const UNSUPPORTED: &[i32] = &[1, 50];

fn is_unsupported(cause: &io::Error) -> bool {
    cause.kind() == ErrorKind::Unsupported
        || cause.raw_os_error().is_some_and(|code| UNSUPPORTED.contains(&code))
}

/// A run's folder, which no other process writes while this exists.
#[derive(Debug)]
pub struct Folder {
    path: PathBuf,
    _lock: File,
}

fn cannot_write(path: &Path, cause: io::Error) -> Failure {
    Failure::data(format!("cannot write {}: {cause}", shown(path)))
}

impl Folder {
    /// Refuses a place where a new run would destroy something unasked.
    pub fn check_vacant(path: &Path, force: bool) -> Result<(), Failure> {
        match fs::read_dir(path) {
            Err(cause) if cause.kind() == ErrorKind::NotFound => return Ok(()),
            entries => entries.map_err(|cause| cannot_write(path, cause))?,
        };
        let has = |name: &str| path.join(name).is_file();
        let is_run = has(LOCK) || has(MANIFEST) && OF_FIT.into_iter().any(has);
        if is_unused(path) || is_run && force {
            return Ok(());
        }
        let cause = match is_run {
            true => "already holds a run: choose another `out`, or replace it with `force`",
            false => "is not empty and holds no run: choose another `out`",
        };
        Err(Failure::Data(Message::from(shown(path) + " ").then(Message::marked(cause))))
    }

    /// Takes `path` for a new run. With `force`, the files of a run that is there are removed.
    pub fn create(path: &Path, force: bool) -> Result<Self, Failure> {
        Self::check_vacant(path, force)?;
        fs::create_dir_all(path).map_err(|cause| cannot_write(path, cause))?;
        let folder = Self::lock(path)?;
        if force {
            [MANIFEST, DATA, RIVAL, format_1::DATA]
                .into_iter()
                .chain(OF_FIT)
                .try_for_each(|name| folder.remove(name))?;
            folder.remove_results()?;
        } else if path.join(MANIFEST).exists() {
            // Another fit came and went between the check and the lock.
            Self::check_vacant(path, false)?;
        }
        Ok(folder)
    }

    /// Takes the first of `hmm-run`, `hmm-run-2`, ... that does not exist.
    pub fn fresh() -> Result<Self, Failure> {
        let mut path = PathBuf::from("hmm-run");
        for next in 2_u64.. {
            match fs::create_dir(&path) {
                Ok(()) => break,
                Err(cause) if cause.kind() == ErrorKind::AlreadyExists => {
                    path = format!("hmm-run-{next}").into();
                }
                Err(cause) => return Err(cannot_write(&path, cause)),
            }
        }
        Self::lock(&path)
    }

    /// Takes an existing run's folder. The lock ends with the process, however that ends.
    pub fn lock(path: &Path) -> Result<Self, Failure> {
        let refused = |cause| cannot_write(path, cause);
        // Windows locks only a file that is open for reading or writing, not for appending.
        let lock = File::options().create(true).write(true).truncate(false).open(path.join(LOCK));
        let lock = lock.map_err(refused)?;
        match lock.try_lock() {
            Err(TryLockError::WouldBlock) => {
                Err(Failure::data(format!("another hmm process is writing {}", shown(path))))
            }
            // Some clusters' file systems have no locks, and jobs must still run there.
            Err(TryLockError::Error(cause)) if !is_unsupported(&cause) => Err(refused(cause)),
            _ => Ok(Self { path: path.into(), _lock: lock }),
        }
    }

    /// Where it is.
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// Begins a file, which replaces any of that name once it is committed.
    pub fn begin(&self, name: impl AsRef<Path>) -> Result<Draft, Failure> {
        let path = self.path.join(name);
        let temporary = path.with_added_extension("tmp");
        let file = (path.parent().map_or(Ok(()), fs::create_dir_all))
            .and_then(|()| File::create(&temporary))
            .map_err(|cause| cannot_write(&path, cause))?;
        Ok(Draft { file: BufWriter::with_capacity(1 << 16, file), temporary, path })
    }

    /// Writes a whole file.
    pub fn write(&self, name: impl AsRef<Path>, contents: impl AsRef<[u8]>) -> Result<(), Failure> {
        let mut draft = self.begin(name)?;
        draft.add(contents.as_ref())?;
        draft.commit()
    }

    /// Removes a file if it is there.
    pub fn remove(&self, name: impl AsRef<Path>) -> Result<(), Failure> {
        let path = self.path.join(name);
        match fs::remove_file(&path) {
            Err(cause) if cause.kind() != ErrorKind::NotFound => Err(cannot_write(&path, cause)),
            _ => Ok(()),
        }
    }

    /// Removes the files made from a record, and leaves those that a user added.
    pub fn remove_results(&self) -> Result<(), Failure> {
        [SUMMARY, MODEL, DRAWS, SUBJECTS].into_iter().try_for_each(|name| self.remove(name))?;
        self.remove_report()?;
        let of_draws = (1..=hmm_core::MAX_STATES).map(at_k).chain([CHAINS.into()]);
        for subfolder in of_draws {
            self.remove_within(&subfolder, |name| is_chain_file(name) || OF_FIT.contains(&name))?;
        }
        Ok(())
    }

    /// Writes a report and its figures in place of any earlier ones.
    pub fn replace_report(&self, report: &Report) -> Result<(), Failure> {
        self.remove_report()?;
        self.write(report::PAGE, &report.html)?;
        report.figures.iter().try_for_each(|(name, svg)| self.write(name, svg))
    }

    fn remove_report(&self) -> Result<(), Failure> {
        self.remove(report::PAGE)?;
        self.remove_within(Path::new(report::FIGURES), report::is_figure)
    }

    /// Removes the files of a subfolder that `is_ours` picks, and the subfolder if it is then empty.
    fn remove_within(
        &self,
        subfolder: &Path,
        is_ours: impl Fn(&str) -> bool,
    ) -> Result<(), Failure> {
        for entry in fs::read_dir(self.path.join(subfolder)).into_iter().flatten().flatten() {
            let name = entry.file_name();
            if name.to_str().is_some_and(|name| is_ours(name.trim_end_matches(".tmp"))) {
                self.remove(subfolder.join(name))?;
            }
        }
        fs::remove_dir(self.path.join(subfolder)).ok();
        Ok(())
    }
}

fn is_chain_file(name: &str) -> bool {
    let stem = name.strip_suffix(".csv").or(name.strip_suffix("_config.json"));
    stem.and_then(|stem| stem.strip_prefix("chain_")).is_some_and(|id| id.parse::<u16>().is_ok())
}

/// A file that is being written under a temporary name.
#[derive(Debug)]
pub struct Draft {
    file: BufWriter<File>,
    temporary: PathBuf,
    path: PathBuf,
}

impl Draft {
    /// Appends bytes.
    pub fn add(&mut self, bytes: &[u8]) -> Result<(), Failure> {
        self.file.write_all(bytes).map_err(|cause| cannot_write(&self.path, cause))
    }

    /// Puts the file on the disk, and only then gives it its name.
    pub fn commit(mut self) -> Result<(), Failure> {
        (self.file.flush())
            .and_then(|()| match self.file.get_ref().sync_all() {
                Err(cause) if is_unsupported(&cause) => Ok(()),
                synced => synced,
            })
            .and_then(|()| fs::rename(&self.temporary, &self.path))
            .map_err(|cause| cannot_write(&self.path, cause))
    }
}

impl Drop for Draft {
    fn drop(&mut self) {
        fs::remove_file(&self.temporary).ok();
    }
}

#[cfg(all(test, target_os = "linux"))]
mod tests {
    use super::*;

    #[test]
    fn a_missing_service_is_told_from_a_loss_of_data() {
        // ENOLCK, the kernel's own ENOTSUPP, ENOTSUP, ENOSYS and EINVAL; then EIO, ENOSPC, EDQUOT and EROFS.
        let is_harmless = |code| is_unsupported(&io::Error::from_raw_os_error(code));
        assert_eq!([37, 524, 95, 38, 22].map(is_harmless), [true; 5]);
        assert_eq!([5, 28, 122, 30].map(is_harmless), [false; 4]);
    }
}
