//! The choice of form: which departures from a base model the data call for, with K unknown.
//!
//! A model pays with extra states for whatever its emissions lack. So departures are added and dropped
//! one at a time, each form scored by Laplace's approximation at its modes. Only forms that could matter
//! and that disagree about K are then weighed accurately.

mod entry;
mod idle;
mod screen;
mod transfer;

use hmm_core::{Engine, Error, Model, Panel, Parameters, simplex};
use hmm_mcmc::Stop;
use serde::{Deserialize, Serialize};

use self::entry::Entry;
pub use self::idle::idle_channels;
use self::screen::Screen;
use crate::survey::Survey;
use crate::{Fit, Settings, StateProbability, evidence};

/// The prior odds of a form with one more departure. With eight on offer, the base has about half of the prior.
pub const DEPARTURE_ODDS: f64 = 0.1;
/// A form this many nats below the best is left unweighed, which allows for the errors of the screen.
const CONTENDS: f64 = 5.0;
const MOST_CONTENDERS: usize = 3;
/// A contender is weighed from one state fewer than its best to so many more, and to this precision.
const MORE_STATES: usize = 1;
const PRECISION: f64 = 0.05;
/// That takes time in proportion to the work of a gradient times the parameters, and seconds at this much.
const WEIGHABLE: f64 = 5e5;
/// The most steps that a choice looks at, and that a screen does, which need only find decisive gains.
const STEPS_TO_CHOOSE: usize = 40_000;
const STEPS_TO_SCREEN: usize = 5_000;

/// The model of one form.
#[derive(Clone, Debug)]
pub struct Candidate {
    /// The model. All forms must set the same values aside as heaps.
    pub model: Model,
    /// What to add to its log-likelihood to put it on the base's scale, as where it has a mass and the base
    /// a density. Values that its memory takes only as regressors are allowed for already.
    pub log_constant: f64,
    /// It is on offer only where the data stay in a state for so many steps on average. A very sticky prior
    /// makes brief false states cheap among data that it was not meant for.
    pub least_stay: f64,
}

impl From<Model> for Candidate {
    fn from(model: Model) -> Self {
        Self { model, log_constant: 0.0, least_stay: 0.0 }
    }
}

/// The forms on offer.
#[derive(Clone, Copy)]
pub struct Menu<'a> {
    /// The number of departures. A form is a rising list of their places, and the base is the empty one.
    pub departures: usize,
    /// The model of a form; `None` if its departures do not go together.
    pub build: &'a (dyn Fn(&[usize]) -> Option<Candidate> + Sync),
}

/// What the data say of one form.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct WeighedForm {
    /// Its departures.
    pub departures: Vec<usize>,
    /// Its posterior probability among the forms that were tried.
    pub probability: f64,
    /// Its log evidence summed over K, less the base's.
    pub log_bayes_factor: f64,
    /// Its most probable K.
    pub selected: usize,
    /// P(K | y) under it, unless it is rough and agrees with the first form on K.
    pub states: Option<Vec<StateProbability>>,
    /// Whether it was weighed accurately. Otherwise its figures are good to a few nats.
    pub is_accurate: bool,
}

/// The forms that were tried.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Forms {
    /// The one to fit and show comes first, and then the others by their probability. The base is among them.
    pub forms: Vec<WeighedForm>,
    /// Whether the data were so large that a sample of them decided.
    pub is_sampled: bool,
    /// Whether the choice ran to its end.
    pub is_complete: bool,
}

impl Forms {
    /// P(K | y) averaged over the forms, given `shown`, which is that of a fit of the first. A form with no
    /// [figures of its own](WeighedForm::states) counts as that one.
    pub fn average(&self, shown: &[StateProbability]) -> Vec<StateProbability> {
        let others = self.forms[1..].iter().filter_map(|form| Some((form, form.states.as_ref()?)));
        let average = |own: &StateProbability| {
            let (mut probability, mut share, mut variance) = (0.0, 1.0, 0.0);
            for (form, states) in others.clone() {
                let (weight, is_accurate) =
                    (form.probability, form.is_accurate && self.forms[0].is_accurate);
                let of_odds = if is_accurate { ODDS_ERRORS.0 } else { ODDS_ERRORS.1 };
                let state = states.iter().find(|state| state.k == own.k);
                let (theirs, error) =
                    state.map_or((0.0, 0.0), |state| (state.probability, state.mcse));
                let of_weight = weight * (1.0 - weight) * of_odds * (theirs - own.probability);
                (probability, share) = (probability + weight * theirs, share - weight);
                variance += (weight * error).powi(2) + of_weight.powi(2);
            }
            let (probability, mcse) =
                (probability + share * own.probability, variance.sqrt().hypot(share * own.mcse));
            StateProbability { k: own.k, probability, mcse }
        };
        shown.iter().map(average).collect()
    }
}

