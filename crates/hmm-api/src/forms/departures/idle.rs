//! Channels that are the same in all states.

use crate::forms::departure::Definition;
use crate::forms::draft::Draft;

pub const IDLE: Definition = Definition {
    name: "idle",
    about: "The channels that do not seem to differ between states share their parameters",
    finding: "some channels do not differ between states",
    needs: "channels that differ between states, and others that do not",
    excludes: None,
    is_given: |_| false,
    takes: |draft, channel| {
        let idle = draft.base.idle_channels();
        idle.len() < draft.channels().len() && idle.contains(&channel)
    },
    apply: |draft, channels| {
        channels.iter().for_each(|&channel| share_all(draft, channel));
        draft.log_prior += log_prior(channels.len(), draft.channels().len());
    },
};

fn share_all(draft: &mut Draft, channel: usize) {
    for name in draft.specimen(channel).names() {
        draft.share(channel, name.stem);
    }
    if draft.has_zero_mass(channel) {
        draft.share(channel, "zero");
    }
}

/// The data chose the set, so it pays for that: each number of idle channels is as likely, and each set of so many.
fn log_prior(idle: usize, all: usize) -> f64 {
    let sets: f64 = (0..idle).map(|taken| ((all - taken) as f64 / (taken + 1) as f64).ln()).sum();
    -sets - ((all - 1) as f64).ln()
}
