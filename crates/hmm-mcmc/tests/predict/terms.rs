//! Forecasts, checks and subject levels of models with terms, against closed forms.

use hmm_core::family::{Bernoulli, Gaussian};
use hmm_core::{
    ChannelTerms, Covariate, Error, Memory, Model, Panel, Parameters, Slope, Terms, random,
};
use hmm_mcmc::predict::{self, Prediction, QUANTILES};
use hmm_sim::Simulator;
use statrs::distribution::{ContinuousCDF, Normal};

const STICKY: [[f64; 2]; 2] = [[0.9, 0.1], [0.2, 0.8]];

fn gaussian(terms: ChannelTerms) -> Model {
    let terms = Terms { channels: vec![terms], ..Terms::default() };
    Model::new(Gaussian::new(0.0, 1.0, 1.0, 1.0).unwrap()).with_terms(terms).unwrap()
}

fn first_order() -> Memory {
    Memory { order: 1, is_shared: false }
}

fn dose() -> Covariate {
    Covariate { name: "dose".into(), column: 0, centre: 1.0, scale: 1.0 }
}

/// Each step's mean, and its quantiles or the chances of its labels.
fn forecast(
    panel: &Panel,
    model: &Model,
    draw: Parameters,
    future: &[Vec<f64>],
    steps: usize,
) -> Result<Vec<(f64, Vec<f64>)>, Error> {
    let mut rows = Vec::new();
    predict::forecast_under(panel, model, &[draw], future, steps, |forecast| {
        let (Prediction::Quantiles(rest) | Prediction::Labels(rest)) = forecast.prediction;
        rows.push((forecast.mean, rest.to_vec()));
        Ok::<(), Error>(())
    })?;
    Ok(rows)
}

/// With 20,000 paths, 0.02 in probability is over five standard errors: a false alarm in 10⁶ runs.
#[test]
fn memory_of_either_kind_gives_the_forecast_of_an_autoregression() {
    let lags =
        gaussian(ChannelTerms { lags: first_order(), centre: 2.0, ..ChannelTerms::default() });
    let noise = gaussian(ChannelTerms { noise: first_order(), ..ChannelTerms::default() });
    for (model, missing) in [(&lags, 0), (&noise, 0), (&lags, 2), (&noise, 2)] {
        let values = [vec![1.0, 5.0], vec![f64::NAN; missing]].concat();
        let draw = Parameters::new(model, &[1.0], &[[1.0]], &[[2.0, 0.5, 0.8]]).unwrap();
        let rows =
            forecast(&Panel::from_sequences(&[values]).unwrap(), model, draw, &[], 3).unwrap();
        for (ahead, (mean, quantiles)) in (1 + missing as i32..).zip(rows) {
            let sd = 0.5 * ((1.0 - 0.64_f64.powi(ahead)) / 0.36).sqrt();
            let exact = Normal::new(2.0 + 3.0 * 0.8_f64.powi(ahead), sd).unwrap();
            let places = [(mean, 0.5)].into_iter().chain(quantiles.into_iter().zip(QUANTILES));
            places.for_each(|(value, level)| {
                assert!((exact.cdf(value) - level).abs() < 0.02, "{ahead}: {value}")
            });
        }
    }
}

#[test]
fn future_covariates_govern_the_moves_into_their_own_steps() {
    let model = Model::new(Bernoulli::default())
        .with_terms(Terms { transition: vec![dose()], ..Terms::default() })
        .unwrap();
    let mut draw = Parameters::new(&model, &[0.5; 2], &STICKY, &[[0.0], [1.0]]).unwrap();
    draw.pair_mut(0, 1)[0] = 9_f64.ln();
    let panel =
        Panel::from_sequences(&[[1, 0]]).unwrap().with_covariates(vec![vec![7.0; 2]]).unwrap();
    // A dose of 2 makes the odds of leaving the first state even, and one of 1 leaves them at 1 to 9.
    let rows = forecast(&panel, &model, draw.clone(), &[vec![2.0, 1.0]], 2).unwrap();
    for ((_, labels), expected) in rows.into_iter().zip([0.5, 0.5 * 0.1 + 0.5 * 0.8]) {
        assert!((labels[1] - expected).abs() < 0.02, "{labels:?}");
    }
    assert!(matches!(forecast(&panel, &model, draw.clone(), &[], 2), Err(Error::Size { .. })));
    let gap = forecast(&panel, &model, draw, &[vec![2.0, f64::NAN]], 2);
    assert!(matches!(gap, Err(Error::Covariate { step: 3, .. })));
}

#[test]
fn a_subjects_level_and_forecast_are_those_of_a_random_intercept() {
    let model = gaussian(ChannelTerms { subjects: true, ..ChannelTerms::default() });
    let draw = Parameters::new(&model, &[1.0], &[[1.0]], &[[10.0, 1.0, 2.0]]).unwrap();
    let panel = Panel::from_sequences(&[[12.0, 14.0, 13.0]]).unwrap();
    let variance = 1.0 / (3.0 + 1.0 / 4.0_f64);
    let level = predict::subject_levels(&panel, &model, std::slice::from_ref(&draw)).unwrap()[0];
    assert!(
        (level.mean - 9.0 * variance).abs() < 1e-4 && (level.sd - variance.sqrt()).abs() < 1e-4,
        "{level:?}"
    );
    let exact = Normal::new(10.0 + 9.0 * variance, (1.0 + variance).sqrt()).unwrap();
    let (_, quantiles) = forecast(&panel, &model, draw, &[], 1).unwrap().remove(0);
    quantiles
        .into_iter()
        .zip(QUANTILES)
        .for_each(|(value, level)| assert!((exact.cdf(value) - level).abs() < 0.02));
}

/// The checks flag a right model in at most 2% of data sets, so 3 flags in 12 come once in 600 runs.
#[test]
fn checks_pass_the_true_terms_and_flag_wrong_ones() {
    let slopes = vec![Slope { covariate: dose(), is_shared: true }];
    let model = gaussian(ChannelTerms {
        slopes,
        noise: first_order(),
        subjects: true,
        ..ChannelTerms::default()
    });
    let with = |noise| {
        Parameters::new(
            &model,
            &[0.5; 2],
            &STICKY,
            &[[0.0, 1.0, 0.7, noise, 1.5], [3.0, 0.5, 0.7, noise, 1.5]],
        )
        .unwrap()
    };
    let mut flags = [0, 0];
    for seed in 0..12 {
        let rng = &mut random::stream(seed, &[]);
        let doses = (0..400).map(|_| random::normal(rng)).collect();
        let panel = Simulator::new(&model, &with(0.6))
            .panel_with(&[40; 10], vec![doses], rng)
            .unwrap()
            .panel;
        for (flags, noise) in flags.iter_mut().zip([0.6, 0.0]) {
            *flags +=
                usize::from(!predict::check(&panel, &model, &[with(noise)], seed).unwrap().passed);
        }
    }
    assert!(flags[0] < 3 && flags[1] >= 10, "{flags:?}");
}
