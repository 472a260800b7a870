//! What to do next about the chains over K.
//!
//! 1. Every K with a sharp mode that could matter is charted and weighed before the chains are judged.
//! 2. A K whose odds are in doubt is measured outside the chains. If that does not settle it and they
//!    will soon have measured it themselves, it is left to them.
//! 3. Chains that are stuck, or slow for want of them, get charts of the K where they are, and then
//!    jumps between those.
//! 4. Chains start afresh if they are in the wrong place, or lack a chart or a jump that they need.
//! 5. Otherwise they grow until they are precise enough.

use super::{Stage, Target, Task, WARMUP_RATIO, chart, restart};
use crate::Length;
use crate::survey::NEGLIGIBLE;

const TARGET: Target = Target::Across;
/// The error of a first look at a K's evidence. Each further try at a doubt asks for this share of the
/// last one's.
const FIRST_ERROR: f64 = 0.5;
const SHARPENING: f64 = 0.7;
/// A run of a set length tries a doubt this often, so that it takes a foreseeable time.
const TRIES_AT_SET_LENGTH: u32 = 4;
/// Chains that are within this factor of measuring a K's odds themselves are left to do so.
const WITHIN_REACH: f64 = 8.0;
/// Chains that must still grow by this factor are far from done: their visits may yet settle a doubt,
/// and a new start loses little.
const FAR_FROM_DONE: f64 = 2.0;
/// Chains that change K seldom get at least this much work, to give long visits a chance to be seen.
const THOROUGH: f64 = 1e9;
/// Charts are made once the chains would otherwise need this many times their cost.
const WORTH_CHARTING: f64 = 5.0;
/// Stuck chains that have all their charts are looked into at one review in this many.
const REVIEWS_A_REMEDY: usize = 3;
/// The least and most that chains grow by between reviews, and at a new start. Long visits make new
/// starts likelier, so the next run must be long enough to see its own.
const GROWTH: (f64, f64) = (1.15, 2.0);
const GROWTH_AT_RESTART: f64 = 1.5;

/// A K whose odds against the leader the chains may have wrong.
#[derive(Clone, Copy, Debug, Default)]
pub struct Doubt {
    pub k: usize,
    /// How often it has been measured outside the chains.
    pub tries: u32,
    /// How many times longer the chains must run to measure it by their own visits.
    pub shortfall: f64,
    /// Whether they make next to no visits to it.
    pub is_unvisited: bool,
    /// Whether it seems to deserve more visits, and whether it surely does.
    pub is_underrated: bool,
    pub is_missed: bool,
    /// Whether the chains jump into a chart of it.
    pub has_jumps: bool,
    /// The log odds that it must be shown to lie below.
    pub ceiling: f64,
}

/// A K where the chains spend a good share of their time.
#[derive(Clone, Copy, Debug, Default)]
pub struct Haunt {
    pub k: usize,
    /// The work of charting it, which is also about that of weighing it.
    pub chart_work: f64,
    pub is_charted: bool,
    pub is_weighed: bool,
    pub has_spare_state: bool,
}

#[derive(Clone, Debug, Default)]
pub struct Findings {
    pub stage: Stage,
    pub length: Option<Length>,
    /// The iterations of a first stretch of warm-up or of sampling.
    pub stretch: usize,
    /// The work that a weighing or a comparison may take.
    pub budget: f64,
    /// The K that the survey favours, and the one that the chains do.
    pub favourite: usize,
    pub leader: usize,
    /// Whether several K with sharp modes could matter, and those of them that lack a chart.
    pub is_contested: bool,
    pub uncharted: Vec<usize>,
    pub reviews: usize,
    /// The iterations and the work since warm-up.
    pub iterations: usize,
    pub work: f64,
    /// How many times longer the chains must run to pass their diagnostics.
    pub growth: f64,
    pub is_stuck: bool,
    /// Whether they change K, but too seldom to need no help.
    pub is_sluggish: bool,
    /// Where chains that could use help spend their time.
    pub haunts: Vec<Haunt>,
    pub doubts: Vec<Doubt>,
    /// Whether a chain is where there is no mass, or they all lack the chart of a mode that has some.
    pub is_misplaced: bool,
    /// Whether chains that could use help lack a chart that the survey has.
    pub is_outdated: bool,
}

/// The next tasks; none if the chains need nothing more.
pub fn next(found: &Findings) -> Vec<Task> {
    if !found.uncharted.is_empty() {
        return examine(found);
    }
    let (stretch, length) = (found.stretch, found.length);
    match found.stage {
        Stage::Absent => {
            let iterations = length.map_or(stretch, |length| length.warmup / 2);
            let first = iterations / 4;
            vec![
                Task::Start(TARGET),
                Task::Extend(TARGET, first),
                Task::Retune(TARGET),
                Task::Extend(TARGET, iterations - first),
            ]
        }
        Stage::Exploring => {
            let (warmup, draws) = length.map_or((stretch / 4, 2 * stretch), |length| {
                (length.warmup - length.warmup / 2, length.draws)
            });
            first_aid(found).into_iter().chain(restart(TARGET, warmup, draws)).collect()
        }
        Stage::Sampling => match length {
            Some(length) if found.iterations < length.draws => {
                vec![Task::Extend(TARGET, length.draws)]
            }
            Some(_) => {
                let open = found.doubts.iter().filter(|doubt| doubt.tries < TRIES_AT_SET_LENGTH);
                open.flat_map(|doubt| settle(doubt, found)).collect()
            }
            None => continuation(found),
        },
    }
}

