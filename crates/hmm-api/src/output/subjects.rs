//! Each subject's level, as CSV.

use hmm_core::Model;
use hmm_data::Dataset;
use hmm_mcmc::predict::{SubjectLevel, subject_levels};
use hmm_rj::AtStates;

use super::csv::Row;
use crate::Failure;
use crate::answer::DRAWS;

/// The columns are `id,channel,mean,sd`, on the channel's link scale.
pub fn table(data: &Dataset, model: &Model, at: &AtStates) -> Result<Vec<u8>, Failure> {
    let (mut table, mut row) = (Vec::new(), Row::default());
    row.text("id").text("channel").text("mean").text("sd").end(&mut table)?;
    for level in subject_levels(&data.panel, model, &at.draws.sample(DRAWS))? {
        let SubjectLevel { sequence, channel, mean, sd } = level;
        row.text(&data.id(sequence)).text(&data.schema.channels[channel].name);
        row.numbers(&[mean, sd]).end(&mut table)?;
    }
    Ok(table)
}
