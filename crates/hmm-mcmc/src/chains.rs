//! The driver: several chains, run in slices that can be saved and continued.

use hmm_core::{Engine, Generator, Parameters, random};
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use crate::{Acceptance, Kernel, State, Stop, Stopped, Workspace};

/// A chain whose K changes keeps between half this many and this many sets of parameters.
const SAMPLE_SIZE: usize = 256;

/// One chain's draws.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Trace {
    /// K in each draw.
    pub states: Vec<u8>,
    /// The log-likelihood of each draw.
    pub log_likelihood: Vec<f64>,
    /// The log-likelihood plus the log prior density given K.
    pub log_posterior: Vec<f64>,
    /// The parameters of evenly spaced draws, numbered as the chain left them.
    pub parameters: Vec<Parameters>,
    /// The draws from one set of parameters to the next.
    spacing: usize,
}

/// At most `count` evenly spaced values.
fn pick<T: Clone>(values: &[T], count: usize) -> Vec<T> {
    let count = count.min(values.len());
    (0..count).map(|index| values[index * values.len() / count].clone()).collect()
}

fn drop_every_other<T>(values: &mut Vec<T>) {
    let mut keep = false;
    values.retain(|_| {
        keep = !keep;
        keep
    });
}

impl Trace {
    fn empty() -> Self {
        Self { spacing: 1, ..Self::default() }
    }

    /// A trace of saved draws. It has parameters for all of them, or for one in a power of 2.
    pub fn new(
        states: Vec<u8>,
        log_likelihood: Vec<f64>,
        log_posterior: Vec<f64>,
        parameters: Vec<Parameters>,
    ) -> Self {
        let spacing = states.len().div_ceil(parameters.len().max(1)).next_power_of_two();
        Self { states, log_likelihood, log_posterior, parameters, spacing }
    }

    /// A copy with `draws` evenly spaced draws, or with all if it has no more than that.
    pub fn thinned_to(&self, draws: usize) -> Self {
        Self {
            states: pick(&self.states, draws),
            log_likelihood: pick(&self.log_likelihood, draws),
            log_posterior: pick(&self.log_posterior, draws),
            parameters: pick(&self.parameters, draws.div_ceil(self.spacing.max(1))),
            spacing: self.spacing,
        }
    }

    /// At most `count` evenly spaced sets of parameters from all of `traces`.
    pub fn sample(traces: &[Self], count: usize) -> Vec<Parameters> {
        let all: Vec<&Parameters> = traces.iter().flat_map(|trace| &trace.parameters).collect();
        pick(&all, count).into_iter().cloned().collect()
    }

    fn halve(&mut self) {
        drop_every_other(&mut self.states);
        drop_every_other(&mut self.log_likelihood);
        drop_every_other(&mut self.log_posterior);
        if self.spacing == 1 { drop_every_other(&mut self.parameters) } else { self.spacing /= 2 }
    }

    /// Adds draws that have parameters wherever the present spacing wants them.
    fn append(&mut self, more: Self, limit: usize) {
        self.states.extend(more.states);
        self.log_likelihood.extend(more.log_likelihood);
        self.log_posterior.extend(more.log_posterior);
        self.parameters.extend(more.parameters);
        while self.parameters.len() > limit {
            drop_every_other(&mut self.parameters);
            self.spacing *= 2;
        }
    }
}

/// Chains with their draws so far. A fixed K needs no other driver: its kernels just make no jumps.
///
/// Each slice of each chain has its own random stream, so the draws depend on the seed and on the
/// lengths of the slices, but not on threads or on when the chains were saved.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Chains {
    seed: u64,
    slices: u64,
    current: Vec<Parameters>,
    traces: Vec<Trace>,
    parameter_limit: usize,
    moves: Vec<Acceptance>,
    thinning: usize,
    warmup: usize,
    iterations: usize,
    /// The work since the warm-up, the iterations that it covers, and their mean when last known.
    work: f64,
    metered: usize,
    iteration_work: Option<f64>,
}

impl Chains {
    /// One chain from each start, keeping every draw's parameters.
    pub fn new(starts: Vec<Parameters>, seed: u64) -> Self {
        let traces = vec![Trace::empty(); starts.len()];
        Self {
            seed,
            slices: 0,
            current: starts,
            traces,
            parameter_limit: usize::MAX,
            moves: Vec::new(),
            thinning: 1,
            warmup: 0,
            iterations: 0,
            work: 0.0,
            metered: 0,
            iteration_work: None,
        }
    }

