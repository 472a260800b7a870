//! The covariate of time that a model can have without the user naming it.

use super::cells::times;
use super::{Clock, Coding, CovariateSchema, Origin};
use crate::{Dataset, Result};

const NAME: &str = "drift";

impl CovariateSchema {
    /// Whether it is the one that [`Dataset::with_drift`] adds.
    pub fn is_drift(&self) -> bool {
        self.column().is_none() && self.name.starts_with(NAME)
    }
}

impl Dataset {
    /// These data with the time as a last covariate, unless they have it already.
    pub fn with_drift(mut self) -> Result<Self> {
        if self.schema.covariates.iter().any(CovariateSchema::is_drift) {
            return Ok(self);
        }
        let (mut name, taken) = (NAME.to_string(), &self.schema.covariates);
        while taken.iter().any(|other| other.name == name || other.names().contains(&name)) {
            name.push('_');
        }
        // Without a regular step, a forecast would not know its times.
        let knows_next = self.moment(self.clock(), 0, self.panel.span(0).len()).is_some();
        let clock = if knows_next { self.clock() } else { Clock::Steps };
        let mut columns = self.panel.covariates().to_vec();
        columns.push(times(&self, clock, &name)?);
        self.panel = self.panel.with_covariates(columns)?;
        let (origin, coding) = (Origin::Time(clock), Coding::Plain);
        self.schema.covariates.push(CovariateSchema { name, origin, coding });
        Ok(self)
    }
}
