//! Forms: chosen by the data, asked for by name, and offered as rivals.

use serde_json::{Value, json};

use crate::support::{Folder, cells, numbers, parameter, two_states};
use crate::terms::{fit, simulated, with_terms};

const FIT: &str = "fit data.csv --states 1..4 --precision 0.03 --seed 1";

fn heavy_tails() -> Folder {
    let channel =
        json!({ "name": "y", "family": "student", "location": [0, 9], "scale": [1, 1], "df": 2 });
    simulated(&with_terms(json!([channel])), "--length 600")
}

fn saved(folder: &Folder, name: &str) -> Value {
    serde_json::from_str(&folder.read(name)).unwrap()
}

fn assert_has(text: &str, parts: &[&str]) {
    for part in parts {
        assert!(text.contains(part), "{part:?} is not in {text}");
    }
}

/// Requires the run in `run` to serve every command, on its own data and on new ones.
fn assert_usable(folder: &Folder) {
    let rows = folder.read("data.csv").lines().count();
    assert_eq!(folder.output("decode run data.csv").lines().count(), rows);
    assert!(cells(&folder.output("forecast run --steps 2")).len() > 2);
    let score = folder.json("score data.csv --id id --time time --model run/model.json", 0);
    assert!(score["log_likelihood"].is_f64(), "{score}");
    assert_eq!(folder.output("simulate --model run/model.json --length 9").lines().count(), 10);
}

#[test]
fn heavy_tails_are_found_said_in_words_and_kept_by_the_run() {
    let folder = heavy_tails();
    let (text, _) = folder.ends(&format!("{FIT} --value y --out run"), 0);
    let opening = text.lines().take(2).collect::<Vec<_>>().join(" ");
    assert_has(
        &opening,
        &["2 states (", "Values have heavy tails; a plain Gaussian model would need", "nats worse"],
    );
    let summary = saved(&folder, "run/summary.json");
    assert_eq!((&summary["form"], &summary["selected"]), (&json!(["tails"]), &json!(2)));
    assert_eq!(
        (&summary["channels"][0]["family"], &summary["rival"]),
        (&json!("student"), &Value::Null)
    );
    assert!((numbers(&summary["states"], "probability").iter().sum::<f64>() - 1.0).abs() < 1e-9);
    let forms = summary["forms"].as_array().unwrap();
    let plain = forms.iter().find(|one| one["form"] == json!([])).unwrap();
    assert!(plain["selected"].as_u64() > Some(2) && plain["probability"].as_f64() < Some(0.01));
    assert!(
        forms[0]["log_bayes_factor"].as_f64() > Some(5.0) && forms[0]["approximate"].is_boolean()
    );
    assert_eq!(folder.json("summary run", 0), summary);
    assert_has(
        &folder.read("run/report.html"),
        &["heavy tails", "Log Bayes factor", "distributions.svg"],
    );
    assert_usable(&folder);

    // The name means what the choice did.
    let named = folder.json(&format!("{FIT} --value y --form tails --max-time 0"), 3);
    assert_eq!((&named["priors"], &named["forms"]), (&summary["priors"], &json!([])));
}

#[test]
fn plain_data_keep_the_plain_form() {
    let channel = json!({ "name": "y", "family": "gaussian", "mean": [0, 9], "sd": [1, 1] });
    let folder = simulated(&two_states(json!([channel])), "--length 300");
    let summary = folder.json(&format!("{FIT} --value y"), 0);
    assert_eq!((&summary["form"], &summary["selected"]), (&json!([]), &json!(2)));
    assert!(summary["forms"][0]["probability"].as_f64() > Some(0.5));
    let fixed = folder.json(&format!("{FIT} --value y:gaussian"), 0);
    assert_eq!((&fixed["forms"], &fixed["rival"]), (&json!([]), &Value::Null));
}

#[test]
fn a_named_family_is_fitted_and_its_rivals_command_can_be_pasted() {
    let folder = heavy_tails();
    let line = "fit data.csv --value y:gaussian --states 1..3 --precision 0.03 --seed 1 --out=a";
    let (text, _) = folder.ends(line, 0);
    let summary = folder.json("summary a", 0);
    let (rival, command) = (&summary["rival"], summary["rival"]["command"].as_str().unwrap());
    assert_eq!((&summary["form"], &summary["selected"]), (&json!([]), &json!(3)));
    assert_eq!((&rival["form"], &rival["selected"]), (&json!(["tails"]), &json!(2)));
    let opening = text.lines().take_while(|line| !line.is_empty()).collect::<Vec<_>>().join(" ");
    assert_has(&opening, &["K is not to be trusted", "largest allowed", "has 2 states", command]);
    assert!(!text.contains("fit again with --states") && !text.contains("more states"), "{text}");
    assert_has(&folder.read("a/report.html"), &["K is not to be trusted", command]);

    let better = folder.json(command.strip_prefix("hmm ").unwrap(), 0);
    assert_eq!((&better["form"], &better["selected"]), (&json!(["tails"]), &json!(2)));
    assert_eq!(better["rival"], Value::Null);
    folder.refuses("summary hmm-run a", 1, "fit the second again with --form tails");

    // A damaged record of the search is never taken for the lack of a rival.
    folder.write("a/rival.msgpack", "");
    assert_has(&folder.output("summary a"), &["the search for a better form was stopped"]);
    assert_eq!(folder.json("resume a", 0), summary);
}

