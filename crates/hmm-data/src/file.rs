//! A CSV file as a source of rows.

use super::cell::{Key, Missing};
use super::error::refuse;
use super::header::{Header, Sample};
use super::layout::{Plan, Source, Values, with_model_columns};
use super::rows::{Row, Text};
use super::table_row::{Numbering, TableRow};
use super::{DataOptions, Request, Result};

impl Source for Text<'_> {
    type Row = Row;
    const NUMBERING: Numbering = Numbering::Lines;

    fn header(&self, request: Request) -> Result<(Header, DataOptions)> {
        let sample = Sample::new(self, request.options)?;
        let is_header = |row: &Header| match request.schema.map(|schema| &schema.channels[..]) {
            Some([only]) => holds_names(row, &sample, request.options, &only.levels),
            _ => true,
        };
        let options =
            with_model_columns(request, |fits| sample.header_where(fits).filter(is_header));
        match sample.header_where(|header| names_all(header, &options)) {
            Some(header) if !options.no_header => Ok((header, options)),
            _ => Ok((sample.header(&options)?, options)),
        }
    }

    fn each_row(&self, plan: &Plan, mut visit: impl FnMut(&Row) -> Result<()>) -> Result<()> {
        let (header, mut rows) = (&plan.header, self.rows());
        for _ in 0..header.titles + usize::from(header.is_named()) {
            rows.advance()?;
        }
        let (may_be_short, may_be_long) = match plan.values {
            Values::Long(_) => (false, false),
            Values::Wide(_) => (true, !header.is_named()),
        };
        let (width, mut has_rows) = (header.names.len(), false);
        while let Some(row) = rows.advance()? {
            let long = row.len() > width && row.width() > width;
            if (long && !may_be_long) || (row.len() < width && !may_be_short) {
                refuse!(
                    "line {} has {} cells but the table has {width} columns; look for a stray \
                     separator, a decimal comma without quotes, or a line that is not data",
                    row.line,
                    row.len()
                );
            }
            has_rows = true;
            visit(row)?;
        }
        if !has_rows {
            refuse!(
                "the file has a header but no rows of data; if that row is data, use `no_header`"
            );
        }
        Ok(())
    }

    fn has_semicolons(&self) -> bool {
        self.separator == b';'
    }
}

fn names_all(header: &Header, options: &DataOptions) -> bool {
    match &options.wide {
        Some(range) => range.readings().any(|(first, last)| header.has(first) && header.has(last)),
        None => {
            let values = options.values.iter().map(|value| &value.name);
            let mut names = values.chain(&options.id).chain(&options.time);
            !options.values.is_empty() && names.all(|name| header.has(name))
        }
    }
}

/// Whether a row with a channel's name in it is the header, and not a title or a row of its labels.
fn holds_names(row: &Header, sample: &Sample, options: &DataOptions, levels: &[String]) -> bool {
    let is_label = |name: &String| {
        Missing::new(&options.missing).has_text(name)
            || levels.iter().any(|level| Key::of(level) == Key::of(name))
    };
    sample.header(options).is_ok_and(|usual| {
        usual.titles == row.titles
            && (usual.is_named() || !(options.no_header || row.names.iter().all(is_label)))
    })
}
