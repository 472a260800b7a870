//! Project tasks, run with `cargo xtask`.

mod bench;
mod compare;
mod markdown;
mod reproduce;
mod validate;

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use clap::Parser;

type Result<T> = std::result::Result<T, Box<dyn std::error::Error + Send + Sync>>;

/// Project tasks.
#[derive(Parser)]
#[command(bin_name = "cargo xtask")]
enum Task {
    /// Time this project beside its peers, and rewrite the tables of docs/performance.md.
    Bench(bench::Options),
    /// Rerun the published experiments behind the method and print the results as Markdown.
    Reproduce(reproduce::Options),
    /// Measure what each kernel adds, and print Markdown.
    Compare,
    /// Check the fit against references, its own prior and simulated truths, and print Markdown.
    Validate(validate::Options),
}

/// A path below the workspace's root.
fn in_workspace(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).with_file_name(path)
}

fn main() -> ExitCode {
    let outcome = match Task::parse() {
        Task::Bench(options) => bench::run(&options),
        Task::Reproduce(options) => reproduce::run(&options),
        Task::Compare => compare::run(),
        Task::Validate(options) => validate::run(&options),
    };
    let report = |cause: &_| eprintln!("error: {cause}");
    outcome.inspect_err(report).map_or(ExitCode::FAILURE, |()| ExitCode::SUCCESS)
}
