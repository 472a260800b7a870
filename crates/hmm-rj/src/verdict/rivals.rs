//! Whether the odds known from outside the chains bear out how often they visit each K.

use hmm_mcmc::bridge::LogRatio;

use super::visits::MOST_ERROR;
use super::{Problem, StateProbability, Visits};
use crate::Settings;
use crate::survey::Survey;

/// A K with less than this share of the draws may be one that the chains cannot reach.
const SELDOM: f64 = 0.01;
/// A K looks heavy if Laplace's approximation puts it within this many nats of the leader.
const HEAVY: f64 = 4.0;
/// The standard errors by which odds must contradict the visits, and by which they must bound them.
const CONTRADICTION: f64 = 3.0;
const BOUND: f64 = 2.0;
/// Odds that are only bounded may be this many times what the visits show.
const SLACK: f64 = 2.0;
/// Odds with less than this error that come within this of their ceiling will not be bounded by it.
const FAIRLY_KNOWN: f64 = 0.7;
const NEARLY: f64 = 0.3;
/// With no visit in n draws, a probability is below this many in n.
const RULE_OF_THREE: f64 = 3.0;

/// A K whose odds against the leader must be known: a neighbour, or one that is seldom visited though
/// it has sharp or heavy modes.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Rival {
    pub k: usize,
    /// Its log odds against the leader, as measured outside the chains.
    pub odds: Option<LogRatio>,
}

impl Visits {
    pub fn rivals(&self, survey: &Survey, settings: &Settings) -> Vec<Rival> {
        let (evidences, leader) = (survey.evidences(true), self.leader);
        let contenders = survey.contenders(leader, &settings.states);
        let looks_heavy = |k: usize| {
            let masses = survey.rough_mass(k).zip(survey.rough_mass(leader));
            masses.is_some_and(|(ours, theirs)| ours > theirs - HEAVY)
        };
        let is_rival = |&k: &usize| {
            k.abs_diff(leader) == 1
                || (self.at(k).probability < SELDOM && (looks_heavy(k) || contenders.contains(&k)))
        };
        let rival = |k| Rival { k, odds: evidences.odds(k, leader) };
        settings.states.clone().filter(is_rival).map(rival).collect()
    }

    /// How far the probability that the odds imply for a K may exceed its share of the visits.
    fn margin(&self, k: usize, precision: f64) -> f64 {
        let (own, leader) = (self.at(k), self.at(self.leader));
        precision + CONTRADICTION * (own.mcse + leader.mcse * own.probability / leader.probability)
    }

    /// The log odds against the leader that a K must be known to lie below.
    pub fn ceiling(&self, k: usize, precision: f64) -> f64 {
        let most = SLACK * self.at(k).probability + self.margin(k, precision);
        (most / self.at(self.leader).probability).ln()
    }

    /// Whether the odds of a K, sure or not, suggest that it gets too few visits.
    pub fn is_underrated(&self, Rival { k, odds }: Rival, precision: f64) -> bool {
        let is_high = |odds: LogRatio| odds.value > self.ceiling(k, precision) - NEARLY;
        odds.is_some_and(|odds| odds.se < FAIRLY_KNOWN && is_high(odds))
    }

    /// What is wrong with the visits to a rival, if anything.
    pub fn doubt(&self, Rival { k, odds }: Rival, precision: f64) -> Option<Problem> {
        let uncertain = (self.shortfall(k) > 1.0).then_some(Problem::UncertainNeighbour(k));
        let Some(LogRatio { value, se }) = odds else { return uncertain };
        let least = self.at(self.leader).probability * (value - CONTRADICTION * se).exp();
        if least > self.at(k).probability + self.margin(k, precision) {
            Some(Problem::MissedStates(k))
        } else {
            uncertain.filter(|_| value + BOUND * se > self.ceiling(k, precision))
        }
    }

    /// The probabilities to report. A rival that was never visited gets what its odds give it, so that
    /// a K that never moved is not reported as certain.
    pub fn probabilities(&self, rivals: &[Rival]) -> Vec<StateProbability> {
        let (mut states, first) = (self.states.clone(), self.states[0].k);
        let implied = |log_odds: f64| self.at(self.leader).probability * log_odds.min(0.0).exp();
        let mut unseen = 0.0_f64;
        for rival in rivals.iter().filter(|rival| self.at(rival.k).probability == 0.0) {
            let Some(LogRatio { value, se }) = rival.odds else { continue };
            // Odds that the chains contradict widen the errors, but do not become the estimate.
            let state = &mut states[rival.k - first];
            state.probability = implied(value).min(RULE_OF_THREE / self.draws);
            state.mcse = implied(value + se).min(MOST_ERROR);
            unseen = unseen.hypot(state.mcse);
        }
        let total: f64 = states.iter().map(|state| state.probability).sum();
        states.iter_mut().for_each(|state| state.probability /= total);
        let floor = if states.len() > 1 { self.draws.recip() } else { 0.0 };
        let leader = &mut states[self.leader - first];
        leader.mcse = leader.mcse.max(unseen).max(floor).min(MOST_ERROR);
        states
    }
}

#[cfg(test)]
mod tests {
    use hmm_mcmc::Trace;

    use super::*;

    /// Four chains of 1,000 draws at K = 2, each with so many brief visits to K = 3.
    fn visiting(times: usize) -> Visits {
        let state = |draw: usize| 2 + u8::from(draw % 10 == 5 && draw / 10 < times);
        let zeros = vec![0.0; 1000];
        let trace = Trace::new((0..1000).map(state).collect(), zeros.clone(), zeros, Vec::new());
        Visits::of(&vec![trace; 4], &Settings { states: 2..=3, ..Settings::default() }).unwrap()
    }

    #[test]
    fn odds_from_outside_settle_or_contradict_the_visits() {
        let (uncertain, missed) = (Problem::UncertainNeighbour(3), Problem::MissedStates(3));
        for (case, times, odds, expected) in [
            ("never visited, nothing known", 0, None, Some(&uncertain)),
            ("never visited, surely light", 0, Some((-12.0, 2.0)), None),
            ("never visited, perhaps light", 0, Some((-6.0, 2.0)), Some(&uncertain)),
            ("never visited, surely heavy", 0, Some((5.0, 1.0)), Some(&missed)),
            ("seldom visited, nothing known", 3, None, Some(&uncertain)),
            ("well travelled, nothing known", 50, None, None),
            ("well travelled, borne out", 50, Some((-2.9, 0.1)), None),
            ("well travelled, but a mode is missed", 50, Some((1.0, 0.1)), Some(&missed)),
        ] {
            let odds = odds.map(|(value, se)| LogRatio { value, se });
            assert_eq!(
                visiting(times).doubt(Rival { k: 3, odds }, 0.01).as_ref(),
                expected,
                "{case}"
            );
        }
    }

    #[test]
    fn a_k_that_never_moved_is_not_certain() {
        let odds = Some(LogRatio { value: -8.0, se: 1.0 });
        let states = visiting(0).probabilities(&[Rival { k: 3, odds }]);
        assert!((states[1].probability.ln() + 8.0).abs() < 1e-3, "{states:?}");
        assert!(states[0].probability < 1.0 && states[0].mcse >= (-7.0_f64).exp(), "{states:?}");
    }
}