#[test]
fn auto_keeps_a_named_family_and_chooses_for_a_kind() {
    let channel = json!({ "name": "y", "family": "negbin", "mean": [4, 60], "size": [3, 3] });
    let folder = simulated(&two_states(json!([channel])), "--length 300");
    let (kept, _) = fit(&folder, "--value y:poisson --form auto");
    assert_eq!(kept["channels"][0]["family"], "poisson");
    assert!(kept["forms"].as_array().unwrap().len() > 1);
    assert_eq!(
        fit(&folder, "--value y:count --form auto --force").0["form"],
        json!(["overdispersion"])
    );
    assert_usable(&folder);
}

#[test]
fn a_choice_that_was_stopped_is_made_by_resume() {
    let folder = heavy_tails();
    let line = "fit data.csv --value y --states 2 --seed 1";
    let stopped = folder.json(&format!("{line} --max-time 0 --out a"), 3);
    assert_has(&stopped["problems"].to_string(), &["before it had chosen the form"]);
    assert_eq!(folder.json("resume a", 0)["form"], json!(["tails"]));
    folder.output(&format!("{line} --out b"));
    folder.assert_same_results("a", "b");
}

#[test]
fn evidence_chooses_the_form_first_and_says_which() {
    let text = heavy_tails().output("evidence data.csv --value y --states 1..2 --seed 1");
    assert!(text.starts_with("These figures are of the form tails."), "{text}");
}

#[test]
fn strays_go_from_a_model_file_to_a_fit_and_back() {
    let mut channel = json!({ "name": "y", "family": "gaussian", "mean": [0, 9], "sd": [1, 1],
                              "stray": 0.05, "stray_range": [-50, 50] });
    let folder = simulated(&with_terms(json!([channel])), "--length 400");
    let (summary, said) = fit(&folder, "--value y --form strays");
    assert_has(&said, &["stray ~ Beta(1, 30)"]);
    let stray = parameter(&summary, "stray");
    assert!((stray["mean"].as_f64().unwrap() - 0.05).abs() < 0.04, "{stray}");
    let range = &saved(&folder, "run/model.json")["channels"][0]["stray_range"];
    assert_eq!(range, &summary["priors"]["channels"][0]["stray"]["range"]);
    assert_has(&folder.read("run/report.html"), &["Share of strays in y"]);
    assert_usable(&folder);

    channel.as_object_mut().unwrap().remove("stray_range");
    let folder = Folder::with_model(&with_terms(json!([channel])));
    folder.refuses("simulate --model model.json --length 2", 1, "go together");
}

#[test]
fn a_drift_over_dates_needs_no_covariate_to_be_named() {
    let folder = Folder::with_examples();
    let row = |month: u32| {
        let level = 0.1 * f64::from(month) + f64::from(month / 10 % 2 * 9);
        let noise = f64::from(month * month * 37 % 101) / 100.0;
        format!("a,{}-{:02}-01,{}\n", 2000 + month / 12, 1 + month % 12, level + noise)
    };
    folder.write("data.csv", format!("id,time,y\n{}", (0..120).map(row).collect::<String>()));
    let (summary, _) = fit(&folder, "--value y --form drift");
    let monthly = 30.44 * parameter(&summary, "slope_drift")["mean"].as_f64().unwrap();
    assert!((monthly - 0.1).abs() < 0.01, "{monthly}");
    assert_usable(&folder);
    let drawn = cells(&folder.output("simulate --model run/model.json --length 50 --seed 1"));
    assert!(drawn[1..].iter().all(|row| (-3.0..25.0).contains(&row[3].parse::<f64>().unwrap())));
}

#[test]
fn a_mass_at_zero_is_weighed_alike_in_any_unit() {
    let folder = Folder::with_examples();
    let [small, large] = [1.0, 1000.0].map(|unit| {
        let share = |at: u32| f64::from(at * at * 37 % 211) / 211.0;
        let row = |at| format!("{}\n", unit * (share(at) - 0.3).max(0.0).powi(2));
        folder.write("data.csv", format!("y\n{}", (0..150).map(row).collect::<String>()));
        let summary = folder.json("fit data.csv --states 1 --draws 20 --seed 1", 3);
        assert_eq!(summary["priors"]["channels"][0]["zero"], json!([1.0, 1.0]));
        summary["forms"][0]["log_bayes_factor"].as_f64().unwrap()
    });
    assert!((small - large).abs() < 0.5, "{small} and {large}");
}

