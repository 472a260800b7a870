//! Data that depart from the plain model. They are drawn without the library's models, with other parameters
//! each time.

use std::f64::consts::TAU;
use std::ops::RangeInclusive;

use hmm_core::Generator;
use rand::RngExt;
use rand_distr::{Gamma, Poisson, StandardNormal, StudentT, Weibull};

#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    Plain,
    Single,
    Pair,
    /// No form holds the truth.
    Outside,
}

impl Kind {
    /// The share of large data sets whose true K must be selected.
    pub fn rate(self) -> Option<f64> {
        match self {
            Self::Plain | Self::Single => Some(0.9),
            Self::Pair => Some(0.8),
            Self::Outside => None,
        }
    }
}

pub struct Sample {
    pub states: usize,
    pub ids: Vec<f64>,
    pub channels: Vec<Vec<f64>>,
}

/// What a step's values may depend on.
struct Step<'a> {
    rng: &'a mut Generator,
    /// The state, from 0, and the time, from 0 to 1.
    state: f64,
    time: f64,
    /// From 0 to 1, and the same throughout a data set.
    strength: f64,
    /// The subject's standard normal number.
    level: f64,
    /// What the last step left to be remembered.
    last: f64,
}

impl Step<'_> {
    fn between(&self, weak: f64, strong: f64) -> f64 {
        weak + self.strength * (strong - weak)
    }

    fn normal(&mut self) -> f64 {
        self.rng.sample(StandardNormal)
    }

    fn gaussian(&mut self) -> f64 {
        4.0 * self.state + self.normal()
    }

    fn student(&mut self) -> f64 {
        self.rng.sample(StudentT::new(self.between(6.0, 2.5)).expect("it is positive"))
    }

    /// With mean 1.
    fn gamma(&mut self, shape: f64) -> f64 {
        self.rng.sample(Gamma::new(shape, 1.0 / shape).expect("it is positive"))
    }

    fn poisson(&mut self, rate: f64) -> f64 {
        self.rng.sample(Poisson::new(rate).expect("it is positive"))
    }

    fn overdispersed(&mut self) -> f64 {
        let rate = 4.0 * 4_f64.powf(self.state) * self.gamma(self.between(10.0, 3.0));
        self.poisson(rate)
    }

    fn or_zero(&mut self, value: f64) -> f64 {
        if self.rng.random_bool(self.between(0.1, 0.35)) { 0.0 } else { value }
    }

    /// Noise of sd 1 with memory, if `shock` has sd 1.
    fn remember(&mut self, shock: f64) -> f64 {
        let share = self.between(0.4, 0.8);
        self.last = share * self.last + (1.0 - share * share).sqrt() * shock;
        self.last
    }
}

/// How the states follow each other.
#[derive(Clone, Copy)]
enum Chain {
    Markov,
    /// The same, in sequences of 25 steps.
    Panel,
    /// Each state occurs once.
    Once,
    /// A stay is 1 and a Poisson count.
    Regular,
    /// The state two steps back counts too.
    SecondOrder,
    /// The odds of a move follow a cycle of 24 steps.
    Daily,
}

pub struct Case {
    pub name: &'static str,
    pub kind: Kind,
    states: RangeInclusive<usize>,
    chain: Chain,
    values: fn(&mut Step<'_>) -> Vec<f64>,
}

impl Case {
    pub fn sample(&self, size: usize, rng: &mut Generator) -> Sample {
        let (states, strength) = (rng.random_range(self.states.clone()), rng.random());
        let length = if matches!(self.chain, Chain::Panel) { 25 } else { size };
        let (mut sample, leaving) =
            (Sample { states, ids: Vec::new(), channels: Vec::new() }, rng.random_range(0.03..0.1));
        for id in 0..size / length {
            let (path, level) =
                (self.path(states, length, leaving, rng), rng.sample(StandardNormal));
            let mut step = Step { rng, state: 0.0, time: 0.0, strength, level, last: 0.0 };
            for (place, state) in path.into_iter().enumerate() {
                (step.state, step.time) = (state as f64, place as f64 / length as f64);
                let values = (self.values)(&mut step);
                sample.channels.resize(values.len(), Vec::new());
                sample.channels.iter_mut().zip(values).for_each(|(all, value)| all.push(value));
                sample.ids.push(id as f64);
            }
        }
        sample
    }

