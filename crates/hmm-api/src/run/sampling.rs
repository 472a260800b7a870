//! Drives a fit under the clock and the user's signals, showing progress and saving as it goes.

use std::time::{Duration, Instant};

use hmm_rj::{Fit, Status};
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

use super::{Folder, Run};
use crate::{Failure, signals};

/// Saves begin this close together, and draw apart as the run grows older.
const SHORTEST_GAP: Duration = Duration::from_millis(250);
const LONGEST_GAP: Duration = Duration::from_secs(5);
/// The gap is also this many times as long as a save takes.
const WORK_A_SAVE: u32 = 40;

/// Says when work must stop, and shows its progress on a terminal.
#[derive(Debug)]
pub struct Watch {
    started: Instant,
    limit: Duration,
    progress: ProgressBar,
}

impl Watch {
    /// Starts the clock.
    pub fn new(limit: Duration, quiet: bool) -> Self {
        let progress = if quiet { ProgressBar::hidden() } else { ProgressBar::new_spinner() };
        let style = ProgressStyle::with_template("{spinner} {elapsed} {wide_msg}");
        let progress = progress.with_style(style.expect("the template is valid"));
        let progress = progress.with_finish(ProgressFinish::AndClear);
        if !progress.is_hidden() {
            progress.enable_steady_tick(Duration::from_millis(120));
        }
        Self { started: Instant::now(), limit, progress }
    }

    /// From now on, Ctrl-C and SIGTERM stop the work and leave the process to finish.
    pub fn catching_signals(self) -> Self {
        signals::catch();
        self
    }

    /// Whether work must stop.
    pub fn is_over(&self) -> bool {
        signals::caught().is_some() || self.started.elapsed() >= self.limit
    }

    /// Why work must stop, if it must.
    pub fn cause(&self) -> Option<String> {
        self.is_over().then(|| match signals::caught().is_some() {
            true => "it was interrupted".into(),
            false => format!("it reached --max-time {}", self.limit.as_secs_f64()),
        })
    }

    /// Says what is being done.
    pub fn show(&self, activity: String) {
        self.progress.set_message(activity);
    }

    /// Does one piece of a fit's work. Returns whether there is more to do, and time to do it.
    pub(super) fn advance(&self, fit: &mut Fit) -> bool {
        let Status { mut activity, iterations, error } = fit.status();
        if let Some((done, planned)) = iterations {
            let filled = (20 * done / planned.max(1)).min(20);
            activity += &format!(" [{:-<20}] {done}/{planned}", "#".repeat(filled));
        }
        activity.extend(error.map(|error| format!(", P(K | y) to ±{error:.3}")));
        self.show(activity);
        fit.advance(&|| self.is_over()).is_ok() && !fit.is_finished()
    }
}

/// Works until the fit is finished or must stop, saving now and then but not at the end.
pub fn sample(run: &mut Run, folder: &Folder, watch: &Watch) -> Result<(), Failure> {
    let mut due = SHORTEST_GAP;
    while watch.advance(&mut run.fit) {
        let before = watch.started.elapsed();
        if before >= due {
            run.save(folder, None)?;
            let after = watch.started.elapsed();
            due = after
                + (after / 2).clamp(SHORTEST_GAP, LONGEST_GAP).max((after - before) * WORK_A_SAVE);
        }
    }
    Ok(())
}
