//! A form that is decisively better than the one that the user fixed.

use hmm_data::{DataOptions, FamilyChoice, FamilyKind};
use serde::{Deserialize, Serialize};

use super::name::{Departure, spelled};
use crate::shell;

/// The options that belong to one run and not to its question, with a value and without.
const OF_THE_RUN: [&str; 3] = ["out", "threads", "max-time"];
const FLAGS_OF_THE_RUN: [&str; 3] = ["force", "json", "quiet"];

/// A form that is decisively better than the one that was fitted.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Rival {
    /// Its departures.
    pub form: Vec<Departure>,
    /// Its log evidence less the fitted form's, good to a few nats.
    pub log_bayes_factor: f64,
    /// Its most probable K.
    pub selected: usize,
    /// The command that fits it, if a command line asked for the run.
    pub command: Option<String>,
}

/// How the search for a rival ended.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub enum Screening {
    /// There is none, or none was sought.
    #[default]
    Clear,
    CutShort,
    Found(Rival),
}

impl Screening {
    pub fn rival(&self) -> Option<&Rival> {
        if let Self::Found(rival) = self { Some(rival) } else { None }
    }
}

impl Rival {
    /// Makes its command from the `words` of the fit's own. A named family gives way to its kind where the
    /// rival's `families` have another.
    pub(crate) fn spell(
        &mut self,
        words: &[String],
        options: &DataOptions,
        families: &[FamilyKind],
    ) {
        let mut freed = options.clone();
        for (channel, &family) in families.iter().enumerate() {
            if options.choice(channel).is_some_and(|choice| !choice.admits(family)) {
                *freed.choice_mut(channel) = FamilyChoice::kind_of(family);
            }
        }
        let (mut dropped, mut added) = ([&OF_THE_RUN[..], &["form"]].concat(), Vec::new());
        if freed != *options {
            let of_channels = ["value", "family"];
            dropped.extend(of_channels);
            for option in freed.named_options() {
                if let Some(value) = option.value.filter(|_| of_channels.contains(&&*option.name)) {
                    added.extend(shell::option_words(&format!("--{}", option.name), &value));
                }
            }
        }
        added.extend(shell::option_words("--form", &spelled(&self.form)));
        self.command = (!words.is_empty()).then(|| {
            shell::command_line(&shell::edited(words, &dropped, &FLAGS_OF_THE_RUN, added))
        });
    }
}
