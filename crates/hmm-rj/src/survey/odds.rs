//! Combines what is known of each K's evidence, and chooses how to learn more.
//!
//! Annealing gives one K's evidence, and is cheap where the data call for every state. A bridge gives
//! the ratio of two neighbours, and is cheap where the larger has a spare state.

use hmm_mcmc::Stopped;
use hmm_mcmc::bridge::LogRatio;
use hmm_mcmc::chart::MAX_DIMENSION;
use nalgebra::{DMatrix, DVector};

use super::{Job, NEGLIGIBLE, Survey};

/// A standard error beyond which nothing is known.
const UNKNOWN: f64 = 100.0;
/// Log odds that are known to lie this far below 0 need not be known any better.
pub(super) const SURELY_LIGHT: f64 = 0.75 * NEGLIGIBLE;
/// The error of Laplace's approximation, and what each value among the parameters adds to it: where
/// every state is real, and where one is spare.
const LAPLACE_ERROR: (f64, f64) = (1.5, 0.05);
const SPARE_LAPLACE_ERROR: (f64, f64) = (4.0, 0.125);
/// No estimate counts as more exact than this, which keeps the least squares well conditioned.
const LEAST_ERROR: f64 = 1e-3;
/// While its error is below the first number, a bridge gets the second times the work of a chart
/// before it is given charts. One that shows no overlap has little hope.
const BRIDGE_PATIENCE: [(f64, f64); 3] = [(0.5, 10.0), (3.0, 0.5), (f64::INFINITY, 0.1)];
/// A spare state makes a ridge, whose chart takes this many times the usual work.
const RIDGE_CHART: f64 = 3.0;
/// The better of annealing and a bridge gets this many times the work of the other. That keeps a
/// share, since an error that shows no overlap says little about the future.
const PREFERENCE: f64 = 8.0;
/// A spare state is annealed only if its bridge has a larger error than this.
const POOR_BRIDGE: f64 = 1.0;
/// Every piece of work uses up this much of a budget, so that any budget ends.
const LEAST_CHARGE: f64 = 1e6;

/// The log evidence of every K searched, by weighted least squares over all estimates.
pub(crate) struct Evidences {
    values: DVector<f64>,
    covariance: DMatrix<f64>,
}

impl Evidences {
    /// Σ weight × log evidence over pairs of K and weight, if it is known.
    pub fn combine(&self, terms: &[(usize, f64)]) -> Option<LogRatio> {
        terms.iter().all(|term| (1..=self.values.len()).contains(&term.0)).then_some(())?;
        let value = terms.iter().map(|&(k, weight)| weight * self.values[k - 1]).sum();
        let covariance = |&(k, weight): &(usize, f64)| {
            terms
                .iter()
                .map(|&(other, its)| weight * its * self.covariance[(k - 1, other - 1)])
                .sum::<f64>()
        };
        let se = terms.iter().map(covariance).sum::<f64>().max(0.0).sqrt();
        (se < UNKNOWN).then_some(LogRatio { value, se })
    }

    /// The log evidence of one K.
    pub fn of(&self, states: usize) -> Option<LogRatio> {
        self.combine(&[(states, 1.0)])
    }

    /// Whether this K is known to have next to no mass beside another.
    pub fn rules_out(&self, states: usize, by: usize) -> bool {
        self.odds(states, by).is_some_and(|odds| odds.value + 2.0 * odds.se < -SURELY_LIGHT)
    }

    /// The log odds of `states` against `reference`.
    pub fn odds(&self, states: usize, reference: usize) -> Option<LogRatio> {
        self.combine(&[(states, 1.0), (reference, -1.0)])
    }
}

impl Survey {
    /// The log evidence of this K by annealing, unless a mode has been found since that may outweigh it.
    pub(super) fn measured_mass(&self, states: usize) -> Option<LogRatio> {
        let live = self.mass(states).filter(|mass| {
            let open = self.open_site(states).and_then(|site| self.sites[&states][site].rough_mass);
            open.is_none_or(|rough| rough < mass.value)
        });
        live.or(self.recalled_masses.get(&states).copied())
    }

    /// The log odds of `lower` + 1 states against `lower`, by a bridge.
    pub(super) fn measured_odds(&self, lower: usize) -> Option<LogRatio> {
        let live = self.bridges.get(&lower).and_then(|bridge| bridge.odds());
        let estimates = live.into_iter().chain(self.recalled_odds.get(&lower).copied());
        estimates.min_by(|a, b| a.se.total_cmp(&b.se))
    }

