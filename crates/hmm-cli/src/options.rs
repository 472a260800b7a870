//! Options that several commands share.

use std::ops::RangeInclusive;
use std::path::{Path, PathBuf};
use std::time::Duration;

use clap::builder::{PossibleValuesParser, RangedU64ValueParser, TypedValueParser};
use hmm_api::hmm_core::{Initial, MAX_STATES};
use hmm_api::rayon::ThreadPoolBuilder;
use hmm_api::{
    Context, DataOptions, Failure, Form, GivenPrior, Halt, Message, ModelSpec, Settings, Spec,
    Table, TermOptions,
};

use crate::terminal::attend;

pub const DEFAULT_MAX_TIME: &str = "600";

/// What `fit` and `evidence` are asked.
#[derive(Debug, clap::Args)]
pub struct Question {
    /// The table of observations, or - for standard input
    pub data: PathBuf,
    #[command(flatten)]
    options: DataOptions,
    #[command(flatten)]
    model: ModelOptions,
    #[command(flatten)]
    terms: TermOptions,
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
    /// How the data depart from the plain model: auto or plain alone, or any of the others [default: auto;
    /// plain if a family or a prior is named, or the sampler is textbook]
    #[arg(long, value_name = "NAME,..", value_delimiter = ',')]
    form: Vec<Form>,
    /// Whether the first state has its own Dirichlet(1) distribution, or the stationary one
    #[arg(long, default_value = "free", value_parser = PossibleValuesParser::new(["free", "stationary"])
        .map(|name| if name == "free" { Initial::Free } else { Initial::Stationary }))]
    initial: Initial,
    /// Each row of the transition matrix is Dirichlet(A, ..., A)
    #[arg(long, value_name = "A", default_value_t = ModelSpec::default().alpha, allow_negative_numbers = true)]
    alpha: f64,
    /// Add S to that prior on the diagonal, to favour states that last
    #[arg(long, value_name = "S", default_value_t = ModelSpec::default().sticky, allow_negative_numbers = true)]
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
    threads: Threads,
    /// Stop after this long, with the results so far
    #[arg(long, value_name = "SECONDS", default_value = DEFAULT_MAX_TIME, value_parser = seconds)]
    max_time: Duration,
    /// Print the result as JSON
    #[arg(long)]
    pub json: bool,
    /// Print only the result and errors
    #[arg(long)]
    pub quiet: bool,
}

#[derive(Debug, clap::Args)]
struct Threads {
    /// The most threads to use [default: all cores]
    #[arg(long, value_name = "P", value_parser = RangedU64ValueParser::<usize>::new().range(1..=1024))]
    threads: Option<usize>,
}

/// Which K's parameters to use.
#[derive(Debug, clap::Args)]
pub struct Choice {
    /// Use this number of states, not the most probable. It is sampled once, and saved with the run
    #[arg(long = "states", id = "states", value_name = "K", value_parser = states)]
    pub k: Option<usize>,
    /// The longest that sampling them may take
    #[arg(long, value_name = "SECONDS", default_value = DEFAULT_MAX_TIME, value_parser = seconds)]
    max_time: Duration,
    #[command(flatten)]
    threads: Threads,
}

impl Threads {
    /// Sets up the process's pool, with this thread as one of its own, before any work uses it.
    fn start(&self) -> Result<(), Failure> {
        let pool = ThreadPoolBuilder::new().num_threads(self.threads.unwrap_or(0));
        pool.use_current_thread().build_global().map_err(|cause| {
            Failure::Data(format!("cannot start threads: {cause}; lower --threads").into())
        })
    }
}

impl Choice {
    pub fn attend<T>(
        &self,
        calls: impl FnOnce(&Context) -> Result<T, Failure>,
    ) -> Result<T, Failure> {
        self.threads.start()?;
        attend(Some(self.max_time), false, calls)
    }
}

impl Session {
    pub fn attend<T>(
        &self,
        calls: impl FnOnce(&Context) -> Result<T, Failure>,
    ) -> Result<T, Failure> {
        self.threads.start()?;
        attend(Some(self.max_time), self.quiet, calls)
    }

    /// The failure of work that ended unconverged, by a `halt` or `otherwise`.
    pub fn unconverged(&self, halt: Option<Halt>, otherwise: &str, advice: Message) -> Failure {
        let cause = match halt {
            Some(Halt::Interrupted) => "it was interrupted".into(),
            Some(Halt::OutOfTime) => {
                format!("it reached --max-time {}", self.max_time.as_secs_f64())
            }
            None => otherwise.to_string(),
        };
        Failure::Unconverged(
            Message::from(format!("\nStopped unconverged: {cause}. ")).then(advice),
        )
    }
}

impl Question {
    /// What is asked, with the settings in `rest` where none are given here.
    pub fn spec(&self, rest: Settings) -> Spec {
        let ModelOptions { ref states, ref form, initial, alpha, sticky, ref priors } = self.model;
        let seed = self.seed.unwrap_or_else(hmm_api::fresh_seed);
        let words = std::env::args_os().skip(1).map(|word| word.to_string_lossy().into_owned());
        Spec {
            data: self.options.clone(),
            model: ModelSpec {
                form: form.clone(),
                terms: self.terms.clone(),
                initial,
                alpha,
                sticky,
                priors: priors.clone(),
            },
            settings: Settings { states: states.clone(), seed, precision: self.precision, ..rest },
            command: ["hmm".into()].into_iter().chain(words).collect(),
        }
    }
}

/// A file, or standard input if the path is `-`.
pub fn table(path: &Path) -> Table<'_> {
    if path == "-" { Table::StandardInput } else { Table::File(path) }
}

/// Reads one number of states.
fn states(text: &str) -> Result<usize, String> {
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
