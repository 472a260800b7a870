use std::process::{Command, Stdio};

use crate::support::{Folder, coin};

#[test]
fn bad_usage_and_bad_files_have_their_own_statuses() {
    let folder = Folder::with_model(&coin());
    folder.refuses("simulate --model model.json --length 0", 2, "--length");
    folder.refuses("score absent.csv --model model.json", 1, "absent.csv");
    folder.write("data.csv", "a,b\n0,1\n");
    folder.refuses("score data.csv --model model.json --wide a..b --value a", 2, "not both");
}

#[test]
fn a_command_to_paste_keeps_the_other_options() {
    let folder = Folder::with_model(&coin());
    folder.write("data.csv", "t,y\n1,3\n2,0\n");
    let line = "evidence data.csv --states 2..3 --prior poisson=2,1 --json";
    let (_, message) = folder.ends(&format!("{line} --time t --value y"), 1);
    let pasted = shlex::split(message.lines().nth(2).unwrap()).unwrap().join(" ");
    assert_eq!(pasted, format!("hmm {line} --value y:count --time t"));
}

#[test]
fn help_has_examples_and_completions_know_the_options() {
    let folder = Folder::with_model(&coin());
    for command in [
        "",
        "fit",
        "evidence",
        "summary",
        "resume",
        "decode",
        "forecast",
        "check",
        "report",
        "score",
        "simulate",
        "completions",
    ] {
        assert!(folder.output(&format!("{command} --help")).contains("Example"), "{command}");
    }
    assert!(folder.output("completions bash").contains("--sequences"));
}

#[test]
fn a_closed_pipe_ends_the_command_quietly() {
    let folder = Folder::with_model(&coin());
    let simulate = "simulate --model model.json --length 50000 --seed 1";
    folder.write("data.csv", folder.output(simulate));
    folder.add_examples();
    let fit = "fit geyser_binary.csv --states 2 --seed 1 --out run --quiet";
    for line in [
        simulate,
        "decode --model model.json data.csv",
        fit,
        "summary run",
        "decode run",
        "forecast run --steps 9",
        "check run",
    ] {
        let mut command = Command::new(env!("CARGO_BIN_EXE_hmm"));
        command.current_dir(folder.0.path()).args(line.split(' '));
        let mut child = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
        drop(child.stdout.take());
        let output = child.wait_with_output().unwrap();
        assert!(output.status.success() && output.stderr.is_empty(), "{output:?}");
    }
}
