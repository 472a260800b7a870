use hmm_core::family::{Bernoulli, Binomial, Categorical, Gaussian, Poisson};
use hmm_core::{Channel, Generator, Model, Panel, Parameters, random};
use hmm_mcmc::predict::{Finding, check};

use crate::support::{gaussian, posterior, simulate, two_states};

fn right_models() -> [(Model, Parameters); 5] {
    [
        two_states(Gaussian::new(0.0, 3.0, 2.0, 2.0).unwrap(), [&[0.0, 1.0], &[3.0, 0.5]]),
        two_states(Poisson::new(1.0, 0.2).unwrap(), [&[0.3], &[5.0]]),
        two_states(Bernoulli::default(), [&[0.05], &[0.7]]),
        two_states(Binomial::default(), [&[0.2], &[0.6]]),
        two_states(Categorical::new(3, 1.0).unwrap(), [&[0.8, 0.19, 0.01], &[0.1, 0.3, 0.6]]),
    ]
}

/// The same panel with every seventh value missing.
fn with_gaps(panel: &Panel, lengths: &[usize]) -> Panel {
    let cells = panel.channels()[0].all();
    let mut values = cells.values.to_vec();
    values.iter_mut().step_by(7).for_each(|value| *value = f64::NAN);
    let channel = Channel::with_trials(values.clone(), cells.trials.to_vec());
    Panel::new(lengths, vec![channel.unwrap_or(Channel::new(values))]).unwrap()
}

/// True parameters are the hardest case, since fitted ones lean towards the data. At a rate of 2%,
/// more than 23 alarms in 500 have a chance of 0.0001, and none at all of 0.00004.
#[test]
fn false_alarms_keep_to_the_stated_rate() {
    let (mut rng, mut alarms) = (random::stream(1, &[]), 0);
    for (model, truth) in right_models() {
        for seed in 0..100 {
            let lengths = if seed % 2 == 0 { vec![200] } else { vec![6; 50] };
            let panel = with_gaps(&simulate(&model, &truth, &lengths, &mut rng), &lengths);
            let checks = check(&panel, &model, std::slice::from_ref(&truth), seed).unwrap();
            alarms += usize::from(!checks.passed);
        }
    }
    println!("{alarms} false alarms");
    assert!((1..=23).contains(&alarms), "{alarms}");
}

/// At a rate of 2%, more than 3 alarms in 15 have a chance of 0.0002.
#[test]
fn right_models_pass_when_fitted_and_when_sampled() {
    let (mut rng, mut alarms) = (random::stream(2, &[]), 0);
    for (model, truth) in right_models() {
        let panel = simulate(&model, &truth, &[500], &mut rng);
        alarms +=
            usize::from(!check(&panel, &model, &posterior(&panel, &model, 2), 1).unwrap().passed);
        for lengths in [vec![100_000], vec![5; 20_000]] {
            let panel = simulate(&model, &truth, &lengths, &mut rng);
            let checks = check(&panel, &model, std::slice::from_ref(&truth), 1).unwrap();
            assert!(checks.sampled && checks.steps < 25_000);
            alarms += usize::from(!checks.passed);
        }
    }
    println!("{alarms} false alarms");
    assert!(alarms <= 3, "{alarms}");
}

fn series(mut next: impl FnMut(&mut Generator) -> f64) -> Panel {
    let mut rng = random::stream(3, &[]);
    Panel::from_sequences(&[(0..2000).map(|_| next(&mut rng)).collect::<Vec<_>>()]).unwrap()
}

#[track_caller]
fn assert_flags(panel: &Panel, model: &Model, states: usize, finding: Finding) {
    let checks = check(panel, model, &posterior(panel, model, states), 1).unwrap();
    assert!(!checks.passed && checks.verdict.contains(finding.describe()), "{}", checks.verdict);
}

#[test]
fn heavy_tails_are_flagged() {
    let cauchy = series(|rng| random::normal(rng) / random::normal(rng));
    assert_flags(&cauchy, &gaussian(), 2, Finding::Distribution);
    let student = series(|rng| random::normal(rng) / (random::gamma(2.0, rng) / 2.0).sqrt());
    assert_flags(&student, &gaussian(), 1, Finding::Outlier);
}

#[test]
fn autoregression_is_flagged() {
    let mut level = 0.0;
    let panel = series(|rng| {
        level = 0.8 * level + random::normal(rng);
        level
    });
    assert_flags(&panel, &gaussian(), 3, Finding::Autocorrelation);
}

#[test]
fn overdispersion_is_flagged() {
    let model = Model::new(Poisson::new(1.0, 0.05).unwrap());
    let family = model.slots()[0].family();
    let panel = series(|rng| family.draw_value(&[10.0 * random::gamma(2.0, rng)], 1.0, rng));
    assert_flags(&panel, &model, 2, Finding::Distribution);
}

#[test]
fn too_few_states_are_flagged_in_every_family() {
    for (model, truth) in right_models() {
        let panel = simulate(&model, &truth, &[10; 100], &mut random::stream(4, &[]));
        assert_flags(&panel, &model, 1, Finding::Autocorrelation);
        assert_flags(&panel, &model, 1, Finding::RunLengths);
    }
}

#[test]
fn a_change_late_in_a_long_series_is_seen() {
    let values: Vec<u8> = (0..200_000).map(|step| u8::from(step > 150_000)).collect();
    let (model, truth) = two_states(Bernoulli::default(), [&[0.0], &[1e-9]]);
    assert!(
        !check(&Panel::from_sequences(&[values]).unwrap(), &model, &[truth], 1).unwrap().passed
    );
}

#[test]
fn weights_are_copies() {
    let (model, truth) = two_states(Bernoulli::default(), [&[0.05], &[0.7]]);
    let run = |panel: Panel| check(&panel, &model, std::slice::from_ref(&truth), 1).unwrap();
    let patterns = Panel::from_sequences(&[[0, 1, 1], [1, 1, 1], [1, 0, 0]]).unwrap();
    let copies = [vec![[0, 1, 1]; 30], vec![[1, 0, 0]; 12]].concat();
    let weighted = |weights| run(patterns.clone().with_weights(weights).unwrap());
    assert_eq!(weighted(vec![30, 0, 12]), run(Panel::from_sequences(&copies).unwrap()));
    assert!(weighted(vec![1_000_000_000; 3]).steps < 25_000);
}

#[test]
fn tiny_constant_and_empty_data_give_finite_numbers() {
    for (model, truth) in right_models() {
        for values in [vec![1.0], vec![0.0; 40], vec![f64::NAN; 3]] {
            let channel = Channel::with_trials(values.clone(), vec![1.0; values.len()]).unwrap();
            let panel = Panel::new(&[values.len()], vec![channel]).unwrap();
            let checks = check(&panel, &model, std::slice::from_ref(&truth), 1).unwrap();
            let saved = serde_json::to_string(&checks).unwrap();
            assert_eq!(checks, serde_json::from_str(&saved).unwrap());
        }
    }
}
