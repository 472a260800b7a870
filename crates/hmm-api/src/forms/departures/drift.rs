//! A level that moves steadily with time, in all states alike.

use crate::ForChannel;
use crate::forms::departure::Definition;
use crate::forms::draft::Draft;
use crate::terms::A_MEAN;

pub const DRIFT: Definition = Definition {
    name: "drift",
    about: "A slope on time that the states share",
    finding: "the level drifts with time",
    needs: A_MEAN.words,
    excludes: None,
    is_given: |draft| {
        draft
            .base
            .options
            .emission_on
            .iter()
            .flat_map(ForChannel::names)
            .any(|name| name == "trend")
    },
    takes: |draft, channel| covariate(draft).is_some() && A_MEAN.is_met_by(draft.specimen(channel)),
    apply: |draft, channels| {
        let name = covariate(draft).expect("it takes a drift");
        for &channel in channels {
            let slope = ForChannel { channel: Some(draft.name(channel)), value: name.clone() };
            draft.options.emission_on.push(slope);
            draft.share(channel, &format!("slope_{name}"));
        }
    },
};

fn covariate(draft: &Draft) -> Option<String> {
    let mut all = draft.base.data.schema.covariates.iter();
    all.find(|covariate| covariate.is_drift()).map(|drift| drift.name.clone())
}
