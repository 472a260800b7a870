use serde_json::json;

use crate::support::{Folder, every_family, numbers};

#[test]
fn a_columns_prior_overrides_its_familys_and_both_are_used_as_given() {
    let folder = Folder::with_examples();
    folder.write("data.csv", "a,b,g\n0,1,0.5\n3,1,1.5\n1,0,2.25\n");
    let priors = "--prior A=2,0.5 --prior poisson=1,1 --prior gaussian=0,2,3,4";
    let line = format!("fit data.csv --value a:poisson --value b:poisson --value g {priors}");
    assert_eq!(
        folder.json(&format!("{line} --max-time 0"), 3)["priors"]["channels"],
        json!([{ "family": "poisson", "shape": 2.0, "rate": 0.5 },
               { "family": "poisson", "shape": 1.0, "rate": 1.0 },
               { "family": "gaussian", "m": 0.0, "s": 2.0, "shape": 3.0, "scale": 4.0,
                 "variance": "inverse_gamma", "floor": 0.0, "heaps": [] }])
    );
}

#[test]
fn the_prior_reaches_the_sampler() {
    let folder = Folder::with_examples();
    folder.write("data.csv", "y\n1\n1\n0\n1\n");
    // Beta(2, 10) and these data give Beta(5, 11). The tolerance is over four standard errors.
    let summary = folder.json("fit data.csv --states 1 --prior bernoulli=2,10 --seed 1", 0);
    assert!((numbers(&summary["parameters"], "mean")[0] - 5.0 / 16.0).abs() < 0.025);
}

#[test]
fn a_prior_that_cannot_apply_is_refused() {
    let folder = Folder::with_examples();
    for (prior, cause) in [
        ("poisson=1,1", "no channel or family"),
        ("bernoulli=1", "bernoulli=a,b"),
        ("long=0,1", "--prior long"),
        ("long=1,x", "not a number"),
        ("long=1,1 --prior long=2,2", "twice"),
    ] {
        folder.refuses(&format!("fit geyser_binary.csv --prior {prior}"), 2, cause);
    }
}

#[test]
fn heaped_values_are_set_aside_with_a_note() {
    let folder = Folder::with_model(&every_family());
    let data = folder.output("simulate --model model.json --length 2000 --seed 1");
    let heaped = data.lines().skip(1).enumerate().map(|(index, line)| {
        if index % 7 == 0 { "0\n".into() } else { format!("{}\n", line.split(',').nth(3).unwrap()) }
    });
    folder.write("data.csv", format!("y\n{}", heaped.collect::<String>()));
    let summary = folder.json("fit data.csv --max-time 0", 3);
    assert_eq!(summary["priors"]["channels"][0]["heaps"], json!([0.0]));
    assert!(summary["notes"][0].as_str().unwrap().contains("exactly 0 in 286 cells"));
    let page = folder.read("hmm-run/report.html");
    assert!(page.find("exactly 0 in 286 cells").unwrap() < page.find("<h2").unwrap());
}
