//! Puts beside each channel the regressors that the model's terms need.

use std::ops::Range;

use super::{Covariate, Model, Slot};
use crate::{Channel, Error, Panel};

/// The value of the chain's channel at a step that opens a sequence. At others it is 0.
pub(crate) const OPENS: f64 = 1.0;

impl Model {
    /// The step whose covariates govern the move into `step`. A stationary chain has stood still
    /// while the first values were only regressors.
    pub(super) fn governing_step(&self, span: &Range<usize>, step: usize) -> usize {
        let waited = if self.has_free_start() { 0 } else { self.terms.memory() };
        step.max(span.start + waited).min(span.end - 1)
    }

    /// Refuses covariates that are absent, or not finite where they are needed.
    pub fn check_covariates(&self, panel: &Panel) -> Result<(), Error> {
        let require = |column: usize,
                       least: f64,
                       is_needed: &dyn Fn(&Range<usize>, usize) -> bool| {
            let count = panel.covariates().len();
            Error::check_size("covariates", count.max(column + 1), count)?;
            let values = &panel.covariates()[column];
            for (sequence, (span, _)) in panel.spans().enumerate() {
                let is_bad = |&step: &usize| !(values[step] > least && values[step].is_finite());
                if let Some(step) = span.clone().filter(is_bad).find(|&step| is_needed(&span, step))
                {
                    let (value, step) = (values[step], step - span.start);
                    return Err(Error::Covariate { column, sequence, step, value });
                }
            }
            Ok(())
        };
        for covariate in &self.terms.transition {
            require(covariate.column, f64::MIN, &|span, step| match self.has_free_start() {
                true => step > span.start,
                false => step == self.governing_step(span, step),
            })?;
        }
        for covariate in &self.terms.initial {
            require(covariate.column, f64::MIN, &|span, step| step == span.start)?;
        }
        for (terms, channel) in self.terms.channels.iter().zip(panel.channels()) {
            let slopes = terms.slopes.iter().map(|slope| (slope.covariate.column, f64::MIN));
            for (column, least) in slopes.chain(terms.offset.map(|column| (column, 0.0))) {
                require(column, least, &|_, step| !channel.values()[step].is_nan())?;
            }
        }
        Ok(())
    }

    /// The panel as the recursions read it: it has no covariates, but each channel has its regressors,
    /// and lacks the values that are only regressors. If the terms are
    /// [stepwise](super::Terms::are_stepwise), one more channel holds those of the chain.
    pub(crate) fn prepare(&self, panel: &Panel) -> Panel {
        let channels = self.slots.iter().zip(panel.channels());
        let prepared =
            panel.with_channels(channels.map(|(slot, own)| regressed(slot, own, panel)).collect());
        if self.terms.are_stepwise() { self.with_chain_channel(&prepared, panel) } else { prepared }
    }

    /// `prepared` with the channel that says where sequences open, and has the chain's covariates.
    pub(crate) fn with_chain_channel(&self, prepared: &Panel, panel: &Panel) -> Panel {
        let mut flags = vec![0.0; panel.steps()];
        panel.spans().for_each(|(span, _)| flags[span.start] = OPENS);
        let moves = self.terms.transition.iter().map(|covariate| {
            centred(covariate, panel, |span, step| Some(self.governing_step(span, step)))
        });
        let starts = self.terms.initial.iter().map(|covariate| {
            centred(covariate, panel, |span, step| (step == span.start).then_some(step))
        });
        let chain = Channel::new(flags).with_regressors(moves.chain(starts).collect());
        panel.with_channels(prepared.channels().iter().cloned().chain([chain]).collect())
    }
}

/// A covariate's value at the step that `source` gives for each, or 0.
fn centred(
    covariate: &Covariate,
    panel: &Panel,
    source: impl Fn(&Range<usize>, usize) -> Option<usize>,
) -> Vec<f64> {
    let (values, mut column) = (&panel.covariates()[covariate.column], vec![0.0; panel.steps()]);
    for (span, _) in panel.spans() {
        for step in span.clone() {
            let value = source(&span, step).map(|from| values[from] - covariate.centre);
            column[step] = value.filter(|value| value.is_finite()).unwrap_or(0.0);
        }
    }
    column
}

fn regressed(slot: &Slot, channel: &Channel, panel: &Panel) -> Channel {
    let Some((design, regression)) = slot.regression() else { return channel.clone() };
    let (cells, mut channel) = (channel.all(), channel.clone());
    let linked = |step: usize| regression.regressor(cells.values[step], cells.trials_at(step));
    let linked: Vec<f64> = (0..panel.steps()).map(linked).collect();
    let mut columns = vec![vec![0.0; panel.steps()]; design.regressors()];
    for (span, _) in panel.spans() {
        for step in span.clone() {
            let back = |values: &[f64], lag| {
                if step >= span.start + lag { values[step - lag] } else { f64::NAN }
            };
            let covariate = |column: usize, lag| back(&panel.covariates()[column], lag);
            for (index, column) in columns.iter_mut().enumerate() {
                column[step] = design.regressor(index, covariate, |lag| back(&linked, lag));
            }
            if cells.values[step].is_nan() || columns.iter().any(|column| !column[step].is_finite())
            {
                channel.blank(step);
                columns.iter_mut().for_each(|column| column[step] = 0.0);
            }
        }
    }
    channel.with_regressors(columns)
}
