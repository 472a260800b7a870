//! Installing and running the other tools.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use hmm_benches::Workload;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use super::Bench;
use super::page::Section;
use super::workloads::TRIALS;
use crate::{Result, in_workspace};

pub const STAN_VERSION: &str = "2.39.0";
/// The relative gap allowed between log-likelihoods in 64-bit floats.
pub const FLOAT64_GAP: f64 = 1e-9;
/// One thread, and each loop compiled as one function, which is far faster on a long series.
const XLA_FLAGS: &str = "--xla_cpu_multi_thread_eigen=false \
    --xla_backend_extra_options=xla_cpu_small_while_loop_byte_threshold=100000000";

/// A folder with a Python environment in `py`, CmdStan in `conda` and the Stan model in `build`.
pub struct Peers(PathBuf);

impl Peers {
    pub fn at(folder: &Path) -> Result<Self> {
        Ok(Self(std::path::absolute(folder)?))
    }

    /// The environment's Python. Pip fetches only the pinned packages that are missing.
    fn python(&self) -> Result<Command> {
        let (python, wanted) = (self.0.join("py/bin/python"), script("requirements.txt"));
        if !python.exists() {
            succeed(Command::new("python3").args(["-m", "venv"]).arg(self.0.join("py")))?;
        }
        let (installed, pins) = (self.0.join("py/pins.txt"), fs::read(&wanted)?);
        if !fs::read(&installed).is_ok_and(|installed| installed == pins) {
            succeed(Command::new(&python).args(["-m", "pip", "install", "-q", "-r"]).arg(wanted))?;
            fs::write(installed, pins)?;
        }
        let mut command = Command::new(python);
        command.env("XLA_FLAGS", XLA_FLAGS).env("PYTHONWARNINGS", "ignore");
        command.envs(["OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS"].map(|name| (name, "1")));
        Ok(command)
    }

    pub fn build_stan(&self) -> Result<()> {
        let (mut python, conda) = (self.python()?, self.0.join("conda"));
        if !conda.join("bin/cmdstan").exists() {
            let mut create = Command::new("micromamba");
            create.args(["create", "-q", "-y", "-c", "conda-forge", "-p"]).arg(conda);
            succeed(create.arg(format!("cmdstan={STAN_VERSION}")))?;
        }
        succeed(python.arg(script("build_stan.py"))).map(drop)
    }
}

/// Runs a peer on one channel of equally long sequences, and notes its versions in `section`.
pub fn ask<T: DeserializeOwned>(
    bench: &Bench,
    section: &mut Section,
    peer: &str,
    workload: &Workload,
    settings: &Value,
) -> Result<T> {
    let Workload { model, parameters, panel } = workload;
    let emissions: Vec<_> = (0..parameters.states()).map(|k| parameters.emission(k)).collect();
    let job = json!({
        "family": model.slots()[0].family().name(),
        "seed": bench.seed,
        "trials": TRIALS,
        "settings": settings,
        "sequences": panel.sequences(),
        "values": panel.channels()[0].values(),
        "initial": parameters.initial(),
        "transition": parameters.transition(),
        "emissions": emissions,
    });
    let file = tempfile::NamedTempFile::new()?;
    fs::write(&file, job.to_string())?;
    let runner = script(&format!("run_{}.py", peer.to_lowercase()));
    let printed = succeed(bench.peers.python()?.arg(runner).arg(file.path()))?;
    let mut answer: Value = serde_json::from_slice(&printed)?;
    section.versions.extend(serde_json::from_value::<Vec<String>>(answer["versions"].take())?);
    Ok(serde_json::from_value(answer)?)
}

fn script(name: &str) -> PathBuf {
    in_workspace("benches").join("peers").join(name)
}

/// Runs a command that must succeed, and gives what it printed.
pub fn succeed(command: &mut Command) -> Result<Vec<u8>> {
    match command.stderr(Stdio::inherit()).output() {
        Ok(output) if output.status.success() => Ok(output.stdout),
        Ok(output) => Err(format!("{command:?} ended with {}", output.status).into()),
        Err(cause) => Err(format!("cannot run {command:?}: {cause}").into()),
    }
}
