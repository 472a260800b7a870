//! What is left to do once all chains have passed.
//!
//! 1. The model is checked. If it fails, a better mode may have been missed, so the search is widened once.
//! 2. P(K | y) is reweighted to other priors. Odds that keep that imprecise are measured once more.
//! 3. Where reweighting fails and K is easy to sample, chains run under the other α.

use super::{Target, Task};
use crate::survey::Leads;

/// The error to which odds that spoil a reweighting are measured.
const ODDS_ERROR: f64 = 0.3;
/// Chains under another α start with this share of the main run's iterations, since they need half its
/// precision, and warm up for this share of their own.
const FIRST_SHARE: usize = 3;
const WARMUP_RATIO: usize = 4;
/// They aim this far past what they need, and give up beyond this multiple of the main run.
const MARGIN: f64 = 1.3;
const MOST_ITERATIONS: f64 = 2.0;

/// Chains under another α that reweighting could not replace.
#[derive(Clone, Copy, Debug)]
pub struct Varied {
    pub target: Target,
    /// Their iterations since warm-up; 0 if they have not started.
    pub iterations: usize,
    /// How many times longer they must run.
    pub growth: f64,
}

#[derive(Clone, Debug, Default)]
pub struct Findings {
    /// The K whose parameters are shown, and the most probable one.
    pub shown: usize,
    pub leader: usize,
    pub is_checked: bool,
    /// What a failed check suggests, if the search may still be widened for it.
    pub leads: Option<Leads>,
    pub has_several_k: bool,
    pub reweighings: u32,
    /// The K whose odds most spoil the reweighting, and the log odds below which they would not.
    pub blamed: Option<(usize, f64)>,
    pub budget: f64,
    /// The iterations of the main chains over K.
    pub iterations: usize,
    pub varied: Vec<Varied>,
}

/// The next tasks; none once the fit is complete.
pub fn next(found: &Findings) -> Vec<Task> {
    if !found.is_checked {
        return vec![Task::Check(found.shown)];
    }
    if let Some(leads) = found.leads {
        return vec![Task::Widen(found.shown, leads), Task::Search(None)];
    }
    match (found.reweighings, found.blamed) {
        _ if !found.has_several_k => Vec::new(),
        (0, _) => vec![Task::Reweigh],
        (1, Some((states, ceiling))) => {
            let (pair, budget) = ([states, found.leader], found.budget);
            let bound = Task::Bound { pair, ceiling, se: ODDS_ERROR, budget };
            vec![Task::Search(Some(states)), bound, Task::Reweigh]
        }
        _ => found.varied.iter().flat_map(|varied| vary(varied, found.iterations)).collect(),
    }
}

/// Rule 3.
fn vary(&Varied { target, iterations, growth }: &Varied, main: usize) -> Vec<Task> {
    let wanted = iterations as f64 * growth * MARGIN;
    if iterations == 0 {
        let first = main.div_ceil(FIRST_SHARE);
        vec![
            Task::Start(target),
            Task::Extend(target, first / WARMUP_RATIO),
            Task::Discard(target),
            Task::Extend(target, first),
        ]
    } else if growth > 1.0 && wanted <= MOST_ITERATIONS * main as f64 {
        vec![Task::Extend(target, wanted as usize + 1)]
    } else {
        Vec::new()
    }
}

#[cfg(test)]
mod tests {
    use super::super::outline;
    use super::*;

    #[test]
    fn each_finding_gets_its_tasks() {
        let done = || Findings {
            is_checked: true,
            has_several_k: true,
            reweighings: 1,
            iterations: 1200,
            ..Findings::default()
        };
        let varied = |iterations, growth| Findings {
            varied: vec![Varied { target: Target::Halved, iterations, growth }],
            ..done()
        };
        let blamed = Some((3, -6.0));
        for (case, found, expected) in [
            ("nothing left", done(), ""),
            ("unchecked", Findings { is_checked: false, ..done() }, "Check"),
            (
                "a failed check",
                Findings { leads: Some(Leads::default()), ..done() },
                "Widen Search",
            ),
            ("checked", Findings { reweighings: 0, ..done() }, "Reweigh"),
            ("one K allowed", Findings { reweighings: 0, has_several_k: false, ..done() }, ""),
            ("vague odds", Findings { blamed, ..done() }, "Search Bound(3) Reweigh"),
            ("odds that stay vague", Findings { blamed, reweighings: 2, ..done() }, ""),
            ("reweighting failed", varied(0, 1.0), "Start Extend(100) Discard Extend(400)"),
            ("nearly precise", varied(400, 2.0), "Extend(1041)"),
            ("out of reach", varied(400, 9.0), ""),
        ] {
            assert_eq!(outline(&next(&found)), expected, "{case}");
        }
    }
}
