//! Lays out a model's blocks from its families and its terms.

use std::sync::Arc;

use super::block::{Block, Law};
use super::correlation::Correlation;
use super::design::Design;
use super::effects::{Effect, Effects};
use super::{ChannelTerms, Covariate, Model, Role, Slot, Terms};
use crate::family::{Link, Support};
use crate::{Error, Family};

/// The prior sd of the first coefficient of autoregressive noise. Later ones have less in proportion.
const NOISE_SD: f64 = 0.6;
/// The longest memory of either kind.
const LONGEST_MEMORY: usize = 100;

fn refuse<T>(cause: String) -> Result<T, Error> {
    Err(Error::Term(cause))
}

impl Covariate {
    fn effect(&self, prefix: &str, role: Role, reach: f64) -> Result<Effect, Error> {
        if !(self.centre.is_finite() && self.scale.is_finite() && self.scale > 0.0) {
            return refuse(format!("{:?} needs a finite centre and a positive scale", self.name));
        }
        let (name, sd) = (format!("{prefix}_{}", self.name), reach / self.scale);
        Ok(Effect { name, role, sd, leverage: self.scale, is_positive: false })
    }
}

fn chain_effects(
    covariates: &[Covariate],
    prefix: &str,
    role: fn(usize) -> Role,
) -> Result<Effects, Error> {
    let effect =
        |(index, covariate): (usize, &Covariate)| covariate.effect(prefix, role(index), 1.0);
    covariates.iter().enumerate().map(effect).collect::<Result<_, _>>().map(Effects)
}

/// Whether each of a family's coordinates is shared.
fn shared_coordinates(family: &dyn Family, shared: &[String]) -> Result<Vec<bool>, Error> {
    let (names, name) = (family.names(), family.name());
    if let Some(unknown) = shared.iter().find(|stem| names.iter().all(|name| name.stem != *stem)) {
        return refuse(format!("the {name} family has no parameter {unknown:?} to share"));
    }
    let flags: Vec<bool> =
        names.iter().map(|name| shared.iter().any(|stem| stem == name.stem)).collect();
    if shared.is_empty() || !flags.contains(&false) {
        return Ok(vec![!shared.is_empty(); family.dimension()]);
    }
    let mut typical = vec![0.0; names.len()];
    family.from_free(&vec![0.0; family.dimension()], &mut typical);
    match (0..flags.len()).find(|&index| flags[index] && family.marginal(index, &typical).is_none())
    {
        Some(tied) => {
            refuse(format!("the {name} family cannot share {:?} alone", names[tied].stem))
        }
        None => Ok(flags),
    }
}

/// A channel's coefficients in the order that [`Design`] expects, and whether each is shared.
fn channel_effects(
    family: &dyn Family,
    terms: &ChannelTerms,
    is_first_with_subjects: bool,
) -> Result<(Effects, Vec<bool>), Error> {
    let (name, is_real) = (family.name(), family.support() == Support::Real);
    let Some(link) = family.regression().map(|regression| regression.link()) else {
        return refuse(format!("the {name} family takes no covariates, memory or subject levels"));
    };
    if terms.offset.is_some() && (is_real || link != Link::LOG) {
        return refuse(format!("the {name} family takes no offset, which is for counts"));
    }
    if terms.noise.order > 0 && !is_real {
        return refuse(format!("the {name} family takes lags, but no autoregressive noise"));
    }
    if terms.lags.order.max(terms.noise.order) > LONGEST_MEMORY {
        return refuse(format!("memory reaches back at most {LONGEST_MEMORY} steps"));
    }
    let (reach, mut all) = (terms.reach(link), Vec::new());
    let scale = Error::check_positive("a channel's scale", terms.scale)?;
    let effect = |name, role, sd, leverage| Effect { name, role, sd, leverage, is_positive: false };
    for (index, slope) in terms.slopes.iter().enumerate() {
        all.push((slope.covariate.effect("slope", Role::Slope(index), reach)?, slope.is_shared));
    }
    for lag in 1..=terms.lags.order {
        // A value of a pair of outcomes is only 0 or 1, so its effect may be larger.
        let sd = if link == Link::Logit && !is_real { 1.0 / scale } else { 1.0 } / lag as f64;
        all.push((effect(format!("lag{lag}"), Role::Lag(lag), sd, scale), terms.lags.is_shared));
    }
    for lag in 1..=terms.noise.order {
        let sd = NOISE_SD / (lag as f64).sqrt();
        all.push((effect(format!("ar{lag}"), Role::Noise(lag), sd, scale), terms.noise.is_shared));
    }
    if terms.subjects {
        let spread = effect("subject_sd".into(), Role::Subjects, reach, 1.0);
        all.push((Effect { is_positive: is_first_with_subjects, ..spread }, true));
    }
    let (effects, shared) = all.into_iter().unzip();
    Ok((Effects(effects), shared))
}

