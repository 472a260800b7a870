//! The one search for modes, which every fit and every evidence uses.
//!
//! It works in rounds, each at one K. A round races fresh starts, made without what is known at that
//! K, and then variations of the modes that are known. K rises while each state pays its way, and
//! each K that matters is searched until further rounds find nothing higher.

use std::ops::RangeInclusive;

use hmm_core::{Counts, Generator, Parameters, random};
use hmm_mcmc::mode::{Mode, Objective};
use hmm_mcmc::{Stopped, Workspace};
use rand::RngExt;
use rand::seq::SliceRandom;
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::misfit::{LENGTHS, Misfit};
use super::race::{LARGE, climb_all, finish, race, subsample};
use super::{CLEAR_GAIN, COMPETITIVE, Job, MAX_SITES, NEGLIGIBLE, Survey, starts};

/// How many K past the last that pays its way are searched, since two states may pay only together.
const LOOKAHEAD: usize = 2;
/// Where a gradient takes more work than this, one K is enough.
const DEAR: f64 = LARGE / 4.0;
/// Data with cheaper gradients than this get more rounds in proportion, up to so many times.
const THOROUGHNESS: (f64, f64) = (1e6, 4.0);
/// Where a K has many modes, the rounds are multiplied by their number plus this.
const RUGGED: usize = 2;
/// This many modes within reach of the best suggest that there are more.
const MANY_MODES: usize = 4;
/// A higher mode may lie this many times as far above the best as fresh starts have ended below it.
const UNSEEN_SPREADS: f64 = 3.0;
/// No further search will make up for a best mode this far below that of the favourite K.
const OUT_OF_REACH: f64 = 300.0;
/// The most states that one round divides.
const MOST_DIVISIONS: usize = 12;
/// The highest modes that variations are made from.
const VARIED_MODES: usize = 3;
/// The longest cycle that is tried for, and how many times some sequence must be able to repeat it.
const LONGEST_CYCLE: usize = 24;
const FEWEST_TURNS: usize = 3;
/// A cycle is tried within the best fits of up to this many states, and within the supported one.
const CYCLE_HOSTS: usize = 3;
/// The chances of a slip at each step of a cyclic start: an exact period, and a loose one.
const SLIPS: [f64; 2] = [0.002, 0.1];
/// A cyclic start locks on to a period within this many iterations, or never.
const CYCLE_ITERATIONS: usize = 8;
/// Each cycle beyond the search is tried this often, since one try can miss a harmonic.
const CYCLE_TRIES: usize = 2;
/// The work of a gradient from each start of a summit together, and that of one whole climb.
const SUMMIT_BREADTH: f64 = 2e6;
const SUMMIT_WORK: f64 = 4e9;

/// How the search at one K has gone.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Effort {
    pub rounds: usize,
    /// The rounds since the last new lead.
    pub fruitless: usize,
    /// The rounds that reached the highest mode without being shown it.
    pub finders: usize,
    /// How far below the highest mode the least successful fresh starts ended.
    pub spread: f64,
}

impl Effort {
    /// Whether the highest mode was so hard to find that a higher one may have been missed.
    pub fn is_rare_find(&self) -> bool {
        self.finders < 2 && self.spread > NEGLIGIBLE
    }

    /// Whether fresh starts disagree. Spare states make many modes of nearly one height, but sampling
    /// moves among those.
    fn has_disagreed(&self) -> bool {
        self.spread >= COMPETITIVE && 4 * self.finders < 3 * self.rounds
    }
}

/// What failed checks say that the modes found so far lack.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Leads {
    /// Dependence between steps, which cycles and states in series may supply.
    pub dynamics: bool,
    /// Values that no state explains.
    pub emissions: bool,
}

impl Survey {
    /// How the search at this K has gone.
    pub fn effort(&self, states: usize) -> Effort {
        self.efforts.get(&states).copied().unwrap_or_default()
    }

