//! The report that a fit leaves.

use std::fs;

use clap::Parser;
use hmm_cli::report::figure::k_trace;
use hmm_cli::report::{self, Input};
use hmm_cli::table::{DataOptions, read_bytes};
use hmm_core::family::{Categorical, Poisson};
use hmm_core::{Engine, Model, random};
use hmm_mcmc::{Draws, Trace};
use hmm_rj::{AtStates, Fit, Settings};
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
    assert_eq!(figures(&folder).len(), 7);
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
    folder.output(&format!("{FIT} --value y --states 1..2"));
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
    assert!(page(&folder).contains("<h1>The data point to 2 hidden states or more.</h1>"));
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

/// The page for draws from the prior, since a fit of so large a model would be slow.
fn page_of_prior(table: &str, options: &str, model: &Model, states: usize) -> String {
    #[derive(Parser)]
    struct Command {
        #[command(flatten)]
        options: DataOptions,
    }
    let command = format!("hmm --id id {options}");
    let data =
        read_bytes(table.as_bytes(), &Command::parse_from(command.split(' ')).options).unwrap();
    let (mut trace, mut rng) = (Trace::default(), random::stream(1, &[]));
    trace.parameters =
        (0..4).map(|_| hmm_sim::from_prior(model, states, &mut rng).unwrap()).collect();
    (trace.states, trace.log_posterior) = (vec![states as u8; 4], vec![0.0; 4]);
    let mode = trace.parameters[0].clone();
    let draws = Draws::new(model, vec![trace]).unwrap();
    let engine = Engine::new(data.panel.clone(), model).unwrap();
    let mut posterior = Fit::new(engine, &Settings::default()).unwrap().posterior();
    posterior.parameters =
        Some(AtStates { draws, mode, log_likelihood: 0.0, warmup: 0, thinning: 1 });
    let priors = vec!["&".repeat(5000); 200];
    let input = Input {
        data: &data,
        model,
        posterior: &posterior,
        notes: &priors,
        priors: &priors,
        command: &command,
        seed: 1,
    };
    let folder = Folder::with_model(&coin());
    fs::create_dir_all(folder.0.path().join("run/figures")).unwrap();
    for (path, contents) in report::files(&input) {
        folder.write(&format!("run/{}", path.display()), contents);
    }
    page(&folder)
}

#[test]
fn many_channels_and_states_stay_small_and_say_what_is_left_out() {
    let model = (1..200).fold(Model::new(Poisson::new(2.0, 0.5).unwrap()), |model, _| {
        model.with_channel(Poisson::new(2.0, 0.5).unwrap())
    });
    let header: String = (0..200).map(|at| format!(",y{at}")).collect();
    let row = |row: usize| {
        let cells: String =
            (0..200).map(|at| format!(",{}", (row * row + row * at) % 11)).collect();
        format!("{}{cells}\n", row / 170)
    };
    let table = format!("id{header}\n{}", (0..510).map(row).collect::<String>());
    let values: Vec<_> = (0..200).map(|at| format!("--value y{at}:poisson")).collect();
    let page = page_of_prior(&table, &values.join(" "), &model, 50);
    assert!(page.contains("Showing 3 of 200 channels"));
    assert!(page.contains("Only the first 160 steps are shown"));
}

#[test]
fn many_long_labels_stay_small_and_say_what_is_left_out() {
    let row = |at: usize| format!("{},{}{}\n", at / 200, "&".repeat(60), at * 7 % 1000);
    let table = format!("id,y\n{}", (0..5000).map(row).collect::<String>());
    let model = Model::new(Categorical::new(1000, 1.0).unwrap());
    let page = page_of_prior(&table, "--value y:categorical", &model, 50);
    assert!(page.contains("Showing 300 of 50050 parameters"));
    assert!(page.contains("Showing 20 of 25 sequences"));
}

#[test]
fn a_long_trace_keeps_a_single_excursion() {
    let mut chain = vec![2; 100_000];
    chain[50_001] = 3;
    let early = k_trace(&[&chain], 1).into_string();
    chain.swap(50_001, 90_001);
    assert_ne!(early, k_trace(&[&chain], 1).into_string());
    assert!(early.len() < 20_000);
}
