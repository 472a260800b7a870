//! The split in unconstrained coordinates, which serves any model, and its inverse. Nothing here is random.
//!
//! The children share each move into the parent. Their log odds of each move out against staying in the
//! pair, and the slopes of all those moves, lie on either side of the parent's. The moves between the two
//! are new. With no gaps, the pair lumps back into the parent at any covariates.

use hmm_core::{Model, Parameters, simplex};

use super::{Jacobian, Split, others};

/// The largest sum of the two children's chances of swapping, given that they stay in the pair. They
/// swap in the ratio that gives the first its `share` of the time.
fn fastest(share: f64) -> f64 {
    share.max(1.0 - share).recip()
}

fn odds(share: f64) -> f64 {
    share / (1.0 - share)
}

/// Each move of the first child to or from another state, with the second child's like move.
fn outer_moves(
    states: usize,
    [first, second]: [usize; 2],
) -> impl Iterator<Item = [(usize, usize); 2]> {
    let rest = others(states, first).filter(move |&other| other != second);
    rest.flat_map(move |other| {
        [[(other, first), (other, second)], [(first, other), (second, other)]]
    })
}

impl Split {
    /// The number of gaps in the slopes of the moves, for a split of one of `states` states.
    pub fn slope_gaps(model: &Model, states: usize) -> usize {
        2 * states * model.pair_width()
    }

    /// Like [`apply`](Self::apply), but in coordinates. `slopes` are the [gaps](Self::slope_gaps) in the
    /// moves' slopes, in their prior sds.
    pub fn apply_in_coordinates(
        &self,
        slopes: &[f64],
        model: &Model,
        from: &Parameters,
        to: &mut Parameters,
    ) -> Option<Jacobian> {
        let (first, second, share) = (self.parent, from.states(), self.share);
        let (size, speed) = (second + 1, self.crossing * fastest(share));
        let order: Vec<usize> = (0..second).chain([first]).collect();
        to.permute_from(from, &order);
        let parts = to.parts_mut();
        let (mut rows, mut start) =
            (parts.transition.chunks_exact_mut(size).collect::<Vec<_>>(), parts.initial);
        for (other, &out) in others(second, first).zip(&self.outward) {
            let ratio = odds(out) / odds(share);
            rows[first][other] *= ratio.powf(1.0 - share);
            rows[second][other] *= ratio.powf(-share);
        }
        for (child, swaps) in [(first, speed * (1.0 - share)), (second, speed * share)] {
            rows[child][first + second - child] *= swaps;
            rows[child][child] *= 1.0 - swaps;
            simplex::normalize(rows[child]);
        }
        let entering =
            rows[..second].iter_mut().enumerate().filter(|row| row.0 != first).map(|row| row.1);
        for (row, into) in entering.chain([&mut start]).zip(&self.inward) {
            (row[first], row[second]) = (into * row[first], (1.0 - into) * row[second]);
        }
        to.transition().iter().all(|&entry| entry >= simplex::SMALLEST).then_some(())?;
        let mut gaps = slopes.iter().zip(model.pair_sds().cycle()).map(|(gap, sd)| gap * sd);
        for [of_first, of_second] in outer_moves(size, [first, second]) {
            for (index, gap) in (0..model.pair_width()).zip(&mut gaps) {
                to.pair_mut(of_first.0, of_first.1)[index] -= (1.0 - share) * gap;
                to.pair_mut(of_second.0, of_second.1)[index] += share * gap;
            }
        }
        for (child, sibling) in [(first, second), (second, first)] {
            to.pair_mut(child, sibling)
                .iter_mut()
                .zip(&mut gaps)
                .for_each(|(slope, gap)| *slope = gap);
        }
        let emission = self.split_emissions(model, from, to)?;
        model.settle_start(to);
        Some(self.jacobian_in_coordinates(model, from, to, [first, second], emission))
    }

