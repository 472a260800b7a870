//! Runs each kernel by itself, to show what it adds. `docs/method.md` has the result.

use cpu_time::ProcessTime;
use hmm_benches::Workload;
use hmm_core::{Engine, Generator, Parameters, random};
use hmm_mcmc::chart::{Chart, Pilot};
use hmm_mcmc::mode::{Mode, Objective};
use hmm_mcmc::{
    Chains, Draws, Gibbs, Info, Kernel, Move, State, Trace, Within, Workspace, diagnostics,
};
use hmm_rj::jump::{Jump, Mixture, Reversible, Shuffle, SplitMerge};

use crate::Result;
use crate::markdown::{cells, header};

const NEVER: &(dyn Fn() -> bool + Sync) = &|| false;

/// Any closure as a kernel.
struct Recipe<F>(F);

impl<F: FnMut(&mut State, &mut Generator, &mut Workspace)> Kernel for Recipe<F> {
    fn step(&mut self, state: &mut State, rng: &mut Generator, workspace: &mut Workspace) -> Info {
        self.0(state, rng, workspace);
        Info { accepted: true, probability: 1.0 }
    }
}

/// A settled pilot at the mode near `start`.
fn pilot(engine: &Engine, start: &Parameters) -> Result<Pilot> {
    let mode = Mode::climb(start, Objective::Mass, 500, 1e-3, &mut Workspace::new(engine), NEVER)?;
    let mut pilot = Pilot::new(&mode, engine, NEVER)?.ok_or("no chart fits")?;
    let split = SplitMerge::for_observations(engine.panel().observations());
    for window in 0.. {
        if pilot.is_settled() {
            break;
        }
        pilot = pilot.adapt(engine, &|| Box::new(Shuffle::new(split.clone())), window, NEVER)?;
    }
    Ok(pilot)
}

/// `truth` with a spare state split off.
fn with_spare(engine: &Engine, truth: &Parameters) -> Parameters {
    let (rng, mut larger) = (&mut random::stream(1, &[]), truth.clone());
    while SplitMerge::textbook().up(engine.model(), truth, &mut larger, rng).is_none() {}
    larger
}

/// Runs four chains from a pilot's draws for about `seconds`, and gives the seconds taken.
fn run_for<K: Kernel>(
    seconds: f64,
    engine: &Engine,
    from: &Pilot,
    kernel: impl Fn() -> K + Sync,
) -> Result<(Vec<Trace>, f64)> {
    let mut chains = Chains::new((0..4).map(|walker| from.draw(walker).clone()).collect(), 1);
    let clock = ProcessTime::now();
    while clock.elapsed().as_secs_f64() < seconds {
        chains.extend((chains.draws() / 4).max(4), engine, &kernel, NEVER)?;
        if chains.draws() > 10_000 {
            chains.thin();
        }
    }
    Ok((chains.traces().to_vec(), clock.elapsed().as_secs_f64()))
}

/// Too few effective draws cannot be counted, and only bound the rate.
fn rate(effective: f64, seconds: f64) -> String {
    if effective < 30.0 {
        format!("under {:.0}", 30.0 / seconds)
    } else {
        format!("{:.0}", effective / seconds)
    }
}

fn within(name: &str, engine: &Engine, pilot: &Pilot) -> Result<()> {
    let (charts, observations) = ([pilot.chart.clone()], engine.panel().observations());
    let measure = |which: Move| -> Result<String> {
        let alone = || {
            let mut within = Within::new(&charts, observations);
            Recipe(move |state: &mut State, rng: &mut Generator, workspace: &mut Workspace| {
                _ = within.kernel(which).step(state, rng, workspace)
            })
        };
        let (traces, seconds) = run_for(1.0, engine, pilot, alone)?;
        let draws = Draws::new(engine.model(), traces).ok_or("no draws")?;
        Ok(rate(
            draws
                .estimates()
                .iter()
                .map(|estimate| estimate.ess_bulk.unwrap_or(0.0))
                .fold(f64::MAX, f64::min),
            seconds,
        ))
    };
    let rates = Move::ALL.into_iter().map(measure).collect::<Result<Vec<_>>>()?;
    println!("| {name}, K = {} | {} |", pilot.chart.states(), cells(rates, |rate| rate));
    Ok(())
}

