//! Small cases, summed over every path with densities from `statrs`.

use hmm_core::family::{Bernoulli, Binomial, Categorical};
use hmm_core::{Channel, Error, Model, Panel, Parameters, random};
use hmm_mcmc::predict::{Decoded, QUANTILES, check, decode, log_predictive_density};
use statrs::distribution::{self, Continuous, ContinuousCDF, Discrete, DiscreteCDF, Normal};

use crate::support::{forecasts, gaussian, simulate, two_states};

const GAP: f64 = f64::NAN;

/// A Gaussian, a binomial and a categorical channel; the last sequence repeats the first.
fn case(states: &[usize]) -> (Panel, Model, Vec<Parameters>) {
    let model = gaussian()
        .with_channel(Binomial::default())
        .with_channel(Categorical::new(3, 1.0).unwrap());
    let trials = vec![5.0, 8.0, 0.0, 3.0, 5.0, 8.0, 0.0];
    let channels = vec![
        Channel::new(vec![0.3, GAP, -1.0, 2.0, 0.3, GAP, -1.0]),
        Channel::with_trials(vec![1.0, 6.0, GAP, 0.0, 1.0, 6.0, GAP], trials).unwrap(),
        Channel::new(vec![0.0, 2.0, 1.0, GAP, 0.0, 2.0, 1.0]),
    ];
    let panel = Panel::new(&[3, 1, 3], channels).unwrap().with_weights(vec![2, 4, 0]).unwrap();
    let mut rng = random::stream(3, &[]);
    let draws = states.iter().map(|&k| hmm_sim::from_prior(&model, k, &mut rng).unwrap()).collect();
    (panel, model, draws)
}

/// Every path of `length` steps, with its joint probability with the sequence's first `seen` steps.
fn paths(
    panel: &Panel,
    draw: &Parameters,
    sequence: usize,
    seen: usize,
    length: usize,
) -> Vec<(Vec<usize>, f64)> {
    let density = |step: usize, own: &[f64]| {
        let [x, n, c] = [0, 1, 2].map(|channel| panel.channels()[channel].values()[step]);
        let trials = panel.channels()[1].all().trials[step] as u64;
        let terms = [
            (x, Normal::new(own[0], own[1]).unwrap().pdf(x)),
            (n, distribution::Binomial::new(own[2], trials).unwrap().pmf(n as u64)),
            (c, own[3 + c as usize]),
        ];
        terms.iter().filter(|term| !term.0.is_nan()).map(|term| term.1).product::<f64>()
    };
    let k = draw.states();
    let weigh = |code: usize| {
        let path: Vec<usize> = (0..length).map(|at| code / k.pow(at as u32) % k).collect();
        let moves: f64 = path.windows(2).map(|pair| draw.row(pair[0])[pair[1]]).product();
        let steps = panel.span(sequence).zip(&path).take(seen);
        let data: f64 = steps.map(|(step, &state)| density(step, draw.emission(state))).product();
        let joint = draw.initial()[path[0]] * moves * data;
        (path, joint)
    };
    (0..k.pow(length as u32)).map(weigh).collect()
}

fn share(paths: &[(Vec<usize>, f64)], step: usize, state: usize) -> f64 {
    let through = paths.iter().filter(|path| path.0[step] == state).map(|path| path.1);
    through.sum::<f64>() / paths.iter().map(|path| path.1).sum::<f64>()
}

fn decoded(panel: &Panel, model: &Model, draws: &[Parameters]) -> Result<Vec<Decoded>, Error> {
    let mut blocks = Vec::new();
    decode(panel, model, draws, &draws[0], |block| {
        blocks.push(block);
        Ok::<(), Error>(())
    })?;
    Ok(blocks)
}

#[track_caller]
fn assert_close(found: f64, expected: f64) {
    assert!((found - expected).abs() < 1e-9, "{found} is not {expected}");
}

#[test]
fn decoding_matches() {
    let (panel, model, draws) = case(&[3; 4]);
    let block = decoded(&panel, &model, &draws).unwrap().remove(0);
    for step in 0..panel.steps() {
        let (sequence, at) = panel.locate(step);
        let length = panel.span(sequence).len();
        let all = |draw, seen| paths(&panel, draw, sequence, seen, length);
        let best = all(&draws[0], length).into_iter().max_by(|a, b| a.1.total_cmp(&b.1)).unwrap();
        assert_eq!(usize::from(block.viterbi[step]), best.0[at]);
        for state in 0..3 {
            let mean = |seen| draws.iter().map(|d| share(&all(d, seen), at, state) / 4.0).sum();
            assert_close(block.smoothed[3 * step + state], mean(length));
            assert_close(block.filtered[3 * step + state], mean(at + 1));
        }
    }
}

