//! A new state on the way from one state to another, and the shortcut that removes it.

use hmm_core::{Generator, MAX_STATES, Model, Parameters, markov, random, simplex};
use rand::RngExt;
use statrs::function::gamma::ln_gamma;

use super::{Jump, Repeatable, add_pairs, draw_pairs, leave_out, others};

/// The concentration of the Dirichlet draw of the exits. Even exits leave the most room.
const EVENNESS: f64 = 2.0;
/// Each scale of use is this much smaller than the last.
const SHRINK: f64 = 2.0;

/// Sends part of each state's moves through a new, brief state, or cuts such a state out.
///
/// Where states last long, this is what most spare states are: they resemble no other state, and so
/// cannot come from a split. The chain as seen outside the new state keeps its transition matrix.
#[derive(Clone, Debug)]
pub struct Detour {
    scales: usize,
    /// The new state's chance of staying, and where it goes when it leaves.
    stay: f64,
    exits: Vec<f64>,
    /// For each row and then a free start, its chance of entering as a share of the most it could be.
    uses: Vec<f64>,
    emission: Vec<f64>,
    /// The slopes of the moves into it and out of it.
    slopes: Vec<f64>,
}

/// The rows that lead to states: each state's, and then a free initial distribution.
fn rows<'a>(
    model: &Model,
    parameters: &'a Parameters,
) -> impl Iterator<Item = &'a [f64]> + use<'a> {
    let start = model.has_free_start().then(|| parameters.initial());
    parameters.transition().chunks_exact(parameters.states()).chain(start)
}

/// The largest chance of entering the new state that leaves no direct move negative.
fn room(row: &[f64], exits: &[f64]) -> f64 {
    row.iter().zip(exits).map(|(direct, exit)| direct / exit).fold(f64::INFINITY, f64::min)
}

/// Each state's chance of being cut out: the rarer and briefer, the likelier.
fn candidates(parameters: &Parameters) -> Option<[f64; MAX_STATES]> {
    let mut chances = [0.0; MAX_STATES];
    let own = &mut chances[..parameters.states()];
    markov::stationary(parameters.transition(), own).ok()?;
    for (state, chance) in own.iter_mut().enumerate() {
        *chance = (1.0 - parameters.row(state)[state] + 1e-3) / (*chance + 1e-3);
    }
    simplex::normalize(own);
    Some(chances)
}

impl Detour {
    /// The move for data with so many observations. The more there are, the less a spare state can be used.
    pub fn for_observations(observations: f64) -> Self {
        let scales = (observations / 1e4).sqrt().log(SHRINK).round().max(1.0) as usize;
        let [exits, uses, emission, slopes] = Default::default();
        Self { scales, stay: 0.0, exits, uses, emission, slopes }
    }

    /// The log density of uses that are uniform below a common random limit.
    fn log_density_of(&self, uses: &[f64]) -> f64 {
        let largest = uses.iter().copied().fold(0.0, f64::max);
        let limits = (0..self.scales as i32).map(|scale| SHRINK.powi(-scale));
        let density: f64 = limits
            .filter(|&limit| largest <= limit)
            .map(|limit| limit.powi(-(uses.len() as i32)))
            .sum();
        (density / self.scales as f64).ln()
    }

    /// Of going from `short` to `long`, whose state `new` is the detour.
    fn log_ratio(
        &self,
        model: &Model,
        short: &Parameters,
        long: &Parameters,
        chance: f64,
    ) -> Option<f64> {
        let (states, k) = (short.states(), short.states() as f64);
        let slopes = self.slopes.chunks(model.pair_width().max(1));
        let of_emission = model.log_prior_of_state(&self.emission)
            + slopes.map(|slopes| model.log_prior_of_pair(slopes)).sum::<f64>();
        // The row's Jacobian, (1 − stay) to the power K − 1, cancels against the density of `stay`.
        let of_row = k.ln() + ln_gamma(k * EVENNESS) - k * ln_gamma(EVENNESS)
            + (EVENNESS - 1.0) * simplex::sum_of_logs(self.exits.iter().copied());
        let (of_moves, of_start) = self.uses.split_at(states);
        let proposal =
            of_emission + of_row + self.log_density_of(of_moves) + self.log_density_of(of_start);
        let jacobian = simplex::sum_of_logs(rows(model, short).map(|row| room(row, &self.exits)));
        let prior = model.log_prior(long) - model.log_prior(short);
        Some(prior + (chance * (k + 1.0)).ln() + jacobian - proposal)
            .filter(|total| total.is_finite())
    }
}

