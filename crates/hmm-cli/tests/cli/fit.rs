//! The reference probabilities and evidences were computed without reversible jump, and the
//! reference parameters by Stan. Each tolerance is about four standard errors or more, so a right
//! sampler fails a comparison about once in 10,000 seeds at most.

use serde_json::{Value, json};

use crate::support::{Folder, numbers, parameter};

const OHIO: &str = "ohio_wheeze.csv --id id --time age --value resp --form plain";

fn assert_probabilities(summary: &Value, reference: &[f64]) {
    let ours = numbers(&summary["states"], "probability");
    assert_eq!(ours.len(), reference.len());
    assert!(ours.iter().zip(reference).all(|(a, b)| (a - b).abs() < 0.04), "{ours:?}");
}

#[test]
fn the_real_examples_have_their_reference_posteriors() {
    let folder = Folder::with_examples();
    for (data, reference) in [
        (OHIO, [0.0, 0.876, 0.117, 0.007, 0.0, 0.0]),
        ("geyser_binary.csv --form plain", [0.0, 0.943, 0.055, 0.002, 0.0, 0.0]),
    ] {
        let summary = folder.json(&format!("fit {data} --states 1..6 --seed 1"), 0);
        assert_eq!((&summary["converged"], &summary["selected"]), (&json!(true), &json!(2)));
        assert_probabilities(&summary, &reference);
    }
}

#[test]
fn the_papers_example_has_its_reference_posterior_and_parameters() {
    let folder = Folder::with_examples();
    let summary = folder.json("fit paper.csv --form plain --seed 1", 0);
    let reference = [0.0, 0.343, 0.226, 0.143, 0.098, 0.067, 0.047, 0.034, 0.025, 0.017];
    assert_probabilities(&summary, &reference);
    assert_eq!(summary["data"], json!({ "sequences": 500, "observations": 5000, "missing": 0 }));
    for (name, mean, sd) in [
        ("theta[1]", 0.343, 0.041),
        ("theta[2]", 0.671, 0.056),
        ("transition[1,1]", 0.891, 0.059),
        ("transition[2,2]", 0.856, 0.077),
        ("initial[1]", 0.579, 0.121),
    ] {
        let ours = parameter(&summary, name);
        assert!((ours["mean"].as_f64().unwrap() - mean).abs() < 0.21 * sd, "{ours}");
    }
    assert_eq!(
        summary,
        serde_json::from_str::<Value>(&folder.read("hmm-run/summary.json")).unwrap()
    );
}

#[test]
fn evidence_has_the_reference_values_and_saves_nothing() {
    let folder = Folder::with_examples();
    let evidence = folder.json(&format!("evidence {OHIO} --states 1..3 --seed 1"), 0);
    let states = &evidence["states"];
    let estimates = numbers(states, "log_evidence").into_iter().zip(numbers(states, "se"));
    for ((ours, se), reference) in estimates.zip([-918.47, -814.20, -816.22]) {
        assert!((ours - reference).abs() < 4.0 * se.hypot(0.15), "{ours} ± {se}");
    }
    // 326 of the 2,148 values are 1.
    let maximum = 326.0 * (326.0_f64 / 2148.0).ln() + 1822.0 * (1822.0_f64 / 2148.0).ln();
    assert!((numbers(states, "aic")[0] - (2.0 - 2.0 * maximum)).abs() < 1e-3);
    let (text, _) = folder.ends("evidence paper.csv --max-time 0", 3);
    assert!(text.starts_with("NOT CONVERGED") && text.contains("BIC"), "{text}");
    assert_eq!(folder.files("").len(), 3);
}

#[test]
fn one_thread_and_two_give_the_same_files_as_a_drawn_seed_given_back() {
    let folder = Folder::with_examples();
    let run = |options: &str| folder.hmm(&format!("fit {OHIO} --draws 300 {options}")).output();
    let first: Value =
        serde_json::from_slice(&run("--threads 1 --out a --json").unwrap().stdout).unwrap();
    run(&format!("--threads 2 --out b --seed {}", first["seeds"][0])).unwrap();
    folder.assert_same_results("a", "b");
}

#[test]
fn the_text_gives_the_answer_and_standard_error_what_was_read() {
    let folder = Folder::with_examples();
    let (text, said) = folder.ends(&format!("fit {OHIO} --states 1..2 --seed 1"), 0);
    assert!(text.starts_with("Converged"), "{text}");
    for part in [">0.999", "<0.001", "alpha halved", "--states 1..7", "tail ESS", "P(\"1\")"] {
        assert!(text.contains(part), "{part} is not in {text}");
    }
    for part in ["537 sequences", "Beta(1, 1)", "hmm-run"] {
        assert!(said.contains(part), "{part} is not in {said}");
    }
    let (text, said) = folder.ends("fit geyser_binary.csv --states 1 --seed 1 --quiet", 0);
    assert!(text.contains("constant") && said.is_empty(), "{text}{said}");
}

#[test]
fn an_unconverged_run_says_so_first_and_resumes_until_it_has_converged() {
    let folder = Folder::with_examples();
    let (text, _) = folder.ends("fit geyser_binary.csv --warmup 10 --draws 20 --seed 1 --out a", 3);
    assert!(text.starts_with("NOT CONVERGED") && text.contains("hmm resume a"), "{text}");
    assert_eq!(folder.read("a/draws.csv").lines().count(), 1 + 4 * 20);
    assert!(folder.ends("summary a", 3).0.starts_with("NOT CONVERGED"));
    assert!(folder.ends("decode a", 0).1.contains("has not converged"));
    let resumed = folder.json("resume a", 0);
    let files = folder.files("a");
    assert_eq!(folder.json("resume a", 0), resumed);
    assert!(files == folder.files("a"));
}

#[test]
fn with_no_draws_the_json_keeps_its_keys() {
    let folder = Folder::with_examples();
    let summary = folder.json("fit paper.csv --states 2..3 --max-time 0 --out a", 3);
    let unknown = |k| json!({ "k": k, "probability": null, "mcse": null });
    assert_eq!(summary["states"], json!([unknown(2), unknown(3)]));
    assert_eq!((&summary["converged"], &summary["parameters"]), (&json!(false), &json!([])));
    assert_eq!(summary.get("selected"), Some(&Value::Null));
    for line in
        ["decode a", "check a --states 2", "forecast a --steps 1", "score paper.csv --run a"]
    {
        folder.refuses(line, 3, "hmm resume a");
    }
}

#[test]
fn what_cannot_work_is_refused_before_a_folder_is_made() {
    let folder = Folder::with_examples();
    for (options, status, cause) in [
        ("--states 0..3", 2, "1 to 50"),
        ("--states 5..2", 2, "smaller number"),
        ("--states 51", 2, "1 to 50"),
        ("--alpha -1", 2, "alpha"),
        ("--chains 0", 2, "chains"),
        ("--draws 0", 2, "draws"),
        ("--precision nan", 2, "precision"),
        ("--max-time soon", 2, "seconds"),
        ("--force", 2, "--out"),
        ("--value nothing", 1, "nothing"),
        ("--states 50 --chains 256 --draws 4000000000", 1, "memory"),
    ] {
        folder.refuses(&format!("fit geyser_binary.csv {options}"), status, cause);
    }
    folder.refuses("fit absent.csv", 1, "absent.csv");
    assert!(!folder.path("hmm-run").exists());
}
