//! Correlations, shared parameters, memory and subject levels, from simulation to a model file again.

use serde_json::{Value, json};

use crate::support::{Folder, cells, coin, parameter, two_states};

/// A model of two states that has terms.
pub fn with_terms(channels: Value) -> Value {
    let mut model = two_states(channels);
    model["format"] = json!(1.1);
    model
}

/// A folder with the model, and `data.csv` simulated from it.
pub fn simulated(model: &Value, options: &str) -> Folder {
    let folder = Folder::with_model(model);
    let data = folder.output(&format!("simulate --model model.json --seed 1 {options}"));
    folder.write("data.csv", data);
    folder
}

/// The summary and the messages of a short fit at K = 2 into `run`, converged or not. The form is plain
/// unless `options` give one.
pub fn fit(folder: &Folder, options: &str) -> (Value, String) {
    let form = if options.contains("--form") { "" } else { "--form plain" };
    let line = format!(
        "fit data.csv {form} --id id --time time --states 2 --draws 150 --chains 2 --seed 1 --out run --json {options}"
    );
    let output = folder.hmm(&line).output().unwrap();
    let messages = String::from_utf8(output.stderr).unwrap();
    assert!(matches!(output.status.code(), Some(0 | 3)), "{messages}");
    (serde_json::from_slice(&output.stdout).unwrap(), messages)
}

/// Requires each parameter to be well determined, and within four sds of its truth.
pub fn assert_recovered(summary: &Value, truths: &[(&str, f64)]) {
    for &(name, truth) in truths {
        let [mean, sd] = ["mean", "sd"].map(|key| parameter(summary, name)[key].as_f64().unwrap());
        assert!((mean - truth).abs() < 4.0 * sd, "{name} is {mean} ± {sd}, not {truth}");
        assert!(sd < 0.4 * truth.abs(), "{name} is only known to ± {sd}");
    }
}

/// Requires the run's model file to score its data a little better than the truth does, and every
/// command to take the run.
pub fn assert_usable(folder: &Folder) {
    let fitted = folder.json("score data.csv --model run/model.json", 0);
    let gain = fitted["log_likelihood"].as_f64().unwrap() - folder.score("");
    assert!((-1.0..25.0).contains(&gain), "the mode gains {gain} on the truth");
    let rows = cells(&folder.read("data.csv")).len();
    for line in ["decode run", "decode run data.csv", "decode --model run/model.json data.csv"] {
        assert_eq!(cells(&folder.output(line)).len(), rows, "{line}");
    }
    assert!(folder.json("check run", 0)["passed"].is_boolean());
    assert!(!folder.read("run/report.html").contains("Not available"));
}

fn correlated() -> Value {
    with_terms(json!([
        { "name": "a", "family": "gaussian", "mean": [1, 4], "sd": 0.8, "correlation_b": [0.7, -0.5] },
        { "name": "b", "family": "gaussian", "mean": [0, 2], "sd": [1, 2] },
    ]))
}

#[test]
fn correlations_and_a_shared_sd_are_recovered() {
    let folder = simulated(&correlated(), "--length 600");
    let (summary, messages) = fit(&folder, "--value a --value b --form correlation --shared a=sd");
    let correlations = [("a_b_correlation[1]", 0.7), ("a_b_correlation[2]", -0.5)];
    assert_recovered(&summary, &correlations);
    assert_recovered(&summary, &[("a_sd", 0.8), ("b_sd[2]", 2.0)]);
    assert!(messages.contains("the same in all states: a_sd"), "{messages}");
    assert!(folder.read("run/k2/chain_1.csv").contains(",a_sd,a_b_correlation.1,"));
    assert!(folder.read("run/report.html").contains("Correlation of a, b"));
    let saved: Value = serde_json::from_str(&folder.read("run/model.json")).unwrap();
    assert!(saved["format"] == 1.1 && saved["channels"][0]["sd"].is_number());
    assert_usable(&folder);
    assert_eq!(cells(&folder.output("forecast run --steps 2")).len(), 5);
}

#[test]
fn a_shared_sd_takes_the_floor_of_a_band_throughout() {
    let y = json!({ "name": "y", "family": "gaussian", "mean": [0, 50], "sd": [0.01, 3] });
    let (folder, mut table) =
        (simulated(&two_states(json!([y])), "--length 600"), String::from("y\n"));
    for row in &cells(&folder.read("data.csv"))[1..] {
        let value: f64 = row[3].parse().unwrap();
        table += &format!("{}\n", if row[2] == "2" { value.round() } else { value });
    }
    folder.write("data.csv", table);
    let [own, shared] = ["", "--shared sd"].map(|options| {
        folder.json(&format!("evidence data.csv --max-time 0 {options}"), 3)["priors"]["channels"]
            [0]
        .take()
    });
    assert!(shared["band"].is_null() && own["floor"] != shared["floor"]);
    assert_eq!(shared["floor"], own["band"]["floor"]);
}

