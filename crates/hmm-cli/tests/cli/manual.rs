//! The commands that the README and the tutorial show must work as they stand.

use std::fs;

use crate::support::{Folder, in_repository};

/// The arguments of each `hmm` command in a page's code blocks.
fn commands(page: &str) -> Vec<Vec<String>> {
    let code = page.split("```").skip(1).step_by(2).collect::<String>().replace("\\\n", "");
    let arguments = |line: &str| {
        let line = line.trim_start().trim_start_matches("$ ");
        let rest = line.strip_prefix("hmm ").or(line.strip_prefix("cargo run --release -- "))?;
        Some(shlex::split(rest).unwrap())
    };
    code.lines().filter_map(arguments).collect()
}

/// Runs a page's commands in order, beside a copy of the examples.
fn follow(page: &str) {
    let folder = Folder::with_examples();
    fs::create_dir(folder.path("examples")).unwrap();
    for entry in fs::read_dir(in_repository("examples")).unwrap().map(Result::unwrap) {
        fs::copy(entry.path(), folder.path("examples").join(entry.file_name())).unwrap();
    }
    let commands = commands(&fs::read_to_string(in_repository(page)).unwrap());
    assert!(!commands.is_empty(), "{page} has no commands");
    for words in commands {
        let end = words.iter().position(|word| word == ">" || word == "|").unwrap_or(words.len());
        let outcome = folder.hmm("").args(&words[..end]).assert().success();
        if let [sign, file] = &words[end..]
            && sign == ">"
        {
            folder.write(file, &outcome.get_output().stdout);
        }
    }
}

#[test]
fn the_readme_can_be_followed() {
    follow("README.md");
}

#[test]
fn the_tutorial_can_be_followed() {
    follow("docs/tutorial.md");
}
