//! Gives each term that was asked for to the channels that can take it.

use std::ops::Range;

use hmm_core::family::{Link, Support};
use hmm_core::{ChannelTerms, Covariate, Family, Memory, Model, Slope, Terms};
use hmm_data::{Coding, CovariateSchema, Dataset, Message};

use super::words::only_regressors;
use super::{ForChannel, TermOptions, identification};
use crate::Failure;

/// The largest share of a channel's values that memory may cost. Two waves with one lag cost a half.
const MOST_REGRESSORS: f64 = 0.9;

/// Which families can take a term, as a test and in words.
#[derive(Clone, Copy)]
pub struct Needs {
    test: fn(&dyn Family) -> bool,
    pub words: &'static str,
}

impl Needs {
    pub fn is_met_by(self, family: &dyn Family) -> bool {
        (self.test)(family)
    }
}

pub const A_MEAN: Needs = Needs {
    test: |family| family.regression().is_some(),
    words: "a channel with a mean, not of categories or angles",
};
pub const REAL_VALUES: Needs = Needs {
    test: |family| family.regression().is_some() && family.support() == Support::Real,
    words: "a channel of real values that are not angles",
};
const COUNTS: Needs = Needs {
    test: |family| {
        family.support() == Support::Counts
            && family.regression().is_some_and(|own| own.link() == Link::LOG)
    },
    words: "a channel of counts with no trials",
};

fn misuse<T>(marked: String) -> Result<T, Failure> {
    Err(Failure::Usage(Message::marked(&marked)))
}

/// The terms to add to `plain`, which is the model of `data` without any.
pub fn resolve(
    options: &TermOptions,
    correlated: Vec<usize>,
    plain: &Model,
    data: &Dataset,
) -> Result<Terms, Failure> {
    let mut builder = Builder { plain, data, terms: Terms { correlated, ..plain.terms().clone() } };
    builder.add_memory("lags", &options.lags, A_MEAN, |own| &mut own.lags)?;
    builder.add_memory("ar", &options.ar, REAL_VALUES, |own| &mut own.noise)?;
    builder.add_subjects(&options.subjects)?;
    builder.add_chain_covariates(&options.transition_on, &options.initial_on)?;
    builder.add_slopes(&options.emission_on)?;
    builder.add_offsets(&options.offset)?;
    for shared in &options.shared {
        shared.names().try_for_each(|name| builder.share(shared.channel.as_deref(), name))?;
    }
    builder.check_memory()?;
    Ok(builder.finish())
}

struct Builder<'a> {
    plain: &'a Model,
    data: &'a Dataset,
    terms: Terms,
}

