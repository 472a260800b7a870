//! A saved run, opened by the other programs that users have.

use std::process::{Command, Stdio};

use rand::RngExt;

use super::Trial;
use crate::markdown::header;
use crate::{Result, in_workspace};

fn works(program: &str, arguments: &[&str]) -> bool {
    let mut command = Command::new(program);
    command.args(arguments).stdout(Stdio::null()).stderr(Stdio::null());
    command.status().is_ok_and(|status| status.success())
}

pub fn run(trial: &mut Trial<'_>) -> Result<()> {
    let readers: [(&str, bool, &[&str]); 4] = [
        ("ArviZ", works("python3", &["-c", "import arviz"]), &[]),
        ("CmdStanPy", works("python3", &["-c", "import cmdstanpy"]), &["--cmdstanpy"]),
        ("stansummary", works("stansummary", &["--help"]), &["--stansummary", "stansummary"]),
        (
            "R's posterior",
            works("Rscript", &["-e", "library(posterior)"]),
            &["--rscript", "Rscript"],
        ),
    ];
    if !readers[0].1 {
        println!("\nSkipped: it needs a `python3` on the PATH that has ArviZ.");
        return Ok(());
    }
    let folder = tempfile::tempdir()?;
    let run = folder.path().join("run");
    let fit = Command::new(env!("CARGO"))
        .current_dir(in_workspace("."))
        .args([
            "run",
            "--quiet",
            "--profile",
            if cfg!(debug_assertions) { "dev" } else { "release" },
        ])
        .args(["--", "fit", "examples/geyser_binary.csv", "--form", "plain", "--quiet", "--seed"])
        .args([&trial.rng.random::<u32>().to_string(), "--out"])
        .arg(&run)
        .stdout(Stdio::null())
        .status()?;
    fit.success().then_some(()).ok_or(format!("hmm fit ended with {fit}"))?;

    header("Reader | Agrees with `summary.json`");
    for (name, is_there, options) in readers {
        let mut script = Command::new("python3");
        script.arg(in_workspace("scripts/check_draws.py")).arg(&run).args(options);
        let verdict = if is_there {
            trial.judge(script.stdout(std::io::stderr()).status()?.success())
        } else {
            "skipped: not installed"
        };
        println!("| {name} | {verdict} |");
    }
    Ok(())
}
