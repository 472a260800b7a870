//! `hmm simulate`.

use std::path::PathBuf;

use clap::value_parser;
use hmm_api::hmm_data::{Decimal, Step, limits};
use hmm_api::{DataOptions, Design, Failure, ModelFile, Simulation};

use crate::options::table;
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
    #[arg(long, value_name = "T", required_unless_present = "covariates", value_parser = value_parser!(u64).range(1..))]
    length: Option<u64>,
    /// A table of covariates, whose rows are the steps to simulate
    #[arg(long, value_name = "TABLE", conflicts_with_all = ["sequences", "length"])]
    covariates: Option<PathBuf>,
    /// The trials of binomial channels, in place of the model file's
    #[arg(long, value_name = "N", value_parser = value_parser!(u64).range(1..=limits::COUNT))]
    trials: Option<u64>,
    /// The seed. Without it, one is drawn and printed on standard error
    #[arg(long, value_name = "S")]
    seed: Option<u64>,
    #[command(flatten)]
    reading: Reading,
}

/// The data options that bear on a table with no observations.
#[derive(Debug, clap::Args)]
#[command(next_help_heading = "Options of --covariates")]
#[group(conflicts_with = "length")]
struct Reading {
    /// The column that says which sequence a row belongs to [default: id, if there is one]
    #[arg(long, value_name = "COL")]
    id: Option<String>,
    /// The column of times [default: time, if there is one]
    #[arg(long, value_name = "COL")]
    time: Option<String>,
    /// The time between steps
    #[arg(long, value_name = "N|month|weekday|row")]
    step: Option<Step>,
    /// A cell that means missing. Repeatable
    #[arg(long, value_name = "TOKEN", allow_hyphen_values = true)]
    missing: Vec<String>,
    /// How dates are written
    #[arg(long, value_name = "FORMAT")]
    date_format: Option<String>,
    /// The decimal mark
    #[arg(long, value_name = "MARK")]
    decimal: Option<Decimal>,
    /// The file's encoding, if it is not UTF-8
    #[arg(long, value_name = "NAME")]
    encoding: Option<String>,
    /// Accept rows and values that look like totals or codes for missing
    #[arg(long)]
    as_is: bool,
}

const EXAMPLES: &str = r#"Example:
  hmm simulate --model model.json --sequences 100 --length 20 --seed 1 > data.csv

where model.json holds:
  { "format": 1, "initial": [0.5, 0.5], "transition": [[0.9, 0.1], [0.2, 0.8]],
    "channels": [ { "name": "y", "family": "gaussian", "mean": [0, 3], "sd": [1, 1] } ] }"#;

impl Arguments {
    pub fn run(self, out: &mut Out) -> Result<(), Failure> {
        let Self { model, sequences, length, covariates, trials, seed, reading } = self;
        let Reading { id, time, step, missing, date_format, decimal, encoding, as_is } = reading;
        let options = DataOptions {
            id,
            time,
            step,
            missing,
            date_format,
            decimal,
            encoding,
            as_is,
            ..DataOptions::default()
        };
        let design = match (&covariates, length) {
            (Some(path), _) => Design::Table(table(path), &options),
            (None, Some(length)) => Design::Even { sequences, length },
            (None, None) => unreachable!("the parser requires one"),
        };
        let wanted = Simulation { design, trials, seed };
        attend(None, false, |context| ModelFile::read(model)?.simulate(&wanted, out, context))
    }
}
