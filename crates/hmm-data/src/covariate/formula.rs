//! From the names of covariates to the columns of a table.

use super::{Clock, Coding, CovariateSchema, Origin};
use crate::error::{misuse, quoted};
use crate::header::Header;
use crate::notation::DAY;
use crate::{Request, Result, Step};

/// The days in a mean month of the Gregorian calendar.
const MONTH: f64 = 365.2425 / 12.0;

/// The covariates to read with a table's observations.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Wanted {
    /// Each is a column, `COL^2`, `trend`, `cycle:PERIOD` or `cycle:COL:PERIOD`.
    pub covariates: Vec<String>,
    /// Columns of labels, each with the level that the others are compared with.
    pub baselines: Vec<(String, String)>,
}

/// A covariate before its cells are read. Unless it is a fitted model's, they settle its levels or its clock.
pub struct Planned {
    pub schema: CovariateSchema,
    pub column: Option<usize>,
    pub baseline: Option<String>,
}

/// `time` is the column of times, if there is one.
pub fn plan(header: &Header, time: Option<usize>, request: Request) -> Result<Vec<Planned>> {
    let mut all = Vec::new();
    let schemas = match request.schema {
        Some(schema) => schema.covariates.clone(),
        None => {
            let names = request.wanted.covariates.iter();
            names.map(|name| parse(name, header, time)).collect::<Result<_>>()?
        }
    };
    for schema in schemas {
        let column = schema.column().map(|name| header.find(name)).transpose()?;
        all.push(Planned { schema, column, baseline: None });
    }
    for (name, level) in &request.wanted.baselines {
        let (column, mut is_used) = (Some(header.find(name)?), false);
        for planned in
            all.iter_mut().filter(|one| one.column == column && one.schema.coding == Coding::Plain)
        {
            if planned.baseline.replace(level.clone()).is_some() {
                misuse!("`baseline` names {} twice", quoted(name));
            }
            is_used = true;
        }
        if !is_used {
            misuse!("`baseline` names {}, which is not among the covariates", quoted(name));
        }
    }
    Ok(all)
}

fn parse(name: &str, header: &Header, time: Option<usize>) -> Result<CovariateSchema> {
    let column = |name: &str| -> Result<Origin> {
        Ok(Origin::Column(header.names[header.find(name)?].clone()))
    };
    let of_time = Origin::Time(Clock::Steps);
    let (origin, coding) = match name {
        _ if header.has(name) => (column(name)?, Coding::Plain),
        "trend" => (of_time, Coding::Plain),
        "trend^2" if !header.has("trend") => (of_time, Coding::Square(0.0)),
        _ if let Some(base) = name.strip_suffix("^2") => (column(base)?, Coding::Square(0.0)),
        _ if let Some(rest) = name.strip_prefix("cycle:") => {
            let (base, text) =
                rest.rsplit_once(':').map_or((None, rest), |(base, text)| (Some(base), text));
            let own = base.filter(|base| time.is_none_or(|time| header.matches(base) != [time]));
            let dates = Origin::Time(Clock::Dates);
            match (own, text.parse()) {
                (Some(base), Ok(Step::Number(period))) => (column(base)?, Coding::Cycle(period)),
                (Some(_), _) => misuse!(
                    "the period of {} must be a positive number, in its column's units",
                    quoted(name)
                ),
                (None, Ok(Step::Number(period))) => (of_time, Coding::Cycle(period)),
                (None, Ok(Step::Seconds(seconds))) => (dates, Coding::Cycle(seconds / DAY)),
                (None, Ok(Step::Months(months))) => {
                    (dates, Coding::Cycle(f64::from(months) * MONTH))
                }
                (None, _) => misuse!(
                    "the period of {} must be a positive number, or a duration such as 24h, 7d or 1y",
                    quoted(name)
                ),
            }
        }
        // This fails, with a list of the columns.
        _ => (column(name)?, Coding::Plain),
    };
    Ok(CovariateSchema { name: name.into(), origin, coding })
}
