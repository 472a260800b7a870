//! The command line: one file a command.

mod completions;
mod decode;
mod score;
mod simulate;

use std::io::{self, BufWriter, Write};
use std::path::Path;
use std::process::ExitCode;

use clap::Parser;

use crate::table::{self, DataOptions, Dataset, Schema};
use crate::{Failure, tell};

/// How many hidden states are in this data, and what are they?
#[derive(Debug, Parser)]
#[command(name = "hmm", version, after_help = EXAMPLES)]
enum Command {
    Decode(decode::Arguments),
    Score(score::Arguments),
    Simulate(simulate::Arguments),
    Completions(completions::Arguments),
}

const EXAMPLES: &str = "\
Examples:
  hmm simulate --model model.json --sequences 100 --length 20 > data.csv
  hmm decode --model model.json data.csv > states.csv

Exit status: 0 success, 1 bad data or I/O, 2 bad usage, 3 stopped before convergence.";

impl Command {
    fn run(self, out: &mut dyn Write) -> Result<(), Failure> {
        match self {
            Self::Decode(arguments) => arguments.run(out),
            Self::Score(arguments) => arguments.run(out),
            Self::Simulate(arguments) => arguments.run(out),
            Self::Completions(arguments) => arguments.run(out),
        }
    }
}

/// Runs the command that the process's arguments name.
pub fn main() -> ExitCode {
    let mut out = BufWriter::with_capacity(1 << 16, io::stdout());
    let outcome = Command::parse().run(&mut out);
    let flushed = out.flush();
    let Err(failure) = outcome.and(flushed.map_err(Failure::from)) else {
        return ExitCode::SUCCESS;
    };
    match failure.status() {
        0 => {}
        3 => tell(&failure),
        _ => tell(format_args!("error: {failure}")),
    }
    failure.status().into()
}

/// Reads data for an existing model, and passes on the reader's notes.
fn read_new_data(path: &Path, options: &DataOptions, schema: &Schema) -> Result<Dataset, Failure> {
    let data = table::read_like(path, options, schema)?;
    data.notes.iter().for_each(|note| tell(format_args!("note: {note}")));
    Ok(data)
}

/// The given seed, or a fresh one that is printed so that the run can be repeated.
fn seed_or_drawn(given: Option<u64>) -> u64 {
    use std::hash::{BuildHasher, RandomState};
    given.unwrap_or_else(|| {
        // Short enough to type, and exact in any reader of JSON.
        let seed = RandomState::new().hash_one(()) >> 32;
        tell(format_args!("note: drew a seed; repeat this with --seed {seed}"));
        seed
    })
}
