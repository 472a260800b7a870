//! Shorthand for the tests of the table reader.

use clap::Parser;
use hmm_cli::table::{DataOptions, Dataset, read_bytes};

#[derive(Parser)]
struct Command {
    #[command(flatten)]
    options: DataOptions,
}

pub const LONG: &str = "--id id --time t --value y";

pub fn options(line: &str) -> DataOptions {
    Command::parse_from(["hmm"].into_iter().chain(line.split_whitespace())).options
}

#[track_caller]
pub fn read(file: impl AsRef<[u8]>, line: &str) -> Dataset {
    read_bytes(file.as_ref(), &options(line)).unwrap()
}

/// The first channel as text: `_` is a missing cell and `|` parts the sequences.
pub fn cells(data: &Dataset) -> String {
    let show = |value: &f64| if value.is_nan() { "_".into() } else { value.to_string() };
    let values = data.panel.channels()[0].values();
    let sequence = |(span, _)| values[span as std::ops::Range<usize>].iter().map(show).collect();
    let sequences: Vec<Vec<String>> = data.panel.spans().map(sequence).collect();
    sequences.iter().map(|cells| cells.join(" ")).collect::<Vec<_>>().join(" | ")
}

#[track_caller]
pub fn gives(file: impl AsRef<[u8]>, line: &str, expected: &str) {
    assert_eq!(cells(&read(file, line)), expected);
}

#[track_caller]
pub fn refused(file: impl AsRef<[u8]>, line: &str, mentions: &[&str]) {
    let message = read_bytes(file.as_ref(), &options(line)).unwrap_err().to_string();
    for part in mentions {
        assert!(message.contains(part), "{part:?} is not in: {message}");
    }
}
