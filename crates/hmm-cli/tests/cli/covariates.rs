//! Covariates, from simulation to effects, forecasts and a model file again.

use serde_json::{Value, json};

use crate::support::{Folder, cells, parameter};
use crate::terms::{assert_recovered, assert_usable, fit, simulated, with_terms};

/// A folder with the model, and `data.csv` simulated under a dose, an arm and an exposure.
fn trial(model: &Value, sequences: usize, length: usize) -> Folder {
    let (folder, mut table) = (Folder::with_model(model), String::from("id,time,dose,arm,days\n"));
    for row in 0..sequences * length {
        let (id, arm) = (row / length, ["placebo", "drug"][row / length % 2]);
        table += &format!("{id},{},{},{arm},{}\n", row % length + 1, row * 7 % 11, row % 3 + 1);
    }
    folder.write("design.csv", table);
    folder.write(
        "data.csv",
        folder.output("simulate --model model.json --covariates design.csv --seed 1"),
    );
    folder
}

fn chain_model() -> Value {
    let mut model =
        with_terms(json!([{ "name": "y", "family": "gaussian", "mean": [0, 5], "sd": [1, 1] }]));
    model["covariates"] = json!([{ "name": "dose", "centre": 5 }, { "name": "arm", "levels": ["placebo", "drug"], "centre": 0.5 }]);
    model["transition_dose"] = json!([[0, 0.4], [-0.3, 0]]);
    model["initial_arm_drug"] = json!([0, 2]);
    model
}

fn entry<'a>(list: &'a Value, key: &str, name: &str) -> &'a Value {
    list.as_array().unwrap().iter().find(|entry| entry[key] == name).unwrap()
}

fn forecast_means(folder: &Folder, options: &str) -> Vec<f64> {
    let rows = cells(&folder.output(&format!("forecast run {options}")));
    rows[1..].iter().map(|row| row[3].parse().unwrap()).collect()
}

