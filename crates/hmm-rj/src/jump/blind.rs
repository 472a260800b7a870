//! The random half of a split or merge, and the acceptance ratio.

use hmm_core::{Generator, Model, Parameters, random, simplex};
use rand::RngExt;
use statrs::function::beta::ln_beta;

use super::{Jacobian, Jump, Repeatable, Split};

/// The squared coefficient of variation of the textbook's shares, which are scale 1.
const VARIATION: f64 = 0.3;
/// Each further scale's deviations are this much smaller than the last one's.
const SHRINK: f64 = 4.0;
const MAX_SCALES: usize = 7;

/// The logarithms of the factors of a split's acceptance ratio, the likelihoods aside. A merge has
/// their negatives.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Terms {
    /// The ratio of the prior densities.
    pub prior: f64,
    /// The chance of choosing the pair over that of choosing the parent, times the ratio of the
    /// numbers of labellings.
    pub choice: f64,
    /// One over the density of the split's random numbers.
    pub proposal: f64,
    /// The Jacobian.
    pub jacobian: Jacobian,
}

impl Terms {
    /// The logarithm of their product.
    pub fn total(&self) -> f64 {
        self.prior + self.choice + self.proposal + self.jacobian.total()
    }
}

/// Splits a state or merges two. It keeps the stationary distribution if the chain has one matrix, and
/// otherwise works [in coordinates](Split::apply_in_coordinates).
#[derive(Clone, Debug)]
pub struct SplitMerge {
    /// The chance of each scale.
    weights: Vec<f64>,
    is_textbook: bool,
    is_always_in_coordinates: bool,
    split: Split,
    /// The gaps in the slopes of the moves.
    slopes: Vec<f64>,
    terms: Terms,
    affinities: Vec<f64>,
}

/// The Beta distribution of shares about u₀ at one scale. At scale 0 they ignore u₀.
fn share_shapes(share: f64, scale: usize) -> (f64, f64) {
    let Some(scale) = scale.checked_sub(1) else { return (1.0, 1.0) };
    let (minor, variation) = (share.min(1.0 - share), VARIATION / SHRINK.powi(2 * scale as i32));
    let total = (1.0 - minor * (1.0 + variation)) / (variation * minor);
    (total * share, total * (1.0 - share))
}

/// 1 at the first two scales, and then `ratio` times less at each.
fn falling(ratio: f64, scale: usize) -> f64 {
    ratio.powi(scale.saturating_sub(1) as i32)
}

fn gap_sd(scale: usize) -> f64 {
    falling(SHRINK.recip(), scale)
}

impl SplitMerge {
    /// The textbook move: deviations of one size, and any pair equally likely to merge.
    pub fn textbook() -> Self {
        Self {
            weights: vec![0.0, 1.0],
            is_textbook: true,
            is_always_in_coordinates: false,
            split: Split::default(),
            slopes: Vec::new(),
            terms: Terms::default(),
            affinities: Vec::new(),
        }
    }

    /// The move for data with so many observations. The more there are, the more alike a spare state
    /// and its sibling must be in some respect, while in others they are free. So it draws each
    /// kind of deviation at its own random scale, and tries similar pairs first.
    pub fn for_observations(observations: f64) -> Self {
        let scales = (observations / 100.0).sqrt().log(SHRINK).round() as i32;
        let mut weights: Vec<f64> = (0..=scales.clamp(1, MAX_SCALES as i32 - 1))
            .map(|scale| falling(0.5, scale as usize))
            .collect();
        simplex::normalize(&mut weights);
        Self { weights, is_textbook: false, ..Self::textbook() }
    }

    /// The same move, in coordinates for every model.
    pub fn in_coordinates(self) -> Self {
        Self { is_always_in_coordinates: true, ..self }
    }

    fn is_in_coordinates(&self, model: &Model) -> bool {
        self.is_always_in_coordinates || model.pair_width() > 0
    }

    fn map(&self, model: &Model, from: &Parameters, to: &mut Parameters) -> Option<Jacobian> {
        match self.is_in_coordinates(model) {
            true => self.split.apply_in_coordinates(&self.slopes, model, from, to),
            false => self.split.apply(model, from, to),
        }
    }

    /// The terms of the last split proposed, or of the split that would undo the last merge.
    pub fn terms(&self) -> &Terms {
        &self.terms
    }

