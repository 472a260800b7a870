//! What a call is given besides its question: threads, a way to stop it, and a listener.

use std::path::Path;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use hmm_data::{Dataset, Message};
use hmm_rj::{Fit, Status};
use rayon::ThreadPool;

/// The surroundings of a call, none of which changes a draw. By default it works in silence on the
/// current [rayon] pool, for as long as it takes.
#[derive(Clone, Copy, Default)]
pub struct Context<'a> {
    /// The threads to work on.
    pub pool: Option<&'a ThreadPool>,
    /// Once this is set, sampling stops and the call returns with the results so far.
    pub stop: Option<&'a AtomicBool>,
    /// Each stretch of sampling stops in the same way after this long.
    pub max_time: Option<Duration>,
    /// Is told what happens, on any thread.
    pub progress: Option<&'a (dyn Fn(Event) + Sync)>,
}

/// Something that happens during a call.
#[derive(Debug)]
pub enum Event<'a> {
    /// The table to be fitted has been read.
    Read(&'a Dataset),
    /// The priors are settled: a line for the hidden chain, one for each channel, then any for terms.
    Priors(&'a [String]),
    /// A fit or an estimate of the evidence begins.
    Started {
        /// Its seed.
        seed: u64,
        /// Where it is being saved.
        folder: Option<&'a Path>,
    },
    /// A fit goes on.
    Resumed {
        /// Where it is being saved.
        folder: Option<&'a Path>,
        /// Whether it has its tuning, and so makes the draws of one that was never stopped.
        is_exact: bool,
    },
    /// A run lacks the parameters at a K that is wanted, and samples them.
    Extending {
        /// Where the run is saved.
        folder: Option<&'a Path>,
        /// The number of states.
        k: usize,
    },
    /// What is being done now.
    Working(Status),
    /// That work has ended.
    Idle,
    /// Something that the user should know.
    Note(Message),
    /// The result rests on a run that has not converged.
    Warning(Message),
}

/// Why sampling stopped early.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Halt {
    /// [`Context::stop`] was set.
    Interrupted,
    /// [`Context::max_time`] passed.
    OutOfTime,
}

impl Context<'_> {
    pub(crate) fn on_pool<T: Send>(&self, work: impl FnOnce() -> T + Send) -> T {
        match self.pool {
            Some(pool) => pool.install(work),
            None => work(),
        }
    }

    pub(crate) fn tell(&self, event: Event) {
        if let Some(listener) = self.progress {
            listener(event);
        }
    }

    pub(crate) fn note(&self, note: impl Into<Message>) {
        self.tell(Event::Note(note.into()));
    }

    /// Starts the clock.
    pub(crate) fn watch(&self) -> Watch<'_> {
        Watch { started: Instant::now(), context: self }
    }
}

/// One stretch of work: says when it must stop, and passes on its progress.
pub(crate) struct Watch<'a> {
    pub started: Instant,
    pub context: &'a Context<'a>,
}

impl Watch<'_> {
    /// Why work must stop, if it must.
    pub fn halt(&self) -> Option<Halt> {
        if self.context.stop.is_some_and(|stop| stop.load(Ordering::Relaxed)) {
            return Some(Halt::Interrupted);
        }
        (self.started.elapsed() >= self.context.max_time?).then_some(Halt::OutOfTime)
    }

    pub fn show(&self, activity: String) {
        self.context.tell(Event::Working(Status { activity, iterations: None, error: None }));
    }

    /// Does one piece of a fit's work. Returns whether there is more to do, and time to do it.
    pub fn advance(&self, fit: &mut Fit) -> bool {
        self.context.tell(Event::Working(fit.status()));
        fit.advance(&|| self.halt().is_some()).is_ok() && !fit.is_finished()
    }
}

impl Drop for Watch<'_> {
    fn drop(&mut self) {
        self.context.tell(Event::Idle);
    }
}
