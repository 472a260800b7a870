//! Models with terms, against a likelihood that is written out from their definitions and summed over
//! every path and a fine grid of levels.

use std::collections::HashMap;
use std::f64::consts::TAU;
use std::ops::Range;

use hmm_core::{Cells, Counts, Engine, Error, Model, Panel, Parameters, Trajectory};
use hmm_sim::{Simulator, from_prior};
use nalgebra::{DMatrix, DVector};
use rand::RngExt;
use statrs::function::gamma::ln_gamma;

use crate::support::*;
use crate::with_terms::{FLOOR, covariates, of_each_family, of_each_term};

fn simulate(model: &Model, states: usize, lengths: &[usize], missing: f64) -> (Parameters, Panel) {
    let rng = &mut rng(states + lengths.len());
    let truth = from_prior(model, states, rng).unwrap();
    let columns = covariates(lengths.iter().sum(), rng);
    let panel = Simulator::new(model, &truth)
        .with_trials(0, TRIALS)
        .panel_with(lengths, columns, rng)
        .unwrap()
        .panel;
    let mut thin = |values: &[f64]| {
        values
            .iter()
            .map(|&value| if rng.random_bool(missing) { f64::NAN } else { value })
            .collect()
    };
    let values = panel.channels().iter().map(|channel| thin(channel.values())).collect();
    (truth, panel.with_values(values).unwrap())
}

/// The model as its documentation defines it, with parameters looked up by name.
struct Definition<'a> {
    model: &'a Model,
    panel: &'a Panel,
    states: usize,
    named: HashMap<String, f64>,
}

impl<'a> Definition<'a> {
    fn new(model: &'a Model, parameters: &Parameters, panel: &'a Panel) -> Self {
        let labels = model.labels(parameters.states()).into_iter();
        let named = labels.map(|(place, label)| (label, parameters.values()[place])).collect();
        Self { model, panel, states: parameters.states(), named }
    }

    /// A channel's parameter in a state, be it the state's own or shared.
    fn get(&self, channel: usize, name: &str, state: usize) -> f64 {
        let several = self.model.slots().len() > 1;
        let name = if several { format!("channel {}: {name}", channel + 1) } else { name.into() };
        *self.named.get(&name).unwrap_or_else(|| &self.named[&format!("{name}[{}]", state + 1)])
    }

    /// The chances of a row of the chain at a step. `indices` gives those of an entry.
    fn tilted(&self, name: &str, step: usize, indices: impl Fn(usize) -> String) -> Vec<f64> {
        let terms = self.model.terms();
        let weight = |to: usize| {
            let mut log = self.named[&format!("{name}[{}]", indices(to + 1))].ln();
            for own in if name == "initial" { &terms.initial } else { &terms.transition } {
                let slope = self.named.get(&format!("{name}_{}[{}]", own.name, indices(to + 1)));
                log += slope.unwrap_or(&0.0)
                    * (self.panel.covariates()[own.column][step] - own.centre);
            }
            log.exp()
        };
        let total: f64 = (0..self.states).map(weight).sum();
        (0..self.states).map(|to| weight(to) / total).collect()
    }

    fn chances(&self, span: &Range<usize>, step: usize, from: Option<usize>) -> Vec<f64> {
        let row =
            |from: usize, step| self.tilted("transition", step, |to| format!("{},{to}", from + 1));
        let waited = (span.start + self.model.terms().memory()).min(span.end - 1);
        match (from, self.model.has_free_start()) {
            (None, true) => self.tilted("initial", step, |to| to.to_string()),
            (Some(from), true) => row(from, step),
            (Some(from), false) => row(from, step.max(waited)),
            (None, false) => {
                let matrix =
                    DMatrix::from_fn(self.states, self.states, |from, to| row(from, waited)[to]);
                matrix.pow(4096).row(0).iter().copied().collect()
            }
        }
    }

    fn value(&self, channel: usize, step: usize) -> f64 {
        self.panel.channels()[channel].values()[step]
    }