impl Repeatable for Detour {
    fn draw(&mut self, model: &Model, states: usize, rng: &mut Generator) {
        self.stay = random::beta(1.0, states as f64, rng);
        self.exits.resize(states, 0.0);
        simplex::draw(|_| EVENNESS, rng, &mut self.exits);
        self.uses.clear();
        for count in [states, usize::from(model.has_free_start())] {
            let limit = SHRINK.powi(-rng.random_range(0..self.scales as i32));
            self.uses.extend((0..count).map(|_| limit * rng.random::<f64>()));
        }
        self.emission.resize(model.width(), 0.0);
        model.draw_emission(rng, &mut self.emission);
        draw_pairs(model, states, rng, &mut self.slopes);
    }

    fn apply(&self, model: &Model, from: &Parameters, to: &mut Parameters) -> bool {
        let states = from.states();
        let parts = to.rewrite(model, states + 1);
        let (old_rows, new_row) = parts.transition.split_at_mut(states * (states + 1));
        let targets = old_rows.chunks_exact_mut(states + 1).chain([parts.initial]);
        let mut is_valid = true;
        for ((long, short), used) in targets.zip(rows(model, from)).zip(&self.uses) {
            let entry = used * room(short, &self.exits);
            for ((long, short), exit) in long.iter_mut().zip(short).zip(&self.exits) {
                *long = short - entry * exit;
            }
            long[states] = entry;
            is_valid &= long.iter().all(|&entry| entry >= simplex::SMALLEST);
        }
        new_row.iter_mut().zip(&self.exits).for_each(|(to, exit)| *to = (1.0 - self.stay) * exit);
        new_row[states] = self.stay;
        let (kept, born) = parts.emissions.split_at_mut(states * model.width());
        kept.copy_from_slice(&from.values()[states * (states + 1)..][..kept.len()]);
        born.copy_from_slice(&self.emission);
        add_pairs(model, from, &self.slopes, to);
        model.settle(to);
        is_valid
    }

    fn grow(&mut self, model: &Model, from: &Parameters, to: &mut Parameters) -> Option<f64> {
        self.apply(model, from, to).then_some(())?;
        self.log_ratio(model, from, to, candidates(to)?[from.states()])
    }
}

impl Jump for Detour {
    fn up(
        &mut self,
        model: &Model,
        from: &Parameters,
        to: &mut Parameters,
        rng: &mut Generator,
    ) -> Option<f64> {
        self.draw(model, from.states(), rng);
        self.grow(model, from, to)
    }

    fn down(
        &mut self,
        model: &Model,
        from: &Parameters,
        to: &mut Parameters,
        rng: &mut Generator,
    ) -> Option<f64> {
        let (states, chances) = (from.states() - 1, candidates(from)?);
        let cut = random::choose(&chances[..=states], rng);
        let survivors = others(from.states(), cut);
        self.stay = from.row(cut)[cut];
        self.exits.clear();
        self.exits.extend(survivors.clone().map(|state| from.row(cut)[state]));
        simplex::normalize(&mut self.exits);
        from.emission(cut).clone_into(&mut self.emission);

        self.slopes.clear();
        for state in survivors.clone() {
            self.slopes.extend(from.pair(state, cut).iter().chain(from.pair(cut, state)));
        }
        leave_out(from, cut, to);
        let parts = to.parts_mut();
        let sources = rows(model, from).enumerate().filter(|row| row.0 != cut);
        let targets = parts.transition.chunks_exact_mut(states).chain([parts.initial]);
        self.uses.clear();
        for ((_, long), short) in sources.zip(targets) {
            for ((short, state), exit) in short.iter_mut().zip(survivors.clone()).zip(&self.exits) {
                *short = long[state] + long[cut] * exit;
            }
            self.uses.push(long[cut] / room(short, &self.exits));
        }
        model.settle_start(to);
        Some(-self.log_ratio(model, to, from, chances[cut])?)
    }
}