    /// The inverse of [`apply_in_coordinates`](Self::apply_in_coordinates), as [`undo`](Self::undo) is of `apply`.
    pub fn undo_in_coordinates(
        &mut self,
        slopes: &mut Vec<f64>,
        model: &Model,
        from: &Parameters,
        pair @ [first, second]: [usize; 2],
        to: &mut Parameters,
    ) -> Option<Jacobian> {
        let stays = pair.map(|child| from.row(child)[first] + from.row(child)[second]);
        let swaps = [from.row(first)[second] / stays[0], from.row(second)[first] / stays[1]];
        let (speed, survivors) =
            (swaps[0] + swaps[1], others(from.states(), second).collect::<Vec<_>>());
        let (share, renumber) =
            (swaps[1] / speed, |state: usize| state - usize::from(second < state));
        (share > 0.0 && share < 1.0).then_some(())?;
        (self.parent, self.share, self.crossing) = (renumber(first), share, speed / fastest(share));
        to.permute_from(from, &survivors);
        let (parts, size) = (to.parts_mut(), survivors.len());
        self.inward.clear();
        self.outward.clear();
        for (row, &state) in parts.transition.chunks_exact_mut(size).zip(&survivors) {
            if state != first {
                row[self.parent] += from.row(state)[second];
                self.inward.push(from.row(state)[first] / row[self.parent]);
                continue;
            }
            for (merged, &next) in row.iter_mut().zip(&survivors).filter(|entry| *entry.1 != first)
            {
                let [ours, theirs] = [0, 1].map(|child| from.row(pair[child])[next] / stays[child]);
                *merged = ours.powf(share) * theirs.powf(1.0 - share);
                self.outward.push((1.0 + theirs / (ours * odds(share))).recip());
            }
            row[self.parent] = 1.0;
            simplex::normalize(row);
        }
        parts.initial[self.parent] += from.initial()[second];
        self.inward.extend(
            model.has_free_start().then(|| from.initial()[first] / parts.initial[self.parent]),
        );
        slopes.clear();
        for [of_first, of_second] in outer_moves(from.states(), pair) {
            let merged = to.pair_mut(renumber(of_first.0), renumber(of_first.1));
            for ((slope, theirs), sd) in
                merged.iter_mut().zip(from.pair(of_second.0, of_second.1)).zip(model.pair_sds())
            {
                slopes.push((theirs - *slope) / sd);
                *slope += (1.0 - share) * (theirs - *slope);
            }
        }
        let between = from.pair(first, second).iter().chain(from.pair(second, first));
        slopes.extend(between.zip(model.pair_sds().cycle()).map(|(slope, sd)| slope / sd));
        let emission = self.merge_emissions(model, from, pair, to)?;
        model.settle_start(to);
        Some(self.jacobian_in_coordinates(model, to, from, pair, emission))
    }

    fn jacobian_in_coordinates(
        &self,
        model: &Model,
        merged: &Parameters,
        split: &Parameters,
        pair: [usize; 2],
        emission: f64,
    ) -> Jacobian {
        let (parent, states) = (self.parent, merged.states());
        let entering = others(states, parent).map(|other| merged.row(other)[parent]);
        let start = model.has_free_start().then(|| merged.initial()[parent]);
        // Log odds become probabilities by the product of those, with staying in the pair as one of them.
        let leaving = outer_moves(states + 1, pair)
            .skip(1)
            .step_by(2)
            .flatten()
            .map(|(from, to)| split.row(from)[to]);
        let stays = simplex::sum_of_logs(
            pair.map(|child| split.row(child)[pair[0]] + split.row(child)[pair[1]]),
        );
        let of_shares =
            simplex::sum_of_logs(self.outward.iter().map(|share| share * (1.0 - share)));
        let of_rows = simplex::sum_of_logs(leaving) + stays
            - simplex::sum_of_logs(merged.row(parent).iter().copied());
        let of_slopes = 2.0 * states as f64 * model.pair_sds().map(f64::ln).sum::<f64>();
        Jacobian {
            outside: simplex::sum_of_logs(entering.chain(start)) + of_rows - of_shares + of_slopes,
            inside: stays + (self.crossing * fastest(self.share).powi(2)).ln(),
            passage: 0.0,
            emission,
        }
    }
}
