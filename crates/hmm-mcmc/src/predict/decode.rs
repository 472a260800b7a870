//! State probabilities and the most probable path.

use std::ops::Range;

use hmm_core::{Error, Model, Panel, Parameters, simplex};
use rayon::prelude::*;

use super::draws::{check_states, mean_states, step_cost, thin};
use super::sequences::{engine_for, renumber};

/// Nanoseconds of work that the draws are thinned to.
const BUDGET: f64 = 2e9;
/// A block is closed once its tables have this many entries.
const BLOCK_ENTRIES: usize = 1 << 15;

/// The decoded states of some consecutive sequences, end to end.
#[derive(Clone, Debug, PartialEq)]
pub struct Decoded {
    /// The sequences.
    pub sequences: Range<usize>,
    /// The state, from 0, at each step of the most probable path.
    pub viterbi: Vec<u8>,
    /// P(state | the whole sequence): a row a step and a column a state.
    pub smoothed: Vec<f64>,
    /// P(state | the sequence so far), in the same shape.
    pub filtered: Vec<f64>,
}

/// Decodes every sequence and hands the results to `visit` in order, a block at a time.
///
/// Probabilities are averaged over 20 to 1,000 of `draws`, which must be labelled like `mode`. The
/// path is the most probable under `mode`. Memory grows only with the longest sequence.
///
/// ```
/// use hmm_core::{Error, Model, Panel, Parameters, family::Bernoulli};
///
/// let panel = Panel::from_sequences(&[[0, 0, 1, 1, 1]])?;
/// let model = Model::new(Bernoulli::default());
/// let fixed = [Parameters::new(&model, &[0.5, 0.5], &[[0.9, 0.1], [0.2, 0.8]], &[[0.1], [0.9]])?];
/// hmm_mcmc::predict::decode(&panel, &model, &fixed, &fixed[0], |block| {
///     assert_eq!(block.viterbi, [0, 0, 1, 1, 1]);
///     Ok::<(), Error>(())
/// })?;
/// # Ok::<(), Error>(())
/// ```
pub fn decode<E: From<Error>>(
    panel: &Panel,
    model: &Model,
    draws: &[Parameters],
    mode: &Parameters,
    mut visit: impl FnMut(Decoded) -> Result<(), E>,
) -> Result<(), E> {
    model.check(panel)?;
    check_states(draws, mode.states())?;
    let cost = panel.steps() as f64 * step_cost(model, mean_states(draws)?);
    let draws = thin(draws, BUDGET / cost, 20, 1000);
    for wave in blocks(panel, BLOCK_ENTRIES / mode.states()).chunks(rayon::current_num_threads()) {
        let decode = |block: &Range<usize>| {
            decode_block(panel, model, &draws, mode, block.clone())
                .map_err(|error| renumber(error, |sequence| block.start + sequence))
        };
        for block in wave.par_iter().map(decode).collect::<Vec<_>>() {
            visit(block?)?;
        }
    }
    Ok(())
}

fn blocks(panel: &Panel, steps: usize) -> Vec<Range<usize>> {
    let mut blocks: Vec<Range<usize>> = Vec::new();
    for (sequence, (span, _)) in panel.spans().enumerate() {
        match blocks.last_mut() {
            Some(last) if span.start - panel.span(last.start).start < steps => last.end += 1,
            _ => blocks.push(sequence..sequence + 1),
        }
    }
    blocks
}

fn decode_block(
    panel: &Panel,
    model: &Model,
    draws: &[&Parameters],
    mode: &Parameters,
    sequences: Range<usize>,
) -> Result<Decoded, Error> {
    let mut engine = engine_for(panel, model, sequences.clone())?;
    let viterbi = engine.viterbi(mode)?;
    let entries = viterbi.len() * mode.states();
    let (mut filtered, mut smoothed) = (vec![0.0; entries], vec![0.0; entries]);
    for draw in draws {
        engine.add_state_probabilities(draw, &mut filtered, &mut smoothed)?;
    }
    for table in [&mut filtered, &mut smoothed] {
        for row in table.chunks_exact_mut(mode.states()) {
            simplex::normalize(row);
        }
    }
    Ok(Decoded { sequences, viterbi, smoothed, filtered })
}
