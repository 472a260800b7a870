//! Names that start with a dash, or hold control characters.

use std::path::Path;
use std::process::{Command, Output};

use crate::support::{Folder, coin};

/// It clears the screen, rings, returns the carriage, and has what a shell's quotes must mind.
const UNRULY: &str = "a\u{1b}[2J\u{7}\r\u{9b}\u{202e}'\\1";
const COUNTS: &str = "1,3\n2,0\n3,7\n4,2\n";

/// Runs a line as if it were pasted into Bash.
fn paste(folder: &Folder, line: &str) -> Output {
    let programs = Path::new(env!("CARGO_BIN_EXE_hmm")).parent().unwrap().display();
    let path = format!("{programs}:{}", std::env::var("PATH").unwrap());
    let mut bash = Command::new("bash");
    bash.current_dir(folder.path("")).env("PATH", path).args(["-c", line]).output().unwrap()
}

/// All that was printed, which must hold nothing that a terminal obeys but line ends.
fn printed(output: &Output) -> String {
    let text = String::from_utf8([&output.stdout[..], &output.stderr].concat()).unwrap();
    assert!(!text.contains(['\u{1b}', '\u{7}', '\r', '\u{9b}', '\u{202e}']), "{text:?}");
    text
}

/// The first command that a message offers.
fn offered(message: &str, command: &str) -> String {
    let start = message.find(command).unwrap_or_else(|| panic!("no {command} in {message}"));
    message[start..].lines().next().unwrap().into()
}

#[test]
fn offered_commands_work_whatever_the_names() {
    for name in ["-x", "--force", "-1 2", UNRULY] {
        let (folder, file) = (Folder::with_model(&coin()), format!("{name}.csv"));
        folder.write(&file, format!("\"{name}t\",\"{name}\"\n{COUNTS}"));
        let mut fit = folder.hmm("fit --states 1 --draws 20 --seed 1");
        fit.args(
            ["time", "value", "prior", "out"]
                .into_iter()
                .zip(["t", "", "=2,1", ""])
                .map(|(option, ending)| format!("--{option}={name}{ending}")),
        );
        let question = printed(&fit.args(["--", &file]).output().unwrap());

        let fitted = paste(&folder, &offered(&question, "hmm fit"));
        let answer = printed(&fitted);
        assert_eq!(fitted.status.code(), Some(3), "{answer}");
        assert!(folder.path(name).join("summary.json").exists());

        let resumed = paste(&folder, &offered(&answer, "hmm resume"));
        assert!(printed(&resumed).starts_with("Converged"), "{resumed:?}");
    }
}

#[test]
fn messages_and_tables_escape_control_characters() {
    let folder = Folder::with_model(&coin());
    folder.write("data.csv", format!("a,\"{UNRULY}\"\n{COUNTS}"));
    let fit = "fit data.csv --family poisson --states 1 --seed 1 --value a --value";
    for line in [fit, "fit", "summary", "simulate --length 1 --model"] {
        let text = printed(&folder.hmm(line).arg(UNRULY).output().unwrap());
        assert!(text.contains(r"a\u{1b}[2J\u{7}\r\u{9b}\u{202e}"), "{line}: {text}");
    }
    let mut misused = folder.hmm("fit data.csv --states");
    let misused = misused.arg(UNRULY).env("CLICOLOR_FORCE", "1").assert().code(2);
    assert!(printed(misused.get_output()).contains("invalid value"));
}

#[cfg(target_os = "linux")]
#[test]
fn ids_are_escaped_on_a_terminal_and_exact_in_a_pipe() {
    let folder = Folder::with_model(&coin());
    folder.write("data.csv", "id,y\na\u{1b}[2J,1\n");
    let decode = "decode --model model.json data.csv";
    assert!(folder.output(decode).contains("\na\u{1b}[2J,1,"));
    let on_terminal = paste(&folder, &format!("script --quiet --command 'hmm {decode}' screen"));
    assert!(String::from_utf8(on_terminal.stdout).unwrap().contains("\na\\u{1b}[2J,1,"));
}
