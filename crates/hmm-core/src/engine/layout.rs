//! A panel rearranged for vector lanes: identical sequences collapsed, long ones cut into pieces,
//! and the rest sorted into batches of eight.

use std::hash::Hash;
use std::ops::Range;
use std::sync::OnceLock;

use rustc_hash::FxHashMap;

use super::observed::{Alphabet, Observed};
use super::symbols::{self, Run};
use super::words::Words;
use crate::simd::{LANES, Lanes};
use crate::{Channel, Model, Panel};

/// A sequence is cut if it is longer than two lanes' shares of the steps by so many, or longer
/// than `ALWAYS_CUT`.
const WORTH_CUTTING: usize = 40;
const ALWAYS_CUT: usize = 4096;
const LONGEST_PIECE: usize = 1024;
/// Where each step has weights of its own, shorter pieces keep them in cache.
const LONGEST_STEPWISE_PIECE: usize = 100;
/// The fewest rows worth a thread's while, and the most chunks.
const CHUNK_ROWS: usize = 2048;
const MAX_CHUNKS: usize = 64;

/// Up to eight sequences or pieces that advance together.
#[derive(Debug)]
pub(super) struct Batch {
    /// Its place among all rows.
    pub rows: Range<usize>,
    pub lengths: Lanes,
    pub weights: Lanes,
    /// The panel step at which each lane starts.
    pub origins: [usize; LANES],
    /// A bit for each lane that starts a sequence, and does not continue one.
    pub opening: u8,
    /// Its place in the layout's masks, if there are any.
    pub masks: Range<usize>,
}

#[derive(Debug)]
pub(super) struct Layout {
    /// The batches of cut sequences come first: piece `p` is lane `p % 8` of batch `p / 8`.
    pub batches: Vec<Batch>,
    /// The pieces of each cut sequence.
    pub series: Vec<Range<usize>>,
    /// The number of batches that hold pieces.
    pub linked: usize,
    /// Runs of batches, each one thread's job. They never depend on the number of threads.
    pub chunks: Vec<Range<usize>>,
    pub observed: Observed,
    /// For each batch and each symbol but the first, a byte a row with a bit for each lane that has it.
    pub masks: Vec<u8>,
    /// The steps and the total weight of each distinct sequence, in the panel's order.
    pub distinct: Vec<(Range<usize>, u64)>,
    /// Each collapsed sequence, and the one that stands for it.
    pub copies: Vec<(usize, usize)>,
    /// The sum of the log densities' constants.
    pub log_constant: f64,
    /// The [cost](crate::Family::cost) of one state's density at one step.
    pub emission_cost: f64,
    /// Planned when first needed.
    words: OnceLock<Option<Words>>,
}

/// What becomes of weights and of identical sequences.
#[derive(Clone, Copy)]
pub(super) enum Copies {
    Merged,
    /// Each sequence stands alone and counts once.
    Ignored,
}

/// What one lane holds.
#[derive(Clone)]
struct Piece {
    steps: Range<usize>,
    weight: u64,
    opens: bool,
}

