//! Reads users' tables into panels. `docs/input.md` gives the rules.
//!
//! ```
//! use hmm_cli::table::{DataOptions, FamilyKind, read_bytes};
//!
//! let data = read_bytes(b"wet\nyes\nno\nNA\nyes\n", &DataOptions::default())?;
//! assert_eq!(data.schema.channels[0].family, FamilyKind::Bernoulli);
//! assert_eq!(data.counts().missing, 1);
//! # Ok::<(), hmm_cli::table::TableError>(())
//! ```

mod cell;
mod coding;
mod column;
mod dataset;
mod describe;
mod error;
mod header;
mod ids;
mod layout;
mod levels;
pub mod limits;
mod long;
mod names;
mod number;
mod options;
mod packed;
mod rows;
mod schema;
mod step;
mod suspects;
mod time;
mod timeline;
mod wide;

use std::borrow::Cow;
use std::io::Read;
use std::path::Path;

pub use dataset::{Counts, Dataset, Layout};
pub use error::TableError;
pub use number::Decimal;
pub use options::{ColumnRange, DataOptions, Trials, ValueColumn};
pub use schema::{ChannelSchema, FamilyKind, Schema};
pub use step::Step;

use layout::{Plan, Values};
use rows::Text;

use crate::output::{shell, terminal};

type Result<T> = std::result::Result<T, TableError>;

/// Reads a file, or standard input if the path is `-`.
pub fn read(path: impl AsRef<Path>, options: &DataOptions) -> Result<Dataset> {
    let path = path.as_ref();
    read_for(&["hmm", "fit", &shell::path_word(path)].map(String::from), path, options)
}

/// [`read`], where a message that suggests data options puts them after the words of `command`.
pub fn read_for(command: &[String], path: &Path, options: &DataOptions) -> Result<Dataset> {
    Request { options, schema: None, command }.read(load(path)?.into())
}

/// Reads new data with the channels, levels and step of a fitted model.
pub fn read_like(
    path: impl AsRef<Path>,
    options: &DataOptions,
    schema: &Schema,
) -> Result<Dataset> {
    Request { options, schema: Some(schema), command: &[] }.read(load(path.as_ref())?.into())
}

/// [`read`] for a table in memory.
pub fn read_bytes(bytes: &[u8], options: &DataOptions) -> Result<Dataset> {
    let command = &["hmm", "fit", "DATA"].map(String::from);
    Request { options, schema: None, command }.read(bytes.into())
}

/// [`read_like`] for a table in memory.
pub fn read_bytes_like(bytes: &[u8], options: &DataOptions, schema: &Schema) -> Result<Dataset> {
    Request { options, schema: Some(schema), command: &[] }.read(bytes.into())
}

fn load(path: &Path) -> Result<Vec<u8>> {
    let bytes = if path == "-" {
        let mut bytes = Vec::new();
        std::io::stdin().read_to_end(&mut bytes).map(|_| bytes)
    } else {
        std::fs::read(path)
    };
    bytes
        .map_err(|cause| TableError::Io { path: terminal::escaped(&path.to_string_lossy()), cause })
}

/// What the caller asked for.
#[derive(Clone, Copy)]
struct Request<'a> {
    options: &'a DataOptions,
    schema: Option<&'a Schema>,
    /// The words that go before suggested options.
    command: &'a [String],
}

impl Request<'_> {
    fn read(self, bytes: Cow<[u8]>) -> Result<Dataset> {
        self.options.check()?;
        let text = Text::decode(&bytes, self.options)?;
        let plan = Plan::new(&text, self)?;
        // The cells are gathered first, so that the text is freed before the panel is built.
        let dataset = match &plan.values {
            Values::Long(columns) => {
                let cells = long::Cells::gather(&text, &plan, columns, self)?;
                drop(text);
                drop(bytes);
                cells.into_dataset(&plan, self)?
            }
            Values::Wide(range) => wide::read(&text, &plan, range.as_deref(), self)?,
        };
        if self.schema.is_none() {
            dataset.check_fittable()?;
        }
        Ok(dataset)
    }

    /// An indented line to paste: the user's options, after a change.
    fn suggest(self, change: impl FnOnce(&mut DataOptions)) -> String {
        let mut options = self.options.clone();
        change(&mut options);
        let words = [self.command, &options.arguments()].concat();
        format!("\n  {}", shell::command_line(&words))
    }

    /// The fitted model's step, unless the user gives another.
    fn inherited_step(self) -> Option<Step> {
        self.schema?.step.filter(|_| self.options.step.is_none())
    }
}
