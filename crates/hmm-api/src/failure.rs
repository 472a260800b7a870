//! Why a command failed, and the exit status that says so.

use std::io::{self, Write};

use crate::output::terminal::Escaping;
use crate::table::{Dataset, TableError};

/// Why a command failed.
#[derive(Debug, thiserror::Error)]
pub enum Failure {
    /// Bad data, or a file that cannot be read or written.
    #[error("{0}")]
    Data(String),
    /// Options that cannot work, whatever the data.
    #[error("{0}")]
    Usage(String),
    /// Sampling stopped before it converged. The run is saved, and the message says how to go on.
    #[error("{0}")]
    Unconverged(String),
    /// The results could not be written. Errors of named files belong in [`Data`](Self::Data).
    #[error("cannot write the output: {0}")]
    Output(#[from] io::Error),
    /// A library refused the data or the model.
    #[error(transparent)]
    Model(#[from] hmm_core::Error),
}

impl Failure {
    /// The exit status: 0 if the reader of the output merely went away.
    pub fn status(&self) -> u8 {
        match self {
            Self::Output(cause) if cause.kind() == io::ErrorKind::BrokenPipe => 0,
            Self::Data(_) | Self::Output(_) | Self::Model(_) => 1,
            Self::Usage(_) => 2,
            Self::Unconverged(_) => 3,
        }
    }

    /// Names the row of the user's file, if the failure is about one step of `data`.
    pub fn citing(self, data: &Dataset) -> Self {
        use hmm_core::Error::{Impossible, Value};
        let cite = |sequence, step| data.cite(data.panel.span(sequence).start + step);
        match self {
            Self::Model(Impossible { sequence, step }) => Self::Data(format!(
                "{} is impossible under the model: no state that can be reached there gives its \
                 values",
                cite(sequence, step)
            )),
            Self::Model(Value { family, sequence, step, value, .. }) => {
                Self::Data(format!("{}: {value} is not a {family} value", cite(sequence, step)))
            }
            other => other,
        }
    }
}

impl From<TableError> for Failure {
    fn from(error: TableError) -> Self {
        match error {
            TableError::Usage(message) => Self::Usage(message),
            other => Self::Data(other.to_string()),
        }
    }
}

/// Prints a line on standard error, with control characters escaped. A closed standard error
/// is no reason to stop.
pub fn tell(message: impl std::fmt::Display) {
    writeln!(Escaping(io::stderr()), "{message}").ok();
}
