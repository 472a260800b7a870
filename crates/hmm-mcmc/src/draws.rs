//! Parameter draws at one K, with states numbered alike in all of them.

use std::f64::consts::TAU;

use hmm_core::family::math::wrap;
use hmm_core::family::{Name, Support};
use hmm_core::{Model, Parameters};

use crate::chains::Trace;
use crate::diagnostics::Estimate;
use crate::relabel::{Assignment, Pivot};

/// The most draws that a pivot and the states' order are learnt from.
const LEARNING_DRAWS: usize = 600;

/// One number in a set of parameters. States and channels count from 0. For the names of terms, see
/// [`Model::variables`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Quantity {
    /// A state's initial probability.
    Initial(usize),
    /// The chance of moving from the first state to the second.
    Transition(usize, usize),
    /// An emission parameter.
    Emission {
        /// The state.
        state: usize,
        /// The channel.
        channel: usize,
        /// The family's name for it.
        name: Name,
    },
    /// The value at this place, which belongs to a [term](hmm_core::Terms).
    Term(usize),
}

impl Quantity {
    /// What each of [`Parameters::values`] is.
    pub fn all(model: &Model, states: usize) -> Vec<Self> {
        let mut all: Vec<Self> = (0..states).map(Self::Initial).collect();
        all.extend(
            (0..states * states).map(|entry| Self::Transition(entry / states, entry % states)),
        );
        for state in 0..states {
            let end = all.len() + model.width();
            for (channel, slot) in model.slots().iter().enumerate() {
                all.extend(slot.family().names().into_iter().map(|name| Self::Emission {
                    state,
                    channel,
                    name,
                }));
            }
            all.extend((all.len()..end).map(Self::Term));
        }
        all.extend((all.len()..all.len() + states * states * model.pair_width()).map(Self::Term));
        all
    }
}

/// Such as `transition[1,2]` or `prob[2,3]`, counting from 1. It does not name the channel.
impl std::fmt::Display for Quantity {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match *self {
            Self::Term(place) => write!(out, "term[{}]", place + 1),
            Self::Initial(state) => write!(out, "initial[{}]", state + 1),
            Self::Transition(from, to) => write!(out, "transition[{},{}]", from + 1, to + 1),
            Self::Emission { state, name: Name { stem, index: None }, .. } => {
                write!(out, "{stem}[{}]", state + 1)
            }
            Self::Emission { state, name: Name { stem, index: Some(index) }, .. } => {
                write!(out, "{stem}[{},{}]", state + 1, index + 1)
            }
        }
    }
}

/// Relabelled draws of chains that ran at one K, and their summaries.
///
/// States are numbered by the rising posterior mean of the first channel, and by its spread where
/// the means of real values cannot be told apart. Initial slopes are [anchored](Model::anchor).
#[derive(Clone, Debug)]
pub struct Draws {
    traces: Vec<Trace>,
    pivot: Pivot,
    estimates: Vec<Estimate>,
}

impl Draws {
    /// Relabels and summarises chains that kept every draw's parameters.
    /// `None` if there are no draws, or if the chains differ in length or in K.
    pub fn new(model: &Model, mut traces: Vec<Trace>) -> Option<Self> {
        let (mut pivot, sample) = learn_pivot(model, &traces)?;
        let mut numbered: Vec<_> = sample.iter().map(|draw| pivot.relabel(draw)).collect();
        centre_angles(model, numbered.iter_mut().collect());
        pivot.renumber(&conventional_order(model, &numbered));

        let (mut assignment, mut spare) = (Assignment::default(), sample[0].clone());
        for draw in traces.iter_mut().flat_map(|trace| &mut trace.parameters) {
            pivot.assign(draw, &mut assignment);
            if !assignment.is_identity() {
                spare.permute_from(draw, assignment.order());
                std::mem::swap(draw, &mut spare);
            }
        }
        centre_angles(model, traces.iter_mut().flat_map(|trace| &mut trace.parameters).collect());
        traces
            .iter_mut()
            .flat_map(|trace| &mut trace.parameters)
            .for_each(|draw| model.anchor(draw));
        Some(Self::summarise(traces, pivot))
    }

    /// Summarises draws that have been relabelled before, and keeps their numbering.
    pub fn numbered(model: &Model, traces: Vec<Trace>) -> Option<Self> {
        let (pivot, _) = learn_pivot(model, &traces)?;
        Some(Self::summarise(traces, pivot))
    }