/// Each adds one thing to the one before.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
enum Stage {
    Textbook,
    Local,
    Scales,
    Charts,
    Detours,
    Guided,
}

const STAGES: [(Stage, &str); 6] = [
    (Stage::Textbook, "Textbook"),
    (Stage::Local, "Local moves"),
    (Stage::Scales, "Splits at several scales"),
    (Stage::Charts, "Charts"),
    (Stage::Detours, "Detours and births"),
    (Stage::Guided, "Guides"),
];

fn across(name: &str, engine: &Engine, pilots: &[Pilot; 2], most: usize) -> Result<()> {
    let (observations, least) = (engine.panel().observations(), pilots[0].chart.states());
    let charts: Vec<Chart> = pilots.iter().map(|pilot| pilot.chart.clone()).collect();
    let measure = |(stage, _): (Stage, &str)| -> Result<String> {
        let charts_from = |first: Stage| if stage < first { &[] } else { &charts[..] };
        let sweep = || {
            let mut jump: Box<dyn Kernel> = if stage < Stage::Scales {
                Box::new(Reversible::new(SplitMerge::textbook(), least..=most))
            } else if stage < Stage::Detours {
                Box::new(Reversible::new(SplitMerge::for_observations(observations), least..=most))
            } else {
                let mixture = Mixture::new(charts_from(Stage::Guided), observations);
                Box::new(Reversible::new(mixture, least..=most))
            };
            let mut within = Within::new(charts_from(Stage::Charts), observations);
            Recipe(move |state: &mut State, rng: &mut Generator, workspace: &mut Workspace| {
                if stage == Stage::Textbook {
                    Gibbs.step(state, rng, workspace);
                } else {
                    let work = 1.5 * workspace.costs(state.states()).likelihood;
                    within.spend(work, state, rng, workspace);
                }
                jump.step(state, rng, workspace);
            })
        };
        let (traces, seconds) = run_for(6.0, engine, &pilots[1], sweep)?;
        let is_least = |trace: &Trace| {
            trace.states.iter().map(|&states| f64::from(usize::from(states) == least)).collect()
        };
        let visits: Vec<Vec<f64>> = traces.iter().map(is_least).collect();
        Ok(rate(
            diagnostics::ess_mean(&visits.iter().map(Vec::as_slice).collect::<Vec<_>>())
                .unwrap_or(0.0),
            seconds,
        ))
    };
    println!(
        "| {name} | {} |",
        cells(STAGES.into_iter().map(measure).collect::<Result<Vec<_>>>()?, |rate| rate)
    );
    Ok(())
}

pub fn run() -> Result<()> {
    let mut cases = Vec::new();
    for (name, Workload { model, parameters, panel }) in Workload::standard()? {
        let engine = Engine::new(panel, &model)?.with_threads(false);
        let spare = matches!(name, "paper" | "wide")
            .then(|| pilot(&engine, &with_spare(&engine, &parameters)))
            .transpose()?;
        cases.push((name, pilot(&engine, &parameters)?, spare, engine));
    }
    header("Data | Gibbs | Local | Independence | Hamiltonian");
    for (name, pilot, spare, engine) in &cases {
        [pilot].into_iter().chain(spare).try_for_each(|pilot| within(name, engine, pilot))?;
    }
    header(&format!("Data | {}", cells(STAGES, |stage| stage.1.to_owned())));
    for (name, pilot, spare, engine) in cases {
        spare.map(|spare| across(name, &engine, &[pilot, spare], 10)).transpose()?;
    }
    Ok(())
}
