//! Effective draws a CPU second at the true K.

use hmm_benches::Workload;
use hmm_core::Engine;
use serde::Deserialize;
use serde_json::json;

use super::page::{Section, figure};
use super::peers::{FLOAT64_GAP, STAN_VERSION, ask};
use super::program::{Desk, Parameter};
use super::{Bench, workloads};
use crate::Result;

const GOAL: f64 = 10.0;
/// How many joint Monte Carlo errors two posterior means may differ by.
const ALLOWED_ERRORS: f64 = 5.0;
const MAX_TIME: u32 = 30;

#[derive(Deserialize)]
struct Sampled {
    seconds: f64,
    parameters: Vec<Parameter>,
    log_likelihood: Option<f64>,
}

impl Sampled {
    fn worst_ess(&self) -> f64 {
        let sizes = self.parameters.iter().map(|parameter| parameter.ess_bulk.unwrap_or(0.0));
        sizes.reduce(f64::min).unwrap_or(0.0)
    }

    fn rate(&self) -> f64 {
        self.worst_ess() / self.seconds
    }

    fn cells(&self) -> String {
        let r_hats = self.parameters.iter().filter_map(|parameter| parameter.r_hat);
        let (seconds, rate) = (figure(self.seconds), figure(self.rate()));
        let r_hat = r_hats.fold(f64::NAN, f64::max);
        format!("{seconds} | {:.0} | {r_hat:.3} | {rate}", self.worst_ess())
    }

    /// The largest gap between posterior means, in joint Monte Carlo errors.
    fn gap(&self, ours: &Self) -> f64 {
        let gap = |theirs: &Parameter| {
            let ours = ours.parameters.iter().find(|ours| ours.name == theirs.name)?;
            Some((ours.mean - theirs.mean).abs() / ours.mcse?.hypot(theirs.mcse?))
        };
        self.parameters
            .iter()
            .map(|theirs| gap(theirs).unwrap_or(f64::INFINITY))
            .fold(0.0, f64::max)
    }
}

pub fn run(bench: &Bench, section: &mut Section) -> Result<()> {
    bench.peers.build_stan()?;
    section.versions.insert(format!("CmdStan {STAN_VERSION}"));
    let [paper, wide, deep, _] = workloads::standard(bench)?;
    for (name, workload) in [paper, wide, deep] {
        compare(bench, section, name, &workload)?;
    }
    Ok(())
}

fn compare(bench: &Bench, section: &mut Section, name: &str, workload: &Workload) -> Result<()> {
    let Workload { model, parameters, panel } = workload;
    let is_short = panel.span(0).len() <= 10;
    let (form, peers, iterations): (_, &[_], _) = match is_short {
        true => ("table", &["NumPyro", "nutpie", "Stan"], (1000, 5000)),
        false => ("block", &["NumPyro", "nutpie"], (500, 1500)),
    };
    let (warmup, draws) = bench.by_size((200, 400), iterations);
    let lengths = format!("--warmup 500 --draws {}", bench.by_size(2000, 20_000));

    let desk = Desk::new(bench, workload)?;
    let fit = |options: &str| -> Result<_> {
        let states = parameters.states();
        let (usage, summary) =
            desk.fit(&format!("--states {states} --max-time {MAX_TIME} {options}"))?;
        let (seconds, parameters) = (usage.seconds, summary.parameters);
        Ok((Sampled { seconds, parameters, log_likelihood: None }, summary.converged))
    };
    let ours = [("hmm, defaults".into(), fit("")?), (format!("hmm, `{lengths}`"), fit(&lengths)?)];
    let (_, (longer, _)) = &ours[1];
    let log_likelihood = Engine::new(panel.clone(), model)?.log_likelihood(parameters);

    section.table(
        &format!("On {name}, where each peer runs 2 chains of {warmup} + {draws} iterations:"),
        "Sampler | CPU seconds | Effective draws | R-hat | Draws a second | Lead on the best peer \
         | Gap in means | Gap in log-likelihood",
    );
    let settings = json!({ "model": form, "chains": 2, "warmup": warmup, "draws": draws });
    let mut best = 0.0;
    for peer in peers {
        let theirs: Sampled = ask(bench, section, peer, workload, &settings)?;
        best = theirs.rate().max(best);
        let gap = theirs.gap(longer);
        let means = section.agreement(format!("{gap:.1}"), gap <= ALLOWED_ERRORS);
        let likelihood = (theirs.log_likelihood)
            .map(|theirs| section.likelihood_gap(log_likelihood, theirs, FLOAT64_GAP));
        section.row(&[peer, &theirs.cells(), "", &means, &likelihood.unwrap_or_default()]);
    }
    for (label, (sampled, converged)) in &ours {
        let lead = match converged {
            true => section.lead(sampled.rate() / best, GOAL),
            false => section.judge("no lead".into(), false, "not converged"),
        };
        section.row(&[label, &sampled.cells(), &lead, "", ""]);
    }
    Ok(())
}