    /// The evidences from annealing and bridges and, if `roughly`, from Laplace's approximation too.
    pub fn evidences(&self, roughly: bool) -> Evidences {
        let size = self.sites.keys().last().copied().unwrap_or(0);
        // Working in deviations from a first guess keeps the digits.
        let guess = DVector::from_fn(size, |index, _| {
            self.rough_mass(index + 1)
                .or(self.best(index + 1).map(|best| best.height))
                .unwrap_or(0.0)
        });

        let (mut precision, mut pull) =
            (DMatrix::identity(size, size) * (50.0 * UNKNOWN).powi(-2), DVector::zeros(size));
        let mut observe = |terms: &[(usize, f64)], estimate: LogRatio| {
            let (weight, error) = (
                estimate.se.max(LEAST_ERROR).powi(-2),
                estimate.value - terms.iter().map(|&(k, sign)| sign * guess[k - 1]).sum::<f64>(),
            );
            for &(k, sign) in terms {
                pull[k - 1] += sign * weight * error;
                terms
                    .iter()
                    .for_each(|&(other, its)| precision[(k - 1, other - 1)] += sign * its * weight);
            }
        };
        for (&states, sites) in &self.sites {
            let (base, each) =
                if states > self.supported() { SPARE_LAPLACE_ERROR } else { LAPLACE_ERROR };
            let se = base + each * sites[0].mode.parameters.values().len() as f64;
            let rough = self.rough_mass(states).filter(|_| roughly);
            let rough = rough.map(|value| LogRatio { value, se });
            for mass in self.measured_mass(states).into_iter().chain(rough) {
                observe(&[(states, 1.0)], mass);
            }
        }
        for lower in 1..size {
            if let Some(odds) = self.measured_odds(lower) {
                observe(&[(lower + 1, 1.0), (lower, -1.0)], odds);
            }
        }
        let covariance = precision.cholesky().map_or_else(
            || DMatrix::identity(size, size) * f64::MAX,
            |cholesky| cholesky.inverse(),
        );
        Evidences { values: guess + &covariance * pull, covariance }
    }

    /// Goal: the log odds of `lower` + 1 states against `lower` have an error of at most `se`, or
    /// `budget` work has gone into them. The budget is counted down.
    pub fn compare(
        &mut self,
        lower: usize,
        se: f64,
        budget: &mut f64,
        job: Job<'_>,
    ) -> Result<bool, Stopped> {
        let upper = lower + 1;
        if *budget <= 0.0
            || self.evidences(false).odds(upper, lower).is_some_and(|odds| odds.se <= se)
        {
            return Ok(true);
        }
        let before = self.work;
        let (bridge_work, bridge_se) = self.bridges.get(&lower).map_or((0.0, 0.0), |bridge| {
            (bridge.work, bridge.odds().map_or(UNKNOWN, |odds| odds.se))
        });
        let chart_work =
            Self::chart_work(upper, job) * if upper > self.supported() { RIDGE_CHART } else { 1.0 };
        let patience =
            BRIDGE_PATIENCE.iter().find(|row| bridge_se < row.0).map_or(0.0, |row| row.1);
        if bridge_work <= patience * chart_work
            || job.engine.model().dimension(upper) > MAX_DIMENSION
        {
            self.bridge(lower, job)?;
        } else if let Some(uncharted) =
            [lower, upper].into_iter().find(|&states| !self.is_charted(states))
        {
            self.chart(uncharted, job)?;
        } else {
            let [(lower_work, lower_se), (upper_work, upper_se)] = [lower, upper].map(|states| {
                (self.annealing_work(states), self.mass(states).map_or(UNKNOWN, |mass| mass.se))
            });
            let (annealing_work, annealing_se) =
                (lower_work + upper_work, lower_se.hypot(upper_se));
            let annealing_is_better =
                annealing_se.powi(2) * annealing_work < bridge_se.powi(2) * bridge_work;
            if annealing_work
                < bridge_work * if annealing_is_better { PREFERENCE } else { PREFERENCE.recip() }
                && self.heaviest(upper).is_some()
                && (upper <= self.supported() || bridge_se > POOR_BRIDGE)
            {
                self.anneal(if lower_se > upper_se { lower } else { upper }, job)?;
            } else {
                self.bridge(lower, job)?;
            }
        }
        *budget -= (self.work - before).max(LEAST_CHARGE);
        Ok(false)
    }

    /// Goal: the log odds of `states` against `reference` are known to lie below `ceiling` or are known
    /// to within `se`, or `budget` work has gone into them.
    pub fn bound(
        &mut self,
        [states, reference]: [usize; 2],
        ceiling: f64,
        se: f64,
        budget: &mut f64,
        job: Job<'_>,
    ) -> Result<bool, Stopped> {
        let evidences = self.evidences(true);
        if *budget <= 0.0
            || evidences
                .odds(states, reference)
                .is_some_and(|odds| odds.value + 2.0 * odds.se < ceiling || odds.se <= se)
        {
            return Ok(true);
        }
        let (least, most) = (states.min(reference), states.max(reference));
        let doubt = |states: usize| self.mass(states).map_or(UNKNOWN, |mass| mass.se);
        if most <= self.supported() && (most - least > 1 || doubt(least).max(doubt(most)) < UNKNOWN)
        {
            // Both have sharp modes, which annealing weighs best, and any K between them need not be known.
            let (vaguer, before) =
                (if doubt(least) > doubt(most) { least } else { most }, self.work);
            if self.is_charted(vaguer) {
                self.anneal(vaguer, job)?
            } else {
                _ = self.chart(vaguer, job)?
            }
            *budget -= (self.work - before).max(LEAST_CHARGE);
            return Ok(false);
        }
        let vagueness =
            |&lower: &usize| evidences.odds(lower + 1, lower).map_or(UNKNOWN, |odds| odds.se);
        (least..most)
            .max_by(|a, b| vagueness(a).total_cmp(&vagueness(b)))
            .map_or(Ok(true), |lower| self.compare(lower, 0.0, budget, job))
    }
}
