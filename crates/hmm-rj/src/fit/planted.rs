//! Each guard is tripped by a fault planted in a sound fit, which then mends itself.

use hmm_core::family::Gaussian;
use hmm_core::{Engine, Model, Panel, Parameters, random};
use hmm_mcmc::{Chains, Gibbs, Stop};

use super::task::Target;
use super::{Fit, Note};
use crate::record::Record;
use crate::{Problem, Settings};

const NEVER: Stop<'static> = &|| false;

/// A converged fit to levels 0, 10 and 40.
fn sound(states: std::ops::RangeInclusive<usize>) -> Fit {
    let rng = &mut random::stream(1, &[]);
    let value = |step: usize| [0.0, 10.0, 40.0][step / 25 % 3] + random::normal(rng);
    let panel = Panel::from_sequences(&[(0..300).map(value).collect::<Vec<_>>()]).unwrap();
    let model = Model::new(Gaussian::for_data(&panel, 0).unwrap());
    let settings = Settings { states, precision: 0.03, ..Settings::default() };
    let mut fit = Fit::new(Engine::new(panel, &model).unwrap(), &settings).unwrap();
    fit.run(NEVER).unwrap();
    assert!(fit.posterior().converged());
    fit
}

/// Replaces some chains by ones that agree with each other in a mode of two states.
fn strand(fit: &mut Fit, target: Target, emissions: [[f64; 2]; 2]) {
    let rows = [[0.96, 0.04], [0.04, 0.96]];
    let start = Parameters::new(fit.engine.model(), &[0.5; 2], &rows, &emissions).unwrap();
    let mut chains = Chains::new(vec![start; 4], 1);
    chains.extend(500, &fit.engine, || Gibbs, NEVER).unwrap();
    let run = fit.state.runs.get_mut(&target).unwrap();
    (run.chains, run.judged) = (chains, None);
}

fn mended(mut fit: Fit) -> crate::Posterior {
    fit.reopen();
    fit.run(NEVER).unwrap();
    let posterior = fit.posterior();
    assert!(posterior.converged(), "{:?}", posterior.problems);
    posterior
}

fn edited(fit: &Fit, edit: impl FnOnce(&mut Record)) -> Fit {
    let mut record = fit.record(None);
    edit(&mut record);
    Fit::restore(fit.engine.clone(), &record).unwrap()
}

#[test]
fn chains_that_agree_in_a_light_mode_have_missed_the_mode() {
    let mut fit = sound(2..=2);
    // Joining 10 with 40 is far worse than joining it with 0.
    strand(&mut fit, Target::At(2), [[0.0, 1.0], [25.0, 15.0]]);
    assert_eq!(fit.posterior().problems, [Problem::MissedMode(2)]);
    let mode = mended(fit).parameters.unwrap().mode;
    assert!((mode.emission(1)[0] - 40.0).abs() < 1.0, "{mode:?}");
}

#[test]
fn chains_that_agree_on_too_few_states_have_missed_some() {
    let mut fit = sound(1..=4);
    strand(&mut fit, Target::Across, [[5.0, 5.0], [40.0, 1.0]]);
    assert!(fit.posterior().problems.contains(&Problem::MissedStates(3)));
    assert_eq!(mended(fit).selected, 3);
}

#[test]
fn a_neighbour_that_was_neither_visited_nor_weighed_is_uncertain() {
    let fit = edited(&sound(1..=3), |record| _ = record.landscapes.remove(&2));
    assert_eq!(fit.posterior().problems, [Problem::UncertainNeighbour(2)]);
    assert_eq!(mended(fit).selected, 3);
}

#[test]
fn a_mode_that_one_search_in_many_found_is_called_rare() {
    let fit = sound(3..=3);
    assert_eq!(fit.posterior().notes, []);
    let fit = edited(&fit, |record| {
        let landscape = record.landscapes.get_mut(&3).unwrap();
        (landscape.searches, landscape.finders, landscape.spread) = (9, 1, 100.0);
    });
    assert_eq!(fit.posterior().notes, [Note::RareMode { states: 3, finders: 1, searches: 9 }]);
}

#[test]
fn a_failed_check_widens_the_search_and_a_passed_one_does_not() {
    let [too_few, enough] = [2, 3].map(|states| sound(states..=states));
    assert!(!too_few.posterior().checks.unwrap().passed);
    assert_eq!((too_few.state.widened.len(), enough.state.widened.len()), (1, 0));
}
