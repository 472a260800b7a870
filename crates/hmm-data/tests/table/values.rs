//! Families, labels, weights and their limits.

use hmm_data::{Counts, FamilyKind};

use crate::support::{LONG, gives, read, refused};

fn column(cells: impl IntoIterator<Item = impl ToString>) -> String {
    cells.into_iter().fold("y\n".into(), |file, cell| file + &cell.to_string() + "\n")
}

#[test]
fn the_values_choose_the_family() {
    for (cells, family, levels, codes) in [
        ("0 1.0 1e0", FamilyKind::BERNOULLI, "0 1", "0 1 1"),
        ("1 1", FamilyKind::BERNOULLI, "0 1", "1 1"),
        ("2 1 2", FamilyKind::BERNOULLI, "1 2", "1 0 1"),
        ("yes no", FamilyKind::BERNOULLI, "no yes", "1 0"),
        ("c None a NA nan N/A", FamilyKind::CATEGORICAL, "a c None", "1 2 0 _ _ _"),
        ("1 2.5", FamilyKind::GAUSSIAN, "", "1 2.5"),
    ] {
        let file = column(cells.split(' '));
        let channel = &read(&file, "").schema.channels[0];
        assert_eq!((channel.family, &*channel.levels.join(" ")), (family, levels));
        gives(file, "", codes);
    }
    refused(
        "y\n3.0\n0\n7\n",
        "",
        &["hmm fit DATA --family count", "--family real", "--family categorical"],
    );
    refused("y\n3\n0\n", "--value y", &["hmm fit DATA --value y:count"]);
    gives("y\n3\n0\n", "--value y:Count", "3 0");
    gives("y\n3\n-1\n", "--family real", "3 -1");
    refused("y\n3\n-1\n", "--family count", &["line 3"]);
}

#[test]
fn spellings_of_a_label_are_one() {
    gives("y\nYes\nyes \nYES\nno\n", "", "1 1 1 0");
    gives("y\ncafé\ncafe\u{301}\ntea\n", "", "0 0 1");
}

#[test]
fn numeric_labels_sort_by_value_unless_levels_are_given() {
    gives("y\n10\n9\n-1\n9.0\n", "--family categorical", "2 1 0 1");
    gives("y\nlow\nHIGH\n", "--levels low,mid,high", "0 2");
    refused("y\nlow\nhuge\n", "--levels low,high", &["line 3", "\"huge\""]);
    refused("y\nlow\nlow\n", "", &["--levels"]);
}

#[test]
fn stray_text_never_makes_categories() {
    refused("y\n1.5\n#DIV/0!\n2\n", "", &["line 3", "#DIV/0!"]);
    refused("y\nms\n1.5\n2\n", "", &["line 2", "\"ms\""]);
    refused("y\n1\n2\n?\n3\n", "--family categorical", &["line 4"]);
    refused("y\n1.5\ninf\n", "", &["line 3"]);
    refused("y\n5%\n7%\n5%\n", "", &["line 2", "not a plain number"]);
}

#[test]
fn units_and_footnotes_are_not_labels() {
    let days = "wet\ndry\n".repeat(10);
    for units in ["(wet/dry)", "category"] {
        refused(format!("sky\n{units}\n{days}"), "", &["line 2", units, "--as-is"]);
    }
    refused(format!("sky\n{days}Source: gauge\n"), "", &["line 22", "footnote"]);
    refused("a,b\n[-],[-]\nx,y\ny,x\n", "--wide a..b", &["line 2", "units"]);
    let levels = |file: String, line| read(file, line).schema.channels[0].levels.join(" ");
    assert_eq!(levels(format!("sky\nfog\n{days}"), "--as-is"), "dry fog wet");
    assert_eq!(levels(format!("sky\nWET\n{days}fog\n"), ""), "dry fog wet");
}

#[test]
fn placeholders_are_asked_about_and_lone_labels_named() {
    let file = "y\nyes\n.\nno\nyes\nno\n";
    refused(file, "", &["line 3", "--missing"]);
    gives(file, "--missing .", "1 _ 0 1 0");
    assert!(read(file, "--family categorical").describe().ends_with("occur only once: \".\"."));
}

#[test]
fn an_isolated_code_is_asked_about() {
    let file = "y\n1.5\n-99\n2.5\n";
    refused(file, "", &["line 3", "--missing -99", "--family"]);
    gives(file, "--missing -99.0", "1.5 _ 2.5");
    gives(file, "--family gaussian", "1.5 -99 2.5");
    refused("y\n1.5\n9999\n2.5\n", "", &["--missing 9999"]);
    gives("y\n80.5\n99\n120\n", "", "80.5 99 120");
}

