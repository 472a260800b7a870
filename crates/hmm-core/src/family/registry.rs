//! The families that a program can offer by name, knowing nothing else about them.

use std::f64::consts::TAU;
use std::sync::Arc;

use super::{Beta, Distribution, Family, Gamma, Link, Linked, LogNormal, NegativeBinomial};
use super::{Prior, Student, VonMises, conjugate};
use crate::{Error, Panel};

/// A line here gives a family to every command, to model files, to the report and to the shared tests.
pub static REGISTRY: &[Registration] = &[
    conjugate::BERNOULLI,
    conjugate::CATEGORICAL,
    conjugate::POISSON,
    conjugate::BINOMIAL,
    conjugate::GAUSSIAN,
    Registration::of::<NegativeBinomial, 2>(),
    Registration::of::<Student, 3>(),
    Registration::of::<Gamma, 2>(),
    Registration::of::<LogNormal, 2>(),
    Registration::of::<Beta, 2>(),
    Registration::of_angles("vonmises", "Angles in radians", |prior, _| angles(TAU, prior)),
    Registration::of_angles("vonmises_degrees", "Angles in degrees", |prior, _| {
        angles(360.0, prior)
    }),
];

/// The labels of an [example](Registration::example) that can have any number of them.
const EXAMPLE_LABELS: usize = 3;

type Build = fn(Prior, usize) -> Result<Arc<dyn Family>, Error>;
pub(super) type Show = fn(f64) -> String;

/// A part of a [`Prior`] that is saved.
#[derive(Clone, Copy, Debug)]
pub(super) enum Field {
    /// One of the numbers, under its own name.
    Number(usize),
    Numbers,
    Floor,
    Ceiling,
    Heaps,
    Band,
    Variance,
    TypicalTrials,
}

/// How to make one family.
#[derive(Debug)]
pub struct Registration {
    /// Its [name](Family::name).
    pub name: &'static str,
    /// What it is for, in a few words.
    pub about: &'static str,
    /// Whether it has Gibbs draws.
    pub is_conjugate: bool,
    /// What each number of its prior is, and a value that it could have.
    pub numbers: fn() -> Vec<(String, f64)>,
    /// Its default prior for a channel.
    pub default_prior: fn(&Panel, usize) -> Result<Prior, Error>,
    /// The family with a prior, for a channel with so many labels if it has any.
    pub build: Build,
    pub(super) fields: &'static [Field],
    pub(super) describe: fn(&Self, &Prior, Show) -> String,
}

impl PartialEq for Registration {
    fn eq(&self, other: &Self) -> bool {
        self.name == other.name
    }
}

fn angles(period: f64, prior: Prior) -> Result<Arc<dyn Family>, Error> {
    Ok(Arc::new(VonMises::new(period, prior)?))
}

fn linked_numbers<D: Distribution<N>, const N: usize>() -> Vec<(String, f64)> {
    let pair = |(name, link): (&str, Link)| {
        let (scale, median) = match link {
            Link::Identity => ("", 0.0),
            Link::Logit => ("logit ", 0.5),
            Link::Log { .. } => ("log ", 3.0),
        };
        [(format!("median {name}"), median), (format!("sd of {scale}{name}"), 0.5)]
    };
    D::PARAMETERS.into_iter().zip(D::links([0.0, f64::INFINITY])).flat_map(pair).collect()
}

fn list_numbers(registration: &Registration, prior: &Prior, show: Show) -> String {
    let numbers = registration.meanings().into_iter().zip(prior.numbers.iter().copied());
    let floor = (prior.floor > 0.0).then_some(("spread at least".into(), prior.floor));
    let ceiling = prior.ceiling.map(|most| ("spread at most".into(), most));
    let all = numbers.chain(floor).chain(ceiling);
    let words: Vec<_> = all.map(|(what, number)| format!("{what} {}", show(number))).collect();
    words.join(", ")
}

impl Registration {
    const fn of<D: Distribution<N>, const N: usize>() -> Self {
        Self {
            name: D::NAME,
            about: D::ABOUT,
            is_conjugate: false,
            numbers: linked_numbers::<D, N>,
            default_prior: D::default_prior,
            build: |prior, _| Ok(Arc::new(Linked::<D, N>::new(prior)?)),
            fields: Self::LISTED,
            describe: list_numbers,
        }
    }

    const fn of_angles(name: &'static str, about: &'static str, build: Build) -> Self {
        Self {
            name,
            about,
            is_conjugate: false,
            numbers: || vec![("median concentration".to_owned(), 2.0)],
            default_prior: VonMises::default_prior,
            build,
            fields: Self::LISTED,
            describe: list_numbers,
        }
    }

    const LISTED: &[Field] = &[Field::Numbers, Field::Floor, Field::Ceiling, Field::Heaps];

    /// The family of this name, in any letter case.
    pub const fn named(name: &str) -> Option<&'static Self> {
        let mut rest = REGISTRY;
        while let [first, others @ ..] = rest {
            if first.name.eq_ignore_ascii_case(name) {
                return Some(first);
            }
            rest = others;
        }
        None
    }

    /// What each number of its prior is.
    pub fn meanings(&self) -> Vec<String> {
        (self.numbers)().into_iter().map(|number| number.0).collect()
    }

    /// The prior with a user's own numbers for a channel. It has no floor and no heaps.
    pub fn given_prior(
        &self,
        numbers: &[f64],
        panel: &Panel,
        channel: usize,
    ) -> Result<Prior, Error> {
        let mut prior = Prior::new(numbers);
        if self.example(&[]).needs_trials() {
            prior.typical_trials = (self.default_prior)(panel, channel)?.typical_trials;
        }
        Ok(prior)
    }

    /// The family with some prior and these heaps, for uses in which the prior plays no part.
    pub fn example(&self, heaps: &[f64]) -> Arc<dyn Family> {
        self.example_with(EXAMPLE_LABELS, heaps).expect("its numbers are valid")
    }

    /// The same for a channel with so many labels.
    pub fn example_with(&self, labels: usize, heaps: &[f64]) -> Result<Arc<dyn Family>, Error> {
        let numbers: Vec<f64> = (self.numbers)().into_iter().map(|number| number.1).collect();
        (self.build)(Prior { heaps: heaps.into(), ..Prior::new(numbers) }, labels)
    }
}
