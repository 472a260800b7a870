//! The log density of all channels in a run of cells, and what it says about the parameters.

use std::ops::Range;

use super::design::{Design, Shift};
use super::{Model, Role, Slot};
use crate::family::Regression;
use crate::simd::{combine, dots, on_vectors};
use crate::{Channel, Counts, Parameters};

/// A run of the cells of [prepared](Model::prepare) channels.
#[derive(Clone)]
pub(crate) struct Stretch<'a> {
    pub channels: &'a [Channel],
    pub cells: Range<usize>,
    /// The level of each cell's subject; empty if there are none.
    pub levels: &'a [f64],
}

impl Slot {
    /// What shifts its mean, if anything does.
    pub(super) fn regression(&self) -> Option<(&Design, &dyn Regression)> {
        Some((self.design.as_deref()?, self.family.regression()?))
    }
}

impl Stretch<'_> {
    /// The shift of each cell of a channel; empty if it has no design.
    fn shifts(&self, slot: &Slot, channel: &Channel, history: &[&[f64]]) -> Vec<f64> {
        let Some((design, regression)) = slot.regression() else { return Vec::new() };
        let Shift { constant, level, regressors } = design.shift(regression.link(), history);
        let mut shifts = vec![0.0; self.cells.len()];
        combine(constant, &regressors, channel.regressors(), self.cells.start, &mut shifts);
        on_vectors(
            #[inline(always)]
            || shifts.iter_mut().zip(self.levels).for_each(|(shift, own)| *shift += level * own),
        );
        shifts
    }

    fn all_shifts(&self, model: &Model, history: &[&[f64]]) -> Vec<Vec<f64>> {
        let channels = model.slots.iter().zip(self.channels);
        channels.map(|(slot, channel)| self.shifts(slot, channel, history)).collect()
    }

    /// The values of some channels, less their shifts.
    fn unshifted(&self, channels: &[usize], shifts: &[Vec<f64>]) -> Vec<Vec<f64>> {
        let of_channel = |&channel: &usize| {
            let mut values = self.channels[channel].values()[self.cells.clone()].to_vec();
            values.iter_mut().zip(&shifts[channel]).for_each(|(value, shift)| *value -= shift);
            values
        };
        channels.iter().map(of_channel).collect()
    }
}

fn emissions<'a>(parameters: &'a Parameters, history: &[usize]) -> Vec<&'a [f64]> {
    history.iter().map(|&state| parameters.emission(state)).collect()
}

impl Model {
    /// The least change in a subject's level that moves some state by the spread of its values.
    pub(crate) fn level_resolution(&self, parameters: &Parameters) -> f64 {
        let mut sharpest = 0.0_f64;
        for emission in (0..parameters.states()).map(|state| parameters.emission(state)) {
            let mut information = 0.0;
            for slot in &self.slots {
                let Some((design, regression)) = slot.regression() else { continue };
                let spread = design.shift(regression.link(), &[emission]).level;
                information += (spread / regression.stray(&emission[slot.parameters()])).powi(2);
            }
            sharpest = sharpest.max(information);
        }
        sharpest.sqrt().recip()
    }

    /// Adds each cell's log density, less its constant. `history` has the present state, and then as
    /// many before it as the [order of the noise](super::Terms::noise_order).
    pub(crate) fn add_log_density(
        &self,
        parameters: &Parameters,
        history: &[usize],
        stretch: &Stretch<'_>,
        out: &mut [f64],
    ) {
        let emission = parameters.emission(history[0]);
        let shifts = if self.is_plain {
            Vec::new()
        } else {
            stretch.all_shifts(self, &emissions(parameters, history))
        };
        for (index, (slot, channel)) in self.slots.iter().zip(stretch.channels).enumerate() {
            let (own, cells) = (&emission[slot.parameters()], channel.cells(stretch.cells.clone()));
            match slot.regression() {
                Some((_, shifted)) => {
                    shifted.add_shifted_log_density(own, cells, &shifts[index], out)
                }
                None => slot.family.add_log_density(own, cells, out),
            }
        }
        if let Some((correlation, _)) = self.correlation() {
            let values = stretch.unshifted(&correlation.channels, &shifts);
            correlation.add_log_density(emission, &values, out);
        }
    }

