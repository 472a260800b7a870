use hmm_cli::model_file::ModelFile;
use hmm_cli::output::{checks, forecast};
use hmm_cli::table::{DataOptions, Dataset, read_bytes_like};
use serde_json::Value;

use crate::support::{Folder, cells, coin, every_family};

fn load(model: &Value, table: &str) -> (ModelFile, Dataset) {
    let file = ModelFile::read(&Folder::with_model(model).0.path().join("model.json")).unwrap();
    let data = read_bytes_like(table.as_bytes(), &DataOptions::default(), &file.schema).unwrap();
    (file, data)
}

#[test]
fn a_forecast_has_quantiles_for_numbers_and_probabilities_for_labels() {
    // A value of -9 leaves no doubt of state 1.
    let (file, data) = load(&every_family(), "id,time,g,b,c,p,n\n@a,2020,-9,no,z,1,3\n");
    let mut out = Vec::new();
    forecast::write(&mut out, &data, &file.model, &[file.parameters], 2).unwrap();
    let rows = cells(&String::from_utf8(out).unwrap());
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
    let (file, data) = load(&coin(), &format!("y\n{}", "0\n1\n".repeat(100)));
    let found = hmm_mcmc::predict::check(&data.panel, &file.model, &[file.parameters], 1).unwrap();
    let (mut text, mut json) = (Vec::new(), Vec::new());
    checks::write_text(&mut text, &data.schema, &found).unwrap();
    checks::write_json(&mut json, &data.schema, &found).unwrap();
    let text = String::from_utf8(text).unwrap();
    assert!(text.starts_with("The model does not reproduce"), "{text}");
    assert!(text.lines().any(|line| line.contains("lag 1 ") && line.ends_with("conflict")));
    assert_eq!(serde_json::from_slice::<hmm_mcmc::predict::Checks>(&json).unwrap(), found);
}
