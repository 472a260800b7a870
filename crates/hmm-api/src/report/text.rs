//! Numbers and the user's text, made fit to show.

use hmm_data::ChannelSchema;

pub use crate::output::numbers::probability;

/// The most characters of a name or label in a table or a caption.
const NAME: usize = 40;

/// At most `most` characters, with a stand-in for any that XML forbids or that has no shape.
pub fn clip(text: &str, most: usize) -> String {
    let shown = |character: char| match character {
        '\t' | '\n' | '\r' => ' ',
        _ if character.is_control() || matches!(character, '\u{fffe}' | '\u{ffff}') => '\u{fffd}',
        _ => character,
    };
    let is_long = text.chars().nth(most).is_some();
    let kept = if is_long { most.saturating_sub(1) } else { most };
    text.chars().take(kept).map(shown).chain(is_long.then_some('…')).collect()
}

pub fn name(text: &str) -> String {
    clip(text, NAME)
}

/// A channel's label for a code.
pub fn level(channel: &ChannelSchema, code: usize) -> String {
    channel.levels.get(code).map_or_else(|| code.to_string(), |label| name(label))
}

/// `value` down to the decimal place of the leading digit of `unit`.
pub fn rounded(value: f64, unit: f64) -> String {
    if !value.is_finite() {
        return "–".into();
    }
    let place = |number: f64| (number.abs().log10() + 1e-9).floor().clamp(-400.0, 400.0) as i32;
    let last = if unit > 0.0 && unit.is_finite() { place(unit) } else { -3 };
    let value = if value.abs() < 0.5 * 10_f64.powi(last) { 0.0 } else { value };
    let text = match value {
        0.0 if last < -6 => "0".into(),
        _ if value.abs() >= 1e9 || (last < -6 && value.abs() < 1e-3) => {
            format!("{value:.*e}", (place(value) - last).clamp(0, 15) as usize)
        }
        _ => format!("{value:.*}", (-last).clamp(0, 15) as usize),
    };
    text.replace('-', "−")
}

/// Three significant digits, or all those before the point.
pub fn number(value: f64) -> String {
    rounded(value, value.abs() / 100.0)
}

pub fn hidden_states(count: usize) -> String {
    format!("{count} hidden state{}", if count == 1 { "" } else { "s" })
}

/// A clause as a sentence.
pub fn sentence(clause: &impl ToString) -> String {
    let clause = clause.to_string();
    match clause.split_once(' ') {
        // A parameter's name keeps its case.
        Some((first, _)) if first.chars().all(|letter| letter.is_ascii_lowercase()) => {
            format!("{}{}.", clause[..1].to_uppercase(), &clause[1..])
        }
        _ => format!("{clause}."),
    }
}
