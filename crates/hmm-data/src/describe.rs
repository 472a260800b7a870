//! Says what was read.

use super::error::{listed, quoted};
use super::{ChannelSchema, CovariateSchema, Dataset, Layout, Step};

impl Dataset {
    /// Lines that say what was read: layout, sizes, time step, each channel's coding, and notes.
    pub fn describe(&self) -> String {
        let counts = self.counts();
        let lengths = self.panel.spans().map(|(span, _)| span.len());
        let length = match (lengths.clone().min().unwrap_or(0), lengths.max().unwrap_or(0)) {
            (shortest, longest) if shortest == longest => shortest.to_string(),
            (shortest, longest) => format!("{shortest} to {longest}"),
        };
        let layout = match self.layout {
            Layout::Long => "Long layout (one observation a row)",
            Layout::Wide => "Wide layout (one sequence a row)",
        };
        let weighted = match self.panel.weights().iter().all(|&weight| weight == 1) {
            true => String::new(),
            false => format!(" ({} before weights)", self.panel.sequences()),
        };
        let mut lines = vec![format!(
            "{layout}: {}{weighted} of length {length}; {}, {}.",
            counted(counts.sequences, "sequence"),
            counted(counts.observations, "observation"),
            counted(counts.missing, "missing cell")
        )];
        lines.push(self.describe_step());
        lines.extend(self.schema.channels.iter().map(coding));
        lines.extend(self.schema.covariates.iter().map(CovariateSchema::describe));
        let lone = (0..self.schema.channels.len()).filter_map(|channel| self.lone_labels(channel));
        lines.extend(self.notes.iter().cloned().chain(lone).map(|note| format!("Note: {note}")));
        lines.join("\n")
    }

    /// A sentence on the time step, and on the steps that were inserted.
    pub fn describe_step(&self) -> String {
        match (self.schema.step, self.layout) {
            (None | Some(Step::Row), Layout::Long) => "Time step: one row.".into(),
            (None | Some(Step::Row), Layout::Wide) => "Time step: one column.".into(),
            (Some(step), _) if self.inserted == 0 => format!("Time step: {step}; none skipped."),
            (Some(step), _) => {
                let inserted = counted(self.inserted as u64, "missing step");
                format!("Time step: {step}; {inserted} inserted for skipped times.")
            }
        }
    }

    /// A note on the labels that occur just once, which are often slips of typing.
    fn lone_labels(&self, channel: usize) -> Option<String> {
        let ChannelSchema { name, family, levels, .. } = &self.schema.channels[channel];
        (family.has_levels() && !family.is_binary()).then_some(())?;
        let mut counts = vec![0.0; levels.len()];
        for (code, weight) in self.panel.observed(channel) {
            *counts.get_mut(code as usize)? += weight;
        }
        let lone = levels.iter().zip(counts).filter(|level| level.1 == 1.0);
        let lone: Vec<String> = lone.map(|level| level.0.clone()).collect();
        (!lone.is_empty())
            .then(|| format!("Labels of {} that occur only once: {}.", quoted(name), listed(&lone)))
    }
}

fn counted(count: u64, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

fn coding(channel: &ChannelSchema) -> String {
    let family = channel.family;
    let detail = match (&channel.levels[..], channel.trials) {
        ([zero, one], _) if family.is_binary() && zero == "0" && one == "1" => {
            ", coded 0 and 1".into()
        }
        ([zero, one], _) if family.is_binary() => {
            format!(", with {} as 0 and {} as 1", quoted(zero), quoted(one))
        }
        (levels @ [_, ..], _) => format!(", with levels {}", listed(levels)),
        (_, Some(trials)) => format!(", out of {}", counted(trials, "trial")),
        _ if family.needs_trials() => ", with trials from a column".into(),
        _ => String::new(),
    };
    format!("Channel {}: {}{detail}.", quoted(&channel.name), channel.family)
}