    fn log_density(&self) -> f64 {
        let (weights, split) = (&self.weights, &self.split);
        let logs = [&split.inward, &split.outward].map(|shares| {
            (
                shares.len() as f64,
                simplex::sum_of_logs(shares.iter().copied()),
                simplex::sum_of_logs(shares.iter().map(|share| 1.0 - share)),
            )
        });
        let gaps = [&split.gap, &self.slopes]
            .map(|gaps| (gaps.len() as f64, gaps.iter().map(|gap| gap * gap).sum::<f64>()));
        let mut by_scale = [[0.0; MAX_SCALES]; 4];
        for (scale, weight) in weights.iter().enumerate() {
            let ((first, second), sd, log_weight) =
                (share_shapes(split.share, scale), gap_sd(scale), weight.ln());
            let log_beta = if scale == 0 { 0.0 } else { ln_beta(first, second) };
            for (group, (count, of_first, of_second)) in by_scale.iter_mut().zip(logs) {
                group[scale] = log_weight + (first - 1.0) * of_first + (second - 1.0) * of_second
                    - count * log_beta;
            }
            for (group, (count, squares)) in by_scale[2..].iter_mut().zip(gaps) {
                group[scale] = log_weight
                    - 0.5 * squares / (sd * sd)
                    - count * (sd * std::f64::consts::TAU.sqrt()).ln();
            }
        }
        let groups: f64 = by_scale
            .iter_mut()
            .map(|group| simplex::normalize_logs(&mut group[..weights.len()]))
            .sum();
        groups + if self.is_textbook { (6.0 * split.share * (1.0 - split.share)).ln() } else { 0.0 }
    }

    /// Writes each ordered pair's chance of being chosen to merge.
    fn weigh_pairs(&mut self, parameters: &Parameters) {
        let states = parameters.states();
        self.affinities.clear();
        self.affinities.resize(states * states, 0.0);
        let width = if self.is_textbook { 0 } else { parameters.emission(0).len() };
        let emissions = &parameters.values()[states * (states + 1)..][..states * width];
        for feature in 0..width {
            let values = emissions[feature..].iter().step_by(width);
            let mean = values.clone().sum::<f64>() / states as f64;
            let precision = (values.clone().map(|value| (value - mean).powi(2)).sum::<f64>()
                * width as f64
                / states as f64
                + 1e-300)
                .recip();
            for (distances, first) in self.affinities.chunks_exact_mut(states).zip(values.clone()) {
                distances.iter_mut().zip(values.clone()).for_each(|(distance, second)| {
                    *distance += precision * (first - second).powi(2)
                });
            }
        }
        let tolerance = 9.0 * 0.45_f64.powi(self.weights.len() as i32);
        self.affinities.iter_mut().for_each(|entry| *entry = (*entry + tolerance).recip().powi(2));
        self.affinities.iter_mut().step_by(states + 1).for_each(|entry| *entry = 0.0);
        simplex::normalize(&mut self.affinities);
    }

    fn log_ratio(
        &mut self,
        model: &Model,
        merged: &Parameters,
        split: &Parameters,
        pair: usize,
        jacobian: Jacobian,
    ) -> Option<f64> {
        self.terms = Terms {
            prior: model.log_prior(split) - model.log_prior(merged),
            choice: (self.affinities[pair] * (merged.states() * split.states()) as f64).ln(),
            proposal: -self.log_density(),
            jacobian,
        };
        Some(self.terms.total()).filter(|total| total.is_finite())
    }
}

impl Repeatable for SplitMerge {
    fn draw(&mut self, model: &Model, states: usize, rng: &mut Generator) {
        let (weights, split) = (&self.weights, &mut self.split);
        let shape = if self.is_textbook { 2.0 } else { 1.0 };
        (split.parent, split.share, split.crossing) =
            (rng.random_range(0..states), random::beta(shape, shape, rng), rng.random());
        for (shares, count) in [
            (&mut split.inward, states - usize::from(!model.has_free_start())),
            (&mut split.outward, states - 1),
        ] {
            let (first, second) = share_shapes(split.share, random::choose(weights, rng));
            shares.clear();
            shares.extend((0..count).map(|_| random::beta(first, second, rng)));
        }
        for (gaps, count) in [
            (&mut split.gap, model.emission_dimension()),
            (&mut self.slopes, Split::slope_gaps(model, states)),
        ] {
            let sd = if count > 0 { gap_sd(random::choose(weights, rng)) } else { 0.0 };
            gaps.clear();
            gaps.extend((0..count).map(|_| sd * random::normal(rng)));
        }
    }

    fn apply(&self, model: &Model, from: &Parameters, to: &mut Parameters) -> bool {
        self.map(model, from, to).is_some()
    }

    fn grow(&mut self, model: &Model, from: &Parameters, to: &mut Parameters) -> Option<f64> {
        let jacobian = self.map(model, from, to)?;
        self.weigh_pairs(to);
        self.log_ratio(model, from, to, self.split.parent * to.states() + from.states(), jacobian)
    }
}

impl Jump for SplitMerge {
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
        self.weigh_pairs(from);
        let pair = random::choose(&self.affinities, rng);
        let children = [pair / from.states(), pair % from.states()];
        let jacobian = match self.is_in_coordinates(model) {
            true => self.split.undo_in_coordinates(&mut self.slopes, model, from, children, to)?,
            false => self.split.undo(model, from, children, to)?,
        };
        Some(-self.log_ratio(model, to, from, pair, jacobian)?)
    }
}
