//! The input is a model file. One that is accepted must simulate data, and score them.

#![no_main]

use hmm_api::hmm_core::{Engine, random};
use hmm_api::hmm_sim::Simulator;
use hmm_api::ModelFile;

libfuzzer_sys::fuzz_target!(|text: &str| {
    let Ok(ModelFile { schema, model, parameters }) = ModelFile::parse(text) else { return };
    let mut simulator = Simulator::new(&model, &parameters);
    for (index, channel) in schema.channels.iter().enumerate() {
        if channel.family.needs_trials() {
            simulator = simulator.with_trials(index, channel.trials.unwrap_or(5));
        }
    }
    let covariates = vec![vec![1.0; 10]; schema.covariate_names().len()];
    let drawn = simulator.panel_with(&[6, 1, 3], covariates, &mut random::stream(1, &[]));
    let panel = drawn.expect("it simulates").panel;
    if let Ok(score) = Engine::new(panel, &model).and_then(|mut engine| engine.score(&parameters)) {
        assert!(score.is_finite());
    }
});