    /// The mean on the link scale, apart from the noise.
    fn linear(&self, channel: usize, step: usize, state: usize, level: f64) -> f64 {
        let (terms, family) =
            (&self.model.terms().channels[channel], self.model.slots()[channel].family().name());
        let get = |name: &str| self.get(channel, name, state);
        let mut total = match family {
            "gaussian" => get("mean"),
            "poisson" => get("rate").ln(),
            _ => (get("theta") / (1.0 - get("theta"))).ln(),
        };
        for own in terms.slopes.iter().map(|slope| &slope.covariate) {
            total += get(&format!("slope_{}", own.name))
                * (self.panel.covariates()[own.column][step] - own.centre);
        }
        for lag in 1..=terms.lags.order {
            let past = self.value(channel, step - lag);
            total += get(&format!("lag{lag}"))
                * (if family == "poisson" { past.ln_1p() } else { past } - terms.centre);
        }
        total += terms.offset.map_or(0.0, |column| self.panel.covariates()[column][step].ln());
        total + if terms.subjects { level * get("subject_sd") } else { 0.0 }
    }

    /// The log density of the last step of `path`.
    fn log_density(&self, start: usize, path: &[usize], level: f64) -> f64 {
        let (step, state, terms) =
            (start + path.len() - 1, path[path.len() - 1], self.model.terms());
        let (mut total, mut residuals) = (0.0, Vec::new());
        for (channel, own) in terms.channels.iter().enumerate() {
            if path.len() <= own.memory()
                || (0..=own.memory()).any(|lag| self.value(channel, step - lag).is_nan())
            {
                continue;
            }
            let (value, mut mean) =
                (self.value(channel, step), self.linear(channel, step, state, level));
            for lag in 1..=own.noise.order {
                let usual = self.linear(channel, step - lag, path[path.len() - 1 - lag], level);
                mean += self.get(channel, &format!("ar{lag}"), state)
                    * (self.value(channel, step - lag) - usual);
            }
            match self.model.slots()[channel].family().name() {
                "gaussian" => {
                    residuals.push((channel, value - mean, self.get(channel, "sd", state)))
                }
                "poisson" => total += value * mean - mean.exp() - ln_gamma(value + 1.0),
                _ => total += value * mean - mean.exp().ln_1p(),
            }
        }
        let covariance = DMatrix::from_fn(residuals.len(), residuals.len(), |row, column| {
            let (a, b) = (residuals[row.min(column)], residuals[row.max(column)]);
            let name = format!("channels {} and {}: correlation[{}]", a.0 + 1, b.0 + 1, state + 1);
            let above_floors = ((a.2 * a.2 - FLOOR * FLOOR) * (b.2 * b.2 - FLOOR * FLOOR)).sqrt();
            if row == column {
                a.2 * a.2
            } else {
                above_floors * self.named.get(&name).unwrap_or(&0.0)
            }
        });
        let residuals = DVector::from_iterator(residuals.len(), residuals.iter().map(|own| own.1));
        let squares = residuals.dot(&(covariance.clone().try_inverse().unwrap() * &residuals));
        total - 0.5 * (squares + (covariance * TAU).determinant().ln())
    }

    /// Each path over the first `length` steps of a sequence and each level, with their joint probability.
    fn joint(&self, span: &Range<usize>, length: usize) -> Vec<(Vec<usize>, f64, f64)> {
        let grid = (-70..=70).map(|node| f64::from(node) / 10.0);
        let mut all: Vec<_> = match self.model.terms().has_subjects() {
            true => grid
                .map(|level| (vec![], level, 0.1 * (-0.5 * level * level).exp() / TAU.sqrt()))
                .collect(),
            false => vec![(vec![], 0.0, 1.0)],
        };
        for step in span.clone().take(length) {
            let rows: Vec<_> = (0..self.states)
                .map(Some)
                .chain([None])
                .map(|from| self.chances(span, step, from))
                .collect();
            let longer = |(path, level, weight): &(Vec<usize>, f64, f64), state: usize| {
                let (chance, path) = (
                    rows[*path.last().unwrap_or(&self.states)][state],
                    [&path[..], &[state]].concat(),
                );
                let weight = weight * chance * self.log_density(span.start, &path, *level).exp();
                (path, *level, weight)
            };
            all = all
                .iter()
                .flat_map(|own| (0..self.states).map(move |state| longer(own, state)))
                .collect();
        }
        all
    }

