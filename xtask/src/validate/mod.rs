//! Studies that take too long for the tests. `docs/validation.md` says what each one checks.

mod awkward;
mod calibration;
mod capped;
mod data;
mod departures;
mod errors;
mod estimates;
mod families;
mod forms;
mod parallel;
mod readers;
mod recovery;
mod references;
mod seeds;
mod sensitivity;
mod spread;

use std::hash::{BuildHasher, RandomState};
use std::ops::RangeInclusive;
use std::path::PathBuf;

use clap::ValueEnum;
use hmm_core::{Generator, random};

use crate::Result;

#[derive(Clone, Copy, Debug, PartialEq, ValueEnum)]
enum Study {
    /// Real data against independent and published figures
    References,
    /// The families with no conjugate prior, and the terms, against other tools' maxima
    Families,
    /// Simulation-based calibration of the whole fit
    Calibration,
    /// The same under covariates, memory, subject levels, correlations and shared parameters
    Terms,
    /// Known numbers of states, from small data to large
    Recovery,
    /// The same by default, on data that depart from the plain model
    Forms,
    /// The same large data under many seeds
    Seeds,
    /// Saved draws in other programs
    Readers,
    /// Awkward data with known truths
    Awkward,
    /// The stated errors of P(K | y) against its spread over seeds
    Errors,
    /// The figures for other priors against direct fits
    Sensitivity,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Size {
    Quick,
    Full,
}

#[derive(clap::Args)]
pub struct Options {
    /// A folder with the reference data sets. Without it, only the examples are checked.
    data_dir: Option<PathBuf>,
    /// Run this study alone. Repeatable.
    #[arg(long, value_name = "STUDY")]
    only: Vec<Study>,
    /// How many cases each study takes.
    #[arg(long, default_value = "quick")]
    size: Size,
    /// Without it, a fresh seed is drawn and printed.
    #[arg(long)]
    seed: Option<u64>,
    /// The seconds that one fit or one evidence may take. Without it, 60 if quick and 600 if full,
    /// but always 60 in the awkward study.
    #[arg(long, value_name = "SECONDS")]
    max_time: Option<u64>,
    /// The numbers of observations in the recovery study, as powers of ten.
    #[arg(long, value_name = "P,..", value_delimiter = ',', value_parser = clap::value_parser!(u32).range(2..=7))]
    powers: Vec<u32>,
    /// The numbers of steps in the forms study.
    #[arg(long, value_name = "N,..", value_delimiter = ',')]
    sizes: Vec<usize>,
    /// The number of seeds for each data set. Without it, 2 if quick and 20 if full in the seeds
    /// study, and 6 or 100 in the errors study. In the forms study, 2 or 30 data sets of each kind.
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u64).range(2..))]
    seeds: Option<u64>,
    /// The cases of the awkward study to run, counting from 0. Each is the same for a given --seed.
    #[arg(long, value_name = "N|FIRST..LAST,..", value_delimiter = ',', value_parser = parse_cases)]
    cases: Vec<RangeInclusive<usize>>,
    /// Write each awkward case that is run to this folder, with a script that fits it.
    #[arg(long, value_name = "DIR")]
    write_cases: Option<PathBuf>,
}

fn parse_cases(text: &str) -> Result<RangeInclusive<usize>> {
    let (first, last) = text.split_once("..").unwrap_or((text, text));
    let cases = first.parse()?..=last.parse()?;
    if cases.is_empty() { Err("the first case is after the last".into()) } else { Ok(cases) }
}

/// What a study is given, and where it leaves its failures.
struct Trial<'a> {
    options: &'a Options,
    rng: Generator,
    failures: usize,
}

impl Trial<'_> {
    fn by_size<T>(&self, quick: T, full: T) -> T {
        if self.options.size == Size::Quick { quick } else { full }
    }

    fn cap(&self) -> capped::Cap {
        capped::Cap(self.options.max_time.unwrap_or(self.by_size(60, 600)))
    }

    /// Records a check, and gives the word for its row.
    fn judge(&mut self, holds: bool) -> &'static str {
        self.failures += usize::from(!holds);
        if holds { "pass" } else { "**FAIL**" }
    }
}

pub fn run(options: &Options) -> Result<()> {
    let seed = options.seed.unwrap_or_else(|| RandomState::new().hash_one(()));
    println!("Seed {seed}, on {} threads.", rayon::current_num_threads());
    let mut failed = Vec::new();
    let is_wanted = |study: &&Study| options.only.is_empty() || options.only.contains(study);
    for &study in Study::value_variants().iter().filter(is_wanted) {
        println!("\n## {study:?}");
        let trial = &mut Trial { options, rng: random::stream(seed, &[study as u64]), failures: 0 };
        match study {
            Study::References => references::run(trial),
            Study::Families => families::run(trial),
            Study::Calibration => calibration::run(trial),
            Study::Terms => calibration::run_terms(trial),
            Study::Recovery => recovery::run(trial),
            Study::Forms => forms::run(trial),
            Study::Seeds => seeds::run(trial),
            Study::Readers => readers::run(trial),
            Study::Awkward => awkward::run(trial),
            Study::Errors => errors::run(trial),
            Study::Sensitivity => sensitivity::run(trial),
        }?;
        failed.extend((trial.failures > 0).then(|| format!("{} in {study:?}", trial.failures)));
    }
    if failed.is_empty() {
        return Ok(());
    }
    Err(format!("checks failed with --seed {seed}: {}", failed.join(", ")).into())
}