impl Layout {
    pub fn new(panel: &Panel, model: &Model, copies: Copies) -> Self {
        let terms = model.terms();
        let keys = if terms.are_stepwise() { None } else { symbols::keys(panel) };
        let once = |(steps, _)| Piece { steps, weight: 1, opens: true };
        let (mut whole, copies) = match (copies, &keys) {
            (Copies::Ignored, _) => (panel.spans().map(once).collect(), Vec::new()),
            (_, Some((keys, _))) => {
                collapse(panel, |steps| bytemuck::cast_slice::<_, u8>(&keys[steps]))
            }
            (_, None) => collapse(panel, |steps| Run(panel, steps)),
        };
        let distinct: Vec<_> =
            whole.iter().map(|piece| (piece.steps.clone(), piece.weight)).collect();
        let steps: usize = whole.iter().map(|piece| piece.steps.len()).sum();
        let share = steps.div_ceil(LANES);
        // A subject's level spans its sequence, and long histories would make the pieces' matrices too large.
        let can_cut = !terms.has_subjects() && terms.noise_order() <= 1;
        // Copies of a sequence need a path each, which pieces tied at their ends cannot give.
        let is_long = |piece: &mut Piece| {
            can_cut
                && piece.weight == 1
                && piece.steps.len() > (2 * share + WORTH_CUTTING).min(ALWAYS_CUT)
        };
        let long: Vec<Piece> = whole.extract_if(.., is_long).collect();
        let piece_length = piece_length(
            share,
            &long,
            if terms.are_stepwise() { LONGEST_STEPWISE_PIECE } else { LONGEST_PIECE },
        );
        let (mut pieces, mut series) = (Vec::new(), Vec::new());
        for Piece { steps, .. } in long {
            let first = pieces.len();
            let cut = |start: usize| Piece {
                steps: start..steps.end.min(start + piece_length),
                weight: 1,
                opens: start == steps.start,
            };
            pieces.extend(steps.clone().step_by(piece_length).map(cut));
            series.push(first..pieces.len());
        }
        whole.sort_by_key(|piece| std::cmp::Reverse((piece.steps.len(), piece.weight)));

        if terms.has_subjects() {
            whole = whole.into_iter().flat_map(|piece| std::iter::repeat_n(piece, LANES)).collect();
        }
        let mut rows = 0;
        let mut batches: Vec<Batch> = pieces
            .chunks(LANES)
            .chain(whole.chunks(LANES))
            .map(|lanes| Batch::new(lanes, &mut rows))
            .collect();
        let linked = pieces.len().div_ceil(LANES);
        let observed = Observed::new(panel, keys, &batches, rows);
        let masks = observed.mask(&mut batches);
        let log_constant = match &observed {
            Observed::Symbols { alphabet, .. } => {
                log_constant(model, &alphabet.channels, 0..alphabet.symbols, |symbol| {
                    alphabet.frequencies[symbol]
                })
            }
            Observed::Cells(_) => distinct
                .iter()
                .map(|(steps, weight)| {
                    log_constant(model, panel.channels(), steps.clone(), |_| *weight as f64)
                })
                .sum(),
        };
        Self {
            chunks: chunk(&batches, rows),
            emission_cost: super::costs::of_emission(model),
            batches,
            series,
            linked,
            observed,
            masks,
            distinct,
            copies,
            log_constant,
            words: OnceLock::new(),
        }
    }

    pub fn alphabet(&self) -> Option<&Alphabet> {
        if let Observed::Symbols { alphabet, .. } = &self.observed { Some(alphabet) } else { None }
    }

    /// The size of the alphabet, or 0 if there is none.
    pub fn symbols(&self) -> usize {
        self.alphabet().map_or(0, |alphabet| alphabet.symbols)
    }

    /// The number of rows that hold pieces.
    pub fn linked_rows(&self) -> usize {
        self.batches[..self.linked].last().map_or(0, |batch| batch.rows.end)
    }

    pub fn words(&self) -> Option<&Words> {
        self.words.get_or_init(|| Words::new(self)).as_ref()
    }

    /// The symbols of the distinct sequences, uncut and end to end, and each one's place and weight.
    pub fn spell(&self) -> (Vec<u16>, Vec<(Range<usize>, f64)>) {
        let (mut text, mut sequences) = (Vec::new(), Vec::<(Range<usize>, f64)>::new());
        let Observed::Symbols { codes, .. } = &self.observed else { return (text, sequences) };
        for batch in &self.batches {
            for lane in (0..LANES).filter(|&lane| batch.weights.0[lane] > 0.0) {
                let start = text.len();
                text.extend(
                    codes[batch.rows.start..][..batch.lane(lane).len()].iter().map(|row| row[lane]),
                );
                match sequences.last_mut() {
                    Some((steps, _)) if !batch.opens(lane) => steps.end = text.len(),
                    _ => sequences.push((start..text.len(), batch.weights.0[lane])),
                }
            }
        }
        (text, sequences)
    }
}

