//! What a cell's text means, whatever its spelling.

use std::cmp::Ordering;

use unicode_normalization::UnicodeNormalization;

use super::number;
use super::text::looks_like_formula;

/// A cell without its padding, or the apostrophe that keeps a spreadsheet from running it.
#[inline]
pub(super) fn clean(cell: &str) -> &str {
    let bare = |byte: &u8| byte.is_ascii_graphic() && !matches!(byte, b'"' | b'\'');
    if cell.as_bytes().first().is_none_or(bare) && cell.as_bytes().last().is_none_or(bare) {
        return cell;
    }
    let padding = |c: char| c.is_whitespace() || matches!(c, '\u{200b}' | '\u{feff}');
    let trimmed = cell.trim_matches(padding);
    // After padding, the CSV parser leaves a cell's quotes in place.
    let unquoted = trimmed.strip_prefix('"').and_then(|rest| rest.strip_suffix('"'));
    let cell = unquoted.filter(|_| cell.starts_with(padding)).map_or(trimmed, str::trim);
    cell.strip_prefix('\'').filter(|rest| looks_like_formula(rest)).map_or(cell, str::trim_start)
}

/// Text without the differences of letter case, Unicode form, spacing and a closing full stop.
pub(super) fn fold(text: &str) -> String {
    let text = text.strip_suffix('.').filter(|rest| !rest.is_empty()).unwrap_or(text);
    if text.bytes().all(|byte| byte.is_ascii_graphic()) {
        return text.to_ascii_lowercase();
    }
    let lower = text.nfkc().collect::<String>().to_lowercase();
    lower.split_whitespace().collect::<Vec<_>>().join(" ")
}

/// What a spreadsheet shows in place of a value it could not compute.
pub(super) fn is_spreadsheet_error(text: &str) -> bool {
    text.starts_with("Err:")
        || text.starts_with("###")
        || (text.starts_with('#') && text.ends_with(['!', '?']))
}

/// The meaning of a label or a name. Numbers sort by value, before text.
#[derive(Clone, Debug, PartialEq, PartialOrd)]
pub(super) enum Key {
    Number(f64),
    Text(String),
}

impl Key {
    pub fn of(text: &str) -> Self {
        let text = clean(text);
        number::plain(text).map_or_else(|| Self::Text(fold(text)), Self::Number)
    }

    pub fn order(&self, other: &Self) -> Ordering {
        self.partial_cmp(other).unwrap_or(Ordering::Equal)
    }
}

/// The meanings of labels in order, each with its place among them.
pub(super) fn sorted_keys(labels: &[String]) -> Vec<(Key, usize)> {
    let mut keys: Vec<(Key, usize)> = labels.iter().map(|label| Key::of(label)).zip(0..).collect();
    keys.sort_by(|a, b| a.0.order(&b.0));
    keys
}

/// The cells that mean "missing".
#[derive(Clone, Default)]
pub(super) struct Missing {
    numbers: Vec<f64>,
    texts: Vec<String>,
}

impl Missing {
    pub fn new(tokens: &[String]) -> Self {
        let numbers = tokens.iter().filter_map(|token| number::any(clean(token))).collect();
        Self { numbers, texts: tokens.iter().map(|token| fold(clean(token))).collect() }
    }

    pub fn has_number(&self, number: f64) -> bool {
        self.numbers.contains(&number)
    }

    pub fn has_text(&self, text: &str) -> bool {
        ["", "na", "nan", "n/a", "#n/a", "<na>"].iter().any(|word| word.eq_ignore_ascii_case(text))
            || (!self.texts.is_empty() && self.texts.contains(&fold(text)))
    }
}
