//! Messages whose remedies are data, so that each front end can spell them in its own way.

use std::fmt;
use std::path::PathBuf;

use super::text;

/// An option, with a value if one is meant.
#[derive(Clone, Debug, PartialEq)]
pub struct NamedOption {
    /// The command's option, with `_` for `-`: `date_format` for `--date-format`.
    pub name: String,
    /// The value as the command takes it.
    pub value: Option<String>,
}

/// Something that a message asks the user to do.
#[derive(Clone, Debug, PartialEq)]
pub enum Remedy {
    /// Give or change one option.
    Set(NamedOption),
    /// Repeat the call with exactly these data options.
    Reread(Vec<NamedOption>),
    /// Continue a run, which is in this folder if it was saved.
    Resume(Option<PathBuf>),
}

#[derive(Clone, Debug, PartialEq)]
enum Part {
    Words(String),
    Remedy(Remedy),
}

/// Words with remedies among them. It displays a remedy as `name=value`.
#[derive(Clone, Debug, PartialEq)]
pub struct Message(Vec<Part>);

impl Message {
    /// Text in which `` `name` `` and `` `name value` `` are [options](Remedy::Set). What stands in
    /// double quotes is the user's own, and is left alone; other text of theirs goes in by
    /// [`then`](Self::then).
    pub fn marked(text: &str) -> Self {
        let (mut parts, mut start) = (Vec::new(), 0);
        let (mut in_quotes, mut in_option) = (false, false);
        let mut characters = text.char_indices();
        while let Some((at, character)) = characters.next() {
            match character {
                '\\' if in_quotes => _ = characters.next(),
                '"' => in_quotes = !in_quotes,
                '`' if !in_quotes => {
                    let piece = &text[start..at];
                    parts.push(match piece.split_once(' ') {
                        _ if !in_option => Part::Words(piece.into()),
                        Some((name, value)) => Part::Remedy(Remedy::set(name, Some(value))),
                        None => Part::Remedy(Remedy::set(piece, None)),
                    });
                    (start, in_option) = (at + 1, !in_option);
                }
                _ => {}
            }
        }
        parts.push(Part::Words(text[start..].into()));
        Self(parts)
    }

    /// This, followed by plain text, a remedy or another message.
    pub fn then(mut self, next: impl Into<Self>) -> Self {
        self.0.extend(next.into().0);
        self
    }

    /// The remedies, in order.
    pub fn remedies(&self) -> impl Iterator<Item = &Remedy> {
        self.0.iter().filter_map(|part| match part {
            Part::Remedy(remedy) => Some(remedy),
            Part::Words(_) => None,
        })
    }

    /// The whole text, with each remedy as `spell` has it.
    pub fn worded(&self, spell: impl Fn(&Remedy) -> String) -> String {
        let word = |part: &Part| match part {
            Part::Words(words) => words.clone(),
            Part::Remedy(remedy) => spell(remedy),
        };
        self.0.iter().map(word).collect()
    }
}

impl Remedy {
    /// The remedy of giving an option.
    pub fn set(name: &str, value: Option<&str>) -> Self {
        Self::Set(NamedOption { name: name.into(), value: value.map(String::from) })
    }
}

impl From<String> for Message {
    fn from(words: String) -> Self {
        Self(vec![Part::Words(words)])
    }
}

impl From<&str> for Message {
    fn from(words: &str) -> Self {
        words.to_string().into()
    }
}

impl From<Remedy> for Message {
    fn from(remedy: Remedy) -> Self {
        Self(vec![Part::Remedy(remedy)])
    }
}

impl fmt::Display for Message {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let keyword = |NamedOption { name, value }: &NamedOption| match value {
            Some(value) => format!("`{name}={}`", text::escaped(value)),
            None => format!("`{name}`"),
        };
        out.write_str(&self.worded(|remedy| match remedy {
            Remedy::Set(named) => keyword(named),
            Remedy::Reread(options) => options.iter().map(keyword).collect::<Vec<_>>().join(", "),
            Remedy::Resume(_) => "`resume`".into(),
        }))
    }
}
