//! From data and a spec to the model of one form.

use hmm_core::Engine;
use hmm_data::{Dataset, Table};
use hmm_rj::Settings;
use hmm_rj::forms::Chosen;

use super::memory;
use crate::context::Watch;
use crate::forms::{self, Choice, Defaults, Departure, FormRecord};
use crate::{Context, Event, Failure, Priors, Spec};

/// All that a fit or an estimate of the evidence starts from.
pub struct Setup {
    /// With the form's families and covariates.
    pub data: Dataset,
    pub priors: Priors,
    pub engine: Engine,
    /// With the range of K cut to what the model allows.
    pub settings: Settings,
    pub form: FormRecord,
}

impl Setup {
    /// Reads the table, and tells what it found. If the data are to choose the form, it is plain until then.
    pub fn read(
        table: Table,
        spec: &Spec,
        defaults: &Defaults,
        context: &Context,
    ) -> Result<Self, Failure> {
        let data = hmm_data::read_with(table, &spec.data, &spec.model.terms.wanted())?;
        context.tell(Event::Read(&data));
        let choice = if spec.is_auto() { Choice::Pending } else { Choice::Fixed };
        let setup = Self::new(data, spec, spec.model.departures(), choice, defaults)?;
        setup.tell_priors(context);
        Ok(setup)
    }

    /// Lets `plain` data choose their form, and gives the search to go on from if there was one. `None` if
    /// that was stopped.
    pub fn choose(
        plain: &Dataset,
        spec: &Spec,
        defaults: &Defaults,
        watch: &Watch,
    ) -> Result<Option<(Self, Option<Chosen>)>, Failure> {
        let (choice, chosen) = {
            let timed = plain.clone().with_drift()?;
            forms::choose(&spec.base(&timed, defaults)?, &spec.settings, watch)?
        };
        let Choice::Made { forms, .. } = &choice else { return Ok(None) };
        let setup = Self::new(plain.clone(), spec, forms[0].form.clone(), choice, defaults)?;
        if !setup.form.shown.is_empty() {
            watch.context.tell(Event::Idle);
            watch
                .context
                .note(format!("the data choose the form {}.", forms::spelled(&setup.form.shown)));
            setup.tell_priors(watch.context);
        }
        Ok(Some((setup, chosen)))
    }

    fn new(
        mut data: Dataset,
        spec: &Spec,
        shown: Vec<Departure>,
        choice: Choice,
        defaults: &Defaults,
    ) -> Result<Self, Failure> {
        if shown.iter().any(|departure| departure.needs_time()) {
            data = data.with_drift()?;
        }
        let priors = spec.base(&data, defaults)?.priors(&shown)?;
        let plain = data.schema.channels.iter().map(|channel| channel.family).collect();
        data.schema.set_families(&priors.families());
        let model = priors.model(&data.schema)?;
        let settings = spec.within_reach_of(&model, matches!(choice, Choice::Made { .. }))?;
        memory::check(&data.panel, &model, &settings)?;
        let engine = Engine::new(data.panel.clone(), &model)
            .map_err(|error| Failure::from(error).citing(&data))?;
        Ok(Self { data, priors, engine, settings, form: FormRecord { shown, plain, choice } })
    }

    fn tell_priors(&self, context: &Context) {
        context.tell(Event::Priors(&self.priors.describe(&self.data.schema, self.engine.model())));
    }
}
