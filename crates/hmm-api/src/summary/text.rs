//! The result of a fit as people read it: whether to trust it, the answer, and then the details.

use std::io::{self, Write};

use hmm_core::{Element, Role};
use hmm_data::text::escaped;
use hmm_mcmc::diagnostics::Estimate;
use hmm_mcmc::predict::{self, Interval};
use hmm_rj::{AtStates, Note, StateProbability};

use super::Summary;
use crate::effects::{ABOUT_EFFECTS, ABOUT_EVIDENCE, CovariateEvidence, Effect};
use crate::forms::{spelled, words};
use crate::output::variables::Variable;
use crate::output::{columns, numbers};

const AT_THE_MEANS: &str = ", at the covariates' means";

impl Summary {
    /// Writes all but the long-run behaviour. `advice` is [the summary's](Self::advice), as worded.
    pub fn write_text(&self, out: &mut dyn Write, advice: &str) -> io::Result<()> {
        if !self.converged {
            writeln!(out, "NOT CONVERGED. Do not rely on this result yet:")?;
            self.problems
                .iter()
                .try_for_each(|problem| writeln!(out, "  - {}", escaped(problem)))?;
            writeln!(out, "{advice}")?;
        }
        if let Some(best) = self.posterior().states.iter().find(|at| Some(at.k) == self.selected) {
            self.write_answer(out, best)?;
        }
        if !self.notes.is_empty() {
            writeln!(out)?;
            self.notes.iter().try_for_each(|note| writeln!(out, "Note: {note}."))?;
        }
        self.posterior().parameters.iter().try_for_each(|at| self.write_parameters(out, at))?;
        self.write_effects(out)
    }

    fn write_effects(&self, out: &mut dyn Write) -> io::Result<()> {
        if self.effects.is_empty() {
            return Ok(());
        }
        writeln!(out, "\nEffects of the covariates.\n{ABOUT_EFFECTS}\n")?;
        let mut rows = vec![columns::headings(&Effect::HEADINGS)];
        rows.extend(self.effects.iter().map(Effect::cells));
        columns::write(out, "<<<><", &rows)?;
        writeln!(out, "\nEvidence for each covariate.\n{ABOUT_EVIDENCE}\n")?;
        let mut rows = vec![columns::headings(&CovariateEvidence::HEADINGS)];
        rows.extend(self.covariate_evidence.iter().map(CovariateEvidence::cells));
        columns::write(out, "<<>", &rows)
    }

    fn write_answer(&self, out: &mut dyn Write, best: &StateProbability) -> io::Result<()> {
        let chains = format!("{} chain{}", self.chains, if self.chains == 1 { "" } else { "s" });
        let is_left_out = |note: &&Note| matches!(note, Note::LeftOut { .. });
        let pooled = self.seeds.len() - self.posterior().notes.iter().filter(is_left_out).count();
        let source = match self.seeds[..] {
            [seed] => format!("{chains}, seed {seed}"),
            _ if pooled < self.seeds.len() => {
                format!("{chains} from {pooled} of {} runs", self.seeds.len())
            }
            _ => format!("{chains} pooled from {pooled} runs"),
        };
        let sentences = [self.headline(best)].into_iter().chain(self.answer.distrust());
        let headline = sentences.collect::<Vec<_>>().join(" ");
        match self.converged {
            true => writeln!(out, "Converged ({source}). {headline}")?,
            false => writeln!(out, "\nSo far ({source}): {headline}")?,
        }
        self.answer.about_form().iter().try_for_each(|line| writeln!(out, "{line}"))?;
        self.write_rival(out)?;
        self.write_checks(out)?;
        if self.shares.len() > 1 {
            self.write_shares(out)?;
            self.write_sensitivity(out, best.k)?;
        }
        self.write_forms(out)
    }

    fn write_rival(&self, out: &mut dyn Write) -> io::Result<()> {
        let Some(rival) = &self.rival else { return Ok(()) };
        let Some(command) = &rival.command else { return writeln!(out, "{}", words::rival(rival)) };
        writeln!(out, "{} Fit it with:\n  {command}", words::rival(rival))
    }

