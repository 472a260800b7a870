//! What the user should know of a model's terms.

use hmm_core::{Model, Role};
use hmm_data::text::escaped;
use hmm_data::{Dataset, Schema};
use hmm_rj::Settings;

use crate::output::numbers::significant;
use crate::output::variables::variables;

/// The priors of the terms, one a line.
pub fn describe(schema: &Schema, model: &Model) -> Vec<String> {
    /// The fewest states that have every kind of parameter.
    const STATES: usize = 2;
    let (mut lines, mut shared, mut has_spread) = (Vec::new(), Vec::new(), false);
    for variable in variables(schema, model, STATES) {
        let name = escaped(&variable.name);
        let is_spread = variable.own.role == Role::Subjects;
        if let Some(sd) = model.prior_sd(&variable.own) {
            // Later spreads have a sign, which tells how their levels go with the first channel's.
            let law = if is_spread && !has_spread { "HalfNormal" } else { "Normal" };
            lines.push(format!("{name} ~ {law}(0, sd {})", significant(sd)));
        }
        if variable.is_shared() && !is_spread {
            shared.push(name);
        }
        has_spread |= is_spread;
    }
    if !model.terms().correlated.is_empty() {
        lines.push("each state's correlation matrix is uniform".into());
    }
    if !shared.is_empty() {
        lines.push(format!("the same in all states: {}", shared.join(", ")));
    }
    lines
}

/// Notes on the values that are only regressors, and on a range of K that the terms cut short.
pub fn notes(data: &Dataset, model: &Model, settings: &Settings) -> Vec<String> {
    let mut notes = Vec::new();
    for (index, channel) in data.schema.channels.iter().enumerate() {
        let memory = model.terms().channels[index].memory();
        let count = only_regressors(data, index, model.slots()[index].family(), memory);
        let steps = if memory == 1 { "step".into() } else { format!("{memory} steps") };
        let name = &channel.name;
        match count {
            0 => {}
            1 => notes.push(format!(
                "1 value of {name:?} is only a regressor, for lack of values in the {steps} before it"
            )),
            _ => notes.push(format!(
                "{count} values of {name:?} are only regressors, for lack of values in the {steps} before them"
            )),
        }
    }
    let (most, order) = (model.most_states(), model.terms().noise_order());
    if *settings.states.end() == most && most < *Settings::default().states.end() {
        notes.push(format!("K goes up to {most}, the most that noise of order {order} allows"));
    }
    notes
}

/// The values of a channel that lack some of the past which its memory needs, weights included.
pub(super) fn only_regressors(
    data: &Dataset,
    channel: usize,
    family: &dyn hmm_core::Family,
    memory: usize,
) -> u64 {
    if memory == 0 {
        return 0;
    }
    let mut count = 0;
    for (span, weight) in data.panel.spans() {
        let mut run = 0;
        for &value in &data.panel.channels()[channel].values()[span] {
            run = if value.is_nan() || !family.is_informative(value) { 0 } else { run + 1 };
            count += if (1..=memory).contains(&run) { weight } else { 0 };
        }
    }
    count
}