/// Rule 1.
fn examine(found: &Findings) -> Vec<Task> {
    let mut tasks = Vec::new();
    for &states in &found.uncharted {
        tasks.extend(chart(states));
        tasks.push(match found.is_contested {
            true => Task::Weigh { states, se: FIRST_ERROR, budget: 0.0 },
            false => Task::Rank { states, budget: 0.0 },
        });
    }
    for &states in found.uncharted.iter().filter(|&&states| states != found.favourite) {
        let pair = [states, found.favourite];
        tasks.push(Task::Bound {
            pair,
            ceiling: -NEGLIGIBLE,
            se: FIRST_ERROR,
            budget: found.budget,
        });
    }
    tasks
}

/// Chains that disagree after exploring may have found a new mode, or may not yet have come down from
/// a K that is quickly shown to have no mass.
fn first_aid(found: &Findings) -> Vec<Task> {
    if !found.is_stuck || found.haunts.is_empty() {
        return Vec::new();
    }
    let mut tasks = vec![Task::Inspect(TARGET), Task::Search(None)];
    for haunt in found.haunts.iter().filter(|haunt| haunt.k != found.favourite) {
        let (pair, ceiling) = ([haunt.k, found.favourite], -0.5 * NEGLIGIBLE);
        // Any budget buys one piece of work.
        tasks.push(Task::Bound { pair, ceiling, se: 2.0 * FIRST_ERROR, budget: 1.0 });
    }
    tasks
}

/// Rules 2 to 5.
fn continuation(found: &Findings) -> Vec<Task> {
    let is_in_reach =
        |doubt: &&Doubt| doubt.tries > 0 && !doubt.is_missed && doubt.shortfall <= WITHIN_REACH;
    let (in_reach, doubts): (Vec<&Doubt>, Vec<&Doubt>) = found.doubts.iter().partition(is_in_reach);
    let mut growth = in_reach.iter().map(|doubt| doubt.shortfall).fold(found.growth, f64::max);
    if found.is_sluggish {
        growth = growth.max(THOROUGH / found.work.max(1.0));
    }

    let mut tasks = Vec::new();
    for doubt in &doubts {
        if growth < FAR_FROM_DONE || doubt.is_unvisited || needs_jumps(doubt) {
            tasks.extend(settle(doubt, found));
        }
    }
    let remedies = remedies(found, growth);
    let starts_afresh = found.is_misplaced
        || !remedies.is_empty()
        || doubts.iter().any(|doubt| needs_jumps(doubt))
        || (found.is_outdated && growth > FAR_FROM_DONE);
    let times = |factor: f64| (found.iterations as f64 * factor) as usize + 1;
    if starts_afresh {
        let longer = times(GROWTH_AT_RESTART);
        tasks.extend(remedies);
        tasks.extend(restart(TARGET, found.iterations / WARMUP_RATIO, longer.max(found.stretch)));
    } else if growth > 1.0 || doubts.iter().any(|doubt| doubt.is_underrated) {
        tasks.push(Task::Extend(TARGET, times(growth.clamp(GROWTH.0, GROWTH.1))));
    }
    tasks
}

/// Jumps into a K that gets too few visits are worth a new start, but only at every other try.
fn needs_jumps(doubt: &Doubt) -> bool {
    doubt.is_underrated && !doubt.has_jumps && doubt.tries.is_multiple_of(2)
}

/// Rule 2: measures a K's odds outside the chains, more precisely at each try.
fn settle(doubt: &Doubt, found: &Findings) -> Vec<Task> {
    let (pair, budget) = ([doubt.k, found.leader], found.budget);
    let se = FIRST_ERROR * SHARPENING.powi(doubt.tries as i32);
    let mut tasks = vec![Task::Search(Some(doubt.k.max(found.leader)))];
    for states in pair.into_iter().filter(|_| needs_jumps(doubt)) {
        tasks.extend(chart(states));
        tasks.push(Task::Weigh { states, se, budget });
    }
    tasks.push(Task::Bound { pair, ceiling: doubt.ceiling, se, budget });
    tasks
}

