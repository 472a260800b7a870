//! Project tasks, run with `cargo xtask`.

mod reproduce;

use clap::Parser;

/// Project tasks.
#[derive(Parser)]
#[command(bin_name = "cargo xtask")]
enum Task {
    /// Rerun the published experiments behind the method and print the results as Markdown.
    Reproduce(reproduce::Options),
}

fn main() {
    match Task::parse() {
        Task::Reproduce(options) => reproduce::run(&options),
    }
}
