//! Writers of results, shared by the commands.

pub mod checks;
mod columns;
pub mod csv;
pub mod decode;
pub mod evidence;
pub mod forecast;
pub mod numbers;
pub mod summary;
pub mod variables;

use std::io::{self, Write};

/// Writes a value as indented JSON, and ends the line.
pub fn json(out: &mut dyn Write, value: &impl serde::Serialize) -> io::Result<()> {
    serde_json::to_writer_pretty(&mut *out, value)?;
    writeln!(out)
}
