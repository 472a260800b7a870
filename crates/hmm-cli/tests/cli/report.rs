//! The report that a fit leaves.

use std::fs;

use serde_json::Value;

use crate::support::{Folder, coin, every_family};

const FIT: &str = "fit data.csv --id id --time time --seed 1 --out run --quiet";
const BRIEFLY: &str = "--warmup 4 --draws 8 --sampler textbook";

fn simulated(model: &Value, sequences: usize, length: usize) -> Folder {
    let folder = Folder::with_model(model);
    let line =
        format!("simulate --model model.json --sequences {sequences} --length {length} --seed 1");
    folder.write("data.csv", folder.output(&line));
    folder
}

fn read(folder: &Folder, name: &str) -> String {
    fs::read_to_string(folder.0.path().join("run").join(name)).unwrap()
}

fn figures(folder: &Folder) -> Vec<String> {
    let entries = fs::read_dir(folder.0.path().join("run/figures")).into_iter().flatten();
    let mut names: Vec<_> =
        entries.map(|entry| entry.unwrap().file_name().into_string().unwrap()).collect();
    names.sort();
    names
}

/// The page, once it is known to be small, offline, and made of the well-formed figures beside it.
fn page(folder: &Folder) -> String {
    let page = read(folder, "report.html");
    assert!(page.len() < 2_000_000, "{} bytes", page.len());
    for forbidden in ["<script", "<img", "<link", "url(", "href=\"http", "NaN"] {
        assert!(!page.contains(forbidden), "the page has {forbidden}");
    }
    assert_eq!(page.matches("<svg").count(), figures(folder).len());
    for name in figures(folder) {
        let svg = read(folder, &format!("figures/{name}"));
        let tree = roxmltree::Document::parse(&svg).unwrap();
        assert!(tree.root_element().has_tag_name(("http://www.w3.org/2000/svg", "svg")));
        assert!(page.contains(&svg), "{name} is not the page's");
    }
    page
}

#[test]
fn the_page_agrees_with_the_summary_and_the_checks() {
    let folder = simulated(&every_family(), 8, 40);
    let channels = "--value g:gaussian --value b --value c --value p:poisson --value n:binomial";
    let summary = folder.output(&format!("{FIT} {channels} --trials 12 --states 1..3 --json"));
    let summary: Value = serde_json::from_str(&summary).unwrap();
    let checks: Value = serde_json::from_str(&folder.output("check run --json")).unwrap();
    let page = page(&folder);
    assert!(page.contains("<h1>The data point to 2 hidden states.</h1>"));
    assert!(!page.contains("Not converged"));
    assert!(page.contains(checks["verdict"].as_str().unwrap()));
    assert!(page.contains("--states 1..3") && page.contains("Seed 1,"));
    assert_eq!(figures(&folder).len(), 8);
    for parameter in summary["parameters"].as_array().unwrap() {
        let name = parameter["name"].as_str().unwrap();
        let row = page.split_once(&format!("<code>{name}</code>")).expect(name).1;
        let mean: f64 = row.split("</td><td>").nth(2).unwrap().parse().unwrap();
        let [exact, sd] = ["mean", "sd"].map(|key| parameter[key].as_f64().unwrap());
        assert!((mean - exact).abs() <= sd / 10.0, "{name}: {mean} for {exact}");
    }
}

#[test]
fn an_unconverged_run_says_so_before_anything_else() {
    let folder = simulated(&coin(), 1, 100);
    for (options, headline) in
        [(BRIEFLY, "<h1>Not converged"), ("--max-time 1e-9", "<h1>No answer")]
    {
        folder.hmm(&format!("{FIT} --value y --states 1..3 --force {options}")).assert().code(3);
        let page = page(&folder);
        assert!(page.contains(r#"<header><div class="alarm" role="alert"><strong>Not converged"#));
        assert!(page.contains(headline) && !page.contains(r#"class="good""#));
    }
    assert_eq!(figures(&folder), [""; 0]);
}

#[test]
fn another_k_replaces_our_figures_and_keeps_the_users() {
    let folder = simulated(&coin(), 1, 300);
    folder.output(&format!("{FIT} --value y --form plain --states 1..2"));
    let first = page(&folder);
    assert!(figures(&folder).contains(&"transitions.svg".into()));
    folder.output("report run --states 1");
    let other = page(&folder);
    assert!(other.contains("are at K = 1, as asked") && other.contains("does not reproduce"));
    assert!(!figures(&folder).contains(&"transitions.svg".into()));
    folder.write("run/figures/mine.svg", "mine");
    folder.output("report run");
    assert_eq!(read(&folder, "report.html"), first);
    assert_eq!(read(&folder, "figures/mine.svg"), "mine");
}

#[test]
fn a_fixed_k_claims_nothing_about_the_number_of_states() {
    let folder = simulated(&coin(), 1, 50);
    folder.output(&format!("{FIT} --value y --states 1"));
    assert!(page(&folder).contains("<h1>A model with 1 hidden state, as asked.</h1>"));
    assert_eq!(figures(&folder), ["parameters.svg", "residuals.svg", "series.svg"]);
}

#[test]
fn the_headline_owns_to_a_tie_and_to_the_limit_on_states() {
    let folder = simulated(&every_family(), 1, 60);
    folder.output(&format!("{FIT} --value g --states 1..2"));
    let headline =
        "The fit has 2 hidden states, but K is not to be trusted: it is the largest allowed.";
    assert!(page(&folder).contains(&format!("<h1>{headline}</h1>")));
    // One observation says nothing of K. A tie is missed once in 20 seeds.
    folder.write("data.csv", "id,time,y\n1,1,1\n");
    folder.output(&format!("{FIT} --value y --states 2..3 --force"));
    assert!(page(&folder).contains("<h1>The data do not decide between 2 and 3 hidden states."));
    let text = folder.output(&format!("{FIT} --value y --states 1..4 --force"));
    assert!(page(&folder).contains("<h1>No sign of more than one state."));
    assert!(
        text.contains("No sign of more than one state.") && text.contains("at K = 1,"),
        "{text}"
    );
}

#[test]
fn labels_ids_and_column_names_stay_text() {
    let labels = ["<script>", "</svg><img>", "&amp;]]>\u{1}"];
    for (length, figure) in [(4, "states.svg"), (40, "series.svg")] {
        let folder = Folder::with_model(&coin());
        let row = |at: usize| format!("<q>{},{},{}\n", at / length, at % length, labels[at % 3]);
        let rows: String = (0..5 * length).map(row).collect();
        folder.write("data.csv", format!("id,time,<u>&y\n{rows}"));
        folder.hmm(&format!("{FIT} --value <u>&y --states 2 {BRIEFLY}")).assert().code(3);
        let page = page(&folder);
        assert!(!page.contains("<u>") && !page.contains("<q>") && page.contains("&lt;u&gt;&amp;y"));
        let svg = read(&folder, &format!("figures/{figure}"));
        let tree = roxmltree::Document::parse(&svg).unwrap();
        for text in ["<script>", "</svg><img>", "&amp;]]>\u{fffd}", "<q>4"] {
            let holds = |node: roxmltree::Node| node.text().is_some_and(|own| own.contains(text));
            assert!(tree.descendants().any(holds), "{text} is not in {figure}");
        }
    }
}
