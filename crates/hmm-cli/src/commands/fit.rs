//! `hmm fit`.

use std::io::Write;
use std::path::PathBuf;

use clap::builder::{PossibleValuesParser, TypedValueParser};
use hmm_rj::{Fit, Length, Sampler, Settings};

use super::options::{Question, Session};
use super::saved::remedy;
use crate::output::summary::Summary;
use crate::output::terminal::path as shown;
use crate::run::{self, Folder, Run, Watch};
use crate::{Failure, output, report};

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
  hmm fit quakes.csv --value count:poisson --states 1..6 --seed 1 --out quakes
  hmm fit survey.csv --wide y1..y5 --weight n --family categorical --json";

impl Arguments {
    pub fn run(self, out: &mut dyn Write) -> Result<(), Failure> {
        let Self { question, chains, sampler, .. } = &self;
        let (chains, sampler, length) = (*chains, *sampler, self.length());
        let settings =
            question.settings(Settings { chains, sampler, length, ..Settings::default() })?;
        self.out.iter().try_for_each(|path| Folder::check_vacant(path, self.force))?;
        let (data, priors, engine) = question.prepare(&settings)?;
        let fit = Fit::new(engine, &settings)?;
        let folder = match &self.out {
            Some(path) => Folder::create(path, self.force)?,
            None => Folder::fresh()?,
        };
        let (session, place) = (&question.session, shown(folder.path()));
        session.say(format_args!("Sampling with --seed {}, saving in {place}.\n", settings.seed));
        let watch = session.watch();
        let run = Run::create(&folder, data, question.options.clone(), priors, fit)?;
        complete(out, run, &folder, session, watch)
    }

    fn length(&self) -> Option<Length> {
        self.warmup.or(self.draws)?;
        let draws = self.draws.map_or(USUAL_LENGTH, |draws| draws as usize);
        let warmup = self.warmup.map_or(draws.min(USUAL_LENGTH), |warmup| warmup as usize);
        Some(Length { warmup, draws })
    }
}

/// Samples a saved run for as long as it may, writes its results and prints them.
pub(super) fn complete(
    out: &mut dyn Write,
    mut run: Run,
    folder: &Folder,
    session: &Session,
    watch: Watch,
) -> Result<(), Failure> {
    let remedy = remedy(&run);
    let resumable = |failure| {
        Failure::Data(format!("{failure}\nThe run is safe as it was last saved. {remedy}"))
    };
    run::sample(&mut run, folder, &watch).map_err(resumable)?;
    let cause = watch.cause().filter(|_| !run.fit.is_finished());
    watch.show("writing the results".into());
    let posterior = run.fit.posterior();
    run.save_anew(folder, &posterior).map_err(resumable)?;
    let summary = Summary::new(std::slice::from_ref(&run), &posterior)?;
    run.write_results(folder, &posterior, &summary).map_err(resumable)?;
    drop(watch);

    let printed = print(out, &summary, session.json, &remedy);
    if !posterior.converged() {
        let cause = cause.unwrap_or("it made the draws that were asked for".into());
        return Err(Failure::Unconverged(format!("\nStopped unconverged: {cause}. {remedy}")));
    }
    printed?;
    let (place, page) = (shown(&run.path), run.path.join(report::PAGE));
    session.say(format_args!(
        "\nSaved in {place}. Open {} for figures and model checks.",
        shown(&page)
    ));
    Ok(())
}

/// Prints a result, ahead of whatever follows on standard error.
pub(super) fn print(
    out: &mut dyn Write,
    summary: &Summary,
    json: bool,
    remedy: &str,
) -> std::io::Result<()> {
    if json { output::json(out, summary) } else { summary.write_text(out, remedy) }?;
    out.flush()
}
