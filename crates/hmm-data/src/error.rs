//! Why a table was not read.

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
    Usage(String),
    /// The table is faulty, ambiguous or past a limit.
    #[error("{0}")]
    Data(String),
}

impl From<hmm_core::Error> for TableError {
    fn from(error: hmm_core::Error) -> Self {
        Self::Data(error.to_string())
    }
}

/// Returns a [`TableError::Data`].
macro_rules! refuse {
    ($($message:tt)*) => { return Err($crate::table::TableError::Data(format!($($message)*))) };
}

/// Returns a [`TableError::Usage`].
macro_rules! misuse {
    ($($message:tt)*) => { return Err($crate::table::TableError::Usage(format!($($message)*))) };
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
