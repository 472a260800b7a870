//! `hmm simulate`.

use std::path::PathBuf;

use clap::value_parser;
use hmm_api::hmm_data::limits;
use hmm_api::{Failure, ModelFile, Simulation};

use crate::terminal::{Out, attend};

/// Draw data from a model file, as CSV: id, time, state, then a column a channel
#[derive(Debug, clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Arguments {
    /// A model file of fixed parameters
    #[arg(long, value_name = "FILE")]
    model: PathBuf,
    /// The number of sequences
    #[arg(long, value_name = "N", default_value_t = 1, value_parser = value_parser!(u64).range(1..))]
    sequences: u64,
    /// The steps in each sequence
    #[arg(long, value_name = "T", value_parser = value_parser!(u64).range(1..))]
    length: u64,
    /// The trials of binomial channels, in place of the model file's
    #[arg(long, value_name = "N", value_parser = value_parser!(u64).range(1..=limits::COUNT))]
    trials: Option<u64>,
    /// The seed. Without it, one is drawn and printed on standard error
    #[arg(long, value_name = "S")]
    seed: Option<u64>,
}

const EXAMPLES: &str = r#"Example:
  hmm simulate --model model.json --sequences 100 --length 20 --seed 1 > data.csv

where model.json holds:
  { "format": 1, "initial": [0.5, 0.5], "transition": [[0.9, 0.1], [0.2, 0.8]],
    "channels": [ { "name": "y", "family": "gaussian", "mean": [0, 3], "sd": [1, 1] } ] }"#;

impl Arguments {
    pub fn run(self, out: &mut Out) -> Result<(), Failure> {
        let Self { model, sequences, length, trials, seed } = self;
        let wanted = Simulation { sequences, length, trials, seed };
        attend(None, false, |context| ModelFile::read(model)?.simulate(&wanted, out, context))
    }
}
