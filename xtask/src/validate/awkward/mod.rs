//! Default fits to awkward data with known truths: none that converges may be wrong.

mod case;
mod climb;
mod intervals;
mod modes;
mod tally;
#[cfg(test)]
mod tests;

use std::path::Path;

use hmm_core::random;
use hmm_mcmc::diagnostics::Estimate;
use hmm_rj::{Fit, Posterior, Settings};
use rand::RngExt;

use self::case::{Case, Kind};
use self::intervals::Coverage;
use self::modes::{Mode, NO_MASS};
use super::capped::{Cap, median_and_largest};
use super::{Trial, parallel};
use crate::Result;
use crate::markdown::header;

/// The data sets of the full study.
const CASES: usize = 200;
/// The CPU seconds in which a fit must converge, unless `--max-time` gives others.
const SECONDS: u64 = 60;
const LEAST_CONVERGED: f64 = 0.95;
const NOMINAL_COVERAGE: f64 = 0.9;
/// What fixed truths, the prior's pull and the choice of K may cost or add.
const COVERAGE_SLACK: f64 = 0.02;
/// The standard errors allowed on top: 3 false alarms in 1,000 at most.
const COVERAGE_ERRORS: f64 = 3.0;
/// The draws from which the mass at the selected K is bounded.
const DRAWS: usize = 1000;

struct Outcome {
    kind: Kind,
    cpu_seconds: f64,
    converged: bool,
    findings: Findings,
}

/// What the judge makes of a converged fit.
#[derive(Default)]
struct Findings {
    selects_truth: bool,
    /// The judge could not finish its work.
    is_unjudged: bool,
    /// `None` if the true K has no mass.
    mode: Option<Mode>,
    missed_odds: Option<f64>,
    coverage: Coverage,
    remarks: Vec<String>,
}

impl Findings {
    fn misses_mode(&self) -> bool {
        matches!(self.mode, Some(Mode::Missed(_)))
    }

    fn is_wrong(&self) -> bool {
        self.misses_mode() || self.missed_odds.is_some() || self.coverage.fault.is_some()
    }
}

fn examine(case: &Case, fit: &mut Fit, posterior: &Posterior, cap: Cap) -> Result<Findings> {
    let (k, selected) = (case.truth.states(), posterior.selected);
    let shown = posterior.parameters.as_ref().ok_or("a converged fit has no parameters")?;
    let probabilities = [k, selected].map(|k| posterior.states[k - 1]);
    let from_truth = climb::climb(case, &case.truth)?;
    let mut found = Findings { selects_truth: selected == k, ..Findings::default() };

    found.missed_odds =
        modes::missed_odds(case, &from_truth, probabilities, &shown.draws.sample(DRAWS))?;
    if selected == k {
        found.mode = Some(modes::judge_mode(case, &from_truth, &shown.mode)?);
        found.coverage = intervals::judge(case, shown.draws.estimates())?;
    } else if probabilities[0].probability >= NO_MASS {
        fit.request(k)?;
        fit.run(&cap.stop()).or(Err("the mode at the true K was not had in time"))?;
        let at = Posterior::pool(&[fit], Some(k))?.parameters.ok_or("the true K has no draws")?;
        found.mode = Some(modes::judge_mode(case, &from_truth, &at.mode)?);
    }

    found.remarks.extend(match found.mode {
        Some(Mode::Missed(gap)) => Some(format!("its mode is {gap:.1} nats too low")),
        Some(Mode::Excused(gap)) => Some(format!("a mode {gap:.1} nats higher has no mass")),
        _ => None,
    });
    let odds = |nats| format!("the truth's mode has at least {nats:.1} nats more mass than it got");
    found.remarks.extend(found.missed_odds.map(odds));
    found.remarks.extend(found.coverage.fault.clone());
    Ok(found)
}

/// Saves the data, and beside them a script that fits them.
fn write_case(case: &Case, index: usize, seed: u64, folder: &Path) -> Result<()> {
    std::fs::create_dir_all(folder)?;
    let data = format!("case_{index}.csv");
    std::fs::write(folder.join(&data), case.csv())?;
    let truth = &case.truth;
    let mut script = format!("# {case}\n# Initial: {:?}\n", truth.initial());
    for state in 0..truth.states() {
        let (emission, row) = (truth.emission(state), truth.row(state));
        script += &format!("# State {}: emission {emission:?}, row {row:?}\n", state + 1);
    }
    script += &format!("hmm fit {data} {} --form plain --seed {seed} \"$@\"\n", case.options());
    Ok(std::fs::write(folder.join(format!("case_{index}.sh")), script)?)
}

/// Draws, fits and judges one case, which the study's seed and its index decide.
fn run_case(study_seed: u64, index: usize, cap: Cap, folder: Option<&Path>) -> Result<Outcome> {
    let rng = &mut random::stream(study_seed, &[index as u64]);
    let case = Case::draw(Kind::ALL[index % Kind::ALL.len()], rng)?;
    let seed = u64::from(rng.random::<u32>());
    if let Some(folder) = folder {
        write_case(&case, index, seed, folder)?;
    }
    let mut timed = cap.fit(&case.engine, Settings::default().states, seed)?;
    let (posterior, cpu_seconds) = (&timed.posterior, timed.cpu_seconds);
    let findings = if posterior.converged() {
        examine(&case, &mut timed.fit, posterior, cap).unwrap_or_else(|cause| {
            let remarks = vec![format!("**not judged**: {cause}")];
            Findings { is_unjudged: true, remarks, ..Findings::default() }
        })
    } else {
        let remarks = posterior.problems.iter().map(ToString::to_string).collect();
        Findings { remarks, ..Findings::default() }
    };
    println!(
        "| {index} | {case} | {cpu_seconds:.1} | {} | {} | {} | {}{} |",
        if posterior.converged() { "yes" } else { "**no**" },
        posterior.selected,
        findings.mode.map_or(String::new(), |mode| format!("{:.1}", mode.gap())),
        if findings.is_wrong() { "**wrong**: " } else { "" },
        findings.remarks.join("; ").replace('|', "\\|"),
    );
    Ok(Outcome { kind: case.kind, cpu_seconds, converged: posterior.converged(), findings })
}

