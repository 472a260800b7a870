//! Simulated data as CSV, which can be fitted as it stands.

use std::io::{self, Write};

use hmm_data::{Coding, Dataset, Schema};
use hmm_sim::Simulated;

use super::csv::Row;
use crate::Context;

/// A column of the user's table, as the panel holds it.
struct Source<'a> {
    name: &'a str,
    /// Empty if it holds numbers.
    levels: &'a [String],
    columns: &'a [Vec<f64>],
}

/// Writes a row in parts: its id and time, its state and values, then any covariates.
pub struct Writer<'a> {
    schema: &'a Schema,
    sources: Vec<Source<'a>>,
    row: Row,
    out: &'a mut dyn Write,
}

fn sources(design: &Dataset) -> Vec<Source<'_>> {
    let mut sources: Vec<Source> = Vec::new();
    for (covariate, places) in design.schema.covariate_places() {
        let (name, levels) = match (covariate.column(), &covariate.coding) {
            (Some(name), Coding::Plain) => (name, &[][..]),
            (Some(name), Coding::Indicators(levels)) => (name, &levels[..]),
            _ => continue,
        };
        if sources.iter().all(|source| source.name != name) {
            sources.push(Source { name, levels, columns: &design.panel.covariates()[places] });
        }
    }
    sources
}

impl<'a> Writer<'a> {
    /// Writes the header. A channel or a covariate keeps its name even if it is `id`, `time` or `state`.
    pub fn new(
        schema: &'a Schema,
        design: Option<&'a Dataset>,
        out: &'a mut dyn Write,
        context: &Context,
    ) -> io::Result<Self> {
        let (sources, mut row) = (design.map_or(Vec::new(), sources), Row::default());
        let mut names: Vec<_> =
            schema.channels.iter().map(|one| ("channel", &one.name[..])).collect();
        names.extend(sources.iter().map(|source| ("covariate", source.name)));
        let owner =
            |name: &str| names.iter().find(|taken| taken.1.trim().eq_ignore_ascii_case(name));
        for usual in ["id", "time", "state"] {
            let mut name = usual.to_string();
            while owner(&name).is_some() {
                name.insert_str(0, "simulated_");
            }
            if let Some((kind, _)) = owner(usual) {
                context.note(format!("a {kind} is named {usual}, so that column is {name}"));
            }
            row.text(&name);
        }
        for (_, name) in &names {
            row.text(name);
        }
        row.end(out)?;
        Ok(Self { schema, sources, row, out })
    }

    pub fn numbered(&mut self, id: u64, time: u64) -> &mut Self {
        self.row.number(id as f64).number(time as f64);
        self
    }

    pub fn named(&mut self, design: &Dataset, step: usize) -> &mut Self {
        let (sequence, position) = design.panel.locate(step);
        self.row.text(&design.id(sequence)).text(&design.time(sequence, position));
        self
    }

    pub fn values(&mut self, state: usize, values: impl Iterator<Item = f64>) -> &mut Self {
        self.row.ordinal(state);
        for (channel, value) in self.schema.channels.iter().zip(values) {
            match channel.levels.get(value as usize) {
                Some(level) => self.row.text(level),
                None => self.row.number(value),
            };
        }
        self
    }

    pub fn drawn(&mut self, drawn: &Simulated, step: usize) -> &mut Self {
        let values = drawn.panel.channels().iter().map(|channel| channel.values()[step]);
        self.values(drawn.states[step].into(), values)
    }

    pub fn covariates(&mut self, step: usize) -> &mut Self {
        for Source { levels, columns, .. } in &self.sources {
            if levels.is_empty() || columns[0][step].is_nan() {
                self.row.number(columns[0][step]);
            } else {
                let indicated = columns.iter().position(|column| column[step] == 1.0);
                self.row.text(&levels[indicated.map_or(0, |place| place + 1)]);
            }
        }
        self
    }

    pub fn end(&mut self) -> io::Result<()> {
        self.row.end(self.out)
    }
}