    fn write_forms(&self, out: &mut dyn Write) -> io::Result<()> {
        if self.forms.len() < 2 {
            return Ok(());
        }
        writeln!(out, "\nForms, of which the first is shown below.\n{}\n", words::ABOUT_FORMS)?;
        let mut rows = vec![columns::headings(&words::HEADINGS)];
        rows.extend(self.forms.iter().map(words::cells));
        columns::write(out, "<>>>", &rows)
    }

    fn write_shares(&self, out: &mut dyn Write) -> io::Result<()> {
        writeln!(out)?;
        let is_negligible = |at: &StateProbability| at.probability.max(at.mcse) < 0.001;
        let mut rows = vec![columns::headings(&["K", "P(K | y)"])];
        for alike in self.posterior().states.chunk_by(|a, b| is_negligible(a) && is_negligible(b)) {
            let StateProbability { k, probability, mcse } = alike[0];
            let last = alike[alike.len() - 1].k;
            rows.push(vec![
                if last > k { format!("{k}..{last}") } else { k.to_string() },
                numbers::probability(probability),
                if last > k { "each".into() } else { numbers::error(probability, mcse) },
                numbers::bar(probability),
            ]);
        }
        columns::write(out, ">><<", &rows)
    }

    fn headline(&self, best: &StateProbability) -> String {
        let selected = best.k;
        let most_probable = format!("The most probable number of states is {selected}");
        match self.posterior().tied() {
            _ if self.shares.len() == 1 => format!("The number of states is fixed at {selected}."),
            _ if self.flat && selected == 1 => "No sign of more than one state.".into(),
            _ if self.flat => format!(
                "The data say little about the number of states: the smallest that serves is {selected}."
            ),
            Some(rival) => {
                format!("{most_probable}, but it ties with {rival} within the Monte Carlo error.")
            }
            None if !self.forms.is_empty() => {
                format!("{} ({}).", words::states(selected), numbers::probability(best.probability))
            }
            None => format!("{most_probable}."),
        }
    }

    fn write_checks(&self, out: &mut dyn Write) -> io::Result<()> {
        let Some((checks, states)) = self.checks.as_ref().zip(self.parameters_at) else {
            return Ok(());
        };
        if checks.passed {
            return writeln!(out, "The model checks passed at K = {states}.");
        }
        writeln!(
            out,
            "MODEL CHECKS FAILED at K = {states}. {}",
            predict::verdict(&checks.failures)
        )?;
        writeln!(out, "States may stand in for what the model lacks; hmm check has the details.")
    }

    fn write_sensitivity(&self, out: &mut dyn Write, selected: usize) -> io::Result<()> {
        let mut rows = Vec::new();
        let mut add = |prior: &str, states: &[StateProbability], leader: Option<usize>| {
            let Some(own) = states.iter().find(|state| state.k == selected) else { return };
            let rival = leader.filter(|&leader| leader != selected && !self.flat);
            rows.push(vec![
                prior.into(),
                numbers::probability(own.probability),
                numbers::error(own.probability, own.mcse),
                rival.map_or(String::new(), |rival| format!("K = {rival} leads")),
            ]);
        };
        for other in self.sensitivity.iter().filter(|other| other.is_good()) {
            let is_less = other.alpha < self.priors.alpha();
            add(
                if is_less { "alpha halved" } else { "alpha doubled" },
                &other.states,
                other.leader(),
            );
        }
        for other in &self.emission_sensitivity {
            let width = if other.width < 1.0 { "half" } else { "twice" };
            add(&format!("emission priors {width} as wide"), &other.states, other.leader());
        }
        if rows.is_empty() {
            return Ok(());
        }
        let form = match self.forms.len() {
            0 | 1 => String::new(),
            _ => format!(", in the form {} alone", spelled(&self.form)),
        };
        writeln!(out, "\nP(K = {selected}) under other priors{form}:\n")?;
        columns::write(out, "<><<", &rows)
    }

