use std::collections::BTreeSet;

use crate::support::{Folder, cells, parameter};

fn rows(text: &str) -> Vec<&str> {
    text.lines().filter(|line| !line.starts_with('#')).collect()
}

#[test]
fn the_files_hold_the_summarised_draws_in_column_major_order() {
    let folder = Folder::with_examples();
    let summary = folder.json("fit geyser_binary.csv --states 1..3 --draws 60 --seed 1 --out a", 3);
    let (chain, tidy) = (folder.read("a/k2/chain_4.csv"), folder.read("a/draws.csv"));
    assert_eq!(
        rows(&chain)[0],
        "lp__,log_likelihood,theta.1,theta.2,initial.1,initial.2,\
         transition.1.1,transition.2.1,transition.1.2,transition.2.2"
    );
    assert_eq!(rows(&tidy)[240], format!("4,60,240,{}", rows(&chain)[60]));
    for part in ["major", "minor", "patch"] {
        assert!(chain.contains(&format!("# stan_version_{part} = ")), "CmdStanPy 1 needs {part}");
    }
    let table = cells(&tidy);
    for (column, name) in table[0].iter().enumerate().skip(5) {
        let sum: f64 = table[1..].iter().map(|row| row[column].parse::<f64>().unwrap()).sum();
        assert!((sum / 240.0 - parameter(&summary, name)["mean"].as_f64().unwrap()).abs() < 1e-12);
    }
    let label_free = folder.read("a/chains/chain_1.csv");
    assert_eq!((rows(&label_free)[0], rows(&label_free).len()), ("lp__,K,log_likelihood", 61));
}

#[test]
fn hostile_names_and_labels_stay_text_and_stay_apart() {
    let folder = Folder::with_examples();
    let row = |step: usize| {
        format!(
            "@id,{},{},{},{}\n",
            ["=1+1", "<b>"][step % 2],
            step % 2,
            step / 3 % 2,
            step / 5 % 2
        )
    };
    folder.write(
        "data.csv",
        format!("id,=cmd<x>,a.b,a_b,a/b\n{}", (0..30).map(row).collect::<String>()),
    );
    let values = "--value =cmd<x> --value a.b --value a_b --value a/b";
    let summary = folder.json(
        &format!(
            "fit data.csv --id id {values} --form plain --states 2 --draws 20 --seed 1 --out a"
        ),
        3,
    );
    assert_eq!(parameter(&summary, "a_b_theta[1]")["column"], "a_b_theta[1]");
    assert_eq!(parameter(&summary, "a.b_theta[1]")["column"], "a_b_2_theta[1]");
    assert_eq!(parameter(&summary, "=cmd<x>_theta[2]")["column"], "x_cmd_x__theta[2]");
    let chain = folder.read("a/k2/chain_1.csv");
    let names: BTreeSet<&str> = rows(&chain)[0].split(',').collect();
    assert_eq!(names.len(), 2 + 4 * 2 + 2 + 4);
    assert!(
        names
            .iter()
            .all(|name| name.chars().all(|c| c.is_ascii_alphanumeric() || "_.".contains(c)))
    );
    for line in ["decode a", "forecast a --steps 1"] {
        let table = cells(&folder.output(line));
        assert_eq!(table[1][0], "'@id");
        assert!(table.concat().iter().all(|cell| !cell.starts_with(['=', '@'])));
    }
}
