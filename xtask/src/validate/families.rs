//! The registered families and the terms against other tools' maximum log-likelihoods.

use hmm_core::{Engine, Panel};
use rand::RngExt;

use super::data::Data;
use super::{Trial, estimates};
use crate::Result;
use crate::markdown::header;

const TOLERANCE: f64 = 0.01;

/// The data and the model, K, the tool that fitted it, and its maximum. The returns are given priors
/// because the default would set their exact zeros aside.
const MAXIMA: [(Data, usize, &str, f64); 6] = [
    (
        Data("haggis.csv", "--id id --value step:gamma --value angle:vonmises"),
        2,
        "moveHMM",
        -3462.487336,
    ),
    (
        Data(
            "dax.csv",
            "--value logreturn --stationary --family student --prior student=0,0.1,0.01,2,8,2",
        ),
        3,
        "fHMM",
        17650.023947,
    ),
    (
        Data(
            "eustock.csv",
            "--value DAX --stationary --family student --prior student=0,5,1,2,8,2",
        ),
        2,
        "HiddenMarkov",
        -2496.679293,
    ),
    (Data("seatbelts.csv", "--value killed:negbin --stationary"), 2, "HiddenMarkov", -857.850804),
    (
        Data("fetal_lamb.csv", "--family poisson --form zeros --stationary"),
        2,
        "HiddenMarkov",
        -176.613928,
    ),
    (Data("approval.csv", "--value approval:beta --stationary"), 2, "HiddenMarkov", 80.083808),
];

const STOCKS: Data = Data(
    "eustock.csv",
    "--value DAX --value SMI --value CAC --value FTSE --form correlation --prior gaussian=0,5,1,0.5",
);
const ELK: Data = Data(
    "elk.csv",
    "--id id --value step:gamma --value angle:vonmises --transition-on dist_water_z",
);

/// The same for models with terms, each under a name.
const WITH_TERMS: [(&str, Data, usize, &str, f64); 13] = [
    ("eustock_k2", STOCKS, 2, "hmmlearn", -7824.453795),
    ("eustock_k3", STOCKS, 3, "hmmlearn", -7739.069943),
    (
        "speed_transition",
        Data("speed.csv", "--id series --value rt --value correct --transition-on Pacc"),
        2,
        "depmixS4",
        -248.972202,
    ),
    (
        "speed_emission",
        Data("speed.csv", "--id series --value rt --value correct --emission-on Pacc"),
        2,
        "depmixS4",
        -291.929692,
    ),
    (
        "psid_k2",
        Data(
            "psid.csv",
            "--id id --time time --value Y1Fertility --value Y2Employment \
             --transition-on X1Race,X2Age,X3Age2,X4Education,X5Child1_2,X6Child3_5,X7Child6_13,X8Child14,X9Income \
             --initial-on X1Race,X2Age,X3Age2,X4Education,X5Child1_2,X6Child3_5,X7Child6_13,X8Child14,X9Income",
        ),
        2,
        "LMest",
        -6782.133109,
    ),
    ("elk_k2", ELK, 2, "moveHMM", -1884.746642),
    ("elk_k3", ELK, 3, "moveHMM", -1798.874801),
    (
        "elk_k2_lognormal",
        Data(
            "elk.csv",
            "--id id --value step:lognormal --value angle:vonmises --transition-on dist_water_z",
        ),
        2,
        "moveHMM",
        -1896.325431,
    ),
    (
        "haggis_covariates",
        Data(
            "haggis.csv",
            "--id id --value step:gamma --value angle:vonmises --transition-on temp,slope,slope^2",
        ),
        2,
        "moveHMM",
        -3390.392081,
    ),
    (
        "fedfunds_ar1",
        Data("fedfunds.csv", "--value rate --stationary --lags 1 --shared sd"),
        2,
        "statsmodels",
        -264.710689,
    ),
    (
        "fedfunds_ar1_switching_sd",
        Data("fedfunds.csv", "--value rate --stationary --lags 1"),
        2,
        "statsmodels",
        -226.393808,
    ),
    (
        "filardo_ar1",
        Data(
            "filardo.csv",
            "--value growth --stationary --lags 1 --transition-on leading_lag --prior gaussian=0,5,1,0.5",
        ),
        2,
        "statsmodels",
        -575.843819,
    ),
    (
        "hamilton_gnp",
        Data("gnp.csv", "--value growth --stationary --ar 4 --shared ar,sd"),
        2,
        "statsmodels",
        -181.263394,
    ),
];

/// The tool whose moves follow the previous row's covariates.
const LOOKS_BACK: &str = "depmixS4";

/// The panel with each covariate one row later. No move leads into a first row, so it needs none.
fn one_row_later(panel: Panel) -> Result<Panel> {
    let mut covariates = panel.covariates().to_vec();
    for column in &mut covariates {
        for (span, _) in panel.spans() {
            column[span.clone()].rotate_right(1);
            column[span.start] = f64::NAN;
        }
    }
    Ok(panel.with_covariates(covariates)?)
}

pub fn run(trial: &mut Trial<'_>) -> Result<()> {
    if trial.options.data_dir.is_none() {
        println!("\nThis study needs a folder of reference data.");
        return Ok(());
    }
    header("Case | Families | K | Tool | Its maximum | Ours | Ours at its estimates | Verdict");
    let plain = MAXIMA.map(|(data, states, tool, expected)| (data.0, data, states, tool, expected));
    for (case, data, states, tool, expected) in plain.into_iter().chain(WITH_TERMS) {
        let (mut panel, model) = data.read(trial)?;
        if tool == LOOKS_BACK && !model.terms().transition.is_empty() {
            panel = one_row_later(panel)?;
        }
        let mut engine = Engine::new(panel, &model)?;
        let theirs = estimates::of(case, &model)?.map(|theirs| engine.log_likelihood(&theirs));
        let evidence = trial.cap().evidence(&engine, states..=states, trial.rng.random())?;
        let found = evidence.states[0].max_log_likelihood.unwrap_or(f64::NAN);
        let names: Vec<_> =
            engine.model().slots().iter().map(|slot| slot.family().name()).collect();
        let is_close = |value: f64| (value - expected).abs() <= TOLERANCE;
        // Where the tool stopped at a lower maximum, the two must agree there.
        let agrees = theirs
            .map_or(is_close(found), |theirs| is_close(theirs) && found > expected - TOLERANCE);
        let (names, verdict) = (names.join(", "), trial.judge(agrees));
        let theirs = theirs.map_or(String::new(), |theirs| format!("{theirs:.4}"));
        println!(
            "| `{case}` | {names} | {states} | {tool} | {expected:.4} | {found:.4} | {theirs} | {verdict} |"
        );
    }
    Ok(())
}
