//! P(K | y) under other priors, by reweighting.
//!
//! Another prior multiplies each K's evidence by the posterior mean of the ratio of the two priors. For
//! α that ratio is taken with the transition matrix integrated out given a sampled path, which varies
//! far less. A K that the chains seldom visit takes its odds from the survey, and one with too few draws
//! gets more of its own.

use hmm_core::{ChainPrior, Counts, Engine, Generator, Model, Parameters, random, simplex};
use hmm_mcmc::bridge::LogRatio;
use hmm_mcmc::chart::WALKERS;
use hmm_mcmc::{Chains, Stopped, Trace};
use serde::{Deserialize, Serialize};
use statrs::function::gamma::ln_gamma;
use statrs::statistics::Statistics;

use super::Checkpoint;
use super::task::Target;
use crate::survey::Job;
use crate::verdict::{StateProbability, Visits};

/// Figures with this standard error are good to 0.05. Others are not shown.
const GOOD_ERROR: f64 = 0.02;
/// The largest R-hat of K in chains under another α. Their errors allow for what disagreement is left.
const MAX_R_HAT: f64 = 1.05;
/// The other α, and the factors by which the emission priors are widened.
pub(super) const TARGETS: [Target; 2] = [Target::Halved, Target::Doubled];
pub(super) const WIDTHS: [f64; 2] = [0.5, 2.0];
/// The work of the passes at one K, and the fewest draws that make an estimate.
const REWEIGHING_WORK: f64 = 5e7;
const FEWEST_DRAWS: usize = 24;
/// The work of the chains that give K more draws, which those that were visited share, and their fewest
/// and most iterations.
const OWN_WORK: f64 = 2e8;
const OWN_ITERATIONS: (f64, f64) = (8.0, 500.0);
/// The error of a log ratio that is taken at the mode alone, or from under this many effective draws.
const ROUGH_ERROR: f64 = 1.5;
const FEWEST_EFFECTIVE: f64 = 20.0;
/// Successive draws are correlated, so errors come from this many batches of them.
const BATCHES: usize = 8;
/// The log share of a K that was arrived at n times has at least this error over √n.
const VISIT_ERROR: f64 = 1.4;
/// A K whose odds are surely below these moves no probability visibly.
const INVISIBLE: f64 = 0.005;

/// P(K | y) under another α.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Sensitivity {
    /// The concentration of the transition rows' prior.
    pub alpha: f64,
    /// The probability of each K under it.
    pub states: Vec<StateProbability>,
}

/// P(K | y) under [narrower or wider](hmm_core::Family::widened) priors of the emissions.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct EmissionSensitivity {
    /// How many times as wide they are.
    pub width: f64,
    /// The probability of each K under them.
    pub states: Vec<StateProbability>,
}

/// What reweighting has given.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(super) struct Reweighted {
    pub attempts: u32,
    /// P(K | y) for each of [`TARGETS`] and then of [`WIDTHS`]; empty where it is unknown.
    shares: [Vec<StateProbability>; 4],
    /// The K whose odds most spoil it, and the log odds below which they would not.
    pub blamed: Option<(usize, f64)>,
}

pub(super) fn is_good(states: &[StateProbability]) -> bool {
    !states.is_empty() && states.iter().all(|state| state.mcse <= GOOD_ERROR)
}

impl Reweighted {
    fn under(&self, target: Target) -> &[StateProbability] {
        &self.shares[usize::from(target == Target::Doubled)]
    }

    /// Whether it is too rough under this α, though the main chains were sound.
    pub fn needs_chains(&self, target: Target) -> bool {
        !self.under(target).is_empty() && !is_good(self.under(target))
    }
}

/// How many times longer chains must run for their figures to be shown.
pub(super) fn growth(visits: &Visits) -> f64 {
    let disagreement = visits.k.r_hat.map_or(0.0, |r_hat| (r_hat - 1.0) / (MAX_R_HAT - 1.0));
    (visits.least_precise().mcse / GOOD_ERROR).powi(2).max(disagreement)
}

/// One K's part in a reweighting.
struct Term {
    k: usize,
    /// Its log odds against the leader under the fit's own prior.
    odds: LogRatio,
    /// What each other prior adds to its log evidence.
    shifts: [LogRatio; 4],
}

