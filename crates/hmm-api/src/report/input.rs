//! What a report is made from.

use hmm_core::{Error, Model};
use hmm_data::Dataset;
use hmm_mcmc::predict::{Checks, LongRun};
use hmm_rj::Posterior;

use crate::{FormSummary, Rival};

pub struct Input<'a> {
    pub data: &'a Dataset,
    pub model: &'a Model,
    /// Its parameters may be at any K. Without any, the next two are absent too.
    pub posterior: &'a Posterior,
    pub checks: Option<&'a Result<Checks, Error>>,
    pub long_run: Option<&'a Result<LongRun, Error>>,
    /// Why K is not to be trusted, as a sentence.
    pub distrust: Option<String>,
    /// Sentences on the form that the data chose.
    pub about_form: &'a [String],
    pub forms: &'a [FormSummary],
    pub rival: Option<&'a Rival>,
    pub notes: &'a [String],
    /// The priors in words, one a line.
    pub priors: &'a [String],
    /// Empty if no command line asked for the fit.
    pub command: &'a str,
    pub seed: u64,
}
