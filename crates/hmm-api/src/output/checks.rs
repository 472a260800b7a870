//! Model checks as text and JSON.

use std::io::{self, Write};

use hmm_mcmc::predict::{Checks, Comparison, Residuals};
use serde::Serialize;

use crate::table::{ChannelSchema, Schema};

/// Writes the checks as JSON, with the `channels` that their channel and label numbers refer to.
pub fn write_json(out: &mut dyn Write, schema: &Schema, checks: &Checks) -> io::Result<()> {
    #[derive(Serialize)]
    struct Document<'a> {
        format: u64,
        #[serde(flatten)]
        checks: &'a Checks,
        channels: &'a [ChannelSchema],
    }
    super::json(out, &Document { format: 1, checks, channels: &schema.channels })
}

/// Writes the verdict, then a table for each channel.
pub fn write_text(out: &mut dyn Write, schema: &Schema, checks: &Checks) -> io::Result<()> {
    let extent = match (checks.sampled, checks.steps) {
        (true, steps) => format!("an even sample of {steps} steps"),
        (false, 1) => "the one step".into(),
        (false, steps) => format!("all {steps} steps"),
    };
    writeln!(out, "{}", checks.verdict)?;
    writeln!(out, "Checked {extent}. Each p allows for the number of tests.")?;
    for residuals in &checks.residuals {
        let name = format!("Channel {:?}", schema.channels[residuals.channel].name);
        writeln!(out, "\n{name:<50} {:>7}  {:>17}  {:>5}", "data", "95% of replicates", "p")?;
        for comparison in checks.comparisons.iter().filter(|one| one.channel == residuals.channel) {
            let Comparison { observed, replicated: [low, _, high], p_value, flagged, .. } =
                comparison;
            let name = statistic_name(schema, comparison);
            let outcome = outcome(*p_value, *flagged);
            writeln!(out, "  {name:<48} {observed:>7.3}  {low:>7.3} to {high:>6.3}  {outcome}")?;
        }
        let Residuals { mean, sd, skewness, excess_kurtosis, .. } = residuals;
        writeln!(
            out,
            "  Pseudo-residuals: mean {mean:.2}, sd {sd:.2}, skewness {skewness:.2}, \
             excess kurtosis {excess_kurtosis:.2}"
        )?;
        for test in &residuals.tests {
            let outcome = outcome(test.p_value, test.flagged);
            writeln!(out, "    {:<73}  {outcome}", test.finding.describe())?;
        }
    }
    Ok(())
}

/// A comparison's statistic in words, with the user's label.
pub fn statistic_name(schema: &Schema, comparison: &Comparison) -> String {
    let Comparison { statistic, channel, label, .. } = comparison;
    label.map_or(statistic.clone(), |label| {
        format!("{statistic} {:?}", schema.channels[*channel].levels[label])
    })
}

fn outcome(p_value: f64, flagged: bool) -> String {
    format!("{p_value:.3}{}", if flagged { "  conflict" } else { "" })
}
