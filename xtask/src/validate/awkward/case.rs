//! Awkward data sets with known truths.

use std::fmt::Write;
use std::sync::Arc;

use hmm_core::family::{Bernoulli, Binomial, Categorical, Gaussian, Poisson};
use hmm_core::{Channel, Engine, Family, Generator, Model, Panel, Parameters, random};
use hmm_sim::Simulator;
use rand::RngExt;
use rand::seq::{IndexedRandom, SliceRandom};

use crate::Result;

/// The trials of a binomial cell.
pub const TRIALS: u64 = 20;
/// The labels of a categorical channel.
const LABELS: usize = 5;
/// The share of data sets with 10⁴ to 10⁵ observations, which take most of the time.
const LARGE_SHARE: f64 = 0.1;
/// The largest ratio of two states' scales.
const WIDEST_RATIO: f64 = 1e6;

/// What is awkward about a data set.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Kind {
    /// Nothing. This kind alone may have one state.
    Plain,
    /// Means, sds or rates of very different sizes.
    Scales,
    /// The last state is entered a few times.
    Rare,
    /// Each state leads to the next.
    Cyclic,
    /// A strict cycle whose states have only two emissions among them.
    Periodic,
    /// No state is returned to.
    OneWay,
    /// Each state has a few long spells.
    Sticky,
    /// Gaussian values on a grid about as coarse as their sd.
    Rounded,
    /// The first state always gives the same value.
    Stuck,
    /// The last state gives a few single values far from the rest.
    Wild,
}

/// The family of one channel.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Emitter {
    Gaussian,
    Poisson,
    Bernoulli,
    Binomial,
    Categorical,
}

pub struct Case {
    pub kind: Kind,
    pub emitters: &'static [Emitter],
    pub truth: Parameters,
    /// The true state at each step.
    pub path: Vec<u8>,
    /// The data as recorded. The engine's lack any values that the default prior sets aside.
    pub panel: Panel,
    /// The data under the default priors.
    pub engine: Engine,
}

fn log_uniform(low: f64, high: f64, rng: &mut Generator) -> f64 {
    low * (high / low).powf(rng.random())
}

impl Kind {
    pub const ALL: [Self; 10] = [
        Self::Plain,
        Self::Scales,
        Self::Rare,
        Self::Cyclic,
        Self::Periodic,
        Self::OneWay,
        Self::Sticky,
        Self::Rounded,
        Self::Stuck,
        Self::Wild,
    ];

