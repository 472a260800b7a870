//! Whole fits of data at the edges of what each family allows.

use serde_json::{Value, json};

use crate::support::{Folder, coin, parameter, two_states};

const FIT: &str = "fit data.csv --states 1..3 --precision 0.03 --seed 1 --quiet";

fn fit(cells: impl Iterator<Item = f64>) -> Value {
    let folder = Folder::with_model(&coin());
    folder.write("data.csv", cells.map(|cell| format!("{cell}\n")).collect::<String>());
    folder.json(FIT, 0)
}

#[test]
fn binomial_states_are_found_among_very_many_trials() {
    for (trials, theta) in [
        (1e10, [1e-10, 1e-9]),
        (1e10, [1.0 - 1e-9, 1.0 - 1e-10]),
        (1e12, [0.5, 0.500002]),
        (1e6, [0.3, 0.302]),
    ] {
        let channel =
            json!([{ "name": "y", "family": "binomial", "trials": trials, "theta": theta }]);
        let folder = Folder::with_model(&two_states(channel));
        folder
            .write("data.csv", folder.output("simulate --model model.json --length 200 --seed 1"));
        let summary = folder.json(&format!("{FIT} --value y --trials {trials}"), 0);
        assert_eq!(summary["selected"], 2, "{theta:?}");
        for (name, truth) in ["theta[1]", "theta[2]"].into_iter().zip(theta) {
            let error = parameter(&summary, name)["mean"].as_f64().unwrap() - truth;
            assert!(
                error.abs() < (theta[1] - theta[0]) / 4.0,
                "{name} of {theta:?} is off by {error}"
            );
        }
    }
}

#[test]
fn a_signal_of_two_exact_levels_has_two_states() {
    let summary = fit((0..200).map(|step| f64::from(step / 20 % 2) + 0.5));
    assert_eq!(summary["selected"], 2);
    assert!((parameter(&summary, "mean[2]")["mean"].as_f64().unwrap() - 1.5).abs() < 0.1);
}

#[test]
fn coarsely_rounded_noise_keeps_its_commonest_value_and_one_state() {
    let noise = json!({ "format": 1, "initial": [1], "transition": [[1]],
        "channels": [{ "name": "y", "family": "gaussian", "mean": [0.2], "sd": [0.65] }] });
    let table =
        Folder::with_model(&noise).output("simulate --model model.json --length 3000 --seed 1");
    let values = table.lines().filter_map(|line| line.rsplit(',').next()?.parse::<f64>().ok());
    let summary = fit(values.map(|value| value.round() + 0.5));
    assert_eq!(summary["selected"], 1);
    // Rounding adds a twelfth to the variance. The margin is five standard errors.
    let sd = parameter(&summary, "sd[1]")["mean"].as_f64().unwrap();
    assert!((sd - (0.65_f64.powi(2) + 1.0 / 12.0).sqrt()).abs() < 0.046, "{sd}");
}

#[test]
fn priors_beyond_the_reach_of_arithmetic_are_refused() {
    let folder = Folder::with_model(&coin());
    folder.write("data.csv", "0\n1\n1\n");
    for (options, cause) in [
        ("--alpha 1e15", "alpha must be from 1e-9 to 1e9, but is 1e15"),
        ("--sticky 1e300", "stickiness"),
        ("--prior bernoulli=1e300,1", "the prior's a"),
        ("--family poisson --prior poisson=1,1e300", "the prior's mean"),
        ("--family categorical --prior categorical=1e-300", "concentration"),
        ("--family gaussian --prior gaussian=0,1,1e15,1e15", "the prior's shape"),
    ] {
        folder.refuses(&format!("{FIT} {options}"), 2, cause);
    }
}
