//! The command line: one file a command.

mod check;
mod completions;
mod decode;
mod evidence;
mod fit;
mod forecast;
mod report;
mod resume;
mod score;
mod simulate;
mod summary;

use clap::{CommandFactory, Parser};
use hmm_api::Failure;

use crate::terminal::Out;

/// How many hidden states are in this data, and what are they?
#[derive(Debug, Parser)]
#[command(name = "hmm", version, max_term_width = 120, after_help = EXAMPLES)]
pub enum Command {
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
    pub fn run(self, out: &mut Out) -> Result<(), Failure> {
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
            Self::Completions(arguments) => arguments.run(Self::command(), out),
        }
    }
}
