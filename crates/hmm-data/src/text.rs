//! Users' text, kept from steering the terminal.

use std::io::{self, Write};

/// Whether a terminal would obey a character: a control, or a change of writing direction.
pub fn is_obeyed(character: char) -> bool {
    character.is_control() || matches!(character, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

/// A name on one line, with escapes such as `\n` and `\u{1b}`.
pub fn escaped(name: &str) -> String {
    let mut shown = String::with_capacity(name.len());
    for character in name.chars() {
        match is_obeyed(character) {
            true => shown.extend(character.escape_default()),
            false => shown.push(character),
        }
    }
    shown
}

/// A path on one line.
pub fn path(path: &std::path::Path) -> String {
    escaped(&path.to_string_lossy())
}

/// Escapes all but the line ends in what passes through. Each write must hold whole characters.
pub struct Escaping<W>(pub W);

impl<W: Write> Write for Escaping<W> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let lines: Vec<_> = String::from_utf8_lossy(bytes).split('\n').map(escaped).collect();
        self.0.write_all(lines.join("\n").as_bytes())?;
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        self.0.flush()
    }
}
