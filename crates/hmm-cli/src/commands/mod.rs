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

use std::ffi::OsString;
use std::io::{self, BufWriter, IsTerminal, Write};
use std::path::Path;
use std::process::ExitCode;

use clap::Parser;

use crate::output::terminal::{self, Escaping};
use crate::table::{self, DataOptions, Dataset, Schema};
use crate::{Failure, signals, tell};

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

Exit status: 0 success, 1 bad data or I/O, 2 bad usage, 3 stopped before convergence.
After Ctrl-C or SIGTERM, a fit saves its run and then ends by that signal.";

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
    let status = Command::try_parse().map_or_else(refuse_arguments, execute);
    signals::caught().map_or(status, signals::end_by)
}

/// Clap quotes arguments as they are, so its colours are given up if one needs escaping.
fn refuse_arguments(error: clap::Error) -> ExitCode {
    let needs_escaping = |word: OsString| word.to_string_lossy().contains(terminal::is_obeyed);
    if !error.use_stderr() || !std::env::args_os().any(needs_escaping) {
        error.exit();
    }
    tell(error.to_string().trim_end());
    ExitCode::from(2)
}

fn execute(command: Command) -> ExitCode {
    let buffered = BufWriter::with_capacity(1 << 16, io::stdout());
    // A file or a pipe must get ids and labels exactly.
    let out: &mut dyn Write =
        if io::stdout().is_terminal() { &mut Escaping(buffered) } else { &mut { buffered } };
    let outcome = command.run(out);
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
    if data.inserted > 0 {
        tell(format_args!("note: {}", data.describe_step()));
    }
    Ok(data)
}

/// A random seed that is short enough to type, and exact in any reader of JSON.
fn fresh_seed() -> u64 {
    use std::hash::{BuildHasher, RandomState};
    RandomState::new().hash_one(()) >> 33
}
