//! Commands to paste into a shell.

use std::path::Path;

use super::terminal::is_obeyed;

/// Words as one line.
pub fn command_line(words: &[impl AsRef<str>]) -> String {
    words.iter().map(|word| quote(word.as_ref())).collect::<Vec<_>>().join(" ")
}

/// A path as a word that cannot be taken for an option. `-` alone stays standard input.
pub fn path_word(path: impl AsRef<Path>) -> String {
    let path = path.as_ref().to_string_lossy();
    if path.starts_with('-') && path != "-" { format!("./{path}") } else { path.into() }
}

/// The words that give an option its value, joined if the value could be taken for an option.
pub fn option_words(option: &str, value: &str) -> Vec<String> {
    match value.starts_with('-') {
        true => vec![format!("{option}={value}")],
        false => vec![option.into(), value.into()],
    }
}

fn quote(word: &str) -> String {
    if !word.contains(is_obeyed) {
        return shlex::try_quote(word).expect("the word has no NUL").into();
    }
    // Only $'...' can spell a control character without holding one.
    let spell = |character: char| match character {
        '\'' | '\\' => format!("\\{character}"),
        _ if is_obeyed(character) => {
            character.to_string().bytes().map(|byte| format!("\\{byte:03o}")).collect()
        }
        _ => character.into(),
    };
    format!("$'{}'", word.chars().map(spell).collect::<String>())
}