    /// The distribution of the state at a step, given the first `length` steps.
    fn shares(&self, span: &Range<usize>, step: usize, length: usize) -> Vec<f64> {
        let mut shares = vec![0.0; self.states];
        self.joint(span, length)
            .into_iter()
            .for_each(|(path, _, weight)| shares[path[step]] += weight);
        hmm_core::simplex::normalize(&mut shares);
        shares
    }
}

/// That of the sum over levels, or of rounding.
fn tolerance(model: &Model) -> f64 {
    if model.terms().has_subjects() { 2e-5 } else { 1e-10 }
}

#[test]
fn likelihood_and_decoding_agree_with_enumeration_at_every_vector_level() {
    for ((name, model), states) in
        of_each_term().iter().flat_map(|case| [(case, 1), (case, 2), (case, 3)])
    {
        let lengths = if states == 3 { &[4, 1][..] } else { &[5, 1, 3, 4] };
        let (parameters, panel) = simulate(model, states, lengths, 0.12);
        let definition = Definition::new(model, &parameters, &panel);
        let (mut expected, mut best, mut filtered, mut smoothed) =
            (0.0, Vec::new(), Vec::new(), Vec::new());
        for (span, _) in panel.spans() {
            let joint = definition.joint(&span, span.len());
            expected += joint.iter().map(|own| own.2).sum::<f64>().ln();
            best.extend(
                joint
                    .into_iter()
                    .max_by(|a, b| a.2.total_cmp(&b.2))
                    .unwrap()
                    .0
                    .into_iter()
                    .map(|state| state as u8),
            );
            filtered
                .extend((0..span.len()).flat_map(|step| definition.shares(&span, step, step + 1)));
            smoothed.extend(
                (0..span.len()).flat_map(|step| definition.shares(&span, step, span.len())),
            );
        }
        println!("{name}, {states} states");
        for mut engine in engines(&panel, model) {
            assert_close(engine.log_likelihood(&parameters), expected, tolerance(model));
            assert_close(
                engine.expected_counts(&parameters, &mut Counts::default()),
                expected,
                tolerance(model),
            );
            let [mut ours, mut whole] = [(); 2].map(|()| vec![0.0; filtered.len()]);
            engine.add_state_probabilities(&parameters, &mut ours, &mut whole).unwrap();
            assert_all_close(&ours, &filtered, 10.0 * tolerance(model));
            assert_all_close(&whole, &smoothed, 10.0 * tolerance(model));
            assert!(model.terms().has_subjects() || engine.viterbi(&parameters).unwrap() == best);
        }
    }
}

/// See [`fits_chance`] for the false alarms. The paths of other parameters must fail.
#[test]
fn sampled_paths_and_levels_agree_with_enumeration() {
    const DRAWS: usize = 4000;
    for (name, model) in of_each_term() {
        let (parameters, panel) = simulate(&model, 2, &[4], 0.0);
        let joint = Definition::new(&model, &parameters, &panel).joint(&(0..4), 4);
        let total: f64 = joint.iter().map(|own| own.2).sum();
        let fit = |draws: &[Vec<u8>]| {
            joint[..16].iter().all(|(path, ..)| {
                let chance: f64 =
                    joint.iter().filter(|own| own.0 == *path).map(|own| own.2 / total).sum();
                let hits = draws.iter().filter(|draw| {
                    draw.iter().map(|&state| usize::from(state)).eq(path.iter().copied())
                });
                fits_chance(hits.count() as f64, DRAWS as f64, chance)
            })
        };
        for engine in engines(&panel, &model) {
            let rng = &mut rng(0);
            let paths: Vec<_> =
                (0..DRAWS).map(|_| engine.sample_paths(&parameters, rng).unwrap()).collect();
            assert!(fit(&paths), "{name}");
        }
        let engine = Engine::new(panel.clone(), &model).unwrap();
        let sample =
            |parameters| engine.sample_hidden(parameters, 4, DRAWS, &mut rng(1)).unwrap().remove(0);
        let (hidden, other) = (sample(&parameters), from_prior(&model, 2, &mut rng(9)).unwrap());
        assert!(fit(&hidden.iter().map(|own| own.states.clone()).collect::<Vec<_>>()), "{name}");
        assert!(
            !fit(&sample(&other).into_iter().map(|own| own.states).collect::<Vec<_>>()),
            "{name}"
        );
        let moment = |power| joint.iter().map(|own| own.1.powi(power) * own.2 / total).sum::<f64>();
        let (mean, variance) = (moment(1), moment(2) - moment(1).powi(2));
        assert_all_close(&engine.levels(&parameters).unwrap()[0], &[mean, variance], 1e-3);
        let sampled = hidden.iter().map(|own| own.level).sum::<f64>() / DRAWS as f64;
        assert!((sampled - mean).abs() <= 6.0 * (variance / DRAWS as f64).sqrt(), "{name}");
    }
}

