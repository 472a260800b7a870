//! Default fits to data that depart from the plain model, whose numbers of states are known.

use std::time::Duration;

use cpu_time::ThreadTime;
use hmm_api::{Column, Context, Form, Frame, Spec};
use hmm_core::random;
use rand::RngExt;
use statrs::distribution::{Binomial, DiscreteCDF};

use super::capped::median_and_largest;
use super::departures::{CASES, Case, Kind, Sample};
use super::{Trial, parallel};
use crate::Result;
use crate::markdown::header;

/// From this many observations on, the true K is owed. Below, only that a wrong one is not trusted.
const ENOUGH: usize = 3000;
const CONFIDENT: f64 = 0.9;
/// The share of small data sets that must not give a wrong K with confidence.
const CAUTIOUS: f64 = 0.95;
/// The chance that a row which just meets its rate fails.
const FALSE_ALARM: f64 = 0.002;

struct Outcome {
    is_right: bool,
    is_confidently_wrong: bool,
    converged: bool,
    cpu_seconds: f64,
}

fn fit(sample: &Sample, form: Form, seed: u64, seconds: u64) -> Result<Outcome> {
    let (mut spec, mut columns) =
        (Spec::default(), vec![("id".into(), Column::numbers(&sample.ids))]);
    for (channel, values) in sample.channels.iter().enumerate() {
        let is_whole = values.iter().all(|value| value.fract() == 0.0);
        let kind = if is_whole && values.iter().any(|&value| value > 1.0) { ":count" } else { "" };
        spec.data.values.push(format!("y{channel}{kind}").as_str().into());
        columns.push((format!("y{channel}"), Column::numbers(values)));
    }
    (spec.data.id, spec.data.as_is) = (Some("id".into()), true);
    (spec.model.form, spec.settings.seed) = (vec![form], seed);
    let context = Context { max_time: Some(Duration::from_secs(seconds)), ..Context::default() };
    let started = ThreadTime::now();
    let summary = hmm_api::fit(&Frame::new(columns)?, &spec, &context)?.summary(&context)?;
    let mut wrong = summary.shares.iter().filter(|share| share.k != sample.states);
    Ok(Outcome {
        is_right: summary.selected == Some(sample.states),
        is_confidently_wrong: wrong.any(|share| share.probability > Some(CONFIDENT)),
        converged: summary.converged,
        cpu_seconds: started.elapsed().as_secs_f64(),
    })
}

fn count(outcomes: &[Outcome], holds: fn(&Outcome) -> bool) -> usize {
    outcomes.iter().filter(|outcome| holds(outcome)).count()
}

fn row(trial: &mut Trial<'_>, case: &Case, size: usize, sets: usize) -> Result<()> {
    let seeds: Vec<u64> = (0..sets).map(|_| trial.rng.random()).collect();
    let seconds = trial.cap().0;
    let fits = |form: Form| {
        parallel::each(&seeds, |&seed| {
            fit(&case.sample(size, &mut random::stream(seed, &[])), form, seed, seconds)
        })
    };
    let auto = fits(Form::Auto)?;
    let (right, wrong) =
        (count(&auto, |own| own.is_right), count(&auto, |own| own.is_confidently_wrong));
    let mut of_plain = " | ".to_string();
    if case.kind == Kind::Plain {
        let plain = fits(Form::Plain)?;
        let cost = |all: &[Outcome]| all.iter().map(|own| own.cpu_seconds).sum::<f64>();
        of_plain =
            format!("{} | {:.2}", count(&plain, |own| own.is_right), cost(&auto) / cost(&plain));
    }
    let verdict = match case.kind.rate() {
        None => "",
        Some(rate) => {
            let (rate, met) = if size < ENOUGH { (CAUTIOUS, sets - wrong) } else { (rate, right) };
            let is_plausible = Binomial::new(rate, sets as u64)?.cdf(met as u64) > FALSE_ALARM;
            trial.judge(is_plausible && 2 * count(&auto, |own| own.converged) >= sets)
        }
    };
    println!(
        "| {} | {right} | {wrong} | {} | {} | {of_plain} | {verdict} |",
        case.name,
        count(&auto, |own| own.converged),
        median_and_largest(auto.iter().map(|own| own.cpu_seconds)),
    );
    Ok(())
}

pub fn run(trial: &mut Trial<'_>) -> Result<()> {
    let sets = trial.options.seeds.unwrap_or(trial.by_size(2, 30)) as usize;
    let mut sizes = trial.options.sizes.clone();
    if sizes.is_empty() {
        sizes = trial.by_size(vec![500, ENOUGH], vec![500, ENOUGH, 30_000]);
    }
    for size in sizes {
        println!("\n{sets} data sets of {size} steps in each row.");
        header(
            "Data | True K selected | Wrong K over 0.9 | Converged | Median CPU seconds | Largest | \
             True K by the plain form | Cost against it | Verdict",
        );
        CASES.iter().try_for_each(|case| row(trial, case, size, sets))?;
    }
    Ok(())
}
