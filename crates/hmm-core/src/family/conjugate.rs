//! The [registrations](Registration) of the families that have Gibbs draws.

use std::sync::Arc;

use super::registry::{Field, Registration, Show};
use super::{Band, Bernoulli, Binomial, Categorical, Family, Gaussian, Poisson, Prior, Variance};
use crate::{Error, Panel};

fn named(numbers: &[(&str, f64)]) -> Vec<(String, f64)> {
    numbers.iter().map(|&(name, example)| (name.into(), example)).collect()
}

pub const BERNOULLI: Registration = Registration {
    name: "bernoulli",
    about: "Two outcomes",
    is_conjugate: true,
    numbers: || named(&[("a", 1.0), ("b", 1.0)]),
    fields: &[Field::Number(0), Field::Number(1)],
    default_prior: |_, _| Ok(Prior::new(Bernoulli::default().prior())),
    build: |prior, _| {
        let [a, b] = prior.exactly()?;
        Ok(Arc::new(Bernoulli::new(a, b)?))
    },
    describe: |_, prior, show| {
        format!("theta ~ Beta({}, {})", show(prior.numbers[0]), show(prior.numbers[1]))
    },
};

pub const BINOMIAL: Registration = Registration {
    name: "binomial",
    about: "Successes out of a known number of trials",
    fields: &[Field::Number(0), Field::Number(1), Field::TypicalTrials],
    default_prior: |panel, channel| {
        let family = Binomial::for_data(panel, channel)?;
        Ok(Prior { typical_trials: Some(family.typical_trials()), ..Prior::new(family.prior()) })
    },
    build: |prior, _| {
        let ([a, b], trials) = (prior.exactly()?, prior.typical_trials.unwrap_or(1.0));
        Ok(Arc::new(Binomial::new(a, b)?.with_typical_trials(trials)?))
    },
    ..BERNOULLI
};

pub const CATEGORICAL: Registration = Registration {
    name: "categorical",
    about: "Unordered categories",
    is_conjugate: true,
    numbers: || named(&[("c", 1.0)]),
    fields: &[Field::Number(0)],
    default_prior: |_, _| Ok(Prior::new([1.0])),
    build: |prior, labels| {
        let [concentration] = prior.exactly()?;
        Ok(Arc::new(Categorical::new(labels, concentration)?))
    },
    describe: |_, prior, show| format!("prob ~ Dirichlet({})", show(prior.numbers[0])),
};

pub const POISSON: Registration = Registration {
    name: "poisson",
    about: "Counts",
    is_conjugate: true,
    numbers: || named(&[("shape", 1.0), ("rate", 1.0)]),
    fields: &[Field::Number(0), Field::Number(1)],
    default_prior: |panel, channel| Ok(Prior::new(Poisson::for_data(panel, channel)?.prior())),
    build: |prior, _| {
        let [shape, rate] = prior.exactly()?;
        Ok(Arc::new(Poisson::new(shape, rate)?))
    },
    describe: |_, prior, show| {
        format!("rate ~ Gamma(shape {}, rate {})", show(prior.numbers[0]), show(prior.numbers[1]))
    },
};

pub const GAUSSIAN: Registration = Registration {
    name: "gaussian",
    about: "Measurements",
    is_conjugate: true,
    numbers: || named(&[("m", 0.0), ("s", 1.0), ("shape", 1.0), ("scale", 1.0)]),
    fields: &[
        Field::Number(0),
        Field::Number(1),
        Field::Variance,
        Field::Number(2),
        Field::Number(3),
        Field::Floor,
        Field::Band,
        Field::Heaps,
    ],
    default_prior: default_gaussian,
    build: build_gaussian,
    describe: describe_gaussian,
};

fn default_gaussian(panel: &Panel, channel: usize) -> Result<Prior, Error> {
    let family = Gaussian::for_data(panel, channel)?;
    Ok(Prior {
        variance: if family.is_lomax() { Variance::Lomax } else { Variance::InverseGamma },
        floor: family.floor(),
        band: family.band(),
        heaps: family.heaps().into(),
        ..Prior::new(family.prior())
    })
}

fn build_gaussian(prior: Prior, _labels: usize) -> Result<Arc<dyn Family>, Error> {
    let [m, s, shape, scale] = prior.exactly()?;
    let family = match prior.variance {
        Variance::InverseGamma => Gaussian::new(m, s, shape, scale)?,
        Variance::Lomax => Gaussian::lomax(m, s, shape, scale)?,
    };
    Ok(Arc::new(family.with_floor(prior.floor)?.with_band(prior.band)?.with_heaps(&prior.heaps)?))
}

fn describe_gaussian(_: &Registration, prior: &Prior, show: Show) -> String {
    let [m, s, shape, scale] = std::array::from_fn(|index| show(prior.numbers[index]));
    let law = prior.variance;
    let mut words = format!("mean ~ Normal({m}, sd {s}), variance ~ {law:?}({shape}, {scale})");
    if prior.floor > 0.0 {
        words += &format!(", sd at least {}", show(prior.floor));
    }
    if let Some(Band { means: [low, high], floor }) = prior.band {
        words += &format!(" ({} for a mean from {} to {})", show(floor), show(low), show(high));
    }
    words
}
