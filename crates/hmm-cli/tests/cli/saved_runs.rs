use serde_json::json;

use crate::support::{Folder, cells, numbers, parameter};

const FIT: &str = "fit geyser_binary.csv --states 1..4";

#[test]
fn another_k_is_sampled_once_and_leaves_the_runs_answer_alone() {
    let folder = Folder::with_examples();
    let own = folder.json(&format!("{FIT} --seed 1 --out a"), 0);
    let before = folder.files("a");
    let other = folder.json("summary a --states 3", 0);
    assert_eq!((&other["states"], &other["selected"]), (&own["states"], &json!(2)));
    assert_eq!(numbers(&other["parameters"], "mean").len(), 3 + 3 + 9);
    let after = folder.files("a");
    assert!(before.iter().all(|(name, bytes)| after[name] == *bytes));
    assert!(after.contains_key("k3/chain_4.csv"));
    let (table, said) = folder.ends("decode a --states 3", 0);
    assert!(table.contains("smoothed_3") && said.is_empty(), "{said}");
    assert_eq!(folder.json("summary a --states 3", 0), other);
    assert_eq!(folder.json("summary a", 0), own);
    assert!(folder.output("summary a").contains("steps a visit"));
}

#[test]
fn independent_runs_of_one_model_are_pooled_and_no_others() {
    let folder = Folder::with_examples();
    let mean =
        |summary: &serde_json::Value| parameter(summary, "theta[1]")["mean"].as_f64().unwrap();
    let fit = |seed| folder.json(&format!("{FIT} --draws 4000 --seed {seed} --out {seed}"), 0);
    let (first, second, pooled) = (fit(1), fit(2), folder.json("summary 1 2", 0));
    assert_eq!((&pooled["seeds"], &pooled["chains"]), (&json!([1, 2]), &json!(8)));
    assert!((mean(&pooled) - (mean(&first) + mean(&second)) / 2.0).abs() < 1e-4);

    folder.write("longer.csv", folder.read("geyser_binary.csv") + "1\n");
    for (line, cause) in [
        (format!("{FIT} --seed 2"), "seed 2"),
        (format!("{FIT} --seed 3 --alpha 2"), "different models"),
        (format!("{FIT} --seed 3 --prior long=2,2"), "different models"),
        ("fit geyser_binary.csv --seed 3".into(), "different numbers of states"),
        ("fit longer.csv --states 1..4 --seed 3".into(), "different data"),
    ] {
        folder.ends(&format!("{line} --max-time 0 --out other --force"), 3);
        folder.refuses("summary 1 2 other", 1, cause);
    }
}

/// With one state the predictive distribution is known: Beta(1, 1) and 3 of 4 give Beta(4, 2).
/// The tolerances are over four standard errors.
#[test]
fn forecasts_and_scores_average_over_the_posterior_and_use_the_saved_coding() {
    let folder = Folder::with_examples();
    folder.write("data.csv", "who,year,wet\na,1,yes\na,2,yes\na,3,no\na,4,yes\n");
    let options = "--id who --time year --value wet --states 1 --draws 2000 --seed 1";
    folder.output(&format!("fit data.csv {options} --out a"));
    let forecast = cells(&folder.output("forecast a --steps 2"));
    assert_eq!((&forecast[0][3][..], &forecast[2][..3].join(",")[..]), ("mean", "a,2,wet"));
    assert!((forecast[2][3].parse::<f64>().unwrap() - 4.0 / 6.0).abs() < 0.02);

    folder.write("new.csv", "who,year,wet\nb,7,no\nb,8,no\n");
    let score = folder.json("score new.csv --run a", 0)["log_likelihood"].as_f64().unwrap();
    assert!((score - (2.0_f64 / 6.0 * 3.0 / 7.0).ln()).abs() < 0.1, "{score}");
    assert_eq!(cells(&folder.output("decode a new.csv"))[2].join(","), "b,8,1,1,1");
    folder.write("new.csv", "who,year,wet\nb,7,maybe\n");
    folder.refuses("decode a new.csv", 1, "maybe");
    folder.refuses("decode a --id who", 2, "DATA");
    folder.refuses("score new.csv", 2, "--run");
}

#[test]
fn checks_reject_too_few_states_and_the_model_file_scores_near_the_maximum() {
    let folder = Folder::with_examples();
    folder.output(&format!("{FIT} --seed 1 --out a"));
    assert_eq!(folder.json("check a --states 1", 0)["passed"], json!(false));
    // With flat priors the best mode is the maximum of the likelihood, which is -126.71.
    let score = folder.json("score geyser_binary.csv --model a/model.json", 0);
    assert!((score["log_likelihood"].as_f64().unwrap() + 126.71).abs() < 0.5, "{score}");
}

#[test]
fn the_verdict_of_the_checks_is_in_the_first_lines_and_in_the_summary() {
    let folder = Folder::with_examples();
    let printed = folder.output("fit geyser_binary.csv --form plain --states 1 --seed 1 --out a");
    for text in [printed, folder.output("summary a")] {
        let second = text.lines().nth(1).unwrap();
        assert!(
            second.starts_with("MODEL CHECKS FAILED") && second.contains("dependence"),
            "{text}"
        );
    }
    let checks = &folder.json("summary a", 0)["checks"];
    assert_eq!(checks["passed"], false);
    assert_eq!(checks["failures"][0], "the dependence between steps");
    let enough = folder.json("summary a --states 2", 0);
    assert_eq!(enough["checks"], json!({ "passed": true, "failures": [] }));
}

#[test]
fn a_run_that_is_left_out_of_a_pool_is_not_counted() {
    let folder = Folder::with_examples();
    for (seed, limit, status) in [(1, 100, 0), (2, 100, 0), (3, 0, 3)] {
        let fit = "fit geyser_binary.csv --states 2";
        folder.ends(&format!("{fit} --seed {seed} --out {seed} --max-time {limit}"), status);
    }
    assert!(folder.output("summary 1 2 3").contains("8 chains from 2 of 3 runs"));
}
