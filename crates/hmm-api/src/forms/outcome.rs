//! What a run keeps of its form, and of the others that were weighed.

use hmm_data::FamilyKind;
use hmm_rj::forms::{Forms, WeighedForm};
use hmm_rj::{Posterior, StateProbability};
use serde::{Deserialize, Serialize};

use super::name::Departure;

/// A summary lists the plain form, and at most this many others.
const MOST_LISTED: usize = 5;
/// Forms with this much probability are a real alternative to the one that is shown.
pub const REAL_PROBABILITY: f64 = 0.05;

/// The default is that of a run from before there were forms.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct FormRecord {
    /// The departures of the run's model.
    pub shown: Vec<Departure>,
    /// Each channel's family in the plain model.
    pub plain: Vec<FamilyKind>,
    pub choice: Choice,
}

/// How the form came about.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Choice {
    /// The user gave it.
    #[default]
    Fixed,
    /// The data have yet to choose, and the run is plain meanwhile.
    Pending,
    /// The first of these is shown. `is_sampled` says that a sample of large data decided.
    Made { forms: Vec<Weighed>, is_sampled: bool },
}

/// A [`WeighedForm`] with its departures by name.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Weighed {
    pub form: Vec<Departure>,
    probability: f64,
    log_bayes_factor: f64,
    selected: Option<usize>,
    states: Option<Vec<StateProbability>>,
    is_accurate: bool,
}

impl Weighed {
    pub(super) fn new(form: Vec<Departure>, weighed: &WeighedForm) -> Self {
        let WeighedForm { probability, log_bayes_factor, selected, is_accurate, .. } = *weighed;
        let states = weighed.states.clone();
        Self { form, probability, log_bayes_factor, selected: Some(selected), states, is_accurate }
    }

    /// The plain form, where no other applies.
    pub(super) fn only_plain() -> Self {
        Self {
            form: Vec::new(),
            probability: 1.0,
            log_bayes_factor: 0.0,
            selected: None,
            states: None,
            is_accurate: false,
        }
    }

    fn unnamed(&self) -> WeighedForm {
        WeighedForm {
            departures: Vec::new(),
            probability: self.probability,
            log_bayes_factor: self.log_bayes_factor,
            selected: self.selected.unwrap_or_default(),
            states: self.states.clone(),
            is_accurate: self.is_accurate,
        }
    }
}

/// What the data say of one form.
#[derive(Clone, Debug, Serialize)]
pub struct FormSummary {
    /// Its departures; none if it is plain.
    pub form: Vec<Departure>,
    /// Its posterior probability among the forms that were tried.
    pub probability: f64,
    /// Its most probable K, if that is known.
    pub selected: Option<usize>,
    /// Its log evidence less the plain form's.
    pub log_bayes_factor: f64,
    /// Whether its evidence is only Laplace's approximation, which is good to a few nats.
    pub approximate: bool,
}

impl FormRecord {
    pub fn is_pending(&self) -> bool {
        matches!(self.choice, Choice::Pending)
    }

    /// The forms that were weighed; none unless the data have chosen.
    pub fn weighed(&self) -> &[Weighed] {
        if let Choice::Made { forms, .. } = &self.choice { forms } else { &[] }
    }

    /// The shown form, the next most probable, and the plain one. `selected` is the shown form's K by
    /// its fit, which knows better than the choice did.
    pub fn summaries(&self, selected: Option<usize>) -> Vec<FormSummary> {
        let (mut listed, mut others) = (Vec::new(), 0);
        for (place, one) in self.weighed().iter().enumerate() {
            others += usize::from(!one.form.is_empty());
            if one.form.is_empty() || others <= MOST_LISTED {
                listed.push(FormSummary {
                    form: one.form.clone(),
                    probability: one.probability,
                    selected: selected.filter(|_| place == 0).or(one.selected),
                    log_bayes_factor: one.log_bayes_factor,
                    approximate: !one.is_accurate && self.weighed().len() > 1,
                });
            }
        }
        listed
    }

    /// Averages P(K | y) of a fit of the shown form over the forms, and selects K by that.
    pub fn average(&self, posterior: &mut Posterior) {
        let Choice::Made { forms, is_sampled } = &self.choice else { return };
        let others = forms.iter().skip(1).filter(|other| other.states.is_some());
        let elsewhere: f64 = others.map(|other| other.probability).sum();
        if elsewhere == 0.0 {
            return;
        }
        let forms = forms.iter().map(Weighed::unnamed).collect();
        let forms = Forms { forms, is_sampled: *is_sampled, is_complete: true };
        posterior.states = forms.average(&posterior.states);
        // The highest point of a plateau is noise, unless another form puts it there.
        posterior.is_flat &= elsewhere < REAL_PROBABILITY;
        let best = posterior.states.iter().max_by(|a, b| a.probability.total_cmp(&b.probability));
        if let Some(best) = best.filter(|_| !posterior.is_flat) {
            posterior.selected = best.k;
        }
    }
}

#[cfg(test)]
mod tests {
    use hmm_core::family::Bernoulli;
    use hmm_core::{Engine, Model, Panel};
    use hmm_rj::{Fit, Settings};

    use super::*;

    fn states(probabilities: [f64; 2]) -> Vec<StateProbability> {
        let state = |(k, probability)| StateProbability { k, probability, mcse: 0.0 };
        (1..).zip(probabilities).map(state).collect()
    }

    #[test]
    fn another_form_can_change_the_selected_k_and_end_a_plateau() {
        let weighed = |form, probability, selected, given_form| Weighed {
            form,
            probability,
            log_bayes_factor: 0.0,
            selected: Some(selected),
            states: Some(states(given_form)),
            is_accurate: true,
        };
        let lag = vec!["lag".parse().unwrap()];
        let forms =
            vec![weighed(lag, 0.75, 1, [0.5, 0.5]), weighed(Vec::new(), 0.25, 2, [0.0, 1.0])];
        let record = FormRecord {
            choice: Choice::Made { forms, is_sampled: false },
            ..FormRecord::default()
        };
        let panel = Panel::from_sequences(&[[0, 1]]).unwrap();
        let engine = Engine::new(panel, &Model::new(Bernoulli::default())).unwrap();
        let mut posterior = Fit::new(engine, &Settings::default()).unwrap().posterior();
        (posterior.states, posterior.selected, posterior.is_flat) = (states([0.5, 0.5]), 1, true);
        record.average(&mut posterior);
        assert_eq!([0, 1].map(|at| posterior.states[at].probability), [0.375, 0.625]);
        assert_eq!((posterior.selected, posterior.is_flat), (2, false));
    }
}