/// The log probability of paths with these counts, with the transition matrix integrated out.
fn log_marginal(prior: &ChainPrior, counts: &Counts) -> f64 {
    let (states, mut total) = (counts.initial().len(), 0.0);
    let row_prior = states as f64 * prior.alpha() + prior.sticky();
    for from in 0..states {
        total += ln_gamma(row_prior) - ln_gamma(row_prior + counts.row(from).iter().sum::<f64>());
        for (to, count) in counts.row(from).iter().enumerate() {
            let concentration = prior.concentration(from, to);
            total += ln_gamma(concentration + count) - ln_gamma(concentration);
        }
    }
    total
}

/// The logarithm of the mean of weights that are given as logarithms.
fn log_mean(mut weights: Vec<f64>) -> LogRatio {
    let (count, log_variance) = (weights.len(), weights.iter().population_variance());
    let value = simplex::normalize_logs(&mut weights) - (count as f64).ln();
    let squares: f64 = weights.iter().map(|weight| weight * weight).sum();
    if squares.recip() < FEWEST_EFFECTIVE || !value.is_finite() {
        // The mean of lognormal weights lies half a variance above the typical one, which two errors must reach.
        return LogRatio { value, se: ROUGH_ERROR + log_variance.max(0.0) / 4.0 };
    }
    let batches = weights.chunks(count.div_ceil(BATCHES)).map(|batch| batch.mean() * count as f64);
    let variance = (batches.variance() / BATCHES as f64).max(squares - (count as f64).recip());
    LogRatio { value, se: variance.sqrt() }
}

/// The other priors, as models.
struct Variants {
    engine: Engine,
    models: [Option<Model>; 4],
}

impl Variants {
    fn new(engine: &Engine) -> Self {
        let model = engine.model();
        let [halved, doubled] =
            TARGETS.map(|target| Some(model.clone().with_chain_prior(target.prior(engine))));
        let [narrower, wider] = WIDTHS.map(|width| model.widened(width));
        Self { engine: engine.clone(), models: [halved, doubled, narrower, wider] }
    }

    /// What each adds to the log evidence of the K that `draws` are from.
    fn shifts(
        &mut self,
        draws: &[Parameters],
        rng: &mut Generator,
        job: Job<'_>,
    ) -> Result<[LogRatio; 4], Stopped> {
        let (own, mut counts) = (job.engine.model(), Counts::default());
        let mut weights: [Vec<f64>; 4] = Default::default();
        for draw in draws {
            Stopped::check(job.stop)?;
            // A stationary start ties the first states to the matrix, which then cannot be integrated out.
            // Nor can it under covariates.
            let has_paths = own.has_free_start()
                && !own.terms().are_stepwise()
                && self.engine.sample_counts(draw, rng, &mut counts).is_finite();
            for (index, (model, weights)) in self.models.iter().zip(&mut weights).enumerate() {
                let density = |model: &Model| match has_paths && index < TARGETS.len() {
                    true => log_marginal(model.chain_prior(), &counts),
                    false => model.log_prior(draw),
                };
                weights.push(model.as_ref().map_or(0.0, |model| density(model) - density(own)));
            }
        }
        Ok(weights.map(log_mean))
    }
}

/// The shares of terms with these logarithms. Each error adds up what moving one term at a time by two
/// of its errors does, which holds where a term is too vague for a derivative.
fn shares(terms: &[LogRatio]) -> Vec<(f64, f64)> {
    let moved = |index: usize, errors: f64| {
        let mut logs: Vec<f64> = terms.iter().map(|term| term.value).collect();
        logs[index] += errors * terms[index].se;
        simplex::normalize_logs(&mut logs);
        logs
    };
    let mut shares: Vec<(f64, f64)> = moved(0, 0.0).into_iter().map(|share| (share, 0.0)).collect();
    for index in 0..terms.len() {
        let ends = moved(index, -2.0).into_iter().zip(moved(index, 2.0));
        for ((share, error), (low, high)) in shares.iter_mut().zip(ends) {
            *error = error.hypot(0.5 * (low - *share).abs().max((high - *share).abs()));
        }
    }
    shares
}

impl Checkpoint {
    /// The log odds of a K against the leader, from the visits or the survey, whichever knows better.
    fn best_odds(&self, k: usize, visits: &Visits) -> Option<LogRatio> {
        let (own, leader) = (visits.at(k), visits.at(visits.leader));
        if k == visits.leader {
            return Some(LogRatio { value: 0.0, se: 0.0 });
        }
        let visited = (own.probability > 0.0).then(|| {
            let se = own.mcse / (own.probability * (1.0 - own.probability));
            let least = VISIT_ERROR / (visits.arrivals(k).max(1) as f64).sqrt();
            LogRatio { value: (own.probability / leader.probability).ln(), se: se.max(least) }
        });
        let matters = k <= self.survey.supported().max(visits.leader) + 1 || visited.is_some();
        let measured = self.survey.evidences(true).odds(k, visits.leader).filter(|_| matters);
        visited.into_iter().chain(measured).min_by(|a, b| a.se.total_cmp(&b.se))
    }

