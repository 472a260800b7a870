//! The answer of one fit, or of several pooled.

use hmm_core::family::Support;
use hmm_core::{Engine, Error, Parameters};
use hmm_mcmc::diagnostics::Estimate;
use hmm_mcmc::predict::Checks;
use hmm_mcmc::{Acceptance, Draws, Trace};

use super::run::Run;
use super::task::Target;
use super::{EmissionSensitivity, Fit, Sensitivity};
use crate::record::Measured;
use crate::verdict::{Problem, StateProbability, Visits, judge_parameters, start_of_plateau};

/// The largest K allowed is worth a note if it has this probability.
const REAL_MASS: f64 = 0.01;

impl Sensitivity {
    /// Whether its errors are small enough to show it. Only fits recorded by release 0.1.0 hold others.
    pub fn is_good(&self) -> bool {
        super::sensitivity::is_good(&self.states)
    }

    /// The most probable K, unless another lies within two Monte Carlo errors of it.
    pub fn leader(&self) -> Option<usize> {
        clear_leader(&self.states)
    }
}

impl EmissionSensitivity {
    /// The most probable K, unless another lies within two Monte Carlo errors of it.
    pub fn leader(&self) -> Option<usize> {
        clear_leader(&self.states)
    }
}

fn clear_leader(states: &[StateProbability]) -> Option<usize> {
    let best = states.iter().max_by(|a, b| a.probability.total_cmp(&b.probability))?.k;
    tied_with(best, states).is_none().then_some(best)
}

fn tied_with(best: usize, states: &[StateProbability]) -> Option<usize> {
    let best = states.iter().find(|state| state.k == best)?;
    let others = states.iter().filter(|state| state.k != best.k);
    let next = others.max_by(|a, b| a.probability.total_cmp(&b.probability))?;
    (best.probability - next.probability < 2.0 * (best.mcse + next.mcse)).then_some(next.k)
}

/// Something to know when reading a result.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum Note {
    /// The largest K allowed has real mass, so larger ones may have too.
    AtLargest(StateProbability),
    /// This K has more parameters than sequences so short can tell apart.
    Unidentified {
        /// The number of states.
        states: usize,
        /// Its free parameters.
        parameters: usize,
        /// The free probabilities of all possible sequences.
        patterns: usize,
    },
    /// Only one of the separate searches reached the best mode at this K.
    RareMode {
        /// The number of states.
        states: usize,
        /// The searches that did.
        finders: usize,
        /// All searches.
        searches: usize,
    },
    /// A fit has too few draws to be pooled with the others.
    LeftOut {
        /// Its seed.
        seed: u64,
    },
}

impl std::fmt::Display for Note {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::AtLargest(StateProbability { k, probability, .. }) => {
                write!(
                    out,
                    "K = {k}, the largest allowed, has probability {probability:.3}; the data may support more states"
                )
            }
            Self::Unidentified { states, parameters, patterns } => write!(
                out,
                "these data cannot identify K = {states}: it has {parameters} free parameters, but sequences this short determine at most {patterns}, so the prior decides the rest"
            ),
            Self::RareMode { states, finders, searches } => write!(
                out,
                "the posterior at K = {states} has several modes: only {finders} of {searches} searches reached the best, so a higher one may have been missed; compare a run with another seed"
            ),
            Self::LeftOut { seed } => {
                write!(
                    out,
                    "the run with seed {seed} has too few draws to be pooled, and is left out"
                )
            }
        }
    }
}

/// The parameters at one K.
#[derive(Clone, Debug)]
pub struct AtStates {
    /// The draws of chains held at this K, and their summaries.
    pub draws: Draws,
    /// The best mode found, numbered as the draws are.
    pub mode: Parameters,
    /// Its log-likelihood.
    pub log_likelihood: f64,
    /// The iterations that each chain discarded.
    pub warmup: usize,
    /// The iterations from one draw to the next.
    pub thinning: usize,
}

