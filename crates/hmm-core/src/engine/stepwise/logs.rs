//! The recursions of a stepwise model on logarithms, one sequence at a time: decoding, paths, and the
//! safe way where scaled weights could underflow.

use std::ops::Range;

use super::levels::Quadrature;
use super::weights::Weights;
use crate::model::Stretch;
use crate::simd::Edge;
use crate::{Counts, Error, Generator, MAX_STATES, Model, Panel, Parameters, random, simplex};

/// Steps whose weights are computed at a time.
const BLOCK: usize = 64;
/// A level whose beginning of a sequence lies this many nats below the others' is followed no further.
const HOPELESS: f64 = 25.0;

/// One draw of what is hidden in a sequence.
#[derive(Clone, Debug, PartialEq)]
pub struct Hidden {
    /// The subject's standard normal number; 0 in a model with no subject levels.
    pub level: f64,
    /// The states of its last steps, in order.
    pub states: Vec<u8>,
}

/// How copies of a sequence are divided among ways that differ in probability.
pub(in crate::engine) enum Choice<'a> {
    Expected,
    Drawn(&'a mut Generator),
    Best,
}

impl Choice<'_> {
    /// Replaces weights by their shares of `copies`.
    fn divide(&mut self, copies: f64, weights: &mut [f64]) {
        match self {
            Self::Drawn(rng) => random::multinomial(copies, rng, weights),
            Self::Expected => weights.iter_mut().for_each(|weight| *weight *= copies),
            Self::Best => {
                let best =
                    (0..weights.len()).rev().max_by(|&a, &b| weights[a].total_cmp(&weights[b]));
                weights.fill(0.0);
                weights[best.unwrap_or(0)] = copies;
            }
        }
    }
}

pub(in crate::engine) struct Logs<'a> {
    weights: Weights<'a>,
    /// The prepared panel.
    panel: &'a Panel,
    /// The block whose weights are held, and at which level.
    loaded: (Range<usize>, f64),
    chances: Vec<f64>,
    log_chances: Vec<f64>,
    densities: Vec<f64>,
    levels: Vec<f64>,
    /// Each node's log weight before the first step and after each, of the last forward pass.
    filtered: Vec<f64>,
}

fn blocks(steps: Range<usize>) -> impl DoubleEndedIterator<Item = Range<usize>> {
    steps.clone().step_by(BLOCK).map(move |start| start..steps.end.min(start + BLOCK))
}

impl<'a> Logs<'a> {
    pub fn new(panel: &'a Panel, model: &'a Model, parameters: &'a Parameters) -> Self {
        model.assert_fits(parameters);
        let [chances, log_chances, densities, levels, filtered] = Default::default();
        let weights = Weights::new(model, parameters);
        Self {
            weights,
            panel,
            loaded: (0..0, 0.0),
            chances,
            log_chances,
            densities,
            levels,
            filtered,
        }
    }