#[test]
fn forecasts_match_over_several_numbers_of_states() {
    let (panel, model, draws) = case(&[1, 2, 3, 2]);
    let rows = forecasts(&panel, &model, &draws, 3);
    assert_eq!(rows.len(), 27);
    for (index, row) in rows.chunks(3).enumerate() {
        let (sequence, ahead) = (index / 3, index % 3 + 1);
        let (length, trials) = (panel.span(sequence).len(), [8, 3, 8][sequence]);
        let mix = |of: &dyn Fn(&[f64]) -> f64| -> f64 {
            let of_draw = |draw: &Parameters| -> f64 {
                let all = paths(&panel, draw, sequence, length, length + ahead);
                let term =
                    |state| share(&all, length + ahead - 1, state) * of(draw.emission(state));
                (0..draw.states()).map(term).sum()
            };
            draws.iter().map(of_draw).sum::<f64>() / 4.0
        };
        assert_close(row[0][0], mix(&|own| own[0]));
        assert_close(row[1][0], mix(&|own| own[2] * trials as f64));
        (0..3).for_each(|label| assert_close(row[2][1 + label], mix(&|own| own[3 + label])));
        for (at, level) in QUANTILES.into_iter().enumerate() {
            let reached = mix(&|own| Normal::new(own[0], own[1]).unwrap().cdf(row[0][1 + at]));
            assert!((reached - level).abs() < 1e-5, "{reached} is not {level}");
            let cdf = |n| mix(&|own| distribution::Binomial::new(own[2], trials).unwrap().cdf(n));
            assert_eq!(row[1][1 + at], (0..).find(|&n| cdf(n) >= level).unwrap() as f64);
        }
    }
}

#[test]
fn the_held_out_density_matches() {
    let (panel, model, draws) = case(&[1, 2, 3, 2]);
    let term = |sequence: usize| {
        let length = panel.span(sequence).len();
        let all = draws.iter().flat_map(|draw| paths(&panel, draw, sequence, length, length));
        (all.map(|path| path.1).sum::<f64>() / 4.0).ln()
    };
    let found = log_predictive_density(&panel, &model, &draws).unwrap();
    assert_close(found, 2.0 * term(0) + 4.0 * term(1));
}

#[test]
fn filtering_a_long_series_uses_nothing_from_the_future() {
    let (model, truth) = two_states(Bernoulli::default(), [&[0.3], &[0.6]]);
    let panel = simulate(&model, &truth, &[9000], &mut random::stream(1, &[]));
    let filtered = |steps| {
        let part = panel.select(&[(0..steps, 1)]).unwrap();
        decoded(&part, &model, std::slice::from_ref(&truth)).unwrap().remove(0).filtered
    };
    filtered(9000).into_iter().zip(filtered(5001)).for_each(|(a, b)| assert_close(a, b));
}

#[test]
fn forecasts_too_large_to_hold_at_once_stay_right() {
    let model = Model::new(Categorical::new(50, 1.0).unwrap());
    let sure = |label: usize| (0..50).map(|other| f64::from(other == label)).collect::<Vec<_>>();
    let cycle = [[0.0, 1.0, 0.0], [0.0, 0.0, 1.0], [1.0, 0.0, 0.0]];
    let draws = [Parameters::new(&model, &[0.5, 0.5, 0.0], &cycle, &[0, 1, 2].map(sure)).unwrap()];
    let panel = Panel::from_sequences(&[[1], [1], [0]]).unwrap();
    let mut count = 0;
    hmm_mcmc::predict::forecast(&panel, &model, &draws, 100_000, |cell| {
        assert_eq!(cell.mean, (([1, 1, 0][cell.sequence] + cell.step) % 3) as f64);
        count += 1;
        Ok::<(), Error>(())
    })
    .unwrap();
    assert_eq!(count, 300_000);
}

#[test]
fn an_impossible_sequence_is_named_wherever_it_lies() {
    let (model, never) = two_states(Bernoulli::default(), [&[0.0], &[0.0]]);
    let mut sequences = vec![[0, 0]; 20_000];
    sequences.push([0, 1]);
    let (panel, draws) = (Panel::from_sequences(&sequences).unwrap(), [never]);
    let error = Some(Error::Impossible { sequence: 20_000, step: 1 });
    assert_eq!(decoded(&panel, &model, &draws).err(), error);
    assert_eq!(log_predictive_density(&panel, &model, &draws).err(), error);
    assert_eq!(hmm_mcmc::predict::forecast(&panel, &model, &draws, 1, |_| Ok(())).err(), error);
}

#[test]
fn the_thread_count_changes_no_bit() {
    let (_, model, draws) = case(&[2; 3]);
    let panel = simulate(&model, &draws[0], &[40; 1000], &mut random::stream(1, &[]));
    let run = |threads| {
        rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap().install(|| {
            let density = log_predictive_density(&panel, &model, &draws);
            let checks = check(&panel, &model, &draws, 1);
            (decoded(&panel, &model, &draws), forecasts(&panel, &model, &draws, 2), density, checks)
        })
    };
    assert!(run(1) == run(3));
}
