//! `hmm simulate`.

use std::io::Write;
use std::path::PathBuf;

use clap::value_parser;
use hmm_core::random;
use hmm_sim::Simulator;

use crate::model_file::ModelFile;
use crate::output::csv::Row;
use crate::table::{FamilyKind, Schema, limits};
use crate::{Failure, tell};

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
    pub fn run(self, out: &mut dyn Write) -> Result<(), Failure> {
        let ModelFile { schema, model, parameters } = ModelFile::read(&self.model)?;
        let mut simulator = Simulator::new(&model, &parameters);
        for (index, channel) in schema.channels.iter().enumerate() {
            if channel.family == FamilyKind::Binomial {
                let trials = self.trials.or(channel.trials).ok_or_else(|| {
                    let name = &channel.name;
                    Failure::Usage(format!("the binomial channel {name:?} needs --trials N"))
                })?;
                simulator = simulator.with_trials(index, trials);
            }
        }
        let seed = self.seed.unwrap_or_else(super::fresh_seed);
        if self.seed.is_none() {
            tell(format_args!("note: drew a seed; repeat this with --seed {seed}"));
        }
        let mut rng = random::stream(seed, &[]);
        let (mut row, mut values) = (header(&schema), vec![0.0; schema.channels.len()]);
        row.end(out)?;
        for id in 1..=self.sequences {
            let mut previous = None;
            for time in 1..=self.length {
                let state = simulator.step(previous, &mut rng, &mut values);
                row.number(id as f64).number(time as f64).ordinal(state);
                for (channel, &value) in schema.channels.iter().zip(&values) {
                    match channel.levels.get(value as usize) {
                        Some(level) => row.text(level),
                        None => row.number(value),
                    };
                }
                row.end(out)?;
                previous = Some(state);
            }
        }
        Ok(())
    }
}

/// A channel keeps its name even if it is `id`, `time` or `state`.
fn header(schema: &Schema) -> Row {
    let names = || schema.channels.iter().map(|channel| &channel.name);
    let mut row = Row::default();
    for usual in ["id", "time", "state"] {
        let mut name = usual.to_string();
        while names().any(|taken| taken.trim().eq_ignore_ascii_case(&name)) {
            name.insert_str(0, "simulated_");
        }
        if name != usual {
            tell(format_args!("note: a channel is named {usual}, so that column is {name}"));
        }
        row.text(&name);
    }
    for name in names() {
        row.text(name);
    }
    row
}
