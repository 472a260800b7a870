//! Files saved by a release must open, whole, in every later one. Never regenerate the fixtures.

use std::fs;

use serde_json::Value;

use crate::support::{Folder, in_repository};

/// A copy of a short, unconverged run of format 1 on three mixed channels, with its data and scores.
fn format_1() -> Folder {
    let folder = Folder::with_examples();
    let source = in_repository("crates/hmm-cli/tests/cli/format_1");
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
