//! Offers the forms to [`hmm_rj::forms`], and reads its answer.

use hmm_core::Parameters;
use hmm_rj::Settings;
use hmm_rj::forms::{Candidate, Chosen, DEPARTURE_ODDS, Menu, choose_form, screen_forms};

use super::base::Base;
use super::draft::Draft;
use super::name::{Departure, spelled};
use super::outcome::{Choice, Weighed};
use super::rival::{Rival, Screening};
use crate::Failure;
use crate::context::Watch;

/// The log posterior odds at which a rival is reported. The screen is good to a few nats, so this is
/// decisive even at its worst.
const DECISIVE: f64 = 8.0;

fn candidate(base: &Base, form: &[Departure]) -> Option<Candidate> {
    let draft = base.draft(form).ok()?;
    let (log_constant, least_stay) = (draft.log_constant() + draft.log_prior, draft.least_stay);
    let model = draft.finish().ok()?.model(&base.data.schema).ok()?;
    Some(Candidate { model, log_constant, least_stay })
}

/// The departures that could be added to a form.
struct Offer<'a> {
    base: &'a Base<'a>,
    start: &'a [Departure],
    additions: Vec<Departure>,
}

impl<'a> Offer<'a> {
    fn new(base: &'a Base<'a>, start: &'a [Departure]) -> Self {
        let plain = Draft::new(base);
        let is_new = |one: &Departure| !start.contains(one) && !(one.definition().is_given)(&plain);
        Self { base, start, additions: Departure::all().filter(is_new).collect() }
    }

    /// The form with the additions at `places`. One of the start's departures gives way if it must, as
    /// `lag` does to `ar`.
    fn form(&self, places: &[usize]) -> Option<Vec<Departure>> {
        let without = |dropped: Option<&Departure>| {
            let kept = self.start.iter().filter(|&own| Some(own) != dropped).copied();
            let mut form: Vec<_> =
                kept.chain(places.iter().map(|&at| self.additions[at])).collect();
            form.sort();
            self.base.draft(&form).is_ok().then_some(form)
        };
        without(None).or_else(|| self.start.iter().find_map(|own| without(Some(own))))
    }

    fn candidate(&self, places: &[usize]) -> Option<Candidate> {
        candidate(self.base, &self.form(places)?)
    }

    fn is_empty(&self) -> bool {
        (0..self.additions.len()).all(|place| self.form(&[place]).is_none())
    }

    fn tried(&self, places: &[usize]) -> Vec<Departure> {
        self.form(places).expect("only forms that have a model are tried")
    }
}

/// Weighs the forms. It also gives the search to go on from, unless there was nothing to weigh.
pub fn choose(
    base: &Base,
    settings: &Settings,
    watch: &Watch,
) -> Result<(Choice, Option<Chosen>), Failure> {
    let offer = Offer::new(base, &[]);
    if offer.is_empty() {
        return Ok((Choice::Made { forms: vec![Weighed::only_plain()], is_sampled: false }, None));
    }
    let menu = Menu { departures: offer.additions.len(), build: &|places| offer.candidate(places) };
    let show = |places: &[usize]| {
        let form: Vec<_> = places.iter().map(|&place| offer.additions[place]).collect();
        watch.show(format!("trying the form {}", spelled(&form)));
    };
    let chosen = choose_form(&base.data.panel, menu, settings, &|| watch.halt().is_some(), &show)?;
    if !chosen.forms.is_complete {
        return Ok((Choice::Pending, None));
    }
    let forms =
        chosen.forms.forms.iter().map(|one| Weighed::new(offer.tried(&one.departures), one));
    let choice = Choice::Made { forms: forms.collect(), is_sampled: chosen.forms.is_sampled };
    Ok((choice, Some(chosen)))
}

/// Looks for a form that is decisively better than `fitted`, whose best `modes` are known. That was made
/// from `base`, and the others are made from `freed`, whose named families may change. A rival has no
/// command yet.
pub fn find_rival(
    [base, freed]: [&Base; 2],
    fitted: &[Departure],
    modes: &[Parameters],
    settings: &Settings,
    watch: &Watch,
) -> Result<Screening, Failure> {
    let offer = Offer::new(freed, fitted);
    if offer.is_empty() {
        return Ok(Screening::Clear);
    }
    watch.show("looking for a better form".into());
    let build = |places: &[usize]| match places {
        [] => candidate(base, fitted),
        _ => offer.candidate(places),
    };
    let menu = Menu { departures: offer.additions.len(), build: &build };
    let found = screen_forms(&base.data.panel, menu, modes, settings, &|| watch.halt().is_some())?;
    if !found.is_complete {
        return Ok(Screening::CutShort);
    }
    let (mut screening, mut bar) = (Screening::Clear, DECISIVE);
    for other in found.forms.iter().filter(|other| !other.departures.is_empty()) {
        let (form, log_bayes_factor) = (offer.tried(&other.departures), other.log_bayes_factor);
        let more = form.len() as f64 - fitted.len() as f64;
        let log_odds = log_bayes_factor + more * DEPARTURE_ODDS.ln();
        if log_odds > bar {
            let rival = Rival { form, log_bayes_factor, selected: other.selected, command: None };
            (screening, bar) = (Screening::Found(rival), log_odds);
        }
    }
    Ok(screening)
}
