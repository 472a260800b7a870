//! `hmm score`.

use std::io::Write;
use std::path::{Path, PathBuf};
use std::sync::Mutex;
use std::time::{Duration, Instant};

use hmm_core::{Engine, Panel};
use hmm_mcmc::predict::{self, HeldOut};
use hmm_rj::LogDensity;

use super::options::{self, DEFAULT_MAX_TIME};
use super::saved;
use crate::model_file::ModelFile;
use crate::output::numbers::to_spread;
use crate::run::Run;
use crate::table::DataOptions;
use crate::{Failure, output, tell};

/// Work that has taken this many times its share of the time allowed will not end in time.
const HOPELESS_PACE: f64 = 3.0;

/// Print how well a model file or a run predicts data, as a log density with all constants
#[derive(Debug, clap::Args)]
#[command(after_help = EXAMPLES, group = clap::ArgGroup::new("source").required(true))]
pub struct Arguments {
    /// The table of observations, or - for standard input
    data: PathBuf,
    /// A model file of fixed parameters, for the log-likelihood
    #[arg(long, value_name = "FILE", group = "source")]
    model: Option<PathBuf>,
    /// A run, for the log predictive density of held-out sequences
    #[arg(long, value_name = "RUN", group = "source")]
    run: Option<PathBuf>,
    /// The longest to spend on sequences that the run's draws cannot score
    #[arg(long, value_name = "SECONDS", default_value = DEFAULT_MAX_TIME, value_parser = options::seconds, conflicts_with = "model")]
    max_time: Duration,
    /// Print JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    options: DataOptions,
}

const EXAMPLES: &str = "\
Examples:
  hmm score data.csv --model model.json --id patient --json
  hmm score held_out.csv --run hmm-run";

impl Arguments {
    pub fn run(self, out: &mut dyn Write) -> Result<(), Failure> {
        match (&self.model, &self.run) {
            (Some(path), _) => self.under_model(path, out),
            (_, Some(path)) => self.under_run(path, out),
            _ => unreachable!("the parser requires one"),
        }
    }

    fn under_model(&self, path: &Path, out: &mut dyn Write) -> Result<(), Failure> {
        let ModelFile { schema, model, parameters } = ModelFile::read(path)?;
        let data = super::read_new_data(&self.data, &self.options, &schema)?;
        let score = Engine::new(data.panel.clone(), &model)
            .and_then(|mut engine| engine.score(&parameters))
            .map_err(|error| Failure::from(error).citing(&data))?;
        self.print(out, score, Some(0.0), &format!("Log-likelihood: {score}"))
    }

    fn under_run(&self, path: &Path, out: &mut dyn Write) -> Result<(), Failure> {
        let run = Run::open(path)?;
        let options = self.options.or_saved(&run.manifest.options);
        let data = super::read_new_data(&self.data, &options, &run.data.schema)?;
        let by_draws =
            predict::held_out(&data.panel, run.model(), &saved::draws_over_states(&run)?)
                .map_err(|error| Failure::from(error).citing(&data))?;
        if !run.fit.posterior().converged() {
            return self.print_rough(out, by_draws.total());
        }
        let Some(LogDensity { value, mcse }) = self.complete(&by_draws, &data.panel, &run)? else {
            self.print_rough(out, by_draws.total())?;
            return Err(Failure::Unconverged(
                "The evidence could not be had in time, so this figure may be far too low. \
                 Allow a longer --max-time, or score shorter sequences."
                    .into(),
            ));
        };
        let (shown, error) = (to_spread(value, mcse), to_spread(mcse, mcse));
        self.print(out, value, Some(mcse), &format!("Log predictive density: {shown} ± {error}"))
    }

    /// Adds the sequences that the draws could not score, if time allows.
    fn complete(
        &self,
        by_draws: &HeldOut,
        new: &Panel,
        run: &Run,
    ) -> Result<Option<LogDensity>, Failure> {
        if !by_draws.unreliable.is_empty() {
            tell(format_args!(
                "note: a few draws carry all the weight for {} of the sequences; \
                 scoring those by their evidence, which takes some seconds each.",
                by_draws.unreliable.len()
            ));
        }
        let (start, share) = (Instant::now(), Mutex::new(1.0));
        let share = || share.lock().expect("nothing panics while holding it");
        let stop = || {
            let allowed = self.max_time.as_secs_f64() * f64::min(HOPELESS_PACE * *share(), 1.0);
            start.elapsed().as_secs_f64() >= allowed
        };
        let (fitted, settings) = (run.fit.engine(), run.fit.settings());
        let report = |reached| *share() = reached;
        Ok(hmm_rj::held_out_by_evidence(by_draws, new, fitted, settings, &stop, report)?)
    }

    fn print_rough(&self, out: &mut dyn Write, score: f64) -> Result<(), Failure> {
        let rounded = to_spread(score, score);
        let line = format!("Log predictive density: roughly {rounded}, with an unknown error");
        self.print(out, score, None, &line)
    }

    fn print(
        &self,
        out: &mut dyn Write,
        score: f64,
        mcse: Option<f64>,
        line: &str,
    ) -> Result<(), Failure> {
        if self.json {
            output::json(out, &serde_json::json!({ "log_likelihood": score, "mcse": mcse }))?;
        } else {
            writeln!(out, "{line}")?;
        }
        Ok(())
    }
}