    fn stretch(&self) -> Stretch<'_> {
        Stretch {
            channels: self.panel.channels(),
            cells: self.loaded.0.clone(),
            levels: &self.levels,
        }
    }

    fn load(&mut self, block: Range<usize>, level: f64) {
        let (length, former) = (block.len(), std::mem::replace(&mut self.loaded, (block, level)));
        if former == self.loaded {
            return;
        }
        self.levels = vec![level; length];
        let stretch = Stretch {
            channels: self.panel.channels(),
            cells: self.loaded.0.clone(),
            levels: &self.levels,
        };
        if former.0 != self.loaded.0 {
            self.chances.resize(self.weights.states().pow(2) * length, 0.0);
            self.weights.write_chances(&stretch, &mut self.chances, &mut [0.0; BLOCK]);
            self.log_chances = self.chances.iter().map(|chance| chance.ln()).collect();
        }
        self.densities.resize(self.weights.histories() * length, 0.0);
        self.weights.write_log_densities(&stretch, &mut self.densities);
    }

    /// The edges into a node, and the log weight of coming along each at a step of the loaded block.
    fn arrivals<'b>(
        &self,
        steps: &Range<usize>,
        step: usize,
        node: usize,
        logs: &'b mut [f64; MAX_STATES],
    ) -> (&[Edge], &'b mut [f64]) {
        let (states, block) = (self.weights.states(), &self.loaded.0);
        let (edges, before) = (
            &self.weights.edges[node * states..][..states],
            (step - steps.start) * self.weights.nodes,
        );
        let place = |column: usize| column * block.len() + step - block.start;
        for (log, edge) in logs.iter_mut().zip(edges) {
            *log = self.filtered[before + edge.from]
                + self.log_chances[place(edge.chance)]
                + self.densities[place(edge.density)];
        }
        (edges, &mut logs[..states])
    }

    fn last(&self) -> Vec<f64> {
        self.filtered[self.filtered.len() - self.weights.nodes..].to_vec()
    }

    /// Filters a sequence for as long as `goes_on` says after each block, summing over paths or taking
    /// the best. Returns the log-likelihood so far.
    fn forward(
        &mut self,
        steps: &Range<usize>,
        level: f64,
        takes_best: bool,
        mut goes_on: impl FnMut(usize, f64) -> bool,
    ) -> f64 {
        let (nodes, logs) = (self.weights.nodes, &mut [0.0; MAX_STATES]);
        self.filtered.clear();
        self.filtered
            .extend((0..nodes).map(|node| if node == 0 { 0.0 } else { f64::NEG_INFINITY }));
        let mut log_likelihood = 0.0;
        for block in blocks(steps.clone()) {
            self.load(block.clone(), level);
            for (step, node) in
                block.clone().flat_map(|step| (0..nodes).map(move |node| (step, node)))
            {
                let logs = self.arrivals(steps, step, node, logs).1;
                let best = logs.iter().copied().fold(f64::NEG_INFINITY, f64::max);
                let is_summed = !takes_best && best.is_finite();
                self.filtered.push(if is_summed { simplex::normalize_logs(logs) } else { best });
            }
            log_likelihood = simplex::normalize_logs(&mut self.last());
            if !goes_on(block.end - 1 - steps.start, log_likelihood) {
                break;
            }
        }
        log_likelihood
    }

    /// Says where the last forward pass was left with no state, if it was.
    fn possible(&self, steps: &Range<usize>, log_likelihood: f64) -> Result<f64, Error> {
        if log_likelihood.is_finite() {
            return Ok(log_likelihood);
        }
        let mut rows = self.filtered.chunks_exact(self.weights.nodes).skip(1);
        let failed = rows.position(|row| !row.iter().any(|weight| weight.is_finite()));
        let (sequence, step) = self.panel.locate(steps.start + failed.unwrap_or(0));
        Err(Error::Impossible { sequence, step })
    }

    fn quadrature(&mut self, steps: &Range<usize>) -> Result<Quadrature, Error> {
        if !self.weights.model.terms().has_subjects() {
            return Ok(Quadrature::single());
        }
        let found = Quadrature::new(self.weights.level_resolution, |levels, logs| {
            for (log, &level) in logs.iter_mut().zip(levels) {
                *log = self.forward(steps, level, false, |_, _| true).max(f64::NEG_INFINITY);
            }
            Ok::<(), Error>(())
        })?;
        self.possible(steps, found.log_likelihood).map(|_| found)
    }

    /// The log-likelihood of a sequence, less the densities' constants.
    pub fn log_likelihood(&mut self, steps: &Range<usize>) -> Result<f64, Error> {
        self.at_each_level(steps, 0.0, &mut Choice::Expected, |_, _, _, _| ())
    }

    /// The posterior mean and variance of a sequence's level.
    pub fn level(&mut self, steps: &Range<usize>) -> Result<[f64; 2], Error> {
        Ok(self.quadrature(steps)?.moments())
    }

    /// Divides `copies` among the levels, and has `job` follow each share once the sequence is filtered
    /// at its level. Returns the log-likelihood.
    fn at_each_level(
        &mut self,
        steps: &Range<usize>,
        copies: f64,
        choice: &mut Choice<'_>,
        mut job: impl FnMut(&mut Self, f64, f64, &mut Choice<'_>),
    ) -> Result<f64, Error> {
        let Quadrature { levels, mut shares, mut log_likelihood, .. } = self.quadrature(steps)?;
        choice.divide(copies, &mut shares);
        for (&level, &share) in levels.iter().zip(&shares) {
            if share > 0.0 || log_likelihood.is_nan() {
                let own = self.forward(steps, level, matches!(choice, Choice::Best), |_, _| true);
                let own = self.possible(steps, own)?;
                log_likelihood = if log_likelihood.is_nan() { own } else { log_likelihood };
                job(self, level, share, choice);
            }
        }
        Ok(log_likelihood)
    }

    /// Takes `copies` of the filtered sequence back over its last `length` steps. `visit` hears of
    /// each step, a state, and the copies in it.
    fn backward(
        &mut self,
        (steps, length, level): (&Range<usize>, usize, f64),
        copies: f64,
        choice: &mut Choice<'_>,
        mut counts: Option<&mut Counts>,
        mut visit: impl FnMut(usize, usize, f64),
    ) {
        let (states, first, logs) =
            (self.weights.states(), steps.end.saturating_sub(length), &mut [0.0; MAX_STATES]);
        let (mut later, mut earlier) = (self.last(), self.last());
        simplex::normalize_logs(&mut later);
        choice.divide(copies, &mut later);
        for block in blocks(steps.clone()).rev().take_while(|block| block.end > first) {
            self.load(block.clone(), level);
            let size = |columns: &[f64]| if counts.is_some() { columns.len() } else { 0 };
            let (mut by_chance, mut by_density) =
                (vec![0.0; size(&self.chances)], vec![0.0; size(&self.densities)]);
            for step in (block.start.max(first)..block.end).rev() {
                earlier.fill(0.0);
                for (node, &copies) in later.iter().enumerate().filter(|node| *node.1 > 0.0) {
                    visit(step, node % states, copies);
                    let (edges, shares) = self.arrivals(steps, step, node, logs);
                    simplex::normalize_logs(shares);
                    choice.divide(copies, shares);
                    for (edge, share) in edges.iter().zip(&*shares) {
                        earlier[edge.from] += share;
                        if counts.is_some() {
                            by_chance[edge.chance * block.len() + step - block.start] += share;
                            by_density[edge.density * block.len() + step - block.start] += share;
                        }
                    }
                }
                std::mem::swap(&mut later, &mut earlier);
            }
            if let Some(counts) = counts.as_deref_mut() {
                self.weights.absorb_densities(&self.stretch(), &by_density, counts);
                self.weights.absorb_chances(
                    &self.stretch(),
                    &self.chances,
                    &mut by_chance,
                    &mut [0.0; BLOCK],
                    counts,
                );
            }
        }
    }

    /// Spreads `copies` of a sequence over levels and paths, and returns its log-likelihood.
    pub fn spread(
        &mut self,
        steps: &Range<usize>,
        copies: f64,
        mut choice: Choice<'_>,
        mut counts: Option<&mut Counts>,
        mut visit: impl FnMut(usize, usize, f64),
    ) -> Result<f64, Error> {
        self.at_each_level(steps, copies, &mut choice, |logs, level, copies, choice| {
            logs.backward(
                (steps, steps.len(), level),
                copies,
                choice,
                counts.as_deref_mut(),
                &mut visit,
            );
        })
    }

    /// Independent draws of a sequence's level and of its last `length` states, in no particular order.
    pub fn sample(
        &mut self,
        steps: &Range<usize>,
        length: usize,
        count: usize,
        rng: &mut Generator,
    ) -> Result<Vec<Hidden>, Error> {
        let (length, mut draws) = (length.min(steps.len()), Vec::new());
        self.at_each_level(
            steps,
            count as f64,
            &mut Choice::Drawn(rng),
            |logs, level, copies, choice| {
                for _ in 0..copies as usize {
                    let mut states = vec![0; length];
                    let record = |step: usize, state: usize, _| {
                        states[step + length - steps.end] = state as u8
                    };
                    logs.backward((steps, length, level), 1.0, choice, None, record);
                    draws.push(Hidden { level, states });
                }
            },
        )?;
        Ok(draws)
    }

    /// The state probabilities of each step given the sequence so far: a row a step and a column a state.
    pub fn filter(&mut self, steps: &Range<usize>) -> Result<Vec<f64>, Error> {
        let (states, nodes) = (self.weights.states(), self.weights.nodes);
        // Each row is kept on the scale of the largest log weight that it has had.
        let (mut table, mut tops) = (vec![0.0; steps.len() * states], vec![f64::MIN; steps.len()]);
        let mut last = f64::NEG_INFINITY;
        for (level, log_prior) in self.quadrature(steps)?.whole_grid() {
            let goes_on =
                |row: usize, log_likelihood: f64| log_likelihood + log_prior > tops[row] - HOPELESS;
            last = self.forward(steps, level, false, goes_on).max(last);
            let rows = table.chunks_exact_mut(states).zip(&mut tops);
            for ((row, top), logs) in rows.zip(self.filtered.chunks_exact(nodes).skip(1)) {
                let higher = logs.iter().fold(*top, |top, log| top.max(log + log_prior));
                row.iter_mut().for_each(|weight| *weight *= (*top - higher).exp());
                (0..nodes)
                    .for_each(|node| row[node % states] += (logs[node] + log_prior - higher).exp());
                *top = higher;
            }
        }
        self.possible(steps, last)?;
        table.chunks_exact_mut(states).for_each(|row| _ = simplex::normalize(row));
        Ok(table)
    }
}