impl Model {
    fn push(&mut self, law: Law, channel: Option<usize>, shared: Vec<bool>) -> &mut Block {
        let block = Block::new(self.blocks.last(), law, channel, shared);
        self.blocks.push_mut(block)
    }

    /// A model with this one's chain prior. The families' blocks come first, in the channels' order.
    pub(super) fn assemble(
        &self,
        families: Vec<Arc<dyn Family>>,
        mut terms: Terms,
    ) -> Result<Self, Error> {
        if terms.channels.is_empty() {
            terms.channels.resize(families.len(), ChannelTerms::default());
        }
        Error::check_size("sets of terms, one a channel", families.len(), terms.channels.len())?;
        if !terms.initial.is_empty() && !self.has_free_start() {
            return refuse("a stationary start takes no covariates of its own".into());
        }
        let mut model = Self { slots: Vec::new(), blocks: Vec::new(), ..self.clone() };
        for (channel, (family, own)) in families.into_iter().zip(&terms.channels).enumerate() {
            let shared = shared_coordinates(&*family, &own.shared)?;
            let block = model.push(Law::Family(family.clone()), Some(channel), shared);
            block.is_alone &= !own.shifts() && !terms.correlated.contains(&channel);
            let (parameters, coordinates) = (block.parameters(), block.coordinates());
            let statistics = block.statistics.clone();
            model.slots.push(Slot { family, parameters, coordinates, statistics, design: None });
        }
        let first_with_subjects = terms.channels.iter().position(|own| own.subjects);
        for (channel, own) in terms.channels.iter().enumerate().filter(|own| own.1.shifts()) {
            let family = model.slots[channel].family();
            let (effects, shared) =
                channel_effects(family, own, first_with_subjects == Some(channel))?;
            let block = model.push(Law::Effects(effects.clone()), Some(channel), shared);
            let (first, information) = (block.parameters.start, block.statistics.start);
            let location = model.slots[channel].parameters.start;
            let design = Design { terms: own.clone(), effects, location, first, information };
            model.slots[channel].design = Some(Arc::new(design));
        }
        model.correlate(&terms.correlated)?;
        if !terms.initial.is_empty() {
            let effects = chain_effects(&terms.initial, "initial", Role::InitialSlope)?;
            model.push(Law::Effects(effects), None, vec![false; terms.initial.len()]);
        }
        model.pair_effects =
            chain_effects(&terms.transition, "transition", Role::TransitionSlope)?.into();
        model.is_plain = terms.are_none();
        model.terms = Arc::new(terms);
        Ok(model)
    }

    fn correlate(&mut self, channels: &[usize]) -> Result<(), Error> {
        if channels.is_empty() {
            return Ok(());
        }
        let gaussian = |&channel: &usize| {
            let slot = self.slots.get(channel)?;
            // A blend keeps its family's name, but has parameters of its own.
            (slot.family.name() == "gaussian" && slot.parameters.len() == 2).then_some(slot)
        };
        let means: Option<Vec<usize>> =
            channels.iter().map(|channel| Some(gaussian(channel)?.parameters.start)).collect();
        let fits = (2..=Correlation::MAX_CHANNELS).contains(&channels.len())
            && channels.is_sorted_by(|a, b| a < b);
        let Some(means) = means.filter(|_| fits) else {
            return refuse(format!(
                "correlations need 2 to {} Gaussian channels",
                Correlation::MAX_CHANNELS
            ));
        };
        let floor = |&channel: &usize| {
            let mut narrowest = [0.0; 2];
            self.slots[channel].family.from_free(&[0.0, f64::NEG_INFINITY], &mut narrowest);
            narrowest[1]
        };
        let floors = channels.iter().map(floor).collect();
        let correlation =
            Correlation { channels: channels.to_vec(), means, floors, first: self.width() };
        let shared = vec![false; correlation.entries().count()];
        self.push(Law::Correlation(correlation), None, shared);
        Ok(())
    }
}
