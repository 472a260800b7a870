//! Turns a table into a dataset for a hidden Markov model: finds its sequences, sorts them by time,
//! fills the gaps, and codes each channel. A CSV file and a [`Frame`] of typed columns go through the
//! same rules, which `docs/input.md` gives.
//!
//! ```
//! use hmm_data::{Column, DataOptions, FamilyKind, Frame, read};
//!
//! let data = read(b"wet\nyes\nno\nNA\nyes\n", &DataOptions::default())?;
//! assert_eq!(data.schema.channels[0].family, FamilyKind::BERNOULLI);
//! assert_eq!(data.counts().missing, 1);
//!
//! let frame = Frame::new([
//!     ("year", Column::integers(vec![2001, 2002, 2004])),
//!     ("depth", Column::numbers(vec![0.5, 1.7, 0.2])),
//! ])?;
//! let (values, time) = (vec!["depth".into()], Some("year".into()));
//! let data = read(&frame, &DataOptions { values, time, ..DataOptions::default() })?;
//! assert_eq!(data.inserted, 1);
//! # Ok::<(), hmm_data::TableError>(())
//! ```

mod cell;
mod choice;
mod coding;
mod column;
mod covariate;
mod dataset;
mod describe;
mod error;
mod family;
mod file;
mod frame;
mod future;
mod header;
mod ids;
mod layout;
mod levels;
pub mod limits;
mod long;
mod message;
mod names;
mod notation;
mod number;
mod options;
mod packed;
mod request;
mod rows;
mod schema;
mod step;
mod suspects;
mod table;
mod table_row;
pub mod text;
mod time;
mod timeline;
mod wide;

pub use choice::FamilyChoice;
pub use covariate::{Clock, Coding, CovariateSchema, Origin, Wanted};
pub use dataset::{Counts, Dataset, Layout};
use error::Result;
pub use error::TableError;
pub use family::FamilyKind;
pub use frame::{Column, Frame};
pub use future::{Future, Outlook};
pub use hmm_core;
pub use message::{Message, NamedOption, Remedy};
pub use number::Decimal;
pub use options::{ColumnRange, DataOptions, Trials, ValueColumn};
use request::Request;
pub use schema::{ChannelSchema, Schema};
pub use step::Step;
pub use table::{Table, read, read_covariates, read_like, read_with};
