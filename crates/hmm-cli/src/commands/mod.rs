//! The command line: one file a command.

mod check;
mod completions;
mod decode;
mod evidence;
mod fit;
mod forecast;
mod options;
mod report;
mod resume;
mod saved;
mod score;
mod simulate;
mod summary;

use std::io::{self, BufWriter, Write};
use std::path::Path;
use std::process::ExitCode;

use clap::Parser;

use crate::table::{self, DataOptions, Dataset, Schema};
use crate::{Failure, tell};

/// How many hidden states are in this data, and what are they?
#[derive(Debug, Parser)]
#[command(name = "hmm", version, max_term_width = 120, after_help = EXAMPLES)]
enum Command {
    Fit(fit::Arguments),
    Evidence(evidence::Arguments),
    Summary(summary::Arguments),
    Resume(resume::Arguments),
    Decode(decode::Arguments),
    Forecast(forecast::Arguments),
    Check(check::Arguments),
    Report(report::Arguments),
    Score(score::Arguments),
    Simulate(simulate::Arguments),
    Completions(completions::Arguments),
}

const EXAMPLES: &str = "\
Examples:
  hmm fit wheeze.csv --id id --time age --value resp
  hmm check hmm-run
  hmm decode hmm-run > states.csv

Exit status: 0 success, 1 bad data or I/O, 2 bad usage, 3 stopped before convergence.";

impl Command {
    fn run(self, out: &mut dyn Write) -> Result<(), Failure> {
        match self {
            Self::Fit(arguments) => arguments.run(out),
            Self::Evidence(arguments) => arguments.run(out),
            Self::Summary(arguments) => arguments.run(out),
            Self::Resume(arguments) => arguments.run(out),
            Self::Decode(arguments) => arguments.run(out),
            Self::Forecast(arguments) => arguments.run(out),
            Self::Check(arguments) => arguments.run(out),
            Self::Report(arguments) => arguments.run(out),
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

/// A random seed that is short enough to type, and exact in any reader of JSON.
fn fresh_seed() -> u64 {
    use std::hash::{BuildHasher, RandomState};
    RandomState::new().hash_one(()) >> 33
}