#[test]
fn counts_are_whole_and_within_their_trials() {
    refused("y\n1\n2.5\n", "--family poisson", &["line 3"]);
    refused("y\n1\n-1\n", "--family poisson", &["line 3"]);
    let trials = |file, line| read(file, line).panel.channels()[0].all().trials.to_vec();
    assert_eq!(trials("y\n3\n0\n", "--family binomial --trials 5"), [5.0, 5.0]);
    let gap = "t,y,n\n4,1,9\n1,3,4\n2,0,2\n";
    assert_eq!(trials(gap, "--time t --value y --trials n"), [4.0, 2.0, 0.0, 9.0]);
    refused("y\n3\n6\n", "--trials 5", &["line 3", "5 trials"]);
    refused("y,n\n3,\n", "--value y --trials n", &["line 2", "trials are missing"]);
    refused("y\n3\n", "--family binomial", &["--trials"]);
    refused("y\n3\n", "--family poisson --trials 5", &["binomial"]);
}

#[test]
fn weights_are_frequencies_and_never_copies() {
    let data = read("a,b,n\n0,1,1e9\n1,NA,2\n1,1,0\n", "--wide a..b --weight n");
    assert_eq!(data.panel.weights(), [1_000_000_000, 2, 0]);
    let counts = Counts { sequences: 1_000_000_002, observations: 2_000_000_002, missing: 2 };
    assert_eq!(data.counts(), counts);
    let line = format!("{LONG} --weight n");
    assert_eq!(read("id,t,y,n\nb,1,0,3\na,1,1,2\nb,2,0,3\n", &line).panel.weights(), [2, 3]);
    refused("id,t,y,n\na,1,0,3\na,2,1,2\n", &line, &["line 2", "line 3", "survey weights"]);
    for weight in ["1.5", "-1", "NA", "1000000001"] {
        refused(format!("id,t,y,n\na,1,0,{weight}\n"), &line, &["line 2", "1000000000"]);
    }
    refused("id,t,y,n\na,1,0,0\n", &line, &["weight 0"]);
}

#[test]
fn categories_are_limited() {
    let labels = |count| column((0..count).map(|index| format!("c{index}")));
    assert_eq!(read(labels(50), "").schema.channels[0].levels.len(), 50);
    refused(labels(51), "", &["51", "--family categorical"]);
    assert_eq!(read(labels(1000), "--family categorical").schema.channels[0].levels.len(), 1000);
    for file in [labels(1001), labels(20_000), column(0..1001)] {
        refused(file, "--family categorical", &["limit of 1000"]);
    }
}

#[test]
fn channels_are_limited() {
    let names: Vec<String> = (0..201).map(|index| format!("c{index}")).collect();
    let file = format!("{}\n{}\n", names.join(","), ["1"; 201].join(","));
    let line = |count: usize| format!("--value {}", names[..count].join(" --value "));
    assert_eq!(read(&file, &line(200)).panel.channels().len(), 200);
    refused(&file, &line(201), &["limit of 200"]);
}

#[test]
fn sizes_are_limited() {
    gives("y\n1e12\n", "--family poisson", "1000000000000");
    refused("y\n1000000000001\n", "--family poisson", &["line 2", "1000000000000"]);
    refused("y,n\n1,2e12\n", "--value y --trials n", &["line 2", "1000000000000"]);
    assert!("2e12".parse::<hmm_data::Trials>().is_err());
    refused("y\n1.5\n1e200\n", "", &["line 3", "limit"]);
}

#[test]
fn what_would_be_misread_or_could_not_be_fitted_is_named() {
    refused("y\nEU\nNA\n", "--levels EU,NA", &["\"NA\" would be read as missing"]);
    refused("y\n3\n4\n", "--value y:poison", &["\"poison\" is not a family", "poisson"]);
    refused("y\n1e-200\n3e-200\n", "", &["varies by less", "rescale"]);
    refused("y\n0\n0.5\n1\n", "--levels 0,1", &["line 3", "not among the levels"]);
    gives("y\n0\n1\n1\n", "--levels 1,0", "1 0 0");
}

#[test]
fn only_an_apostrophe_that_guards_a_formula_is_dropped() {
    let data = read("'=y\n'+\n+\n'tis\n'+\n", "--value =y");
    assert_eq!(data.schema.channels[0].levels, ["'tis", "+"]);
}