    fn path(&self, states: usize, length: usize, leaving: f64, rng: &mut Generator) -> Vec<usize> {
        let stay = Poisson::new(0.4 / leaving).expect("it is positive");
        let (mut path, mut left) = (vec![rng.random_range(0..states)], rng.sample(stay));
        for time in 1..length {
            let state = path[time - 1];
            let chance = match self.chain {
                Chain::Markov | Chain::Panel => leaving,
                Chain::Once => f64::from(time * states / length > (time - 1) * states / length),
                Chain::Regular => {
                    left = if left < 0.0 { rng.sample(stay) } else { left } - 1.0;
                    f64::from(left < 0.0)
                }
                Chain::SecondOrder if time > 1 && path[time - 2] != state => 0.4,
                Chain::SecondOrder => leaving,
                Chain::Daily => leaving * (2.0 * (TAU * time as f64 / 24.0).cos()).exp(),
            };
            let step = match self.chain {
                Chain::Once => 1,
                _ => rng.random_range(1..states.max(2)),
            };
            path.push(if rng.random_bool(chance) { (state + step) % states } else { state });
        }
        path
    }
}

const fn case(
    name: &'static str,
    kind: Kind,
    states: RangeInclusive<usize>,
    chain: Chain,
    values: fn(&mut Step<'_>) -> Vec<f64>,
) -> Case {
    Case { name, kind, states, chain, values }
}

pub const CASES: &[Case] = {
    use {Chain::*, Kind::*};
    &[
        case("Plain", Plain, 1..=4, Markov, |at| vec![at.gaussian()]),
        case("Close states", Plain, 2..=3, Markov, |at| {
            vec![at.between(2.0, 1.2) * at.state + at.normal()]
        }),
        case("Spreads alone", Plain, 2..=2, Markov, |at| {
            vec![at.between(3.0, 2.0).powf(at.state) * at.normal()]
        }),
        case("Plain counts", Plain, 1..=3, Markov, |at| {
            vec![at.poisson(2.0 * 2.5_f64.powf(at.state))]
        }),
        case("Heavy tails", Single, 1..=3, Markov, |at| vec![4.0 * at.state + at.student()]),
        case("Strays", Single, 1..=3, Markov, |at| {
            match at.rng.random_bool(at.between(0.003, 0.02)) {
                true => vec![at.rng.random_range(-15.0..25.0)],
                false => vec![at.gaussian()],
            }
        }),
        case("Skew", Single, 1..=3, Markov, |at| {
            vec![6_f64.powf(at.state) * at.gamma(at.between(3.0, 0.8))]
        }),
        case("Log-normal", Single, 1..=3, Markov, |at| {
            vec![(1.3 * at.state + at.between(0.3, 0.6) * at.normal()).exp()]
        }),
        case("Overdispersion", Single, 1..=3, Markov, |at| vec![at.overdispersed()]),
        case("Extra zeros", Single, 1..=3, Markov, |at| {
            let count = at.poisson(4.0 * 2.5_f64.powf(at.state));
            vec![at.or_zero(count)]
        }),
        case("Lag", Single, 1..=3, Markov, |at| {
            at.last = at.between(0.3, 0.7) * at.last + at.gaussian();
            vec![at.last]
        }),
        case("Noise with memory", Single, 1..=3, Markov, |at| {
            let shock = at.normal();
            vec![4.0 * at.state + at.remember(shock)]
        }),
        case("Drift", Single, 1..=3, Markov, |at| {
            vec![at.between(1.0, 5.0) * at.time + at.gaussian()]
        }),
        case("Correlation", Single, 1..=3, Markov, |at| {
            let common = at.between(1.0, 2.0) * at.normal();
            vec![common + at.gaussian(), common - at.state + at.normal()]
        }),
        case("Idle channels", Single, 2..=3, Markov, |at| {
            let mut values: Vec<f64> = (0..12).map(|_| at.normal()).collect();
            values[0] += at.between(2.5, 1.5) * at.state;
            values
        }),
        case("Subjects", Single, 1..=2, Panel, |at| {
            vec![at.between(0.5, 1.5) * at.level + at.gaussian()]
        }),
        case("Levels that occur once", Single, 3..=6, Once, |at| {
            vec![at.between(2.5, 1.5) * at.state + at.normal()]
        }),
        case("Tails and memory", Pair, 1..=3, Markov, |at| {
            let shock = at.student();
            vec![5.0 * at.state + at.remember(shock)]
        }),
        case("Overdispersion and zeros", Pair, 1..=3, Markov, |at| {
            let count = at.overdispersed();
            vec![at.or_zero(count)]
        }),
        case("Log-normal and memory", Pair, 1..=3, Markov, |at| {
            let shock = at.normal();
            vec![(2.0 * at.state + 0.5 * at.remember(shock)).exp()]
        }),
        case("Weibull values", Outside, 1..=3, Markov, |at| {
            let law = Weibull::new(4_f64.powf(at.state), at.between(3.0, 1.2));
            vec![at.rng.sample(law.expect("it is positive"))]
        }),
        case("Regular stays", Outside, 2..=2, Regular, |at| vec![at.gaussian()]),
        case("Second-order chain", Outside, 2..=2, SecondOrder, |at| vec![at.gaussian()]),
        case("Daily cycle", Outside, 2..=2, Daily, |at| vec![at.gaussian()]),
    ]
};
