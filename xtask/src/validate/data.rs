//! Real data sets, read as the command reads them.

use std::path::PathBuf;

use clap::Parser;
use hmm_api::{Form, GivenPrior, ModelSpec, TermOptions};
use hmm_core::{Engine, Initial, Model, Panel};
use hmm_data::DataOptions;

use super::Trial;
use crate::{Result, in_workspace};

/// A file with its options, as the command takes them.
pub struct Data(pub &'static str, pub &'static str);

pub const PAPER: Data = Data("paper.csv", "");
pub const WHEEZE: Data = Data("ohio_wheeze.csv", "--id id --time age --value resp");
pub const GEYSER: Data = Data("geyser_binary.csv", "");
pub const DISCOVERIES: Data = Data("discoveries.csv", "--value count:poisson");

#[derive(Parser)]
struct Arguments {
    #[command(flatten)]
    options: DataOptions,
    #[arg(long)]
    prior: Vec<GivenPrior>,
    #[arg(long, value_delimiter = ',')]
    form: Vec<Form>,
    #[command(flatten)]
    terms: TermOptions,
    #[arg(long)]
    stationary: bool,
}

impl Data {
    /// The file, among the examples or else in the folder of reference data.
    pub fn path(&self, trial: &Trial<'_>) -> Option<PathBuf> {
        let folders = [Some(in_workspace("examples")), trial.options.data_dir.clone()];
        folders.into_iter().flatten().map(|folder| folder.join(self.0)).find(|path| path.exists())
    }

    pub fn engine(&self, trial: &Trial<'_>) -> Result<Engine> {
        let (panel, model) = self.read(trial)?;
        Ok(Engine::new(panel, &model)?)
    }

    pub fn read(&self, trial: &Trial<'_>) -> Result<(Panel, Model)> {
        let Self(file, options) = *self;
        let path = self.path(trial).ok_or(format!("the data folder has no {file}"))?;
        let arguments =
            Arguments::try_parse_from([file].into_iter().chain(options.split_whitespace()))?;
        let data = hmm_data::read_with(&path, &arguments.options, &arguments.terms.wanted())?;
        let initial = if arguments.stationary { Initial::Stationary } else { Initial::Free };
        let (form, terms, priors) = (arguments.form, arguments.terms, arguments.prior);
        let model =
            ModelSpec { form, terms, initial, priors, ..ModelSpec::default() }.model_for(&data)?;
        Ok((data.panel, model))
    }
}
