//! Options that several commands share.

use std::ops::RangeInclusive;
use std::path::PathBuf;
use std::time::Duration;

use clap::builder::{PossibleValuesParser, RangedU64ValueParser, TypedValueParser};
use clap::parser::ValueSource;
use clap::{Args, CommandFactory};
use hmm_core::{ChainPrior, Engine, Error, Initial, MAX_STATES};
use hmm_rj::Settings;

use crate::output::shell;
use crate::priors::{Form, GivenPrior, Priors};
use crate::run::{Watch, memory};
use crate::table::{self, DataOptions, Dataset};
use crate::{Failure, tell};

pub const DEFAULT_MAX_TIME: &str = "600";

/// What `fit` and `evidence` are asked.
#[derive(Debug, clap::Args)]
pub struct Question {
    /// The table of observations, or - for standard input
    data: PathBuf,
    #[command(flatten)]
    pub options: DataOptions,
    #[command(flatten)]
    model: ModelOptions,
    /// The seed. Without it, one is drawn and recorded
    #[arg(long, value_name = "S", help_heading = "Run options")]
    seed: Option<u64>,
    /// The Monte Carlo error wanted on each P(K | y)
    #[arg(long, value_name = "E", default_value_t = Settings::default().precision, help_heading = "Run options")]
    precision: f64,
    #[command(flatten)]
    pub session: Session,
}

#[derive(Debug, clap::Args)]
#[command(next_help_heading = "Model options")]
struct ModelOptions {
    /// The number of states, or a range in which all are equally likely beforehand
    #[arg(long, value_name = "K|MIN..MAX", default_value = "1..10", value_parser = range)]
    states: RangeInclusive<usize>,
    /// What to add to the named families
    #[arg(long, value_enum, default_value_t)]
    form: Form,
    /// Whether the first state has its own Dirichlet(1) distribution, or the stationary one
    #[arg(long, default_value = "free", value_parser = PossibleValuesParser::new(["free", "stationary"])
        .map(|name| if name == "free" { Initial::Free } else { Initial::Stationary }))]
    initial: Initial,
    /// Each row of the transition matrix is Dirichlet(A, ..., A)
    #[arg(long, value_name = "A", default_value_t = 1.0, allow_negative_numbers = true)]
    alpha: f64,
    /// Add S to that prior on the diagonal, to favour states that last
    #[arg(long, value_name = "S", default_value_t = 0.0, allow_negative_numbers = true)]
    sticky: f64,
    /// The prior of a family or of one column: bernoulli=a,b, binomial=a,b, categorical=c,
    /// poisson=shape,rate or gaussian=m,s,shape,scale. For other families, each parameter's median and its
    /// sd on the link scale; for a mass at 0, zero=a,b. Repeatable
    #[arg(long = "prior", value_name = "NAME=NUMBERS")]
    priors: Vec<GivenPrior>,
}

/// The options of a stretch of work. None changes a draw.
#[derive(Debug, clap::Args)]
#[command(next_help_heading = "Run options")]
pub struct Session {
    #[command(flatten)]
    pub threads: Threads,
    /// Stop after this long, with the results so far
    #[arg(long, value_name = "SECONDS", default_value = DEFAULT_MAX_TIME, value_parser = seconds)]
    max_time: Duration,
    /// Print the result as JSON
    #[arg(long)]
    pub json: bool,
    /// Print only the result and errors
    #[arg(long)]
    quiet: bool,
}

#[derive(Debug, clap::Args)]
pub struct Threads {
    /// The most threads to use [default: all cores]
    #[arg(long, value_name = "P", value_parser = RangedU64ValueParser::<usize>::new().range(1..=1024))]
    threads: Option<usize>,
}

impl Threads {
    /// Sets up the threads, before any work uses them.
    pub fn start(&self) -> Result<(), Failure> {
        let pool = rayon::ThreadPoolBuilder::new().num_threads(self.threads.unwrap_or(0));
        (pool.use_current_thread().build_global()).map_err(|cause| {
            Failure::Data(format!("cannot start threads: {cause}; lower --threads"))
        })
    }
}

