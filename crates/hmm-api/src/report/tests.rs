//! The report keeps its limits on models too large to fit in a test.

use hmm_core::family::{Categorical, Poisson};
use hmm_core::{Engine, Model, random};
use hmm_data::DataOptions;
use hmm_mcmc::{Draws, Trace, predict};
use hmm_rj::{AtStates, Fit, Settings};

use super::{Input, Report, k_trace_svg, render_input};

/// The page for draws from the prior, since a fit of so large a model would be slow.
fn page_of_prior(table: &str, values: &[String], model: &Model, states: usize) -> String {
    let values = values.iter().map(|value| value.as_str().into()).collect();
    let options = DataOptions { values, id: Some("id".into()), ..DataOptions::default() };
    let data = hmm_data::read(table.as_bytes(), &options).unwrap();
    let (mut trace, mut rng) = (Trace::default(), random::stream(1, &[]));
    trace.parameters =
        (0..4).map(|_| hmm_sim::from_prior(model, states, &mut rng).unwrap()).collect();
    (trace.states, trace.log_posterior) = (vec![states as u8; 4], vec![0.0; 4]);
    let mode = trace.parameters[0].clone();
    let draws = Draws::new(model, vec![trace]).unwrap();
    let checks = predict::check(&data.panel, model, &draws.sample(4), 1);
    let long_run = predict::long_run(&draws.sample(4));
    let engine = Engine::new(data.panel.clone(), model).unwrap();
    let mut posterior = Fit::new(engine, &Settings::default()).unwrap().posterior();
    posterior.parameters =
        Some(AtStates { draws, mode, log_likelihood: 0.0, warmup: 0, thinning: 1 });
    let priors = vec!["&".repeat(5000); 200];
    let input = Input {
        data: &data,
        model,
        posterior: &posterior,
        checks: Some(&checks),
        long_run: Some(&long_run),
        distrust: None,
        about_form: &[],
        forms: &[],
        rival: None,
        notes: &priors,
        priors: &priors,
        command: &priors.concat(),
        seed: 1,
    };
    let Report { html, figures } = render_input(&input);
    assert!(html.len() < 2_000_000, "{} bytes", html.len());
    for forbidden in ["<script", "<img", "<link", "url(", "href=\"http", "NaN"] {
        assert!(!html.contains(forbidden), "the page has {forbidden}");
    }
    assert_eq!(html.matches("<svg").count(), figures.len());
    for (name, svg) in figures {
        assert!(roxmltree::Document::parse(&svg).is_ok() && html.contains(&svg), "{name}");
    }
    html
}

#[test]
fn many_channels_and_states_stay_small_and_say_what_is_left_out() {
    let model = (1..200).fold(Model::new(Poisson::new(2.0, 0.5).unwrap()), |model, _| {
        model.with_channel(Poisson::new(2.0, 0.5).unwrap())
    });
    let header: String = (0..200).map(|at| format!(",y{at}")).collect();
    let row = |row: usize| {
        let cells: String =
            (0..200).map(|at| format!(",{}", (row * row + row * at) % 11)).collect();
        format!("{}{cells}\n", row / 170)
    };
    let table = format!("id{header}\n{}", (0..510).map(row).collect::<String>());
    let values: Vec<_> = (0..200).map(|at| format!("y{at}:poisson")).collect();
    let page = page_of_prior(&table, &values, &model, 50);
    assert!(page.contains("Showing 3 of 200 channels"));
    assert!(page.contains("Only the first 160 steps are shown"));
}

#[test]
fn many_long_labels_stay_small_and_say_what_is_left_out() {
    let row = |at: usize| format!("{},{}{}\n", at / 200, "&".repeat(60), at * 7 % 1000);
    let table = format!("id,y\n{}", (0..5000).map(row).collect::<String>());
    let model = Model::new(Categorical::new(1000, 1.0).unwrap());
    let page = page_of_prior(&table, &["y:categorical".into()], &model, 50);
    assert!(page.contains("Showing 300 of 50050 parameters"));
    assert!(page.contains("Showing 20 of 25 sequences"));
}

#[test]
fn a_long_trace_keeps_a_single_excursion() {
    let mut chain = vec![2; 100_000];
    chain[50_001] = 3;
    let early = k_trace_svg(&[&chain], 1);
    chain.swap(50_001, 90_001);
    assert_ne!(early, k_trace_svg(&[&chain], 1));
    assert!(early.len() < 20_000);
}