/// The posterior over the number of states, and the parameters at one of them.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Posterior {
    /// Why the run has not converged; empty if it has.
    pub problems: Vec<Problem>,
    /// What else to know.
    pub notes: Vec<Note>,
    /// P(K | y) for each allowed K; empty if the run stopped before it had draws.
    pub states: Vec<StateProbability>,
    /// The most probable K, or if P(K | y) [is flat](Self::is_flat) the smallest that serves. With no
    /// draws it is the search's best guess.
    pub selected: usize,
    /// Whether the data say little about K beyond that there are at least the selected number.
    pub is_flat: bool,
    /// The summary and diagnostics of K itself.
    pub k: Option<Estimate>,
    /// The chains over K. With one K allowed, these are the chains at that K.
    pub traces: Vec<Trace>,
    /// The iterations that each of them discarded.
    pub warmup: usize,
    /// The iterations from one of their draws to the next.
    pub thinning: usize,
    /// The parameters at the selected K, or at the K asked for.
    pub parameters: Option<AtStates>,
    /// The [checks](hmm_mcmc::predict::check) of the model with those parameters, if the fit has made them.
    pub checks: Option<Checks>,
    /// P(K | y) under a halved and a doubled α, each only if it is good to 0.05.
    pub sensitivity: Vec<Sensitivity>,
    /// The same under emission priors that are half and twice as wide.
    pub emission_sensitivity: Vec<EmissionSensitivity>,
    /// How often each kind of move was accepted after warm-up.
    pub moves: Vec<Acceptance>,
}

fn traces_of(fit: &Fit, target: Target) -> &[Trace] {
    fit.state.runs.get(&target).map_or(&[], Run::traces)
}

fn draws_of(fit: &Fit, target: Target) -> usize {
    traces_of(fit, target).first().map_or(0, |trace| trace.states.len())
}

/// The length that pooled chains are thinned to. It keeps the most draws, and every fit that ran to
/// convergence, so that one which has barely started does not hold back the rest.
fn common_length(fits: &[&Fit], target: Target) -> usize {
    let lengths = fits.iter().map(|fit| draws_of(fit, target));
    let kept = |&length: &usize| length * lengths.clone().filter(|&other| other >= length).count();
    let complete = fits.iter().filter(|fit| fit.is_finished() && fit.settings().length.is_none());
    let required = complete.map(|fit| draws_of(fit, target)).filter(|&draws| draws > 0);
    required.fold(lengths.clone().max_by_key(kept).unwrap_or(0), usize::min)
}

fn gather(fits: &[&Fit], target: Target) -> Vec<Trace> {
    let length = common_length(fits, target);
    let traces = fits.iter().flat_map(|fit| traces_of(fit, target));
    traces
        .filter(|trace| trace.states.len() >= length)
        .map(|trace| trace.thinned_to(length))
        .collect()
}

impl Posterior {
    /// Whether the answer can be trusted to its stated errors.
    pub fn converged(&self) -> bool {
        self.problems.is_empty()
    }

    /// The next most probable K, if it lies within two Monte Carlo errors of the selected one.
    pub fn tied(&self) -> Option<usize> {
        tied_with(self.selected, &self.states).filter(|_| !self.is_flat)
    }

    /// At most `count` draws of the parameters, with each K in its posterior share and states in no
    /// particular order: what forecasts average over.
    pub fn sample(&self, count: usize) -> Vec<Parameters> {
        Trace::sample(&self.traces, count)
    }

    /// Pools fits of the same data, model and range of K that have different seeds.
    ///
    /// The parameters are those at `states`, or else at the selected K. Only fits that have
    /// sampled that K add to them; see [`Fit::request`].
    pub fn pool(fits: &[&Fit], states: Option<usize>) -> Result<Self, Error> {
        let refuse = |what, allowed, value: f64| Err(Error::Range { what, allowed, value });
        let Some(first) = fits.first() else {
            return refuse("the number of pooled fits", "at least 1", 0.0);
        };
        for (place, fit) in fits.iter().enumerate() {
            let (own, number) = (fit.settings(), place as f64 + 1.0);
            if fits[..place].iter().any(|other| other.settings().seed == own.seed) {
                return refuse("a pooled fit's seed", "its own", own.seed as f64);
            }
            if own.states != first.settings().states || fit.observations != first.observations {
                return refuse("a pooled fit", "of the first one's data and range of K", number);
            }
        }
        Ok(Self::of(fits, states))
    }