    /// Draws from brief chains that are held at the K of some `known` points, and start from them.
    fn own_draws(
        &self,
        known: &[Parameters],
        work: f64,
        job: Job<'_>,
    ) -> Result<Vec<Parameters>, Stopped> {
        let k = known[0].states();
        let starts =
            (0..WALKERS).map(|walker| known[walker * known.len() / WALKERS].clone()).collect();
        let (mut chains, recipe) = (Chains::new(starts, job.seed), self.recipe(Target::At(k), job));
        let (fewest, most) = OWN_ITERATIONS;
        chains.extend(fewest as usize / 2, job.engine, || recipe.sweep(), job.stop)?;
        let iterations = (work / chains.iteration_work().unwrap_or(1.0)).clamp(fewest, most);
        chains.discard();
        chains.extend(iterations as usize, job.engine, || recipe.sweep(), job.stop)?;
        Ok(Trace::sample(chains.traces(), usize::MAX))
    }

    /// The terms of the K that could matter under some prior, the leader's first.
    fn terms(&self, visits: &Visits, job: Job<'_>) -> Result<Vec<Term>, Stopped> {
        let (mut variants, rng) = (Variants::new(job.engine), &mut random::stream(job.seed, &[]));
        let stored = Trace::sample(self.runs[&Target::Across].traces(), usize::MAX);
        let others = self.settings.states.clone().filter(|&k| k != visits.leader);
        let visited = visits.states.iter().filter(|state| state.probability > 0.0).count();
        let (mut terms, work): (Vec<Term>, _) = (Vec::new(), OWN_WORK / (visited + 1) as f64);
        for k in [visits.leader].into_iter().chain(others) {
            let Some(odds) = self.best_odds(k, visits) else { continue };
            let most = (REWEIGHING_WORK / job.engine.costs(k).sampling) as usize;
            let own = stored.iter().filter(|draw| draw.states() == k);
            let stride = (own.clone().count() / most.max(FEWEST_DRAWS)).max(1);
            let mut draws: Vec<Parameters> = own.step_by(stride).cloned().collect();
            if draws.is_empty() {
                draws.extend((0..WALKERS).filter_map(|walker| self.survey.start(walker, k)));
            }
            // A K past the search that was only glimpsed is left to the tail.
            if draws.is_empty() {
                continue;
            }
            let mut term = Term { k, odds, shifts: variants.shifts(&draws, rng, job)? };
            let gain = terms.first().map_or(0.0, |leader| term.largest_gain(leader));
            let most_share =
                visits.at(visits.leader).probability * (odds.value + 2.0 * odds.se + gain).exp();
            let error = term.shifts.iter().map(|shift| shift.se).fold(0.0, f64::max);
            // The leader's error moves only as much probability as the others have.
            let share = if k == visits.leader {
                1.0 - visits.at(k).probability
            } else {
                most_share.min(1.0)
            };
            if share * error > INVISIBLE {
                let more = variants.shifts(&self.own_draws(&draws, work, job)?, rng, job)?;
                for (shift, other) in term.shifts.iter_mut().zip(more) {
                    *shift = if other.se <= shift.se { other } else { *shift };
                }
            }
            terms.push(term);
        }
        Ok(terms)
    }

