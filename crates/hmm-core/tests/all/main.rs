//! The crate's tests, in one binary so that they build quickly.

mod enumeration;
mod extremes;
mod families;
mod gaussian_defaults;
mod markov;
mod model;
mod reference;
mod registry;
mod resources;
mod series;
mod support;
mod terms;
mod with_terms;