    fn of(fits: &[&Fit], states: Option<usize>) -> Self {
        let (first, settings) = (fits[0], fits[0].settings());
        let target =
            if settings.jumps() { Target::Across } else { Target::At(*settings.states.start()) };
        let traces = gather(fits, target);
        let visits = Visits::of(&traces, settings);
        let chains = first.state.runs.get(&target).map(|run| &run.chains);
        let plateau = visits.as_ref().and_then(|visits| start_of_plateau(&visits.states));
        let leader = visits.as_ref().map(|visits| visits.leader);
        let mut posterior = Self {
            problems: Vec::new(),
            notes: Vec::new(),
            states: visits.as_ref().map_or_else(Vec::new, |visits| {
                visits.probabilities(&visits.rivals(&first.state.survey, settings))
            }),
            selected: (plateau.or(leader))
                .unwrap_or_else(|| first.state.survey.favourite(&settings.states)),
            is_flat: plateau.is_some(),
            k: visits.as_ref().map(|visits| visits.k.clone()),
            traces,
            warmup: chains.map_or(0, |chains| chains.warmup()),
            thinning: chains.map_or(1, |chains| chains.thinning()),
            parameters: None,
            checks: None,
            sensitivity: Vec::new(),
            emission_sensitivity: Vec::new(),
            moves: Vec::new(),
        };
        let recorded = first.state.judgement.as_ref().filter(|_| fits.len() == 1);
        if let Some(judgement) = recorded {
            posterior.states = first.numbered(&judgement.probabilities);
            (posterior.selected, posterior.is_flat) = (judgement.selected, judgement.flat);
        }
        let shown = states.unwrap_or(posterior.selected);
        posterior.parameters = at_states(fits, shown);
        posterior.problems = match recorded {
            Some(judgement) if shown == judgement.selected => {
                judgement.problems.iter().cloned().map(Problem::Recorded).collect()
            }
            _ => problems(fits, target, visits.as_ref(), shown, posterior.parameters.as_ref()),
        };
        posterior.notes = posterior.find_notes(fits, target, shown);
        if let [fit] = fits {
            posterior.checks = fit.state.checks.get(&shown).and_then(|of| of.checks.clone());
        }
        // Figures that are shown are good enough, so the most complete set among the pooled fits will do.
        let length = common_length(fits, target);
        let pooled = fits.iter().rev().filter(|fit| draws_of(fit, target) >= length);
        let good = |found: &(Vec<Sensitivity>, Vec<_>)| {
            found.0.iter().filter(|of| of.is_good()).count() + found.1.len()
        };
        (posterior.sensitivity, posterior.emission_sensitivity) =
            pooled.map(|fit| fit.sensitivities()).max_by_key(good).unwrap_or_default();
        let targets = [Target::Across, Target::At(shown)];
        let runs =
            fits.iter().flat_map(|fit| targets.iter().filter_map(|of| fit.state.runs.get(of)));
        for counts in runs.flat_map(|run| run.chains.moves()) {
            counts.clone().add_to(&mut posterior.moves);
        }
        posterior
    }

    fn find_notes(&self, fits: &[&Fit], target: Target, shown: usize) -> Vec<Note> {
        let (first, mut notes) = (fits[0], Vec::new());
        if let [_, .., largest] = self.states[..] {
            // On a plateau any limit has mass, and a higher one would tell no more.
            if largest.probability >= REAL_MASS && !self.is_flat {
                notes.push(Note::AtLargest(largest));
            }
        }
        notes.extend(unidentified(&first.engine, shown));
        let effort = first.state.survey.effort(shown);
        if effort.is_rare_find() {
            let finders = effort.finders.max(1);
            notes.push(Note::RareMode {
                states: shown,
                finders,
                searches: effort.rounds.max(finders),
            });
        }
        let length = common_length(fits, target);
        for fit in fits.iter().filter(|fit| draws_of(fit, target) < length) {
            notes.push(Note::LeftOut { seed: fit.settings().seed });
        }
        notes
    }
}

