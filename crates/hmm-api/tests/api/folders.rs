//! What a run's folder keeps.

use std::fs;
use std::path::Path;

use hmm_api::hmm_rj::record::Record;
use hmm_api::{Context, Event, Run};

use crate::support::geyser_run;

fn record(folder: &Path) -> Record {
    rmp_serde::from_slice(&fs::read(folder.join("record.msgpack")).unwrap()).unwrap()
}

#[test]
fn the_checks_of_the_fit_are_saved_and_serve_afterwards() {
    let (place, context) = (tempfile::tempdir().unwrap(), Context::default());
    geyser_run().save(&place, &context).unwrap();
    let saved = record(place.path()).at[&2].checks.clone().unwrap();
    let run = Run::open(&place, &context).unwrap();
    assert_eq!(run.summary(&context).unwrap().posterior().checks.as_ref(), Some(&saved));
    assert_eq!(run.check(None, &context).unwrap().checks, saved);
}

#[test]
fn another_k_is_sampled_once_and_saved_without_the_other_draws() {
    let (place, context) = (tempfile::tempdir().unwrap(), Context::default());
    let mut run = geyser_run();
    run.save(&place, &context).unwrap();
    let first = hmm_api::summarise(&[&run], Some(1), &context).unwrap();
    let extension = record(&place.path().join("k1"));
    assert!(extension.across.is_none() && extension.at.keys().eq([&1]));

    let refuse_work = |event: Event| assert!(!matches!(event, Event::Extending { .. }));
    let context = Context { progress: Some(&refuse_work), ..context };
    let run = Run::open(&place, &context).unwrap();
    let again = hmm_api::summarise(&[&run], Some(1), &context).unwrap();
    assert_eq!(serde_json::to_value(again).unwrap(), serde_json::to_value(first).unwrap());
}
