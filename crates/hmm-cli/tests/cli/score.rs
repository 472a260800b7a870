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

/// A run of one state on 3 successes and 1 failure, and new data with so many of each.
fn coin_run(fit_options: &str, status: i32, [successes, failures]: [usize; 2]) -> Folder {
    let folder = Folder::with_examples();
    folder.write("data.csv", "y\n1\n1\n0\n1\n");
    folder.ends(&format!("fit data.csv --states 1 --seed 1 --out a {fit_options}"), status);
    folder.write("new.csv", format!("y\n{}{}", "1\n".repeat(successes), "0\n".repeat(failures)));
    folder
}

/// Each comparison allows 4.5 errors: under 1 false alarm in 10,000.
#[test]
fn a_run_scores_short_and_long_sequences_within_the_printed_error() {
    for (counts @ [successes, failures], needs_evidence) in [([2, 1], false), ([60, 2940], true)] {
        // The draws from a Pólya urn that starts with 4 and 2.
        let rising = |start: usize, count| (start..start + count).map(|n| (n as f64).ln()).sum();
        let [ones, zeros, all]: [f64; 3] =
            [rising(4, successes), rising(2, failures), rising(6, successes + failures)];
        let exact = ones + zeros - all;

        let folder = coin_run("", 0, counts);
        let found = folder.json("score new.csv --run a", 0);
        let [value, mcse] = ["log_likelihood", "mcse"].map(|key| found[key].as_f64().unwrap());
        assert!((value - exact).abs() < 4.5 * mcse && mcse < 0.1, "{found} is not {exact}");

        let (text, notes) = folder.ends("score new.csv --run a", 0);
        let decimals = (1.0 - mcse.log10().floor()) as usize;
        assert_eq!(
            text,
            format!("Log predictive density: {value:.decimals$} ± {mcse:.decimals$}\n")
        );
        assert_eq!(notes.contains("by their evidence"), needs_evidence);
    }
}

#[test]
fn a_score_without_a_true_error_says_so() {
    let out_of_time = (coin_run("", 0, [60, 2940]), "--max-time 0", 3, "--max-time");
    let unconverged = (coin_run("--draws 10", 3, [2, 1]), "", 0, "has not converged");
    for (folder, options, status, cause) in [out_of_time, unconverged] {
        let line = format!("score new.csv --run a {options}");
        let (text, notes) = folder.ends(&line, status);
        assert!(text.contains("with an unknown error") && notes.contains(cause), "{text}{notes}");
        assert_eq!(folder.json(&line, status).get("mcse"), Some(&json!(null)));
    }
}
