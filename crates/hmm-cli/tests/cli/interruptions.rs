//! However a fit is stopped, resuming it gives the files of one that never was.

use std::os::unix::process::ExitStatusExt;
use std::process::{Child, Command, Stdio};
use std::thread::sleep;
use std::time::{Duration, Instant};

use rand::RngExt;
use signal_hook::consts::{SIGINT, SIGTERM};

use crate::support::Folder;

const FIT: &str =
    "fit ohio_wheeze.csv --id id --time age --value resp --form plain --states 1..3 --seed 1";

/// Starts a command that writes `run`, and waits until the run has been saved once.
fn start(folder: &Folder, line: &str, run: &str) -> Child {
    let mut command = Command::new(env!("CARGO_BIN_EXE_hmm"));
    command.current_dir(folder.path("")).args(line.split(' '));
    let mut child = command.stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
    while !folder.path(run).join("run.json").exists() && child.try_wait().unwrap().is_none() {
        sleep(Duration::from_millis(1));
    }
    child
}

/// `HMM_KILLS` sets the number of runs that are killed. Every other one is killed again as it resumes.
#[test]
fn kills_at_random_moments_change_no_draw() {
    let kills = std::env::var("HMM_KILLS").map_or(4, |count| count.parse().unwrap());
    let (folder, started) = (Folder::with_examples(), Instant::now());
    folder.output(&format!("{FIT} --out whole"));
    let (mut rng, length) = (hmm_core::random::stream(1, &[]), started.elapsed());
    for trial in 0..kills {
        let lines = [format!("{FIT} --out cut"), "resume cut".into()];
        for line in &lines[..=trial % 2] {
            let mut child = start(&folder, line, "cut");
            sleep(length.mul_f64(rng.random()));
            child.kill().unwrap();
            println!("{line}: {}", child.wait().unwrap());
        }
        folder.output("resume cut");
        folder.assert_same_results("whole", "cut");
        std::fs::remove_dir_all(folder.path("cut")).unwrap();
    }
}

#[test]
fn a_signal_saves_the_run_and_then_ends_the_process() {
    let folder = Folder::with_examples();
    for (signal, number) in [("INT", SIGINT), ("TERM", SIGTERM)] {
        // This precision takes hours, so the signal cannot come too late.
        let child = start(
            &folder,
            &format!("fit paper.csv --form plain --precision 0.0001 --out {signal}"),
            signal,
        );
        let kill = format!("kill -{signal} {}", child.id());
        assert!(Command::new("sh").args(["-c", &kill]).status().unwrap().success());
        let output = child.wait_with_output().unwrap();
        assert_eq!(output.status.signal(), Some(number));
        assert!(output.stdout.starts_with(b"NOT CONVERGED"));
        assert!(folder.path(signal).join("summary.json").exists());
        folder.ends(&format!("resume {signal} --max-time 0"), 3);
    }
}

#[test]
fn time_limits_stop_with_status_3_and_change_no_draw() {
    let folder = Folder::with_examples();
    folder.output(&format!("{FIT} --out whole"));
    folder.ends(&format!("{FIT} --out cut --max-time 0"), 3);
    for seconds in [0.1, 0.2, 0.3] {
        folder.hmm(&format!("resume cut --max-time {seconds}")).output().unwrap();
    }
    folder.output("resume cut");
    folder.assert_same_results("whole", "cut");
}

#[test]
fn a_failed_write_loses_nothing() {
    let folder = Folder::with_examples();
    let fit = "fit geyser_binary.csv --states 2 --seed 1 --warmup 100 --draws 2000";
    folder.output(&format!("{fit} --out whole"));
    let almost_all = folder.read("whole/draws.csv").len() / 512 - 1;
    // Whether the tuning or the record fails first depends on when the fit is first saved in passing.
    for (blocks, file) in [(40, "cannot write 40/"), (almost_all, "draws.csv")] {
        // A limit on the size of files fails a write part of the way through, as a full disk does.
        let script = format!("trap '' XFSZ; ulimit -f {blocks}; exec \"$0\" {fit} --out {blocks}");
        let mut command = Command::new("sh");
        command.current_dir(folder.path("")).args(["-c", &script, env!("CARGO_BIN_EXE_hmm")]);
        let output = command.output().unwrap();
        let message = String::from_utf8(output.stderr).unwrap();
        assert_eq!(output.status.code(), Some(1), "{message}");
        assert!(message.contains(file) && message.contains("hmm resume"), "{message}");
        folder.output(&format!("resume {blocks}"));
        folder.assert_same_results("whole", &blocks.to_string());
    }
}