impl Batch {
    fn new(pieces: &[Piece], next_row: &mut usize) -> Self {
        let first_row = *next_row;
        *next_row += pieces.iter().map(|piece| piece.steps.len()).max().unwrap_or(0);
        let mut batch = Self {
            rows: first_row..*next_row,
            lengths: Lanes::ZERO,
            weights: Lanes::ZERO,
            origins: [0; LANES],
            opening: u8::MAX,
            masks: 0..0,
        };
        for (lane, piece) in pieces.iter().enumerate() {
            batch.lengths.0[lane] = piece.steps.len() as f64;
            batch.weights.0[lane] = piece.weight as f64;
            batch.origins[lane] = piece.steps.start;
            batch.opening ^= u8::from(!piece.opens) << lane;
        }
        batch
    }

    pub fn opens(&self, lane: usize) -> bool {
        self.opening >> lane & 1 == 1
    }

    /// The panel steps of one lane.
    pub fn lane(&self, lane: usize) -> Range<usize> {
        self.origins[lane]..self.origins[lane] + self.lengths.0[lane] as usize
    }

    pub fn heaviest(&self) -> f64 {
        self.weights.0.iter().copied().fold(0.0, f64::max)
    }

    /// The length of a mask of its rows. Zeros after the last let them be counted in whole words.
    pub fn stride(&self) -> usize {
        self.rows.len().next_multiple_of(8) + 1
    }
}

/// Pieces share the steps evenly among the lanes. In small data they must not spill into a second batch.
fn piece_length(share: usize, long: &[Piece], longest: usize) -> usize {
    let pieces =
        |length: usize| long.iter().map(|piece| piece.steps.len().div_ceil(length)).sum::<usize>();
    let fitting = (share..=longest).find(|&length| pieces(length) <= LANES);
    fitting.unwrap_or_else(|| share.div_ceil(share.div_ceil(longest)))
}

/// The distinct sequences of positive weight, and which sequences were folded into which.
fn collapse<K: Hash + Eq>(
    panel: &Panel,
    key: impl Fn(Range<usize>) -> K,
) -> (Vec<Piece>, Vec<(usize, usize)>) {
    let (mut distinct, mut copies) = (Vec::<Piece>::new(), Vec::new());
    let mut seen = FxHashMap::default();
    for (sequence, (steps, weight)) in
        panel.spans().enumerate().filter(|(_, (_, weight))| *weight > 0)
    {
        // A long sequence gains more from being cut than from being collapsed.
        let fresh = (sequence, distinct.len());
        let (first, place) = if steps.len() > ALWAYS_CUT {
            fresh
        } else {
            *seen.entry(key(steps.clone())).or_insert(fresh)
        };
        if first == sequence {
            distinct.push(Piece { steps, weight, opens: true });
        } else {
            distinct[place].weight += weight;
            copies.push((sequence, first));
        }
    }
    (distinct, copies)
}

fn log_constant(
    model: &Model,
    channels: &[Channel],
    steps: Range<usize>,
    weight: impl Fn(usize) -> f64,
) -> f64 {
    let of_channel = |(slot, channel): (&crate::Slot, &Channel)| -> f64 {
        let cells = channel.all();
        let present = steps.clone().filter(|&step| !cells.values[step].is_nan());
        present
            .map(|step| {
                weight(step) * slot.family().log_constant(cells.values[step], cells.trials_at(step))
            })
            .sum()
    };
    model.slots().iter().zip(channels).map(of_channel).sum()
}

fn chunk(batches: &[Batch], rows: usize) -> Vec<Range<usize>> {
    let wanted = rows.div_ceil(MAX_CHUNKS).max(CHUNK_ROWS);
    let mut chunks: Vec<Range<usize>> = Vec::new();
    for (index, batch) in batches.iter().enumerate() {
        match chunks.last_mut() {
            Some(last) if batch.rows.start - batches[last.start].rows.start < wanted => {
                last.end = index + 1
            }
            _ => chunks.push(index..index + 1),
        }
    }
    chunks
}
