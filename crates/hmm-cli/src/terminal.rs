//! Standard error: what is said while a call works, kept from steering the terminal.

use std::io::{self, Write};
use std::sync::Mutex;
use std::time::Duration;

use hmm_api::hmm_data::text::{escaped, path as shown};
use hmm_api::{Context, Event, Status};
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

use crate::signals;
use crate::spelling::worded;

const SPINNER_TICK: Duration = Duration::from_millis(120);
const BAR_WIDTH: usize = 20;

/// Where results go.
pub type Out = dyn Write + Send;

/// Escapes all but the line ends in what passes through. Each write must hold whole characters.
pub struct Escaping<W>(pub W);

impl<W: Write> Write for Escaping<W> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let lines: Vec<_> = String::from_utf8_lossy(bytes).split('\n').map(escaped).collect();
        self.0.write_all(lines.join("\n").as_bytes())?;
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        self.0.flush()
    }
}

/// Prints a line on standard error. That it is closed is no reason to stop.
pub fn tell(message: impl std::fmt::Display) {
    writeln!(Escaping(io::stderr()), "{message}").ok();
}

/// Makes calls in a context that listens to signals and, unless `quiet`, shows what happens.
pub fn attend<T>(max_time: Option<Duration>, quiet: bool, calls: impl FnOnce(&Context) -> T) -> T {
    let spinner = Mutex::new(None);
    let listen = |event: Event| {
        // Until there is work to save, a signal may as well end the process at once.
        if matches!(event, Event::Started { .. } | Event::Resumed { .. }) {
            signals::catch();
        }
        if !quiet {
            show(event, &mut spinner.lock().expect("nothing panics while holding it"));
        }
    };
    calls(&Context { pool: None, stop: Some(&signals::STOP), max_time, progress: Some(&listen) })
}

fn show(event: Event, spinner: &mut Option<ProgressBar>) {
    let name = |folder: Option<_>| folder.map_or("the run".into(), shown);
    match event {
        Event::Read(data) => tell(data.describe()),
        Event::Priors(lines) => tell(format_args!("Priors: {}.", lines.join("\n        "))),
        Event::Started { seed, folder } => {
            let saving = folder.map_or(String::new(), |at| format!(", saving in {}", shown(at)));
            tell(format_args!("Sampling with --seed {seed}{saving}.\n"));
        }
        Event::Resumed { folder, is_exact } => {
            let tuning = if is_exact { "" } else { ", with its draws but new tuning" };
            tell(format_args!("Continuing {}{tuning}.\n", name(folder)));
        }
        Event::Extending { folder, k } => {
            tell(format_args!("Sampling the parameters of {} at K = {k}.", name(folder)));
        }
        Event::Working(status) => spinner.get_or_insert_with(spin).set_message(progress(status)),
        Event::Idle => *spinner = None,
        Event::Note(note) => tell(format_args!("note: {}", worded(&note))),
        Event::Warning(warning) => tell(format_args!("warning: {}", worded(&warning))),
    }
}

fn spin() -> ProgressBar {
    let style = ProgressStyle::with_template("{spinner} {elapsed} {wide_msg}");
    let spinner = ProgressBar::new_spinner().with_style(style.expect("the template is valid"));
    if !spinner.is_hidden() {
        spinner.enable_steady_tick(SPINNER_TICK);
    }
    spinner.with_finish(ProgressFinish::AndClear)
}

fn progress(Status { mut activity, iterations, error }: Status) -> String {
    if let Some((done, planned)) = iterations {
        let filled = "#".repeat((BAR_WIDTH * done / planned.max(1)).min(BAR_WIDTH));
        activity += &format!(" [{filled:-<BAR_WIDTH$}] {done}/{planned}");
    }
    activity.extend(error.map(|error| format!(", P(K | y) to ±{error:.3}")));
    activity
}
