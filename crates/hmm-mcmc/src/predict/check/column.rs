//! One channel's values in the sample, without the missing ones.

use std::ops::Range;

use hmm_core::Engine;
use hmm_core::family::math::wrap;

/// A lag is examined if this many pairs of values lie that far apart.
const FEWEST_PAIRS: usize = 10;

pub(super) struct Column {
    pub channel: usize,
    pub values: Vec<f64>,
    pub trials: Vec<f64>,
    /// Each value's step in the sample.
    pub steps: Vec<usize>,
    /// The values of each window.
    pub windows: Vec<Range<usize>>,
}

impl Column {
    /// `None` if all are missing.
    pub fn new(engine: &Engine, channel: usize) -> Option<Self> {
        let (panel, model) = (engine.panel(), engine.model());
        let cells = panel.channels()[channel].all();
        // A cell of no trials has no share of successes to compare.
        let is_present =
            |step: usize| engine.is_modelled(channel, step) && cells.trials_at(step) > 0.0;
        let (mut steps, mut windows) = (Vec::new(), Vec::new());
        for (span, _) in panel.spans() {
            let start = steps.len();
            steps.extend(span.filter(|&step| is_present(step)));
            windows.push(start..steps.len());
        }
        // Adding zero turns −0 into 0, so that equal codes have equal bits. Angles are taken as they
        // are drawn, within half a turn of 0.
        let period = model.slots()[channel].family().period();
        let usual = |value: f64| period.map_or(value, |period| wrap(value, period)) + 0.0;
        let values = steps.iter().map(|&step| usual(cells.values[step])).collect();
        let trials = steps.iter().map(|&step| cells.trials_at(step)).collect();
        (!steps.is_empty()).then_some(Self { channel, values, trials, steps, windows })
    }

    /// The values that lie `lag` steps apart in a window; `None` if there are too few.
    pub fn pairs(&self, lag: usize) -> Option<Pairs> {
        let mut places = Vec::new();
        for window in &self.windows {
            for first in window.clone() {
                let mut later = (first + 1..window.end).take(lag).rev();
                let second = later.find(|&second| self.steps[second] == self.steps[first] + lag);
                places.extend(second.map(|second| [first as u32, second as u32]));
            }
        }
        (places.len() >= FEWEST_PAIRS).then_some(Pairs { lag, places })
    }
}

pub(super) struct Pairs {
    pub lag: usize,
    places: Vec<[u32; 2]>,
}

impl Pairs {
    pub fn count(&self) -> f64 {
        self.places.len() as f64
    }

    /// These pairs of `values`.
    fn of(&self, values: &[f64]) -> impl Iterator<Item = [f64; 2]> {
        self.places.iter().map(|&[a, b]| [values[a as usize], values[b as usize]])
    }

    pub fn mean_product(&self, values: &[f64]) -> f64 {
        self.of(values).map(|[a, b]| a * b).sum::<f64>() / self.count()
    }

    pub fn share_alike(&self, codes: &[f64]) -> f64 {
        self.of(codes).filter(|[a, b]| a.to_bits() == b.to_bits()).count() as f64 / self.count()
    }
}