/// About the error of the log odds of two forms that were weighed accurately, and of two that were not.
const ODDS_ERRORS: (f64, f64) = (0.15, 1.0);

/// Whether a form is dear beside one that the screen cannot rule out. It is then not the one to sample.
fn is_too_dear(entry: &Entry, all: &[&Entry]) -> bool {
    let best = all.iter().map(|other| other.score()).fold(f64::MIN, f64::max);
    let mut contenders = all.iter().filter(|other| other.score() >= best - CONTENDS);
    contenders.any(|other| entry.is_dear_beside(other, entry.favourite()))
}

/// The result of [`choose_form`].
#[derive(Clone, Debug)]
pub struct Chosen {
    /// The forms.
    pub forms: Forms,
    survey: Option<Survey>,
}

impl Chosen {
    /// A fit of the first form, for which `engine` must be. It goes on from the search that chose it.
    pub fn fit(self, engine: Engine, settings: &Settings) -> Result<Fit, Error> {
        Ok(Fit::new(engine, settings)?.knowing(self.survey.unwrap_or_default()))
    }
}

/// Finds the forms that the data call for. `report` hears which is being worked on. If `stop` ends it early,
/// the result holds what is known by then.
///
/// Of the settings, it uses the range of K and the seed.
pub fn choose_form(
    panel: &Panel,
    menu: Menu<'_>,
    settings: &Settings,
    stop: Stop<'_>,
    report: &(dyn Fn(&[usize]) + Sync),
) -> Result<Chosen, Error> {
    let mut screen = Screen::new((panel, STEPS_TO_CHOOSE), menu, settings, stop, report)?;
    let is_complete = screen.run(&[]).and_then(|()| screen.confirm()).is_ok();
    let is_sampled = screen.is_sampled;
    let mut ranked: Vec<(Entry, Weight)> =
        screen.into_ranked().into_iter().map(Weight::rough).collect();
    let best = ranked[0].0.score();
    let count =
        ranked.iter().take(MOST_CONTENDERS).filter(|own| own.0.score() >= best - CONTENDS).count();
    let disagree = ranked[..count].iter().any(|own| own.1.selected != ranked[0].1.selected);
    let all: Vec<&Entry> = ranked.iter().map(|own| &own.0).collect();
    let too_dear: Vec<bool> = all.iter().map(|entry| is_too_dear(entry, &all)).collect();
    for (entry, weight) in ranked[..count].iter_mut().filter(|_| disagree && !is_sampled) {
        report(&entry.departures);
        *weight = Weight::accurate(entry, settings, stop)?.unwrap_or(weight.clone());
    }
    let mut forms = tabulate(&ranked);
    let shown = most_telling(&forms, &too_dear);
    let survey = ranked[shown].0.survey.take();
    let first = forms.remove(shown);
    for form in forms.iter_mut().filter(|form| !form.is_accurate && form.selected == first.selected)
    {
        form.states = None;
    }
    forms.sort_by(|a, b| b.probability.total_cmp(&a.probability));
    forms.insert(0, first);
    Ok(Chosen { forms: Forms { forms, is_sampled, is_complete: is_complete && !stop() }, survey })
}

