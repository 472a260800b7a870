//! The split of one state into two that keeps the stationary distribution, and its inverse, after
//! Robert, Rydén and Titterington (2000). Nothing here is random.

use hmm_core::family::Pair;
use hmm_core::{MAX_STATES, Model, Parameters, markov, simplex};

use super::others;

/// What a split needs beyond the parent's parameters, and what a merge leaves over.
///
/// The first child takes the parent's number and the second comes last. Every share is the first child's.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Split {
    /// The state that splits.
    pub parent: usize,
    /// u₀: the share of the parent's stationary probability.
    pub share: f64,
    /// uⱼ: the share of the moves in from each other state, then of a free initial probability.
    pub inward: Vec<f64>,
    /// vⱼ: the share of the moves out to each other state.
    pub outward: Vec<f64>,
    /// Where the chance of moving from the first child to the second lies in its valid range, from 0 to 1.
    pub crossing: f64,
    /// How far apart the children's emissions lie; see [`Family::split`](hmm_core::Family::split).
    pub gap: Vec<f64>,
}

/// The logarithms of the factors of |∂ children / ∂ (parent, split)|.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Jacobian {
    /// From the moves between the pair and the other states, and from a free initial distribution.
    pub outside: f64,
    /// From the moves between the two children, given the stationary distribution.
    pub inside: f64,
    /// From the stationary distribution's dependence on u₀.
    pub passage: f64,
    /// From the emissions.
    pub emission: f64,
}

impl Jacobian {
    /// The logarithm of the whole determinant.
    pub fn total(&self) -> f64 {
        self.outside + self.inside + self.passage + self.emission
    }
}

/// The valid range of the first child's chance of moving to the second, and what decides it.
struct Crossing {
    low: f64,
    width: f64,
    /// The stationary flow from the second child to the first, less that from the first to the second.
    imbalance: f64,
}

impl Crossing {
    /// `stays` holds each child's chance of staying in the pair, and `inflow` the stationary flow from
    /// other states into the first child, over the pair's probability.
    fn new(share: f64, stays: [f64; 2], inflow: f64) -> Option<Self> {
        let imbalance = share * (1.0 - stays[0]) - inflow;
        let low = (-imbalance / share).max(0.0);
        let width = stays[0].min(((1.0 - share) * stays[1] - imbalance) / share) - low;
        (width > 0.0 && stays[1] > 0.0).then_some(Self { low, width, imbalance })
    }
}

fn stationary<'a>(
    model: &Model,
    parameters: &'a Parameters,
    buffer: &'a mut [f64; MAX_STATES],
) -> Option<&'a [f64]> {
    if !model.has_free_start() {
        return Some(parameters.initial());
    }
    markov::stationary(parameters.transition(), &mut buffer[..parameters.states()]).ok()?;
    Some(&buffer[..parameters.states()])
}

impl Split {
    /// Writes `from` with its state `parent` split, or returns `None` if that gives no valid parameters.
    /// The model must have no covariates on its moves.
    pub fn apply(&self, model: &Model, from: &Parameters, to: &mut Parameters) -> Option<Jacobian> {
        let (first, second, share) = (self.parent, from.states(), self.share);
        let (size, rest) = (second + 1, others(second, first));
        let parts = to.rewrite(model, size);
        let matrix = parts.transition;
        let mut stays = [1.0; 2];
        for ((other, &into), &out) in rest.clone().zip(&self.inward).zip(&self.outward) {
            let (arriving, leaving) = (from.row(other)[first], from.row(first)[other]);
            matrix[other * size..][..second].copy_from_slice(from.row(other));
            (matrix[other * size + first], matrix[other * size + second]) =
                (into * arriving, (1.0 - into) * arriving);
            matrix[first * size + other] = out * leaving / share;
            matrix[second * size + other] = (1.0 - out) * leaving / (1.0 - share);
            stays =
                [stays[0] - matrix[first * size + other], stays[1] - matrix[second * size + other]];
        }
        (stays[0] > 0.0 && stays[1] > 0.0).then_some(())?;
        let mut buffer = [0.0; MAX_STATES];
        let stationary = stationary(model, from, &mut buffer)?;
        let inflow =
            rest.map(|other| stationary[other] * matrix[other * size + first]).sum::<f64>()
                / stationary[first];
        let crossing = Crossing::new(share, stays, inflow)?;
        let onward = crossing.low + self.crossing * crossing.width;
        let back = (share * onward + crossing.imbalance) / (1.0 - share);
        (matrix[first * size + first], matrix[first * size + second]) = (stays[0] - onward, onward);
        (matrix[second * size + first], matrix[second * size + second]) = (back, stays[1] - back);
        matrix.iter().all(|&entry| entry >= simplex::SMALLEST).then_some(())?;

        let start = if model.has_free_start() { self.inward[second - 1] } else { share };
        parts.initial[..second].copy_from_slice(from.initial());
        (parts.initial[first], parts.initial[second]) =
            (start * from.initial()[first], (1.0 - start) * from.initial()[first]);

        for (emission, state) in parts.emissions.chunks_exact_mut(model.width()).zip(0..second) {
            emission.copy_from_slice(from.emission(state));
        }
        let emission = self.split_emissions(model, from, to)?;
        Some(self.jacobian(model, from, to, [first, second], crossing.width, emission))
    }

