//! The fit as a sequence of small pieces of work, between any two of which it can be saved.

mod placing;
mod plan;
#[cfg(test)]
mod planted;
mod posterior;
mod recording;
mod review;
mod run;
mod sensitivity;
mod task;

use std::collections::{BTreeMap, BTreeSet, VecDeque};

use hmm_core::{Engine, Error, Model, random};
use hmm_mcmc::mode::Mode;
use hmm_mcmc::{Stop, Stopped};
use rand::RngExt;
use serde::{Deserialize, Serialize};

pub use self::posterior::{AtStates, Note, Posterior};
use self::run::Run;
use self::sensitivity::Reweighted;
pub use self::sensitivity::{EmissionSensitivity, Sensitivity};
use self::task::{Checked, Target, Task};
use crate::record::Judgement;
use crate::survey::{Job, Survey};
use crate::{Sampler, Settings};

/// All that a fit has done and plans to do. With the same data and model it continues exactly as
/// it would have. Its numbers include infinities, so save it in a binary format.
///
/// Only the version that made it can read it. To keep a fit, save its [`record`](Fit::record).
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Checkpoint {
    settings: Settings,
    /// The pieces of work done, which key the next one's random stream.
    jobs: u64,
    queue: VecDeque<Task>,
    survey: Survey,
    runs: BTreeMap<Target, Run>,
    /// How often each K in doubt has been measured outside the chains.
    tries: BTreeMap<usize, u32>,
    /// The K whose parameters are wanted beside the selected one's.
    requested: BTreeSet<usize>,
    /// The posterior mode at each K whose chains are complete.
    summits: BTreeMap<usize, Mode>,
    checks: BTreeMap<usize, Checked>,
    /// The K whose failed checks have widened the search.
    widened: BTreeSet<usize>,
    reweighted: Reweighted,
    /// The result of a restored fit, until it changes.
    judgement: Option<Judgement>,
    /// Whether the answer is final, and only requested K are left to sample.
    is_closed: bool,
    /// The largest error of a P(K | y) at the last review.
    error: Option<f64>,
    finished: bool,
}

/// What a fit is doing, for a progress display.
#[derive(Clone, Debug, PartialEq)]
pub struct Status {
    /// The present activity, in a few words.
    pub activity: String,
    /// The iterations done and planned in that activity, if it is sampling.
    pub iterations: Option<(usize, usize)>,
    /// The largest Monte Carlo error of a P(K | y) when last checked.
    pub error: Option<f64>,
}

/// A fit that can be watched, stopped, saved and continued. For none of that, call [`fit`](crate::fit()).
#[derive(Clone, Debug)]
pub struct Fit {
    engine: Engine,
    observations: f64,
    state: Checkpoint,
}

/// The textbook sampler moves emissions by Gibbs draws alone, which a family need not have.
fn check_conditionals(model: &Model) -> Result<(), Error> {
    if !model.terms().are_none() {
        return Err(Error::Term("the textbook sampler takes only plain models".into()));
    }
    let rng = &mut random::stream(0, &[]);
    for family in model.slots().iter().map(|slot| slot.family()) {
        let mut before = vec![0.0; family.names().len()];
        family.from_free(&vec![0.0; family.dimension()], &mut before);
        let mut after = before.clone();
        family.draw_conditional(&vec![0.0; family.statistics()], rng, &mut after);
        if family.dimension() > 0 && after == before {
            return Err(Error::NoConditional(family.name()));
        }
    }
    Ok(())
}

impl Fit {
    /// A fit that has done nothing yet.
    pub fn new(engine: Engine, settings: &Settings) -> Result<Self, Error> {
        settings.check_for(engine.model())?;
        if settings.sampler == Sampler::Textbook {
            check_conditionals(engine.model())?;
        }
        let state = Checkpoint {
            settings: settings.clone(),
            jobs: 0,
            queue: VecDeque::from([Task::Search(None)]),
            survey: Survey::default(),
            runs: BTreeMap::new(),
            tries: BTreeMap::new(),
            requested: BTreeSet::new(),
            summits: BTreeMap::new(),
            checks: BTreeMap::new(),
            widened: BTreeSet::new(),
            reweighted: Reweighted::default(),
            judgement: None,
            is_closed: false,
            error: None,
            finished: false,
        };
        Ok(Self::resume(engine, state))
    }