    fn emitters(self, rng: &mut Generator) -> &'static [Emitter] {
        use Emitter::{Bernoulli, Binomial, Categorical, Gaussian, Poisson};
        const MODELS: [&[Emitter]; 6] = [
            &[Gaussian],
            &[Poisson],
            &[Gaussian, Poisson, Bernoulli],
            &[Bernoulli],
            &[Binomial],
            &[Categorical],
        ];
        let choices = match self {
            Self::Rounded | Self::Stuck => &MODELS[..1],
            Self::Scales | Self::Wild => &MODELS[..3],
            _ => &MODELS[..],
        };
        choices.choose(rng).expect("there are models")
    }

    fn states(self, rng: &mut Generator) -> usize {
        rng.random_range(match self {
            Self::Plain => 1..=6,
            Self::Periodic => 3..=8,
            _ => 2..=6,
        })
    }

    /// The initial distribution and the transition matrix, for sequences of these lengths.
    fn chain(self, k: usize, lengths: &[usize], rng: &mut Generator) -> (Vec<f64>, Vec<Vec<f64>>) {
        let (steps, last) = (lengths.iter().sum::<usize>() as f64, k - 1);
        let mut initial = vec![1.0 / k as f64; k];
        let mut transition = vec![vec![0.0; k]; k];
        // The chance of entering a rare or wild state, which makes 2 to 8 visits.
        let entry = rng.random_range(2.0..8.0) / steps;
        for (from, row) in transition.iter_mut().enumerate() {
            let leave = match self {
                Self::Cyclic => rng.random_range(0.3..1.0),
                Self::Periodic => 1.0,
                Self::OneWay => (1.5 * k as f64 / lengths[0] as f64).min(0.5),
                Self::Sticky => (rng.random_range(2.0..5.0) * k as f64 / steps).min(0.02),
                Self::Rare if from == last => 0.3,
                Self::Wild if from == last => 1.0,
                _ => log_uniform(0.02, 0.3, rng),
            };
            let targets: Vec<usize> = match self {
                Self::Cyclic | Self::Periodic => vec![(from + 1) % k],
                Self::OneWay => (from + 1..k).take(1).collect(),
                Self::Rare | Self::Wild => (0..last).filter(|&to| to != from).collect(),
                _ => (0..k).filter(|&to| to != from).collect(),
            };
            for &to in &targets {
                row[to] = leave / targets.len() as f64;
            }
            if matches!(self, Self::Rare | Self::Wild) && from != last {
                row[last] = entry;
            }
            row[from] = (1.0 - row.iter().sum::<f64>()).max(0.0);
        }
        match self {
            Self::OneWay => initial = (0..k).map(|state| f64::from(state == 0)).collect(),
            Self::Rare | Self::Wild => {
                initial = (0..k).map(|state| f64::from(state != last) / last as f64).collect();
            }
            _ => (),
        }
        (initial, transition)
    }

    /// One channel's parameters in each state.
    fn emissions(self, emitter: Emitter, k: usize, rng: &mut Generator) -> Vec<Vec<f64>> {
        if self == Self::Periodic {
            let (pair, marked) = (emitter.spaced(2, rng), rng.random_range(1..=2));
            return (0..k).map(|state| pair[usize::from(state < marked)].clone()).collect();
        }
        let mut states = emitter.spaced(k, rng);
        let ratio = log_uniform(100.0, WIDEST_RATIO, rng);
        // The first state stays as it is, the last is larger by the ratio, and others may be either.
        let mut factor = |state: usize| match self {
            Self::Scales | Self::Wild if state == k - 1 => ratio,
            Self::Scales if state > 0 && rng.random() => log_uniform(1.0, ratio, rng),
            _ => 1.0,
        };
        let factors: Vec<f64> = (0..k).map(&mut factor).collect();
        for (own, factor) in states.iter_mut().zip(factors).filter(|pair| pair.1 > 1.0) {
            match emitter {
                // Wide, far off, or both.
                Emitter::Gaussian => match rng.random_range(0..3) {
                    0 => own[1] *= factor,
                    1 if self == Self::Scales => own[0] += factor,
                    _ => *own = vec![own[0] + 5.0 * factor, own[1] * factor],
                },
                Emitter::Poisson => own[0] += factor,
                _ => (),
            }
        }
        if self == Self::Stuck {
            // Far below any other state's sd. Recording removes the rest.
            states[0][1] = 1e-9;
        }
        states
    }
}

impl Emitter {
    /// Parameters of `k` states that overlap a little or not at all, in random order.
    fn spaced(self, k: usize, rng: &mut Generator) -> Vec<Vec<f64>> {
        // In sds of one observation.
        let gap = log_uniform(1.0, 10.0, rng);
        let mut states = Vec::new();
        for state in 0..k {
            let place = state as f64 + rng.random_range(0.3..0.7);
            states.push(match self {
                Self::Gaussian => vec![gap * place, log_uniform(0.7, 1.4, rng)],
                // The square root of a count has an sd of about a half.
                Self::Poisson => vec![(0.5 * gap * place).powi(2)],
                Self::Bernoulli | Self::Binomial => vec![place / k as f64],
                Self::Categorical => {
                    let mut weights: Vec<f64> =
                        (0..LABELS).map(|_| random::gamma(1.0, rng)).collect();
                    weights[state % LABELS] += 3.0 * gap;
                    let total: f64 = weights.iter().sum();
                    weights.iter().map(|weight| weight / total).collect()
                }
            });
        }
        states.shuffle(rng);
        states
    }

    /// The family with its default prior for `data`, or with any prior if it is only to simulate.
    fn family(self, data: Option<(&Panel, usize)>) -> Result<Arc<dyn Family>> {
        Ok(match (self, data) {
            (Self::Gaussian, Some((panel, at))) => Arc::new(Gaussian::for_data(panel, at)?),
            (Self::Gaussian, None) => Arc::new(Gaussian::new(0.0, 1.0, 1.0, 1.0)?),
            (Self::Poisson, Some((panel, at))) => Arc::new(Poisson::for_data(panel, at)?),
            (Self::Poisson, None) => Arc::new(Poisson::new(1.0, 1.0)?),
            (Self::Binomial, Some((panel, at))) => Arc::new(Binomial::for_data(panel, at)?),
            (Self::Binomial, None) => Arc::new(Binomial::default()),
            (Self::Bernoulli, _) => Arc::new(Bernoulli::default()),
            (Self::Categorical, _) => Arc::new(Categorical::new(LABELS, 1.0)?),
        })
    }
}

