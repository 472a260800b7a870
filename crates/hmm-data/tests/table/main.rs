//! Tests of the table reader.

mod forms;
mod new_data;
mod support;
mod times;
mod values;
