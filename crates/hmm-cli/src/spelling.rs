//! Remedies as the command line spells them.

use std::path::Path;

use clap::Args;
use clap::parser::ValueSource;
use hmm_api::shell::{command_line, option_words};
use hmm_api::{DataOptions, Message, NamedOption, Remedy};

/// A message that offers no other data options.
pub fn worded(message: &Message) -> String {
    message.worded(|remedy| spell(remedy, &[]))
}

/// Other data options go after the words of `repeat`.
pub fn spell(remedy: &Remedy, repeat: &[String]) -> String {
    let option = |name: &str| format!("--{}", name.replace('_', "-"));
    match remedy {
        Remedy::Set(NamedOption { name, value: None }) => option(name),
        Remedy::Set(NamedOption { name, value: Some(value) }) if value.contains('%') => {
            format!("{} '{value}'", option(name))
        }
        Remedy::Set(NamedOption { name, value: Some(value) }) => {
            format!("{} {value}", option(name))
        }
        Remedy::Reread(options) => {
            let mut words = repeat.to_vec();
            for NamedOption { name, value } in options {
                match value {
                    Some(value) => words.extend(option_words(&option(name), value)),
                    None => words.push(option(name)),
                }
            }
            command_line(&words)
        }
        Remedy::Resume(folder) => {
            command_line(&["hmm", "resume", &folder.as_ref().map_or("RUN".into(), path_word)])
        }
    }
}

/// The words of this process's command line, less its data options.
pub fn without_data_options(all: clap::Command) -> Vec<String> {
    let of_data = DataOptions::augment_args(clap::Command::new("data"));
    let matches = all.clone().get_matches();
    let (name, given) = matches.subcommand().expect("the parser requires one");
    let mut words = vec!["hmm".into(), name.into()];
    for argument in all.find_subcommand(name).into_iter().flat_map(clap::Command::get_arguments) {
        let id = argument.get_id();
        if given.value_source(id.as_str()) != Some(ValueSource::CommandLine)
            || of_data.get_arguments().any(|other| other.get_id() == id)
        {
            continue;
        }
        for value in given.get_raw(id.as_str()).into_iter().flatten() {
            match argument.get_long().map(|long| format!("--{long}")) {
                None => words.push(path_word(value)),
                Some(flag) if !argument.get_action().takes_values() => words.push(flag),
                Some(option) => words.extend(option_words(&option, &value.to_string_lossy())),
            }
        }
    }
    words
}

/// A path as a word that cannot be taken for an option. `-` alone stays standard input.
fn path_word(path: impl AsRef<Path>) -> String {
    let path = path.as_ref().to_string_lossy();
    if path.starts_with('-') && path != "-" { format!("./{path}") } else { path.into() }
}