fn model(emitters: &[Emitter], panel: Option<&Panel>) -> Result<Model> {
    let mut families = Vec::new();
    for (channel, emitter) in emitters.iter().enumerate() {
        families.push(emitter.family(panel.map(|panel| (panel, channel)))?);
    }
    Ok(Model::from_families(families)?)
}

/// One series, or a third of the time a panel.
fn lengths(rng: &mut Generator) -> Vec<usize> {
    let (low, high) = if rng.random_bool(LARGE_SHARE) { (1e4, 1e5) } else { (1e2, 1e4) };
    let steps = log_uniform(low, high, rng);
    if rng.random_ratio(1, 3) {
        let length = log_uniform(10.0, (steps / 4.0).min(200.0), rng);
        vec![length as usize; (steps / length.floor()).ceil() as usize]
    } else {
        vec![steps as usize]
    }
}

impl Case {
    pub fn draw(kind: Kind, rng: &mut Generator) -> Result<Self> {
        let (emitters, k, lengths) = (kind.emitters(rng), kind.states(rng), lengths(rng));
        let (initial, transition) = kind.chain(k, &lengths, rng);
        let mut emissions = vec![Vec::new(); k];
        for &emitter in emitters {
            for (all, own) in emissions.iter_mut().zip(kind.emissions(emitter, k, rng)) {
                all.extend(own);
            }
        }
        let truth = Parameters::new(&model(emitters, None)?, &initial, &transition, &emissions)?;
        Self::simulate(kind, emitters, truth, &lengths, rng)
    }

    pub fn simulate(
        kind: Kind,
        emitters: &'static [Emitter],
        truth: Parameters,
        lengths: &[usize],
        rng: &mut Generator,
    ) -> Result<Self> {
        let any_prior = model(emitters, None)?;
        let mut simulator = Simulator::new(&any_prior, &truth);
        if emitters == [Emitter::Binomial] {
            simulator = simulator.with_trials(0, TRIALS);
        }
        // Data that never leave a stuck state have no spread, and no default prior.
        let simulated = loop {
            let simulated = simulator.panel(lengths, rng)?;
            if kind != Kind::Stuck || simulated.states.iter().any(|&state| state > 0) {
                break simulated;
            }
        };
        let (mut panel, path) = (simulated.panel, simulated.states);
        if matches!(kind, Kind::Rounded | Kind::Stuck) {
            let grid = log_uniform(0.2, 1.5, rng);
            let record = |(&value, &state): (&f64, &u8)| match kind {
                Kind::Rounded => (value / grid).round() * grid,
                _ if state == 0 => truth.emission(0)[0],
                _ => value,
            };
            let values = panel.channels()[0].values().iter().zip(&path).map(record).collect();
            panel = Panel::new(lengths, vec![Channel::new(values)])?;
        }
        let engine = Engine::new(panel.clone(), &model(emitters, Some(&panel))?)?;
        Ok(Self { kind, emitters, truth, path, panel, engine })
    }

    /// The data, with the true state in the last column.
    pub fn csv(&self) -> String {
        let names: String = (1..=self.emitters.len()).map(|at| format!("y{at},")).collect();
        let mut text = format!("id,{names}state\n");
        for (step, state) in self.path.iter().enumerate() {
            _ = write!(text, "{},", self.panel.locate(step).0 + 1);
            for channel in self.panel.channels() {
                _ = write!(text, "{},", channel.values()[step]);
            }
            _ = writeln!(text, "{}", state + 1);
        }
        text
    }

    /// The options with which the command reads [`csv`](Self::csv) as this case.
    pub fn options(&self) -> String {
        let mut text = String::from("--id id");
        for (slot, at) in self.engine.model().slots().iter().zip(1..) {
            _ = write!(text, " --value y{at}:{}", slot.family().name());
        }
        match self.emitters {
            [Emitter::Binomial] => format!("{text} --trials {TRIALS}"),
            [Emitter::Categorical] => {
                let labels: Vec<String> = (0..LABELS).map(|label| label.to_string()).collect();
                format!("{text} --levels {}", labels.join(","))
            }
            _ => text,
        }
    }
}

impl std::fmt::Display for Case {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let (sequences, length) = (self.panel.sequences(), self.panel.span(0).len());
        let k = self.truth.states();
        write!(out, "{:?}, {:?}, K = {k}, {sequences} × {length}", self.kind, self.emitters)
    }
}