    /// Keeps the parameters of a few hundred draws a chain, not of all.
    pub fn sparse(self) -> Self {
        Self { parameter_limit: SAMPLE_SIZE, ..self }
    }

    /// Gives new chains the draws that they had when they were saved.
    pub fn with_past(
        self,
        traces: Vec<Trace>,
        moves: Vec<Acceptance>,
        warmup: usize,
        thinning: usize,
    ) -> Self {
        let iterations = warmup + thinning * traces.first().map_or(0, |trace| trace.states.len());
        Self { traces, moves, warmup, thinning, iterations, ..self }
    }

    /// Adds `draws` draws to each chain. An iteration is one step of the kernel that `make_kernel` gives.
    pub fn extend<K: Kernel>(
        &mut self,
        draws: usize,
        engine: &Engine,
        make_kernel: impl Fn() -> K + Sync,
        stop: Stop<'_>,
    ) -> Result<(), Stopped> {
        let run = |(chain, (start, trace)): (usize, (&Parameters, &Trace))| {
            let rng: &mut Generator = &mut random::stream(self.seed, &[chain as u64, self.slices]);
            let (mut workspace, mut kernel, mut more) =
                (Workspace::new(engine), make_kernel(), Trace::empty());
            let mut state = State::new(start.clone(), &mut workspace);
            for draw in trace.states.len()..trace.states.len() + draws {
                for _ in 0..self.thinning {
                    Stopped::check(stop)?;
                    kernel.step(&mut state, rng, &mut workspace);
                }
                more.states.push(state.states() as u8);
                more.log_likelihood.push(state.log_likelihood);
                more.log_posterior
                    .push(state.log_likelihood + engine.model().log_prior(&state.parameters));
                more.parameters
                    .extend(draw.is_multiple_of(trace.spacing).then(|| state.parameters.clone()));
            }
            Ok((state.parameters, more, workspace.work(), workspace.moves))
        };
        let ends: Vec<_> = self
            .current
            .par_iter()
            .zip(&self.traces)
            .enumerate()
            .map(run)
            .collect::<Result<_, _>>()?;
        for (chain, (end, more, work, moves)) in ends.into_iter().enumerate() {
            self.current[chain] = end;
            self.traces[chain].append(more, self.parameter_limit);
            self.work += work;
            moves.into_iter().for_each(|counts| counts.add_to(&mut self.moves));
        }
        self.slices += 1;
        self.iterations += draws * self.thinning;
        self.metered += draws * self.thinning;
        self.iteration_work = Some(self.work / self.metered.max(1) as f64);
        Ok(())
    }

    /// Declares all draws so far to be warm-up.
    pub fn discard(&mut self) {
        self.traces.fill(Trace::empty());
        self.moves.clear();
        (self.warmup, self.thinning, self.work, self.metered) = (self.iterations, 1, 0.0, 0);
    }

    /// Keeps every other draw, from the start and from now on.
    pub fn thin(&mut self) {
        self.traces.iter_mut().for_each(Trace::halve);
        self.thinning *= 2;
    }

    /// Moves a chain elsewhere, which makes all draws so far warm-up.
    pub fn restart(&mut self, chain: usize, parameters: Parameters) {
        self.current[chain] = parameters;
        self.discard();
    }

    /// Where each chain is now.
    pub fn current(&self) -> &[Parameters] {
        &self.current
    }

    /// Each chain's draws.
    pub fn traces(&self) -> &[Trace] {
        &self.traces
    }

    /// How often each move made through [`Kernel::repeat`] has been accepted since the warm-up.
    pub fn moves(&self) -> &[Acceptance] {
        &self.moves
    }

    /// The draws in each chain.
    pub fn draws(&self) -> usize {
        self.traces.first().map_or(0, |trace| trace.states.len())
    }

    /// The iterations from one draw to the next.
    pub fn thinning(&self) -> usize {
        self.thinning
    }

    /// The iterations of each chain that were discarded.
    pub fn warmup(&self) -> usize {
        self.warmup
    }

    /// The mean work in one iteration of all chains; `None` before the first.
    pub fn iteration_work(&self) -> Option<f64> {
        self.iteration_work
    }
}
