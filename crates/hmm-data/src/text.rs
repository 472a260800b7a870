//! Users' text, kept from steering a terminal or a spreadsheet.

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

/// Whether text starts as a spreadsheet's formulas do.
pub fn looks_like_formula(text: &str) -> bool {
    text.trim_start().starts_with(['=', '+', '-', '@'])
}