impl Builder<'_> {
    /// The channel of this name, or all of them.
    fn channels(&self, option: &str, name: Option<&str>) -> Result<Vec<usize>, Failure> {
        let names: Vec<&str> = self.data.schema.channels.iter().map(|one| &one.name[..]).collect();
        let Some(name) = name else { return Ok((0..names.len()).collect()) };
        let exact = names.iter().position(|&other| other == name);
        let alike = || names.iter().position(|other| other.to_lowercase() == name.to_lowercase());
        match exact.or_else(alike) {
            Some(channel) => Ok(vec![channel]),
            None => misuse(format!("`{option}` names {name:?}, but the channels are {names:?}")),
        }
    }

    /// Those of them that can take a term, of which there must be some.
    fn takers(
        &self,
        option: &str,
        name: Option<&str>,
        needs: Needs,
    ) -> Result<Vec<usize>, Failure> {
        let mut channels = self.channels(option, name)?;
        let (first, family) = (channels[0], |channel: usize| self.plain.slots()[channel].family());
        channels.retain(|&channel| needs.is_met_by(family(channel)));
        if channels.is_empty() {
            let (name, family) = (&self.data.schema.channels[first].name, family(first).name());
            return misuse(format!("`{option}` needs {}, but {name:?} is {family}", needs.words));
        }
        Ok(channels)
    }

    /// An order for one channel overrides one for all, and a later one an earlier.
    fn add_memory(
        &mut self,
        option: &str,
        orders: &[ForChannel<usize>],
        needs: Needs,
        memory: fn(&mut ChannelTerms) -> &mut Memory,
    ) -> Result<(), Failure> {
        let mut orders: Vec<_> = orders.iter().collect();
        orders.sort_by_key(|order| order.channel.is_some());
        for order in orders {
            for channel in self.takers(option, order.channel.as_deref(), needs)? {
                memory(&mut self.terms.channels[channel]).order = order.value;
            }
        }
        Ok(())
    }

    fn add_subjects(&mut self, names: &[String]) -> Result<(), Failure> {
        for name in names {
            for channel in self.takers("subjects", Some(name.trim()), A_MEAN)? {
                self.terms.channels[channel].subjects = true;
            }
        }
        if self.terms.has_subjects() && self.data.counts().sequences < 2 {
            return Err(Failure::Data(Message::marked(
                "subject levels need several sequences, but all rows form one; name the column that \
                 tells them apart with `id`",
            )));
        }
        Ok(())
    }

    /// The covariate of this name, and the places of its columns among the panel's.
    fn covariate(&self, name: &str) -> Result<(&CovariateSchema, Range<usize>), Failure> {
        let mut all = self.data.schema.covariate_places().into_iter();
        let found = all.find(|(covariate, _)| covariate.name == name.trim());
        found.ok_or_else(|| {
            Failure::usage(format!("the data were read without the covariate {name:?}"))
        })
    }

    /// The columns of the covariates with these names, if the steps that `is_used` picks identify them.
    fn covariates<'n>(
        &self,
        names: impl IntoIterator<Item = &'n str>,
        purpose: &str,
        is_used: impl Fn(&Range<usize>, usize) -> bool,
    ) -> Result<Vec<Covariate>, Failure> {
        let mut places = Vec::new();
        for name in names {
            let (_, own) = self.covariate(name)?;
            if !places.contains(&own.start) {
                places.extend(own);
            }
        }
        identification::check(self.data, &places, purpose, is_used)?;
        let names = self.data.schema.covariate_names();
        let of_place = |place: usize| Ok(Covariate::of(&self.data.panel, place, &names[place])?);
        places.into_iter().map(of_place).collect()
    }

    fn add_chain_covariates(
        &mut self,
        of_moves: &[String],
        of_start: &[String],
    ) -> Result<(), Failure> {
        let is_free = self.plain.has_free_start();
        if !is_free && !of_start.is_empty() {
            return misuse("`initial_on` does not go with `initial stationary`".into());
        }
        // A stationary start rests on the first row that is more than a regressor.
        let skipped = if is_free { 1 } else { self.terms.memory() };
        let governs = |span: &Range<usize>, step| step >= span.start + skipped;
        self.terms.transition =
            self.covariates(of_moves.iter().map(String::as_str), "the transitions", governs)?;
        let opens = |span: &Range<usize>, step| step == span.start;
        self.terms.initial =
            self.covariates(of_start.iter().map(String::as_str), "the first state", opens)?;
        Ok(())
    }

    fn add_slopes(&mut self, lists: &[ForChannel<String>]) -> Result<(), Failure> {
        let mut names = vec![Vec::new(); self.terms.channels.len()];
        for list in lists {
            for channel in self.takers("emission_on", list.channel.as_deref(), A_MEAN)? {
                names[channel].extend(list.names());
            }
        }
        for (channel, names) in names.into_iter().enumerate() {
            let (values, skipped) = (
                self.data.panel.channels()[channel].values(),
                self.terms.channels[channel].lags.order,
            );
            let is_seen = |span: &Range<usize>, step: usize| {
                step >= span.start + skipped && !values[step].is_nan()
            };
            let purpose = format!("{:?}", self.data.schema.channels[channel].name);
            let covariates = self.covariates(names, &purpose, is_seen)?.into_iter();
            let slopes = covariates.map(|covariate| Slope { covariate, is_shared: false });
            self.terms.channels[channel].slopes = slopes.collect();
        }
        Ok(())
    }

    fn add_offsets(&mut self, offsets: &[ForChannel<String>]) -> Result<(), Failure> {
        for ForChannel { channel, value } in offsets {
            let (covariate, places) = self.covariate(value)?;
            if covariate.coding != Coding::Plain {
                return misuse(format!(
                    "`offset` needs a column of numbers, which {value:?} is not"
                ));
            }
            for channel in self.takers("offset", channel.as_deref(), COUNTS)? {
                if self.terms.channels[channel].offset.replace(places.start).is_some() {
                    let name = &self.data.schema.channels[channel].name;
                    return misuse(format!("`offset` is given twice for {name:?}"));
                }
            }
        }
        Ok(())
    }

    fn share(&mut self, channel: Option<&str>, name: &str) -> Result<(), Failure> {
        let mut offered: Vec<String> = Vec::new();
        for channel in self.channels("shared", channel)? {
            let own = &mut self.terms.channels[channel];
            for stem in self.plain.slots()[channel].family().names().iter().map(|own| own.stem) {
                if stem == name && !own.shared.iter().any(|shared| shared == name) {
                    own.shared.push(name.into());
                    own.shared.sort();
                }
                offered.push(stem.into());
            }
            for slope in &mut own.slopes {
                let whole = &self.data.schema.covariate_at(slope.covariate.column).name;
                let words = [
                    "slopes".into(),
                    format!("slope_{whole}"),
                    format!("slope_{}", slope.covariate.name),
                ];
                slope.is_shared |= words.iter().any(|word| word == name);
                offered.extend(words);
            }
            for (word, memory) in [("lag", &mut own.lags), ("ar", &mut own.noise)] {
                if memory.order > 0 {
                    memory.is_shared |= name == word;
                    offered.push(word.into());
                }
            }
        }
        if offered.iter().any(|other| other == name) {
            return Ok(());
        }
        offered.sort();
        offered.dedup();
        misuse(format!("`shared` names {name:?}, but what can be shared here is {offered:?}"))
    }

    /// Refuses memory that turns most of a channel's values into regressors, as where gaps are many.
    fn check_memory(&self) -> Result<(), Failure> {
        for (channel, own) in self.terms.channels.iter().enumerate() {
            let family = self.plain.slots()[channel].family();
            let [lost, all] = [own.memory(), usize::MAX]
                .map(|steps| only_regressors(self.data, channel, family, steps));
            if lost as f64 > MOST_REGRESSORS * all as f64 {
                return Err(Failure::data(format!(
                    "{lost} of the {all} values of {:?} lack the {} before them that memory needs, so \
                     they could not be fitted; shorten the memory, or leave it out",
                    self.data.schema.channels[channel].name,
                    own.memory()
                )));
            }
        }
        Ok(())
    }

    fn finish(mut self) -> Terms {
        for (channel, own) in self.terms.channels.iter_mut().enumerate() {
            if own.shifts() {
                let family = self.plain.slots()[channel].family();
                let of_data = ChannelTerms::for_data(&self.data.panel, channel, family);
                (own.centre, own.scale) = (of_data.centre, of_data.scale);
            }
        }
        // A plain model saves no terms, and must equal itself when it is read again.
        if self.terms.are_none() { Terms::default() } else { self.terms }
    }
}