/// Rule 3.
fn remedies(found: &Findings, growth: f64) -> Vec<Task> {
    let lacking = found.haunts.iter().filter(|haunt| !(haunt.is_charted && haunt.is_weighed));
    // Chart jumps need two ends.
    let lacking = lacking.filter(|haunt| !haunt.is_charted || found.haunts.len() > 1);
    let cost: f64 = lacking.map(|haunt| haunt.chart_work).sum();
    let is_slow = cost > 0.0 && (growth - 1.0) * found.work > WORTH_CHARTING * cost;
    let is_due = cost > 0.0 || found.reviews.is_multiple_of(REVIEWS_A_REMEDY);
    if found.haunts.is_empty() || !(is_slow || found.is_stuck && is_due) {
        return Vec::new();
    }
    let mut tasks = Vec::from_iter(found.is_stuck.then_some(Task::Inspect(TARGET)));
    for haunt in &found.haunts {
        tasks.extend(chart(haunt.k));
        // A spare state is annealed only once other jumps have failed with the help of its chart.
        if haunt.is_charted || !haunt.has_spare_state {
            tasks.push(Task::Weigh { states: haunt.k, se: FIRST_ERROR, budget: found.budget });
        }
    }
    tasks
}

#[cfg(test)]
mod tests {
    use super::super::outline;
    use super::*;

    const AFRESH: &str = "Retune Extend(100) Discard Extend(1201)";

    #[test]
    fn each_finding_gets_its_tasks() {
        let done = || Findings {
            stretch: 200,
            favourite: 2,
            leader: 2,
            reviews: 2,
            iterations: 800,
            work: 1e9,
            growth: 1.0,
            ..Findings::default()
        };
        let far = Doubt { k: 3, shortfall: f64::INFINITY, is_unvisited: true, ..Doubt::default() };
        let missed = Doubt { is_missed: true, is_underrated: true, ..far };
        let doubting = |doubt| Findings { doubts: vec![doubt], ..done() };
        let home = Haunt { k: 2, is_charted: true, is_weighed: true, ..Haunt::default() };
        let spare = |chart_work, is_charted| {
            vec![
                home,
                Haunt { k: 3, chart_work, is_charted, is_weighed: false, has_spare_state: true },
            ]
        };
        let length = Some(Length { warmup: 100, draws: 800 });
        let cases = [
            ("nothing amiss", done(), String::new()),
            (
                "no chains yet",
                Findings { stage: Stage::Absent, ..done() },
                "Start Extend(50) Retune Extend(150)".into(),
            ),
            (
                "a contender is examined before anything else",
                Findings { uncharted: vec![5], is_contested: true, growth: 9.0, ..done() },
                "Search Chart(5) Weigh(5) Bound(5)".into(),
            ),
            (
                "stuck while exploring",
                Findings {
                    stage: Stage::Exploring,
                    is_stuck: true,
                    haunts: spare(1e9, false),
                    ..done()
                },
                "Inspect Search Bound(3) Retune Extend(50) Discard Extend(400)".into(),
            ),
            ("imprecise", Findings { growth: 50.0, ..done() }, "Extend(1601)".into()),
            (
                "few changes of K in little work",
                Findings { is_sluggish: true, work: 1e8, ..done() },
                "Extend(1601)".into(),
            ),
            (
                "a doubt in reach",
                doubting(Doubt { shortfall: 1.5, tries: 1, ..far }),
                "Extend(1201)".into(),
            ),
            ("a doubt out of reach", doubting(far), "Search Bound(3)".into()),
            (
                "a missed K gets charts and jumps",
                doubting(missed),
                format!(
                    "Search Search Chart(3) Weigh(3) Search Chart(2) Weigh(2) Bound(3) {AFRESH}"
                ),
            ),
            (
                "a missed K that has jumps gets more draws",
                doubting(Doubt { has_jumps: true, ..missed }),
                "Search Bound(3) Extend(920)".into(),
            ),
            ("a chain in a light mode", Findings { is_misplaced: true, ..done() }, AFRESH.into()),
            (
                "slow for want of a cheap chart",
                Findings { growth: 3.0, haunts: spare(1e8, false), ..done() },
                format!("Search Chart(2) Weigh(2) Search Chart(3) {AFRESH}"),
            ),
            (
                "slow, but a chart costs more",
                Findings { growth: 3.0, haunts: spare(1e9, false), ..done() },
                "Extend(1601)".into(),
            ),
            (
                "stuck even with a chart",
                Findings { is_stuck: true, haunts: spare(1e9, true), ..done() },
                format!("Inspect Search Chart(2) Weigh(2) Search Chart(3) Weigh(3) {AFRESH}"),
            ),
            (
                "a set length is never exceeded",
                Findings { length, growth: 9.0, is_misplaced: true, ..done() },
                String::new(),
            ),
            (
                "a set length gives up on a doubt",
                Findings { length, ..doubting(Doubt { tries: 4, ..far }) },
                String::new(),
            ),
            (
                "a set length that was cut short",
                Findings { length, iterations: 10, ..done() },
                "Extend(800)".into(),
            ),
        ];
        for (case, found, expected) in cases {
            assert_eq!(outline(&next(&found)), expected, "{case}");
        }
    }
}