impl Session {
    /// Starts the clock, and catches signals.
    pub fn watch(&self) -> Watch {
        Watch::new(self.max_time, self.quiet).catching_signals()
    }

    /// Prints a line on standard error, unless asked to be quiet.
    pub fn say(&self, message: impl std::fmt::Display) {
        if !self.quiet {
            tell(message);
        }
    }
}

impl Question {
    /// The checked settings: `rest`, with those that are given here.
    pub fn settings(&self, rest: Settings) -> Result<Settings, Failure> {
        let settings = Settings {
            states: self.model.states.clone(),
            seed: self.seed.unwrap_or_else(super::fresh_seed),
            precision: self.precision,
            ..rest
        };
        settings.check().map_err(misuse)?;
        Ok(settings)
    }

    /// Reads the table, settles the priors, and says what it found.
    pub fn prepare(&self, settings: &Settings) -> Result<(Dataset, Priors, Engine), Failure> {
        let ModelOptions { alpha, sticky, initial, .. } = self.model;
        let chain = ChainPrior::new(alpha, sticky, initial).map_err(misuse)?;
        self.session.threads.start()?;
        let data = table::read_for(&command_without_data_options(), &self.data, &self.options)?;
        self.session.say(data.describe());
        let priors = Priors::resolve(chain, &self.model.priors, self.model.form, &data)?;
        self.session
            .say(format_args!("Priors: {}.", priors.describe(&data.schema).join("\n        ")));
        let model = priors.model(&data.schema)?;
        memory::check(&data.panel, &model, settings)?;
        let engine = Engine::new(data.panel.clone(), &model)
            .map_err(|error| Failure::from(error).citing(&data))?;
        Ok((data, priors, engine))
    }
}

/// The words of this process's command line, less its data options.
fn command_without_data_options() -> Vec<String> {
    let (all, of_data) =
        (super::Command::command(), DataOptions::augment_args(clap::Command::new("data")));
    let matches = all.clone().get_matches();
    let (name, given) = matches.subcommand().expect("the parser requires one");
    let mut words = vec!["hmm".into(), name.into()];
    for argument in all.find_subcommand(name).into_iter().flat_map(clap::Command::get_arguments) {
        let id = argument.get_id();
        if given.value_source(id.as_str()) != Some(ValueSource::CommandLine)
            || of_data.get_arguments().any(|other| other.get_id() == id)
        {
            continue;
        }
        for value in given.get_raw(id.as_str()).into_iter().flatten() {
            match argument.get_long().map(|long| format!("--{long}")) {
                None => words.push(shell::path_word(value)),
                Some(flag) if !argument.get_action().takes_values() => words.push(flag),
                Some(option) => {
                    words.extend(shell::option_words(&option, &value.to_string_lossy()))
                }
            }
        }
    }
    words
}

fn misuse(error: Error) -> Failure {
    Failure::Usage(error.to_string())
}

/// Reads one number of states.
pub fn states(text: &str) -> Result<usize, String> {
    let states = text.trim().parse().ok().filter(|states| (1..=MAX_STATES).contains(states));
    states.ok_or(format!("a number of states is a whole number from 1 to {MAX_STATES}"))
}

fn range(text: &str) -> Result<RangeInclusive<usize>, String> {
    let (least, most) = text.split_once("..").unwrap_or((text, text));
    let read = |text| states(text).map_err(|cause| format!("{cause}, and a range is MIN..MAX"));
    let range = read(least)?..=read(most)?;
    if range.is_empty() { Err("the smaller number comes first".into()) } else { Ok(range) }
}

/// Reads a time limit, which may be infinite.
pub fn seconds(text: &str) -> Result<Duration, &'static str> {
    let seconds = text.parse().ok().filter(|&seconds: &f64| seconds >= 0.0);
    let seconds = seconds.ok_or("give a number of seconds, or inf")?;
    Ok(Duration::try_from_secs_f64(seconds).unwrap_or(Duration::MAX))
}