    /// Whether this K has many modes: fresh starts disagree, or agree but have passed several others.
    fn is_rugged(&self, states: usize) -> bool {
        let ends = self.best(states).zip(self.modes(states).nth(MANY_MODES - 1));
        let is_crowded = ends.is_some_and(|(best, last)| {
            (COMPETITIVE..OUT_OF_REACH).contains(&(best.height - last.height))
        });
        self.effort(states).has_disagreed() || (is_crowded && states <= self.supported())
    }

    /// The fruitless rounds that end the search at a K. `thoroughness` is at least 1, and says how many
    /// are affordable.
    fn patience(&self, states: usize, thoroughness: usize) -> usize {
        if self.is_rugged(states) { thoroughness * (thoroughness + RUGGED) } else { thoroughness }
    }

    /// Notes that the highest mode at this K has been beaten by `gain`.
    pub(super) fn reopen(&mut self, states: usize, gain: f64) {
        let own = self.efforts.entry(states).or_default();
        (own.finders, own.spread) = (1, own.spread + gain);
        for (_, near) in self.efforts.range_mut(states - 1..=states + 1) {
            near.fruitless = 0;
        }
    }

    /// Has the search go on from this K upward, and favour the starts that `leads` suggest.
    pub fn widen(&mut self, states: usize, leads: Leads) {
        self.leads = leads;
        self.has_tried_cycles &= !leads.dynamics;
        self.efforts.range_mut(states..).for_each(|(_, effort)| effort.fruitless = 0);
    }

    /// Goal: the search has ended at each of the `allowed` K that matters, and `also` at that one, and
    /// their modes have rough masses.
    pub fn search(
        &mut self,
        allowed: &RangeInclusive<usize>,
        also: Option<usize>,
        job: Job<'_>,
    ) -> Result<bool, Stopped> {
        let gainful = self.largest_gainful(job.engine.model(), 1.0);
        let lookahead = if job.engine.costs(gainful).expectation > DEAR { 1 } else { LOOKAHEAD };
        let reach = (gainful + lookahead).clamp(*allowed.start(), *allowed.end());
        // The best mode of a rugged K is often a reduction of one with a state more, allowed or not.
        let is_cheap = job.engine.costs(reach).expectation < THOROUGHNESS.0;
        let is_rugged = reach <= self.supported() && self.is_rugged(reach);
        let reach = (reach + usize::from(is_cheap && is_rugged))
            .min(job.engine.model().most_states())
            .max(also.unwrap_or(0));
        if let Some(states) = (1..=reach).find(|&states| self.effort(states).rounds == 0) {
            self.round(states, job)?;
        } else if !self.has_tried_cycles {
            self.try_cycles(reach + 1..=*allowed.end(), job)?;
        } else if self.appraise(|states| allowed.contains(&states) || also == Some(states), job)? {
            let Some(states) = self.unfinished(allowed, also, job) else { return Ok(true) };
            self.round(states, job)?;
        }
        Ok(false)
    }

    /// The smallest K that matters and where more rounds may yet find something.
    fn unfinished(
        &self,
        allowed: &RangeInclusive<usize>,
        also: Option<usize>,
        job: Job<'_>,
    ) -> Option<usize> {
        let favourite = self.favourite(allowed);
        let (contenders, highest) =
            (self.contenders(favourite, allowed), self.best(favourite)?.height);
        let is_in_play = |states: usize| {
            let is_near = allowed.contains(&states) && states.abs_diff(favourite) <= LOOKAHEAD;
            let reach = OUT_OF_REACH + UNSEEN_SPREADS * self.effort(states).spread;
            let is_in_reach = self.best(states).is_some_and(|best| best.height + reach > highest);
            also == Some(states) || contenders.contains(&states) || (is_near && is_in_reach)
        };
        let is_unfinished = |&states: &usize| {
            let effort = self.effort(states);
            let affordable =
                (THOROUGHNESS.0 / job.engine.costs(states).expectation).min(THOROUGHNESS.1);
            // Starts are made from the modes of one state fewer and one more. Fresh ones can agree only
            // because they share a poor parent, so where it is cheap that is confirmed too.
            let is_real = |near: usize| near <= self.supported() && is_in_play(near);
            let matters = is_in_play(states)
                || (is_real(states + 1)
                    && (affordable >= THOROUGHNESS.1 || self.is_rugged(states + 1)))
                || (is_real(states - 1) && self.is_rugged(states - 1));
            // A missed mode is a wrong answer where every state may be real.
            let patience = if states <= self.supported() + 1 {
                self.patience(states, affordable.max(1.0) as usize)
            } else if states <= self.supported() + LOOKAHEAD && affordable >= 1.0 {
                self.patience(states, 1)
            } else {
                0
            };
            matters && effort.fruitless < patience
        };
        self.efforts.keys().copied().filter(|&states| states > 1).find(is_unfinished)
    }

