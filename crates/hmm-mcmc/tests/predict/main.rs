//! Prediction against enumeration, closed forms and simulated data.

mod checks;
mod coverage;
mod enumeration;
mod long_run;
mod support;
mod terms;
