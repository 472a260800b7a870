//! The hmm command: how many hidden states are in this data, and what are they?.

pub mod table;
