//! The `hmm` command: reads its arguments, calls [`hmm_api`], and prints.

mod commands;
mod options;
mod signals;
mod spelling;
mod terminal;

use std::ffi::OsString;
use std::io::{self, BufWriter, IsTerminal};
use std::process::ExitCode;

use clap::{CommandFactory, Parser};
use hmm_api::Failure;
use hmm_api::hmm_data::text::is_obeyed;

use commands::Command;
use terminal::{Escaping, Out, tell};

const BAD_DATA: u8 = 1;
const BAD_USAGE: u8 = 2;
const UNCONVERGED: u8 = 3;

fn main() -> ExitCode {
    let status = Command::try_parse().map_or_else(refuse_arguments, execute);
    signals::caught().map_or(status.into(), signals::end_by)
}

/// Clap quotes arguments as they are, so its colours are given up if one needs escaping.
fn refuse_arguments(error: clap::Error) -> u8 {
    let needs_escaping = |word: OsString| word.to_string_lossy().contains(is_obeyed);
    if !error.use_stderr() || !std::env::args_os().any(needs_escaping) {
        error.exit();
    }
    tell(error.to_string().trim_end());
    BAD_USAGE
}

fn execute(command: Command) -> u8 {
    let buffered = BufWriter::with_capacity(1 << 16, io::stdout());
    // A file or a pipe must get ids and labels exactly.
    let out: &mut Out =
        if io::stdout().is_terminal() { &mut Escaping(buffered) } else { &mut { buffered } };
    let outcome = command.run(out);
    let flushed = out.flush();
    let Err(failure) = outcome.and(flushed.map_err(Failure::from)) else { return 0 };
    let (status, label) = match &failure {
        // The reader of the output merely went away.
        Failure::Output(cause) if cause.kind() == io::ErrorKind::BrokenPipe => return 0,
        Failure::Data(_) | Failure::Output(_) | Failure::Model(_) => (BAD_DATA, "error: "),
        Failure::Usage(_) => (BAD_USAGE, "error: "),
        Failure::Unconverged(_) => (UNCONVERGED, ""),
    };
    let repeat = spelling::without_data_options(Command::command());
    tell(label.to_owned() + &failure.message().worded(|remedy| spelling::spell(remedy, &repeat)));
    status
}