/// Every reason not to believe the pooled draws over K, and those at the K that is `shown`.
fn problems(
    fits: &[&Fit],
    target: Target,
    visits: Option<&Visits>,
    shown: usize,
    parameters: Option<&AtStates>,
) -> Vec<Problem> {
    let settings = fits[0].settings();
    let mut problems = match visits {
        None => vec![Problem::NoDraws],
        Some(visits) if settings.jumps() => visits.problems(settings.precision),
        Some(_) => Vec::new(),
    };
    if let Some(visits) = visits {
        // One fit's knowledge settles a doubt, and one fit's contradiction stands.
        let doubts: Vec<Vec<Problem>> = fits.iter().map(|fit| fit.doubts(visits)).collect();
        let stands = |doubt: &&Problem| {
            matches!(doubt, Problem::MissedStates(_))
                || doubts.iter().all(|own| own.contains(doubt))
        };
        problems.extend(doubts.iter().flatten().filter(stands).cloned());
    }
    for target in [target, Target::At(shown)] {
        let lost = fits.iter().find_map(|fit| fit.state.stranded(target, &fit.engine).pop());
        problems.extend(lost.map(|lost| Problem::MissedMode(lost.1.states())));
    }
    match parameters {
        Some(at) => problems.extend(judge_parameters(fits[0].engine.model(), &at.draws)),
        None => problems.extend(visits.map(|_| Problem::NoParameters(shown))),
    }
    if problems.is_empty() && !fits.iter().any(|fit| fit.is_finished()) {
        problems.push(Problem::Unfinished);
    }
    let is_first = |&(index, problem): &(usize, &Problem)| !problems[..index].contains(problem);
    problems.iter().enumerate().filter(is_first).map(|(_, problem)| problem.clone()).collect()
}

impl Fit {
    /// The answer so far, with the parameters at the selected K.
    pub fn posterior(&self) -> Posterior {
        Posterior::of(&[self], None)
    }

    /// What its survey has against these visits. A restored fit that converged on the same K has nothing.
    fn doubts(&self, visits: &Visits) -> Vec<Problem> {
        let (state, precision) = (&self.state, self.settings().precision);
        let recorded = state.judgement.as_ref();
        if recorded.is_some_and(|own| own.problems.is_empty() && own.selected == visits.leader) {
            return Vec::new();
        }
        let rivals = visits.rivals(&state.survey, &state.settings).into_iter();
        rivals.filter_map(|rival| visits.doubt(rival, precision)).collect()
    }

    fn numbered(&self, probabilities: &[Measured]) -> Vec<StateProbability> {
        let state = |(k, of): (usize, &Measured)| StateProbability {
            k,
            probability: of.value,
            mcse: of.se,
        };
        self.settings().states.clone().zip(probabilities).map(state).collect()
    }

    fn sensitivities(&self) -> (Vec<Sensitivity>, Vec<EmissionSensitivity>) {
        let Some(recorded) = &self.state.judgement else {
            return (self.state.sensitivity(&self.engine), self.state.emission_sensitivity());
        };
        let by_alpha = (recorded.by_alpha.iter())
            .map(|(alpha, of)| Sensitivity { alpha: *alpha, states: self.numbered(of) });
        let by_width = (recorded.by_emission_width.iter())
            .map(|(width, of)| EmissionSensitivity { width: *width, states: self.numbered(of) });
        (by_alpha.collect(), by_width.collect())
    }
}

fn at_states(fits: &[&Fit], states: usize) -> Option<AtStates> {
    let (model, target) = (fits[0].engine.model(), Target::At(states));
    let draws = match fits {
        [fit] => fit.state.runs.get(&target)?.draws(model)?,
        _ => Draws::new(model, gather(fits, target))?,
    };
    let summits = fits.iter().filter_map(|fit| fit.state.summits.get(&states));
    let mode = summits
        .max_by(|a, b| a.height.total_cmp(&b.height))
        .or_else(|| fits.iter().find_map(|fit| fit.state.survey.best(states)))?;
    let chains = &fits.iter().find_map(|fit| fit.state.runs.get(&Target::At(states)))?.chains;
    let mut relabelled = draws.relabel(&mode.parameters);
    model.anchor(&mut relabelled);
    Some(AtStates {
        mode: relabelled,
        log_likelihood: mode.log_likelihood,
        draws,
        warmup: chains.warmup(),
        thinning: chains.thinning(),
    })
}

/// Compares the parameters with the number of patterns that the longest sequence could show.
fn unidentified(engine: &Engine, states: usize) -> Option<Note> {
    let labels = |slot: &hmm_core::Slot| {
        if let Support::Labels(labels) = slot.family().support() {
            Some(labels as f64)
        } else {
            None
        }
    };
    // Covariates multiply the patterns.
    engine.panel().covariates().is_empty().then_some(())?;
    let symbols: f64 = engine.model().slots().iter().map(labels).product::<Option<f64>>()?;
    let longest = engine.panel().spans().map(|(steps, _)| steps.len()).max()?;
    let (patterns, parameters) =
        (symbols.powf(longest as f64) - 1.0, engine.model().dimension(states));
    (parameters as f64 > patterns).then_some(Note::Unidentified {
        states,
        parameters,
        patterns: patterns as usize,
    })
}
