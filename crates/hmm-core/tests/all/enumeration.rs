//! The engine against a list of all paths.

use std::collections::HashMap;

use hmm_core::{Channel, Counts, Engine, Panel};

use crate::reference::{Case, flatten, sampled_moments};
use crate::support::*;

const STATES: [usize; 9] = [1, 2, 3, 4, 5, 6, 7, 10, 13];

/// Unequal lengths, as long as enumeration allows.
fn lengths(states: usize, sequences: usize) -> Vec<usize> {
    let longest = 2500_usize.ilog(states.max(2)).min(9) as usize;
    (0..sequences).map(|sequence| 1 + sequence % longest).collect()
}

#[test]
fn likelihood_counts_and_probabilities() {
    for model in &[bernoulli(), categorical(5), categorical(12), gaussian(), mixed()] {
        for states in STATES {
            let (parameters, panel) = &simulate(model, states, &lengths(states, 19), 0.2);
            Case { model, parameters, panel }.check(Case::by_enumeration);
        }
    }
}

#[test]
fn viterbi_finds_the_best_path() {
    for model in &[bernoulli(), mixed()] {
        for states in STATES {
            let (parameters, panel) = &simulate(model, states, &lengths(states, 19), 0.2);
            let case = Case { model, parameters, panel };
            let found = Engine::new(panel.clone(), model).unwrap().viterbi(parameters).unwrap();
            for (steps, _) in panel.spans() {
                let (paths, total) = case.paths(steps.clone());
                let best = paths.iter().map(|path| path.1).fold(0.0, f64::max);
                assert_close(case.log_joint(steps.start, &found[steps]), total + best.ln(), 1e-12);
            }
        }
    }
}

/// Whether the paths that `engine` draws have the frequencies that `case` gives them.
fn paths_fit(case: Case<'_>, engine: &mut Engine, drawn_at: &hmm_core::Parameters) -> bool {
    const DRAWS: usize = 4000;
    let (rng, mut seen) = (&mut rng(1), HashMap::new());
    for _ in 0..DRAWS {
        let paths = engine.sample_paths(drawn_at, rng).unwrap();
        for (steps, _) in case.panel.spans() {
            *seen.entry((steps.start, paths[steps].to_vec())).or_insert(0.0) += 1.0;
        }
    }
    case.panel.spans().all(|(steps, _)| {
        case.paths(steps.clone()).0.into_iter().all(|(path, chance)| {
            fits_chance(
                seen.get(&(steps.start, path)).copied().unwrap_or(0.0),
                DRAWS as f64,
                chance,
            )
        })
    })
}

#[test]
fn sampled_paths_have_their_posterior_frequencies() {
    let model = &gaussian();
    for states in STATES {
        let (parameters, panel) = &simulate(model, states, &[3, 1, 2], 0.0);
        let case = Case { model, parameters, panel };
        for engine in &mut engines(panel, model) {
            assert!(paths_fit(case, engine, parameters));
        }
        let weighted =
            &mut Engine::new(panel.clone().with_weights(vec![0, 2, 5]).unwrap(), model).unwrap();
        assert!(paths_fit(case, weighted, parameters));
    }
}

#[test]
fn the_path_test_catches_a_transposed_matrix() {
    let model = &gaussian();
    let (parameters, panel) = &simulate(model, 3, &[3, 1, 2], 0.0);
    let mut wrong = parameters.clone();
    for (entry, value) in wrong.parts_mut().transition.iter_mut().enumerate() {
        *value = parameters.row(entry % 3)[entry / 3];
    }
    assert!(!paths_fit(Case { model, parameters, panel }, &mut engines(panel, model)[0], &wrong));
}

#[test]
fn sampled_counts_average_to_the_expected_ones() {
    for model in &[bernoulli(), categorical(5), categorical(12), mixed()] {
        for states in STATES {
            let (parameters, panel) = &simulate(model, states, &lengths(states, 40), 0.2);
            Case { model, parameters, panel }.check_sampled_counts(500);
        }
    }
}

#[test]
fn a_weight_is_so_many_copies() {
    let weights = vec![3, 0, 1, 7, 2, 0, 1, 1, 4, 1];
    for model in &[bernoulli(), mixed()] {
        let (parameters, panel) = simulate(model, 3, &lengths(3, weights.len()), 0.1);
        let panel = &panel.with_weights(weights.clone()).unwrap();
        Case { model, parameters: &parameters, panel }.check(Case::by_enumeration);
        let runs = panel.spans().flat_map(|(steps, weight)| vec![(steps, 1); weight as usize]);
        let copies = panel.select(&runs.collect::<Vec<_>>()).unwrap();
        let [weighted, copied] = [panel.clone(), copies].map(|panel| {
            let counts = &mut Counts::default();
            let found = Engine::new(panel, model).unwrap().expected_counts(&parameters, counts);
            [vec![found], flatten(counts)].concat()
        });
        assert_all_close(&weighted, &copied, 1e-12);
    }
}

/// The variance of 4,000 draws has a standard error under 3%, so 20% raises no false alarm, while
/// one path counted w times would multiply it by w.
#[test]
fn copies_get_independent_paths() {
    let model = &bernoulli();
    let (parameters, panel) = &simulate(model, 2, &[5], 0.0);
    let (paths, _) = Case { model, parameters, panel }.paths(0..5);
    let moment = |power: i32| -> f64 {
        let stays = |path: &[u8]| path.windows(2).filter(|pair| pair == &[0, 0]).count() as f64;
        paths.iter().map(|(path, chance)| chance * stays(path).powi(power)).sum()
    };
    for weight in [20, 150, 1000, 1_000_000_000] {
        let panel = &panel.clone().with_weights(vec![weight]).unwrap();
        Case { model, parameters, panel }.check_sampled_counts(500);
        let found = sampled_moments(&mut engines(panel, model)[0], parameters, 4000)[2].1;
        assert_close(found / (weight as f64 * (moment(2) - moment(1).powi(2))), 1.0, 0.2);
    }
}

#[test]
fn no_data_have_likelihood_one() {
    let model = &gaussian();
    let (parameters, blank) = &simulate(model, 3, &[4, 1], 1.0);
    let unweighted = simulate(model, 3, &[4, 1], 0.0).1.with_weights(vec![0, 0]).unwrap();
    let empty = Panel::new(&[], vec![Channel::new(Vec::new())]).unwrap();
    for panel in [blank, &unweighted, &empty] {
        Case { model, parameters, panel }.check(Case::by_enumeration);
        let engine = &mut engines(panel, model)[0];
        assert_close(engine.log_likelihood(parameters), 0.0, 1e-14);
        assert_eq!(engine.viterbi(parameters).unwrap().len(), panel.steps());
        assert_eq!(engine.sample_paths(parameters, &mut rng(0)).unwrap().len(), panel.steps());
    }
}