    pub(super) fn reweigh(&self, job: Job<'_>) -> Result<Reweighted, Stopped> {
        let mut found = Reweighted { attempts: self.reweighted.attempts + 1, ..Default::default() };
        let Some(visits) = self.visits(Target::Across) else { return Ok(found) };
        let is_known = |k: usize| self.best_odds(k, &visits).is_some();
        let rivals = visits.rivals(&self.survey, &self.settings);
        // Reweighting a wrong answer gives a wrong answer.
        let is_sound = rivals.iter().all(|rival| is_known(rival.k) || rival.k > visits.leader + 1)
            && rivals.iter().all(|&rival| visits.doubt(rival, GOOD_ERROR).is_none());
        if !is_sound {
            return Ok(found);
        }
        let (terms, variants) = (self.terms(&visits, job)?, Variants::new(job.engine));
        for (index, model) in variants.models.iter().enumerate() {
            if model.is_some() {
                found.shares[index] = self.combine(&terms, index);
            }
        }
        if !found.shares.iter().all(|states| states.is_empty() || is_good(states)) {
            let ceiling = |term: &Term| INVISIBLE.ln() - term.largest_gain(&terms[0]);
            let excess = |term: &&Term| term.odds.value + 2.0 * term.odds.se - ceiling(term);
            // Odds that are only vague can be bounded, but measuring large ones finely costs too much.
            let is_vague = |term: &&Term| {
                let is_light = term.odds.value < ceiling(term) + term.odds.se.max(1.0);
                is_light && visits.shortfall(term.k) > 1.0
            };
            let vague = terms[1..].iter().filter(is_vague);
            let worst = vague.max_by(|a, b| excess(a).total_cmp(&excess(b)));
            found.blamed =
                worst.filter(|term| excess(term) > 0.0).map(|term| (term.k, ceiling(term)));
        }
        Ok(found)
    }

    /// P(K | y) under the other prior with this index.
    fn combine(&self, terms: &[Term], index: usize) -> Vec<StateProbability> {
        let shifted = |term: &Term| {
            let (odds, shift) = (term.odds, term.shifts[index]);
            (term.k, LogRatio { value: odds.value + shift.value, se: odds.se.hypot(shift.se) })
        };
        let mut logs: Vec<(usize, LogRatio)> = terms.iter().map(shifted).collect();
        logs.sort_by_key(|term| term.0);
        // Nothing is known of the next K up, but that it may go on as the last two do.
        if let [.., (_, before), (last, edge)] = logs[..]
            && last < *self.settings.states.end()
        {
            let value = edge.value + (edge.value - before.value).min(0.0);
            logs.push((last + 1, LogRatio { value, se: edge.se.hypot(1.0) }));
        }
        let found = shares(&logs.iter().map(|term| term.1).collect::<Vec<_>>());
        let state = |k: usize| {
            let place = logs.iter().position(|term| term.0 == k);
            let (probability, mcse) = place.map_or((0.0, 0.0), |place| found[place]);
            StateProbability { k, probability, mcse }
        };
        self.settings.states.clone().map(state).collect()
    }

    /// P(K | y) under the other α, where it is good to 0.05.
    pub(super) fn sensitivity(&self, engine: &Engine) -> Vec<Sensitivity> {
        let vary = |target: Target| {
            let reweighted = self.reweighted.under(target);
            let states =
                if is_good(reweighted) { reweighted.to_vec() } else { self.sampled(target)? };
            Some(Sensitivity { alpha: target.prior(engine).alpha(), states })
        };
        TARGETS.into_iter().filter_map(vary).collect()
    }

    /// What chains under another α found, if they are precise and agree. They may lack jumps to a
    /// sharp mode, so each K that has one must be well travelled or too light to show.
    fn sampled(&self, target: Target) -> Option<Vec<StateProbability>> {
        let visits = self.visits(target).filter(|_| self.runs[&target].is_sampling())?;
        let is_reached = |state: &StateProbability| {
            state.k > self.survey.supported()
                || visits.shortfall(state.k) <= 1.0
                || state.probability + 2.0 * state.mcse
                    <= visits.at(state.k).probability + GOOD_ERROR
        };
        let reweighted = self.reweighted.under(target);
        let is_sound = !reweighted.is_empty() && reweighted.iter().all(is_reached);
        (is_sound && growth(&visits) <= 1.0).then(|| visits.probabilities(&[]))
    }

    /// P(K | y) under the other emission priors, where it is good to 0.05.
    pub(super) fn emission_sensitivity(&self) -> Vec<EmissionSensitivity> {
        let all = WIDTHS.into_iter().zip(&self.reweighted.shares[TARGETS.len()..]);
        let good = all.filter(|(_, states)| is_good(states));
        good.map(|(width, states)| EmissionSensitivity { width, states: states.clone() }).collect()
    }
}

impl Term {
    /// The most that any other prior could add to its log odds against `leader`.
    fn largest_gain(&self, leader: &Self) -> f64 {
        let gain = |(own, its): (&LogRatio, &LogRatio)| own.value - its.value + 2.0 * own.se;
        self.shifts.iter().zip(&leader.shifts).map(gain).fold(f64::MIN, f64::max)
    }
}
