//! Reads the run folders of release 0.1.0, whose binary files were the sampler's memory.

mod results;
mod types;

use hmm_core::simplex;
use hmm_rj::record::{Chain, Landscape, Measured, Peak, Point, Record, Request, Sample};

pub use self::results::{adopt_judgement, adopt_numbering};
use self::types::{
    ChainSet, Checkpoint, LogRatio, Mode, Parameters, Sampler, Survey, Target, Trace,
};
use super::sealed::{self, Checksum, Encoding};
use hmm_data::Dataset;

pub const DATA: &str = "data.bin";
pub const CHECKPOINT: &str = "checkpoint.bin";

/// The dataset in a `data.bin`, and the file's checksum.
pub fn data(bytes: &[u8]) -> Result<(Dataset, Checksum), String> {
    let (data, checksum): (types::Dataset, _) = sealed::unseal(Encoding::Positional, 0, bytes)?;
    let named = sealed::seal(Encoding::Named, 0, &data).0;
    Ok((sealed::unseal(Encoding::Named, 0, &named)?.0, checksum))
}

/// The lasting part of a `checkpoint.bin`, and the file's checksum.
pub fn record(parent: Checksum, bytes: &[u8]) -> Result<(Record, Checksum), String> {
    let (checkpoint, checksum) = sealed::unseal(Encoding::Positional, parent, bytes)?;
    let Checkpoint { settings, survey, runs, summits, finished, .. } = checkpoint;
    let (warmup, draws) = settings.length.unzip();
    let request = Request {
        least_states: *settings.states.start(),
        most_states: *settings.states.end(),
        chains: settings.chains,
        seed: settings.seed,
        precision: settings.precision,
        textbook: settings.sampler == Sampler::Textbook,
        warmup,
        draws,
    };
    let landscapes = survey.sites.keys().map(|&k| (k, landscape(&survey, k))).collect();
    let mut record = Record { request, finished, landscapes, ..Record::default() };
    for (target, run) in runs {
        match target {
            Target::Across => record.across = Some(sample(run)),
            Target::At(k) => {
                let summit = summits.get(&k).map(|summit| peak(summit, None));
                record.at.insert(k, Sample { summit, ..sample(run) });
            }
            Target::Halved | Target::Doubled => {}
        }
    }
    Ok((record, checksum))
}

fn point(Parameters { states, values }: Parameters) -> Point {
    Point { k: states, values }
}

fn peak(mode: &Mode, rough_mass: Option<f64>) -> Peak {
    let point = Point { k: mode.parameters.states, values: mode.parameters.values.clone() };
    Peak { point, log_likelihood: mode.log_likelihood, height: mode.height, rough_mass }
}

fn sample(ChainSet { chains, is_warm, former, .. }: ChainSet) -> Sample {
    let is_sampling = is_warm && chains.traces.iter().all(|trace| !trace.states.is_empty());
    let mut traces = if is_sampling { chains.traces } else { former };
    traces.resize_with(chains.current.len(), Trace::default);
    let chain = |(trace, position): (Trace, Parameters)| Chain {
        k: trace.states,
        log_likelihood: trace.log_likelihood,
        log_posterior: trace.log_posterior,
        draws: trace.parameters.into_iter().map(point).collect(),
        position: point(position),
    };
    Sample {
        chains: traces.into_iter().zip(chains.current).map(chain).collect(),
        warmup: chains.warmup,
        thinning: chains.thinning,
        provisional: !is_sampling,
        ..Sample::default()
    }
}

/// Errors are widened as that release widened them.
fn landscape(survey: &Survey, k: usize) -> Landscape {
    let sites = &survey.sites[&k];
    let highest = sites.first().map_or(f64::NAN, |site| site.mode.height);
    let complete =
        survey.searches.iter().filter(|search| search.coarseness == 0 && k <= search.done);
    let bests = complete.filter_map(|search| search.modes.get(k.checked_sub(1)?)?.first());
    let shortfalls: Vec<f64> = bests.map(|best| highest - best.height).collect();
    let odds = survey.bridges.get(&k).and_then(|bridge| bridge.odds);
    Landscape {
        peaks: sites.iter().map(|site| peak(&site.mode, site.rough_mass)).collect(),
        searches: survey.searches.len(),
        finders: shortfalls.iter().filter(|&&shortfall| shortfall < 1.0).count(),
        spread: shortfalls.into_iter().fold(0.0, f64::max),
        log_evidence: log_evidence(survey, k),
        log_odds_of_next: odds
            .map(|LogRatio { value, se }| Measured { value, se: se + (3.0 * se * se).min(0.5) }),
    }
}

fn log_evidence(survey: &Survey, k: usize) -> Option<Measured> {
    let mut masses = Vec::new();
    for region in survey.regions.iter().filter(|of| of.pilot.chart.states == k && of.pilot.settled)
    {
        let passes = region.crossings.first().map_or(0, |walker| walker.forward.len());
        let LogRatio { value, se } = region.mass?;
        masses.push((value, se * (16.0 / passes.clamp(4, 16) as f64).sqrt()));
    }
    let total = simplex::normalize_logs(&mut masses.iter().map(|mass| mass.0).collect::<Vec<_>>());
    let errors = masses.iter().map(|(value, se)| se * (value + se - total).min(0.0).exp());
    total.is_finite().then(|| Measured { value: total, se: errors.fold(0.0, f64::hypot) })
}
