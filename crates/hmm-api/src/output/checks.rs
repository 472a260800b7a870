//! Model checks as text and JSON.

use std::io::{self, Write};

use hmm_data::{ChannelSchema, Schema};
use hmm_mcmc::predict::{Checks, Comparison, Residuals};
use serde::Serialize;

/// The model checks. It serialises as the output of `hmm check --json`.
#[derive(Clone, Debug, Serialize)]
pub struct CheckSummary {
    format: u64,
    /// The verdict, and each test.
    #[serde(flatten)]
    pub checks: Checks,
    /// The channels that their channel and label numbers refer to.
    pub channels: Vec<ChannelSchema>,
}

impl CheckSummary {
    pub(crate) fn new(checks: Checks, schema: &Schema) -> Self {
        Self { format: crate::json::FORMAT, checks, channels: schema.channels.clone() }
    }

    /// Writes the verdict, then a table for each channel.
    pub fn write_text(&self, out: &mut dyn Write) -> io::Result<()> {
        let Self { checks, channels, .. } = self;
        let extent = match (checks.sampled, checks.steps) {
            (true, steps) => format!("an even sample of {steps} steps"),
            (false, 1) => "the one step".into(),
            (false, steps) => format!("all {steps} steps"),
        };
        writeln!(out, "{}", checks.verdict)?;
        writeln!(out, "Checked {extent}. Each p allows for the number of tests.")?;
        for residuals in &checks.residuals {
            let name = format!("Channel {:?}", channels[residuals.channel].name);
            writeln!(out, "\n{name:<50} {:>7}  {:>17}  {:>5}", "data", "95% of replicates", "p")?;
            for comparison in
                checks.comparisons.iter().filter(|one| one.channel == residuals.channel)
            {
                let Comparison { observed, replicated: [low, _, high], p_value, flagged, .. } =
                    comparison;
                let name = statistic_name(channels, comparison);
                let outcome = outcome(*p_value, *flagged);
                writeln!(
                    out,
                    "  {name:<48} {observed:>7.3}  {low:>7.3} to {high:>6.3}  {outcome}"
                )?;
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
}

/// A comparison's statistic in words, with the user's label.
pub fn statistic_name(channels: &[ChannelSchema], comparison: &Comparison) -> String {
    let Comparison { statistic, channel, label, .. } = comparison;
    label.map_or(statistic.clone(), |label| {
        format!("{statistic} {:?}", channels[*channel].levels[label])
    })
}

fn outcome(p_value: f64, flagged: bool) -> String {
    format!("{p_value:.3}{}", if flagged { "  conflict" } else { "" })
}