fn gradient(engine: &mut Engine, parameters: &Parameters) -> Vec<f64> {
    let (mut counts, mut gradient) =
        (Counts::default(), vec![0.0; engine.model().dimension(parameters.states())]);
    engine.expected_counts(parameters, &mut counts);
    engine.model().gradient(parameters, &counts, &mut gradient);
    gradient
}

/// One long series is cut into pieces, and the short sequences are grouped.
#[test]
fn gradients_match_finite_differences_with_weights_pieces_and_missing_cells() {
    for (name, model) in of_each_term().into_iter().chain(of_each_family()) {
        let lengths = if model.terms().has_subjects() {
            &[9, 1, 5, 3][..]
        } else {
            &[330, 1, 5, 3, 7, 7, 7, 7, 7, 7, 7]
        };
        let (parameters, panel) = simulate(&model, 3, lengths, 0.1);
        let panel = panel
            .with_weights((0..lengths.len() as u64).map(|sequence| (1 + sequence) % 4).collect())
            .unwrap();
        let (mut engine, mut free, mut moved) =
            (Engine::new(panel, &model).unwrap(), Vec::new(), parameters.clone());
        model.to_free(&parameters, &mut free);
        model.from_free(3, &free, &mut moved);
        println!("{name}");
        assert_all_close(moved.values(), parameters.values(), 1e-9);
        let found = gradient(&mut engine, &parameters);
        let expected = differences(&free, |free| {
            model.from_free(3, free, &mut moved);
            vec![
                engine.log_likelihood(&moved)
                    + model.log_prior(&moved)
                    + model.log_jacobian(&moved),
            ]
        });
        assert_all_close(
            &found,
            expected.as_slice(),
            if model.terms().has_subjects() { 1e-3 } else { 2e-5 },
        );
    }
}

/// A chance of 10⁻¹²⁰ sends a pass to the logarithms, and one of 10⁻⁹⁰ does not.
#[test]
fn the_pass_on_logarithms_agrees_with_the_one_on_lanes() {
    for (name, model) in of_each_term() {
        let (mut parameters, panel) = simulate(&model, 3, &[150, 2, 70], 0.1);
        let mut engine = Engine::new(panel, &model).unwrap();
        let [on_lanes, on_logs] = [1e-90, 1e-120].map(|rare| {
            let row = &mut parameters.parts_mut().transition[..3];
            row.copy_from_slice(&[0.7, 0.3, rare]);
            model.settle(&mut parameters);
            [vec![engine.log_likelihood(&parameters)], gradient(&mut engine, &parameters)].concat()
        });
        println!("{name}");
        assert_all_close(&on_logs, &on_lanes, 1e-7);
    }
}

/// With 60 values a subject's posterior is narrow, and has a mode for each state that it could be in.
#[test]
fn narrow_subject_levels_agree_with_a_fine_fixed_grid() {
    let model = of_each_term().into_iter().find(|case| case.0 == "subjects").unwrap().1;
    let plain = Model::new(hmm_core::family::Gaussian::new(0.0, 1.0, 1.0, 1.0).unwrap());
    let rows = [[0.99, 0.01], [0.02, 0.98]];
    for (spread, quiet) in [(0.05, 0.4), (1.0, 0.4), (6.0, 0.4), (1.0, 0.05)] {
        let parameters =
            Parameters::new(&model, &[0.5; 2], &rows, &[[0.0, quiet, spread], [2.5, 0.6, spread]])
                .unwrap();
        let panel =
            Simulator::new(&model, &parameters).panel(&[60; 12], &mut rng(3)).unwrap().panel;
        let mut expected = 0.0;
        for (span, _) in panel.spans() {
            let mut engine = Engine::new(panel.select(&[(span, 1)]).unwrap(), &plain).unwrap();
            let at = |node: i32| {
                let level = f64::from(node) / 500.0;
                let emissions = [[spread * level, quiet], [2.5 + spread * level, 0.6]];
                let shifted = Parameters::new(&plain, &[0.5; 2], &rows, &emissions).unwrap();
                engine.log_likelihood(&shifted) - 0.5 * level * level - (500.0 * TAU.sqrt()).ln()
            };
            expected +=
                hmm_core::simplex::normalize_logs(&mut (-3500..=3500).map(at).collect::<Vec<_>>());
        }
        let found = Engine::new(panel, &model).unwrap().log_likelihood(&parameters);
        assert!((found - expected).abs() < 1e-4, "{spread}: {found} against {expected}");
    }
}