    /// Writes `from` with the states `first` and `second` merged, becomes the split that undoes it,
    /// and returns that split's Jacobian. `None` if no split gives this pair.
    pub fn undo(
        &mut self,
        model: &Model,
        from: &Parameters,
        [first, second]: [usize; 2],
        to: &mut Parameters,
    ) -> Option<Jacobian> {
        let mut buffer = [0.0; MAX_STATES];
        let stationary = stationary(model, from, &mut buffer)?;
        let (size, survivors) = (from.states() - 1, others(from.states(), second));
        let share = stationary[first] / (stationary[first] + stationary[second]);
        (share > 0.0 && share < 1.0).then_some(())?;
        (self.parent, self.share) = (first - usize::from(second < first), share);
        let together =
            |row: &[f64], state: usize| row[state] + if state == first { row[second] } else { 0.0 };

        let parts = to.rewrite(model, size);
        parts
            .initial
            .iter_mut()
            .zip(survivors.clone())
            .for_each(|(merged, state)| *merged = together(from.initial(), state));
        self.inward.clear();
        self.outward.clear();
        let mut inflow = 0.0;
        let rows = parts
            .transition
            .chunks_exact_mut(size)
            .zip(parts.emissions.chunks_exact_mut(model.width()));
        for ((row, emission), state) in rows.zip(survivors.clone()) {
            emission.copy_from_slice(from.emission(state));
            if state != first {
                row.iter_mut()
                    .zip(survivors.clone())
                    .for_each(|(merged, next)| *merged = together(from.row(state), next));
                self.inward.push(from.row(state)[first] / row[self.parent]);
                inflow += stationary[state] * from.row(state)[first]
                    / (stationary[first] + stationary[second]);
                continue;
            }
            for (merged, next) in row.iter_mut().zip(survivors.clone()) {
                *merged = share * together(from.row(first), next)
                    + (1.0 - share) * together(from.row(second), next);
                self.outward
                    .extend((next != first).then(|| share * from.row(first)[next] / *merged));
            }
        }
        self.inward.extend(
            model.has_free_start().then(|| from.initial()[first] / parts.initial[self.parent]),
        );
        let crossing = Crossing::new(
            share,
            [first, second].map(|child| together(from.row(child), first)),
            inflow,
        )?;
        self.crossing = (from.row(first)[second] - crossing.low) / crossing.width;

        let emission = self.merge_emissions(model, from, [first, second], to)?;
        Some(self.jacobian(model, to, from, [first, second], crossing.width, emission))
    }

    /// Writes the two children's emissions, and returns their part of the log Jacobian.
    pub(super) fn split_emissions(
        &self,
        model: &Model,
        from: &Parameters,
        to: &mut Parameters,
    ) -> Option<f64> {
        let (kept, second) = to.parts_mut().emissions.split_at_mut(from.states() * model.width());
        let (parent, first) =
            (from.emission(self.parent), &mut kept[self.parent * model.width()..]);
        let mut log_jacobian = 0.0;
        for block in model.blocks() {
            let (first, second) = (&mut first[block.parameters()], &mut second[block.parameters()]);
            let (gap, pair) =
                (&self.gap[block.coordinates()], Pair { first, second, share: self.share });
            log_jacobian += block.split(&parent[block.parameters()], gap, pair)?;
        }
        Some(log_jacobian)
    }

    /// The inverse, which writes the parent's emission and the gap.
    pub(super) fn merge_emissions(
        &mut self,
        model: &Model,
        from: &Parameters,
        pair: [usize; 2],
        to: &mut Parameters,
    ) -> Option<f64> {
        let parent = &mut to.parts_mut().emissions[self.parent * model.width()..];
        self.gap.resize(model.emission_dimension(), 0.0);
        let mut log_jacobian = 0.0;
        for block in model.blocks() {
            let [first, second] = pair.map(|child| &from.emission(child)[block.parameters()]);
            let (gap, pair) =
                (&mut self.gap[block.coordinates()], Pair { first, second, share: self.share });
            log_jacobian += block.merge(pair, &mut parent[block.parameters()], gap)?;
        }
        Some(log_jacobian)
    }

    fn jacobian(
        &self,
        model: &Model,
        merged: &Parameters,
        split: &Parameters,
        [first, second]: [usize; 2],
        width: f64,
        emission: f64,
    ) -> Jacobian {
        let (parent, share) = (self.parent, self.share);
        let moves = others(merged.states(), parent)
            .flat_map(|other| [merged.row(other)[parent], merged.row(parent)[other]]);
        let start = model.has_free_start().then(|| merged.initial()[parent]);
        Jacobian {
            outside: simplex::sum_of_logs(moves.chain(start))
                - (merged.states() - 1) as f64 * (share * (1.0 - share)).ln(),
            inside: (width / (1.0 - share).powi(2)).ln(),
            passage: markov::passage(split.transition(), first, second).ln(),
            emission,
        }
    }
}
