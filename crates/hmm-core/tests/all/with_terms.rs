//! Models with each kind of term, and covariates for them. The tests of the samplers use them too.

use std::sync::Arc;

use hmm_core::family::{Bernoulli, Binomial, Blend, Categorical, Gaussian, Poisson};
use hmm_core::family::{Beta, Gamma, Linked, LogNormal, NegativeBinomial, Prior, Student};
use hmm_core::{ChainPrior, ChannelTerms, Covariate, Family, Generator, Initial, Memory, Model};
use hmm_core::{Slope, Terms, random};

/// That of every Gaussian channel here.
pub const FLOOR: f64 = 0.3;

/// Two covariates and an exposure.
pub fn covariates(steps: usize, rng: &mut Generator) -> Vec<Vec<f64>> {
    let mut column = |of: fn(f64) -> f64| (0..steps).map(|_| of(random::normal(rng))).collect();
    vec![column(|z| 50.0 + 10.0 * z), column(|z| f64::from(z > 0.0)), column(|z| (0.3 * z).exp())]
}

fn both() -> Vec<Covariate> {
    let covariate =
        |name: &str, column, centre, scale| Covariate { name: name.into(), column, centre, scale };
    vec![covariate("age", 0, 49.0, 20.0), covariate("dose", 1, 0.4, 1.5)]
}

fn gaussian() -> Arc<dyn Family> {
    Arc::new(Gaussian::new(0.5, 1.0, 4.0, 3.0).unwrap().with_floor(FLOOR).unwrap())
}

fn memory(order: usize, is_shared: bool) -> Memory {
    Memory { order, is_shared }
}

fn plain() -> ChannelTerms {
    ChannelTerms { centre: 0.3, scale: 0.7, ..ChannelTerms::default() }
}

/// One slope that is each state's own, and one that they share.
fn sloped() -> ChannelTerms {
    let slope = |covariate: Covariate| Slope { is_shared: covariate.column == 1, covariate };
    ChannelTerms { slopes: both().into_iter().map(slope).collect(), ..plain() }
}

fn sharing(names: &[&str]) -> ChannelTerms {
    ChannelTerms { shared: names.iter().map(|&name| name.into()).collect(), ..plain() }
}

fn model(channels: Vec<(Arc<dyn Family>, ChannelTerms)>, terms: Terms) -> Model {
    let (families, channels): (Vec<_>, _) = channels.into_iter().unzip();
    Model::from_families(families).unwrap().with_terms(Terms { channels, ..terms }).unwrap()
}

/// Models of Gaussian, Poisson and binary channels, which between them have every kind of term.
pub fn of_each_term() -> Vec<(&'static str, Model)> {
    let poisson = || Arc::new(Poisson::new(4.0, 2.0).unwrap()) as Arc<dyn Family>;
    let binary = || Arc::new(Bernoulli::new(2.0, 3.0).unwrap()) as Arc<dyn Family>;
    let one = |family, terms| model(vec![(family, terms)], Terms::default());
    let on_moves = || Terms { transition: both(), ..Terms::default() };
    let on_chain = || Terms { initial: both(), ..on_moves() };
    let stationary = ChainPrior::new(1.5, 1.0, Initial::Stationary).unwrap();
    let lagged = || ChannelTerms { lags: memory(1, false), ..plain() };
    let noisy = |order| ChannelTerms { noise: memory(order, order > 1), ..sharing(&["sd"]) };
    let correlated = |channels: &[usize], terms| Terms { correlated: channels.into(), ..terms };
    let everything = vec![
        (
            gaussian(),
            ChannelTerms {
                lags: memory(1, true),
                noise: memory(1, false),
                subjects: true,
                ..sloped()
            },
        ),
        (poisson(), ChannelTerms { offset: Some(2), subjects: true, ..lagged() }),
        (gaussian(), sloped()),
    ];
    vec![
        (
            "shared",
            model(
                vec![(gaussian(), sharing(&["sd"])), (poisson(), sharing(&["rate"]))],
                Terms::default(),
            ),
        ),
        (
            "correlation",
            model(vec![(gaussian(), plain()); 3], correlated(&[0, 1, 2], Terms::default())),
        ),
        ("covariates on the chain", model(vec![(binary(), plain())], on_chain())),
        (
            "stationary under covariates",
            model(vec![(gaussian(), lagged())], on_moves()).with_chain_prior(stationary),
        ),
        ("slopes", one(binary(), sloped())),
        ("slopes and an offset", one(poisson(), ChannelTerms { offset: Some(2), ..sloped() })),
        ("lags", one(gaussian(), ChannelTerms { lags: memory(2, false), ..plain() })),
        ("noise of order 1", one(gaussian(), noisy(1))),
        ("noise of order 2", one(gaussian(), noisy(2))),
        ("subjects", one(gaussian(), ChannelTerms { subjects: true, ..plain() })),
        ("everything", model(everything, correlated(&[0, 2], on_chain()))),
    ]
}

/// Each other family with the terms that it can have.
pub fn of_each_family() -> Vec<(&'static str, Model)> {
    fn linked<D: hmm_core::family::Distribution<N>, const N: usize>(
        numbers: &[f64],
    ) -> Arc<dyn Family> {
        Arc::new(Linked::<D, N>::new(Prior::new(numbers)).unwrap())
    }
    let zeros = |inner| {
        Arc::new(Blend::zeros(inner, Bernoulli::new(2.0, 6.0).unwrap()).unwrap()) as Arc<dyn Family>
    };
    let real = |shared| ChannelTerms {
        noise: memory(1, false),
        shared: sharing(shared).shared,
        ..sloped()
    };
    let counts =
        |shared| ChannelTerms { lags: memory(1, true), shared: sharing(shared).shared, ..sloped() };
    let (gamma, negbin) = (
        linked::<Gamma, 2>(&[2.0, 0.3, 0.8, 0.3]),
        linked::<NegativeBinomial, 2>(&[3.0, 0.5, 4.0, 0.5]),
    );
    let cases: [(_, Arc<dyn Family>, _); 11] = [
        ("binomial", Arc::new(Binomial::new(3.0, 2.0).unwrap()), counts(&[])),
        ("categorical", Arc::new(Categorical::new(3, 2.0).unwrap()), sharing(&["prob"])),
        ("negbin", negbin.clone(), ChannelTerms { offset: Some(2), ..counts(&["size"]) }),
        ("negbin with zeros", zeros(negbin), counts(&["size"])),
        ("poisson with zeros", zeros(Arc::new(Poisson::new(4.0, 2.0).unwrap())), counts(&["zero"])),
        ("student", linked::<Student, 3>(&[0.0, 1.0, 1.0, 0.3, 6.0, 0.5]), real(&["df"])),
        (
            "strays",
            Arc::new(
                Blend::strays(gaussian(), Bernoulli::new(2.0, 20.0).unwrap(), [-9.0, 12.0])
                    .unwrap(),
            ),
            real(&["stray"]),
        ),
        ("gamma", gamma.clone(), real(&[])),
        ("gamma with zeros", zeros(gamma), real(&["zero"])),
        ("lognormal", linked::<LogNormal, 2>(&[0.0, 1.0, 0.5, 0.3]), real(&["sdlog"])),
        ("beta", linked::<Beta, 2>(&[0.5, 0.3, 30.0, 0.3]), real(&["precision"])),
    ];
    cases.map(|(name, family, terms)| (name, model(vec![(family, terms)], Terms::default()))).into()
}
