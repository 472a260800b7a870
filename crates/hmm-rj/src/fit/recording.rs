//! Turns a fit into a [`Record`], and back.

use std::collections::BTreeMap;
use std::ops::RangeInclusive;

use hmm_core::{Engine, Error, Model, Parameters, random};
use hmm_mcmc::mode::Mode;
use hmm_mcmc::{Acceptance, Chains, Trace};
use rand::RngExt;

use super::run::Run;
use super::task::{Checked, Target};
use super::{Fit, Posterior};
use crate::record::{Chain, Judgement, Measured, Peak, Point, Record, Request, Sample};
use crate::survey::Survey;
use crate::verdict::StateProbability;
use crate::{Length, Sampler, Settings};

fn require(holds: bool, what: &'static str, value: usize) -> Result<(), Error> {
    let allowed = "as the model and the rest of the record have it";
    if holds { Ok(()) } else { Err(Error::Range { what, allowed, value: value as f64 }) }
}

impl Point {
    fn of(parameters: &Parameters) -> Self {
        Self { k: parameters.states(), values: parameters.values().to_vec() }
    }

    fn parameters(
        &self,
        range: &RangeInclusive<usize>,
        model: &Model,
    ) -> Result<Parameters, Error> {
        require(range.contains(&self.k), "a saved draw's number of states", self.k)?;
        let mut parameters = Parameters::neutral(model, self.k)?;
        let count = self.values.len();
        require(count == parameters.values().len(), "a saved draw's number of values", count)?;
        parameters.values_mut().copy_from_slice(&self.values);
        Ok(parameters)
    }
}

impl Peak {
    pub(crate) fn of(mode: &Mode) -> Self {
        let Mode { log_likelihood, height, .. } = *mode;
        Self { point: Point::of(&mode.parameters), log_likelihood, height, rough_mass: None }
    }

    pub(crate) fn mode(&self, states: usize, model: &Model) -> Result<Mode, Error> {
        let parameters = self.point.parameters(&(states..=states), model)?;
        Ok(Mode { parameters, log_likelihood: self.log_likelihood, height: self.height })
    }
}

impl Request {
    fn of(settings: &Settings) -> Self {
        Self {
            least_states: *settings.states.start(),
            most_states: *settings.states.end(),
            chains: settings.chains,
            seed: settings.seed,
            precision: settings.precision,
            textbook: settings.sampler == Sampler::Textbook,
            warmup: settings.length.map(|length| length.warmup),
            draws: settings.length.map(|length| length.draws),
        }
    }

    fn settings(&self) -> Settings {
        Settings {
            states: self.least_states..=self.most_states,
            chains: self.chains,
            seed: self.seed,
            precision: self.precision,
            sampler: if self.textbook { Sampler::Textbook } else { Sampler::Auto },
            length: self.warmup.zip(self.draws).map(|(warmup, draws)| Length { warmup, draws }),
        }
    }
}

impl Sample {
    /// The record of a run, with `traces` for its draws.
    fn of(run: &Run, traces: &[Trace], numbered: bool) -> Self {
        let none = Trace::default();
        let chain = |(index, position): (usize, &Parameters)| {
            let trace = traces.get(index).unwrap_or(&none);
            Chain {
                k: trace.states.clone(),
                log_likelihood: trace.log_likelihood.clone(),
                log_posterior: trace.log_posterior.clone(),
                draws: trace.parameters.iter().map(Point::of).collect(),
                position: Point::of(position),
            }
        };
        let counts = |of: &Acceptance| (of.name.to_string(), [of.proposed, of.accepted]);
        Self {
            chains: run.chains.current().iter().enumerate().map(chain).collect(),
            warmup: run.chains.warmup(),
            thinning: run.chains.thinning(),
            provisional: !run.is_sampling(),
            numbered,
            moves: run.chains.moves().iter().map(counts).collect(),
            summit: None,
            checks: None,
        }
    }

    fn run(
        &self,
        target: Target,
        model: &Model,
        settings: &Settings,
        seed: u64,
    ) -> Result<Run, Error> {
        let range = if let Target::At(k) = target { k..=k } else { settings.states.clone() };
        require(self.chains.len() == settings.chains, "the saved chains", self.chains.len())?;
        let (mut positions, mut traces) = (Vec::new(), Vec::new());
        for chain in &self.chains {
            let Chain { k, log_likelihood, log_posterior, draws, position } = chain;
            let lengths = [k.len(), log_likelihood.len(), log_posterior.len()];
            let is_whole = lengths == [self.chains[0].k.len(); 3] && draws.len() <= k.len();
            let is_in_range = k.iter().all(|&k| range.contains(&k.into()));
            require(is_whole && is_in_range, "a saved chain's draws", k.len())?;
            let draws = draws.iter().map(|draw| draw.parameters(&range, model));
            let draws = draws.collect::<Result<_, _>>()?;
            traces.push(Trace::new(
                k.clone(),
                log_likelihood.clone(),
                log_posterior.clone(),
                draws,
            ));
            positions.push(position.parameters(&range, model)?);
        }
        let counts = |(name, &[proposed, accepted]): (&String, &[u64; 2])| Acceptance {
            name: name.clone().into(),
            proposed,
            accepted,
        };
        let (moves, mut former) = (self.moves.iter().map(counts).collect(), Vec::new());
        if self.provisional {
            let empty = Trace::new(Vec::new(), Vec::new(), Vec::new(), Vec::new());
            former = std::mem::replace(&mut traces, vec![empty; settings.chains]);
            former.retain(|trace| !trace.states.is_empty());
        }
        let chains = Chains::new(positions, seed).with_past(
            traces,
            moves,
            self.warmup,
            self.thinning.max(1),
        );
        let run = Run::new(chains, target, model, settings);
        Ok(Run { is_warm: !self.provisional, is_numbered: self.numbered, former, ..run })
    }
}

