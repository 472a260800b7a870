//! The answer of one fit, or of several pooled.

use hmm_core::family::Support;
use hmm_core::{Engine, Error, Parameters};
use hmm_mcmc::diagnostics::Estimate;
use hmm_mcmc::{Draws, Trace};
use serde::{Deserialize, Serialize};

use super::Fit;
use super::run::Run;
use super::task::Target;
use crate::verdict::{Problem, StateProbability, Visits, judge_parameters};

/// P(K | y) under another α, from a shorter run.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Sensitivity {
    /// The concentration of the transition rows' prior.
    pub alpha: f64,
    /// The probability of each K under it.
    pub states: Vec<StateProbability>,
}

impl Sensitivity {
    /// The most probable K, unless another lies within two Monte Carlo errors of it.
    pub fn leader(&self) -> Option<usize> {
        let best = self.states.iter().max_by(|a, b| a.probability.total_cmp(&b.probability))?.k;
        tied_with(best, &self.states).is_none().then_some(best)
    }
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
    /// Few of the separate searches reached the best mode at this K.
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
                "the posterior at K = {states} has several modes: {finders} of {searches} separate searches reached the best, and joint searches around it found none higher; compare a run with another seed"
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
    /// The most probable K, or with no draws the search's best guess.
    pub selected: usize,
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
    /// P(K | y) under a halved and a doubled α.
    pub sensitivity: Vec<Sensitivity>,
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
        tied_with(self.selected, &self.states)
    }

    /// At most `count` draws of the parameters, with each K in its posterior share and states in no
    /// particular order: what forecasts average over.
    pub fn sample(&self, count: usize) -> Vec<Parameters> {
        Trace::sample(&self.traces, count)
    }

    /// Pools fits of the same data, model and range of K that have different seeds.
    ///
    /// The parameters are those at `states`, or else at the most probable K. Only fits that have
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
        let selected = visits
            .as_ref()
            .map_or_else(|| first.state.survey.favourite(settings), |visits| visits.selected);
        let shown = states.unwrap_or(selected);
        let parameters = at_states(fits, shown);

        let mut problems = match &visits {
            None => vec![Problem::NoDraws],
            Some(visits) if settings.jumps() => visits.problems(settings),
            Some(_) => Vec::new(),
        };
        // One fit's knowledge settles a doubt, and one fit's contradiction stands.
        let doubts: Vec<_> = visits
            .iter()
            .flat_map(|visits| fits.iter().map(|fit| visits.doubts(&fit.state.survey, settings)))
            .collect();
        let stands = |doubt: &&Problem| {
            matches!(doubt, Problem::MissedStates(_))
                || doubts.iter().all(|others| others.contains(doubt))
        };
        let missed = |target: Target| {
            fits.iter()
                .find_map(|fit| fit.state.stranded(target, &fit.engine).pop())
                .map(|lost| Problem::MissedMode(lost.1.states()))
        };
        let of_parameters = parameters.as_ref().map_or_else(
            || visits.iter().map(|_| Problem::NoParameters(shown)).collect(),
            |at| judge_parameters(first.engine.model(), &at.draws),
        );
        for problem in doubts
            .iter()
            .flatten()
            .filter(stands)
            .cloned()
            .chain(missed(target))
            .chain(missed(Target::At(shown)))
            .chain(of_parameters)
        {
            if !problems.contains(&problem) {
                problems.push(problem);
            }
        }
        if problems.is_empty() && !fits.iter().any(|fit| fit.is_finished()) {
            problems.push(Problem::Unfinished);
        }

        let probabilities = visits
            .as_ref()
            .map_or_else(Vec::new, |visits| visits.probabilities(&first.state.survey, settings));
        let at_largest = probabilities
            .last()
            .filter(|largest| settings.jumps() && largest.probability >= 0.01)
            .copied()
            .map(Note::AtLargest);
        let (finders, searches) = first.state.survey.finders(shown);
        let is_rare = finders < 2 && first.state.survey.spread(shown) > crate::survey::NEGLIGIBLE;
        let rare_mode = is_rare.then_some(Note::RareMode { states: shown, finders, searches });
        let length = common_length(fits, target);
        let left_out = (fits.iter().filter(|fit| draws_of(fit, target) < length))
            .map(|fit| Note::LeftOut { seed: fit.settings().seed });
        let vary = |target: Target| {
            Some(Sensitivity {
                alpha: target.prior(&first.engine).alpha(),
                states: Visits::of(&gather(fits, target), settings)?.with_floor(),
            })
        };
        let chains = first.state.runs.get(&target).map(|run| &run.chains);
        Self {
            problems,
            notes: at_largest
                .into_iter()
                .chain(unidentified(&first.engine, shown))
                .chain(rare_mode)
                .chain(left_out)
                .collect(),
            states: probabilities,
            selected,
            k: visits.map(|visits| visits.k),
            traces,
            warmup: chains.map_or(0, |chains| chains.warmup()),
            thinning: chains.map_or(1, |chains| chains.thinning()),
            parameters,
            sensitivity: [Target::Halved, Target::Doubled].into_iter().filter_map(vary).collect(),
        }
    }
}

impl Fit {
    /// The answer so far, with the parameters at the most probable K.
    pub fn posterior(&self) -> Posterior {
        Posterior::of(&[self], None)
    }
}

fn at_states(fits: &[&Fit], states: usize) -> Option<AtStates> {
    let judged = if let [fit] = fits {
        fit.state.runs.get(&Target::At(states))?.judged.clone()
    } else {
        None
    };
    let draws =
        judged.or_else(|| Draws::new(fits[0].engine.model(), gather(fits, Target::At(states))))?;
    let summits = fits.iter().filter_map(|fit| fit.state.summits.get(&states));
    let mode = summits
        .max_by(|a, b| a.height.total_cmp(&b.height))
        .or_else(|| fits.iter().find_map(|fit| fit.state.survey.best(states)))?;
    let chains = &fits.iter().find_map(|fit| fit.state.runs.get(&Target::At(states)))?.chains;
    Some(AtStates {
        mode: draws.relabel(&mode.parameters),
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
