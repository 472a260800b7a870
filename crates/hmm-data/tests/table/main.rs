//! Tests of the table reader.

mod forms;
mod frames;
mod new_data;
mod support;
mod times;
mod values;