impl Judgement {
    fn of(posterior: &Posterior) -> Self {
        let measured = |states: &[StateProbability]| {
            states.iter().map(|of| Measured { value: of.probability, se: of.mcse }).collect()
        };
        let by_alpha = posterior.sensitivity.iter();
        let by_width = posterior.emission_sensitivity.iter();
        Self {
            problems: posterior.problems.iter().map(ToString::to_string).collect(),
            probabilities: measured(&posterior.states),
            selected: posterior.selected,
            flat: posterior.is_flat,
            by_alpha: by_alpha.map(|other| (other.alpha, measured(&other.states))).collect(),
            by_emission_width: by_width
                .map(|other| (other.width, measured(&other.states)))
                .collect(),
        }
    }
}

/// The label of each value, or nothing for one that follows from the others.
fn names(model: &Model, states: usize) -> Vec<String> {
    let mut names =
        vec![String::new(); states * (1 + states + model.width() + states * model.pair_width())];
    model.labels(states).into_iter().for_each(|(place, label)| names[place] = label);
    names
}

impl Fit {
    /// What is worth keeping for good. Give this fit's own [`posterior`](Self::posterior), and it is
    /// restored with exactly that result, however later versions would judge or number the draws.
    pub fn record(&self, posterior: Option<&Posterior>) -> Record {
        let (state, model) = (&self.state, self.engine.model());
        let shown = posterior.and_then(|posterior| posterior.parameters.as_ref());
        let mut at = BTreeMap::new();
        for (target, run) in &state.runs {
            let &Target::At(states) = target else { continue };
            let shown = shown.map(|at| &at.draws).filter(|draws| draws.states() == states);
            let sample = match shown {
                Some(draws) => Sample::of(run, draws.traces(), true),
                None => Sample::of(run, run.traces(), run.is_numbered),
            };
            let checks = state.checks.get(&states).and_then(|of| of.checks.clone());
            let summit = state.summits.get(&states).map(Peak::of);
            at.insert(states, Sample { summit, checks, ..sample });
        }
        let across =
            state.runs.get(&Target::Across).map(|run| Sample::of(run, run.traces(), false));
        let chains = across.iter().chain(at.values()).flat_map(|sample| &sample.chains);
        let mut named = BTreeMap::new();
        for draw in chains.flat_map(|chain| &chain.draws) {
            named.entry(draw.k).or_insert_with(|| names(model, draw.k));
        }
        Record {
            request: Request::of(&state.settings),
            finished: state.finished,
            names: named,
            across,
            at,
            landscapes: state.survey.landscapes(),
            judgement: state.judgement.clone().or(posterior.map(Judgement::of)),
        }
    }

    /// A fit of the same data and model as the one that made `record`. It keeps all draws, and goes on
    /// from them with new tuning, so not as that one would have.
    pub fn restore(engine: Engine, record: &Record) -> Result<Self, Error> {
        let settings = record.request.settings();
        let mut fit = Self::new(engine, &settings)?;
        let (state, model) = (&mut fit.state, fit.engine.model());
        for (&states, saved) in &record.names {
            Parameters::neutral(model, states)?;
            require(*saved == names(model, states), "the K of some saved names", states)?;
        }
        let at = record.at.iter().map(|(&states, sample)| (Target::At(states), sample));
        let samples = record.across.iter().map(|sample| (Target::Across, sample)).chain(at);
        for (index, (target, sample)) in samples.enumerate() {
            // The stream must be one that the chains have not used, however often they are restored.
            let age = sample.warmup + sample.chains.first().map_or(0, |chain| chain.k.len());
            let seed =
                random::stream(settings.seed, &[u64::MAX, index as u64, age as u64]).random();
            state.runs.insert(target, sample.run(target, model, &settings, seed)?);
        }
        for (&states, sample) in &record.at {
            if let Some(summit) = &sample.summit {
                state.summits.insert(states, summit.mode(states, model)?);
            }
            if let Some(checks) = sample.checks.clone() {
                state.checks.insert(states, Checked { checks: Some(checks), leads: None });
            }
        }
        if let Some(judgement) = &record.judgement {
            let selected = judgement.selected;
            require(settings.states.contains(&selected), "the selected K", selected)?;
            let others = judgement.by_alpha.iter().chain(&judgement.by_emission_width);
            for count in others.map(|other| other.1.len()) {
                require(
                    count == settings.states.clone().count(),
                    "the saved probabilities",
                    count,
                )?;
            }
        }
        state.survey = Survey::recall(&record.landscapes, model)?;
        state.judgement.clone_from(&record.judgement);
        state.finished = record.finished;
        Ok(fit)
    }
}
