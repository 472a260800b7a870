//! The families that a program can offer by name, knowing nothing else about them.

use std::f64::consts::TAU;
use std::sync::Arc;

use super::{Beta, Distribution, Family, Gamma, Link, Linked, LogNormal, NegativeBinomial};
use super::{Prior, Student, VonMises};
use crate::{Error, Panel};

/// A line here gives a family to every command, to model files, to the report and to the shared tests.
pub static REGISTRY: &[Registration] = &[
    Registration::of::<NegativeBinomial, 2>(),
    Registration::of::<Student, 3>(),
    Registration::of::<Gamma, 2>(),
    Registration::of::<LogNormal, 2>(),
    Registration::of::<Beta, 2>(),
    Registration::of_angles("vonmises", "Angles in radians", |prior| angles(TAU, prior)),
    Registration::of_angles("vonmises_degrees", "Angles in degrees", |prior| angles(360.0, prior)),
];

type Build = fn(Prior) -> Result<Arc<dyn Family>, Error>;

/// How to make one family.
#[derive(Debug)]
pub struct Registration {
    /// Its [name](Family::name).
    pub name: &'static str,
    /// What it is for, in a few words.
    pub about: &'static str,
    /// What each number of its prior is, and a value that it could have.
    pub numbers: fn() -> Vec<(String, f64)>,
    /// Its default prior for a channel.
    pub default_prior: fn(&Panel, usize) -> Result<Prior, Error>,
    /// The family with a prior.
    pub build: Build,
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

impl Registration {
    const fn of<D: Distribution<N>, const N: usize>() -> Self {
        Self {
            name: D::NAME,
            about: D::ABOUT,
            numbers: linked_numbers::<D, N>,
            default_prior: D::default_prior,
            build: |prior| Ok(Arc::new(Linked::<D, N>::new(prior)?)),
        }
    }

    const fn of_angles(name: &'static str, about: &'static str, build: Build) -> Self {
        let numbers = || vec![("median concentration".to_owned(), 2.0)];
        Self { name, about, numbers, default_prior: VonMises::default_prior, build }
    }

    /// The family with some prior and these heaps, for uses in which the prior plays no part.
    pub fn example(&self, heaps: &[f64]) -> Arc<dyn Family> {
        let numbers: Vec<f64> = (self.numbers)().into_iter().map(|number| number.1).collect();
        (self.build)(Prior { heaps: heaps.into(), ..Prior::new(numbers) })
            .expect("its numbers are valid")
    }
}
