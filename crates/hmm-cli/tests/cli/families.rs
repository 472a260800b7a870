//! The registered families, through every command.

use std::f64::consts::PI;

use serde_json::{Value, json};

use crate::support::{Folder, cells, parameter, two_states};

const FIT: &str =
    "fit data.csv --id id --time time --states 1..3 --precision 0.03 --seed 1 --out run";

fn channels() -> Value {
    json!([
        { "name": "n", "family": "negbin", "mean": [2.0, 20.0], "size": [3.0, 8.0] },
        { "name": "t", "family": "student", "location": [-2.0, 3.0], "scale": [1.0, 0.5], "df": [4.0, 9.0] },
        { "name": "g", "family": "gamma", "mean": [0.4, 4.0], "sd": [0.3, 2.0], "zero": [0.3, 0.05] },
        { "name": "l", "family": "lognormal", "meanlog": [0.0, 2.0], "sdlog": [0.5, 0.4] },
        { "name": "b", "family": "beta", "mean": [0.2, 0.7], "precision": [10.0, 20.0] },
        { "name": "a", "family": "vonmises", "direction": [PI, 0.3], "concentration": [3.0, 6.0] },
        { "name": "d", "family": "vonmises_degrees", "direction": [-90.0, 180.0], "concentration": [5.0, 2.0] },
    ])
}

fn simulated(channels: Value) -> Folder {
    let folder = Folder::with_model(&two_states(channels));
    folder.write(
        "data.csv",
        folder.output("simulate --model model.json --sequences 10 --length 50 --seed 1"),
    );
    folder
}

/// Tolerances are five posterior sds, so the 31 parameters raise under 10⁻⁴ false alarms.
#[test]
fn a_mix_of_all_is_recovered_and_serves_every_command() {
    let (folder, truth) = (simulated(channels()), channels());
    let truth = truth.as_array().unwrap();
    let value = |of: &Value| {
        format!("--value {}:{}", of["name"].as_str().unwrap(), of["family"].as_str().unwrap())
    };
    let values = truth.iter().map(value).collect::<Vec<_>>().join(" ");
    let summary = folder.json(&format!("{FIT} {values}"), 0);
    assert_eq!((&summary["selected"], &summary["checks"]["passed"]), (&json!(2), &json!(true)));
    for channel in truth {
        for (stem, states) in channel.as_object().unwrap().iter().filter(|entry| entry.1.is_array())
        {
            for state in 0..2 {
                let name = format!("{}_{stem}[{}]", channel["name"].as_str().unwrap(), state + 1);
                let [mean, sd] =
                    ["mean", "sd"].map(|key| parameter(&summary, &name)[key].as_f64().unwrap());
                let (mut miss, turn) = (
                    mean - states[state].as_f64().unwrap(),
                    if channel["name"] == "d" { 360.0 } else { 2.0 * PI },
                );
                if stem == "direction" {
                    miss -= turn * (miss / turn).round();
                    assert!(sd < turn / 50.0, "{name} is not summarised on the circle");
                }
                assert!(miss.abs() < 5.0 * sd, "{name} is {mean} ± {sd}");
            }
        }
    }
    assert_eq!(folder.json("summary run", 0), summary);
    assert!(folder.path("run/figures/angles.svg").exists());
    assert_eq!(folder.output("decode run").lines().count(), 501);
    let fitted = folder.json("score data.csv --id id --time time --model run/model.json", 0);
    let gain = fitted["log_likelihood"].as_f64().unwrap() - folder.score("--id id --time time");
    assert!((0.0..50.0).contains(&gain), "{gain}");

    for row in &cells(&folder.output("forecast run --steps 2"))[1..] {
        let numbers: Vec<f64> = row[3..9].iter().map(|cell| cell.parse().unwrap()).collect();
        let range = match &row[2][..] {
            "n" | "g" | "l" => 0.0..=100.0,
            "b" => 0.0..=1.0,
            "a" => -PI..=PI,
            "d" => -180.0..=180.0,
            _ => -30.0..=30.0,
        };
        assert!(numbers.iter().all(|number| range.contains(number)), "{row:?}");
        assert!(row[2] != "g" || numbers[1] == 0.0, "the mass at zero is missing: {row:?}");
    }
}

#[test]
fn angles_about_the_cut_are_forecast_about_it() {
    let folder = simulated(
        json!([{ "name": "a", "family": "vonmises", "direction": [PI, PI], "concentration": [25.0, 25.0] }]),
    );
    folder.output(&format!("{FIT} --value a:vonmises"));
    let row = &cells(&folder.output("forecast run --steps 1"))[1];
    let [mean, low, high] = [3, 4, 8].map(|column| row[column].parse::<f64>().unwrap());
    // The sd is 0.2, so the middle 95% reach 0.39 to either side.
    assert!(
        PI - mean.abs() < 0.05
            && (low - (PI - 0.39)).abs() < 0.08
            && (high + PI - 0.39).abs() < 0.08,
        "{row:?}"
    );
}

#[test]
fn counts_get_extra_zeros_when_asked_and_priors_can_be_replaced() {
    let folder = simulated(
        json!([{ "name": "n", "family": "poisson", "rate": [3.0, 15.0], "zero": [0.4, 0.2] }]),
    );
    let summary = folder.json(
        "fit data.csv --id id --value n:poisson --states 2 --form zeros --prior zero=2,3 --seed 1",
        0,
    );
    assert_eq!(summary["priors"]["channels"][0]["zero"], json!([2.0, 3.0]));
    assert!((parameter(&summary, "zero[1]")["mean"].as_f64().unwrap() - 0.4).abs() < 0.15);

    let tight = "fit data.csv --value n:negbin --states 1 --out tight --prior negbin=7,0.001";
    folder.refuses(tight, 2, "median mean,sd of log mean,median size,sd of log size");
    let summary = folder.json(&format!("{tight},1,1"), 0);
    assert!((parameter(&summary, "mean[1]")["mean"].as_f64().unwrap() - 7.0).abs() < 0.02);
    folder.refuses("fit data.csv --value n:gaussian --form zeros", 2, "--form zeros needs");
}

#[test]
fn a_value_outside_the_support_is_named_with_its_line() {
    let folder = Folder::with_examples();
    for (family, value, cause) in [
        ("negbin", "1.5", "whole number"),
        ("gamma", "-0.5", "0 or positive"),
        ("lognormal", "-2", "0 or positive"),
        ("beta", "1", "strictly between 0 and 1"),
        ("vonmises", "45", "vonmises_degrees"),
        ("vonmises_degrees", "400", "360 degrees"),
    ] {
        let usual = if family == "negbin" { "3\n4" } else { "0.25\n0.5" };
        folder.write("data.csv", format!("y\n{usual}\n{value}\n{usual}\n"));
        for part in ["line 4", cause] {
            folder.refuses(&format!("fit data.csv --family {family}"), 1, part);
        }
    }
}
