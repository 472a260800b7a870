//! Running and timing the `hmm` command.

use std::fs::{self, File};
use std::path::PathBuf;
use std::process::{Command, Stdio};
use std::time::Instant;

use hmm_benches::Workload;
use serde::Deserialize;
use tempfile::TempDir;
use wait4::Wait4;

use super::peers::succeed;
use super::{Bench, files};
use crate::{Result, in_workspace};

/// The exit status of a command whose run has not converged, or has no draws.
const UNCONVERGED: i32 = 3;

/// Builds `hmm` beside this program. Naming both packages lets them share compiled dependencies.
pub fn build() -> Result<()> {
    let profile = if cfg!(debug_assertions) { "dev" } else { "release" };
    let mut cargo = Command::new(env!("CARGO"));
    cargo.current_dir(in_workspace(".")).args(["build", "--profile", profile]);
    succeed(cargo.args(["-p", "hmm-cli", "-p", "xtask", "--bin", "hmm"])).map(drop)
}

fn hmm() -> Result<PathBuf> {
    Ok(std::env::current_exe()?.with_file_name("hmm"))
}

/// What a whole process took.
#[derive(Clone, Copy)]
pub struct Usage {
    pub seconds: f64,
    pub wall_seconds: f64,
    pub is_unconverged: bool,
}

/// The part of `summary.json` that is compared.
#[derive(Deserialize)]
pub struct Summary {
    pub converged: bool,
    pub selected: Option<usize>,
    pub parameters: Vec<Parameter>,
}

#[derive(Deserialize)]
pub struct Parameter {
    pub name: String,
    pub mean: f64,
    pub mcse: Option<f64>,
    pub ess_bulk: Option<f64>,
    pub r_hat: Option<f64>,
}

/// A temporary folder with a workload's `data.csv` and `model.json`. Fits go in `run`.
pub struct Desk {
    folder: TempDir,
    seed: u32,
    /// The table's name, and the options that read it.
    pub data: String,
}

impl Desk {
    pub fn new(bench: &Bench, workload: &Workload) -> Result<Self> {
        let folder = tempfile::tempdir()?;
        let options = files::write_table(workload, &folder.path().join("data.csv"))?;
        fs::write(folder.path().join("model.json"), files::model_file(workload).to_string())?;
        Ok(Self { folder, seed: bench.seed, data: format!("data.csv {options}") })
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    /// Runs `hmm` with arguments that are parted by spaces.
    pub fn run(&self, arguments: &str) -> Result<Usage> {
        self.launch(Command::new(hmm()?), arguments)
    }

    /// Fits the table on one thread, in place of any earlier run.
    pub fn fit(&self, options: &str) -> Result<(Usage, Summary)> {
        Ok((self.run(&self.fresh_fit(&format!("--threads 1 {options}"))?)?, self.summary()?))
    }

    /// The peak resident bytes of a fit. A direct child would inherit this process's own peak, so
    /// GNU `time` stands between.
    pub fn peak_memory(&self, options: &str) -> Result<(f64, Summary)> {
        let mut time = Command::new("time");
        time.args(["--quiet", "--format=%M", "--output=kibibytes"]).arg(hmm()?);
        self.launch(time, &self.fresh_fit(options)?)?;
        let kibibytes: f64 = fs::read_to_string(self.path("kibibytes"))?.trim().parse()?;
        Ok((1024.0 * kibibytes, self.summary()?))
    }

    /// Removes any earlier run, and gives the arguments of the next.
    fn fresh_fit(&self, options: &str) -> Result<String> {
        if self.path("run").exists() {
            fs::remove_dir_all(self.path("run"))?;
        }
        Ok(format!("fit {} --form plain --seed {} --out run {options}", self.data, self.seed))
    }

    fn summary(&self) -> Result<Summary> {
        Ok(serde_json::from_slice(&fs::read(self.path("run/summary.json"))?)?)
    }

    fn launch(&self, mut command: Command, arguments: &str) -> Result<Usage> {
        command.args(arguments.split_whitespace()).current_dir(&self.folder);
        command.stdout(Stdio::null()).stderr(File::create(self.path("errors"))?);
        let start = Instant::now();
        let child = command.spawn().map_err(|cause| format!("cannot run {command:?}: {cause}"));
        let ended = child?.wait4()?;
        let is_unconverged = ended.status.code() == Some(UNCONVERGED);
        if !ended.status.success() && !is_unconverged {
            let errors = fs::read_to_string(self.path("errors"))?;
            return Err(format!("hmm {arguments} ended with {}:\n{errors}", ended.status).into());
        }
        let seconds = (ended.rusage.utime + ended.rusage.stime).as_secs_f64();
        Ok(Usage { seconds, wall_seconds: start.elapsed().as_secs_f64(), is_unconverged })
    }
}