    fn round(&mut self, states: usize, job: Job<'_>) -> Result<(), Stopped> {
        let (engine, rng) = (job.engine, &mut random::stream(job.seed, &[]));
        let sample = subsample(engine, states, rng);
        let fresh = race(self.fresh_starts(states, job, rng), sample.as_ref(), engine, job.stop)?;
        let varied = race(self.variations(states, job, rng), sample.as_ref(), engine, job.stop)?;

        let reached = fresh.iter().map(|mode| mode.height).fold(f64::MIN, f64::max);
        let before = self.best(states).map_or(f64::MIN, |best| best.height);
        let effort = self.efforts.entry(states).or_default();
        effort.fruitless += usize::from(effort.rounds > 0);
        effort.rounds += 1;
        for mode in fresh.into_iter().chain(varied) {
            self.record(mode, engine.model());
        }
        let highest = self.best(states).map_or(f64::MIN, |best| best.height);
        let effort = self.efforts.entry(states).or_default();
        effort.spread = effort.spread.max(highest - reached);
        if highest > before + CLEAR_GAIN {
            effort.finders = 1;
        } else if highest < reached + CLEAR_GAIN {
            effort.finders += 1;
        }
        Ok(())
    }

    /// Starts that owe nothing to the modes known at this K.
    fn fresh_starts(&self, states: usize, job: Job<'_>, rng: &mut Generator) -> Vec<Parameters> {
        let model = job.engine.model();
        let (Some(smaller), Some(single)) = (self.best(states - 1), self.best(1)) else {
            return Parameters::neutral(model, states).into_iter().collect();
        };
        // The best mode need not be a division of the best with one state fewer.
        let rank =
            if self.effort(states).rounds % 2 == 1 { rng.random_range(0..MAX_SITES) } else { 0 };
        let smaller = &self.modes(states - 1).nth(rank).unwrap_or(smaller).parameters;
        let single = &single.parameters;
        let mut parents: Vec<usize> = (0..states - 1).collect();
        parents.shuffle(rng);
        // Far past the states that the data call for, every division ends about as high as any other.
        let is_idle = states > self.supported() + LOOKAHEAD + 1;
        let divisions = if is_idle { 2 } else { (states + 1).min(MOST_DIVISIONS) };
        let mut found = Vec::new();
        for &parent in parents.iter().cycle().take(divisions) {
            found.push(starts::divided(model, smaller, parent, rng));
        }
        if !is_idle {
            found.extend(seeded(smaller, 1 + usize::from(self.leads.emissions), job, rng));
            found.extend((0..2).map(|_| starts::scattered(model, single, states, rng)));
        }
        found.extend(self.cyclic_starts(states, job, rng));
        found
    }