#[test]
fn effects_on_the_chain_are_recovered_and_reported() {
    let folder = trial(&chain_model(), 120, 8);
    let options = "--value y --transition-on dose,arm --initial-on arm --baseline arm=placebo";
    let (summary, messages) = fit(&folder, options);
    assert_recovered(&summary, &[("transition_dose[1,2]", 0.4), ("transition_dose[2,1]", -0.3)]);
    assert_recovered(&summary, &[("initial_arm_drug[2]", 2.0), ("transition[1,2]", 0.1)]);
    assert!(messages.contains(r#""drug" against the baseline "placebo""#), "{messages}");
    assert!(messages.contains("transition_arm_drug ~ Normal(0, sd 2)"), "{messages}");

    let effect = entry(&summary["effects"], "name", "transition_dose[1,2]");
    let slope = parameter(&summary, "transition_dose[1,2]")["q95"].as_f64().unwrap();
    assert!(effect["measure"] == "odds_ratio" && effect["q95"] == slope.exp());
    let evidence = |name| {
        entry(&summary["covariate_evidence"], "covariate", name)["log_bayes_factor"]
            .as_f64()
            .unwrap()
    };
    assert!(evidence("dose") > 10.0);
    let of_arm = summary["covariate_evidence"].as_array().unwrap().last().unwrap();
    assert!(of_arm["on"] == "transition" && of_arm["log_bayes_factor"].as_f64().unwrap() < 1.0);

    let text = String::from_utf8(folder.hmm("summary run").output().unwrap().stdout).unwrap();
    assert!(
        text.contains("move from 1 to 2") && text.contains("long run, at the covariates' means")
    );
    for figure in ["covariate_1", "covariate_2"] {
        assert!(
            roxmltree::Document::parse(&folder.read(&format!("run/figures/{figure}.svg"))).is_ok()
        );
    }
    assert!(folder.read("run/k2/chain_1.csv").contains("transition_dose.1.1,transition_dose.2.1"));
    assert_usable(&folder);

    folder.refuses("forecast run --steps 1", 2, "give --future TABLE");
    let mean_under = |dose: u32| {
        folder.write("future.csv", format!("dose,arm\n{dose},drug\n"));
        forecast_means(&folder, "--steps 1 --future future.csv").iter().sum::<f64>() / 120.0
    };
    assert!(mean_under(10) > mean_under(0) + 1.0);

    folder.write("new.csv", "id,time,y,dose,arm\n1,1,0.2,3,drug\n1,2,0.1,4,herb\n");
    folder.refuses("decode run new.csv", 1, r#"line 3: column "arm" has "herb""#);
    folder.write("new.csv", "id,time,y,dose,arm\n1,1,0.2,3,drug\n1,2,0.1,4,drug\n");
    assert!(folder.json("score new.csv --run run", 0)["log_likelihood"].as_f64().unwrap() < -2.0);
}

#[test]
fn slopes_and_an_offset_are_recovered_on_counts() {
    let mut model = with_terms(json!([{ "name": "y", "family": "poisson", "rate": [2, 15],
        "offset": "days", "slope_dose": [0.1, -0.1], "slope_arm_placebo": 0.5 }]));
    model["covariates"] = json!([{ "name": "dose", "centre": 5 }, { "name": "days" },
        { "name": "arm", "levels": ["drug", "placebo"], "centre": 0.5 }]);
    let folder = trial(&model, 4, 100);
    let (summary, _) =
        fit(&folder, "--value y:poisson --emission-on y=dose,arm --offset days --shared slope_arm");
    assert_recovered(&summary, &[("slope_dose[1]", 0.1), ("slope_dose[2]", -0.1)]);
    assert_recovered(&summary, &[("slope_arm_placebo", 0.5), ("rate[2]", 15.0)]);
    assert_eq!(entry(&summary["effects"], "name", "slope_arm_placebo")["measure"], "rate_ratio");
    assert!(folder.read("run/report.html").contains("means, per unit of exposure"));
    assert_usable(&folder);
}

#[test]
fn a_cycle_and_a_trend_need_no_table() {
    let mut model =
        with_terms(json!([{ "name": "y", "family": "gaussian", "mean": [0, 3], "sd": 0.5,
        "slope_cycle:12_sin": 4, "slope_cycle:12_cos": 1, "slope_trend": 0.01 }]));
    model["covariates"] = json!([{ "name": "cycle:12", "time": "numbers", "period": 12 }, { "name": "trend", "time": "numbers" }]);
    let folder = simulated(&model, "--length 240");
    let (summary, _) = fit(&folder, "--value y --emission-on cycle:12,trend --shared slopes,sd");
    assert_recovered(
        &summary,
        &[("slope_cycle:12_sin", 4.0), ("slope_cycle:12_cos", 1.0), ("slope_trend", 0.01)],
    );
    assert_eq!(summary["covariate_evidence"].as_array().unwrap().len(), 2);
    assert_usable(&folder);
    let means = forecast_means(&folder, "--steps 9");
    assert!((means[2] - means[8] - 8.0).abs() < 1.5, "{means:?}");
}

#[test]
fn a_model_file_keeps_a_stationary_start_and_the_likelihood() {
    let folder = trial(&chain_model(), 20, 10);
    let options =
        "--value y --initial stationary --transition-on dose^2 --lags 2 --emission-on arm";
    fit(&folder, options);
    let saved: Value = serde_json::from_str(&folder.read("run/model.json")).unwrap();
    assert!(saved["start"] == "stationary" && saved["covariates"][0]["square_about"].is_f64());
    let score = folder.json("score data.csv --model run/model.json", 0)["log_likelihood"].as_f64();
    let draws = cells(&folder.read("run/draws.csv"));
    let best = draws[1..].iter().map(|row| row[4].parse().unwrap()).fold(f64::MIN, f64::max);
    assert!((-2.0..6.0).contains(&(score.unwrap() - best)), "{score:?} beside {best}");
}

#[test]
fn a_covariate_and_its_levels_stay_text() {
    let folder = trial(&chain_model(), 4, 30);
    folder.write(
        "data.csv",
        folder.read("data.csv").replace("arm", "=<b>").replace("placebo", "x<i>\u{1b}"),
    );
    let (summary, messages) = fit(&folder, "--value y --transition-on =<b>");
    assert_eq!(
        parameter(&summary, "transition_=<b>_x<i>\u{1b}[1,2]")["column"],
        "transition___b__x_i__[1,2]"
    );
    let page = folder.read("run/report.html");
    assert!(
        !page.contains("=<b>") && !page.contains("x<i>") && !(page + &messages).contains('\u{1b}')
    );
    let again = folder.output("simulate --model run/model.json --covariates data.csv --seed 1");
    assert!(again.starts_with("id,time,state,y,'=<b>\n"), "{again}");
}

#[test]
fn runs_with_other_covariates_are_not_pooled_and_a_stopped_one_resumes() {
    let folder = trial(&chain_model(), 2, 40);
    let start = |seed: u32, data: &str| {
        let options = "--id id --value y --transition-on dose --states 2 --max-time 0";
        folder.ends(&format!("fit {data} {options} --seed {seed} --out run{seed}"), 3);
    };
    folder.write("other.csv", folder.read("data.csv").replacen(",7,placebo", ",8,placebo", 1));
    start(1, "data.csv");
    start(2, "data.csv");
    start(3, "other.csv");
    folder.refuses("summary run1 run3", 1, "different data");
    folder.output("resume run1");
    folder.output("resume run2");
    let pooled = folder.json("summary run1 run2", 0);
    assert!(pooled["chains"] == 8 && pooled["effects"].as_array().unwrap().len() == 2);
    let evidence = folder
        .json("evidence data.csv --id id --value y --transition-on dose --states 2 --seed 1", 0);
    assert_eq!(evidence["states"][0]["parameters"], 9);
}

#[test]
fn covariates_that_cannot_serve_are_refused() {
    let folder = Folder::with_model(&chain_model());
    let table = "id,y,a,b,sum,free,one,late,hole,days\n1,3,1,2,3,5,7,0,1,1\n1,0,2,0,2,3,7,1,,2\n1,5,4,1,5,8,7,1,3,0\n\
                 2,2,0,3,3,1,7,0,2,1\n2,6,5,5,10,1,7,1,4,1\n2,1,3,1,4,9,7,1,6,1\n";
    folder.write("data.csv", table);
    for (options, status, cause) in [
        (
            "--emission-on one",
            1,
            r#""one" is constant: it is 7 in every row that bears on "y", from line 2"#,
        ),
        (
            "--transition-on late",
            1,
            r#""late" is constant: it is 1 in every row that bears on the transitions, from line 3"#,
        ),
        ("--emission-on a,free,b,sum", 1, r#"the covariates "a", "b", "sum" are collinear"#),
        ("--transition-on hole", 1, r#"line 3 (id "1", time 2): the covariate "hole" is missing"#),
        ("--offset days", 1, r#"line 4 (id "1", time 3): the offset "days" is 0"#),
        ("--emission-on cycle:1.5", 2, "shorter than two time steps"),
        ("--lags 9", 1, "could not be fitted"),
        ("--emission-on y^2", 2, r#"column "y" holds observations"#),
        ("--initial-on a --initial stationary", 2, "--initial-on does not go with"),
        ("--emission-on a --shared slope_b", 2, r#"names "slope_b""#),
    ] {
        folder.refuses(&format!("fit data.csv --id id --value y:poisson {options}"), status, cause);
    }
    folder.refuses("fit data.csv --value y:gaussian --offset a", 2, "needs a channel of counts");
    folder.ends("fit data.csv --id id --value y:poisson --initial-on hole --max-time 0", 3);
    folder.refuses("simulate --model model.json --length 5", 2, "needs --covariates TABLE");
}

#[test]
fn a_slope_in_a_model_file_is_never_overlooked() {
    for (key, value, cause) in [
        ("transition_dose", json!([[1, 0.4], [-0.3, 0]]), "must have 0 on its diagonal"),
        ("transition_does", json!([[0, 0.4], [-0.3, 0]]), r#""transition_does" is not a slope"#),
        ("covariates", json!([{ "name": "dose", "center": 5 }]), "unknown field `center`"),
        ("format", json!(1), r#"needs "format": 1.1"#),
    ] {
        let mut model = chain_model();
        model[key] = value;
        Folder::with_model(&model).refuses("simulate --model model.json --length 2", 1, cause);
    }
}