/// The screen alone, which tells whether some form is decisively better than a base that has been fitted.
/// `modes` are the base's best parameters at some numbers of states.
pub fn screen_forms(
    panel: &Panel,
    menu: Menu<'_>,
    modes: &[Parameters],
    settings: &Settings,
    stop: Stop<'_>,
) -> Result<Forms, Error> {
    let mut screen = Screen::new((panel, STEPS_TO_SCREEN), menu, settings, stop, &|_| ())?;
    // With K fixed no answer about it is at stake, and the fit was too quick to wait on dear forms.
    screen.is_hasty = settings.states.start() == settings.states.end();
    let (is_complete, is_sampled) = (screen.run(modes).is_ok(), screen.is_sampled);
    let ranked: Vec<_> = screen.into_ranked().into_iter().map(Weight::rough).collect();
    Ok(Forms { forms: tabulate(&ranked), is_sampled, is_complete })
}

/// A form's evidence, summed over K.
#[derive(Clone)]
struct Weight {
    log_evidence: f64,
    selected: usize,
    states: Vec<StateProbability>,
    is_accurate: bool,
}

impl Weight {
    fn rough(entry: Entry) -> (Entry, Self) {
        let weight = Self {
            log_evidence: entry.log_evidence(),
            selected: entry.favourite(),
            states: entry.rough_states(),
            is_accurate: false,
        };
        (entry, weight)
    }

    /// `None` if that is too much work, or some K could not be weighed.
    fn accurate(entry: &Entry, settings: &Settings, stop: Stop<'_>) -> Result<Option<Self>, Error> {
        let (least, most) = entry.allowed.clone().into_inner();
        let states = least.max(entry.favourite() - 1)..=most.min(entry.favourite() + MORE_STATES);
        if entry.cost(*states.end()) * entry.engine.model().dimension(*states.end()) as f64
            > WEIGHABLE
        {
            return Ok(None);
        }
        let found = evidence(
            &entry.engine,
            &Settings { states, precision: PRECISION, ..settings.clone() },
            stop,
            |_| (),
        )?;
        let known = |own: &crate::StateEvidence| {
            Some((
                own.log_evidence?,
                StateProbability { k: own.k, probability: own.probability?, mcse: own.mcse? },
            ))
        };
        let known: Option<(Vec<f64>, Vec<StateProbability>)> =
            found.states.iter().map(known).collect();
        let Some((mut logs, states)) = known.filter(|_| found.converged) else { return Ok(None) };
        let selected = states
            .iter()
            .max_by(|a, b| a.probability.total_cmp(&b.probability))
            .map_or(least, |own| own.k);
        Ok(Some(Self {
            log_evidence: simplex::normalize_logs(&mut logs) + entry.log_constant,
            selected,
            states,
            is_accurate: true,
        }))
    }
}

fn tabulate(ranked: &[(Entry, Weight)]) -> Vec<WeighedForm> {
    let base =
        ranked.iter().find(|own| own.0.departures.is_empty()).map_or(0.0, |own| own.1.log_evidence);
    let mut shares: Vec<f64> =
        ranked.iter().map(|(entry, weight)| entry.log_prior() + weight.log_evidence).collect();
    // If nothing could be scored, the first is as good as any.
    if !simplex::normalize_logs(&mut shares).is_finite() {
        shares[0] = 1.0;
    }
    let form = |((entry, weight), probability): (&(Entry, Weight), f64)| WeighedForm {
        departures: entry.departures.clone(),
        probability,
        log_bayes_factor: Some(weight.log_evidence - base)
            .filter(|factor| factor.is_finite())
            .unwrap_or(0.0),
        selected: weight.selected,
        states: Some(weight.states.clone()),
        is_accurate: weight.is_accurate,
    };
    ranked.iter().zip(shares).map(form).collect()
}

/// The form that gives most to the most probable K, among those that are not too dear. One that is far less
/// probable than the best is passed over, whatever its K.
fn most_telling(forms: &[WeighedForm], too_dear: &[bool]) -> usize {
    let total = |k: usize| -> f64 {
        forms.iter().filter(|form| form.selected == k).map(|form| form.probability).sum()
    };
    let least = forms.iter().map(|form| form.probability).fold(0.0, f64::max) * (-CONTENDS).exp();
    let merit = |place: usize| {
        let form = &forms[place];
        (!too_dear[place], form.probability >= least, total(form.selected), form.probability)
    };
    let best = (0..forms.len())
        .reduce(|best, place| if merit(place) > merit(best) { place } else { best });
    best.unwrap_or(0)
}