    /// Starts near the best modes known: with one state of K + 1 removed, or one of K moved elsewhere.
    fn variations(&self, states: usize, job: Job<'_>, rng: &mut Generator) -> Vec<Parameters> {
        let (model, mut found) = (job.engine.model(), Vec::new());
        let known: Vec<&Mode> = self.modes(states).take(VARIED_MODES).collect();
        if known.is_empty() || states == 1 {
            return found;
        }
        for variation in 0..states.min(MOST_DIVISIONS) {
            if let Some(larger) = self.best(states + 1) {
                let state = rng.random_range(0..=states);
                found.push(starts::reduced(model, &larger.parameters, state));
            }
            let mode = known[if variation % 2 == 0 { 0 } else { rng.random_range(0..known.len()) }];
            let smaller = starts::reduced(model, &mode.parameters, rng.random_range(0..states));
            found.push(starts::divided(model, &smaller, rng.random_range(0..states - 1), rng));
            if variation == 0 {
                found.extend(seeded(&smaller, 1, job, rng));
            }
        }
        found
    }

    /// Starts in which the commonest state of a smaller fit goes through a cycle.
    fn cyclic_starts(&self, states: usize, job: Job<'_>, rng: &mut Generator) -> Vec<Parameters> {
        let longest = job.engine.panel().spans().map(|(steps, _)| steps.len()).max().unwrap_or(0);
        let (mut engine, mut counts, mut found) =
            (job.engine.clone(), Counts::default(), Vec::new());
        for fewer in (1..states).filter(|&fewer| fewer <= CYCLE_HOSTS || fewer == self.supported())
        {
            let period = states - fewer + 1;
            let fits = period <= LONGEST_CYCLE && longest >= FEWEST_TURNS * period;
            let Some(Mode { parameters: host, .. }) = self.best(fewer).filter(|_| fits) else {
                continue;
            };
            engine.expected_counts(host, &mut counts);
            // Squares favour the commonest state, and leave the others a chance in later rounds.
            let weight =
                |state: usize| (1.0 + counts.row(state).iter().sum::<f64>().max(0.0)).powi(2);
            let weights: Vec<f64> = (0..fewer).map(weight).collect();
            let slips = &SLIPS[..if fewer == 1 { SLIPS.len() } else { 1 }];
            for slip in slips.repeat(1 + usize::from(self.leads.dynamics)) {
                let parent = random::choose(&weights, rng);
                found.push(starts::cyclic(engine.model(), (host, parent), states, slip, rng));
            }
        }
        found
    }

    /// A cycle shows no sign of itself at any smaller K, so each of `periods` gets a brief trial.
    fn try_cycles(&mut self, periods: RangeInclusive<usize>, job: Job<'_>) -> Result<(), Stopped> {
        let (rng, mut found) = (&mut random::stream(job.seed, &[]), Vec::new());
        for states in periods {
            let starts: Vec<Parameters> =
                (0..CYCLE_TRIES).flat_map(|_| self.cyclic_starts(states, job, rng)).collect();
            if starts.is_empty() {
                break;
            }
            let sample = subsample(job.engine, states, rng);
            let trial = sample.as_ref().unwrap_or(job.engine);
            let workspace = &mut Workspace::new(trial);
            let smaller = (1..states).filter_map(|fewer| self.best(fewer));
            let scores = smaller.map(|mode| workspace.log_likelihood(&mode.parameters));
            let bar = scores.fold(f64::MIN, f64::max);
            // A start that has locked on to a harmonic fits about as well as the shorter cycle does, and
            // needs longer to find the rest.
            let near = bar - job.engine.model().dimension(states) as f64;
            let ends = climb_all(&starts, CYCLE_ITERATIONS, trial, job.stop)?.into_iter();
            let locked: Vec<Parameters> =
                ends.filter(|end| end.log_likelihood > near).map(|end| end.parameters).collect();
            let ends = climb_all(&locked, 2 * CYCLE_ITERATIONS, trial, job.stop)?.into_iter();
            let mut promising: Vec<Parameters> =
                ends.filter(|end| end.log_likelihood > bar).map(|end| end.parameters).collect();
            // So many states can fit a sample by chance, and then fit the rest badly.
            let smaller = (1..states).filter_map(|fewer| self.best(fewer));
            let best = smaller.map(|mode| mode.log_likelihood).fold(f64::MIN, f64::max);
            let whole = &mut Workspace::new(job.engine);
            promising
                .retain(|end| sample.is_none() || whole.log_likelihood(end) > best + near - bar);
            found.extend(finish(&promising, states, job.engine, job.stop)?);
        }
        found.into_iter().for_each(|mode| self.record(mode, job.engine.model()));
        self.has_tried_cycles = true;
        Ok(())
    }

