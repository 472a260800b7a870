//! What is written from fixed parameters.

use hmm_data::{DataOptions, Dataset};
use serde_json::{Value, json};

use crate::output::forecast;
use crate::{CheckSummary, ModelFile};

fn two_states(channels: Value) -> Value {
    json!({ "format": 1, "initial": [0.5, 0.5], "transition": [[0.9, 0.1], [0.2, 0.8]],
            "channels": channels })
}

fn mixed() -> Value {
    two_states(json!([
        { "name": "g", "family": "gaussian", "mean": [0.0, 3.0], "sd": [1.0, 0.5], "heaps": [0.0] },
        { "name": "b", "family": "bernoulli", "levels": ["no", "yes"], "theta": [0.25, 0.75] },
        { "name": "c", "family": "categorical", "levels": ["z", "a, b", "m"],
          "prob": [[0.5, 0.25, 0.25], [0.125, 0.125, 0.75]] },
        { "name": "p", "family": "poisson", "rate": [1.0, 6.0] },
        { "name": "n", "family": "binomial", "trials": 12, "theta": [0.25, 0.5] },
    ]))
}

fn load(model: &Value, table: &str) -> (ModelFile, Dataset) {
    let file = ModelFile::parse(&model.to_string()).unwrap();
    let data = hmm_data::read_like(table.as_bytes(), &DataOptions::default(), &file.schema);
    (file, data.unwrap())
}

#[test]
fn a_model_file_is_written_as_it_was_read() {
    let (file, data) = load(&mixed(), "g,b,c,p,n\n0,no,z,1,3\n0.5,yes,m,2,4\n");
    let text = ModelFile::text(&data, &file.model, &file.parameters);
    assert_eq!(serde_json::from_str::<Value>(&text).unwrap(), mixed());
}

#[test]
fn a_forecast_has_quantiles_for_numbers_and_probabilities_for_labels() {
    // A value of -9 leaves no doubt of state 1.
    let (file, data) = load(&mixed(), "id,time,g,b,c,p,n\n@a,2020,-9,no,z,1,3\n");
    let mut out = Vec::new();
    forecast::write(&mut out, &data, &file.model, &[file.parameters], &[], 2).unwrap();
    let reader = csv::ReaderBuilder::new().has_headers(false).from_reader(&out[..]);
    let rows: Vec<Vec<String>> = reader.into_deserialize().map(Result::unwrap).collect();
    assert_eq!(
        rows[0].join("|"),
        "id|step|channel|mean|q2.5|q5|q50|q95|q97.5|p_no|p_yes|p_z|p_a, b|p_m|time"
    );
    let short = |cell: &String| cell.parse().map_or(cell.clone(), |x: f32| x.to_string());
    let line = |row: usize| rows[row].iter().map(short).take(14).collect::<Vec<_>>().join("|");
    assert_eq!(rows.len(), 11);
    assert_eq!(line(2), "'@a|1|b|0.3||||||0.7|0.3|||");
    assert_eq!(line(3), "'@a|1|c|||||||||0.4625|0.2375|0.3");
    assert_eq!(line(4), "'@a|1|p|1.5|0|0|1|6|8|||||");
}

#[test]
fn checks_open_with_the_verdict_and_mark_conflicts() {
    let coin = two_states(json!([{ "name": "y", "family": "bernoulli", "theta": [0.1, 0.7] }]));
    let (file, data) = load(&coin, &format!("y\n{}", "0\n1\n".repeat(100)));
    let found = hmm_mcmc::predict::check(&data.panel, &file.model, &[file.parameters], 1).unwrap();
    let (mut text, mut json) = (Vec::new(), Vec::new());
    let summary = CheckSummary::new(found.clone(), &data.schema);
    summary.write_text(&mut text).unwrap();
    crate::write_json(&mut json, &summary).unwrap();
    let text = String::from_utf8(text).unwrap();
    assert!(text.starts_with("The model does not reproduce"), "{text}");
    assert!(text.lines().any(|line| line.contains("lag 1 ") && line.ends_with("conflict")));
    assert_eq!(serde_json::from_slice::<hmm_mcmc::predict::Checks>(&json).unwrap(), found);
}