#[test]
fn lags_are_recovered_and_first_values_are_counted() {
    let y = json!({ "name": "y", "family": "gaussian", "mean": [0, 4], "sd": [1, 1], "lag1": 0.5 });
    let folder = simulated(&with_terms(json!([y])), "--sequences 3 --length 150");
    let (summary, messages) = fit(&folder, "--value y --form lag --shared lag");
    assert_recovered(&summary, &[("lag1", 0.5)]);
    assert!(messages.contains("lag1 ~ Normal(0, sd 1)"), "{messages}");
    assert!(summary["notes"].to_string().contains(r#"3 values of \"y\" are only regressors"#));
    assert_usable(&folder);
    assert_eq!(cells(&folder.output("forecast run --steps 2")).len(), 7);
}

#[test]
fn autoregressive_noise_is_recovered() {
    let y = json!({ "name": "y", "family": "gaussian", "mean": [0, 5], "sd": 1, "ar1": 0.6 });
    let folder = simulated(&with_terms(json!([y])), "--length 400");
    let (summary, _) = fit(&folder, "--value y --ar 1 --shared ar,sd");
    assert_recovered(&summary, &[("ar1", 0.6), ("mean[2]", 5.0), ("sd", 1.0)]);
    assert_usable(&folder);
}

#[test]
fn subject_levels_are_recovered_and_written() {
    let y =
        json!({ "name": "y", "family": "gaussian", "mean": [0, 8], "sd": [1, 1], "subject_sd": 1 });
    let folder = simulated(&with_terms(json!([y])), "--sequences 25 --length 12");
    let (summary, messages) = fit(&folder, "--value y --form subjects");
    assert_recovered(&summary, &[("subject_sd", 1.0), ("mean[2]", 8.0)]);
    assert!(messages.contains("subject_sd ~ HalfNormal"), "{messages}");
    let (levels, data) = (cells(&folder.read("run/subjects.csv")), cells(&folder.read("data.csv")));
    assert_eq!((levels[0].join(","), levels.len()), ("id,channel,mean,sd".into(), 26));
    let number = |cell: &String| cell.parse::<f64>().unwrap();
    for (level, rows) in levels[1..].iter().zip(data[1..].chunks(12)) {
        let strays = rows.iter().map(|row| number(&row[3]) - 8.0 * (number(&row[2]) - 1.0));
        assert!((number(&level[2]) - strays.sum::<f64>() / 12.0).abs() < 0.8, "{level:?}");
    }
    assert_usable(&folder);
}

#[test]
fn long_noise_cuts_the_default_range_of_states_only() {
    let folder = simulated(&correlated(), "--length 40");
    let summary = folder.json("fit data.csv --value a --ar 6 --max-time 0", 3);
    assert_eq!(summary["states"].as_array().unwrap().len(), 2);
    assert!(summary["notes"].to_string().contains("K goes up to 2"));
    folder.refuses("fit data.csv --value a --ar 6 --states 3", 2, "allows at most 2 states");
}

#[test]
fn terms_that_cannot_be_had_are_refused() {
    let folder = simulated(&coin(), "--length 40");
    for (options, status, cause) in [
        ("--form plain,lag", 2, "--form plain goes with no other form"),
        ("--form correlation", 2, "two or more gaussian channels"),
        ("--form ar", 2, "--form ar needs a channel of real values"),
        ("--lags 1 --family categorical", 2, "--lags needs a channel with a mean"),
        ("--lags x=1", 2, r#"names "x", but the channels are ["y"]"#),
        ("--shared sd", 2, r#"what can be shared here is ["theta"]"#),
        ("--form subjects", 1, "subject levels need several sequences"),
    ] {
        folder.refuses(&format!("fit data.csv --value y {options}"), status, cause);
    }
}

#[test]
fn damaged_terms_in_a_model_file_are_named() {
    for (place, value, cause) in [
        ("/format", json!(1), r#"needs "format": 1.1"#),
        ("/channels/0/correlation_b", json!(0.5), "must list a number for each of the 2 states"),
        ("/channels/0/correlation_b/0", json!(1.5), "correlation"),
        ("/channels/1/name", json!("c"), r#"has no "correlation_b""#),
    ] {
        let mut model = correlated();
        *model.pointer_mut(place).unwrap() = value;
        Folder::with_model(&model).refuses("simulate --model model.json --length 2", 1, cause);
    }
}