    /// Climbs from where chains are, in case they have found what the search missed.
    pub fn inspect(&mut self, positions: &[Parameters], job: Job<'_>) -> Result<(), Stopped> {
        let climb = |position: &Parameters| {
            finish(std::slice::from_ref(position), position.states(), job.engine, job.stop)
        };
        let found: Vec<Vec<Mode>> = positions.par_iter().map(climb).collect::<Result<_, _>>()?;
        found.into_iter().flatten().for_each(|mode| self.record(mode, job.engine.model()));
        Ok(())
    }

    /// Random starts. With a spare state the posterior's mode is often a saddle of the likelihood.
    pub fn scatter(&self, states: usize, count: usize, job: Job<'_>) -> Vec<Parameters> {
        let rng = &mut random::stream(job.seed, &[states as u64]);
        let Some(single) = self.best(1) else { return Vec::new() };
        let start = |_| starts::scattered(job.engine.model(), &single.parameters, states, rng);
        (0..count).map(start).collect()
    }

    /// The highest point of `objective` near the modes known at this K, or near `extra` starts.
    pub fn summit(
        &self,
        states: usize,
        objective: Objective,
        extra: &[Parameters],
        job: Job<'_>,
    ) -> Result<Option<Mode>, Stopped> {
        let gradient = job.engine.costs(states).expectation;
        let near = self.best(states).map_or(0.0, |best| best.height - 2.0 * NEGLIGIBLE);
        let known =
            self.modes(states).filter(|mode| mode.height >= near).map(|mode| &mode.parameters);
        let starts: Vec<&Parameters> =
            known.chain(extra).take((SUMMIT_BREADTH / gradient).max(1.0) as usize).collect();
        let iterations = (SUMMIT_WORK / gradient).clamp(40.0, 1000.0) as usize;
        let climb = |start: &Parameters| {
            let workspace = &mut Workspace::new(job.engine);
            Mode::climb(start, objective, iterations, 1e-6, workspace, job.stop)
        };
        let summits: Vec<Mode> = starts.into_par_iter().map(climb).collect::<Result<_, _>>()?;
        Ok(summits.into_iter().max_by(|a, b| a.height.total_cmp(&b.height)))
    }
}

/// Starts that add to `smaller` a state for a stretch that it explains badly, of each length.
fn seeded(smaller: &Parameters, each: usize, job: Job<'_>, rng: &mut Generator) -> Vec<Parameters> {
    let misfit = Misfit::new(job.engine, smaller);
    let seeds = LENGTHS.repeat(each).into_iter().filter_map(|length| misfit.seed(length, rng));
    seeds.map(|seed| starts::seeded(job.engine.model(), smaller, &seed, job.observations)).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_search_is_more_patient_where_fresh_starts_disagree() {
        for (rounds, finders, spread, patience, is_rare) in [
            (4, 4, 0.0, 2, false),
            (4, 1, 3.0, 2, false),
            (4, 3, 50.0, 2, false),
            (4, 2, 50.0, 8, false),
            (4, 1, 50.0, 8, true),
        ] {
            let effort = Effort { rounds, fruitless: 0, finders, spread };
            let survey = Survey { efforts: [(3, effort)].into(), ..Survey::default() };
            assert_eq!(
                (survey.patience(3, 2), effort.is_rare_find()),
                (patience, is_rare),
                "{effort:?}"
            );
        }
    }
}
