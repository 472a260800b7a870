//! Real data against posteriors computed without reversible jump, and published log-likelihoods.

use hmm_core::{Parameters, markov};
use hmm_rj::{Length, Note, Settings};
use rand::RngExt;

use super::Trial;
use super::capped::Timed;
use super::data::{Data, GEYSER, PAPER, WHEEZE};
use crate::Result;
use crate::markdown::header;

const EARTHQUAKES: Data = Data("earthquakes.csv", "--value count:poisson --prior poisson=2,0.1");
const SPEED: Data =
    Data("speed.csv", "--id series --value rt --value corr --prior gaussian=6,1,2,0.05");
const BIOFAM: Data = Data("biofam_wide.csv", "--wide a15..a30 --family categorical");
const TIMED: [Data; 4] = [
    Data("snoqualmie_january_wide.csv", "--wide 1..31"),
    Data("sp500_weekly.csv", ""),
    Data("psid_long.csv", "--id id --time time --value Y1Fertility --value Y2Employment"),
    BIOFAM,
];

struct Reference {
    data: Data,
    /// For K = 1, 2, ...
    probabilities: &'static [f64],
    /// The gap in probability that chance explains.
    tolerance: f64,
    log_evidences: &'static [f64],
    se: f64,
}

/// The first three are in `examples`.
const REFERENCES: [Reference; 7] = [
    Reference {
        data: PAPER,
        probabilities: &[0.0, 0.343, 0.226, 0.143, 0.098, 0.067, 0.047, 0.034, 0.025, 0.017],
        tolerance: 0.04,
        log_evidences: &[
            -3466.60, -3450.85, -3451.20, -3451.64, -3452.14, -3452.43, -3452.78, -3453.13,
            -3453.40, -3453.79,
        ],
        se: 0.15,
    },
    Reference {
        data: WHEEZE,
        probabilities: &[0.0, 0.876, 0.117, 0.007, 0.0, 0.0],
        tolerance: 0.04,
        log_evidences: &[-918.47, -814.20, -816.22, -819.10, -822.25, -825.34],
        se: 0.15,
    },
    Reference {
        data: GEYSER,
        probabilities: &[0.0, 0.943, 0.055, 0.002, 0.0, 0.0],
        tolerance: 0.04,
        log_evidences: &[-196.48, -140.40, -143.25, -146.44, -149.92, -153.42],
        se: 0.15,
    },
    Reference {
        data: EARTHQUAKES,
        probabilities: &[0.0, 0.010, 0.797, 0.165, 0.025, 0.004],
        tolerance: 0.04,
        log_evidences: &[-395.39, -351.70, -347.29, -348.87, -350.77, -352.54],
        se: 0.15,
    },
    Reference {
        data: Data("fetal_lamb.csv", "--family poisson --prior poisson=1,0.5"),
        probabilities: &[0.0, 0.241, 0.640, 0.101, 0.014, 0.003],
        tolerance: 0.07,
        log_evidences: &[-204.24, -186.28, -185.30, -187.15, -189.09, -190.66],
        se: 0.15,
    },
    Reference {
        data: Data("nys_marijuana_patterns.csv", "--wide V1..V5 --weight V6 --family categorical"),
        probabilities: &[0.0, 0.0, 0.957, 0.042, 0.0, 0.0],
        tolerance: 0.04,
        log_evidences: &[-901.94, -718.98, -694.36, -697.48, -702.05, -707.05],
        se: 0.15,
    },
    Reference {
        data: SPEED,
        probabilities: &[0.0, 0.0, 0.0, 0.833, 0.162, 0.005],
        tolerance: 0.08,
        log_evidences: &[-566.47, -321.17, -301.97, -291.99, -293.63, -297.05],
        se: 0.27,
    },
];

pub fn run(trial: &mut Trial<'_>) -> Result<()> {
    let has_folder = trial.options.data_dir.is_some();
    header(
        "Data | Converged | CPU seconds | Largest gap in P(K) | Allowed | Fit \
         | Largest gap in log evidence | In errors | Evidence",
    );
    for reference in &REFERENCES[..if has_folder { REFERENCES.len() } else { 3 }] {
        check_posterior(reference, trial)?;
    }
    if has_folder {
        check_published(trial)?;
        time_defaults(trial)?;
    }
    Ok(())
}

