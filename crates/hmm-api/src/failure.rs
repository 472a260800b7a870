//! Why a call failed.

use std::io;

use hmm_data::{Dataset, Message, TableError};

/// Why a call failed. Its [message](Self::message) has the remedies as data.
#[derive(Debug, thiserror::Error)]
pub enum Failure {
    /// Bad data, or a file that cannot be read or written.
    #[error("{0}")]
    Data(Message),
    /// Options that cannot work, whatever the data.
    #[error("{0}")]
    Usage(Message),
    /// Sampling stopped too soon for what was asked. The message says how to go on.
    #[error("{0}")]
    Unconverged(Message),
    /// The given writer failed. Errors of named files belong in [`Data`](Self::Data).
    #[error("cannot write the output: {0}")]
    Output(#[from] io::Error),
    /// A library refused the data or the model.
    #[error(transparent)]
    Model(#[from] hmm_core::Error),
}

impl Failure {
    pub(crate) fn data(message: impl Into<Message>) -> Self {
        Self::Data(message.into())
    }

    pub(crate) fn usage(cause: impl ToString) -> Self {
        Self::Usage(cause.to_string().into())
    }

    /// The cause and the remedies, for a front end to [word](Message::worded).
    pub fn message(&self) -> Message {
        match self {
            Self::Data(message) | Self::Usage(message) | Self::Unconverged(message) => {
                message.clone()
            }
            Self::Output(_) | Self::Model(_) => self.to_string().into(),
        }
    }

    /// Names the row of the user's table, if the failure is about one step of `data`.
    pub(crate) fn citing(self, data: &Dataset) -> Self {
        use hmm_core::Error::{Covariate, Impossible, Value};
        let cite = |sequence, step| data.cite(data.panel.span(sequence).start + step);
        match self {
            Self::Model(Impossible { sequence, step }) => Self::data(format!(
                "{} is impossible under the model: no state that can be reached there gives its \
                 values",
                cite(sequence, step)
            )),
            Self::Model(Value { family, sequence, step, value, .. }) => {
                Self::data(format!("{}: {value} is not a {family} value", cite(sequence, step)))
            }
            Self::Model(Covariate { column, sequence, step, .. }) => {
                data.unusable_covariate(column, data.panel.span(sequence).start + step).into()
            }
            other => other,
        }
    }
}

impl From<TableError> for Failure {
    fn from(error: TableError) -> Self {
        match error {
            TableError::Usage(message) => Self::Usage(message),
            TableError::Data(message) => Self::Data(message),
            TableError::Io { .. } => Self::data(error.to_string()),
        }
    }
}
