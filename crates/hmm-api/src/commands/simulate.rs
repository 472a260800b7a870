//! Data from a model file, as CSV.

use std::io::Write;

use hmm_core::{Generator, Slope, random};
use hmm_data::{Clock, CovariateSchema, DataOptions, Dataset, Message, Origin, Table, limits};
use hmm_sim::Simulator;

use super::predict::pass_on_notes;
use crate::output::simulated::Writer;
use crate::{Context, Failure, ModelFile, fresh_seed};

/// What to draw from a model file.
#[derive(Clone, Copy, Debug)]
pub struct Simulation<'a> {
    /// The sequences.
    pub design: Design<'a>,
    /// The trials of binomial channels, in place of the model file's.
    pub trials: Option<u64>,
    /// Without one, a seed is drawn and named in a note.
    pub seed: Option<u64>,
}

/// The sequences to simulate.
#[derive(Clone, Copy, Debug)]
pub enum Design<'a> {
    /// Sequences of one length, whose times count from 1.
    Even {
        /// Their number.
        sequences: u64,
        /// The steps in each.
        length: u64,
    },
    /// Those of a long table, with its covariates.
    Table(Table<'a>, &'a DataOptions),
}

fn misuse(marked: &str) -> Failure {
    Failure::Usage(Message::marked(marked))
}

fn generator(seed: Option<u64>, context: &Context) -> Generator {
    let seed = seed.unwrap_or_else(|| {
        let seed = fresh_seed();
        context.note(Message::marked(&format!("drew a seed; repeat this with `seed {seed}`")));
        seed
    });
    random::stream(seed, &[])
}

impl ModelFile {
    /// Writes simulated data: `id`, `time`, `state`, a column a channel, then those of any covariates.
    pub fn simulate(
        &self,
        wanted: &Simulation,
        out: &mut dyn Write,
        context: &Context,
    ) -> Result<(), Failure> {
        let simulator = self.simulator(wanted.trials)?;
        match wanted.design {
            Design::Table(table, options) => {
                let design = hmm_data::read_covariates(table, options, &self.schema)?;
                pass_on_notes(&design, context);
                self.follow(&design, &simulator, &mut generator(wanted.seed, context), out, context)
            }
            Design::Even { sequences, length } => {
                let covariates = self.covariates_of_time(length, context)?;
                let rng = &mut generator(wanted.seed, context);
                let mut writer = Writer::new(&self.schema, None, out, context)?;
                (1..=sequences).try_for_each(|id| {
                    self.draw_sequence(id, length, &covariates, &simulator, rng, &mut writer)
                })
            }
        }
    }

    fn simulator(&self, trials: Option<u64>) -> Result<Simulator<'_>, Failure> {
        if trials.is_some_and(|trials| !(1..=limits::COUNT).contains(&trials)) {
            return Err(misuse(&format!("`trials` must be from 1 to {}", limits::COUNT)));
        }
        let mut simulator = Simulator::new(&self.model, &self.parameters);
        for (index, channel) in self.schema.channels.iter().enumerate() {
            if channel.family.needs_trials() {
                let unknown = || {
                    misuse(&format!(
                        "the {} channel {:?} needs `trials N`",
                        channel.family, channel.name
                    ))
                };
                simulator =
                    simulator.with_trials(index, trials.or(channel.trials).ok_or_else(unknown)?);
            }
        }
        Ok(simulator)
    }

    /// The covariates at the times 1 to `length`, if they need no table.
    fn covariates_of_time(&self, length: u64, context: &Context) -> Result<Vec<Vec<f64>>, Failure> {
        if !self.model.terms().are_none() && length > limits::STEPS as u64 {
            return Err(misuse(&format!("with this model, `length` is at most {}", limits::STEPS)));
        }
        let mut columns = Vec::new();
        for covariate in &self.schema.covariates {
            if let Some([first, last]) = self.distant_span(covariate) {
                context.note(
                    "the drift runs once over the times of the fitted data in each sequence.",
                );
                let share = |step: u64| (step as f64 + 0.5) / length as f64;
                columns
                    .push((0..length).map(|step| first + share(step) * (last - first)).collect());
                continue;
            }
            if !matches!(covariate.origin, Origin::Time(Clock::Steps | Clock::Numbers)) {
                let name = &covariate.name;
                return Err(misuse(&format!(
                    "the model's covariate {name:?} needs `covariates TABLE`"
                )));
            }
            columns
                .extend(covariate.code(&(1..=length).map(|time| time as f64).collect::<Vec<_>>()));
        }
        Ok(columns)
    }

    /// About the first and last times that a drift was fitted to, unless they count from near 1 as those
    /// of a simulation do. Carried back to time 1, a drift over years or dates would give nonsense.
    fn distant_span(&self, covariate: &CovariateSchema) -> Option<[f64; 2]> {
        let mut slopes = self.model.terms().channels.iter().flat_map(|own| &own.slopes);
        let is_its =
            |slope: &&Slope| covariate.is_drift() && slope.covariate.name == covariate.name;
        let fitted = &slopes.find(is_its)?.covariate;
        // Even times reach √3 sds to each side of their mean.
        let reach = 3_f64.sqrt() * fitted.scale;
        let is_distant = match covariate.origin {
            Origin::Time(Clock::Numbers) => (fitted.centre - 1.0).abs() > 2.0 * reach,
            ref origin => *origin == Origin::Time(Clock::Dates),
        };
        is_distant.then_some([fitted.centre - reach, fitted.centre + reach])
    }

    /// The sequence of a plain model is written as it is drawn, so it may have any length.
    fn draw_sequence(
        &self,
        id: u64,
        length: u64,
        covariates: &[Vec<f64>],
        simulator: &Simulator,
        rng: &mut Generator,
        writer: &mut Writer,
    ) -> Result<(), Failure> {
        if self.model.terms().are_none() {
            let (mut previous, mut values) = (None, vec![0.0; self.schema.channels.len()]);
            for time in 1..=length {
                let state = *previous.insert(simulator.step(previous, rng, &mut values));
                writer.numbered(id, time).values(state, values.iter().copied()).end()?;
            }
            return Ok(());
        }
        let drawn = simulator.panel_with(&[length as usize], covariates.to_vec(), rng)?;
        for step in 0..drawn.states.len() {
            writer.numbered(id, step as u64 + 1).drawn(&drawn, step).end()?;
        }
        Ok(())
    }

    fn follow(
        &self,
        design: &Dataset,
        simulator: &Simulator,
        rng: &mut Generator,
        out: &mut dyn Write,
        context: &Context,
    ) -> Result<(), Failure> {
        let lengths: Vec<usize> = design.panel.spans().map(|(span, _)| span.len()).collect();
        let drawn = (simulator.panel_with(&lengths, design.panel.covariates().to_vec(), rng))
            .map_err(|error| Failure::from(error).citing(design))?;
        let mut writer = Writer::new(&self.schema, Some(design), out, context)?;
        for step in 0..design.panel.steps() {
            writer.named(design, step).drawn(&drawn, step).covariates(step).end()?;
        }
        Ok(())
    }
}
