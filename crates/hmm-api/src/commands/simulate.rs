//! Data from a model file, as CSV.

use std::io::Write;

use hmm_core::{Generator, random};
use hmm_data::{Message, Schema, limits};
use hmm_sim::{Simulated, Simulator};

use crate::output::csv::Row;
use crate::{Context, Failure, ModelFile, fresh_seed};

/// What to draw from a model file.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Simulation {
    /// The number of sequences.
    pub sequences: u64,
    /// The steps in each.
    pub length: u64,
    /// The trials of binomial channels, in place of the model file's.
    pub trials: Option<u64>,
    /// Without one, a seed is drawn and named in a note.
    pub seed: Option<u64>,
}

impl ModelFile {
    /// Writes simulated data: `id`, `time`, `state`, then a column a channel.
    pub fn simulate(
        &self,
        wanted: &Simulation,
        out: &mut dyn Write,
        context: &Context,
    ) -> Result<(), Failure> {
        if wanted.trials.is_some_and(|trials| !(1..=limits::COUNT).contains(&trials)) {
            let range = format!("`trials` must be from 1 to {}", limits::COUNT);
            return Err(Failure::Usage(Message::marked(&range)));
        }
        let Self { schema, model, parameters } = self;
        let mut simulator = Simulator::new(model, parameters);
        for (index, channel) in schema.channels.iter().enumerate() {
            if channel.family.needs_trials() {
                let trials = wanted.trials.or(channel.trials).ok_or_else(|| {
                    let name = &channel.name;
                    Failure::Usage(Message::marked(&format!(
                        "the binomial channel {name:?} needs `trials N`"
                    )))
                })?;
                simulator = simulator.with_trials(index, trials);
            }
        }
        let seed = wanted.seed.unwrap_or_else(fresh_seed);
        if wanted.seed.is_none() {
            context.note(Message::marked(&format!("drew a seed; repeat this with `seed {seed}`")));
        }
        let mut rng = random::stream(seed, &[]);
        let (mut row, mut values) = (header(schema, context), vec![0.0; schema.channels.len()]);
        row.end(out)?;
        for id in 1..=wanted.sequences {
            let mut sequence = Source::new(self, &simulator, wanted.length, &mut rng)?;
            for time in 1..=wanted.length {
                let state = sequence.next(&mut rng, &mut values);
                row.number(id as f64).number(time as f64).ordinal(state);
                for (channel, &value) in schema.channels.iter().zip(&values) {
                    match channel.levels.get(value as usize) {
                        Some(level) => row.text(level),
                        None => row.number(value),
                    };
                }
                row.end(out)?;
            }
        }
        Ok(())
    }
}

/// One sequence. That of a plain model is drawn as it is written, so it may have any length.
enum Source<'a> {
    Stepwise { simulator: &'a Simulator<'a>, previous: Option<usize> },
    Whole { drawn: Simulated, step: usize },
}

impl<'a> Source<'a> {
    fn new(
        file: &ModelFile,
        simulator: &'a Simulator<'a>,
        length: u64,
        rng: &mut Generator,
    ) -> Result<Self, Failure> {
        if file.model.terms().are_none() {
            return Ok(Self::Stepwise { simulator, previous: None });
        }
        if length > limits::STEPS as u64 {
            let cause = format!("with this model, `length` is at most {}", limits::STEPS);
            return Err(Failure::Usage(Message::marked(&cause)));
        }
        Ok(Self::Whole { drawn: simulator.panel(&[length as usize], rng)?, step: 0 })
    }

    /// Returns the next state, and writes its values.
    fn next(&mut self, rng: &mut Generator, values: &mut [f64]) -> usize {
        match self {
            Self::Stepwise { simulator, previous } => {
                *previous.insert(simulator.step(*previous, rng, values))
            }
            Self::Whole { drawn, step } => {
                for (value, channel) in values.iter_mut().zip(drawn.panel.channels()) {
                    *value = channel.values()[*step];
                }
                *step += 1;
                drawn.states[*step - 1].into()
            }
        }
    }
}

/// A channel keeps its name even if it is `id`, `time` or `state`.
fn header(schema: &Schema, context: &Context) -> Row {
    let names = || schema.channels.iter().map(|channel| &channel.name);
    let mut row = Row::default();
    for usual in ["id", "time", "state"] {
        let mut name = usual.to_string();
        while names().any(|taken| taken.trim().eq_ignore_ascii_case(&name)) {
            name.insert_str(0, "simulated_");
        }
        if name != usual {
            context.note(format!("a channel is named {usual}, so that column is {name}"));
        }
        row.text(&name);
    }
    for name in names() {
        row.text(name);
    }
    row
}
