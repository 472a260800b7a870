//! Tests of the library as a front end uses it.

mod context;
mod failures;
mod folders;
mod memory;
mod support;
