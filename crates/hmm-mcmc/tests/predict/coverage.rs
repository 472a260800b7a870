use hmm_core::{Panel, random};

use crate::support::{forecasts, gaussian, posterior, simulate};

/// Each share is of 4,000 independent sequences and may miss by 4.5 standard errors, so that the 15
/// comparisons fail by chance about once in 10,000 seeds, the small error of the fit aside.
#[test]
fn forecast_quantiles_cover_what_follows() {
    let (model, sequences) = (gaussian(), 4000);
    let (transition, emissions) = ([[0.9, 0.1], [0.2, 0.8]], [[0.0, 1.0], [3.0, 2.0]]);
    let truth = hmm_core::Parameters::new(&model, &[0.5, 0.5], &transition, &emissions).unwrap();
    let whole = simulate(&model, &truth, &vec![13; sequences], &mut random::stream(1, &[]));
    let series: Vec<&[f64]> = whole.channels()[0].values().chunks(13).collect();
    let past: Vec<&[f64]> = series.iter().map(|values| &values[..10]).collect();
    let past = Panel::from_sequences(&past).unwrap();

    let worst_miss = |draws: &[_]| {
        let (rows, mut worst) = (forecasts(&past, &model, draws, 3), 0.0_f64);
        for (at, level) in hmm_mcmc::predict::QUANTILES.into_iter().enumerate() {
            for step in 0..3 {
                let below = |&one: &usize| series[one][10 + step] <= rows[3 * one + step][1 + at];
                let share = (0..sequences).filter(below).count() as f64 / sequences as f64;
                let error = (level * (1.0 - level) / sequences as f64).sqrt();
                worst = worst.max((share - level).abs() / error);
            }
        }
        worst
    };
    assert!(worst_miss(&posterior(&past, &model, 2)) < 4.5);
    assert!(worst_miss(&posterior(&past, &model, 1)) > 4.5, "a wrong model must miss");
}
