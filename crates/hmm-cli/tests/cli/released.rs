//! Files saved by a release must open, whole, in every later one. Never regenerate the fixtures.

use std::fs;

use serde_json::Value;

use crate::support::{Folder, cells, in_repository};

const STAGES: [&str; 11] = [
    "bernoulli",
    "binomial",
    "categorical",
    "gaussian",
    "poisson",
    "unstarted",
    "searching",
    "sampling_states",
    "varying_alpha",
    "killed",
    "killed_while_resuming",
];

/// A copy of a short, unconverged run of format 1 on three mixed channels, with its data and scores.
fn format_1() -> Folder {
    copy("")
}

fn copy(fixture: &str) -> Folder {
    let folder = Folder::with_examples();
    let source = in_repository("crates/hmm-cli/tests/cli/format_1").join(fixture);
    for (name, bytes) in folder.files(source.to_str().unwrap()) {
        fs::create_dir_all(folder.path(&name).parent().unwrap()).unwrap();
        folder.write(&name, bytes);
    }
    folder
}

/// Requires everything in `saved` to be in `found`, numbers up to rounding.
fn assert_holds(found: &Value, saved: &Value) {
    match saved {
        Value::Object(fields) => {
            fields.iter().for_each(|(key, saved)| assert_holds(&found[key], saved))
        }
        Value::Array(items) => {
            assert_eq!(found.as_array().map(Vec::len), Some(items.len()), "{found} was {saved}");
            items.iter().enumerate().for_each(|(index, saved)| assert_holds(&found[index], saved))
        }
        Value::Number(number) => {
            let (found, saved) = (found.as_f64().unwrap(), number.as_f64().unwrap());
            assert!((found - saved).abs() <= 1e-9 * saved.abs().max(1.0), "{found} was {saved}");
        }
        _ => assert_eq!(found, saved),
    }
}

#[test]
fn a_run_and_a_model_file_of_format_1_give_the_answers_they_gave() {
    let folder = format_1();
    let saved = |name: &str| serde_json::from_str::<Value>(&folder.read(name)).unwrap();
    let (found, summary) = (folder.json("summary run", 3), saved("run/summary.json"));
    for key in ["data", "states", "selected", "parameters"] {
        assert!(!summary[key].is_null());
        assert_holds(&found[key], &summary[key]);
    }
    assert_holds(&folder.json("score data.csv --model run/model.json", 0), &saved("score.json"));
    assert_holds(&folder.json("score data.csv --run run", 0), &saved("held_out.json"));
    assert_eq!(folder.output("decode run").lines().count(), 1 + 3 * 15);
    assert_eq!(folder.output("forecast run --steps 2").lines().count(), 1 + 3 * 2 * 3);
}

#[test]
fn a_run_of_format_1_resumes_to_convergence() {
    assert_eq!(format_1().json("resume run", 0)["converged"], true);
}

/// Requires two tables to be the same, numbers up to rounding.
fn assert_same_table(found: &str, saved: &str) {
    let value = |cell: &String| cell.parse::<f64>().map_or(cell.as_str().into(), Value::from);
    let table = |text| {
        Value::from_iter(cells(text).iter().map(|row| Value::from_iter(row.iter().map(value))))
    };
    assert_holds(&table(found), &table(saved));
}

fn saved_summary(folder: &Folder, name: &str) -> (Value, i32) {
    let saved: Value = serde_json::from_str(&folder.read(name)).unwrap();
    let status = if saved["converged"] == true { 0 } else { 3 };
    (saved, status)
}

#[test]
fn every_family_and_stage_of_format_1_gives_the_results_it_gave() {
    for stage in STAGES {
        println!("{stage}");
        let folder = copy(&format!("stages/{stage}"));
        let (before, (saved, status)) =
            (folder.files("run"), saved_summary(&folder, "summary.json"));
        assert_holds(&folder.json("summary run", status), &saved);
        for (line, name) in
            [("decode run", "decode.csv"), ("forecast run --steps 2", "forecast.csv")]
        {
            match folder.path(name).exists() {
                true => assert_same_table(&folder.output(line), &folder.read(name)),
                false => folder.refuses(line, 3, "no such draws"),
            }
        }
        assert!(before == folder.files("run"), "reading changed the run");
    }
}

#[test]
fn draws_of_format_1_at_another_k_are_kept() {
    let folder = copy("stages/gaussian");
    let (saved, status) = saved_summary(&folder, "summary_at_1.json");
    assert_holds(&folder.json("summary run --states 1", status), &saved);
}

#[test]
fn every_family_and_stage_of_format_1_resumes() {
    for stage in STAGES {
        println!("{stage}");
        let folder = copy(&format!("stages/{stage}"));
        let ((saved, status), resumed) =
            (saved_summary(&folder, "summary.json"), folder.json("resume run", 0));
        assert_eq!(folder.json("summary run", 0), resumed);
        // A run with work left is brought up to the present format.
        assert_eq!(folder.path("run/checkpoint.bin").exists(), status == 0);
        if status == 0 {
            assert_holds(&resumed, &saved);
        }
    }
}
