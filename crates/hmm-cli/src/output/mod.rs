//! Writers of results, shared by the commands.

pub mod checks;
mod columns;
pub mod csv;
pub mod decode;
pub(crate) mod evidence;
pub mod forecast;
pub mod numbers;
pub(crate) mod summary;
pub(crate) mod variables;

use std::io::{self, Write};

/// Writes a value as indented JSON, and ends the line.
pub(crate) fn json(out: &mut dyn Write, value: &impl serde::Serialize) -> io::Result<()> {
    serde_json::to_writer_pretty(&mut *out, value)?;
    writeln!(out)
}

/// Words as a line to paste into a shell.
pub(crate) fn command_line(words: &[impl AsRef<str>]) -> String {
    let words = || words.iter().map(AsRef::as_ref);
    shlex::try_join(words()).unwrap_or_else(|_| words().collect::<Vec<_>>().join(" "))
}
