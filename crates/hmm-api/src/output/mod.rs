//! Writers of results, shared by the commands.

pub mod checks;
mod columns;
pub mod csv;
pub mod decode;
pub(crate) mod evidence;
pub mod forecast;
pub mod numbers;
pub(crate) mod shell;
pub(crate) mod summary;
pub(crate) mod terminal;
pub(crate) mod variables;

use std::io::{self, Write};

pub(crate) use shell::command_line;

/// Writes a value as indented JSON, and ends the line.
pub(crate) fn json(out: &mut dyn Write, value: &impl serde::Serialize) -> io::Result<()> {
    serde_json::to_writer_pretty(&mut *out, value)?;
    writeln!(out)
}
