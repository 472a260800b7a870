//! Decoded states as CSV.

use std::io::Write;

use hmm_core::{Model, Parameters};
use hmm_data::Dataset;
use hmm_mcmc::predict::{self, Decoded};

use super::csv::Row;
use crate::Failure;

/// Streams `id,time,viterbi,smoothed_1..K,filtered_1..K`, given relabelled draws and their best mode.
pub fn write(
    out: &mut dyn Write,
    data: &Dataset,
    model: &Model,
    draws: &[Parameters],
    mode: &Parameters,
) -> Result<(), Failure> {
    let (states, mut row) = (mode.states(), Row::default());
    let write_block = |block: Decoded| -> Result<(), Failure> {
        if block.sequences.start == 0 {
            row.text("id").text("time").text("viterbi");
            for kind in ["smoothed", "filtered"] {
                for state in 1..=states {
                    row.text(&format!("{kind}_{state}"));
                }
            }
            row.end(out)?;
        }
        let probabilities = block.smoothed.chunks(states).zip(block.filtered.chunks(states));
        let mut steps = block.viterbi.iter().zip(probabilities);
        for sequence in block.sequences {
            let (id, positions) = (data.id(sequence), 0..data.panel.span(sequence).len());
            for (position, (&state, (smoothed, filtered))) in positions.zip(&mut steps) {
                row.text(&id).text(&data.time(sequence, position)).ordinal(state.into());
                row.numbers(smoothed).numbers(filtered).end(out)?;
            }
        }
        Ok(())
    };
    predict::decode(&data.panel, model, draws, mode, write_block)
        .map_err(|failure| failure.citing(data))
}