/// The plain density of each family is checked against an outside library elsewhere.
#[test]
fn a_shifted_density_is_the_plain_one_at_the_shifted_parameters() {
    for (name, model) in of_each_family() {
        let (parameters, panel) = simulate(&model, 1, &[40], 0.1);
        let (family, cells) = (model.slots()[0].family(), panel.channels()[0].all());
        let (mut path, mut expected) =
            (Trajectory::new(&model, &parameters, panel.covariates(), 0..40, 0.0), [0.0]);
        for step in 0..40 {
            let (value, trials) = (cells.values[step], cells.trials_at(step));
            path.enter(0);
            if path.has_past(0) && !value.is_nan() {
                expected[0] += family.log_constant(value, trials);
                family.add_log_density(
                    path.emission(0),
                    Cells { values: &[value], trials: &[trials] },
                    &mut expected,
                );
            }
            path.leave(&[value], &[trials]);
        }
        println!("{name}");
        assert_close(
            Engine::new(panel, &model).unwrap().log_likelihood(&parameters),
            expected[0],
            1e-10,
        );
    }
}

#[test]
fn sequences_with_equal_values_and_other_covariates_are_not_merged() {
    for (name, model) in of_each_term()
        .into_iter()
        .filter(|case| ["slopes", "covariates on the chain"].contains(&case.0))
    {
        let parameters = from_prior(&model, 2, &mut rng(0)).unwrap();
        let panel = Panel::from_sequences(&[[1, 0, 0, 1]; 2])
            .unwrap()
            .with_covariates(covariates(8, &mut rng(1)))
            .unwrap();
        let score = |runs: &[_]| {
            Engine::new(panel.select(runs).unwrap(), &model).unwrap().log_likelihood(&parameters)
        };
        let (first, second) = (score(&[(0..4, 1)]), score(&[(4..8, 1)]));
        assert!((first - second).abs() > 1e-3, "{name}");
        assert_close(score(&[(0..4, 1), (4..8, 1), (0..4, 1)]), 2.0 * first + second, 1e-12);
    }
}

#[test]
fn a_covariate_may_be_missing_only_where_it_is_not_needed() {
    let model = of_each_term().into_iter().find(|case| case.0 == "slopes").unwrap().1;
    let with_gap = |step: usize| {
        let mut columns = covariates(4, &mut rng(0));
        columns[1][step] = f64::NAN;
        let panel = Panel::from_sequences(&[[1.0, 0.0], [f64::NAN, 1.0]]).unwrap();
        Engine::new(panel.with_covariates(columns).unwrap(), &model).err()
    };
    assert_eq!(with_gap(2), None);
    assert!(matches!(with_gap(3), Some(Error::Covariate { column: 1, sequence: 1, step: 1, .. })));
}

/// The prior of a correlation matrix is uniform, so its density is one over the volume of all of them.
#[test]
fn three_correlations_have_the_known_volume() {
    let model = of_each_term().into_iter().find(|case| case.0 == "correlation").unwrap().1;
    let density = model.blocks()[3].log_prior(&[0.3, -0.2, 0.5]);
    assert_close(density, -(std::f64::consts::PI.powi(2) / 2.0).ln(), 1e-12);
    assert_eq!(model.blocks()[3].log_prior(&[0.9, -0.9, 0.9]), f64::NEG_INFINITY);
}
