//! Commands to paste into a shell.

use hmm_data::text::is_obeyed;

/// Words as one line.
pub fn command_line(words: &[impl AsRef<str>]) -> String {
    words.iter().map(|word| quote(word.as_ref())).collect::<Vec<_>>().join(" ")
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
