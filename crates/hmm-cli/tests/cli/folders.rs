use std::fs::{self, File};

use crate::support::Folder;

const FIT: &str = "fit geyser_binary.csv --states 2 --seed 1";

#[test]
fn nothing_is_replaced_unasked_and_force_replaces_only_a_runs_own_files() {
    let folder = Folder::with_examples();
    folder.output(FIT);
    let first = folder.files("hmm-run");
    folder.output(FIT);
    folder.refuses(&format!("{FIT} --out hmm-run"), 1, "--force");
    folder.refuses("fit absent.csv --out hmm-run --force", 1, "absent.csv");
    assert!(first == folder.files("hmm-run"));

    folder.write("hmm-run-2/notes.txt", "mine");
    folder.output("fit geyser_binary.csv --states 1 --chains 2 --seed 1 --out hmm-run-2 --force");
    assert_eq!(folder.read("hmm-run-2/notes.txt"), "mine");
    assert!(!folder.path("hmm-run-2/k2").exists());
    assert!(!folder.path("hmm-run-2/chains/chain_3.csv").exists());

    folder.write("model.json", "mine");
    folder.refuses(&format!("{FIT} --out . --force"), 1, "holds no run");
    folder.refuses(&format!("{FIT} --out model.json --force"), 1, "model.json");
    folder.refuses("resume .", 1, "no run.json");
    assert_eq!(folder.read("model.json"), "mine");
    assert!(!folder.path("hmm.lock").exists());
}

#[test]
fn damage_to_any_saved_file_is_named() {
    let folder = Folder::with_examples();
    folder.output(&format!("{FIT} --out a"));
    folder.output(
        "fit geyser_binary.csv --states 1 --seed 2 --step row --family categorical --out b",
    );
    for name in ["run.json", "data.msgpack", "record.msgpack"] {
        let path = format!("a/{name}");
        let whole = fs::read(folder.path(&path)).unwrap();
        let mut flipped = whole.clone();
        flipped[whole.len() / 2] ^= 1;
        let foreign = fs::read(folder.path(&format!("b/{name}"))).unwrap();
        for damaged in [flipped, whole[..whole.len() / 2].to_vec(), Vec::new(), foreign] {
            folder.write(&path, damaged);
            folder.refuses("summary a", 1, "cannot open the run a");
        }
        fs::remove_file(folder.path(&path)).unwrap();
        folder.refuses("resume a", 1, name);
        folder.write(&path, whole);
    }
    folder.output("summary a");
    let manifest = folder.read("a/run.json");
    folder.write("a/run.json", manifest.replace("\"alpha\": 1.0", "\"alpha\": 2.0"));
    folder.refuses("summary a", 1, "checksum");
    folder.write("a/run.json", r#"{ "format": 3 }"#);
    folder.refuses("summary a", 1, "use a newer hmm");
}

#[test]
fn a_folder_that_another_process_writes_can_be_read_but_not_written() {
    let folder = Folder::with_examples();
    folder.ends(&format!("{FIT} --draws 20 --out a"), 3);
    let (before, lock) = (folder.files("a"), File::open(folder.path("a/hmm.lock")).unwrap());
    lock.lock().unwrap();
    folder.refuses("resume a", 1, "another hmm process");
    folder.refuses(&format!("{FIT} --out a --force"), 1, "another hmm process");
    let (text, said) = folder.ends("summary a --states 1", 3);
    assert!(text.contains("Parameters at K = 1") && said.contains("not saved"), "{text}{said}");
    drop(lock);
    assert!(before == folder.files("a"));
}

#[test]
fn a_run_can_be_moved_and_needs_its_table_no_more() {
    let folder = Folder::with_examples();
    let summary = folder.json(&format!("{FIT} --out a"), 0);
    fs::rename(folder.path("a"), folder.path("b")).unwrap();
    fs::remove_file(folder.path("geyser_binary.csv")).unwrap();
    assert_eq!(folder.json("summary b", 0), summary);
    assert_eq!(folder.output("decode b").lines().count(), 300);
}

#[test]
fn a_fit_that_died_before_its_first_save_leaves_an_empty_folder() {
    let folder = Folder::with_examples();
    for name in ["a", "b"] {
        fs::create_dir(folder.path(name)).unwrap();
        folder.write(&format!("{name}/hmm.lock"), "");
        folder.write(&format!("{name}/data.msgpack.tmp"), "half");
    }
    folder.refuses("resume a", 1, "no run yet");
    let own = folder.json(&format!("{FIT} --out a"), 0);
    assert_eq!(folder.json("summary a b", 0), own);

    fs::remove_file(folder.path("a/run.json")).unwrap();
    folder.refuses(&format!("{FIT} --out a"), 1, "--force");
}

#[test]
fn resuming_a_converged_run_writes_lost_results_again_and_keeps_other_draws() {
    let folder = Folder::with_examples();
    folder.output(&format!("{FIT} --out a"));
    folder.output("summary a --states 1");
    let whole = folder.files("a");
    for name in ["model.json", "k2/chain_2.csv", "figures/series.svg"] {
        fs::remove_file(folder.path(&format!("a/{name}"))).unwrap();
    }
    for name in ["draws.csv", "summary.json", "report.html"] {
        folder.write(&format!("a/{name}"), &whole[name][..100]);
    }
    folder.output("resume a");
    assert!(whole == folder.files("a"));
}

#[test]
fn tuning_that_this_build_cannot_use_is_learnt_again() {
    let folder = Folder::with_examples();
    let fit = "fit geyser_binary.csv --form plain --states 1..3 --seed 1 --draws 20";
    let short = folder.json(&format!("{fit} --out a"), 3);
    // To its checksum, tuning of another build looks just like this.
    folder.write("a/tuning.bin", "of another build");
    assert_eq!(folder.json("summary a", 3), short);
    let (text, said) = folder.ends("resume a", 0);
    assert!(text.contains("states is 2") && said.contains("new tuning"), "{text}{said}");
    assert!(!folder.path("a/tuning.bin").exists());
}
