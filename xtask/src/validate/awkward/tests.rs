//! The judge passes right answers and catches planted wrong ones. The right answers come from Gibbs
//! chains that start at the truth. Every gap is of many errors, so false alarms are under 1 in 1,000.

use hmm_core::family::Gaussian;
use hmm_core::{Model, Parameters, random};
use hmm_mcmc::{Chains, Draws, Gibbs};
use hmm_rj::StateProbability;

use super::case::{Case, Emitter, Kind};
use super::climb::{climb, most_log_mass};
use super::intervals::{self, Coverage};
use super::modes::{Mode, judge_mode, missed_odds};
use super::{is_nominal, mean_coverage};

/// A sticky chain with these means and sds.
fn levels(emissions: &[[f64; 2]]) -> Parameters {
    let (model, k) = (Model::new(Gaussian::new(0.0, 1.0, 1.0, 1.0).unwrap()), emissions.len());
    let row = |from| (0..k).map(|to| 0.1 / k as f64 + 0.9 * f64::from(from == to)).collect();
    let transition: Vec<Vec<f64>> = (0..k).map(row).collect();
    Parameters::new(&model, &vec![1.0 / k as f64; k], &transition, emissions).unwrap()
}

fn three_levels() -> Case {
    let (truth, rng) =
        (levels(&[[30.0, 1.0], [0.0, 1.0], [8.0, 1.0]]), &mut random::stream(1, &[]));
    Case::simulate(Kind::Plain, &[Emitter::Gaussian], truth, &[900], rng).unwrap()
}

fn draws_from(case: &Case, start: &Parameters) -> Draws {
    let mut chains = Chains::new(vec![start.clone(); 2], 1);
    chains.extend(50, &case.engine, || Gibbs, &|| false).unwrap();
    chains.discard();
    chains.extend(500, &case.engine, || Gibbs, &|| false).unwrap();
    Draws::new(case.engine.model(), chains.traces().to_vec()).unwrap()
}

#[test]
fn a_mode_that_merges_two_levels_is_missed() {
    let case = three_levels();
    let from_truth = climb(&case, &case.truth).unwrap();
    let merged = levels(&[[4.0, 4.0], [29.5, 1.0], [30.5, 1.0]]);
    assert!(matches!(judge_mode(&case, &from_truth, &merged).unwrap(), Mode::Missed(_)));

    let settings = hmm_rj::Settings { states: 3..=3, ..Default::default() };
    let fit = hmm_rj::fit(case.panel.clone(), case.engine.model(), &settings).unwrap();
    let found = fit.parameters.unwrap().mode;
    assert!(matches!(judge_mode(&case, &from_truth, &found).unwrap(), Mode::Reached(_)));
}

#[test]
fn certainty_of_too_few_states_is_caught() {
    let case = three_levels();
    let from_truth = climb(&case, &case.truth).unwrap();
    let state = |k, probability| StateProbability { k, probability, mcse: 0.001 };
    let excess = |stated, start: &Parameters| {
        missed_odds(&case, &from_truth, stated, &draws_from(&case, start).sample(1000)).unwrap()
    };
    assert!(excess([state(3, 0.0), state(2, 1.0)], &levels(&[[4.0, 4.0], [30.0, 1.0]])).is_some());
    assert_eq!(excess([state(3, 1.0); 2], &case.truth), None);
}

#[test]
fn the_two_bounds_on_mass_meet_when_the_path_is_plain() {
    let case = three_levels();
    let numberings = 6_f64.ln();
    let least = climb(&case, &case.truth).unwrap().log_mass + numberings;
    let most = most_log_mass(&case.engine, &draws_from(&case, &case.truth).sample(1000)).unwrap();
    assert!((0.0..2.0).contains(&(most - least)), "{least} to {most}");
}

#[test]
fn mixed_states_and_an_overruled_sd_are_caught() {
    let case = three_levels();
    let right = draws_from(&case, &case.truth).estimates().to_vec();
    let fault = |estimates: &[_]| intervals::judge(&case, estimates).unwrap().fault;
    assert_eq!(fault(&right), None);

    // The means of the two lowest states, and the first one's sd.
    let (means, sd) = ([12, 14], 13);
    let mut mixed = right.clone();
    for place in means {
        let own = &mut mixed[place];
        (own.q5, own.q50, own.q95, own.sd) = (0.0, 4.0, 8.0, 4.0);
    }
    assert!(fault(&mixed).unwrap().contains("mixes two states"));
    let mut overruled = right;
    overruled[sd].q50 *= 2.0;
    assert!(fault(&overruled).unwrap().contains("is far off"));
}

#[test]
fn intervals_that_cover_too_seldom_or_too_often_fail() {
    let passes = |covered| {
        let sets: Vec<_> =
            (0..100).map(|_| Coverage { intervals: 10, covered, fault: None }).collect();
        is_nominal(mean_coverage(sets.iter()).unwrap())
    };
    assert_eq!([8, 9, 10].map(passes), [false, true, false]);
}

#[test]
fn every_kind_can_be_drawn_and_climbed() {
    for (index, kind) in Kind::ALL.into_iter().cycle().take(60).enumerate() {
        let case = Case::draw(kind, &mut random::stream(1, &[index as u64])).unwrap();
        if case.path.len() < 2000 {
            let summit = climb(&case, &case.truth).unwrap();
            assert!(summit.height.is_finite() && summit.log_mass.is_finite(), "{case}");
        }
    }
}