    fn summarise(traces: Vec<Trace>, pivot: Pivot) -> Self {
        let table =
            |trace: &Trace| trace.parameters.iter().flat_map(Parameters::values).copied().collect();
        let tables: Vec<Vec<f64>> = traces.iter().map(table).collect();
        let estimates = Estimate::of_columns(
            &tables.iter().map(Vec::as_slice).collect::<Vec<_>>(),
            traces[0].parameters[0].values().len(),
        );
        Self { traces, pivot, estimates }
    }

    /// The number of hidden states.
    pub fn states(&self) -> usize {
        self.traces[0].parameters[0].states()
    }

    /// Each chain's relabelled draws.
    pub fn traces(&self) -> &[Trace] {
        &self.traces
    }

    /// At most `count` evenly spaced draws from all chains.
    pub fn sample(&self, count: usize) -> Vec<Parameters> {
        Trace::sample(&self.traces, count)
    }

    /// The summary of each of [`Parameters::values`], which [`Model::variables`] and [`Quantity::all`] name.
    pub fn estimates(&self) -> &[Estimate] {
        &self.estimates
    }

    /// Numbers the states of other parameters, such as a mode, as those of the draws are.
    ///
    /// # Panics
    /// If they have another number of states.
    pub fn relabel(&self, parameters: &Parameters) -> Parameters {
        assert_eq!(parameters.states(), self.states(), "the numbers of states differ");
        self.pivot.relabel(parameters)
    }
}

/// A pivot that is numbered as the best draw is, and the draws that it was learnt from.
fn learn_pivot(model: &Model, traces: &[Trace]) -> Option<(Pivot, Vec<Parameters>)> {
    let length = traces.first()?.parameters.len();
    let all = || traces.iter().flat_map(|trace| trace.parameters.iter().zip(&trace.log_posterior));
    let best = all().max_by(|a, b| a.1.total_cmp(b.1))?.0;
    let is_whole = |trace: &Trace| trace.parameters.len() == length && trace.states.len() == length;
    if !traces.iter().all(is_whole) || all().any(|draw| draw.0.states() != best.states()) {
        return None;
    }
    let stride = (length * traces.len()).div_ceil(LEARNING_DRAWS);
    let sample: Vec<Parameters> = all().step_by(stride).map(|draw| draw.0.clone()).collect();
    let mut pivot = Pivot::new(model, best, &sample);
    pivot.refine(&sample);
    Some((pivot, sample))
}

/// Gives each angle within half a turn of its circular mean, so that plain summaries hold on the circle.
fn centre_angles(model: &Model, mut draws: Vec<&mut Parameters>) {
    for (place, period) in model.angles() {
        for state in 0..draws[0].states() {
            let (mut sines, mut cosines) = (0.0, 0.0);
            for draw in &draws {
                let (sin, cos) = (draw.emission(state)[place] * TAU / period).sin_cos();
                (sines, cosines) = (sines + sin, cosines + cos);
            }
            let mean = f64::atan2(sines, cosines) * period / TAU;
            for draw in &mut draws {
                let angle = &mut draw.parts_mut().emissions[state * model.width() + place];
                *angle = mean + wrap(*angle - mean, period);
            }
        }
    }
}

/// The states in the order that users expect, from draws that are numbered alike.
fn conventional_order(model: &Model, draws: &[Parameters]) -> Vec<usize> {
    let slot = &model.slots()[0];
    let moments = |draw: &Parameters, state: usize| {
        slot.family().moments(&draw.emission(state)[slot.parameters()], 1.0)
    };
    let average = |value: &dyn Fn(&Parameters) -> f64| {
        draws.iter().map(value).sum::<f64>() / draws.len() as f64
    };
    let mut order: Vec<(usize, f64, f64)> = (0..draws[0].states())
        .map(|state| {
            (
                state,
                average(&|draw| moments(draw, state).0),
                average(&|draw| moments(draw, state).1.ln()),
            )
        })
        .collect();
    order.sort_by(|a, b| a.1.total_cmp(&b.1));
    if slot.family().support() == Support::Real {
        // How surely one state's moment exceeds another's, from 0.5 to 1.
        let sureness = |a: usize, b: usize, pick: fn((f64, f64)) -> f64| {
            let share = average(&|draw| f64::from(pick(moments(draw, a)) > pick(moments(draw, b))));
            share.max(1.0 - share)
        };
        let alike = |a: &(usize, f64, f64), b: &(usize, f64, f64)| {
            let of_means = sureness(a.0, b.0, |moments| moments.0);
            of_means < 0.999 && sureness(a.0, b.0, |moments| moments.1) > of_means.max(0.9)
                || of_means < 0.9
        };
        order.chunk_by_mut(alike).for_each(|group| group.sort_by(|a, b| a.2.total_cmp(&b.2)));
    }
    order.into_iter().map(|state| state.0).collect()
}
