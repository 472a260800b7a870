//! Models, charts and comparisons that several tests share.

use std::ops::RangeInclusive;

use hmm_core::family::{Bernoulli, Binomial, Blend, Categorical, Gaussian, Poisson, REGISTRY};
use hmm_core::{ChainPrior, Channel, Engine, Initial, Model, Panel, Parameters, random};
use hmm_mcmc::chart::{Chart, Pilot};
use hmm_mcmc::mode::{Mode, Objective};
use hmm_mcmc::{Kernel, Local, Stop, Workspace};
use hmm_rj::{Fit, Posterior, Settings};
use hmm_sim::Simulator;

/// The standard errors that a comparison allows.
pub const Z: f64 = 4.5;
pub const NEVER: Stop<'static> = &|| false;

pub fn bernoulli() -> Model {
    Model::new(Bernoulli::default())
}

/// Each registered family that [`families`] lacks, and two with zeros.
pub fn registered() -> Vec<Model> {
    let others = || REGISTRY.iter().filter(|registration| !registration.is_conjugate);
    let plain = || others().map(|registration| registration.example(&[]));
    let with_zeros = plain().filter_map(|inner| Blend::zeros(inner, Bernoulli::default()).ok());
    let plain = plain().map(|family| Model::from_families([family]).unwrap());
    plain.chain(with_zeros.take(2).map(Model::new)).collect()
}

pub fn families() -> [Model; 6] {
    [
        Model::new(Bernoulli::new(2.0, 1.5).unwrap()),
        Model::new(Binomial::default()),
        Model::new(Categorical::new(3, 1.5).unwrap()),
        Model::new(Poisson::new(2.0, 1.0).unwrap()),
        Model::new(gaussian()),
        Model::new(Gaussian::lomax(1.0, 1.0, 3.0, 2.0).unwrap().with_floor(0.2).unwrap()),
    ]
}

fn gaussian() -> Gaussian {
    Gaussian::new(1.0, 1.0, 3.0, 2.0).unwrap().with_floor(0.5).unwrap()
}

pub fn mixed() -> Model {
    Model::new(gaussian())
        .with_channel(Categorical::new(3, 2.0).unwrap())
        .with_channel(Poisson::new(3.0, 2.0).unwrap())
}

pub fn with_prior(model: Model, alpha: f64, sticky: f64, initial: Initial) -> Model {
    model.with_chain_prior(ChainPrior::new(alpha, sticky, initial).unwrap())
}

/// Binary models with the default prior, with stickiness, and with that and a stationary start.
pub fn priors() -> [Model; 3] {
    [
        bernoulli(),
        with_prior(bernoulli(), 0.7, 2.0, Initial::Free),
        with_prior(bernoulli(), 1.0, 1.0, Initial::Stationary),
    ]
}

pub fn no_data(model: &Model) -> Panel {
    let panel = Panel::new(&[], vec![Channel::new(Vec::new()); model.slots().len()]).unwrap();
    panel.with_covariates(vec![Vec::new(); 3]).unwrap()
}

/// Values that are only regressors are 1, since they must not depend on the parameters.
pub fn simulate(model: &Model, truth: &Parameters, lengths: &[usize], seed: u64) -> Panel {
    let (simulator, rng) = (Simulator::new(model, truth), &mut random::stream(seed, &[]));
    if !model.terms().vary() {
        return simulator.panel(lengths, rng).unwrap().panel;
    }
    let steps = lengths.iter().sum();
    let ones = Channel::with_trials(vec![1.0; steps], vec![1.0; steps]).unwrap();
    let pattern = Panel::new(lengths, vec![ones; model.slots().len()]).unwrap();
    simulator
        .like(&pattern.with_covariates(crate::with_terms::covariates(steps, rng)).unwrap(), rng)
        .unwrap()
        .panel
}

/// A tuned chart at each number of states.
pub fn charts(engine: &Engine, states: impl IntoIterator<Item = usize>) -> Vec<Chart> {
    let companion = || Box::new(Local::new(10.0)) as Box<dyn Kernel>;
    let chart = |(index, states): (usize, usize)| {
        let rng = &mut random::stream(index as u64, &[]);
        let start = hmm_sim::from_prior(engine.model(), states, rng).unwrap();
        let workspace = &mut Workspace::new(engine);
        let mode = Mode::climb(&start, Objective::Mass, 100, 0.01, workspace, NEVER).unwrap();
        let mut pilot = Pilot::new(&mode, engine, NEVER).unwrap().unwrap();
        let mut seeds = 100 * index as u64..;
        while !pilot.is_settled() {
            pilot = pilot.adapt(engine, &companion, seeds.next().unwrap(), NEVER).unwrap();
        }
        // Asking for a tiny gap gives the ladder several rungs, so that annealing is tested too.
        let own = [pilot.chart.clone()];
        let passes = pilot.cross((&own, 0), 50, engine, &companion, 0, NEVER).unwrap();
        pilot.lengthen(&passes, 1e-6);
        pilot.chart
    };
    states.into_iter().enumerate().map(chart).collect()
}

pub fn settings(states: RangeInclusive<usize>, precision: f64) -> Settings {
    Settings { states, precision, ..Settings::default() }
}

/// A whole fit, which fails where one that never ends would hang.
pub fn finish(panel: Panel, model: &Model, settings: &Settings) -> Posterior {
    let mut fit = Fit::new(Engine::new(panel, model).unwrap(), settings).unwrap();
    (0..1000).for_each(|_| fit.advance(NEVER).unwrap());
    assert!(fit.is_finished(), "{:?}", fit.posterior().problems);
    fit.posterior()
}

pub fn converge(panel: Panel, model: &Model, settings: &Settings) -> Posterior {
    let posterior = finish(panel, model, settings);
    assert!(posterior.converged(), "{:?}", posterior.problems);
    posterior
}

/// An estimate with its standard error.
#[derive(Clone, Copy, Debug)]
pub struct Measured {
    pub value: f64,
    pub se: f64,
}

impl Measured {
    /// The mean of independent values.
    pub fn mean(values: &[f64]) -> Self {
        let count = values.len() as f64;
        let value = values.iter().sum::<f64>() / count;
        let squares: f64 = values.iter().map(|one| (one - value).powi(2)).sum();
        Self { value, se: (squares / (count * (count - 1.0))).sqrt() }
    }

    pub fn agrees(self, other: Self) -> bool {
        (self.value - other.value).abs() <= Z * self.se.hypot(other.se)
    }
}

pub fn probabilities(posterior: &Posterior) -> Vec<Measured> {
    let states = posterior.states.iter();
    states.map(|state| Measured { value: state.probability, se: state.mcse }).collect()
}

pub fn all_agree(found: &[Measured], expected: &[Measured]) -> bool {
    found.len() == expected.len() && found.iter().zip(expected).all(|(a, b)| a.agrees(*b))
}

#[track_caller]
pub fn assert_agree(found: &[Measured], expected: &[Measured], case: impl std::fmt::Debug) {
    assert!(all_agree(found, expected), "{case:?}\nfound {found:.4?}\nexpected {expected:.4?}");
}
