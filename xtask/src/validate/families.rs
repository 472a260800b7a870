//! The registered families against other tools' maximum log-likelihoods.

use rand::RngExt;

use super::Trial;
use super::data::Data;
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

pub fn run(trial: &mut Trial<'_>) -> Result<()> {
    if trial.options.data_dir.is_none() {
        println!("\nThis study needs a folder of reference data.");
        return Ok(());
    }
    header("Data | Families | K | Tool | Its maximum | Ours | Verdict");
    for (data, states, tool, expected) in MAXIMA {
        let engine = data.engine(trial)?;
        let evidence = trial.cap().evidence(&engine, states..=states, trial.rng.random())?;
        let found = evidence.states[0].max_log_likelihood.unwrap_or(f64::NAN);
        let names: Vec<_> =
            engine.model().slots().iter().map(|slot| slot.family().name()).collect();
        let (names, verdict) =
            (names.join(", "), trial.judge((found - expected).abs() <= TOLERANCE));
        println!(
            "| `{}` | {names} | {states} | {tool} | {expected:.4} | {found:.4} | {verdict} |",
            data.0
        );
    }
    Ok(())
}
