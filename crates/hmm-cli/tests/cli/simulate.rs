use serde_json::json;

use crate::support::{Folder, cells, coin, every_family, two_states};

const SIMULATE: &str = "simulate --model model.json --sequences 20 --length 50";

#[test]
fn every_family_reads_back_and_decodes_to_the_true_states() {
    let folder = Folder::with_model(&every_family());
    let data = folder.output(&format!("{SIMULATE} --seed 1"));
    folder.write("data.csv", &data);
    let (truth, decoded) = (cells(&data), folder.output("decode --model model.json data.csv"));
    assert_eq!(truth[0].join(","), "id,time,state,g,b,c,p,n");
    let right = truth.iter().zip(cells(&decoded)).filter(|(a, b)| a[..3] == b[..3]).count();
    assert!(truth.len() == 1001 && right > 980, "{right}");
}

#[test]
fn a_drawn_seed_is_printed_and_repeats_the_data() {
    let folder = Folder::with_model(&coin());
    let first = folder.hmm(SIMULATE).output().unwrap();
    let note = String::from_utf8(first.stderr).unwrap();
    let seed: u64 = note.split_whitespace().last().unwrap().parse().unwrap();
    assert_eq!(folder.output(&format!("{SIMULATE} --seed {seed}")).as_bytes(), first.stdout);
    assert_ne!(folder.output(&format!("{SIMULATE} --seed {}", seed + 1)).as_bytes(), first.stdout);
}

/// The log-likelihood of data simulated with this channel name and these levels.
fn read_back(name: &str, levels: [&str; 2]) -> f64 {
    let folder = Folder::with_model(&two_states(
        json!([{ "name": name, "family": "bernoulli", "levels": levels, "theta": [0.1, 0.7] }]),
    ));
    let data = folder.output(&format!("{SIMULATE} --seed 1"));
    assert!(cells(&data).concat().iter().all(|cell| !cell.starts_with(['=', '+', '-', '@'])));
    folder.write("data.csv", data);
    folder.score("")
}

#[test]
fn awkward_names_and_labels_read_back() {
    assert_eq!(read_back("state", ["a;b", "\"c\""]), read_back("y", ["0", "1"]));
}

#[test]
fn names_and_labels_that_look_like_formulas_read_back() {
    assert_eq!(read_back("=y", ["-", "+"]), read_back("y", ["0", "1"]));
}

#[test]
fn a_binomial_channel_needs_trials() {
    let model = two_states(json!([{ "name": "y", "family": "binomial", "theta": [1, 1] }]));
    let folder = Folder::with_model(&model);
    folder.refuses(SIMULATE, 2, "--trials");
    assert_eq!(cells(&folder.output(&format!("{SIMULATE} --trials 7")))[1][3], "7");
}