/// The mean over data sets of the share of intervals that cover, and its standard error.
///
/// The intervals of one data set depend on each other, so each data set is one observation.
fn mean_coverage<'a>(all: impl Iterator<Item = &'a Coverage>) -> Option<(f64, f64)> {
    let (mut shares, mut variance_if_independent) = (Vec::new(), 0.0);
    for own in all.filter(|own| own.intervals > 0) {
        shares.push(own.covered as f64 / own.intervals as f64);
        variance_if_independent +=
            NOMINAL_COVERAGE * (1.0 - NOMINAL_COVERAGE) / own.intervals as f64;
    }
    let (Estimate { mean, sd, .. }, sets) = (Estimate::of(&[&shares]), shares.len() as f64);
    // A few data sets can agree by chance.
    let error = (sd / sets.sqrt()).max(variance_if_independent.sqrt() / sets);
    (sets > 0.0).then_some((mean, error))
}

fn is_nominal((mean, error): (f64, f64)) -> bool {
    (mean - NOMINAL_COVERAGE).abs() <= COVERAGE_SLACK + COVERAGE_ERRORS * error
}

fn print_row(name: &str, outcomes: &[&Outcome]) {
    let findings = || outcomes.iter().map(|outcome| &outcome.findings);
    let count = |holds: fn(&Findings) -> bool| findings().filter(|found| holds(found)).count();
    let coverage = mean_coverage(findings().map(|found| &found.coverage));
    println!(
        "| {name} | {} of {} | {} | {} | {} | {} | {} | {} | {} | {} | {} |",
        outcomes.iter().filter(|outcome| outcome.converged).count(),
        outcomes.len(),
        median_and_largest(outcomes.iter().map(|outcome| outcome.cpu_seconds)),
        count(|found| found.selects_truth),
        count(|found| found.mode.is_some()),
        count(|found| matches!(found.mode, Some(Mode::Excused(_)))),
        count(Findings::misses_mode),
        count(|found| found.missed_odds.is_some()),
        count(|found| found.coverage.fault.is_some()),
        findings().map(|found| found.coverage.intervals).sum::<usize>(),
        coverage.map_or(String::new(), |(mean, error)| format!("{mean:.3} ± {error:.3}")),
    );
}

pub fn run(trial: &mut Trial<'_>) -> Result<()> {
    let options = trial.options;
    let mut indices: Vec<usize> = options.cases.iter().cloned().flatten().collect();
    if indices.is_empty() {
        indices.extend(0..trial.by_size(Kind::ALL.len(), CASES));
    }
    let (seed, cap) = (trial.rng.random(), Cap(options.max_time.unwrap_or(SECONDS)));
    println!("\n{} data sets, and {} CPU seconds a fit.", indices.len(), cap.0);
    header("Case | Data | CPU seconds | Converged | Selected K | Nats below the climb | Problems");
    let outcomes = parallel::each(&indices, |&index| {
        run_case(seed, index, cap, options.write_cases.as_deref())
            .map_err(|cause| format!("case {index}: {cause}").into())
    })?;

    header(
        "Kind | Converged | Median CPU seconds | Largest | True K selected | Modes compared \
         | Higher, without mass | Missed modes | Missed mass | Absurd intervals | Intervals | Coverage",
    );
    for kind in Kind::ALL {
        let own: Vec<&Outcome> = outcomes.iter().filter(|outcome| outcome.kind == kind).collect();
        if !own.is_empty() {
            print_row(&format!("{kind:?}"), &own);
        }
    }
    print_row("All", &outcomes.iter().collect::<Vec<_>>());

    let wrong = outcomes.iter().filter(|outcome| outcome.findings.is_wrong()).count();
    let unjudged = outcomes.iter().filter(|outcome| outcome.findings.is_unjudged).count();
    let converged = outcomes.iter().filter(|outcome| outcome.converged).count();
    let share = converged as f64 / outcomes.len() as f64;
    let coverage = mean_coverage(outcomes.iter().map(|outcome| &outcome.findings.coverage));
    header("Check | Found | Verdict");
    println!("| No converged fit is wrong | {wrong} | {} |", trial.judge(wrong == 0));
    println!("| None is left unjudged | {unjudged} | {} |", trial.judge(unjudged == 0));
    println!("| At least 95% converge | {share:.3} | {} |", trial.judge(share >= LEAST_CONVERGED));
    // Cases picked by hand may have no intervals, but a whole study must.
    if coverage.is_some() || options.cases.is_empty() {
        let mean = coverage.map_or(f64::NAN, |(mean, _)| mean);
        let verdict = trial.judge(coverage.is_some_and(is_nominal));
        println!("| 90% intervals cover at that rate | {mean:.3} | {verdict} |");
    }
    Ok(())
}