    /// A fit that has done nothing yet, but for the search in `survey`.
    pub(crate) fn knowing(mut self, survey: Survey) -> Self {
        self.state.survey = survey;
        self
    }

    /// Continues from an intact checkpoint of a fit to the same data and model.
    pub fn resume(engine: Engine, checkpoint: Checkpoint) -> Self {
        let engine = engine.with_threads(rayon::current_num_threads() > checkpoint.settings.chains);
        Self { observations: engine.panel().observations(), engine, state: checkpoint }
    }

    /// What to save.
    pub fn checkpoint(&self) -> &Checkpoint {
        &self.state
    }

    /// The settings.
    pub fn settings(&self) -> &Settings {
        &self.state.settings
    }

    /// The data and the model.
    pub fn engine(&self) -> &Engine {
        &self.engine
    }

    /// Whether nothing is left to do. Only a fit of a set [`Length`](crate::Length) can finish unconverged.
    pub fn is_finished(&self) -> bool {
        self.state.finished
    }

    /// Does one piece of work, usually of under a second. If `stop` interrupts it, the fit is as it was.
    pub fn advance(&mut self, stop: Stop<'_>) -> Result<(), Stopped> {
        if self.state.finished {
            return Ok(());
        }
        Stopped::check(stop)?;
        let seed = random::stream(self.state.settings.seed, &[self.state.jobs]).random();
        let job = Job { engine: &self.engine, observations: self.observations, seed, stop };
        if let Some(mut task) = self.state.queue.front().cloned() {
            if task.perform(&mut self.state, job)? {
                self.state.queue.pop_front();
            } else {
                self.state.queue[0] = task;
            }
        } else {
            self.state.queue = self.state.review(job).into();
            self.state.finished = self.state.queue.is_empty();
        }
        self.state.judgement.take_if(|_| !self.state.is_closed);
        self.state.jobs += 1;
        Ok(())
    }

    /// Works until it is finished or `stop` says so.
    pub fn run(&mut self, stop: Stop<'_>) -> Result<(), Stopped> {
        while !self.is_finished() {
            self.advance(stop)?;
        }
        Ok(())
    }

    /// What it is doing.
    pub fn status(&self) -> Status {
        let task = self.state.queue.front();
        let iterations = match task {
            Some(Task::Extend(target, wanted)) => {
                self.state.runs.get(target).map(|run| (run.iterations(), *wanted))
            }
            _ => None,
        };
        Status {
            activity: task.map_or_else(|| "checking convergence".to_owned(), Task::to_string),
            iterations,
            error: self.state.error,
        }
    }

    /// Asks for the parameters at `states` too. Then [`run`](Self::run) it again.
    pub fn request(&mut self, states: usize) -> Result<(), Error> {
        Settings { states: states..=states, ..self.state.settings.clone() }
            .check_for(self.engine.model())?;
        if !self.state.summits.contains_key(&states) {
            self.state.requested.insert(states);
            if self.state.finished {
                self.state.is_closed = true;
                self.state.queue.clear();
            }
            self.state.finished = false;
        }
        Ok(())
    }

    /// Lifts a set [`Length`](crate::Length), so that the fit goes on until it has converged.
    pub fn lift_length(&mut self) {
        if self.state.settings.length.is_some() {
            self.reopen();
        }
    }

    /// Has a finished fit, of a set length or not, judge its draws again and go on until it has converged.
    pub fn reopen(&mut self) {
        let state = &mut self.state;
        (state.finished, state.is_closed, state.judgement) = (false, false, None);
        (state.settings.length, state.reweighted) = (None, Reweighted::default());
        state.runs.retain(|target, _| !sensitivity::TARGETS.contains(target));
    }
}
