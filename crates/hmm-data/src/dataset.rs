//! A panel, with what is needed to speak of it in the user's terms.

use std::borrow::Cow;

use hmm_core::Panel;
use serde::{Deserialize, Serialize};

use super::error::{misuse, quoted, refuse};
use super::names::Names;
use super::table_row::Numbering;
use super::timeline::Timeline;
use super::{Clock, Message, Result, Schema, TableError, limits};

/// How a table holds its sequences.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Layout {
    /// One observation a row.
    Long,
    /// One sequence a row.
    Wide,
}

/// A table as it was read. It needs the file no more.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Dataset {
    /// The observations. Levels are coded 0, 1, ..., and a binomial channel has its trials.
    #[serde(with = "super::packed")]
    pub panel: Panel,
    /// The name, family and coding of each channel, and the time step.
    pub schema: Schema,
    /// The layout of the file.
    pub layout: Layout,
    /// The number of missing steps inserted for skipped times, weights aside.
    pub inserted: usize,
    /// What the user should know of how the file was read, as sentences.
    pub notes: Vec<String>,
    pub(super) origins: Origins,
}

/// Where the steps came from.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Origins {
    /// Empty if the sequences are just numbered.
    pub ids: Names,
    /// Long: one a step, 0 if inserted. Wide: one a sequence.
    pub lines: Vec<u32>,
    #[serde(default)]
    pub numbering: Numbering,
    /// Long: of the whole panel. Wide: of the columns.
    pub timeline: Timeline,
    /// Wide: the name of each step's column, unless the step was inserted.
    pub columns: Vec<Option<String>>,
}

/// The size of a dataset, with each sequence counted as often as its weight.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Counts {
    /// Sequences.
    pub sequences: u64,
    /// Steps at which some channel is present.
    pub observations: u64,
    /// Missing cells in all channels, those of inserted steps included.
    pub missing: u64,
}

impl Dataset {
    /// The id of a sequence; its number from 1 if the table has no ids.
    pub fn id(&self, sequence: usize) -> Cow<'_, str> {
        self.origins.ids.get(sequence).map_or_else(|| (sequence + 1).to_string().into(), Cow::from)
    }

    /// The time at a position (from 0) of a sequence, written as in the file.
    ///
    /// The position may lie past the end. Where no step tells such a time, it is empty. A table
    /// without times counts from 1.
    ///
    /// # Panics
    /// If there is no such sequence.
    pub fn time(&self, sequence: usize, position: usize) -> String {
        let Origins { timeline, columns, .. } = &self.origins;
        match (self.layout, columns.get(position)) {
            (Layout::Long, ..) => timeline.label(self.panel.span(sequence), position),
            (_, Some(Some(name))) => name.clone(),
            (_, None) if timeline.step.is_none() && !columns.is_empty() => String::new(),
            _ => timeline.label(0..columns.len(), position),
        }
    }

    pub(super) fn has_ids(&self) -> bool {
        self.origins.ids.len() > 0
    }

    /// How the table counts time.
    pub(super) fn clock(&self) -> Clock {
        self.origins.timeline.clock()
    }

    /// The [time](Self::time) as a number, if the table can tell it by this clock.
    pub(super) fn moment(&self, clock: Clock, sequence: usize, position: usize) -> Option<f64> {
        let Origins { timeline, columns, .. } = &self.origins;
        match self.layout {
            _ if clock == Clock::Steps => Some(position as f64 + 1.0),
            _ if clock != self.clock() => None,
            Layout::Long => timeline.moment(self.panel.span(sequence), position),
            Layout::Wide => timeline.moment(0..columns.len(), position),
        }
    }

    /// The error for one of the panel's covariates that is missing at a step, or as an offset is not above 0.
    ///
    /// # Panics
    /// If there is no such covariate or step.
    pub fn unusable_covariate(&self, place: usize, step: usize) -> TableError {
        let (covariate, value) =
            (self.schema.covariate_at(place), self.panel.covariates()[place][step]);
        let name = quoted(covariate.column().unwrap_or(&covariate.name));
        let row = (0..=step).rfind(|&earlier| self.line(earlier).is_some()).unwrap_or(step);
        let at = self.cite(row);
        TableError::Data(Message::from(match value.is_nan() {
            true if row < step => format!(
                "{at}: the covariate {name} is missing, and the skipped time after this row needs its value"
            ),
            true => format!("{at}: the covariate {name} is missing, and the model needs it there"),
            false => format!("{at}: the offset {name} is {value}, but an exposure must be above 0"),
        }))
    }

    /// The line of the file, or the row of the frame, that holds a step of the panel;
    /// `None` for a row that was inserted.
    pub fn line(&self, step: usize) -> Option<u32> {
        let index = match self.layout {
            Layout::Long => step,
            Layout::Wide if step < self.panel.steps() => self.panel.locate(step).0,
            Layout::Wide => return None,
        };
        self.origins.lines.get(index).copied().filter(|&line| line > 0)
    }

    /// A step of the panel as a message names it: `line 7 (id "a", time 3)`.
    ///
    /// # Panics
    /// If there is no such step.
    pub fn cite(&self, step: usize) -> String {
        let (sequence, position) = self.panel.locate(step);
        let numbering = self.origins.numbering;
        let line =
            self.line(step).map_or("a skipped time".into(), |at| numbering.at(at).to_string());
        format!(
            "{line} (id {}, time {})",
            quoted(&self.id(sequence)),
            self.time(sequence, position)
        )
    }

    /// The numbers of sequences, observations and missing cells, weights included.
    pub fn counts(&self) -> Counts {
        let mut counts = Counts::default();
        let channels = self.panel.channels();
        for (span, weight) in self.panel.spans() {
            let cells = || channels.iter().map(|channel| &channel.values()[span.clone()]);
            let missing = cells().flatten().filter(|cell| cell.is_nan()).count();
            let is_empty = |step: &usize| cells().all(|values| values[*step].is_nan());
            let empty = if missing > 0 { (0..span.len()).filter(is_empty).count() } else { 0 };
            counts.sequences += weight;
            counts.observations += weight * (span.len() - empty) as u64;
            counts.missing = counts.missing.saturating_add(weight.saturating_mul(missing as u64));
        }
        counts
    }

    /// Refuses data that could be scored but say nothing of a model.
    pub(super) fn check_fittable(&self) -> Result<()> {
        if let Some(fault) = self.schema.covariates_fault() {
            misuse!("{fault}");
        }
        for (index, channel) in self.schema.channels.iter().enumerate() {
            let name = quoted(&channel.name);
            let mut values = self.panel.observed(index).map(|(value, _)| value);
            let Some(first) = values.next() else {
                refuse!("every sequence with a value in column {name} has weight 0");
            };
            let is_near = |value: f64| (value - first).abs() < 1.0 / limits::MAGNITUDE;
            if !channel.family.is_real() || !values.clone().all(is_near) {
                continue;
            }
            if values.all(|value| value == first) {
                refuse!(
                    "column {name} is constant at {first}, so no {} model can fit it",
                    channel.family
                );
            }
            refuse!(
                "column {name} varies by less than the limit of {:e}; rescale the column",
                1.0 / limits::MAGNITUDE
            );
        }
        Ok(())
    }
}