    fn write_parameters(&self, out: &mut dyn Write, at: &AtStates) -> io::Result<()> {
        let (states, traces) = (at.draws.states(), at.draws.traces());
        let draws = traces.len() * traces[0].states.len();
        let has_centres = !self.effects.is_empty()
            || self.answer.model.terms().channels.iter().any(|own| own.lags.order > 0);
        let centres = if has_centres { AT_THE_MEANS } else { "" };
        writeln!(out, "\nParameters at K = {states}{centres}, from {draws} draws:\n")?;
        let headings = ["", "mean", "sd", "5%", "95%", "R-hat", "bulk ESS", "tail ESS"];
        let mut rows = vec![columns::headings(&headings)];
        let estimate = |element: &Element| &at.draws.estimates()[element.place];
        for variable in &self.variables {
            let estimates = variable.own.elements.iter().map(estimate);
            let spreads = estimates.filter(|of| !is_constant(of)).map(|of| of.sd);
            let spread = spreads.fold(f64::INFINITY, f64::min);
            for element in &variable.own.elements {
                let mut row = vec![element.label(&variable.name)];
                row.extend(statistics(estimate(element), spread));
                row.extend(self.meaning(variable, element));
                rows.push(row);
            }
        }
        columns::write(out, "<>>>>>>><", &rows)
    }

    /// The label whose probability a parameter is.
    fn meaning(&self, variable: &Variable, element: &Element) -> Option<String> {
        let channel =
            &self.channels[variable.own.channel.filter(|_| variable.own.role == Role::Family)?];
        let level = if channel.family.is_binary() { 1 } else { element.second? };
        Some(format!("P({:?})", channel.levels.get(level)?))
    }

    /// Writes each state's stationary probability and dwell time.
    pub fn write_long_run(&self, out: &mut dyn Write) -> io::Result<()> {
        let Some(long_run) = self.long_run.as_ref().filter(|of| of.states.len() > 1) else {
            return Ok(());
        };
        let cells = |interval: Option<Interval>, otherwise: &str| {
            let Some(Interval { q5, q50, q95 }) = interval else {
                return [otherwise.into(), String::new()];
            };
            let [low, median, high] =
                [q5, q50, q95].map(|x| numbers::to_spread(x, (q50 - q5) / 2.0));
            [median, format!("({low} to {high})")]
        };
        let centres =
            if self.answer.model.terms().transition.is_empty() { "" } else { AT_THE_MEANS };
        writeln!(out, "\nIn the long run{centres} (medians and 90% intervals):\n")?;
        let mut rows = vec![columns::headings(&["state", "stationary", "", "steps a visit"])];
        for (index, state) in long_run.states.iter().enumerate() {
            let mut row = vec![(index + 1).to_string()];
            row.extend(cells(state.stationary, "not unique"));
            row.extend(cells(state.dwell_time, "unbounded"));
            rows.push(row);
        }
        columns::write(out, ">><><", &rows)
    }
}

/// Whether the draws differ by no more than rounding.
fn is_constant(estimate: &Estimate) -> bool {
    estimate.sd <= f64::EPSILON * estimate.mean.abs()
}

/// A parameter's cells, with digits that suit `spread`.
fn statistics(of: &Estimate, spread: f64) -> Vec<String> {
    let varies = !is_constant(of);
    let values = [of.mean, if varies { of.sd } else { 0.0 }, of.q5, of.q95];
    let diagnostics = [(of.r_hat, 3), (of.ess_bulk, 0), (of.ess_tail, 0)].map(|cell| match cell {
        _ if !varies => "constant".into(),
        (Some(value), decimals) => format!("{value:.decimals$}"),
        (None, _) => "-".into(),
    });
    values.map(|value| numbers::to_spread(value, spread)).into_iter().chain(diagnostics).collect()
}
