//! Carries a mode of one form over to another, as a start.

use hmm_core::{Channel, Engine, Panel, Parameters, Role, Slot};
use hmm_mcmc::Workspace;
use hmm_mcmc::mode::{Mode, Objective};

use crate::survey::misfit::fit_family;

/// The iterations and the tolerance of a climb to the prior's own mode.
const PRIOR_CLIMB: (usize, f64) = (30, 1e-3);

/// Parameters with `states` states at the mode of the prior.
pub(super) fn typical(engine: &Engine, states: usize) -> Option<Parameters> {
    let (model, panel) = (engine.model(), engine.panel());
    let none = Panel::new(&[], vec![Channel::new(Vec::new()); panel.channels().len()]).ok()?;
    let none =
        Engine::new(none.with_covariates(vec![Vec::new(); panel.covariates().len()]).ok()?, model)
            .ok()?;
    let (start, (iterations, tolerance)) = (Parameters::neutral(model, states).ok()?, PRIOR_CLIMB);
    let mode = Mode::climb(
        &start,
        Objective::Mass,
        iterations,
        tolerance,
        &mut Workspace::new(&none),
        &|| false,
    );
    Some(mode.ok()?.parameters)
}

/// A start for `target` with the states of `mode`, which is one of `source`. What both forms have is copied.
/// A family that only the target has is fitted to each state's values, and any other parameter is typical.
pub(super) fn transfer(source: &Engine, mode: &Parameters, target: &Engine) -> Option<Parameters> {
    let (states, model) = (mode.states(), target.model());
    let mut start = typical(target, states)?;
    let name = |slots: &[Slot], channel: usize| slots[channel].family().name();
    let is_new =
        |channel: usize| name(source.model().slots(), channel) != name(model.slots(), channel);
    if (0..model.slots().len()).any(is_new) {
        let path = source.viterbi(mode).ok()?;
        for (state, emission) in
            start.parts_mut().emissions.chunks_exact_mut(model.width()).enumerate()
        {
            let weights: Vec<f64> =
                path.iter().map(|&own| f64::from(usize::from(own) == state)).collect();
            for (channel, slot) in model.slots().iter().enumerate().filter(|own| is_new(own.0)) {
                let cells = target.panel().channels()[channel].all();
                fit_family(slot.family(), cells, &weights, &mut emission[slot.parameters()]);
            }
        }
    }
    let known = source.model().variables(states);
    for variable in model.variables(states) {
        let is_foreign = variable.channel.is_some_and(is_new)
            && !matches!(variable.role, Role::Noise(_) | Role::Lag(_));
        let mut same = known.iter().filter(|own| {
            (own.channel, own.role, &own.name) == (variable.channel, variable.role, &variable.name)
        });
        let Some(theirs) = same.next().filter(|_| !is_foreign) else { continue };
        for element in &variable.elements {
            let is_alike = |own: &&hmm_core::Element| {
                own.second == element.second
                    && own.state.zip(element.state).is_none_or(|(a, b)| a == b)
            };
            if let Some(own) = theirs.elements.iter().find(is_alike) {
                start.values_mut()[element.place] = mode.values()[own.place];
            }
        }
    }
    model.settle(&mut start);
    // The target may have a floor that the source lacks.
    let mut free = Vec::new();
    model.to_free(&start, &mut free);
    free.iter_mut().filter(|own| !own.is_finite()).for_each(|own| *own = 0.0);
    model.from_free(states, &free, &mut start);
    Some(start)
}
