//! The choice of form, against exact evidences and against the truths behind simulated data.

use std::sync::Arc;

use hmm_core::family::{Bernoulli, Gaussian, Linked, Student};
use hmm_core::{ChainPrior, Channel, ChannelTerms, Family, Initial, Model, Panel, Terms, random};
use hmm_rj::forms::{Candidate, DEPARTURE_ODDS, Forms, Menu, choose_form, idle_channels};
use rand::RngExt;
use statrs::function::beta::ln_beta;

use crate::support::*;

fn choose(panel: &Panel, models: &[Model], most_states: usize) -> Forms {
    let build = |form: &[usize]| {
        let model = models[form.first().map_or(0, |place| place + 1)].clone();
        (form.len() < 2).then_some(Candidate::from(model))
    };
    let menu = Menu { departures: models.len() - 1, build: &build };
    choose_form(panel, menu, &settings(1..=most_states, 0.01), NEVER, &|_| ()).unwrap().forms
}

/// Two states 4 apart that last 20 steps on average, plus what `noise` makes of the noise before.
fn two_states(length: usize, mut noise: impl FnMut(f64) -> f64) -> Vec<f64> {
    let (mut rng, mut state, mut last) = (random::stream(1, &[]), false, 0.0);
    let mut step = || {
        state ^= rng.random_bool(0.05);
        last = noise(last);
        4.0 * f64::from(state) + last
    };
    (0..length).map(|_| step()).collect()
}

#[test]
fn each_departure_is_found_with_the_true_number_of_states() {
    let rng = &mut random::stream(2, &[]);
    let mut normal = || random::normal(rng);
    let series = [
        (vec![], two_states(1500, |_| normal())),
        (
            vec![0],
            two_states(1500, |_| {
                normal() / ((0..3).map(|_| normal().powi(2)).sum::<f64>() / 3.0).sqrt()
            }),
        ),
        (vec![1], two_states(1500, |last| 0.7 * last + 0.7 * normal())),
    ];
    for (expected, values) in series {
        let panel = Panel::from_sequences(&[values]).unwrap();
        let gaussian = Gaussian::for_data(&panel, 0).unwrap();
        let mut noisy = ChannelTerms::for_data(&panel, 0, &gaussian);
        noisy.noise.order = 1;
        let with = |model: Model, own| {
            model.with_terms(Terms { channels: vec![own], ..Terms::default() }).unwrap()
        };
        let tails = Model::new(Linked::<Student, 3>::for_data(&panel, 0).unwrap());
        let models = [
            Model::new(gaussian),
            with(tails, ChannelTerms { shared: vec!["df".into()], ..ChannelTerms::default() }),
            with(Model::new(gaussian), noisy),
        ];
        let forms = choose(&panel, &models, 4).forms;
        assert_eq!((&forms[0].departures, forms[0].selected), (&expected, 2), "{forms:?}");
        let plain = forms.iter().find(|form| form.departures.is_empty()).unwrap();
        assert_eq!(plain.selected > 2, !expected.is_empty(), "{forms:?}");
    }
}

/// The evidence for one binary sequence at K = 1 or 2, summed over all paths. Emissions are Beta(a, a), and
/// the start and the rows are uniform.
fn exact_evidence(values: &[u8], states: usize, a: f64) -> f64 {
    let of_path = |path: usize| {
        let state = |step: usize| path >> step & 1;
        let (mut emitted, mut moves) = ([[a; 2]; 2], [[1.0; 2]; 2]);
        for (step, &value) in values.iter().enumerate() {
            emitted[state(step)][usize::from(value)] += 1.0;
            if step > 0 {
                moves[state(step - 1)][state(step)] += 1.0;
            }
        }
        let of_values: f64 =
            emitted.iter().map(|[no, yes]| ln_beta(*no, *yes) - ln_beta(a, a)).sum();
        let of_moves: f64 = moves.iter().map(|[low, high]| ln_beta(*low, *high)).sum();
        of_values.exp() * if states == 1 { 1.0 } else { 0.5 * of_moves.exp() }
    };
    (0..states.pow(values.len() as u32)).map(of_path).sum()
}

/// The two forms are priors that disagree about K, so both are weighed accurately. The tolerances are
/// over three times the error of their weights. Without the prior odds the first check fails.
#[test]
fn the_probabilities_of_forms_and_of_k_match_a_sum_over_all_paths() {
    let (values, shapes) = ([[0; 9], [1; 9]].concat(), [30.0, 0.5]);
    let chain = ChainPrior::new(1.0, 0.0, Initial::Free).unwrap();
    let models = shapes.map(|a| Model::new(Bernoulli::new(a, a).unwrap()).with_chain_prior(chain));
    let panel = Panel::from_sequences(std::slice::from_ref(&values)).unwrap();
    let joint = |form: usize, states: usize| {
        DEPARTURE_ODDS.powi(form as i32) * exact_evidence(&values, states, shapes[form])
    };
    let total = joint(0, 1) + joint(0, 2) + joint(1, 1) + joint(1, 2);
    let found = choose(&panel, &models, 2);
    for form in &found.forms {
        let place = form.departures.len();
        let expected = (joint(place, 1) + joint(place, 2)) / total;
        assert!((form.probability - expected).abs() < 0.1, "{found:?} against {expected}");
    }
    let shown = converge(panel, &models[found.forms[0].departures.len()], &settings(1..=2, 0.01));
    let (averaged, expected) = (found.average(&shown.states), (joint(0, 2) + joint(1, 2)) / total);
    assert!((averaged[1].probability - expected).abs() < 0.05, "{averaged:?} against {expected}");
    assert!((shown.states[1].probability - expected).abs() > 0.05, "one form alone would pass");
}

#[test]
fn one_clear_channel_is_told_from_twenty_idle_ones() {
    let rng = &mut random::stream(3, &[]);
    let mut columns: Vec<Vec<f64>> =
        (0..21).map(|_| (0..200).map(|_| random::normal(rng)).collect()).collect();
    columns[5] = two_states(200, |_| random::normal(rng));
    let panel = Panel::new(&[200], columns.into_iter().map(Channel::new).collect()).unwrap();
    let family =
        |channel| Arc::new(Gaussian::for_data(&panel, channel).unwrap()) as Arc<dyn Family>;
    let model = Model::from_families((0..21).map(family)).unwrap();
    let idle = idle_channels(&panel, &model).unwrap();
    // Each of the others passes for a real one about once in 50 times.
    assert!(!idle.contains(&5) && idle.len() >= 17, "{idle:?}");
}
