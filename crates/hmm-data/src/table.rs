//! The way in: from any kind of table to a dataset.

use std::io::Read;
use std::path::{Path, PathBuf};

use super::layout::{Plan, Source, Values};
use super::rows::Text;
use super::{Coding, CovariateSchema, Wanted};
use super::{DataOptions, Dataset, Frame, Request, Result, Schema, TableError, long, text, wide};

/// Where observations come from. Paths, bytes and frames convert into it.
#[derive(Clone, Copy, Debug)]
pub enum Table<'a> {
    /// A CSV file.
    File(&'a Path),
    /// CSV on the process's standard input.
    StandardInput,
    /// CSV in memory.
    Csv(&'a [u8]),
    /// Typed columns.
    Frame(&'a Frame<'a>),
}

macro_rules! table_from {
    ($($source:ty => $kind:ident),*) => {$(
        impl<'a> From<&'a $source> for Table<'a> {
            fn from(source: &'a $source) -> Self {
                Self::$kind(source.as_ref())
            }
        }
    )*};
}

table_from!(str => File, String => File, Path => File, PathBuf => File, [u8] => Csv);

impl<'a, const N: usize> From<&'a [u8; N]> for Table<'a> {
    fn from(bytes: &'a [u8; N]) -> Self {
        Self::Csv(bytes)
    }
}

impl<'a> From<&'a Frame<'a>> for Table<'a> {
    fn from(frame: &'a Frame<'a>) -> Self {
        Self::Frame(frame)
    }
}

/// Reads data to fit a model to.
pub fn read<'a>(table: impl Into<Table<'a>>, options: &DataOptions) -> Result<Dataset> {
    read_with(table, options, &Wanted::default())
}

/// The same with covariates.
pub fn read_with<'a>(
    table: impl Into<Table<'a>>,
    options: &DataOptions,
    wanted: &Wanted,
) -> Result<Dataset> {
    let dataset = table.into().read(Request { wanted, ..Request::new(options, None) })?;
    dataset.check_fittable()?;
    Ok(dataset)
}

/// Reads new data with the channels, covariates, levels and step of a fitted model.
pub fn read_like<'a>(
    table: impl Into<Table<'a>>,
    options: &DataOptions,
    schema: &Schema,
) -> Result<Dataset> {
    table.into().read(Request::new(options, Some(schema)))
}

/// Reads a long table of a model's covariates, with no observations: the panel's one channel is missing
/// throughout. A column that is only squared or cycled is also added as it is, after the model's own.
pub fn read_covariates<'a>(
    table: impl Into<Table<'a>>,
    options: &DataOptions,
    schema: &Schema,
) -> Result<Dataset> {
    let mut design = Schema { channels: Vec::new(), ..schema.clone() };
    for covariate in &schema.covariates {
        let keeps_it = |other: &CovariateSchema| {
            other.origin == covariate.origin
                && matches!(other.coding, Coding::Plain | Coding::Indicators(_))
        };
        if let Some(name) = covariate.column().filter(|_| !design.covariates.iter().any(keeps_it)) {
            let origin = covariate.origin.clone();
            design.covariates.push(CovariateSchema {
                name: name.into(),
                origin,
                coding: Coding::Plain,
            });
        }
    }
    read_design(table.into(), &options.for_covariates(), &design, false)
}

/// `schema` has no channels.
pub(super) fn read_design(
    table: Table,
    options: &DataOptions,
    schema: &Schema,
    has_optional_keys: bool,
) -> Result<Dataset> {
    table.read(Request { has_optional_keys, ..Request::new(options, Some(schema)) })
}

impl Table<'_> {
    fn read(self, request: Request) -> Result<Dataset> {
        request.options.check()?;
        let unreadable = |path: &Path, cause| TableError::Io { path: text::path(path), cause };
        let bytes = match self {
            Self::Frame(frame) => return build(frame, request),
            Self::Csv(bytes) => bytes.into(),
            Self::File(path) => std::fs::read(path).map_err(|why| unreadable(path, why))?.into(),
            Self::StandardInput => {
                let mut bytes = Vec::new();
                let read = std::io::stdin().read_to_end(&mut bytes);
                read.map_err(|cause| unreadable(Path::new("-"), cause))?;
                bytes.into()
            }
        };
        build(Text::decode(bytes, request.options)?, request)
    }
}

/// The cells are gathered first, so that a file's text is freed before the panel is built.
fn build(source: impl Source, request: Request) -> Result<Dataset> {
    let plan = Plan::new(&source, request)?;
    match &plan.values {
        Values::Long(columns) => {
            let cells = long::Cells::gather(&source, &plan, columns, request)?;
            drop(source);
            cells.into_dataset(&plan, request)
        }
        Values::Wide(columns) => wide::read(source, &plan, columns.as_deref(), request),
    }
}
