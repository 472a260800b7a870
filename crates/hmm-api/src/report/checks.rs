//! The section on whether the model could have produced the data.

use hmm_core::Error;
use hmm_mcmc::predict::{Checks, Comparison, Finding, Residuals};
use maud::{Html, html};

use super::Input;
use super::figure;
use super::page::{Figures, left_out, table};
use super::text::{self, probability, rounded};
use crate::output::checks::statistic_name;

const MAX_CHANNELS: usize = 6;
const MAX_ROWS: usize = 100;
const ELSEWHERE: &str = "Flagged ones come first, and hmm check prints them all.";

fn comparisons(input: &Input, comparisons: &[&Comparison]) -> Html {
    let rows = html! {
        @for one in comparisons {
            @let channel = &input.data.schema.channels[one.channel];
            @let [low, _, high] = one.replicated;
            tr.flagged[one.flagged] {
                td { (text::name(&channel.name)) }
                td { (text::clip(&statistic_name(&input.data.schema.channels, one), 60)) }
                td { (rounded(one.observed, 0.001)) }
                td { (rounded(low, 0.001)) " to " (rounded(high, 0.001)) }
                td { (probability(one.p_value)) }
            }
        }
    };
    table(2, &["Channel", "Statistic", "Data", "95% of replicates", "Adjusted p"], rows)
}

fn residual_tests(input: &Input, channels: &[&Residuals]) -> Html {
    use Finding::{Autocorrelation, Distribution, Outlier, Volatility};
    let rows = html! {
        @for channel in channels { tr {
            td { (text::name(&input.data.schema.channels[channel.channel].name)) }
            td { (rounded(channel.mean, 0.01)) }
            td { (rounded(channel.sd, 0.01)) }
            @for finding in [Distribution, Outlier, Autocorrelation, Volatility] {
                @match channel.tests.iter().find(|test| test.finding == finding) {
                    Some(test) => td.flagged[test.flagged] { (probability(test.p_value)) },
                    None => td { "–" },
                }
            }
        } }
    };
    let headings =
        ["Channel", "Mean", "SD", "Distribution p", "Outliers p", "Dependence p", "Clustering p"];
    table(1, &headings, rows)
}

pub fn section(input: &Input, checked: &Result<Checks, Error>, figures: &mut Figures) -> Html {
    let checks = match checked {
        Ok(checks) => checks,
        Err(error) => return html! { p { "Not run: " (error) "." } },
    };
    let mut channels: Vec<&Residuals> = checks.residuals.iter().collect();
    channels.sort_by_key(|channel| !channel.tests.iter().any(|test| test.flagged));
    channels.truncate(MAX_CHANNELS);
    let names = &input.data.schema.channels;
    let panels: Vec<_> = channels.iter().map(|&one| (&names[one.channel].name[..], one)).collect();
    let mut listed: Vec<&Comparison> = checks.comparisons.iter().collect();
    listed.sort_by_key(|one| !one.flagged);
    listed.truncate(MAX_ROWS);
    let flagged = checks.comparisons.iter().filter(|one| one.flagged).count();
    html! {
        p {
            strong { (checks.verdict) }
            @if checks.sampled { " An even sample of " (checks.steps) " steps was checked." }
            " The p-values allow for the number of tests, and one of 0.01 or less is flagged."
        }
        @if !panels.is_empty() {
            (figures.show("residuals", figure::residuals(&panels), html! {
                "Pseudo-residuals: each value's place in its one-step forecast, on the normal scale. \
                 Under a right model they follow the diagonal and have no autocorrelation."
            }))
            (residual_tests(input, &channels))
            (left_out(channels.len(), checks.residuals.len(), "channels", ELSEWHERE))
        }
        details open[flagged > 0] {
            summary {
                "The data beside replicates from the model: " (flagged) " of "
                (checks.comparisons.len()) " statistics flagged"
            }
            (comparisons(input, &listed))
            (left_out(listed.len(), checks.comparisons.len(), "statistics", ELSEWHERE))
        }
    }
}
