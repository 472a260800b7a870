//! Tests of the table reader.

mod covariates;
mod forms;
mod frames;
mod new_data;
mod support;
mod times;
mod values;
