//! What to do next about the chains that are held at one K.
//!
//! 1. The modes of that K are charted, and ranked if there are several, before the chains are judged.
//! 2. Chains start afresh if they are stuck or in the wrong place.
//! 3. Otherwise they grow until they pass their diagnostics, and then the posterior mode is found.

use super::{Stage, Target, Task, WARMUP_RATIO, chart, restart};
use crate::Length;

/// Chains get this many reviews to come together by themselves.
const REVIEWS_OF_GRACE: usize = 2;
/// Chains aim this far past what their diagnostics ask for, and grow by a factor in this range.
const MARGIN: f64 = 1.2;
const GROWTH: (f64, f64) = (1.5, 3.0);

#[derive(Clone, Debug, Default)]
pub struct Findings {
    pub states: usize,
    pub stage: Stage,
    pub length: Option<Length>,
    /// The iterations of warm-up, and of a first stretch of sampling.
    pub warmup: usize,
    pub draws: usize,
    /// The work that ranking the modes may take.
    pub budget: f64,
    pub is_charted: bool,
    pub reviews: usize,
    /// The iterations since warm-up.
    pub iterations: usize,
    /// How many times longer the chains must run to pass their diagnostics.
    pub growth: f64,
    pub is_stuck: bool,
    /// Whether a chain is where there is no mass, or they all lack the chart of a mode that has some.
    pub is_misplaced: bool,
    pub has_summit: bool,
}

/// The next tasks; none if the chains need nothing more.
pub fn next(found: &Findings) -> Vec<Task> {
    let (states, iterations) = (found.states, found.iterations);
    let target = Target::At(states);
    let examine = chart(states).into_iter().chain([Task::Rank { states, budget: found.budget }]);
    let Length { warmup, draws } =
        found.length.unwrap_or(Length { warmup: found.warmup, draws: found.draws });
    let is_lost = found.is_misplaced || (found.is_stuck && found.reviews > REVIEWS_OF_GRACE);
    match found.stage {
        Stage::Absent => {
            examine.chain([Task::Start(target), Task::Extend(target, warmup)]).collect()
        }
        _ if !found.is_charted => examine.collect(),
        Stage::Exploring => restart(target, 0, draws).into(),
        _ if found.length.is_some() && iterations < draws => vec![Task::Extend(target, draws)],
        _ if found.length.is_none() && is_lost => {
            let longer = (iterations as f64 * GROWTH.0) as usize + 1;
            let afresh = restart(target, iterations / WARMUP_RATIO, longer);
            [Task::Inspect(target)].into_iter().chain(examine).chain(afresh).collect()
        }
        _ if found.length.is_none() && found.growth > 1.0 => {
            let factor = (MARGIN * found.growth).clamp(GROWTH.0, GROWTH.1);
            vec![Task::Extend(target, (iterations as f64 * factor) as usize + 1)]
        }
        _ if !found.has_summit => vec![Task::Summit(states)],
        _ => Vec::new(),
    }
}

#[cfg(test)]
mod tests {
    use super::super::outline;
    use super::*;

    #[test]
    fn each_finding_gets_its_tasks() {
        let done = || Findings {
            states: 3,
            warmup: 100,
            draws: 500,
            is_charted: true,
            reviews: 2,
            iterations: 800,
            growth: 1.0,
            has_summit: true,
            ..Findings::default()
        };
        let afresh = "Inspect Search Chart(3) Rank Retune Extend(100) Discard Extend(1201)";
        let length = Some(Length { warmup: 10, draws: 800 });
        let stuck = || Findings { is_stuck: true, growth: 20.0, ..done() };
        for (case, found, expected) in [
            ("nothing amiss", done(), ""),
            (
                "no chains yet",
                Findings { stage: Stage::Absent, ..done() },
                "Search Chart(3) Rank Start Extend(100)",
            ),
            (
                "warm",
                Findings { stage: Stage::Exploring, ..done() },
                "Retune Extend(0) Discard Extend(500)",
            ),
            ("a new mode", Findings { is_charted: false, ..done() }, "Search Chart(3) Rank"),
            ("a chain in a light mode", Findings { is_misplaced: true, ..done() }, afresh),
            ("stuck at first", stuck(), "Extend(2401)"),
            ("still stuck", Findings { reviews: 3, ..stuck() }, afresh),
            ("passed", Findings { has_summit: false, ..done() }, "Summit"),
            ("a set length is never exceeded", Findings { length, reviews: 3, ..stuck() }, ""),
            ("a set length cut short", Findings { length, iterations: 5, ..done() }, "Extend(800)"),
        ] {
            assert_eq!(outline(&next(&found)), expected, "{case}");
        }
    }
}
