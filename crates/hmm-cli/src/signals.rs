//! Ctrl-C and SIGTERM, put off until the work is saved.

use std::process::{self, ExitCode};
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::sync::{Arc, LazyLock};

use signal_hook::consts::{SIGINT, SIGTERM};

/// The number of the last signal, or 0.
static CAUGHT: LazyLock<Arc<AtomicUsize>> = LazyLock::new(Arc::default);

/// Whether there has been one.
pub static STOP: LazyLock<Arc<AtomicBool>> = LazyLock::new(Arc::default);

/// From now on, Ctrl-C and SIGTERM are only noted.
pub fn catch() {
    for signal in [SIGINT, SIGTERM] {
        signal_hook::flag::register_usize(signal, CAUGHT.clone(), signal as usize)
            .and_then(|_| signal_hook::flag::register(signal, STOP.clone()))
            .expect("these signals can be caught");
    }
}

/// The signal that was caught, if any.
pub fn caught() -> Option<u8> {
    Some(CAUGHT.load(Ordering::Relaxed) as u8).filter(|&signal| signal != 0)
}

/// Dies of `signal`, since a shell goes on with its script after any ordinary exit.
///
/// Windows and the first process of a container cannot, and get the status that a shell would show.
pub fn end_by(signal: u8) -> ExitCode {
    if cfg!(unix) && process::id() != 1 {
        signal_hook::low_level::emulate_default_handler(signal.into()).ok();
    }
    (128 + signal).into()
}