fn check_posterior(reference: &Reference, trial: &mut Trial<'_>) -> Result<()> {
    let (engine, states) = (reference.data.engine(trial)?, 1..=reference.probabilities.len());
    let Timed { posterior, cpu_seconds, .. } =
        trial.cap().fit(&engine, states.clone(), trial.rng.random())?;
    let pairs = posterior.states.iter().zip(reference.probabilities);
    let gap = pairs.map(|(state, known)| (state.probability - known).abs()).reduce(f64::max);
    let gap = gap.unwrap_or(f64::INFINITY);
    let evidence = trial.cap().evidence(&engine, states, trial.rng.random())?;
    let (mut nats, mut errors) = (0.0_f64, 0.0_f64);
    for (state, known) in evidence.states.iter().zip(reference.log_evidences) {
        let gap = state.log_evidence.map_or(f64::INFINITY, |found| (found - known).abs());
        nats = nats.max(gap);
        errors = errors.max(gap / reference.se.hypot(state.se.unwrap_or(0.0)));
    }
    println!(
        "| `{}` | {} | {cpu_seconds:.1} | {gap:.3} | {} | {} | {nats:.2} | {errors:.1} | {} |",
        reference.data.0,
        posterior.converged(),
        reference.tolerance,
        trial.judge(posterior.converged() && gap <= reference.tolerance),
        trial.judge(errors <= 3.0),
    );
    Ok(())
}

fn check_published(trial: &mut Trial<'_>) -> Result<()> {
    header("Log-likelihood | Published | Found | Verdict");
    let row = |trial: &mut Trial<'_>,
               name: &str,
               published: f64,
               found: f64,
               [below, above]: [f64; 2]| {
        let verdict = trial.judge((published - below..=published + above).contains(&found));
        println!("| {name} | {published} | {found:.6} | {verdict} |");
    };

    let mut speed = SPEED.engine(trial)?;
    let (transition, emissions) =
        ([[0.899, 0.101], [0.084, 0.916]], [[5.52, 0.202, 0.472], [6.39, 0.24, 0.098]]);
    let fixed = Parameters::new(speed.model(), &[0.0, 1.0], &transition, &emissions)?;
    row(
        trial,
        "`speed.csv`, fixed parameters",
        -296.115107102,
        speed.log_likelihood(&fixed),
        [1e-6; 2],
    );

    let mut quakes = EARTHQUAKES.engine(trial)?;
    let (transition, mut start) = ([[0.934039, 0.065961], [0.12851, 0.87149]], [0.0; 2]);
    markov::stationary(transition.as_flattened(), &mut start)?;
    let fixed = Parameters::new(quakes.model(), &start, &transition, &[[15.472], [26.125]])?;
    row(
        trial,
        "`earthquakes.csv`, stationary",
        -342.31827,
        quakes.log_likelihood(&fixed),
        [1e-4; 2],
    );
    let maxima = trial.cap().evidence(&quakes, 2..=3, trial.rng.random())?.states;
    for (state, published) in maxima.iter().zip([-341.8787, -328.5275]) {
        let name = format!("`earthquakes.csv`, maximum at K = {}", state.k);
        row(trial, &name, published, state.max_log_likelihood.unwrap_or(f64::NAN), [1e-3; 2]);
    }

    // These data have many modes, and every seed must find the same one.
    let (engine, mut heights) = (BIOFAM.engine(trial)?, Vec::new());
    for _ in 0..10 {
        let length = Some(Length { warmup: 2, draws: 2 });
        let settings =
            Settings { states: 5..=5, seed: trial.rng.random(), length, ..Settings::default() };
        let posterior = hmm_rj::fit(engine.panel().clone(), engine.model(), &settings)?;
        heights.push(posterior.parameters.ok_or("no draws")?.log_likelihood);
    }
    heights.sort_by(f64::total_cmp);
    let (worst, best) = (heights[0], heights[heights.len() - 1]);
    header("Log-likelihood | Best of 10 seeds | Worst | Verdict");
    let verdict = trial.judge(best - worst <= 1.0);
    println!("| `biofam_wide.csv`, mode at K = 5 | {best:.3} | {worst:.3} | {verdict} |");
    Ok(())
}

/// Fits with default priors, and doubles the largest K while a converged fit has mass there.
fn time_defaults(trial: &mut Trial<'_>) -> Result<()> {
    header(
        "Data | Largest K allowed | Selected K | Its probability | Seconds | CPU seconds | Converged",
    );
    for data in &TIMED[..trial.by_size(1, TIMED.len())] {
        let engine = data.engine(trial)?;
        for most in [10, 20, 40] {
            let Timed { posterior, seconds, cpu_seconds, .. } =
                trial.cap().fit(&engine, 1..=most, trial.rng.random())?;
            let top = posterior.states.iter().map(|state| state.probability).fold(0.0, f64::max);
            let (selected, verdict) = (posterior.selected, trial.judge(posterior.converged()));
            println!(
                "| `{}` | {most} | {selected} | {top:.3} | {seconds:.1} | {cpu_seconds:.1} | {verdict} |",
                data.0
            );
            let wants_more = posterior.notes.iter().any(|note| matches!(note, Note::AtLargest(_)));
            if !(wants_more && posterior.converged()) {
                break;
            }
        }
    }
    Ok(())
}
