//! Models, simulated data and a plain Gibbs sampler.

use hmm_core::family::Gaussian;
use hmm_core::{Counts, Engine, Family, Generator, Model, Panel, Parameters, random, simplex};
use hmm_mcmc::predict::{Prediction, forecast};
use hmm_sim::Simulator;

pub fn gaussian() -> Model {
    Model::new(Gaussian::new(0.0, 3.0, 2.0, 2.0).unwrap())
}

/// Two sticky states that start far from their stationary distribution.
pub fn two_states(family: impl Family + 'static, emissions: [&[f64]; 2]) -> (Model, Parameters) {
    let (model, transition) = (Model::new(family), [[0.9, 0.1], [0.2, 0.8]]);
    let parameters = Parameters::new(&model, &[0.1, 0.9], &transition, &emissions).unwrap();
    (model, parameters)
}

pub fn simulate(
    model: &Model,
    truth: &Parameters,
    lengths: &[usize],
    rng: &mut Generator,
) -> Panel {
    Simulator::new(model, truth).with_trials(0, 9).panel(lengths, rng).unwrap().panel
}

/// 200 posterior draws for a model of one channel.
pub fn posterior(panel: &Panel, model: &Model, states: usize) -> Vec<Parameters> {
    let (mut rng, mut counts) = (random::stream(1, &[]), Counts::default());
    let mut engine = Engine::new(panel.clone(), model).unwrap();
    let mut draw = Parameters::neutral(model, states).unwrap();
    let sweep = |_| {
        engine.sample_counts(&draw, &mut rng, &mut counts);
        let parts = draw.parts_mut();
        simplex::draw(|state| 1.0 + counts.initial()[state], &mut rng, parts.initial);
        let rows =
            parts.transition.chunks_mut(states).zip(parts.emissions.chunks_mut(model.width()));
        for (state, (row, emission)) in rows.enumerate() {
            simplex::draw(|to| 1.0 + counts.row(state)[to], &mut rng, row);
            model.slots()[0].family().draw_conditional(
                counts.statistics(state),
                &mut rng,
                emission,
            );
        }
        draw.clone()
    };
    (0..600).map(sweep).collect::<Vec<_>>().split_off(400)
}

/// Each forecast in order: the mean, then the quantiles or the labels' probabilities.
pub fn forecasts(
    panel: &Panel,
    model: &Model,
    draws: &[Parameters],
    steps: usize,
) -> Vec<Vec<f64>> {
    let mut rows = Vec::new();
    forecast(panel, model, draws, steps, |cell| {
        let (Prediction::Labels(rest) | Prediction::Quantiles(rest)) = cell.prediction;
        rows.push([&[cell.mean], rest].concat());
        Ok::<(), hmm_core::Error>(())
    })
    .unwrap();
    rows
}
