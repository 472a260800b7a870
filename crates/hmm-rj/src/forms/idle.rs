//! Finds the channels that do not seem to differ between the states.
//!
//! Every state pays for its own copy of such a channel, so many of them hide real states.

use std::ops::RangeInclusive;

use hmm_core::{Engine, Error, Model, Panel, Parameters};

use super::screen::Screen;
use super::{Candidate, Entry, Menu, STEPS_TO_SCREEN};
use crate::Settings;
use crate::survey::misfit::fit_family;

/// The numbers of states that channels are judged at. Where many are idle, the data support few.
const STATES: RangeInclusive<usize> = 2..=4;

/// The channels whose parameters are not worth their cost in any fit of `model` with a few states, by
/// Schwarz's criterion. It is only a proposal: the form that shares them must still win on its evidence.
pub fn idle_channels(panel: &Panel, model: &Model) -> Result<Vec<usize>, Error> {
    let (mut idle, lengths): (_, Vec<_>) =
        (Vec::new(), panel.spans().map(|own| own.0.len()).collect());
    let families = model.families();
    // Among many idle channels the search can miss a clear one, so each is also tried alone.
    for channel in without_gain(panel, model)? {
        let alone = Panel::new(&lengths, vec![panel.channels()[channel].clone()])?
            .with_weights(panel.spans().map(|own| own.1).collect())?;
        if !has_states(&alone, &Model::from_families([families[channel].clone()])?)? {
            idle.push(channel);
        }
    }
    Ok(idle)
}

fn fit(panel: &Panel, model: &Model, states: RangeInclusive<usize>) -> Result<Entry, Error> {
    let build = |_: &[usize]| Some(Candidate::from(model.clone()));
    let (settings, menu) =
        (Settings { states, ..Settings::default() }, Menu { departures: 0, build: &build });
    let mut screen = Screen::new((panel, STEPS_TO_SCREEN), menu, &settings, &|| false, &|_| ())?;
    screen.run(&[]).expect("nothing stops it");
    Ok(screen.into_ranked().remove(0))
}

fn has_states(panel: &Panel, model: &Model) -> Result<bool, Error> {
    Ok(fit(panel, model, 1..=2)?.favourite() > 1)
}

fn without_gain(panel: &Panel, model: &Model) -> Result<Vec<usize>, Error> {
    let base = fit(panel, model, STATES)?;
    let mut idle: Vec<usize> = (0..model.slots().len()).collect();
    for mode in STATES.filter_map(|states| base.best(states)) {
        let path = base.engine.viterbi(mode)?;
        idle.retain(|&channel| net_gain(&base.engine, mode, &path, channel) <= 0.0);
    }
    Ok(idle)
}

/// What a channel gains from having parameters for each state of `path`, less their cost.
fn net_gain(engine: &Engine, mode: &Parameters, path: &[u8], channel: usize) -> f64 {
    let (panel, slot) = (engine.panel(), &engine.model().slots()[channel]);
    let (family, cells) = (slot.family(), panel.channels()[channel].all());
    let copies: Vec<f64> =
        panel.spans().flat_map(|(span, weight)| span.map(move |_| weight as f64)).collect();
    let best_fit = |state: usize, weights: &[f64]| {
        let mut own = mode.emission(state)[slot.parameters()].to_vec();
        fit_family(family, cells, weights, &mut own);
        let mut logs = vec![0.0; weights.len()];
        family.add_log_density(&own, cells, &mut logs);
        let seen = weights.iter().zip(logs).filter(|(weight, _)| **weight > 0.0);
        seen.map(|(weight, log)| weight * log).sum::<f64>()
    };
    let mut gain = -best_fit(0, &copies);
    for state in 0..mode.states() {
        let within = |(&own, &copies): (&u8, &f64)| copies * f64::from(usize::from(own) == state);
        gain += best_fit(state, &path.iter().zip(&copies).map(within).collect::<Vec<_>>());
    }
    let added = ((mode.states() - 1) * family.dimension()) as f64;
    gain - 0.5 * added * copies.iter().sum::<f64>().max(1.0).ln()
}
