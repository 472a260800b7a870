//! A folder to run the command in, and example models.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use assert_cmd::Command;
use serde_json::{Value, json};
use tempfile::TempDir;

pub struct Folder(pub TempDir);

impl Folder {
    /// A new folder that holds `model.json`.
    pub fn with_model(model: &Value) -> Self {
        let folder = Self(TempDir::new().unwrap());
        folder.write("model.json", model.to_string());
        folder
    }

    /// A new folder that holds the example data.
    pub fn with_examples() -> Self {
        let folder = Self(TempDir::new().unwrap());
        folder.add_examples();
        folder
    }

    pub fn add_examples(&self) {
        let examples = in_repository("examples");
        for name in ["geyser_binary.csv", "ohio_wheeze.csv", "paper.csv"] {
            std::fs::copy(examples.join(name), self.path(name)).unwrap();
        }
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn read(&self, name: &str) -> String {
        std::fs::read_to_string(self.path(name)).unwrap()
    }

    /// Every file below a subfolder, by its path within it.
    pub fn files(&self, name: &str) -> BTreeMap<String, Vec<u8>> {
        let mut files = BTreeMap::new();
        for entry in std::fs::read_dir(self.path(name)).unwrap().map(Result::unwrap) {
            let own = entry.file_name().into_string().unwrap();
            if entry.path().is_dir() {
                let below = self.files(&format!("{name}/{own}")).into_iter();
                files.extend(below.map(|(path, bytes)| (format!("{own}/{path}"), bytes)));
            } else {
                files.insert(own, std::fs::read(entry.path()).unwrap());
            }
        }
        files
    }

    /// Requires two runs to have the same files, and the same bytes in all but those that record
    /// the command line.
    pub fn assert_same_results(&self, ours: &str, theirs: &str) {
        let (ours, theirs) = (self.files(ours), self.files(theirs));
        assert_eq!(Vec::from_iter(ours.keys()), Vec::from_iter(theirs.keys()));
        assert!(ours.contains_key("draws.csv"));
        for (name, bytes) in &ours {
            let has_command = ["run.json", "record.msgpack", "tuning.bin", "report.html"]
                .contains(&name.as_str());
            assert!(has_command || *bytes == theirs[name], "{name} differs");
        }
    }

    /// The standard output and standard error of a command that must end with `status`.
    pub fn ends(&self, line: &str, status: i32) -> (String, String) {
        let output = self.hmm(line).assert().code(status).get_output().clone();
        (String::from_utf8(output.stdout).unwrap(), String::from_utf8(output.stderr).unwrap())
    }

    /// What a command that must end with `status` prints with `--json`.
    pub fn json(&self, line: &str, status: i32) -> Value {
        serde_json::from_str(&self.ends(&format!("{line} --json"), status).0).unwrap()
    }

    pub fn write(&self, name: &str, contents: impl AsRef<[u8]>) {
        std::fs::write(self.0.path().join(name), contents).unwrap();
    }

    /// The command with the arguments in `line`, which spaces separate.
    pub fn hmm(&self, line: &str) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_hmm"));
        command.current_dir(self.0.path()).args(line.split_whitespace());
        command
    }

    /// The standard output of a command that must succeed.
    pub fn output(&self, line: &str) -> String {
        String::from_utf8(self.hmm(line).assert().success().get_output().stdout.clone()).unwrap()
    }

    /// Requires this exit status, no output, and a message that holds `cause`.
    pub fn refuses(&self, line: &str, status: i32, cause: &str) {
        let outcome = self.hmm(line).assert().code(status).stdout("");
        let message = String::from_utf8_lossy(&outcome.get_output().stderr);
        assert!(message.contains(cause), "{cause:?} is not in {message:?}");
    }

    /// The log-likelihood of `data.csv` under `model.json`.
    pub fn score(&self, options: &str) -> f64 {
        let output = self.output(&format!("score data.csv --model model.json --json {options}"));
        serde_json::from_str::<Value>(&output).unwrap()["log_likelihood"].as_f64().unwrap()
    }
}

/// A path from the top of the repository.
pub fn in_repository(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../..").join(path)
}

/// A model of two states with these channels.
pub fn two_states(channels: Value) -> Value {
    json!({ "format": 1, "initial": [0.5, 0.5], "transition": [[0.9, 0.1], [0.2, 0.8]],
            "channels": channels })
}

pub fn coin() -> Value {
    two_states(json!([{ "name": "y", "family": "bernoulli", "theta": [0.1, 0.7] }]))
}

pub fn every_family() -> Value {
    two_states(json!([
        { "name": "g", "family": "gaussian", "mean": [0.0, 3.0], "sd": [1.0, 0.5] },
        { "name": "b", "family": "bernoulli", "levels": ["no", "yes"], "theta": [0.25, 0.75] },
        { "name": "c", "family": "categorical", "levels": ["z", "a, b", "m"],
          "prob": [[0.5, 0.25, 0.25], [0.125, 0.125, 0.75]] },
        { "name": "p", "family": "poisson", "rate": [1.0, 6.0] },
        { "name": "n", "family": "binomial", "trials": 12, "theta": [0.25, 0.5] },
    ]))
}

/// The cells of a CSV text, header included.
pub fn cells(text: &str) -> Vec<Vec<String>> {
    let reader = csv::ReaderBuilder::new().has_headers(false).from_reader(text.as_bytes());
    reader.into_deserialize().map(Result::unwrap).collect()
}

/// The number under `key` in each entry of a JSON list.
pub fn numbers(list: &Value, key: &str) -> Vec<f64> {
    list.as_array().unwrap().iter().map(|entry| entry[key].as_f64().unwrap()).collect()
}

/// The named parameter of a summary.
pub fn parameter<'a>(summary: &'a Value, name: &str) -> &'a Value {
    let mut all = summary["parameters"].as_array().unwrap().iter();
    all.find(|parameter| parameter["name"] == name).unwrap_or_else(|| panic!("no {name}"))
}
