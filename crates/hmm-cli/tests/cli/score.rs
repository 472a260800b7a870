use serde_json::json;

use crate::support::{Folder, coin, two_states};

#[test]
fn matches_the_sum_over_paths_and_counts_weights() {
    let folder = Folder::with_model(&coin());
    let both: f64 = 0.5 * 0.1 * (0.9 * 0.9 + 0.1 * 0.3) + 0.5 * 0.7 * (0.2 * 0.9 + 0.8 * 0.3);
    folder.write("data.csv", "y\n1\n0\n");
    assert!((folder.score("") - both.ln()).abs() < 1e-12);
    folder.write("data.csv", "a,b,n\n1,0,3\n");
    assert!((folder.score("--wide a..b --weight n") - 3.0 * both.ln()).abs() < 1e-12);
}

#[test]
fn reads_standard_input() {
    let folder = Folder::with_model(&coin());
    folder.write("data.csv", "y\n1\n0\n");
    let expected = format!("Log-likelihood: {}\n", folder.score(""));
    folder.hmm("score - --model model.json").write_stdin("y\n1\n0\n").assert().stdout(expected);
}

#[test]
fn impossible_data_name_their_row() {
    let never = two_states(json!([{ "name": "y", "family": "bernoulli", "theta": [0, 0] }]));
    let folder = Folder::with_model(&never);
    folder.write("data.csv", "id,time,y\nb,2,1\nb,1,0\na,1,0\n");
    for command in ["score", "decode"] {
        let line = format!("{command} data.csv --model model.json");
        folder.refuses(&line, 1, "line 2 (id \"b\", time 2) is impossible");
    }
}
