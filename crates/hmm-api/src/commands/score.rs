//! How well a model file or a run predicts data.

use std::fmt;
use std::sync::Mutex;

use hmm_core::{Engine, Panel};
use hmm_data::{DataOptions, Table};
use hmm_mcmc::predict::{self, HeldOut};
use hmm_rj::LogDensity;
use serde::Serialize;

use super::predict::read_new;
use crate::output::numbers::to_spread;
use crate::{Context, Failure, ModelFile, Run};

/// Work that has taken this many times its share of the time allowed will not end in time.
const HOPELESS_PACE: f64 = 3.0;

/// A log density with all constants. It serialises as the output of `hmm score --json`.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct Score {
    /// The log-likelihood under a model file, or the log predictive density under a run.
    pub log_likelihood: f64,
    /// Its Monte Carlo error; unknown if the run has not converged, or the work was cut short.
    pub mcse: Option<f64>,
    /// Whether some sequences needed their evidence and did not get it, so that the figure may be far
    /// too low.
    #[serde(skip)]
    pub is_cut_short: bool,
    #[serde(skip)]
    is_predictive: bool,
}

impl fmt::Display for Score {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let value = self.log_likelihood;
        match self.mcse {
            _ if !self.is_predictive => write!(out, "Log-likelihood: {value}"),
            Some(mcse) => {
                let (shown, error) = (to_spread(value, mcse), to_spread(mcse, mcse));
                write!(out, "Log predictive density: {shown} ± {error}")
            }
            None => {
                let rounded = to_spread(value, value);
                write!(out, "Log predictive density: roughly {rounded}, with an unknown error")
            }
        }
    }
}

impl ModelFile {
    /// The log-likelihood of a table.
    pub fn score<'a>(
        &self,
        table: impl Into<Table<'a>>,
        options: &DataOptions,
        context: &Context,
    ) -> Result<Score, Failure> {
        let data = read_new(table.into(), options, &self.schema, context)?;
        let log_likelihood = context
            .on_pool(|| Engine::new(data.panel.clone(), &self.model)?.score(&self.parameters))
            .map_err(|error| Failure::from(error).citing(&data))?;
        Ok(Score { log_likelihood, mcse: Some(0.0), is_cut_short: false, is_predictive: false })
    }
}

impl Run {
    /// The log predictive density of held-out sequences. The run's options fill in those not given.
    pub fn score<'a>(
        &self,
        table: impl Into<Table<'a>>,
        options: &DataOptions,
        context: &Context,
    ) -> Result<Score, Failure> {
        let options = options.or_saved(self.options());
        let data = read_new(table.into(), &options, &self.data.schema, context)?;
        context.on_pool(|| {
            let by_draws =
                predict::held_out(&data.panel, self.model(), &self.draws_over_k(context)?)
                    .map_err(|error| Failure::from(error).citing(&data))?;
            let converged = self.answer().posterior.converged();
            let whole = match converged {
                true => self.add_unreliable(&by_draws, &data.panel, context)?,
                false => None,
            };
            Ok(Score {
                log_likelihood: whole.as_ref().map_or(by_draws.total(), |whole| whole.value),
                mcse: whole.as_ref().map(|whole| whole.mcse),
                is_cut_short: converged && whole.is_none(),
                is_predictive: true,
            })
        })
    }

    /// Adds the sequences that the draws could not score, if time allows.
    fn add_unreliable(
        &self,
        by_draws: &HeldOut,
        new: &Panel,
        context: &Context,
    ) -> Result<Option<LogDensity>, Failure> {
        if !by_draws.unreliable.is_empty() {
            context.note(format!(
                "a few draws carry all the weight for {} of the sequences; \
                 scoring those by their evidence, which takes some seconds each.",
                by_draws.unreliable.len()
            ));
        }
        let (watch, share) = (context.watch(), Mutex::new(1.0));
        let share = || share.lock().expect("nothing panics while holding it");
        let limit = context.max_time.map_or(f64::INFINITY, |limit| limit.as_secs_f64());
        let is_hopeless =
            || watch.started.elapsed().as_secs_f64() >= limit * HOPELESS_PACE * *share();
        let stop = || watch.halt().is_some() || is_hopeless();
        let (fitted, settings) = (self.fit.engine(), self.fit.settings());
        let report = |reached| *share() = reached;
        Ok(hmm_rj::held_out_by_evidence(by_draws, new, fitted, settings, &stop, report)?)
    }
}
