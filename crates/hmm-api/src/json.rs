//! Writes JSON, and reads it saying what is wrong in the terms of the file and not of Rust.

use std::io::{self, Write};

use serde::Serialize;
use serde::de::DeserializeOwned;

/// The `format` of the summaries.
pub const FORMAT: u64 = 1;

/// Writes a result as the command does: as indented JSON, and a line end.
pub fn write_json(out: &mut dyn Write, value: &impl Serialize) -> io::Result<()> {
    serde_json::to_writer_pretty(&mut *out, value)?;
    writeln!(out)
}

pub fn bytes(value: &impl Serialize) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    write_json(&mut bytes, value).map(|()| bytes)
}

/// Reads the first value in `text`. A fault names its place, such as `channels[0].name`.
pub fn parse<T: DeserializeOwned>(text: &str) -> Result<T, String> {
    let reader = &mut serde_json::Deserializer::from_str(text);
    serde_path_to_error::deserialize(reader).map_err(|fault| {
        let (place, cause) = (fault.path(), fault.inner().to_string());
        let misfit = cause.strip_prefix("invalid ").and_then(|it| it.rsplit_once(", expected "));
        match misfit.and_then(|(_, wanted)| wanted.rsplit_once(" at line ")) {
            Some((wanted, line)) => format!("{place} must be {} (line {line})", in_words(wanted)),
            None if place.iter().next().is_none() => cause,
            None => format!("{place}: {cause}"),
        }
    })
}

fn in_words(wanted: &str) -> &str {
    match wanted {
        "f64" | "a JSON number" => "a number",
        "a sequence" => "a list",
        "a string" => "text in quotes",
        _ if wanted.starts_with("struct ") => "an object in braces",
        _ => wanted,
    }
}
