//! What is left to do once all chains have passed.
//!
//! 1. The model is checked. If it fails, a better mode may have been missed, so the search is widened once.
//! 2. P(K | y) is reweighted to other priors. Odds that keep that imprecise are measured once more.
//! 3. Where reweighting fails and K is easy to sample, chains run under the other α.

use super::{Target, Task};
use crate::survey::Leads;

/// The error to which odds that spoil a reweighting are measured.
const ODDS_ERROR: f64 = 0.3;
/// Chains under another α make at least this share of the main run's iterations, so that they see its
/// long visits, and warm up for one in this many of their own.
const LEAST_SHARE: f64 = 0.125;
const WARMUP_RATIO: usize = 5;
/// They aim this far past what they need.
const MARGIN: f64 = 1.2;
/// They give up if they would need more work than this, and this share of the main run's.
const MOST_WORK: (f64, f64) = (3e8, 0.75);

/// Chains under another α that reweighting could not replace.
#[derive(Clone, Copy, Debug)]
pub struct Varied {
    pub target: Target,
    /// Their iterations and work since warm-up; 0 if they have not started.
    pub iterations: usize,
    pub work: f64,
    /// How many times longer they must run, or before they start the main chains would have to.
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
    /// The iterations and the work of the main chains over K.
    pub iterations: usize,
    pub work: f64,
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
        _ => found.varied.iter().flat_map(|varied| vary(varied, found)).collect(),
    }
}

/// Rule 3.
fn vary(&Varied { target, iterations, work, growth }: &Varied, found: &Findings) -> Vec<Task> {
    let factor = growth * MARGIN;
    if iterations == 0 {
        let first =
            (found.iterations as f64 * factor.clamp(LEAST_SHARE, MOST_WORK.1)).ceil() as usize;
        vec![
            Task::Start(target),
            Task::Extend(target, first / WARMUP_RATIO),
            Task::Discard(target),
            Task::Extend(target, first),
        ]
    } else if growth > 1.0 && work * factor <= MOST_WORK.0 + MOST_WORK.1 * found.work {
        vec![Task::Extend(target, (iterations as f64 * factor).ceil() as usize)]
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
            work: 1.2e9,
            ..Findings::default()
        };
        let varied = |iterations, growth| Findings {
            varied: vec![Varied {
                target: Target::Halved,
                iterations,
                work: 1e6 * iterations as f64,
                growth,
            }],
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
            ("reweighting failed", varied(0, 0.25), "Start Extend(72) Discard Extend(360)"),
            ("nearly precise", varied(400, 2.0), "Extend(960)"),
            ("out of reach", varied(400, 9.0), ""),
        ] {
            assert_eq!(outline(&next(&found)), expected, "{case}");
        }
    }
}