#[test]
fn a_model_that_fails_its_checks_is_not_sent_for_more_states() {
    let folder = Folder::with_examples();
    let row = |step: u32| if step % 7 < 3 { "a\n" } else { "b\n" };
    folder.write("data.csv", format!("y\n{}", (0..350).map(row).collect::<String>()));
    let text = folder.output("fit data.csv --family categorical --states 1..2 --seed 1");
    assert_has(
        text.lines().next().unwrap(),
        &["K is not to be trusted: the model fails its checks"],
    );
    assert!(!text.contains("--states") && !text.contains("more states"), "{text}");
}

/// Angles in degrees, amounts with zeros, signed values and counts without zeros.
fn mixed() -> Folder {
    let folder = Folder::with_examples();
    let row = |at: u32| {
        let share = f64::from(at * at * 37 % 211) / 211.0;
        format!("{},{},{},{}\n", 360.0 * share, (share - 0.1).max(0.0), share - 0.5, 1 + at % 7)
    };
    folder
        .write("data.csv", format!("turn,rain,change,n\n{}", (0..99).map(row).collect::<String>()));
    folder
}

#[test]
fn each_departure_takes_the_channels_that_earlier_ones_leave() {
    let channels = "--value turn --value rain --value change --value n:count";
    let form = "--form overdispersion,tails,skew,angles";
    let summary = mixed().json(&format!("fit data.csv {channels} {form} --max-time 0"), 3);
    assert_eq!(summary["form"], json!(["angles", "skew", "tails", "overdispersion"]));
    let priors = summary["priors"]["channels"].as_array().unwrap();
    let families: Vec<_> = priors.iter().map(|prior| prior["family"].as_str().unwrap()).collect();
    assert_eq!(families, ["vonmises_degrees", "gamma", "student", "negbin"]);
    assert_eq!(priors[1]["zero"], json!([1.0, 1.0]));
}

#[test]
fn what_is_no_form_is_refused() {
    let folder = mixed();
    for (options, cause) in [
        ("--value rain --form auto,tails", "--form auto goes with no other form"),
        ("--value rain --form auto --sampler textbook", "does not go with --sampler textbook"),
        ("--value rain --form skew,lognormal", "skew or lognormal, not both"),
        ("--value rain --form lag,ar", "lag or ar, not both"),
        ("--value rain --form skew,tails", "apart from those that other departures take"),
        ("--value rain --form angles", "--form angles needs"),
        ("--value change --form skew", "no negative value"),
        ("--value change:gaussian --form tails", "no family or prior named"),
        ("--value change --prior change=0,1,1,1 --form tails", "no family or prior named"),
        ("--value change --value rain --form strays,correlation", "two or more gaussian"),
        ("--value n:count --form zeros", "that has zeros"),
    ] {
        folder.refuses(&format!("fit data.csv {options}"), 2, cause);
    }
}

/// A column of independent values of sd 1 for each of `channels`, with `level` added to the first.
fn noise_about(channels: usize, steps: usize, level: impl Fn(usize) -> f64) -> Folder {
    let (folder, rng) = (Folder::with_examples(), &mut hmm_api::hmm_core::random::stream(1, &[]));
    let names: Vec<_> = (0..channels).map(|channel| format!("y{channel}")).collect();
    let mut table = names.join(",");
    for step in 0..steps {
        let mut row: Vec<f64> =
            names.iter().map(|_| hmm_api::hmm_core::random::normal(rng)).collect();
        row[0] += level(step);
        table += &format!("\n{}", row.iter().map(f64::to_string).collect::<Vec<_>>().join(","));
    }
    folder.write("data.csv", table);
    folder
}

#[test]
fn idle_channels_do_not_hide_a_state() {
    let folder = noise_about(21, 200, |step| 3.0 * (step / 12 % 2) as f64);
    let values: String = (0..21).map(|channel| format!(" --value y{channel}")).collect();
    let summary = folder.json(&format!("fit data.csv --states 1..2 --seed 1{values}"), 0);
    // Noise that happens to span ±π is not taken for angles.
    assert_eq!((&summary["form"][0], &summary["selected"]), (&json!("idle"), &json!(2)));
}

#[test]
fn the_sticky_form_is_for_long_stays_alone() {
    let form = |stay: usize| {
        let folder = noise_about(1, 1200, |step| 4.0 * (step * step / stay / 1200 % 4) as f64);
        folder.json("fit data.csv --states 4 --draws 20 --seed 1", 3)["form"].clone()
    };
    assert_eq!([form(300), form(25)], [json!(["sticky"]), json!([])]);
}
