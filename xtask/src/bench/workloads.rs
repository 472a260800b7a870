//! The data that are timed, drawn afresh from the run's seed.

use hmm_benches::{Workload, sticky};
use hmm_core::family::{Bernoulli, Binomial, Categorical, Gaussian, Poisson};
use hmm_core::{Channel, Model, Panel, Parameters, random};
use hmm_sim::Simulator;
use rand::RngExt;

use super::Bench;
use crate::Result;

/// The trials of every binomial cell.
pub const TRIALS: u64 = 10;
/// The labels of a categorical channel.
pub const LABELS: usize = 4;

/// A family, or Gaussian data with one complication.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Kind {
    Bernoulli,
    Binomial,
    Categorical,
    Poisson,
    Gaussian,
    Mixed,
    Missing,
    Unequal,
    Series,
}

impl Kind {
    pub const FAMILIES: [Self; 5] =
        [Self::Bernoulli, Self::Binomial, Self::Categorical, Self::Poisson, Self::Gaussian];
    pub const COMPLICATIONS: [Self; 4] = [Self::Mixed, Self::Missing, Self::Unequal, Self::Series];
    /// The channels of [`Kind::Mixed`].
    pub const MIXTURE: [Self; 3] = [Self::Gaussian, Self::Poisson, Self::Bernoulli];

    pub fn name(self) -> String {
        match self {
            Self::Mixed => "Mixed channels".into(),
            Self::Missing => "20% missing".into(),
            Self::Unequal => "Unequal lengths".into(),
            Self::Series => "One series".into(),
            family => format!("{family:?}"),
        }
    }

    fn model(self) -> Result<Model> {
        Ok(match self {
            Self::Bernoulli => Model::new(Bernoulli::default()),
            Self::Binomial => Model::new(Binomial::default()),
            Self::Categorical => Model::new(Categorical::new(LABELS, 1.0)?),
            Self::Poisson => Model::new(Poisson::new(1.0, 0.1)?),
            Self::Mixed => (Self::Gaussian.model()?.with_channel(Poisson::new(1.0, 0.1)?))
                .with_channel(Bernoulli::default()),
            _ => Model::new(Gaussian::new(0.0, 50.0, 1.0, 0.25)?),
        })
    }

    fn emission(self, state: usize, states: usize) -> Vec<f64> {
        let (index, share) = (state as f64, (state as f64 + 0.5) / states as f64);
        match self {
            Self::Bernoulli | Self::Binomial => vec![share],
            Self::Categorical => {
                let peak = share * LABELS as f64 - 0.5;
                let weights = (0..LABELS).map(|label| (-(label as f64 - peak).powi(2)).exp());
                let total: f64 = weights.clone().sum();
                weights.map(|weight| weight / total).collect()
            }
            Self::Poisson => vec![(1.0 + index).powi(2)],
            Self::Mixed => Self::MIXTURE.map(|kind| kind.emission(state, states)).concat(),
            _ => vec![2.5 * index, 1.0],
        }
    }

    /// Sequences of 100, unless the kind is about lengths.
    fn lengths(self, observations: usize) -> Vec<usize> {
        match self {
            Self::Series => vec![observations],
            Self::Unequal => {
                let quarter = observations / 4;
                [vec![2 * quarter], vec![50; quarter / 50], vec![2; quarter / 2]].concat()
            }
            _ => vec![100; observations / 100],
        }
    }
}

/// A size and a kind of data from sticky, evenly spaced states.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Case {
    pub kind: Kind,
    pub states: usize,
    pub observations: usize,
}

impl Case {
    pub fn workload(self, bench: &Bench) -> Result<Workload> {
        let Self { kind, states, observations } = self;
        let (model, initial) = (kind.model()?, vec![1.0 / states as f64; states]);
        let emissions: Vec<_> = (0..states).map(|state| kind.emission(state, states)).collect();
        let parameters = Parameters::new(&model, &initial, &sticky(states, 0.9), &emissions)?;
        let lengths = kind.lengths(observations);
        let mut panel = simulate(bench, &model, &parameters, &lengths)?;
        if kind == Kind::Missing {
            let mut rng = random::stream(bench.seed.into(), &[1]);
            let blank = |&value: &f64| if rng.random_bool(0.2) { f64::NAN } else { value };
            let values = panel.channels()[0].values().iter().map(blank).collect();
            panel = Panel::new(&lengths, vec![Channel::new(values)])?;
        }
        Ok(Workload { model, parameters, panel })
    }
}

pub fn simulate(
    bench: &Bench,
    model: &Model,
    parameters: &Parameters,
    lengths: &[usize],
) -> Result<Panel> {
    let mut simulator = Simulator::new(model, parameters);
    if model.slots()[0].family().needs_trials() {
        simulator = simulator.with_trials(0, TRIALS);
    }
    Ok(simulator.panel(lengths, &mut random::stream(bench.seed.into(), &[0]))?.panel)
}

/// Paper, wide, deep and long.
pub fn standard(bench: &Bench) -> Result<[(&'static str, Workload); 4]> {
    let mut workloads = Workload::standard()?;
    for (_, Workload { model, parameters, panel }) in &mut workloads {
        let length = panel.span(0).len();
        let sequences =
            panel.sequences().min(bench.by_size(5000usize.div_ceil(length), usize::MAX));
        *panel = simulate(bench, model, parameters, &vec![length; sequences])?;
    }
    Ok(workloads)
}
