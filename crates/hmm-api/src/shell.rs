//! Commands to paste into a shell.

use hmm_data::text::is_obeyed;

/// Words as one line.
pub fn command_line(words: &[impl AsRef<str>]) -> String {
    words.iter().map(|word| quote(word.as_ref())).collect::<Vec<_>>().join(" ")
}

/// The words that give an option its value, joined if the value could be taken for an option.
pub fn option_words(option: &str, value: &str) -> Vec<String> {
    match value.starts_with('-') {
        true => vec![format!("{option}={value}")],
        false => vec![option.into(), value.into()],
    }
}

/// A command's words without some `options` that take a value and some `flags`, and with others `added`.
pub(crate) fn edited(
    words: &[String],
    options: &[&str],
    flags: &[&str],
    added: Vec<String>,
) -> Vec<String> {
    let end_of_options = words.iter().position(|word| word == "--").unwrap_or(words.len());
    let (mut kept, mut rest) = (Vec::new(), words[..end_of_options].iter());
    while let Some(word) = rest.next() {
        let name = word.strip_prefix("--").unwrap_or_default();
        let is_joined = name.split_once('=').is_some_and(|(name, _)| options.contains(&name));
        if options.contains(&name) {
            rest.next();
        } else if !is_joined && !flags.contains(&name) {
            kept.push(word.clone());
        }
    }
    [kept, added, words[end_of_options..].to_vec()].concat()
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
