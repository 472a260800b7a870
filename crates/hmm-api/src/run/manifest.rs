//! `run.json`: how a run began. It changes only with the folder's format.

use std::fs;
use std::io::ErrorKind::NotFound;
use std::path::Path;

use hmm_data::{DataOptions, Message};
use hmm_rj::Settings;
use serde::{Deserialize, Serialize};

use super::files::{LOCK, MANIFEST};
use super::folder;
use super::sealed::{self, Checksum};
use crate::forms::FormRecord;
use crate::{ModelSpec, Priors, Spec};

pub const FORMAT: u64 = 2;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Manifest {
    pub format: u64,
    version: String,
    /// The words of the command line.
    pub command: Vec<String>,
    pub options: DataOptions,
    /// What was asked for, unless the run is from before there were forms.
    #[serde(default)]
    pub model: Option<ModelSpec>,
    #[serde(default)]
    pub form: FormRecord,
    pub priors: Priors,
    settings: Settings,
    pub data_checksum: Checksum,
}

impl Manifest {
    pub fn new(spec: &Spec, settings: Settings, form: FormRecord, priors: Priors) -> Self {
        Self {
            format: FORMAT,
            version: env!("CARGO_PKG_VERSION").into(),
            command: spec.command.clone(),
            options: spec.data.clone(),
            model: Some(spec.model.clone()),
            form,
            priors,
            settings,
            data_checksum: 0,
        }
    }

    /// That of the run in a folder, and the file's checksum.
    pub fn read(path: &Path) -> Result<(Self, Checksum), Message> {
        #[derive(Deserialize)]
        struct Version {
            format: u64,
        }
        let bytes = fs::read(path.join(MANIFEST)).map_err(|cause| match cause.kind() {
            _ if path.is_file() => {
                "it is a file, and a run is a folder that `hmm fit` writes".into()
            }
            NotFound if folder::is_unused(path) => "it holds no run yet: fit one there".into(),
            NotFound if path.join(LOCK).exists() => Message::marked(&format!(
                "it has no {MANIFEST}, so it is damaged; fit again with `force`"
            )),
            NotFound if path.is_dir() => format!("it has no {MANIFEST}").into(),
            _ => cause.to_string().into(),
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
}
