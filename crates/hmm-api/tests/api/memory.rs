//! Fits that have no folder.

use std::fs;

use hmm_api::{Column, Context, Destination, Form, Frame, Run, Spec};

use crate::support::{GEYSER, files, geyser_run, summary_json, up_to_three_states};

#[test]
fn a_fit_that_is_saved_later_leaves_the_files_of_one_saved_as_it_went() {
    let (place, context) = (tempfile::tempdir().unwrap(), Context::default());
    let (early, late) = (place.path().join("early"), place.path().join("late"));
    hmm_api::fit_into(GEYSER, &up_to_three_states(), Destination::Vacant(&early), &context)
        .unwrap();
    let mut run = geyser_run();
    assert_eq!(run.folder(), None);
    run.save(&late, &context).unwrap();
    assert!(files(&early) == files(&late));

    let opened = Run::open(&late, &context).unwrap();
    assert_eq!(summary_json(&opened), summary_json(&run));
    assert!(opened.report(None, &context).unwrap() == run.report(None, &context).unwrap());
}

#[test]
fn a_frame_gives_the_fit_of_its_file() {
    let text = fs::read_to_string(GEYSER).unwrap();
    let cells: Vec<i64> = text.lines().skip(1).map(|line| line.parse().unwrap()).collect();
    let frame = Frame::new([("long", Column::integers(cells))]).unwrap();
    let run = hmm_api::fit(&frame, &up_to_three_states(), &Context::default()).unwrap();
    assert_eq!(summary_json(&run), summary_json(&geyser_run()));
}

#[test]
fn a_run_in_memory_predicts_and_is_checked_at_any_k() {
    let (run, context) = (geyser_run(), Context::default());
    let (mut decoded, mut forecast) = (Vec::new(), Vec::new());
    run.decode(None, None, &mut decoded, &context).unwrap();
    run.forecast(4, &mut forecast, &context).unwrap();
    let lines = |csv: Vec<u8>| String::from_utf8(csv).unwrap().lines().count();
    assert_eq!((lines(decoded), lines(forecast)), (300, 5));
    assert!(!run.check(Some(1), &context).unwrap().checks.passed);
}

#[test]
fn a_spec_survives_json_and_fills_in_what_is_left_out() {
    let mut spec = up_to_three_states();
    spec.data.values = vec!["count:poisson".into()];
    (spec.model.form, spec.model.priors) =
        (vec![Form::With("zeros".parse().unwrap())], vec!["poisson=2,0.1".parse().unwrap()]);
    let text = serde_json::to_string(&spec).unwrap();
    assert_eq!(serde_json::from_str::<Spec>(&text).unwrap(), spec);

    let mut sticky = Spec::default();
    sticky.model.sticky = 5.0;
    assert_eq!(serde_json::from_str::<Spec>(r#"{ "model": { "sticky": 5 } }"#).unwrap(), sticky);
    assert!(serde_json::from_str::<Spec>(r#"{ "model": { "stiky": 5 } }"#).is_err());
}