    /// Adds the cells, each with its weight in this `history`, to the statistics.
    pub(crate) fn accumulate(
        &self,
        parameters: &Parameters,
        history: &[usize],
        stretch: &Stretch<'_>,
        weights: &[f64],
        counts: &mut Counts,
    ) {
        let (state, size) = (history[0], self.statistics());
        let (emission, sums) =
            (parameters.emission(state), &mut counts.statistics[state * size..][..size]);
        for (slot, channel) in
            self.slots.iter().zip(stretch.channels).filter(|own| own.0.design.is_none())
        {
            let (own, cells) = (&emission[slot.parameters()], channel.cells(stretch.cells.clone()));
            slot.family.accumulate(own, cells, weights, &mut sums[slot.statistics()]);
        }
        if self.is_plain {
            return;
        }
        let emissions = emissions(parameters, history);
        let shifts = stretch.all_shifts(self, &emissions);
        // Each cell's derivative in its shift, for the channels that have one.
        let mut scores: Vec<Vec<f64>> = shifts.iter().map(|own| vec![0.0; own.len()]).collect();
        for (index, (slot, channel)) in self.slots.iter().zip(stretch.channels).enumerate() {
            let Some((_, regression)) = slot.regression() else { continue };
            let (own, cells) = (&emission[slot.parameters()], channel.cells(stretch.cells.clone()));
            let sums = &mut sums[slot.statistics()];
            regression.accumulate_shifted(
                own,
                cells,
                &shifts[index],
                weights,
                sums,
                &mut scores[index],
            );
        }
        if let Some((correlation, block)) = self.correlation() {
            let values = stretch.unshifted(&correlation.channels, &shifts);
            let direct = &mut sums[self.first_score()..];
            sums[block.statistics.start] +=
                correlation.accumulate(emission, &values, weights, direct, &mut scores);
        }
        for ((slot, channel), scores) in self.slots.iter().zip(stretch.channels).zip(&scores) {
            let Some((design, regression)) = slot.regression() else { continue };
            let sums = &mut counts.statistics[state * size..];
            let slopes = weigh_scores(design, channel, stretch, [weights, scores], sums);
            design.pull(regression.link(), &emissions, slopes, |back, place, slope| {
                counts.statistics[history[back] * size + self.first_score() + place] += slope;
            });
        }
    }
}

/// The derivatives in a shift's coefficients. It adds the information about the effects to `sums`.
fn weigh_scores(
    design: &Design,
    channel: &Channel,
    stretch: &Stretch<'_>,
    [weights, scores]: [&[f64]; 2],
    sums: &mut [f64],
) -> Shift {
    let mut weighted = vec![0.0; weights.len()];
    on_vectors(
        #[inline(always)]
        || {
            for ((product, weight), score) in weighted.iter_mut().zip(weights).zip(scores) {
                *product = if *weight > 0.0 { weight * score } else { 0.0 };
            }
        },
    );
    let mut slopes = Shift { regressors: vec![0.0; design.regressors()], ..Shift::default() };
    slopes.constant =
        dots(&weighted, channel.regressors(), stretch.cells.start, &mut slopes.regressors);
    let mut others = [0.0; 2];
    let count = 1 + usize::from(design.terms.subjects);
    dots(&weighted, &[scores, stretch.levels], 0, &mut others[..count]);
    slopes.level = others[1];
    let weight = dots::<&[f64]>(weights, &[], 0, &mut []);
    for (effect, information) in design.effects.0.iter().zip(&mut sums[design.information..]) {
        // What the noise multiplies is as large as one value's spread, whatever that is.
        let is_noise = matches!(effect.role, Role::Noise(_));
        *information += if is_noise { weight } else { others[0] * effect.leverage.powi(2) };
    }
    slopes
}
