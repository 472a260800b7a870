//! Why a table was not read.

use super::Message;

pub(super) type Result<T> = std::result::Result<T, TableError>;

/// Why a table was not read. The message names the cause and, where there is one, the remedy.
#[derive(Debug, thiserror::Error)]
pub enum TableError {
    /// The file could not be read.
    #[error("cannot read {path}: {cause}")]
    Io {
        /// The path as given, with control characters escaped.
        path: String,
        /// What the system reported.
        cause: std::io::Error,
    },
    /// The options contradict each other or the model, whatever the file holds.
    #[error("{0}")]
    Usage(Message),
    /// The table is faulty, ambiguous or past a limit.
    #[error("{0}")]
    Data(Message),
}

impl From<hmm_core::Error> for TableError {
    fn from(error: hmm_core::Error) -> Self {
        Self::Data(error.to_string().into())
    }
}

/// Returns a [`TableError::Data`], with a [marked](Message::marked) message.
macro_rules! refuse {
    ($($message:tt)*) => { return Err($crate::TableError::Data($crate::Message::marked(&format!($($message)*)))) };
}

/// Returns a [`TableError::Usage`].
macro_rules! misuse {
    ($($message:tt)*) => { return Err($crate::TableError::Usage($crate::Message::marked(&format!($($message)*)))) };
}

pub(super) use {misuse, refuse};

/// A user's text, quoted, cut short and safe to print on a terminal.
pub(super) fn quoted(text: &str) -> String {
    match text.char_indices().nth(60) {
        Some((cut, _)) => format!("{:?}...", &text[..cut]),
        None => format!("{text:?}"),
    }
}

/// The first few dozen texts, quoted.
pub(super) fn listed(texts: &[String]) -> String {
    const SHOWN: usize = 40;
    let shown: Vec<String> = texts.iter().take(SHOWN).map(|text| quoted(text)).collect();
    match texts.len().saturating_sub(SHOWN) {
        0 => shown.join(", "),
        more => format!("{} and {more} more", shown.join(", ")),
    }
}
