//! Shorthand for the tests of the table reader.

use clap::Parser;
use hmm_data::{DataOptions, Dataset, NamedOption, Remedy, TableError};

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
    hmm_data::read(file.as_ref(), &options(line)).unwrap()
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
    let message = worded(hmm_data::read(file.as_ref(), &options(line)).unwrap_err());
    for part in mentions {
        assert!(message.contains(part), "{part:?} is not in: {message}");
    }
}

/// Options in the spelling that [`options`] reads.
pub fn spelled(named: &[NamedOption]) -> String {
    let spell = |NamedOption { name, value }: &NamedOption| {
        let value = value.as_ref().map_or(String::new(), |value| format!(" {value}"));
        format!("--{}{value}", name.replace('_', "-"))
    };
    named.iter().map(spell).collect::<Vec<_>>().join(" ")
}

pub fn worded(error: TableError) -> String {
    let (TableError::Data(message) | TableError::Usage(message)) = error else { panic!("{error}") };
    message.worded(|remedy| match remedy {
        Remedy::Set(option) => spelled(std::slice::from_ref(option)),
        Remedy::Reread(named) => format!("hmm fit DATA {}", spelled(named)),
        Remedy::Resume(_) => panic!("a table has no run"),
    })
}
