//! `hmm fit`.

use std::path::PathBuf;

use clap::builder::{PossibleValuesParser, TypedValueParser};
use hmm_api::hmm_data::text::path as shown;
use hmm_api::{Context, Destination, Failure, Length, Run, Sampler, Settings};

use super::summary;
use crate::options::{Question, Session, table};
use crate::terminal::{Out, tell};

/// The draws when only the warm-up is given, and the most warm-up when only the draws are.
const USUAL_LENGTH: usize = 1000;

/// Find how many hidden states the data have, and their parameters
#[derive(Debug, clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Arguments {
    #[command(flatten)]
    question: Question,
    /// The folder to save the run in [default: a new hmm-run, hmm-run-2, ...]
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
    /// Replace the run that is in --out
    #[arg(long, requires = "out")]
    force: bool,
    /// The number of chains
    #[arg(long, value_name = "C", default_value_t = Settings::default().chains)]
    chains: usize,
    /// A mix of moves that tunes itself, or Li and Liu's sweep from random starts
    #[arg(long, default_value = "auto", value_parser = PossibleValuesParser::new(["auto", "textbook"])
        .map(|name| if name == "auto" { Sampler::Auto } else { Sampler::Textbook }))]
    sampler: Sampler,
    /// Discard this many iterations a chain [default with --draws: as many, up to 1000]
    #[arg(long, value_name = "W")]
    warmup: Option<u32>,
    /// Keep this many iterations a chain, then stop, converged or not [default with --warmup: 1000]
    #[arg(long, value_name = "D")]
    draws: Option<u32>,
}

const EXAMPLES: &str = "\
A fit runs until it has converged. Ctrl-C stops it with the results so far; hmm resume continues.

Examples:
  hmm fit wheeze.csv --id id --time age --value resp
  hmm fit quakes.csv --value quakes:count --states 1..6 --seed 1 --out quakes
  hmm fit survey.csv --wide y1..y5 --weight n --family categorical --json";

impl Arguments {
    pub fn run(self, out: &mut Out) -> Result<(), Failure> {
        let (question, chains, sampler) = (&self.question, self.chains, self.sampler);
        let spec = question.spec(Settings {
            chains,
            sampler,
            length: self.length(),
            ..Settings::default()
        });
        let destination = match &self.out {
            Some(path) if self.force => Destination::Replacing(path),
            Some(path) => Destination::Vacant(path),
            None => Destination::Fresh,
        };
        question.session.attend(|context| {
            let run = hmm_api::fit_into(table(&question.data), &spec, destination, context)?;
            conclude(out, &run, &question.session, context)
        })
    }

    fn length(&self) -> Option<Length> {
        self.warmup.or(self.draws)?;
        let draws = self.draws.map_or(USUAL_LENGTH, |draws| draws as usize);
        let warmup = self.warmup.map_or(draws.min(USUAL_LENGTH), |warmup| warmup as usize);
        Some(Length { warmup, draws })
    }
}

/// Prints the result of a run that has just sampled, and says what comes next.
pub(super) fn conclude(
    out: &mut Out,
    run: &Run,
    session: &Session,
    context: &Context,
) -> Result<(), Failure> {
    let summary = run.summary(context)?;
    let printed = summary::print(out, &summary, session.json);
    if let Some(advice) = summary.advice {
        return Err(session.unconverged(
            run.halt(),
            "it made the draws that were asked for",
            advice,
        ));
    }
    printed?;
    if let Some(folder) = run.folder().filter(|_| !session.quiet) {
        let (place, page) = (shown(folder), shown(&folder.join("report.html")));
        tell(format_args!("\nSaved in {place}. Open {page} for figures and model checks."));
    }
    Ok(())
}
