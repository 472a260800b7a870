//! Birth of a state from the prior, and death of any state.

use hmm_core::{Generator, Model, Parameters, simplex};
use rand::RngExt;

use super::{Jump, add_pairs, draw_pairs, leave_out};

/// Adds a state drawn from the prior, or removes one.
///
/// Every share is drawn as the prior would draw it, so only the likelihoods remain in the ratio.
#[derive(Clone, Copy, Debug, Default)]
pub struct BirthDeath;

/// Copies `old` into all but the last of `new`, which takes a Beta(`own`, `rest`) share.
fn make_room(old: &[f64], own: f64, rest: f64, rng: &mut Generator, new: &mut [f64]) {
    let mut shares = [0.0; 2];
    simplex::draw(|index| [own, rest][index], rng, &mut shares);
    new.iter_mut().zip(old).for_each(|(new, old)| *new = (old * shares[1]).max(simplex::SMALLEST));
    new[old.len()] = shares[0];
}

impl BirthDeath {
    /// Writes `from` without the state `dead`.
    pub(crate) fn remove(model: &Model, from: &Parameters, dead: usize, to: &mut Parameters) {
        leave_out(from, dead, to);
        let parts = to.parts_mut();
        for row in parts.transition.chunks_exact_mut(from.states() - 1).chain([parts.initial]) {
            simplex::normalize(row);
        }
        model.settle_start(to);
    }
}

impl Jump for BirthDeath {
    fn up(
        &mut self,
        model: &Model,
        from: &Parameters,
        to: &mut Parameters,
        rng: &mut Generator,
    ) -> Option<f64> {
        let (old, prior) = (from.states(), model.chain_prior());
        let parts = to.rewrite(model, old + 1);
        make_room(from.initial(), 1.0, old as f64, rng, parts.initial);
        let rows = parts
            .transition
            .chunks_exact_mut(old + 1)
            .zip(parts.emissions.chunks_exact_mut(model.width()));
        for (state, (row, emission)) in rows.enumerate() {
            if state < old {
                make_room(
                    from.row(state),
                    prior.alpha(),
                    old as f64 * prior.alpha() + prior.sticky(),
                    rng,
                    row,
                );
                emission.copy_from_slice(from.emission(state));
            } else {
                simplex::draw(|next| prior.concentration(state, next), rng, row);
                model.draw_emission(rng, emission);
            }
        }
        let mut fresh = Vec::new();
        draw_pairs(model, old, rng, &mut fresh);
        add_pairs(model, from, &fresh, to);
        model.settle(to);
        Some(0.0)
    }

    fn down(
        &mut self,
        model: &Model,
        from: &Parameters,
        to: &mut Parameters,
        rng: &mut Generator,
    ) -> Option<f64> {
        Self::remove(model, from, rng.random_range(0..from.states()), to);
        Some(0.0)
    }
}
