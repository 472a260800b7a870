//! Chooses each channel's family, and checks its cells against it.

use hmm_core::family::Blend;

use super::cell::Key;
use super::column::{Gathered, PlaceOf, spelling_of};
use super::error::{listed, misuse, quoted, refuse};
use super::{
    ChannelSchema, DataOptions, FamilyChoice, FamilyKind, Message, Request, Result, TableError,
    Trials, levels, limits, number, suspects,
};

const NAME_THE_FAMILY: &str = "name the family, such as `family gaussian`";

/// Turns columns into channels.
pub(super) struct Coder<'a> {
    pub request: Request<'a>,
    pub place_of: PlaceOf<'a>,
    pub semicolons: bool,
    /// The trials of each cell, if a column gives them.
    pub trials: Option<&'a Gathered>,
}

impl Coder<'_> {
    /// Codes the cells of the channel at `channel_index`, in place.
    pub fn code(
        &self,
        column: &mut Gathered,
        channel_index: usize,
        name: &str,
        own_family: Option<FamilyChoice>,
    ) -> Result<ChannelSchema> {
        let options = self.request.options;
        column.check_decimal_marks(self.semicolons)?;
        // A model's other channels can still speak for new data.
        let may_be_empty = self.request.schema.is_some_and(|schema| schema.channels.len() > 1);
        if !may_be_empty && column.uses.is_empty() && column.numbers().next().is_none() {
            refuse!("{} has nothing but missing cells", column.title);
        }
        let given = own_family.or(options.family);
        let mut channel =
            match self.request.schema.and_then(|schema| schema.channels.get(channel_index)) {
                Some(saved) if given.is_some_and(|choice| !choice.admits(saved.family)) => {
                    misuse!("the model's channel {} is {}", quoted(&saved.name), saved.family)
                }
                Some(saved) => {
                    if given.is_none() && !saved.family.has_levels() {
                        suspects::check_missing_codes(column, self.place_of, NAME_THE_FAMILY)?;
                    }
                    saved.clone()
                }
                None => {
                    let family = match given {
                        Some(choice) => choice.base(),
                        None => self.infer_family(column, channel_index)?,
                    };
                    let levels = self.levels(column, family)?;
                    // A time is a surer sign that a row is data.
                    if family.has_levels()
                        && options.levels.is_empty()
                        && options.time.is_none()
                        && !options.as_is
                    {
                        suspects::check_remarks(column, self.place_of)?;
                    }
                    ChannelSchema { name: name.into(), family, levels, trials: None }
                }
            };
        if channel.family.has_levels() {
            levels::encode(column, channel.family, &channel.levels, self.place_of)?;
        } else {
            self.check_numbers(column, channel.family)?;
        }
        if channel.family.needs_trials() {
            channel.trials = self.check_trials(column, &channel)?;
        }
        Ok(channel)
    }

    /// Refuses options that no channel used: the user expects another model than this.
    pub fn check_all_used(&self, channels: &[ChannelSchema]) -> Result<()> {
        let options = self.request.options;
        if options.trials.is_some() && channels.iter().all(|channel| !channel.family.needs_trials())
        {
            misuse!("`trials` needs a binomial channel");
        }
        let has_them = |one: &ChannelSchema| {
            one.family.has_levels()
                && (self.request.schema.is_some() || one.levels == self.trimmed_levels())
        };
        if !options.levels.is_empty() && !channels.iter().any(has_them) {
            misuse!("`levels` needs a bernoulli or categorical channel with some of those labels");
        }
        Ok(())
    }

    fn trimmed_levels(&self) -> Vec<String> {
        self.request.options.levels.iter().map(|level| level.trim().into()).collect()
    }

    /// The levels given, unless this is one of several channels and has none of them.
    fn given_levels(&self, column: &Gathered) -> Option<Vec<String>> {
        let given = self.trimmed_levels();
        let is_given = |label: &String| given.iter().any(|level| Key::of(level) == Key::of(label));
        let has_some = || levels::distinct(column).is_ok_and(|labels| labels.iter().any(is_given));
        (!given.is_empty() && (self.request.options.values.len() < 2 || has_some()))
            .then_some(given)
    }

    fn infer_family(&self, column: &Gathered, channel_index: usize) -> Result<FamilyKind> {
        let options = self.request.options;
        let fractions = || !column.numbers().all(number::is_whole);
        let by_count = |levels: usize| {
            if levels == 2 { FamilyKind::BERNOULLI } else { FamilyKind::CATEGORICAL }
        };
        if let Some(given) = self.given_levels(column)
            && (options.values.len() < 2 || !fractions())
        {
            return Ok(by_count(given.len()));
        }
        if !column.uses.is_empty() {
            return self.count_text_labels(column).map(by_count);
        }
        if options.trials.is_some() && options.values.len() < 2 {
            return Ok(FamilyKind::BINOMIAL);
        }
        if levels::binary(column).is_some() {
            return Ok(FamilyKind::BERNOULLI);
        }
        suspects::check_missing_codes(column, self.place_of, NAME_THE_FAMILY)?;
        if fractions() {
            return Ok(FamilyKind::GAUSSIAN);
        }
        let title = &column.title;
        let mut message =
            Message::from(format!("{title} has whole numbers, which several families could fit."));
        for (case, family) in [
            ("For counts", FamilyChoice::Count),
            ("For measurements", FamilyChoice::Real),
            ("For categories", FamilyKind::CATEGORICAL.into()),
            ("For successes out of N trials", FamilyKind::BINOMIAL.into()),
        ] {
            let choose =
                |options: &mut DataOptions| *options.choice_mut(channel_index) = Some(family);
            message = message.then(self.request.suggest(case, choose));
        }
        Err(TableError::Data(message.then(Message::marked(" `trials N`"))))
    }

    /// The number of labels, if the column is plainly one of labels.
    fn count_text_labels(&self, column: &Gathered) -> Result<usize> {
        const REMEDY: &str = "If these are categories, use `family categorical`";
        let numbers = column.numbers().count();
        if numbers >= column.uses.iter().sum() {
            self.check_no_text(column)?;
        }
        if let Some(cell) = column.cite_first(self.place_of, |cell| !cell.is_nan()) {
            let text = quoted(column.spellings.names.at(0));
            refuse!(
                "{cell} among text such as {text}; correct it, or name it with `missing`. {REMEDY}"
            );
        }
        suspects::check_placeholders(column, self.place_of, REMEDY)?;
        let labels = levels::distinct(column)?;
        let numeric = |label: &&String| {
            let rest = label.trim_start_matches(['-', '+', '(', '$', '€', '£', '¥', '.', ' ']);
            rest.starts_with(char::is_numeric)
        };
        if 2 * labels.iter().filter(numeric).count() > labels.len() {
            let cell = column.cite_first(self.place_of, is_text).unwrap_or_default();
            refuse!(
                "{cell}, which is not a plain number; remove units and symbols, and separate \
                 cells with commas, semicolons or tabs. {REMEDY}"
            );
        }
        if labels.len() > limits::INFERRED_CATEGORIES {
            refuse!(
                "{} has {} different labels, over {}. {REMEDY}",
                column.title,
                labels.len(),
                limits::INFERRED_CATEGORIES
            );
        }
        Ok(labels.len())
    }

    fn levels(&self, column: &Gathered, family: FamilyKind) -> Result<Vec<String>> {
        if !family.has_levels() {
            return Ok(Vec::new());
        }
        if let Some(given) = self.given_levels(column) {
            return Ok(given);
        }
        if family.is_binary()
            && let Some(levels) = levels::binary(column)
        {
            return Ok(levels);
        }
        let labels = levels::distinct(column)?;
        let numeric =
            labels.iter().filter(|label| matches!(Key::of(label), Key::Number(_))).count();
        if numeric > 0 && (column.uses == [1] || (family.is_binary() && labels.len() > 2)) {
            self.check_no_text(column)?;
        }
        if labels.len() == 1 {
            refuse!(
                "{} has the one label {}; name all with `levels`",
                column.title,
                listed(&labels)
            );
        }
        if family.is_binary() && labels.len() > 2 {
            refuse!(
                "{} is to be bernoulli but has {} labels: {}; use `missing`, or the categorical family",
                column.title,
                labels.len(),
                listed(&labels)
            );
        }
        Ok(labels)
    }

    fn check_no_text(&self, column: &Gathered) -> Result<()> {
        if !column.uses.is_empty()
            && let Some(cell) = column.cite_first(self.place_of, is_text)
        {
            refuse!(
                "{cell}, which is not a number; correct it, name it with `missing`, or if it is a \
                 category list them all with `levels`"
            );
        }
        Ok(())
    }

    fn check_numbers(&self, column: &Gathered, family: FamilyKind) -> Result<()> {
        self.check_no_text(column)?;
        if family.is_real() {
            if let Some(cell) = column.cite_first(self.place_of, |x| x.abs() > limits::MAGNITUDE) {
                refuse!("{cell}, past the limit of {:e}; rescale the column", limits::MAGNITUDE);
            }
            return self.check_bounds(column, family);
        }
        let faulty = |cell: f64| !cell.is_nan() && !number::is_count(cell, limits::COUNT);
        if let Some(cell) = column.cite_first(self.place_of, faulty) {
            refuse!(
                "{cell}, but a {family} count is a whole number from 0 to {}; correct it, or name \
                 it with `missing`",
                limits::COUNT
            );
        }
        Ok(())
    }

    fn check_bounds(&self, column: &Gathered, kind: FamilyKind) -> Result<()> {
        let family = kind.specimen();
        let (has_zeros, [low, high]) = (Blend::takes_zeros(family), family.bounds());
        let is_outside = |x: f64| !(x.is_nan() || family.supports(x, 1.0) || has_zeros && x == 0.0);
        let Some(cell) = column.cite_first(self.place_of, is_outside) else { return Ok(()) };
        let range = match family.period() {
            Some(360.0) => "an angle within 360 degrees of 0".into(),
            Some(_) => "an angle within 2π radians of 0 (for degrees, use vonmises_degrees)".into(),
            None if has_zeros => "0 or positive".into(),
            None => format!("strictly between {low} and {high}"),
        };
        refuse!("{cell}, but a {kind} value is {range}; correct it, or name it with `missing`")
    }

    /// Checks that no count is above its trials, and returns the trials if they are fixed.
    fn check_trials(&self, column: &Gathered, channel: &ChannelSchema) -> Result<Option<u64>> {
        let fixed = match self.request.options.trials {
            Some(Trials::Fixed(trials)) => Some(trials),
            Some(Trials::Column(_)) => None,
            None if channel.trials.is_some() => channel.trials,
            None => misuse!("a binomial channel needs `trials`, with a column or a number"),
        };
        if let Some(trials) = self.trials {
            trials.check_decimal_marks(self.semicolons)?;
            self.check_numbers(trials, channel.family)?;
        }
        for (index, &count) in column.cells.iter().enumerate().filter(|cell| !cell.1.is_nan()) {
            let trials = self.trials.map_or(fixed.unwrap_or(0) as f64, |all| all.cells[index]);
            if trials.is_nan() {
                refuse!("{}, but its trials are missing", column.cite(index, self.place_of));
            }
            if count > trials {
                refuse!("{}, more than its {trials} trials", column.cite(index, self.place_of));
            }
        }
        Ok(fixed)
    }
}

fn is_text(cell: f64) -> bool {
    spelling_of(cell).is_some()
}

/// A channel of the panel. `trials` gives a column of trials in the order of `values`.
pub(super) fn channel(
    schema: &ChannelSchema,
    values: Vec<f64>,
    trials: Option<&[f64]>,
) -> Result<hmm_core::Channel> {
    if !schema.family.needs_trials() {
        return Ok(hmm_core::Channel::new(values));
    }
    let mut all = limits::room_for(values.len())?;
    all.extend(trials.unwrap_or_default().iter().map(|trials| trials.max(0.0)));
    all.resize(values.len(), schema.trials.unwrap_or(0) as f64);
    Ok(hmm_core::Channel::with_trials(values, all)?)
}
